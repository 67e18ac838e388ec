#include "tensor/region.h"

#include "tensor/nest.h"
#include "tensor/pieces.h"

static int64_t span_of(const ab_axis *axes, uint32_t rank)
{
    int64_t span = 1;
    for (uint32_t d = 0; d < rank; d++)
        span += (axes[d].extent - 1) * axes[d].stride;
    return span;
}

/* If an axis interleaves with later ones, the shortest of them all; or else the rank. Taking each of its
 * iterations alone brings the block nearer to being a region. */
static uint32_t axis_to_unroll(const ab_block *block)
{
    const ab_axis *axes = block->axes;
    uint32_t shortest = 0;
    while (shortest < block->rank &&
           axes[shortest].stride >= span_of(axes + shortest + 1, block->rank - shortest - 1))
        shortest++;
    for (uint32_t later = shortest + 1; later < block->rank; later++)
        if (axes[later].extent < axes[shortest].extent)
            shortest = later;
    return shortest;
}

/* Here and below, `nest` has the same tags as positions, and no loop that stands still. */
static size_t count_nested(ab_nest nest)
{
    for (size_t count = 1;;) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block block = ab_nest_to_block(&nest, AB_POSITION, 0, axes);
        const uint32_t unrolled = axis_to_unroll(&block);
        if (unrolled == block.rank)
            return count;
        count *= (size_t)axes[unrolled].extent;
        nest = ab_nest_of_elements(&block);
        ab_nest_narrow(&nest, unrolled, 0, 1);
    }
}

static void add_nested(ab_regions *regions, ab_arena *arena, ab_nest *nest, uint32_t variable, size_t owner)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(nest, AB_POSITION, variable, axes);
    const uint32_t unrolled = axis_to_unroll(&block);
    if (unrolled == block.rank) {
        AB_PUSH(regions, (ab_region){ab_block_keep(&block, arena), owner});
        return;
    }
    for (int64_t i = 0; i < axes[unrolled].extent; i++) {
        ab_nest part = ab_nest_of_elements(&block);
        ab_nest_narrow(&part, unrolled, i, 1);
        add_nested(regions, arena, &part, variable, owner);
    }
}

static ab_nest without_repeats(const ab_block *block)
{
    ab_nest nest = ab_nest_of_elements(block);
    ab_nest_assign(&nest, AB_TAG, AB_POSITION, 0);
    for (uint32_t d = nest.rank; d-- > 0;)
        if (nest.loops[d].step[AB_POSITION] == 0)
            ab_nest_narrow(&nest, d, 0, 1);
    return nest;
}

/* A quick test that needs the axes in no order: each stride is more than the span of the smaller ones. */
static bool is_plainly_nested(const ab_block *block)
{
    for (const ab_axis *axis = block->axes; axis != block->axes + block->rank; axis++) {
        int64_t span = 1;
        for (const ab_axis *other = block->axes; other < block->axes + block->rank; other++)
            if (other != axis && labs(other->stride) <= labs(axis->stride))
                span += (other->extent - 1) * labs(other->stride);
        if (axis->stride && labs(axis->stride) < span)
            return false;
    }
    return true;
}

size_t ab_block_region_count(const ab_block *block)
{
    return block->rank < 2 || is_plainly_nested(block) ? 1 : count_nested(without_repeats(block));
}

bool ab_regions_add(ab_regions *regions, ab_arena *arena, const ab_block *block, size_t owner)
{
    ab_nest nest = without_repeats(block);
    const bool is_single = nest.rank == block->rank;
    if (ab_block_count(block) > AB_MOST_BLOCKS && !ab_blocks_fit("a view", count_nested(nest))) {
        int64_t lowest, highest;
        ab_block_bounds(block, &lowest, &highest);
        nest = ab_nest_of_range(lowest, lowest, highest - lowest + 1);
    }
    add_nested(regions, arena, &nest, block->variable, owner);
    return is_single;
}

/* The working channel holds each element's distance from the start of the axes that are still to be tested.
 */
typedef struct division {
    const ab_axis *axes;
    uint32_t rank, variable;
    ab_piece_sample *sample;
    ab_block_visitor *inside, *outside;
    void *context;
} division;

static bool hand_over(const division *rest, ab_block_visitor *visit, ab_nest *piece)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(piece, AB_TAG, rest->variable, axes);
    return visit(rest->context, &block);
}

static bool beyond_span(void *context, ab_nest *piece)
{
    const division *rest = context;
    return hand_over(rest, rest->outside, piece);
}

static bool test_span(division *rest, const ab_nest *nest);

static bool drop_digit(void *context, ab_nest *piece)
{
    division rest = *(const division *)context;
    ab_nest_remainder(piece, AB_WORKING, AB_WORKING, rest.axes->stride);
    rest.axes++;
    rest.rank--;
    return test_span(&rest, piece);
}

static bool within_span(void *context, ab_nest *piece)
{
    const division *rest = context;
    if (rest->rank == 0 || rest->axes->stride == 1)
        return hand_over(rest, rest->inside, piece);
    return ab_nest_split_sample(piece, AB_WORKING, rest->axes->stride, rest->sample, drop_digit, context);
}

static bool test_span(division *rest, const ab_nest *nest)
{
    return ab_nest_clip(nest, AB_WORKING, 0, span_of(rest->axes, rest->rank), within_span,
                        rest->outside ? beyond_span : NULL, rest);
}

bool ab_block_divide(const ab_block *block, const ab_block *region, ab_block_visitor *inside,
                     ab_block_visitor *outside, void *context)
{
    return ab_block_divide_sample(block, region, NULL, inside, outside, context);
}

bool ab_block_divide_sample(const ab_block *block, const ab_block *region, ab_piece_sample *sample,
                            ab_block_visitor *inside, ab_block_visitor *outside, void *context)
{
    if (block->variable != region->variable)
        return !outside || outside(context, block);
    ab_nest nest = ab_nest_of_elements(block);
    ab_nest_assign(&nest, AB_WORKING, AB_POSITION, -region->offset);
    return test_span(
        &(division){region->axes, region->rank, block->variable, sample, inside, outside, context}, &nest);
}

static bool note_and_stop(void *context, const ab_block *piece)
{
    ab_element *shared = context;
    if (shared)
        *shared = (ab_element){piece->variable, piece->offset};
    return false;
}

/* Two blocks overlap if the distance between their lowest elements is a sum of multiples of their strides,
 * each within bounds. Views of one array have few candidates for each multiple, from the largest stride down.
 */
typedef struct equation {
    struct term {
        int64_t stride, least, most; /* of the multiple */
        int64_t lowest, highest;     /* that the terms after this one can add up to */
    } terms[2 * AB_MAX_AXES];
    uint32_t count;
    int tries_left; /* below 0 once the search has been given up */
} equation;

/* Returns the block's lowest element. The terms stay in order of falling stride. */
static int64_t add_terms(equation *self, const ab_block *block, bool is_subtracted)
{
    int64_t lowest = block->offset;
    for (uint32_t d = 0; d < block->rank; d++) {
        const int64_t stride = labs(block->axes[d].stride), last = block->axes[d].extent - 1;
        lowest += AB_MIN(block->axes[d].stride, 0) * last;
        if (stride == 0)
            continue;
        uint32_t at = 0;
        while (at < self->count && self->terms[at].stride > stride)
            at++;
        if (at == self->count || self->terms[at].stride != stride) {
            for (uint32_t later = self->count++; later > at; later--)
                self->terms[later] = self->terms[later - 1];
            self->terms[at] = (struct term){.stride = stride};
        }
        if (is_subtracted)
            self->terms[at].least -= last;
        else
            self->terms[at].most += last;
    }
    return lowest;
}

static int64_t floor_quotient(int64_t value, int64_t divisor)
{
    return divisor == 1 ? value : value / divisor - (value % divisor < 0);
}

static bool has_solution(equation *self, uint32_t first, int64_t sum)
{
    if (first == self->count)
        return sum == 0;
    const struct term *term = &self->terms[first];
    const int64_t most = floor_quotient(sum - term->lowest, term->stride);
    for (int64_t multiple = AB_MIN(most, term->most);
         multiple >= term->least && sum - multiple * term->stride <= term->highest; multiple--)
        if (self->tries_left-- <= 0 || has_solution(self, first + 1, sum - multiple * term->stride))
            return true;
    return false;
}

/* Returns false if that would take long, and otherwise sets `*overlaps`. */
static bool overlaps_quickly(const ab_block *a, const ab_block *b, bool *overlaps)
{
    enum { MOST_TRIES = 64 };
    equation self;
    self.count = 0;
    self.tries_left = MOST_TRIES;
    const int64_t first = add_terms(&self, a, false), second = add_terms(&self, b, true);
    int64_t lowest = 0, highest = 0;
    for (uint32_t t = self.count; t-- > 0;) {
        struct term *term = &self.terms[t];
        term->lowest = lowest;
        term->highest = highest;
        lowest += term->least * term->stride;
        highest += term->most * term->stride;
    }
    *overlaps = has_solution(&self, 0, second - first);
    return self.tries_left >= 0;
}

bool ab_block_overlaps(const ab_block *block, const ab_block *region, ab_element *shared)
{
    bool overlaps = false;
    if ((block->variable != region->variable || overlaps_quickly(block, region, &overlaps)) &&
        !(overlaps && shared))
        return overlaps;
    return !ab_block_divide(block, region, note_and_stop, NULL, shared);
}
