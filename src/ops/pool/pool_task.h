/* What the pool kernel is asked to do, and the geometry of its windows. */
#ifndef AB_OPS_POOL_POOL_TASK_H
#define AB_OPS_POOL_POOL_TASK_H

#include "ops/common.h"

#include <abele/ops/pool.h>

/* What is written to the first operand, and the operands that follow it. */
typedef enum ab_pool_task {
    AB_POOL_SUM,          /* input */
    AB_POOL_MAX,          /* input. A window of padding gives NaN */
    AB_POOL_TIES,         /* input, maxima: how many of each window's elements equal its maximum */
    AB_POOL_SUM_GRADIENT, /* gradient */
    AB_POOL_MAX_GRADIENT  /* input, maxima, gradient */
} ab_pool_task;

typedef struct ab_pool_parameters {
    uint32_t task;
    abele_pool_window windows[ABELE_MAX_FIELD_RANK];
} ab_pool_parameters;

/* The number of windows along `inputs` entries, or -1 if the window is malformed or does not fit. */
int64_t ab_pool_outputs(const abele_pool_window *window, size_t inputs);

/* From `begin` to before `end`. */
typedef struct ab_pool_range {
    int64_t begin, end;
} ab_pool_range;

/* The entries from the first to the last that some windows hold. */
static inline ab_pool_range ab_pool_held(const abele_pool_window *window, size_t inputs,
                                         ab_pool_range outputs)
{
    const int64_t begin = AB_MAX(outputs.begin * window->stride - window->pad_lower, 0);
    const int64_t end =
        AB_MIN((outputs.end - 1) * window->stride - window->pad_lower + window->size, (int64_t)inputs);
    return (ab_pool_range){begin, AB_MAX(begin, end)};
}

#endif
