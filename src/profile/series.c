#include "profile/series.h"

#include "profile/budget.h"
#include "profile/document.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The pool is fitted to its budget on the way whenever it is this many times over, to bound its memory. */
enum { SLACK = 8 };

static void append(ab_series *series, size_t count, uint64_t value)
{
    if (count == 0)
        return;
    if (series->runs.count > 0 && series->runs.items[series->runs.count - 1].value == value)
        series->runs.items[series->runs.count - 1].count += count;
    else
        AB_PUSH(&series->runs, (ab_series_run){count, value});
    series->length += count;
}

static void drop_last_zeros(ab_series *series)
{
    if (series->runs.count > 0 && series->runs.items[series->runs.count - 1].value == 0)
        series->length -= series->runs.items[--series->runs.count].count;
}

void ab_series_put(ab_series_pool *pool, size_t tile, uint64_t value)
{
    append(&pool->draft, tile - pool->draft.length, 0);
    append(&pool->draft, 1, value);
}

void ab_series_fill(ab_series_pool *pool, size_t tile, uint64_t value)
{
    append(&pool->draft, tile + 1 - pool->draft.length, value);
}

static void double_grain(ab_series *series, size_t tiles)
{
    const size_t grain = 2 * series->grain;
    ab_series coarse = {.grain = grain, .weight = series->weight};
    size_t tile = 0;
    uint64_t largest = 0; /* in the group that `tile` is in the middle of */
    for (size_t r = 0; r < series->runs.count; r++) {
        const ab_series_run run = series->runs.items[r];
        const size_t end = tile + run.count;
        largest = AB_MAX(largest, run.value);
        if (end >= coarse.length + grain) {
            append(&coarse, grain, largest);
            append(&coarse, (end - coarse.length) / grain * grain, run.value);
            largest = end > coarse.length ? run.value : 0;
        }
        tile = end;
    }
    if (tile > coarse.length)
        append(&coarse, AB_MIN(grain, tiles - coarse.length), largest);
    drop_last_zeros(&coarse);
    free(series->runs.items);
    *series = coarse;
}

static void fit(ab_series_pool *pool)
{
    ab_demand *demands = AB_NEW(ab_demand, pool->all.count);
    for (size_t s = 0; s < pool->all.count; s++)
        demands[s] = (ab_demand){pool->all.items[s].runs.count, pool->all.items[s].weight};
    const size_t allowance = ab_fair_allowance(pool->all.count, demands, pool->budget);
    free(demands);
    for (size_t s = 0; s < pool->all.count; s++) {
        ab_series *series = &pool->all.items[s];
        while (series->weight != AB_SERIES_EXACT && series->runs.count > allowance * series->weight)
            double_grain(series, pool->tiles);
    }
    pool->run_count = 0;
}

size_t ab_series_end(ab_series_pool *pool, size_t weight)
{
    ab_series series = pool->draft;
    pool->draft = (ab_series){0};
    drop_last_zeros(&series);
    const XXH128_hash_t hash = XXH3_128bits(series.runs.items, series.runs.count * sizeof(ab_series_run));
    const uint64_t key[] = {hash.low64, hash.high64, weight == AB_SERIES_EXACT};
    size_t *number = ab_table_slot(&pool->numbers, key, sizeof key);
    if (*number != AB_ABSENT) {
        pool->all.items[*number].weight = AB_MAX(pool->all.items[*number].weight, weight);
        free(series.runs.items);
        return *number;
    }
    *number = pool->all.count;
    series.grain = 1;
    series.weight = weight;
    AB_PUSH(&pool->all, series);
    pool->run_count += series.runs.count;
    if (pool->run_count > SLACK * AB_MAX(pool->budget, pool->all.count))
        fit(pool);
    return *number;
}

json_t *ab_series_finish(ab_series_pool *pool, size_t *coarsest)
{
    fit(pool);
    json_t *all = json_array();
    *coarsest = 1;
    for (size_t s = 0; s < pool->all.count; s++) {
        const ab_series *series = &pool->all.items[s];
        json_t *numbers = json_array();
        ab_append_count(numbers, (double)series->grain);
        for (size_t r = 0; r < series->runs.count; r++) {
            ab_append_count(numbers, (double)series->runs.items[r].count);
            ab_append_count(numbers, (double)series->runs.items[r].value);
        }
        json_array_append_new(all, numbers);
        *coarsest = AB_MAX(*coarsest, series->grain);
        free(series->runs.items);
    }
    free(pool->all.items);
    ab_table_free(&pool->numbers);
    return all;
}

uint64_t ab_series_at(const json_t *series, size_t tile)
{
    for (size_t i = 1; i < json_array_size(series); i += 2) {
        if (tile < ab_item_count(series, i))
            return ab_item_count(series, i + 1);
        tile -= ab_item_count(series, i);
    }
    return 0;
}

void ab_series_expand(const json_t *series, uint64_t *values)
{
    for (size_t i = 1; i < json_array_size(series); i += 2)
        for (uint64_t left = ab_item_count(series, i); left > 0; left--)
            *values++ = ab_item_count(series, i + 1);
}
