/* The kernel that reduces.
 *
 * Its operands are the output and the input. In row-major order the input is `outer` tables, each of `rows`
 * by `columns`, and each column of each table gives one element of the output. */
#ifndef AB_OPS_REDUCE_REDUCE_KERNEL_H
#define AB_OPS_REDUCE_REDUCE_KERNEL_H

#include "ops/common.h"

#define AB_REDUCE_KERNEL "abele.reduce"

typedef struct ab_reduce_parameters {
    uint64_t columns;
    uint32_t operation; /* a binary abele_operation, which combines two elements */
    uint32_t type;      /* in which it does so */
    uint64_t squares;   /* whether each element is squared first */
} ab_reduce_parameters;

#endif
