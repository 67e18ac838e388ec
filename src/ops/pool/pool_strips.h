/* Running a box of the pool kernel. */
#ifndef AB_OPS_POOL_POOL_STRIPS_H
#define AB_OPS_POOL_POOL_STRIPS_H

#include "ops/pool/pool_task.h"

enum { RESULT, INPUT, MAXIMA }; /* a gradient is the last operand */

/* The most channels that are worked on together. */
#define AB_POOL_CHANNELS 64

static inline bool ab_pool_is_backward(const ab_pool_parameters *how)
{
    return how->task >= AB_POOL_SUM_GRADIENT;
}

/* The operand that has the windows' other side: the input going forwards, and else the gradient. */
static inline const abele_array *ab_pool_source(const abele_kernel_call *call)
{
    return &call->operands[ab_pool_is_backward(call->parameters) ? call->operand_count - 1 : INPUT];
}

/* What some entries of the result meet in the source, along a dimension of the field. */
ab_pool_range ab_pool_sources(const abele_kernel_call *call, size_t dim, ab_pool_range results);

size_t ab_pool_scratch_bytes(const abele_kernel_call *call);

bool ab_pool_run(const abele_kernel_call *call, size_t stage, const abele_box *box);

#endif
