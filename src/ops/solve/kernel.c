/* See kernel.h. Each problem is copied to scratch memory in the type to compute in. A point of the space is
 * one problem, or for a solve one strip of its right-hand sides, so no cut changes a bit. */
#include "ops/solve/kernel.h"

#include "ops/box.h"
#include "ops/solve/halving.h"
#include "ops/solve/lapack.h"
#include "ops/solve/shapes.h"

#include <math.h>
#include <string.h>

/* The right-hand sides that are solved together. */
#define STRIP 128

/* An IPU tile's multiply-accumulates per cycle outside its matrix unit. */
#define PRODUCTS_PER_CYCLE 2

enum { PROBLEMS, ROWS, COLUMNS, RANK };

typedef struct parameters {
    uint8_t task, is_lower, has_unit_diagonal;
} parameters;

static size_t operand_count_of(unsigned task)
{
    return task == AB_TRIANGLE || task == AB_CHOLESKY ? 2 : 3;
}

static size_t result_count_of(unsigned task)
{
    return task == AB_LU || task == AB_QR ? 2 : 1;
}

/* Of the operands that are always square, the one that a task with three has. */
static size_t square_operand_of(unsigned task)
{
    return task == AB_SOLVE;
}

/* Scratch memory holds a square of as many rows as each operand, then the rectangle, and then more work. */
typedef struct layout {
    ab_dense square, rectangle;
    size_t rectangle_offset, work_offset, bytes;
} layout;

static layout layout_of(const abele_kernel_call *call, unsigned task)
{
    const abele_array *last = &call->operands[call->operand_count - 1];
    const abele_type type = ab_working_type(last->type);
    const size_t rows = last->shape[ROWS], size = abele_type_size(type);
    const size_t columns = call->operand_count == 2 ? 0
                           : task == AB_SOLVE       ? AB_MIN(last->shape[COLUMNS], STRIP)
                                                    : last->shape[COLUMNS];
    layout l = {.square = {type, NULL, rows, rows, rows, false},
                .rectangle = {type, NULL, rows, columns, columns, false}};
    l.rectangle_offset = ab_round_up(rows * rows * size, AB_CACHE_LINE);
    l.work_offset = l.rectangle_offset + ab_round_up(rows * columns * size, AB_CACHE_LINE);
    l.bytes = l.work_offset + (task == AB_QR ? ab_dense_qr_work(rows, columns) * size : 0);
    return l;
}

static bool is_sound(const abele_kernel_call *call)
{
    const parameters *how = call->parameters;
    if (call->parameter_bytes != sizeof *how || how->task > AB_QR ||
        call->operand_count != operand_count_of(how->task))
        return false;
    const abele_array *last = &call->operands[call->operand_count - 1];
    if (last->rank != RANK || !ab_is_floating(last->type))
        return false;
    for (size_t o = 0; o < call->operand_count; o++) {
        const abele_array *operand = &call->operands[o];
        const size_t columns =
            last->shape[o == square_operand_of(how->task) || call->operand_count == 2 ? ROWS : COLUMNS];
        if (operand->type != last->type || operand->rank != RANK ||
            operand->shape[PROBLEMS] != last->shape[PROBLEMS] || operand->shape[ROWS] != last->shape[ROWS] ||
            operand->shape[COLUMNS] != columns)
            return false;
    }
    return last->shape[ROWS] <= AB_MAX_MATRIX_SIDE &&
           (how->task == AB_SOLVE || last->shape[COLUMNS] <= AB_MAX_MATRIX_SIDE);
}

/* The multiply-adds of one point. */
static double operations_of(unsigned task, double rows, double columns)
{
    const double least = fmin(rows, columns);
    switch (task) {
    case AB_CHOLESKY:
        return rows * rows * (rows / 6 + 1);
    case AB_SOLVE:
        return rows * rows * (columns / 2 + 1);
    case AB_LU:
        return rows * rows + rows * columns * (least / 3 + 1);
    case AB_QR:
        return rows * (rows + columns) * (least + 1);
    default:
        return rows * rows;
    }
}

static bool plan_solve(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->never_fails = true;
    if (!is_sound(call))
        return ab_fail(ABELE_ERROR_ARGUMENT, "solve: the operands or parameters are not those of any task");
    const parameters *how = call->parameters;
    if (call->operands[0].count == 0)
        return true;
    const size_t *shape = call->operands[0].shape,
                 strips = how->task == AB_SOLVE ? ab_divide_up(shape[COLUMNS], STRIP) : 1;
    const layout l = layout_of(call, how->task);
    const double operations = operations_of(how->task, (double)shape[ROWS], (double)l.rectangle.columns);
    plan->spaces[0] = (abele_space){2, {shape[PROBLEMS], strips}, {1, 1}, operations};
    plan->scratch_bytes = l.bytes;
    plan->cycles =
        (uint64_t)fmin(operations * (double)(shape[PROBLEMS] * strips) / PRODUCTS_PER_CYCLE, 0x1p62);
    return true;
}

/* Copies between a matrix and as many columns of one problem of an operand, from `left` on. */
static void transfer(ab_dense matrix, const abele_array *operand, size_t problem, size_t left, bool loads)
{
    const bool is_whole = matrix.stride == matrix.columns && operand->shape[COLUMNS] == matrix.columns;
    const size_t lines = is_whole ? 1 : matrix.rows, length = (is_whole ? matrix.rows : 1) * matrix.columns;
    for (size_t row = 0; row < lines; row++) {
        void *inner = ab_dense_at(matrix, row, 0);
        void *outer = ab_element_at(operand, (problem * matrix.rows + row) * operand->shape[COLUMNS] + left);
        if (loads)
            ab_convert(matrix.type, inner, operand->type, outer, length);
        else
            ab_convert(operand->type, outer, matrix.type, inner, length);
    }
}

static void load(ab_dense matrix, const abele_array *operand, size_t problem, size_t left)
{
    transfer(matrix, operand, problem, left, true);
}

static void store(ab_dense matrix, const abele_array *operand, size_t problem, size_t left)
{
    transfer(matrix, operand, problem, left, false);
}

static void fill(ab_dense matrix, size_t row, size_t begin, size_t end, double value)
{
    void *entries = ab_dense_at(matrix, row, 0);
    for (size_t column = begin; column < AB_MIN(end, matrix.columns); column++)
        if (matrix.type == ABELE_FLOAT)
            ((float *)entries)[column] = (float)value;
        else
            ((double *)entries)[column] = value;
}

static void clear(ab_dense matrix, size_t row, size_t begin, size_t end)
{
    end = AB_MIN(end, matrix.columns);
    if (begin < end)
        memset(ab_dense_at(matrix, row, begin), 0, (end - begin) * ab_dense_size(matrix));
}

static void keep_triangle(ab_dense matrix, abele_triangle triangle)
{
    for (size_t row = 0; row < matrix.rows; row++) {
        clear(matrix, row, triangle.is_lower ? row + 1 : 0, triangle.is_lower ? matrix.columns : row);
        if (triangle.has_unit_diagonal)
            fill(matrix, row, row, row + 1, 1);
    }
}

static void factor_cholesky(ab_dense a, bool is_lower)
{
    const size_t found = ab_dense_cholesky(a, is_lower);
    for (size_t row = 0; found < a.rows && row < a.rows; row++)
        fill(a, row, row < found ? found : 0, a.columns, NAN);
}

static void factor_lu(ab_dense a, ab_dense l)
{
    ab_dense_lu(a);
    for (size_t row = 0; row < a.rows; row++) {
        const size_t columns = AB_MIN(row, a.columns);
        memcpy(ab_dense_at(l, row, 0), ab_dense_at(a, row, 0), columns * ab_dense_size(a));
        clear(l, row, columns, l.columns);
        fill(l, row, row, row + 1, 1);
    }
}

static void solve_strips(const abele_array *operands, const layout *l, abele_triangle triangle,
                         size_t problem, const abele_box *box)
{
    ab_dense a = l->square;
    if (a.type == operands[1].type)
        a.data = ab_element_at(&operands[1], problem * a.rows * a.rows);
    else
        load(a, &operands[1], problem, 0);
    for (size_t left = box->begin[1] * STRIP; left < box->end[1] * STRIP; left += STRIP) {
        ab_dense strip = l->rectangle;
        strip.columns = AB_MIN(STRIP, operands[0].shape[COLUMNS] - left);
        load(strip, &operands[2], problem, left);
        ab_dense_solve(a, triangle, strip);
        store(strip, &operands[0], problem, left);
    }
}

static bool run_solve(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const parameters *how = call->parameters;
    const abele_array *operands = call->operands;
    const abele_triangle triangle = {how->is_lower, how->has_unit_diagonal};
    layout l = layout_of(call, how->task);
    l.square.data = call->scratch;
    l.rectangle.data = l.square.data + l.rectangle_offset;
    for (size_t problem = box->begin[0]; problem < box->end[0]; problem++) {
        if (how->task == AB_SOLVE) {
            solve_strips(operands, &l, triangle, problem, box);
            continue;
        }
        if (call->operand_count == 2) {
            load(l.square, &operands[1], problem, 0);
            if (how->task == AB_CHOLESKY)
                factor_cholesky(l.square, triangle.is_lower);
            keep_triangle(l.square, triangle);
        } else if (l.rectangle.columns == 0) {
            /* Nothing to factor leaves the identity. */
            keep_triangle(l.square, (abele_triangle){true, true});
            keep_triangle(l.square, (abele_triangle){false, true});
        } else {
            load(l.rectangle, &operands[2], problem, 0);
            if (how->task == AB_LU)
                factor_lu(l.rectangle, l.square);
            else
                ab_dense_qr(l.rectangle, l.square, l.square.data + l.work_offset);
            keep_triangle(l.rectangle, (abele_triangle){false, false});
            store(l.rectangle, &operands[1], problem, 0);
        }
        store(l.square, &operands[0], problem, 0);
    }
    return !ab_error_pending(); /* that of a matrix product */
}

static void touch_solve(const abele_kernel_call *call, size_t stage, const abele_box *box,
                        abele_region_visitor *visit, void *context)
{
    (void)stage;
    const parameters *how = call->parameters;
    for (size_t o = 0; o < call->operand_count; o++) {
        const size_t *shape = call->operands[o].shape;
        size_t begin[] = {box->begin[0], 0, 0}, end[] = {box->end[0], shape[ROWS], shape[COLUMNS]};
        if (how->task == AB_SOLVE && o != square_operand_of(AB_SOLVE)) {
            begin[COLUMNS] = box->begin[1] * STRIP;
            end[COLUMNS] = AB_MIN(box->end[1] * STRIP, shape[COLUMNS]);
        }
        if (call->operands[o].count > 0)
            visit(context, &(abele_region){o, RANK, shape, begin, end});
    }
}

static const abele_kernel solve_kernel = {.struct_size = sizeof solve_kernel,
                                          .name = "abele.solve",
                                          .version = 1,
                                          .plan = plan_solve,
                                          .run_box = run_solve,
                                          .touch = touch_solve};

__attribute__((constructor)) static void register_solve(void)
{
    abele_kernel_register(&solve_kernel);
}

abele_program *ab_solve_step(ab_solve_task task, abele_triangle triangle, size_t count,
                             const abele_tensor *const *operands)
{
    abele_operand listed[3];
    for (size_t o = 0; o < count; o++)
        listed[o] =
            (abele_operand){abele_tensor_flatten_dims(operands[o], 0, abele_tensor_rank(operands[o]) - 2),
                            o < result_count_of(task) ? ABELE_OPERAND_WRITE : ABELE_OPERAND_READ};
    const parameters how = {(uint8_t)task, triangle.is_lower, triangle.has_unit_diagonal};
    return abele_program_kernel(solve_kernel.name, count, listed, &how, sizeof how);
}
