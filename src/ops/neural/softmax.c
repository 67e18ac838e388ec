/* See softmax.h. What is done to each element is done to a batch of rows at once, so that short rows fill the
 * vectors too. */
#include "ops/neural/softmax.h"

#include "ops/row.h"

#include <math.h>

/* Alone, TO is the input too. With GRADIENT, FROM is the softmax's output. */
enum { TO, FROM, GRADIENT };

#define BUFFERS 3

/* Most are the exponential's. */
#define OPERATIONS_PER_ELEMENT 24

static bool plan_softmax(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count < 1 || call->operand_count > 3 || call->parameter_bytes != sizeof(uint32_t))
        return false;
    const abele_array *to = &call->operands[TO];
    for (size_t o = 0; o < call->operand_count; o++)
        if (!ab_is_floating(call->operands[o].type) || call->operands[o].count != to->count)
            return false;
    const ab_rows rows = ab_rows_of(to);
    plan->never_fails = true;
    plan->spaces[0] = ab_rows_space(&rows, OPERATIONS_PER_ELEMENT);
    plan->scratch_bytes = BUFFERS * rows.buffer_bytes;
    plan->cycles = to->count * (ab_operation(ABELE_OP_EXP)->cycles + 4 * ab_operation(ABELE_OP_ADD)->cycles);
    return true;
}

/* Fills each of `count` rows of `out` with the fold of that row of `in`, or its logarithm, over `divisor`. */
static void spread_folds(const ab_rows *rows, size_t count, abele_operation operation, bool logarithm,
                         double divisor, char *out, const char *in)
{
    for (size_t row = 0, pitch = rows->length * rows->size; row < count; row++, out += pitch, in += pitch) {
        ab_row_fold(rows, operation, out, in);
        const double folded = ab_row_get(rows, out, 0);
        ab_row_set(rows, out, 0, (logarithm ? log(folded) : folded) / divisor);
        ab_row_spread(rows, out);
    }
}

static void run_batch(const abele_kernel_call *call, const ab_rows *rows, ab_row_batch batch)
{
    const uint32_t activation = *(const uint32_t *)call->parameters;
    const bool is_log = activation == ABELE_LOG_SOFTMAX;
    const double scale = activation == ABELE_SCALED_SOFTMAX ? ABELE_SOFTMAX_SCALE : 1;
    const size_t count = batch.count * rows->length;
    char *x = call->scratch, *y = x + rows->buffer_bytes, *folds = y + rows->buffer_bytes;

    if (call->operand_count <= GRADIENT) {
        ab_rows_load(rows, batch, &call->operands[call->operand_count - 1], x);
        spread_folds(rows, batch.count, ABELE_OP_MAX, false, 1, folds, x);
        ab_rows_apply(rows, ABELE_OP_SUBTRACT, x, x, folds, count);
        ab_rows_apply(rows, ABELE_OP_EXP, y, x, x, count);
        spread_folds(rows, batch.count, ABELE_OP_ADD, is_log, scale, folds, y);
        ab_rows_apply(rows, is_log ? ABELE_OP_SUBTRACT : ABELE_OP_DIVIDE, x, is_log ? x : y, folds, count);
    } else { /* x - exp(y) sum(x) for the logarithm, and otherwise x y - y sum(x y) / scale */
        ab_rows_load(rows, batch, &call->operands[GRADIENT], x);
        ab_rows_load(rows, batch, &call->operands[FROM], y);
        if (is_log)
            ab_rows_apply(rows, ABELE_OP_EXP, y, y, y, count);
        else
            ab_rows_apply(rows, ABELE_OP_MULTIPLY, x, x, y, count);
        spread_folds(rows, batch.count, ABELE_OP_ADD, false, scale, folds, x);
        ab_rows_apply(rows, ABELE_OP_MULTIPLY, y, y, folds, count);
        ab_rows_apply(rows, ABELE_OP_SUBTRACT, x, x, y, count);
    }
    ab_rows_store(rows, batch, x, &call->operands[TO]);
}

static bool run_softmax(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const ab_rows rows = ab_rows_of(&call->operands[TO]);
    for (ab_row_batch batch = {0}; ab_rows_next(&rows, box, &batch);)
        run_batch(call, &rows, batch);
    return true;
}

static const abele_kernel softmax_kernel = {.struct_size = sizeof(abele_kernel),
                                            .name = "abele.softmax",
                                            .plan = plan_softmax,
                                            .run_box = run_softmax,
                                            .touch = ab_rows_touch_all};

__attribute__((constructor)) static void register_softmax(void)
{
    abele_kernel_register(&softmax_kernel);
}

static abele_program *softmax_step(uint32_t activation, size_t count, const abele_operand *operands)
{
    return abele_program_kernel(softmax_kernel.name, count, operands, &activation, sizeof activation);
}

abele_program *ab_softmax(abele_activation activation, const abele_tensor *to, const abele_tensor *from)
{
    const abele_operand operands[] = {{to, to == from ? ABELE_OPERAND_UPDATE : ABELE_OPERAND_WRITE},
                                      {from, ABELE_OPERAND_READ}};
    return softmax_step(activation, to == from ? 1 : 2, operands);
}

abele_program *ab_softmax_gradient(abele_activation activation, const abele_tensor *to,
                                   const abele_tensor *output, const abele_tensor *gradient)
{
    const abele_operand operands[] = {
        {to, ABELE_OPERAND_WRITE}, {output, ABELE_OPERAND_READ}, {gradient, ABELE_OPERAND_READ}};
    return softmax_step(activation, AB_COUNT_OF(operands), operands);
}
