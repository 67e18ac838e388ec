/* Where there are halos, like parts are dealt out in long runs, one run to each lane. Then a gang's
 * neighbours are whole gangs, lane for lane, and only the ends of the runs border on other lanes. Elsewhere
 * neighbours share a gang, as they tend to take the same branches. What is left over shares gangs by size. */
#include "optimise/family_plan.h"

/* What lanes of different sizes cost a gang, in masks and blends. */
static const double mixing_cost = 1.1;

bool ab_sizes_may_mix(int64_t a, int64_t b)
{
    return AB_MAX(a, b) - AB_MIN(a, b) <= AB_MAX(AB_MAX(a, b) / 4, 1);
}

static int compare_numbers(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_part *)a)->number, ((const ab_part *)b)->number);
}

static int compare_classes(const ab_part *a, const ab_part *b)
{
    if (a->kind != b->kind)
        return AB_COMPARE(a->kind, b->kind);
    return a->size != b->size ? AB_COMPARE(b->size, a->size) : AB_COMPARE(a->shape, b->shape);
}

static int compare_parts(const void *a, const void *b)
{
    const int order = compare_classes(a, b);
    return order ? order : compare_numbers(a, b);
}

typedef struct position {
    size_t first; /* the lowest number among its parts */
    uint32_t given, lanes;
    int64_t size, starts[AB_MAX_LANES];
    bool is_mixed;
} position;

static int compare_positions(const void *a, const void *b)
{
    return AB_COMPARE(((const position *)a)->first, ((const position *)b)->first);
}

/* Gives out positions in no special order, and returns how many. */
static uint32_t deal(ab_part *parts, size_t count, unsigned width, bool may_mix, bool has_halos)
{
    AB_SORT(parts, count, compare_parts);
    uint32_t positions = 0, open = 0, taken = 0;
    const ab_part *opener = NULL; /* the first of the leftovers in position `open` */
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && compare_classes(&parts[begin], &parts[end]) == 0)
            end++;
        const size_t run = (end - begin) / width;
        for (size_t p = 0; p < run * width; p++)
            parts[begin + p].position = positions + (uint32_t)(has_halos ? p % run : p / width);
        positions += (uint32_t)run;
        for (ab_part *part = parts + begin + run * width; part < parts + end; part++) {
            const bool joins =
                opener && taken < width &&
                (compare_classes(opener, part) == 0 ||
                 (may_mix && opener->kind == part->kind && ab_sizes_may_mix(opener->size, part->size)));
            if (!joins) {
                opener = part;
                open = positions++;
                taken = 0;
            }
            part->position = open;
            taken++;
        }
    }
    AB_SORT(parts, count, compare_numbers);
    return positions;
}

static bool continues(const position *before, const position *after)
{
    bool is_seamless = before->lanes == after->lanes;
    for (uint32_t l = 1; l < before->lanes && is_seamless; l++)
        is_seamless = after->starts[l] - before->starts[l] == after->starts[0] - before->starts[0];
    return is_seamless;
}

ab_fold ab_fold_parts(ab_part *parts, size_t count, unsigned width, bool may_mix, bool has_halos)
{
    ab_fold fold = {.positions = deal(parts, count, width, may_mix, has_halos)};
    position *positions = AB_NEW(position, fold.positions);
    double useful = 0;
    for (ab_part *part = parts; part < parts + count; part++) {
        position *at = &positions[part->position];
        if (at->lanes == 0)
            *at = (position){.first = part->number, .given = part->position, .size = part->size};
        at->is_mixed |= part->size != at->size;
        at->size = AB_MAX(at->size, part->size);
        part->lane = at->lanes++;
        at->starts[part->lane] = part->start;
        useful += (double)part->size;
    }

    AB_SORT(positions, fold.positions, compare_positions);
    uint32_t *places = AB_NEW(uint32_t, fold.positions);
    for (uint32_t p = 0; p < fold.positions; p++) {
        places[positions[p].given] = p;
        fold.seams += width > 1 && (p == 0 || !continues(&positions[p - 1], &positions[p]));
        fold.work += (double)positions[p].size * width * (positions[p].is_mixed ? mixing_cost : 1) / useful;
    }
    for (size_t p = 0; p < count; p++)
        parts[p].position = places[parts[p].position];
    free(places);
    free(positions);
    return fold;
}
