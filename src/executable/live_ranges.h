/* When each variable needs its memory. Two whose ranges have no moment in common may have the same. */
#ifndef AB_EXECUTABLE_LIVE_RANGES_H
#define AB_EXECUTABLE_LIVE_RANGES_H

#include "executable/liveness.h"

/* Moments of the linear order. */
typedef struct ab_interval {
    size_t first, last;
} ab_interval;

/* It has every moment at which a step touches the variable, or some of it holds a live value. */
typedef struct ab_live_range {
    bool is_endless;                 /* it lasts between runs, or the host can write it */
    AB_ARRAY(ab_interval) intervals; /* otherwise; ascending and disjoint, and none if it is unused */
} ab_live_range;

/* Adds moments to a range in which no interval begins after them. */
void ab_live_range_extend(ab_live_range *range, ab_interval moments);

/* One for each variable. */
ab_live_range *ab_live_ranges_find(ab_liveness *liveness);
void ab_live_ranges_free(ab_live_range *ranges, size_t count);

#endif
