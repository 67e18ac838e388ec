/* See timeline.h. */
#include "ipu/timeline.h"

#include <string.h>

/* These keep the cost of a claim constant, however many jobs there are. A timeline with more periods gives up
 * its shortest gap, and a search that has moved on more often than this goes to the end. */
#define MOST_PERIODS 256
#define MOST_ROUNDS 256

static uint64_t minus_or_zero(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The earliest period from `start` on that suits one claim. */
static ab_period next_gap(ab_claim *claim, uint64_t start, uint64_t length)
{
    const ab_timeline *timeline = claim->timeline;
    uint64_t begin = start + claim->delay;
    for (; claim->cursor < timeline->count; claim->cursor++) {
        const ab_period busy = timeline->items[claim->cursor];
        if (busy.begin >= begin + length)
            return (ab_period){begin - claim->delay, busy.begin - claim->delay};
        begin = AB_MAX(begin, busy.end);
    }
    return (ab_period){begin - claim->delay, UINT64_MAX};
}

ab_period ab_claims_find(ab_claim *claims, size_t count, uint64_t length)
{
    uint64_t all_free = 0;
    for (size_t i = 0; i < count; i++) {
        const ab_timeline *timeline = claims[i].timeline;
        claims[i].cursor = 0;
        if (timeline->count > 0)
            all_free =
                AB_MAX(all_free, minus_or_zero(timeline->items[timeline->count - 1].end, claims[i].delay));
    }

    /* Each claim in turn pushes the start on to its next gap, until a whole round leaves it where it is. */
    uint64_t start = 0;
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        ab_period common = {start, UINT64_MAX};
        for (size_t i = 0; i < count; i++) {
            const ab_period gap = next_gap(&claims[i], common.begin, length);
            common = (ab_period){gap.begin, AB_MIN(common.end, gap.end)};
        }
        if (common.begin == start)
            return common;
        start = common.begin;
    }
    return (ab_period){all_free, UINT64_MAX};
}

static void close_gap_before(ab_timeline *timeline, size_t index)
{
    ab_period *items = timeline->items;
    items[index - 1].end = items[index].end;
    timeline->count--;
    memmove(items + index, items + index + 1, (timeline->count - index) * sizeof *items);
}

static void close_shortest_gap(ab_timeline *timeline)
{
    const ab_period *items = timeline->items;
    size_t best = 1;
    for (size_t i = 2; i < timeline->count; i++)
        if (items[i].begin - items[i - 1].end < items[best].begin - items[best - 1].end)
            best = i;
    close_gap_before(timeline, best);
}

static void occupy(ab_timeline *timeline, ab_period period)
{
    AB_RESERVE(timeline, timeline->count + 1);
    ab_period *items = timeline->items;
    size_t index = timeline->count++;
    for (; index > 0 && items[index - 1].begin > period.begin; index--)
        items[index] = items[index - 1];
    items[index] = period;

    if (index + 1 < timeline->count && items[index + 1].begin == period.end)
        close_gap_before(timeline, index + 1);
    if (index > 0 && items[index - 1].end == period.begin)
        close_gap_before(timeline, index);
    if (timeline->count > MOST_PERIODS)
        close_shortest_gap(timeline);
}

void ab_claims_take(const ab_claim *claims, size_t count, ab_period period)
{
    for (size_t i = 0; i < count; i++)
        occupy(claims[i].timeline, (ab_period){period.begin + claims[i].delay, period.end + claims[i].delay});
}
