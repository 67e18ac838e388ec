/* Reading and adding to the rows of a sparse matrix that some indices name. Only those rows' part of the
 * pattern is checked, so the time does not depend on the size of the matrix. */
#include "ops/indices.h"
#include "ops/sparse/kernel.h"

#include <string.h>

enum { INDICES = AB_SPARSE_OTHERS, VALUES, READING_OPERANDS };
enum { ROWS = INDICES + 1, SCALE, ADDING_OPERANDS };

/* Blocks [begin, end), in each of which the row's values come after `offset` others. */
typedef struct sparse_row {
    size_t begin, end, offset;
} sparse_row;

/* A row that is outside the matrix has no blocks. */
static bool find_row(const abele_kernel_call *call, const ab_pattern *pattern, size_t place, sparse_row *row)
{
    const uint64_t index = (uint64_t)ab_index_at(&call->operands[INDICES], (ptrdiff_t)place);
    *row = (sparse_row){0};
    if (index >= pattern->shape.rows)
        return true;
    const size_t line = index / pattern->shape.block_rows;
    *row = (sparse_row){pattern->starts[line], pattern->starts[line + 1],
                        index % pattern->shape.block_rows * pattern->shape.block_columns};
    return ab_pattern_check(pattern, line, line + 1);
}

static bool has_row_for_each_index(const abele_kernel_call *call, const ab_pattern *pattern,
                                   const abele_array *rows)
{
    return ab_is_index_type(call->operands[INDICES].type) && rows->rank == 2 && rows->count > 0 &&
           rows->shape[0] == call->operands[INDICES].count && rows->shape[1] == pattern->shape.columns;
}

static double values_per_row(const ab_pattern *pattern)
{
    return (double)pattern->value_count / (double)pattern->shape.rows;
}

/* ---- Reading, of halves or floats ---- */

static bool plan_reading(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    ab_pattern pattern;
    if (!ab_sparse_open(call, READING_OPERANDS, &pattern))
        return false;
    const abele_array *result = &call->operands[AB_SPARSE_RESULT], *values = &call->operands[VALUES];
    if (!has_row_for_each_index(call, &pattern, result) || values->type != result->type ||
        ab_working_type(values->type) != ABELE_FLOAT || values->count != pattern.value_count)
        return ab_sparse_refuse();
    plan->spaces[0] = (abele_space){
        1, {result->shape[0]}, .operations = 4 * (double)result->shape[1] + 32 * values_per_row(&pattern)};
    plan->cycles = ab_sparse_cycles((double)result->count);
    return true;
}

static inline void spread_row(const ab_pattern *pattern, sparse_row row, char *to, const char *values,
                              size_t size)
{
    const size_t columns = pattern->shape.block_columns;
    memset(to, 0, pattern->shape.columns * size);
    for (size_t at = row.begin; at < row.end; at++)
        for (size_t j = 0; j < columns; j++)
            memcpy(to + (pattern->columns[at] * columns + j) * size,
                   values + (at * pattern->area + row.offset + j) * size, size);
}

static bool run_reading(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    ab_pattern pattern;
    if (!ab_sparse_open(call, READING_OPERANDS, &pattern))
        return false;
    const abele_array *values = &call->operands[VALUES];
    for (size_t place = box->begin[0]; place < box->end[0]; place++) {
        sparse_row row;
        if (!find_row(call, &pattern, place, &row))
            return false;
        char *to = ab_element_at(&call->operands[AB_SPARSE_RESULT], place * pattern.shape.columns);
        if (values->type == ABELE_FLOAT)
            spread_row(&pattern, row, to, values->data, sizeof(float));
        else
            spread_row(&pattern, row, to, values->data, sizeof(uint16_t));
    }
    return true;
}

/* ---- Adding ----
 *
 * A point is a column of the grid. A block has one column whatever the pattern holds, so no two boxes write
 * it, and it takes its terms in the order of the indices. */

static bool plan_adding(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    ab_pattern pattern;
    if (!ab_sparse_open(call, ADDING_OPERANDS, &pattern))
        return false;
    const abele_array *rows = &call->operands[ROWS];
    if (!has_row_for_each_index(call, &pattern, rows) || rows->type != ABELE_FLOAT ||
        !ab_is_floats(&call->operands[SCALE], 1) ||
        !ab_is_floats(&call->operands[AB_SPARSE_RESULT], pattern.value_count))
        return ab_sparse_refuse();

    /* Every box checks and searches every row, so there are few. */
    const size_t most_boxes = 8;
    const double terms = (double)rows->shape[0] * values_per_row(&pattern);
    plan->spaces[0] = (abele_space){
        1, {pattern.width}, {ab_divide_up(pattern.width, most_boxes)}, 32 * terms / (double)pattern.width};
    plan->cycles = ab_sparse_cycles(terms);
    return true;
}

static bool run_adding(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    ab_pattern pattern;
    if (!ab_sparse_open(call, ADDING_OPERANDS, &pattern))
        return false;
    const size_t columns = pattern.shape.block_columns;
    const float scale = *(const float *)call->operands[SCALE].data;
    float *values = call->operands[AB_SPARSE_RESULT].data;
    for (size_t place = 0; place < call->operands[INDICES].count; place++) {
        sparse_row row;
        if (!find_row(call, &pattern, place, &row))
            return false;
        const float *terms = ab_element_at(&call->operands[ROWS], place * pattern.shape.columns);
        for (size_t at = row.begin; at < row.end && pattern.columns[at] < box->end[0]; at++) {
            const size_t column = pattern.columns[at];
            for (size_t j = 0; column >= box->begin[0] && j < columns; j++)
                values[at * pattern.area + row.offset + j] += scale * terms[column * columns + j];
        }
    }
    return true;
}

__attribute__((constructor)) static void register_sparse_rows(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_SPARSE_ROWS_KERNEL,
                                          .plan = plan_reading,
                                          .run_box = run_reading});
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_SPARSE_ADD_ROWS_KERNEL,
                                          .plan = plan_adding,
                                          .run_box = run_adding});
}
