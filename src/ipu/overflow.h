/* Why a plan does not fit in the tiles' memory, and what to do about it. Errors and findings both say this.
 */
#ifndef AB_IPU_OVERFLOW_H
#define AB_IPU_OVERFLOW_H

#include "ipu/plan.h"

enum { AB_LISTED_ALLOCATIONS = 4 };

typedef struct ab_ipu_overflow {
    bool is_of_code; /* every tile has room for all that it holds, but code is outside region 0 */
    size_t tile;     /* the one with the most code, or else the fullest */
    double mean_bytes;
    size_t largest_count; /* at least 1, since a tile has its stack */
    const ab_ipu_allocation *largest[AB_LISTED_ALLOCATIONS];
    const char *advice; /* whole sentences */
} ab_ipu_overflow;

/* For a plan that fits it describes the fullest tile, and the advice is NULL. */
ab_ipu_overflow ab_ipu_overflow_of(const ab_ipu_plan *plan);

/* The same in words, for a plan that does not fit, for the caller to free. */
char *ab_ipu_plan_describe_overflow(const ab_ipu_plan *plan);

#endif
