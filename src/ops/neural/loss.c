/* A classifier's losses and the gradient of each, in one pass over its scores. */
#include "ops/neural/label.h"
#include "ops/row.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The last two are optional. */
enum { SCORES, LABELS, LOSSES, DELTAS, SCORE_SCALE, DELTA_SCALE, OPERANDS };

/* The one parameter is an abele_loss, with this bit for the rules of abele_popnn_loss. */
#define POPNN_RULES 0x100U

#define BUFFERS 3
#define OPERATIONS_PER_ELEMENT 8

/* The least positive half. */
#define HALF_TRUE_MIN 0x1p-24

static bool plan_loss(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    if ((call->operand_count != SCORE_SCALE && call->operand_count != OPERANDS) ||
        call->parameter_bytes != sizeof(uint32_t))
        return false;
    const ab_rows rows = ab_rows_of(&operands[SCORES]);
    const size_t counts[OPERANDS] = {operands[SCORES].count, rows.count, rows.count,
                                     operands[SCORES].count, 1,          1};
    for (size_t o = 0; o < call->operand_count; o++)
        if (operands[o].count != counts[o] || !(o == LABELS ? ab_is_word : ab_is_floating)(operands[o].type))
            return false;
    plan->never_fails = *(const uint32_t *)call->parameters & POPNN_RULES;
    plan->spaces[0] = ab_rows_space(&rows, OPERATIONS_PER_ELEMENT);
    plan->scratch_bytes = BUFFERS * rows.buffer_bytes;
    plan->cycles = operands[SCORES].count * 3 * ab_operation(ABELE_OP_ADD)->cycles +
                   rows.count * ab_operation(ABELE_OP_LOG)->cycles;
    return true;
}

static double scale_of(const abele_kernel_call *call, size_t operand)
{
    double scale = 1;
    if (operand < call->operand_count)
        ab_convert(ABELE_DOUBLE, &scale, call->operands[operand].type, call->operands[operand].data, 1);
    return scale;
}

static void multiply_row(const ab_rows *rows, void *row, double factor, void *spare)
{
    if (factor == 1)
        return;
    ab_row_set(rows, spare, 0, factor);
    ab_row_spread(rows, spare);
    ab_rows_apply(rows, ABELE_OP_MULTIPLY, row, row, spare, rows->length);
}

static bool has_finite_logarithms(const ab_rows *rows, const void *row, double addend)
{
    bool all = true;
    for (size_t i = 0; i < rows->length; i++) {
        const double argument = ab_row_get(rows, row, i) + addend;
        all &= argument > 0 && argument < INFINITY;
    }
    return all;
}

static double cross_entropy(const abele_kernel_call *call, const ab_rows *rows, const void *row,
                            uint32_t label)
{
    /* A score that has underflowed gives a large loss rather than an infinite one. */
    const abele_type type = call->operands[SCORES].type;
    const double least = type == ABELE_HALF ? HALF_TRUE_MIN : type == ABELE_FLOAT ? FLT_MIN : DBL_MIN;
    if (*(const uint32_t *)call->parameters & POPNN_RULES && !has_finite_logarithms(rows, row, least))
        return NAN;
    return label < rows->length ? log(scale_of(call, SCORE_SCALE)) - log(ab_row_get(rows, row, label) + least)
                                : 0;
}

/* Turns a row of scores into its deltas, and returns its loss. `spare` is two buffers. */
static double score_row(const abele_kernel_call *call, const ab_rows *rows, void *row, uint32_t label,
                        char *spare)
{
    const uint32_t how = *(const uint32_t *)call->parameters;
    const bool is_entropy = (how & ~POPNN_RULES) == ABELE_CROSS_ENTROPY;
    if (label == ABELE_NO_LABEL && !(how & POPNN_RULES)) {
        memset(row, 0, rows->length * rows->size);
        return 0;
    }
    double loss = is_entropy ? cross_entropy(call, rows, row, label) : 0;

    const bool is_class = label < rows->length;
    const double scale = scale_of(call, SCORE_SCALE), score = is_class ? ab_row_get(rows, row, label) : 0;
    multiply_row(rows, row, 1 / scale, spare);
    if (is_class)
        ab_row_set(rows, row, label, score / scale - 1);
    if (!is_entropy) {
        char *squares = spare + rows->buffer_bytes;
        ab_rows_apply(rows, ABELE_OP_SQUARE, squares, row, row, rows->length);
        ab_row_fold(rows, ABELE_OP_ADD, spare, squares);
        loss = ab_row_get(rows, spare, 0) / 2;
    }
    const bool is_masked = label == ABELE_NO_LABEL && is_entropy && rows->count > 1;
    multiply_row(rows, row, is_masked ? 0 : scale_of(call, DELTA_SCALE), spare);
    return loss;
}

static bool run_loss(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *operands = call->operands;
    const ab_rows rows = ab_rows_of(&operands[SCORES]);
    const bool allows_any = *(const uint32_t *)call->parameters & POPNN_RULES;
    char *values = call->scratch;
    for (ab_row_batch batch = {0}; ab_rows_next(&rows, box, &batch);) {
        ab_rows_load(&rows, batch, &operands[SCORES], values);
        for (size_t i = 0, row = batch.first; i < batch.count; i++, row++) {
            uint32_t label;
            if (!ab_label_read(&operands[LABELS], row, rows.length, allows_any, &label)) {
                ab_error_prefix("loss");
                return false;
            }
            const double loss = score_row(call, &rows, values + i * rows.length * rows.size, label,
                                          values + rows.buffer_bytes);
            ab_convert(operands[LOSSES].type, ab_element_at(&operands[LOSSES], row), ABELE_DOUBLE, &loss, 1);
        }
        ab_rows_store(&rows, batch, values, &operands[DELTAS]);
    }
    return true;
}

static const abele_kernel loss_kernel = {.struct_size = sizeof(abele_kernel),
                                         .name = "abele.loss",
                                         .plan = plan_loss,
                                         .run_box = run_loss,
                                         .touch = ab_rows_touch_all};

__attribute__((constructor)) static void register_loss(void)
{
    abele_kernel_register(&loss_kernel);
}

static bool check_operand(const abele_tensor *scores, const abele_tensor *operand, bool shape_fits,
                          const char *need)
{
    if (!ab_given(operand))
        return false;
    return (shape_fits && ab_is_floating(abele_tensor_type(operand))) ||
           ab_fail(shape_fits ? ABELE_ERROR_TYPE : ABELE_ERROR_SHAPE, "loss of %s: %s must %s",
                   ab_operand_phrase(scores).text, ab_operand_phrase(operand).text,
                   shape_fits ? "be half, float or double" : need);
}

static bool check_scale(const abele_tensor *scores, const abele_tensor *scale)
{
    return check_operand(scores, scale, abele_tensor_count(scale) == 1, "be one number, to be a scale");
}

static abele_program *loss_step(abele_loss loss, uint32_t rules, const abele_tensor *scores,
                                const abele_tensor *labels, const abele_loss_scales *scales,
                                const abele_tensor *losses, const abele_tensor *deltas)
{
    if (loss != ABELE_SUM_SQUARED && loss != ABELE_CROSS_ENTROPY)
        return ab_fail(ABELE_ERROR_ARGUMENT, "there is no loss number %d", (int)loss);
    if (!ab_labels_check("loss", scores, labels) || !check_operand(scores, scores, true, "") ||
        !ab_given(deltas) ||
        !check_operand(scores, losses, abele_tensor_count(losses) == abele_tensor_count(labels),
                       "have one element for each row, to hold the losses") ||
        !check_operand(scores, deltas,
                       ab_has_shape(deltas, abele_tensor_rank(scores), abele_tensor_shape(scores)),
                       "have the same shape, to hold the deltas") ||
        (scales && (!check_scale(scores, scales->scores) || !check_scale(scores, scales->deltas))))
        return NULL;

    const abele_operand operands[] = {[SCORES] = {scores, ABELE_OPERAND_READ},
                                      [LABELS] = {labels, ABELE_OPERAND_READ},
                                      [LOSSES] = {losses, ABELE_OPERAND_WRITE},
                                      [DELTAS] = {deltas, ABELE_OPERAND_WRITE},
                                      [SCORE_SCALE] = {scales ? scales->scores : NULL, ABELE_OPERAND_READ},
                                      [DELTA_SCALE] = {scales ? scales->deltas : NULL, ABELE_OPERAND_READ}};
    return abele_program_kernel(loss_kernel.name, scales ? OPERANDS : SCORE_SCALE, operands,
                                &(uint32_t){loss | rules}, sizeof(uint32_t));
}

abele_program *abele_op_loss(abele_loss loss, const abele_tensor *scores, const abele_tensor *labels,
                             const abele_loss_scales *scales, const abele_tensor *losses,
                             const abele_tensor *deltas)
{
    return loss_step(loss, 0, scores, labels, scales, losses, deltas);
}

/* As far as `like` is on the graph's tiles. */
static bool map_like(abele_graph *graph, const abele_tensor *tensor, const abele_tensor *like)
{
    abele_span *spans = NULL;
    bool complete = false;
    const ptrdiff_t count = abele_graph_mapping(graph, like, &spans, &complete);
    const bool ok = count >= 0 && abele_graph_map_spans(graph, tensor, (size_t)count, spans);
    abele_free(spans);
    return ok;
}

abele_program *abele_popnn_loss(abele_graph *graph, abele_loss loss, const abele_tensor *scores,
                                const abele_tensor *labels, const abele_loss_scales *scales,
                                const abele_tensor *losses, const abele_tensor *deltas)
{
    if (scales && loss == ABELE_SUM_SQUARED)
        return ab_fail(ABELE_ERROR_ARGUMENT, "loss: only cross entropy can be scaled; leave the scales out");
    abele_program *step = loss_step(loss, POPNN_RULES, scores, labels, scales, losses, deltas);
    if (!step)
        return NULL;
    const abele_tensor *firsts = abele_tensor_slice(scores, abele_tensor_rank(scores) - 1, 0, 1);
    if (map_like(graph, deltas, scores) &&
        (abele_graph_count_tiles(graph, losses) > 0 || map_like(graph, losses, firsts)))
        return step;
    abele_program_release(step);
    return NULL;
}
