/* Histograms and checks for NaNs. A kernel counts each part of a tensor, and a reduction adds the parts. */
#include "ops/box.h"
#include "ops/walk.h"

#include <abele/ops/statistics.h>

#include <math.h>
#include <string.h>

enum { BLOCK = 256, LEAST_PART = 16384, ELEMENTS_PER_CYCLE = 2, LANES = 8 };

/* COUNTS has a row for each part. The one parameter says whether magnitudes are counted. */
enum { COUNTS, VALUES, LEVELS, OPERANDS };

static size_t part_length(const abele_kernel_call *call)
{
    return ab_divide_up(call->operands[VALUES].count, call->operands[COUNTS].shape[0]);
}

static bool plan_histogram(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    if (call->operand_count != OPERANDS || call->parameter_bytes != 1 || operands[COUNTS].rank != 2 ||
        operands[COUNTS].type != ABELE_UINT32 || operands[COUNTS].shape[0] == 0 ||
        operands[COUNTS].shape[1] != operands[LEVELS].count + 1 || operands[VALUES].count == 0 ||
        !ab_is_half_or_float(operands[VALUES].type) || !ab_is_half_or_float(operands[LEVELS].type))
        return ab_fail(ABELE_ERROR_ARGUMENT, "a histogram takes rows of counts, values and levels");
    const double bins = (double)operands[COUNTS].shape[1];
    plan->never_fails = true;
    plan->strided = 1 << VALUES;
    plan->spaces[0] =
        (abele_space){1, {operands[COUNTS].shape[0]}, {1}, (double)part_length(call) * bins * 2};
    plan->scratch_bytes = operands[LEVELS].count * sizeof(float);
    plan->cycles = (uint64_t)fmin((double)operands[VALUES].count * bins / (double)ELEMENTS_PER_CYCLE, 0x1p62);
    return true;
}

static uint32_t count_below(const float values[BLOCK], float level)
{
    uint32_t count = 0;
    for (size_t i = 0; i < BLOCK; i++)
        count += values[i] < level;
    return count;
}

static bool run_histogram(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *values = &call->operands[VALUES], *given = &call->operands[LEVELS];
    const size_t last = given->count, length = part_length(call);
    float *levels = call->scratch;
    abele_type_convert(ABELE_FLOAT, levels, given->type, given->data, last);
    ab_walk walk;
    ab_walk_begin(&walk, values, NULL);
    for (size_t part = box->begin[0]; part < box->end[0]; part++) {
        uint32_t *counts = ab_element_at(&call->operands[COUNTS], part * (last + 1));
        memset(counts, 0, (last + 1) * sizeof *counts);
        const size_t end = AB_MIN((part + 1) * length, values->count);
        for (size_t begin = part * length; begin < end; begin += BLOCK) {
            const size_t count = AB_MIN(end - begin, BLOCK);
            float stored[BLOCK], block[BLOCK];
            ab_convert(ABELE_FLOAT, block, values->type, ab_walk_read(&walk, begin, count, stored), count);
            for (size_t i = count; i < BLOCK; i++)
                block[i] = NAN;
            if (*(const uint8_t *)call->parameters)
                for (size_t i = 0; i < BLOCK; i++)
                    block[i] = fabsf(block[i]);
            for (size_t level = 0; level < last; level++)
                counts[level] += count_below(block, levels[level]);
            counts[last] += (uint32_t)count;
        }
        for (size_t bin = last; bin > 0; bin--)
            counts[bin] -= counts[bin - 1];
    }
    return true;
}

static void touch_histogram(const abele_kernel_call *call, size_t stage, const abele_box *box,
                            abele_region_visitor *visit, void *context)
{
    (void)stage;
    const size_t length = part_length(call), all = call->operands[VALUES].count;
    ab_touch_matrix(call, COUNTS, call->operands[COUNTS].shape[0], box->begin[0], box->end[0], 0, SIZE_MAX,
                    visit, context);
    ab_touch_range(call, VALUES, AB_MIN(box->begin[0] * length, all), AB_MIN(box->end[0] * length, all),
                   visit, context);
    ab_touch_range(call, LEVELS, 0, call->operands[LEVELS].count, visit, context);
}

static const abele_kernel histogram_kernel = {.struct_size = sizeof(abele_kernel),
                                              .name = "abele.histogram",
                                              .plan = plan_histogram,
                                              .run_box = run_histogram,
                                              .touch = touch_histogram};

__attribute__((constructor)) static void register_statistics(void)
{
    abele_kernel_register(&histogram_kernel);
}

abele_program *abele_op_histogram(abele_graph *graph, const char *name, const abele_tensor *counts,
                                  const abele_tensor *tensor, const abele_tensor *levels, bool absolute,
                                  bool update)
{
    if (!ab_given(graph) || !ab_given(counts) || !ab_given(tensor) || !ab_given(levels))
        return NULL;
    const size_t bins = abele_tensor_count(levels) + 1, count = abele_tensor_count(tensor);
    if (!ab_is_half_or_float(abele_tensor_type(tensor)) || !ab_is_half_or_float(abele_tensor_type(levels)))
        return ab_fail(ABELE_ERROR_TYPE, "histogram of %s at the levels %s: both must hold halves or floats",
                       ab_operand_phrase(tensor).text, ab_operand_phrase(levels).text);
    if (abele_tensor_count(counts) != bins)
        return ab_fail(ABELE_ERROR_SHAPE, "histogram of %s: %zu levels need %zu counts, not %s",
                       ab_operand_phrase(tensor).text, bins - 1, bins, ab_operand_phrase(counts).text);

    const size_t parts = ab_divide_up(count, AB_MAX(LEAST_PART, LANES * bins));
    const abele_tensor *partial = ab_add_spread(graph, name, ABELE_UINT32, ABELE_DIMS(parts, bins));
    const abele_operand operands[] = {
        {partial, ABELE_OPERAND_WRITE}, {tensor, ABELE_OPERAND_READ}, {levels, ABELE_OPERAND_READ}};
    abele_program *steps =
        parts ? abele_program_kernel(histogram_kernel.name, OPERANDS, operands, &(uint8_t){absolute}, 1)
              : abele_program_sequence(0, NULL);
    const abele_tensor *sums =
        abele_op_reduce(graph, name, count > UINT32_MAX ? ABELE_UINT64 : ABELE_UINT32, partial,
                        (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0)}, &steps);
    counts = abele_tensor_flatten(counts);
    const abele_expr *found = ABELE_CAST(abele_tensor_type(counts), ABELE_TENSOR(sums));
    return abele_program_append(
        steps, abele_op_assign(counts, update ? ABELE_APPLY(ADD, ABELE_TENSOR(counts), found) : found));
}

const abele_tensor *abele_op_has_nan(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                     bool or_infinity, abele_program **steps)
{
    const abele_expr *element = ABELE_TENSOR(abele_tensor_flatten(tensor));
    const abele_tensor *each = abele_op_map(graph, name,
                                            or_infinity ? ABELE_APPLY(NOT, ABELE_APPLY(IS_FINITE, element))
                                                        : ABELE_APPLY(IS_NAN, element),
                                            steps);
    return abele_op_reduce(graph, name, ABELE_BOOL, each,
                           (abele_reduce){ABELE_REDUCE_OR, .dim_count = ABELE_DIMS(0)}, steps);
}
