/* When things that serve one user at a time are busy, and when several of them are free together. */
#ifndef AB_IPU_TIMELINE_H
#define AB_IPU_TIMELINE_H

#include "base/memory.h"

typedef struct ab_period {
    uint64_t begin, end;
} ab_period;

/* Busy periods, ascending and not touching. A zeroed timeline is always free; free its `items`. */
typedef AB_ARRAY(ab_period) ab_timeline;

/* The need of a job for a timeline, from `delay` cycles after the job's start and for as long as it lasts. */
typedef struct ab_claim {
    ab_timeline *timeline;
    uint64_t delay;
    size_t cursor; /* scratch for the search */
} ab_claim;

/* The earliest period of at least `length` cycles, in the job's own time, in which all claims can be met. It
 * ends where one of them no longer can, or at UINT64_MAX. To bound its work the search may overlook a gap. */
ab_period ab_claims_find(ab_claim *claims, size_t count, uint64_t length);

/* Makes the timelines busy for a part of a period that was found. */
void ab_claims_take(const ab_claim *claims, size_t count, ab_period period);

#endif
