#include "ops/pool/pool_task.h"

#include "ops/window.h"

int64_t ab_pool_outputs(const abele_pool_window *window, size_t inputs)
{
    if (window->size == 0 || window->size > ABELE_MAX_POOL_SIZE || window->stride == 0 ||
        window->stride > ABELE_MAX_POOL_SIZE ||
        AB_MAX(window->pad_lower, window->pad_upper) > ABELE_MAX_POOL_SIZE || inputs >= AB_MAX_FIELD)
        return -1;
    const int64_t kept = (int64_t)inputs + AB_MIN(window->pad_lower, 0) + AB_MIN(window->pad_upper, 0);
    const int64_t padded = (int64_t)inputs + window->pad_lower + window->pad_upper;
    return kept < 0 || padded < window->size ? -1 : (padded - window->size) / window->stride + 1;
}
