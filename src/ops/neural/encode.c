/* Iota, and the operators on a classifier's labels. */
#include "ops/box.h"
#include "ops/indices.h"
#include "ops/walk.h"

#include <math.h>

/* A row is one element's work, however long it is, so a box has at least this many. */
#define GRAIN_ROWS 256

/* In multiply-adds. */
#define OPERATIONS_PER_NUMBER 32
#define OPERATIONS_PER_ROW 256

/* Numbers are made and converted this many at a time. */
#define IOTA_BLOCK 256

/* On a tile. */
#define CYCLES_PER_NUMBER 2
#define CYCLES_PER_ROW 12

/* ---- Iota ---- */

static bool plan_iota(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count != 1 || call->parameter_bytes != sizeof(int64_t) ||
        call->operands->type == ABELE_QUARTER)
        return ab_fail(ABELE_ERROR_ARGUMENT, "iota takes one operand of numbers and its first value");
    plan->never_fails = true;
    plan->strided = ABELE_ALL_OPERANDS;
    plan->spaces[0] = ab_flat_space(call->operands, OPERATIONS_PER_NUMBER);
    plan->cycles = call->operands->count * CYCLES_PER_NUMBER;
    return true;
}

static bool run_iota(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *out = call->operands;
    const uint64_t start = *(const uint64_t *)call->parameters; /* unsigned, so that it wraps */
    const size_t end = box->end[0];
    ab_walk walk;
    ab_walk_begin(&walk, out, NULL);
    for (size_t begin = box->begin[0]; begin < end; begin += IOTA_BLOCK) {
        const size_t length = AB_MIN(end - begin, IOTA_BLOCK);
        uint64_t numbers[IOTA_BLOCK], converted[IOTA_BLOCK];
        for (size_t i = 0; i < length; i++)
            numbers[i] = start + begin + i;
        ab_convert(out->type, converted, ABELE_INT64, numbers, length);
        ab_walk_write(&walk, begin, length, converted);
    }
    return true;
}

/* ---- Labelled elements ---- */

/* All are strided. With a result the labelled elements are selected, and without one decremented. */
enum { MATRIX, LABELS, RESULT };

static bool plan_labelled(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    bool fits = call->operand_count > LABELS && call->operand_count <= RESULT + 1 &&
                operands[MATRIX].rank == 2 && ab_is_floating(operands[MATRIX].type) &&
                ab_is_index_type(operands[LABELS].type) &&
                (call->operand_count == RESULT || operands[RESULT].type == operands[MATRIX].type);
    for (size_t i = LABELS; fits && i < call->operand_count; i++)
        fits = operands[i].rank == 1 && operands[i].count == operands[MATRIX].shape[0];
    if (!fits)
        return ab_fail(ABELE_ERROR_ARGUMENT, "a floating matrix and one label for each row are needed");
    plan->never_fails = true;
    plan->strided = ABELE_ALL_OPERANDS;
    plan->spaces[0] =
        (abele_space){operands[LABELS].count > 0, {operands[LABELS].count}, {GRAIN_ROWS}, OPERATIONS_PER_ROW};
    plan->cycles = operands[LABELS].count * CYCLES_PER_ROW;
    return true;
}

static void *element_at(const abele_array *array, size_t row, size_t column)
{
    const ptrdiff_t offset =
        (ptrdiff_t)row * array->strides[0] + (column ? (ptrdiff_t)column * array->strides[1] : 0);
    return (char *)array->data + offset * (ptrdiff_t)abele_type_size(array->type);
}

static void store(const abele_array *array, size_t row, size_t column, double value)
{
    abele_type_convert(array->type, element_at(array, row, column), ABELE_DOUBLE, &value, 1);
}

static bool run_labelled(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *matrix = &call->operands[MATRIX], *labels = &call->operands[LABELS];
    const size_t columns = matrix->shape[1];
    for (size_t row = box->begin[0]; row < box->end[0]; row++) {
        const int64_t label = ab_index_at(labels, (ptrdiff_t)row * labels->strides[0]);
        const bool is_inside = (uint64_t)label < columns, is_none = label == ABELE_NO_LABEL || label == -1;
        double value = is_none ? 0 : NAN;
        if (is_inside)
            abele_type_convert(ABELE_DOUBLE, &value, matrix->type, element_at(matrix, row, (size_t)label), 1);

        if (call->operand_count > RESULT)
            store(&call->operands[RESULT], row, 0, value);
        else if (is_inside)
            store(matrix, row, (size_t)label, value - 1);
        else if (!is_none)
            for (size_t column = 0; column < columns; column++)
                store(matrix, row, column, NAN);
    }
    return true;
}

/* The rows of an iota are its elements, and otherwise there is one for each element of the last operand. */
static void touch_rows(const abele_kernel_call *call, size_t stage, const abele_box *box,
                       abele_region_visitor *visit, void *context)
{
    (void)stage;
    ab_touch_each_row(call, call->operands[call->operand_count - 1].count, box, visit, context);
}

static const abele_kernel iota_kernel = {.struct_size = sizeof(abele_kernel),
                                         .name = "abele.iota",
                                         .plan = plan_iota,
                                         .run_box = run_iota,
                                         .touch = touch_rows};
static const abele_kernel labelled_kernel = {.struct_size = sizeof(abele_kernel),
                                             .name = "abele.labelled",
                                             .plan = plan_labelled,
                                             .run_box = run_labelled,
                                             .touch = touch_rows};

__attribute__((constructor)) static void register_encode(void)
{
    abele_kernel_register(&iota_kernel);
    abele_kernel_register(&labelled_kernel);
}

/* ---- Operators ---- */

abele_program *abele_op_iota(const abele_tensor *tensor, int64_t start)
{
    if (!ab_given(tensor))
        return NULL;
    if (abele_tensor_type(tensor) == ABELE_QUARTER)
        return ab_fail(ABELE_ERROR_TYPE, "iota of %s: quarters cannot be computed",
                       ab_operand_phrase(tensor).text);
    const abele_operand out = {tensor, ABELE_OPERAND_WRITE};
    return abele_program_kernel(iota_kernel.name, 1, &out, &start, sizeof start);
}

static bool check_labels(const char *verb, const abele_tensor *matrix, const abele_tensor *labels,
                         bool needs_floats)
{
    if (!ab_given(matrix) || !ab_given(labels))
        return false;
    const ab_phrase what =
        ab_phrase_of("%s of %s by %s", verb, ab_operand_phrase(matrix).text, ab_operand_phrase(labels).text);
    if (abele_tensor_rank(matrix) != 2 || !ab_has_shape(labels, 1, abele_tensor_shape(matrix)))
        return ab_fail(ABELE_ERROR_SHAPE, "%s: it needs a matrix, and a vector with one label for each row",
                       what.text);
    if (!ab_is_index_type(abele_tensor_type(labels)))
        return ab_fail(ABELE_ERROR_TYPE, "%s: the labels must be integers", what.text);
    return !needs_floats || ab_is_floating(abele_tensor_type(matrix)) ||
           ab_fail(ABELE_ERROR_TYPE, "%s: the matrix must have a floating type", what.text);
}

/* One element of the matrix's type, seen in `shape`. */
static const abele_tensor *spread_level(const abele_tensor *matrix, const abele_tensor *level, size_t rank,
                                        const size_t *shape)
{
    if (!ab_given(level))
        return NULL;
    const abele_type type = abele_tensor_type(matrix);
    if (abele_tensor_type(level) != type || abele_tensor_count(level) != 1)
        return ab_fail(abele_tensor_type(level) != type ? ABELE_ERROR_TYPE : ABELE_ERROR_SHAPE,
                       "one-hot encoding of %s: on and off must each be one %s, not %s",
                       ab_operand_phrase(matrix).text, abele_type_name(type), ab_operand_phrase(level).text);
    return abele_tensor_broadcast_to(abele_tensor_flatten(level), rank, shape);
}

abele_program *abele_op_one_hot(const abele_tensor *matrix, const abele_tensor *labels,
                                const abele_tensor *on, const abele_tensor *off)
{
    if (!check_labels("one-hot encoding", matrix, labels, false))
        return NULL;
    const size_t *shape = abele_tensor_shape(matrix);
    on = spread_level(matrix, on, ABELE_DIMS(shape[0], 1));
    off = spread_level(matrix, off, 2, shape);
    if (!on || !off)
        return NULL;
    if (abele_tensor_overlaps(matrix, labels) || abele_tensor_overlaps(matrix, on))
        return ab_fail(ABELE_ERROR_WRITE_CONFLICT,
                       "one-hot encoding of %s would overwrite its own labels or levels",
                       ab_operand_phrase(matrix).text);
    abele_program *clear = abele_program_copy(off, matrix);
    if (shape[1] == 0)
        return clear;
    const abele_slicing each_row = {.dim_count = ABELE_DIMS(0), .grouped = true};
    return abele_program_append(clear, abele_op_update(matrix, on, abele_tensor_expand(labels, ABELE_DIMS(1)),
                                                       &each_row, ABELE_COMBINE_REPLACE));
}

const abele_tensor *abele_op_select_labelled(abele_graph *graph, const char *name, const abele_tensor *matrix,
                                             const abele_tensor *labels, abele_program **steps)
{
    if (!check_labels("selection", matrix, labels, true))
        return NULL;
    const abele_tensor *result =
        ab_add_spread(graph, name, abele_tensor_type(matrix), 1, abele_tensor_shape(matrix));
    const abele_operand operands[] = {
        {matrix, ABELE_OPERAND_READ}, {labels, ABELE_OPERAND_READ}, {result, ABELE_OPERAND_WRITE}};
    return ab_add_named(steps, name, abele_program_kernel(labelled_kernel.name, 3, operands, NULL, 0))
               ? result
               : NULL;
}

abele_program *abele_op_decrement_labelled(const abele_tensor *matrix, const abele_tensor *labels)
{
    const abele_operand operands[] = {{matrix, ABELE_OPERAND_UPDATE}, {labels, ABELE_OPERAND_READ}};
    return check_labels("decrement", matrix, labels, true)
               ? abele_program_kernel(labelled_kernel.name, 2, operands, NULL, 0)
               : NULL;
}
