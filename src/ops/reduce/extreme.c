/* Where each row's greatest or least element is, and how often that is where a label says. */
#include "ops/neural/label.h"
#include "ops/row.h"

#include <math.h>
#include <string.h>

enum { SCORES, PLACES, VALUES };       /* of the search; VALUES is optional */
enum { LABELS = SCORES + 1, CORRECT }; /* of the count */
enum { MARK_ROWS, ADD_UP };            /* the marks are a byte for each row, in the workspace */

/* The bits of the one byte of parameters, which the count may go without. */
enum { GREATEST = 1, POPNN_RULES = 2 };

/* The rows, one row's extreme, and which elements equal it. */
#define BUFFERS 3
#define OPERATIONS_PER_ELEMENT 8

/* Plans a pass over the scores, whose rows must be as many as the elements of the next operand. */
static bool plan_search(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *scores = &call->operands[SCORES], *per_row = scores + 1;
    if (!ab_is_arithmetic(scores->type) || !ab_is_word(per_row->type))
        return false;
    const ab_rows rows = ab_rows_of(scores);
    plan->spaces[0] = ab_rows_space(&rows, OPERATIONS_PER_ELEMENT);
    plan->scratch_bytes = BUFFERS * rows.buffer_bytes;
    plan->cycles = scores->count * 2 * ab_operation(ABELE_OP_MAX)->cycles;
    return per_row->count == rows.count && rows.length <= UINT32_MAX;
}

static uint8_t flags_of(const abele_kernel_call *call)
{
    return call->parameter_bytes > 0 ? *(const uint8_t *)call->parameters : GREATEST;
}

/* For one of the rows that have been loaded into the first buffer of `scratch`. */
static uint32_t place_of_extreme(const ab_rows *rows, uint8_t flags, char *scratch, size_t row)
{
    const char *values = scratch + row * rows->length * rows->size;
    if (flags & POPNN_RULES && ab_is_floating(rows->type) && isnan(ab_row_get(rows, values, 0)))
        return 0;
    char *extreme = scratch + rows->buffer_bytes, *is_equal = extreme + rows->buffer_bytes;
    ab_row_fold(rows, flags & GREATEST ? ABELE_OP_MAX : ABELE_OP_MIN, extreme, values);
    ab_row_spread(rows, extreme);
    ab_rows_apply(rows, ABELE_OP_EQUAL, is_equal, values, extreme, rows->length);
    const char *first = memchr(is_equal, true, rows->length);
    return first ? (uint32_t)(first - is_equal) : 0;
}

static bool plan_extreme(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->never_fails = true;
    const abele_array *operands = call->operands;
    return call->parameter_bytes == 1 &&
           (call->operand_count == 2 ||
            (call->operand_count == 3 && operands[VALUES].type == operands[SCORES].type &&
             operands[VALUES].count == operands[PLACES].count)) &&
           plan_search(call, plan);
}

static bool run_extreme(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *scores = &call->operands[SCORES];
    const ab_rows rows = ab_rows_of(scores);
    for (ab_row_batch batch = {0}; ab_rows_next(&rows, box, &batch);) {
        ab_rows_load(&rows, batch, scores, call->scratch);
        for (size_t i = 0, row = batch.first; i < batch.count; i++, row++) {
            const uint32_t place = place_of_extreme(&rows, flags_of(call), call->scratch, i);
            ((uint32_t *)call->operands[PLACES].data)[row] = place;
            if (call->operand_count > VALUES)
                memcpy(ab_element_at(&call->operands[VALUES], row),
                       ab_element_at(scores, row * rows.length + place), abele_type_size(scores->type));
        }
    }
    return true;
}

static bool plan_correct(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count != 3 || call->operands[CORRECT].count != 1 ||
        !ab_is_word(call->operands[CORRECT].type) || !plan_search(call, plan))
        return false;
    plan->never_fails = flags_of(call) & POPNN_RULES;
    plan->workspace_bytes = call->operands[LABELS].count;
    plan->spaces[ADD_UP] = (abele_space){1, {1}, .operations = (double)plan->workspace_bytes};
    return true;
}

static bool run_correct(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const ab_rows rows = ab_rows_of(&call->operands[SCORES]);
    uint8_t *is_correct = call->workspace;
    if (stage == ADD_UP) {
        uint32_t correct = 0;
        for (size_t row = 0; row < rows.count; row++)
            correct += is_correct[row];
        *(uint32_t *)call->operands[CORRECT].data += correct;
        return true;
    }

    for (ab_row_batch batch = {0}; ab_rows_next(&rows, box, &batch);) {
        ab_rows_load(&rows, batch, &call->operands[SCORES], call->scratch);
        for (size_t i = 0, row = batch.first; i < batch.count; i++, row++) {
            uint32_t label;
            if (!ab_label_read(&call->operands[LABELS], row, rows.length, flags_of(call) & POPNN_RULES,
                               &label)) {
                ab_error_prefix("accuracy");
                return false;
            }
            is_correct[row] = place_of_extreme(&rows, flags_of(call), call->scratch, i) == label;
        }
    }
    return true;
}

static void touch_correct(const abele_kernel_call *call, size_t stage, const abele_box *box,
                          abele_region_visitor *visit, void *context)
{
    if (stage == ADD_UP) {
        ab_touch_range(call, CORRECT, 0, 1, visit, context);
        return;
    }
    const ab_rows rows = ab_rows_of(&call->operands[SCORES]);
    ab_rows_touch(&rows, call, SCORES, box, visit, context);
    ab_rows_touch(&rows, call, LABELS, box, visit, context);
}

static const abele_kernel extreme_kernel = {.struct_size = sizeof(abele_kernel),
                                            .name = "abele.find_extreme",
                                            .plan = plan_extreme,
                                            .run_box = run_extreme,
                                            .touch = ab_rows_touch_all};
static const abele_kernel correct_kernel = {.struct_size = sizeof(abele_kernel),
                                            .name = "abele.count_correct",
                                            .plan = plan_correct,
                                            .run_box = run_correct,
                                            .touch = touch_correct};

__attribute__((constructor)) static void register_extremes(void)
{
    abele_kernel_register(&extreme_kernel);
    abele_kernel_register(&correct_kernel);
}

static abele_program *count_correct(uint8_t flags, const abele_tensor *scores, const abele_tensor *labels,
                                    const abele_tensor *count)
{
    if (!ab_labels_check("accuracy", scores, labels) || !ab_given(count))
        return NULL;
    if (abele_tensor_count(count) != 1 || !ab_is_word(abele_tensor_type(count)))
        return ab_fail(abele_tensor_count(count) != 1 ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "accuracy of %s: the count must be one int or unsigned int, but is %s",
                       ab_operand_phrase(scores).text, ab_operand_phrase(count).text);
    const abele_operand operands[] = {
        {scores, ABELE_OPERAND_READ}, {labels, ABELE_OPERAND_READ}, {count, ABELE_OPERAND_UPDATE}};
    return abele_program_kernel(correct_kernel.name, AB_COUNT_OF(operands), operands, &flags, sizeof flags);
}

abele_program *abele_op_count_correct(const abele_tensor *scores, const abele_tensor *labels,
                                      const abele_tensor *count)
{
    return count_correct(GREATEST, scores, labels, count);
}

abele_program *abele_popnn_count_correct(const abele_tensor *scores, const abele_tensor *labels,
                                         const abele_tensor *count)
{
    return count_correct(GREATEST | POPNN_RULES, scores, labels, count);
}

static const abele_tensor *find_extreme(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                        uint8_t flags, const abele_tensor **values, abele_program **steps)
{
    if (!ab_given(tensor) || !ab_given(steps) || !ab_given(*steps))
        return NULL;
    const char *what = flags & GREATEST ? "arg-max" : "arg-min";
    const abele_type type = abele_tensor_type(tensor);
    const size_t rank = abele_tensor_rank(tensor), *shape = abele_tensor_shape(tensor);
    if (!ab_is_arithmetic(type))
        return ab_fail(ABELE_ERROR_TYPE, "%s of %s: such elements cannot be compared", what,
                       ab_operand_phrase(tensor).text);
    if (rank == 0 || shape[rank - 1] == 0 || shape[rank - 1] > UINT32_MAX)
        return ab_fail(ABELE_ERROR_SHAPE, "%s of %s: the last dimension must have from 1 to 2^32 - 1 entries",
                       what, ab_operand_phrase(tensor).text);

    /* Each result is put with the start of its row, so that as many tiles share the work as share the rows.
     */
    const abele_tensor *firsts =
        abele_tensor_squeeze(abele_tensor_slice(tensor, rank - 1, 0, 1), ABELE_DIMS(rank - 1));
    name = name ? name : what;
    const abele_operand operands[] = {
        [SCORES] = {tensor, ABELE_OPERAND_READ},
        [PLACES] = {abele_graph_add_like(graph, name, ABELE_UINT32, 1, &firsts), ABELE_OPERAND_WRITE},
        [VALUES] = {values ? abele_graph_add_like(graph, name, type, 1, &firsts) : NULL,
                    ABELE_OPERAND_WRITE}};
    if (!ab_add_named(
            steps, name,
            abele_program_kernel(extreme_kernel.name, values ? 3 : 2, operands, &flags, sizeof flags)))
        return NULL;
    if (values)
        *values = operands[VALUES].tensor;
    return operands[PLACES].tensor;
}

const abele_tensor *abele_op_find_extreme(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                          bool greatest, const abele_tensor **values, abele_program **steps)
{
    return find_extreme(graph, name, tensor, greatest ? GREATEST : 0, values, steps);
}

const abele_tensor *abele_popnn_find_extreme(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                             bool greatest, const abele_tensor **values,
                                             abele_program **steps)
{
    return find_extreme(graph, name, tensor, (greatest ? GREATEST : 0) | POPNN_RULES, values, steps);
}
