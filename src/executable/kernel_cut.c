#include "executable/kernel_cut.h"

#include "executable/kernel_regions.h"

#include <math.h>

/* A core gets through about so many bytes, or multiply-adds, in a nanosecond. A byte that two boxes both
 * touch costs more, since a kernel usually repacks what it reuses. */
static const double bytes_per_ns = 16, operations_per_ns = 16, repeated_bytes_per_ns = 4;

/* The part of a stage's time that cuts may add, once every worker has a box. */
static const double tolerated_overhead = 0.03;

typedef struct byte_count {
    const ab_kernel_call *call;
    double bytes;
} byte_count;

static void count_bytes(void *context, const abele_region *region)
{
    byte_count *self = context;
    self->bytes += (double)ab_kernel_region_count(region) *
                   (double)abele_type_size(self->call->arrays[region->operand].type);
}

ab_box_cost ab_box_cost_of(const ab_kernel_call *call, size_t stage, const abele_box *box)
{
    const abele_space *space = &call->plan.spaces[stage];
    const abele_box whole = ab_space_whole(space);
    const double points = ab_box_points(space, box);
    byte_count touched = {call, 0};
    ab_kernel_call_touch(call, NULL, stage, box, count_bytes, &touched);
    if (!ab_kernel_call_is_transparent(call))
        touched.bytes *= points / ab_box_points(space, &whole);
    return (ab_box_cost){touched.bytes,
                         touched.bytes / bytes_per_ns + points * space->operations / operations_per_ns};
}

static size_t grains_along(const abele_space *space, size_t dim)
{
    return ab_divide_up(space->extents[dim], space->grains[dim]);
}

/* The first `grains % count` parts have one grain more than the others. */
static size_t cut_place(const ab_cut *cut, size_t dim, size_t part)
{
    const size_t grains = grains_along(&cut->space, dim), count = cut->counts[dim];
    return AB_MIN((part * (grains / count) + AB_MIN(part, grains % count)) * cut->space.grains[dim],
                  cut->space.extents[dim]);
}

abele_box ab_cut_box(const ab_cut *cut, size_t number)
{
    abele_box box = {{0}, {0}};
    for (size_t d = cut->space.rank; d-- > 0;) {
        const size_t part = number % cut->counts[d];
        number /= cut->counts[d];
        box.begin[d] = cut_place(cut, d, part);
        box.end[d] = cut_place(cut, d, part + 1);
    }
    return box;
}

typedef struct trial {
    ab_cut cut;
    ab_box_cost first; /* of the first box, which is the largest */
    double bytes;      /* of all boxes, judged by that one */
} trial;

static trial try_cut(const ab_kernel_call *call, size_t stage, ab_cut cut)
{
    const abele_box box = ab_cut_box(&cut, 0), whole = ab_space_whole(&cut.space);
    const ab_box_cost cost = ab_box_cost_of(call, stage, &box);
    return (trial){cut, cost,
                   cost.bytes * ab_box_points(&cut.space, &whole) / ab_box_points(&cut.space, &box)};
}

/* The best way to double the boxes, or a cut of none. An inner dimension has to win clearly. */
static trial double_boxes(const ab_kernel_call *call, size_t stage, const ab_cut *cut)
{
    trial best = {.bytes = INFINITY};
    for (size_t d = 0; d < cut->space.rank; d++) {
        ab_cut finer = *cut;
        finer.counts[d] = AB_MIN(2 * cut->counts[d], grains_along(&cut->space, d));
        finer.count = cut->count / cut->counts[d] * finer.counts[d];
        const trial next = finer.count > cut->count ? try_cut(call, stage, finer) : best;
        if (next.bytes < 0.98 * best.bytes)
            best = next;
    }
    return best;
}

ab_cut ab_cut_stage(const ab_kernel_call *call, size_t stage, ab_cut_aim aim)
{
    const ab_cut whole = {call->plan.spaces[stage], {1, 1, 1, 1}, call->plan.spaces[stage].rank > 0};
    if (whole.count == 0)
        return whole;
    trial now = try_cut(call, stage, whole);
    const double spare_bytes = now.first.nanoseconds * tolerated_overhead * repeated_bytes_per_ns;
    double needed_bytes = now.bytes;
    while (now.first.nanoseconds >= 2 * aim.least_ns) {
        const bool is_needed = now.cut.count % aim.workers != 0 && now.cut.count < 4 * aim.workers;
        if (!is_needed && now.cut.count >= aim.most_boxes && now.first.bytes <= aim.most_bytes)
            break;
        const trial next = double_boxes(call, stage, &now.cut);
        if (next.cut.count == 0 || (!is_needed && next.bytes > needed_bytes + spare_bytes))
            break;
        needed_bytes = is_needed ? next.bytes : needed_bytes;
        now = next;
    }
    return now.cut;
}
