/* The kernel that pools. Its operands are {batch, channels, field...}, with a field of at least one
 * dimension, and all are computed in one type. */
#ifndef AB_OPS_POOL_POOL_KERNEL_H
#define AB_OPS_POOL_POOL_KERNEL_H

#include "ops/pool/pool_task.h"

#define AB_POOL_KERNEL "abele.pool"

#endif
