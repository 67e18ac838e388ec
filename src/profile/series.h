/* Series: a value for each tile, as runs of equal values. Equal series are kept once, and when there are too
 * many runs in all, the longest series are made coarser. */
#ifndef AB_PROFILE_SERIES_H
#define AB_PROFILE_SERIES_H

#include "base/json.h"
#include "base/table.h"

typedef struct ab_series_run {
    uint64_t count, value;
} ab_series_run;

typedef struct ab_series {
    AB_ARRAY(ab_series_run) runs;
    size_t length; /* the tiles that the runs cover */
    size_t grain, weight;
} ab_series;

/* Set `tiles` and `budget`, and zero the rest. */
typedef struct ab_series_pool {
    size_t tiles, budget; /* the budget is of runs, and exact series do not count */
    AB_ARRAY(ab_series) all;
    ab_series draft;
    ab_table numbers;
    size_t run_count;
} ab_series_pool;

/* A weight for series that are never made coarser. */
#define AB_SERIES_EXACT 0

/* Gives a tile its value in the series in hand. Tiles must ascend, and those that are passed over get 0. */
void ab_series_put(ab_series_pool *pool, size_t tile, uint64_t value);

/* Likewise, but the tiles that are passed over get the value too, for when theirs does not matter. */
void ab_series_fill(ab_series_pool *pool, size_t tile, uint64_t value);

/* Ends the series in hand and returns its number. See ab_demand for the weight. */
size_t ab_series_end(ab_series_pool *pool, size_t weight);

/* Frees the pool and returns its list. `*coarsest` receives the largest grain. */
json_t *ab_series_finish(ab_series_pool *pool, size_t *coarsest);

/* One tile's value in a valid member of that list. */
uint64_t ab_series_at(const json_t *series, size_t tile);

/* Sets the values of the tiles that its runs cover. */
void ab_series_expand(const json_t *series, uint64_t *values);

#endif
