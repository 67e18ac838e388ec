#include "tensor/nest.h"

#include "base/integers.h"

#include <assert.h>

ab_nest ab_nest_of_range(int64_t position, int64_t tag, int64_t count)
{
    return (ab_nest){.rank = count > 1, .base = {tag, position}, .loops = {{count, {1, 1}}}};
}

ab_nest ab_nest_of_elements(const ab_block *block)
{
    ab_nest nest = {.rank = block->rank, .base = {block->place, block->offset}};
    for (uint32_t d = 0; d < block->rank; d++)
        nest.loops[d] =
            (ab_loop){block->axes[d].extent, {block->axes[d].place_stride, block->axes[d].stride}};
    return nest;
}

ab_nest ab_nest_of_places(const ab_block *block)
{
    ab_nest nest = ab_nest_of_elements(block);
    ab_nest_assign(&nest, AB_WORKING, AB_TAG, 0);
    ab_nest_assign(&nest, AB_TAG, AB_POSITION, 0);
    ab_nest_assign(&nest, AB_POSITION, AB_WORKING, 0);
    return nest;
}

static void reverse_loop(ab_nest *nest, uint32_t d)
{
    ab_loop *loop = &nest->loops[d];
    for (int channel = 0; channel < AB_CHANNELS; channel++) {
        nest->base[channel] += (loop->extent - 1) * loop->step[channel];
        loop->step[channel] = -loop->step[channel];
    }
}

ab_block ab_nest_to_block(ab_nest *nest, ab_nest_channel order, uint32_t variable, ab_axis axes[AB_MAX_AXES])
{
    for (uint32_t d = 0; d < nest->rank; d++) {
        if (nest->loops[d].step[order] < 0)
            reverse_loop(nest, d);
        const ab_loop loop = nest->loops[d];
        uint32_t at = d;
        for (; at > 0 && nest->loops[at - 1].step[order] < loop.step[order]; at--)
            nest->loops[at] = nest->loops[at - 1];
        nest->loops[at] = loop;
    }

    uint32_t rank = 0;
    for (uint32_t d = 0; d < nest->rank; d++) {
        ab_axis axis = {nest->loops[d].extent, nest->loops[d].step[AB_POSITION], nest->loops[d].step[AB_TAG]};
        if (rank && axes[rank - 1].stride == axis.extent * axis.stride &&
            axes[rank - 1].place_stride == axis.extent * axis.place_stride)
            axis.extent *= axes[--rank].extent;
        axes[rank++] = axis;
    }
    return (ab_block){variable, rank, nest->base[AB_POSITION], nest->base[AB_TAG], axes};
}

void ab_nest_narrow(ab_nest *nest, uint32_t loop, int64_t begin, int64_t count)
{
    for (int channel = 0; channel < AB_CHANNELS; channel++)
        nest->base[channel] += begin * nest->loops[loop].step[channel];
    nest->loops[loop].extent = count;
    if (count == 1)
        nest->loops[loop] = nest->loops[--nest->rank];
}

int64_t ab_nest_count(const ab_nest *nest)
{
    int64_t count = 1;
    for (uint32_t d = 0; d < nest->rank; d++)
        count *= nest->loops[d].extent;
    return count;
}

void ab_nest_range(const ab_nest *nest, ab_nest_channel channel, int64_t *lowest, int64_t *highest)
{
    *lowest = *highest = nest->base[channel];
    for (uint32_t d = 0; d < nest->rank; d++) {
        const int64_t reach = (nest->loops[d].extent - 1) * nest->loops[d].step[channel];
        *(reach < 0 ? lowest : highest) += reach;
    }
}

void ab_nest_assign(ab_nest *nest, ab_nest_channel to, ab_nest_channel from, int64_t shift)
{
    nest->base[to] = nest->base[from] + shift;
    for (uint32_t d = 0; d < nest->rank; d++)
        nest->loops[d].step[to] = nest->loops[d].step[from];
}

bool ab_nest_channels_equal(const ab_nest *nest, ab_nest_channel a, ab_nest_channel b)
{
    for (uint32_t d = 0; d < nest->rank; d++)
        if (nest->loops[d].step[a] != nest->loops[d].step[b])
            return false;
    return nest->base[a] == nest->base[b];
}

/* ---- Quotients and remainders ---- */

/* How the remainder changes from a loop's first iteration to its second. */
static int64_t remainder_step(int64_t base, int64_t step, int64_t divisor)
{
    return (base + step) % divisor - base % divisor;
}

void ab_nest_remainder(ab_nest *piece, ab_nest_channel to, ab_nest_channel from, int64_t divisor)
{
    for (uint32_t d = 0; d < piece->rank; d++)
        piece->loops[d].step[to] = remainder_step(piece->base[from], piece->loops[d].step[from], divisor);
    piece->base[to] = piece->base[from] % divisor;
}

/* Extends [*lowest, *highest] by a loop, if that keeps it within [0, divisor). */
static bool extend_within(int64_t *lowest, int64_t *highest, int64_t extent, int64_t step, int64_t divisor)
{
    int64_t reach;
    if (__builtin_mul_overflow(extent - 1, step, &reach) || reach < -*lowest || reach >= divisor - *highest)
        return false;
    *(reach < 0 ? lowest : highest) += reach;
    return true;
}

static bool never_carries(const ab_nest *nest, ab_nest_channel channel, int64_t divisor)
{
    int64_t lowest = nest->base[channel] % divisor, highest = lowest;
    for (uint32_t d = 0; d < nest->rank; d++) {
        const int64_t step = remainder_step(nest->base[channel], nest->loops[d].step[channel], divisor);
        if (!extend_within(&lowest, &highest, nest->loops[d].extent, step, divisor))
            return false;
    }
    return true;
}

/* The finest loop that makes the remainder wrap round. */
typedef struct carry {
    uint32_t loop;
    int64_t step; /* the size of its change to the remainder */
    int64_t fits; /* its iterations before the first wrap */
} carry;

static carry first_carry(const ab_nest *nest, ab_nest_channel channel, int64_t divisor)
{
    int64_t steps[AB_MAX_AXES]; /* the residues of least magnitude; zeroed once a loop is accounted for */
    for (uint32_t d = 0; d < nest->rank; d++) {
        const int64_t residue = (nest->loops[d].step[channel] % divisor + divisor) % divisor;
        steps[d] = 2 * residue > divisor ? residue - divisor : residue;
    }

    int64_t lowest = nest->base[channel] % divisor, highest = lowest;
    for (;;) {
        uint32_t finest = 0;
        int64_t step = 0;
        for (uint32_t d = 0; d < nest->rank; d++)
            if (steps[d] && (!step || labs(steps[d]) < labs(step))) {
                finest = d;
                step = steps[d];
            }
        assert(step != 0);
        if (!extend_within(&lowest, &highest, nest->loops[finest].extent, step, divisor))
            return (carry){finest, labs(step), (step < 0 ? lowest : divisor - 1 - highest) / labs(step) + 1};
        steps[finest] = 0;
    }
}

/* Turns a loop into `periods` iterations of one of `period`, dropping what is left over. */
static void factor_loop(ab_nest *nest, uint32_t loop, int64_t periods, int64_t period)
{
    ab_loop *outer = &nest->loops[nest->rank++];
    outer->extent = periods;
    for (int channel = 0; channel < AB_CHANNELS; channel++)
        outer->step[channel] = period * nest->loops[loop].step[channel];
    nest->loops[loop].extent = period;
}

bool ab_nest_split_sample(const ab_nest *nest, ab_nest_channel channel, int64_t divisor,
                          ab_piece_sample *sample, ab_nest_visitor *visit, void *context)
{
    if (sample && ab_piece_sample_skips(sample, ab_nest_count(nest)))
        return true;
    ab_nest rest = *nest;
    while (!never_carries(&rest, channel, divisor)) {
        const carry at = first_carry(&rest, channel, divisor);
        const int64_t extent = rest.loops[at.loop].extent;
        const int64_t period = divisor / (int64_t)ab_gcd((size_t)divisor, (size_t)at.step);

        /* The remainders repeat, so whole periods become an outer loop that leaves them alone. Where each
         * period is a row, start them at the beginning of one. */
        const int64_t head = at.fits < period && period * at.step == divisor ? at.fits : 0;
        const int64_t periods = rest.rank < AB_MAX_AXES ? (extent - head) / period : 0;
        int64_t done = periods < 2 ? at.fits : head;

        ab_nest piece = rest;
        if (done) {
            ab_nest_narrow(&piece, at.loop, 0, done);
            if (!ab_nest_split_sample(&piece, channel, divisor, sample, visit, context))
                return false;
        }
        if (periods >= 2) {
            piece = rest;
            ab_nest_narrow(&piece, at.loop, done, periods * period);
            factor_loop(&piece, at.loop, periods, period);
            if (!ab_nest_split_sample(&piece, channel, divisor, sample, visit, context))
                return false;
            done += periods * period;
        }
        if (done == extent)
            return true;
        ab_nest_narrow(&rest, at.loop, done, extent - done);
    }
    return visit(context, &rest);
}

bool ab_nest_split(const ab_nest *nest, ab_nest_channel channel, int64_t divisor, ab_nest_visitor *visit,
                   void *context)
{
    return ab_nest_split_sample(nest, channel, divisor, NULL, visit, context);
}

/* ---- Comparisons ---- */

bool ab_nest_clip(const ab_nest *nest, ab_nest_channel channel, int64_t begin, int64_t end,
                  ab_nest_visitor *inside, ab_nest_visitor *outside, void *context)
{
    int64_t lowest, highest;
    ab_nest_range(nest, channel, &lowest, &highest);
    const bool is_outside = highest < begin || lowest >= end;
    if (is_outside && !outside)
        return true;
    ab_nest whole = *nest;
    if (is_outside)
        return outside(context, &whole);
    if (lowest >= begin && highest < end)
        return inside(context, &whole);

    /* Along the coarsest loop, runs of iterations lie wholly on one side, and only a few straddle a bound. */
    uint32_t coarsest = 0;
    for (uint32_t d = 1; d < whole.rank; d++)
        if (labs(whole.loops[d].step[channel]) > labs(whole.loops[coarsest].step[channel]))
            coarsest = d;
    if (whole.loops[coarsest].step[channel] < 0)
        reverse_loop(&whole, coarsest);
    const int64_t extent = whole.loops[coarsest].extent, step = whole.loops[coarsest].step[channel];
    assert(step > 0);
    highest -= (extent - 1) * step;

    for (int64_t i = 0, count; i < extent; i += count) {
        const int64_t low = lowest + i * step, high = highest + i * step;
        if (high < begin)
            count = (begin - high + step - 1) / step;
        else if (low >= end)
            count = extent;
        else
            count = low >= begin && high < end ? (end - high + step - 1) / step : 1;
        count = AB_MIN(count, extent - i);

        ab_nest piece = whole;
        ab_nest_narrow(&piece, coarsest, i, count);
        if (!ab_nest_clip(&piece, channel, begin, end, inside, outside, context))
            return false;
    }
    return true;
}

/* ---- Strides ----
 * Digits are peeled off the position from the last dimension on, and summed in the working channel. */

typedef struct translation {
    const ab_axis *digits; /* the dimensions still to do, last first */
    size_t count;
    ab_piece_sample *sample;
    ab_nest_visitor *visit;
    void *context;
} translation;

static bool translate_digits(const translation *rest, ab_nest *nest);

static bool peel_digit(void *context, ab_nest *piece)
{
    translation rest = *(const translation *)context;
    const ab_axis digit = *rest.digits++;
    rest.count--;

    const int64_t base = piece->base[AB_POSITION];
    for (uint32_t d = 0; d < piece->rank; d++) {
        int64_t *step = piece->loops[d].step;
        const int64_t remainder = remainder_step(base, step[AB_POSITION], digit.extent);
        step[AB_WORKING] += remainder * digit.stride;
        step[AB_POSITION] = (step[AB_POSITION] - remainder) / digit.extent;
    }
    piece->base[AB_WORKING] += base % digit.extent * digit.stride;
    piece->base[AB_POSITION] = base / digit.extent;
    return translate_digits(&rest, piece);
}

static bool translate_digits(const translation *rest, ab_nest *nest)
{
    if (rest->count > 1)
        return ab_nest_split_sample(nest, AB_POSITION, rest->digits->extent, rest->sample, peel_digit,
                                    (void *)rest);

    const int64_t stride = rest->count ? rest->digits->stride : 0;
    nest->base[AB_POSITION] = nest->base[AB_WORKING] + nest->base[AB_POSITION] * stride;
    for (uint32_t d = 0; d < nest->rank; d++) {
        int64_t *step = nest->loops[d].step;
        step[AB_POSITION] = step[AB_WORKING] + step[AB_POSITION] * stride;
    }
    return rest->visit(rest->context, nest);
}

bool ab_nest_translate(const ab_nest *nest, size_t rank, const size_t *shape, const int64_t *strides,
                       int64_t offset, ab_nest_visitor *visit, void *context)
{
    return ab_nest_translate_sample(nest, rank, shape, strides, offset, NULL, visit, context);
}

bool ab_nest_translate_sample(const ab_nest *nest, size_t rank, const size_t *shape, const int64_t *strides,
                              int64_t offset, ab_piece_sample *sample, ab_nest_visitor *visit, void *context)
{
    ab_axis digits[ABELE_MAX_RANK + 1];
    size_t count = 0;
    for (size_t d = rank; d-- > 0;) {
        if (shape[d] == 1)
            continue;
        if (count && strides[d] == digits[count - 1].extent * digits[count - 1].stride)
            digits[count - 1].extent *= (int64_t)shape[d];
        else
            digits[count++] = (ab_axis){.extent = (int64_t)shape[d], .stride = strides[d]};
    }

    ab_nest start = *nest;
    start.base[AB_WORKING] = offset;
    for (uint32_t d = 0; d < start.rank; d++)
        start.loops[d].step[AB_WORKING] = 0;
    return translate_digits(&(translation){digits, count, sample, visit, context}, &start);
}

ab_block ab_block_turn_round(const ab_block *block, uint32_t variable, ab_axis axes[AB_MAX_AXES])
{
    ab_nest nest = ab_nest_of_places(block);
    return ab_nest_to_block(&nest, AB_TAG, variable, axes);
}
