/* Keeping a profile small. docs/profile-format.md says what gives way at each limit. */
#ifndef AB_PROFILE_BUDGET_H
#define AB_PROFILE_BUDGET_H

#include "base/memory.h"

/* With the page's own text this stays under 20 MB, which a browser parses in well under a second. */
#define AB_PROFILE_BYTES 16000000

typedef struct ab_budget {
    size_t steps, nodes, node_entries, series_runs, timeline_rows, traffic_pairs;
    size_t exchanges, exchange_pairs, variables, blocks, allocations, owners, spans;
} ab_budget;

/* The usual limits, halved so many times, but none below 1. */
ab_budget ab_budget_halved(unsigned times);

/* The weight of the few things that a reader will look at first: the costliest steps, the fullest tiles. */
enum { AB_FAVOURED_COUNT = 16, AB_FAVOURED_WEIGHT = 64 };

typedef struct ab_demand {
    size_t wanted, weight;
} ab_demand;

/* The largest allowance, at least 1, with which all demands fit `budget` if each gets no more than its weight
 * times that. */
size_t ab_fair_allowance(size_t count, const ab_demand *demands, size_t budget);

/* The indices of the values from the largest to the smallest, ties in order; for the caller to free. */
size_t *ab_rank(size_t count, const double *values);

/* Numbers the `limit` largest values in their own order, and gives the rest AB_ABSENT. The caller frees it.
 */
size_t *ab_keep_largest(size_t count, const double *values, size_t limit);

#endif
