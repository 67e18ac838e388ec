/* Sharing regions of elements out evenly, between tiles or between workers.
 *
 * The regions are laid end to end and counted in grains, of which the last may be short. Part p of P gets
 * grains [p * G / P, (p + 1) * G / P) of the G that there are, so no two parts differ by more than one. */
#include "ops/common.h"

/* Walks through the spans, handing their elements out as pieces. */
typedef struct cursor {
    const abele_span *span, *end;
    size_t used;           /* elements of `span` that are handed out */
    size_t left_in_region; /* elements */
    AB_ARRAY(abele_piece) pieces;
} cursor;

/* The number of elements in the region that starts at `*span`, which is moved past it. */
static size_t skip_region(const abele_span **span, const abele_span *end)
{
    size_t elements = 0;
    for (const size_t group = (*span)->group; *span < end && (*span)->group == group; ++*span)
        elements += (*span)->end - (*span)->begin;
    return elements;
}

/* Moves to an element that is not handed out yet. There must be one. */
static void find_element(cursor *at)
{
    while (at->used == at->span->end - at->span->begin) {
        at->span++;
        at->used = 0;
    }
    if (at->left_in_region == 0) {
        const abele_span *first = at->span;
        at->left_in_region = skip_region(&first, at->end);
    }
}

/* Hands out up to `most` elements of the current region, and returns how many that was. */
static size_t take_region(cursor *at, size_t most, size_t part, size_t region)
{
    find_element(at);
    const size_t taken = AB_MIN(most, at->left_in_region);
    for (size_t wanted = taken; wanted > 0;) {
        find_element(at);
        const size_t begin = at->span->begin + at->used, count = AB_MIN(wanted, at->span->end - begin);
        AB_PUSH(&at->pieces, (abele_piece){begin, begin + count, part, region});
        at->used += count;
        at->left_in_region -= count;
        wanted -= count;
    }
    return taken;
}

static size_t limit_in_grains(size_t elements, size_t grain)
{
    return (elements ? elements : SIZE_MAX) / grain;
}

static size_t count_parts(size_t grains, abele_split split)
{
    if (grains == 0)
        return 0;
    size_t largest = AB_MIN(ab_divide_up(grains, AB_MIN(split.parts, grains)),
                            limit_in_grains(split.most_per_part, split.grain));
    if (split.least_per_part > 0) {
        const size_t least = ab_divide_up(AB_MIN(split.least_per_part, ABELE_MAX_ELEMENTS), split.grain);
        largest = AB_MAX(largest, ab_divide_up(grains, AB_MAX(grains / least, 1)));
    }
    /* Fewer parts may do, if that makes the largest no larger. */
    return ab_divide_up(grains, largest);
}

static bool check_split(size_t count, const abele_span *spans, abele_split split)
{
    if (split.grain == 0 || split.grain > ABELE_MAX_ELEMENTS || split.parts == 0)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "elements cannot be split into %zu parts with a grain of %zu; both must be at least 1",
                       split.parts, split.grain);
    if ((limit_in_grains(split.most_per_part, split.grain) == 0 && split.least_per_part == 0) ||
        limit_in_grains(split.most_per_region, split.grain) == 0)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the limits of %zu elements per part and %zu per region must allow a grain of %zu",
                       split.most_per_part, split.most_per_region, split.grain);
    for (size_t i = 0; i < count; i++)
        if (spans[i].begin > spans[i].end || spans[i].end > ABELE_MAX_ELEMENTS)
            return ab_fail(ABELE_ERROR_INDEX, "[%zu, %zu) is not a range of elements that can be split",
                           spans[i].begin, spans[i].end);
    return true;
}

ptrdiff_t abele_spans_split(size_t count, const abele_span *spans, abele_split split, abele_piece **pieces)
{
    if ((count > 0 && !ab_given(spans)) || !ab_given(pieces) || !check_split(count, spans, split))
        return -1;

    cursor at = {.span = spans, .end = count ? spans + count : spans};
    size_t elements = 0;
    for (const abele_span *span = spans; span != at.end;)
        elements += skip_region(&span, at.end);

    const size_t grains = ab_divide_up(elements, split.grain), parts = count_parts(grains, split),
                 region_limit = limit_in_grains(split.most_per_region, split.grain) * split.grain;
    for (size_t part = 0, done = 0; part < parts; part++) {
        const size_t grains_so_far = (size_t)((unsigned __int128)(part + 1) * grains / parts);
        const size_t goal = AB_MIN(grains_so_far * split.grain, elements);
        for (size_t region = 0; done < goal; region++)
            done += take_region(&at, AB_MIN(goal - done, region_limit), part, region);
    }
    *pieces = at.pieces.items;
    return (ptrdiff_t)at.pieces.count;
}
