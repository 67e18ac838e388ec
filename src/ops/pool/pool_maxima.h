/* Maxima of small windows over images whose channels are adjacent, read where they lie. */
#ifndef AB_OPS_POOL_POOL_MAXIMA_H
#define AB_OPS_POOL_POOL_MAXIMA_H

#include "ops/pool/pool_task.h"

/* Runs a box of the pool kernel, with the bits that strips would give. Returns false, with nothing done and
 * no error, if the call is not of this kind. */
bool ab_pool_try_small_maxima(const abele_kernel_call *call, const abele_box *box);

#endif
