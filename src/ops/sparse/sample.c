/* The elements of a dense product that a pattern has. The first stage checks the pattern, after which its
 * lines are known to have separate values. */
#include "ops/sparse/kernel.h"
#include "ops/vector/versions.h"

#include <string.h>

enum { LEFT = AB_SPARSE_OTHERS, RIGHT, OPERANDS };

/* A sum has this many parts on every CPU, so that all give the same bits. */
enum { PARTS = 16 };

AB_INLINED float dot(const float *a, const float *b, size_t length)
{
    float sum = 0;
    size_t at = 0;
    if (length >= PARTS) {
        float parts[PARTS] = {0};
        for (; at + PARTS <= length; at += PARTS)
#pragma omp simd
            for (size_t i = 0; i < PARTS; i++)
                parts[i] += a[at + i] * b[at + i];
        float quarters[PARTS / 4];
#pragma omp simd
        for (size_t i = 0; i < PARTS / 4; i++)
            quarters[i] = (parts[i] + parts[i + 8]) + (parts[i + 4] + parts[i + 12]);
        sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    }
    for (; at < length; at++)
        sum += a[at] * b[at];
    return sum;
}

AB_INLINED void sample_box(const abele_array *operands, const ab_pattern *pattern, const abele_box *box)
{
    const size_t length = operands[LEFT].shape[1], rows = pattern->shape.block_rows,
                 columns = pattern->shape.block_columns;
    const float *left = operands[LEFT].data, *right = operands[RIGHT].data;
    float *value = (float *)operands[AB_SPARSE_RESULT].data + pattern->starts[box->begin[0]] * pattern->area;
    for (size_t line = box->begin[0]; line < box->end[0]; line++)
        for (size_t at = pattern->starts[line], end = pattern->starts[line + 1]; at < end; at++) {
            const float *across = right + pattern->columns[at] * columns * length;
            for (size_t i = 0; i < rows; i++)
                for (size_t j = 0; j < columns; j++)
                    *value++ = dot(left + (line * rows + i) * length, across + j * length, length);
        }
}

AB_VERSIONS(sample, (operands, pattern, box), sample_box(operands, pattern, box), const abele_array *operands,
            const ab_pattern *pattern, const abele_box *box)

static bool plan_sample(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    ab_pattern pattern;
    if (!ab_sparse_open(call, OPERANDS, &pattern))
        return false;
    const size_t length = ab_float_columns(&call->operands[LEFT], pattern.shape.rows);
    if (length == 0 || ab_float_columns(&call->operands[RIGHT], pattern.shape.columns) != length ||
        pattern.capacity == 0 || !ab_is_floats(&call->operands[AB_SPARSE_RESULT], pattern.value_count))
        return ab_sparse_refuse();
    const double values = (double)pattern.value_count;
    plan->spaces[0] = ab_pattern_space(&pattern);
    plan->spaces[1] = (abele_space){
        1, {pattern.lines}, .operations = values / (double)pattern.lines * (4 * (double)length + 64)};
    plan->cycles = ab_sparse_cycles(values * (double)length);
    return true;
}

static bool run_sample(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    ab_pattern pattern;
    if (!ab_sparse_open(call, OPERANDS, &pattern))
        return false;
    if (stage == 0)
        return ab_pattern_check(&pattern, box->begin[0], box->end[0]);
    sample(call->operands, &pattern, box);
    if (box->end[0] == pattern.lines) {
        const size_t used = pattern.starts[pattern.lines] * pattern.area;
        memset(ab_element_at(&call->operands[AB_SPARSE_RESULT], used), 0,
               (pattern.value_count - used) * sizeof(float));
    }
    return true;
}

__attribute__((constructor)) static void register_sparse_sample(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_SPARSE_SAMPLE_KERNEL,
                                          .plan = plan_sample,
                                          .run_box = run_sample});
}
