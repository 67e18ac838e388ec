/* See cover.h. */
#include "tensor/cover.h"

#include "base/clock.h"

#include <sys/random.h>

static const uint64_t prime = (UINT64_C(1) << 61) - 1;

static uint64_t add(uint64_t a, uint64_t b)
{
    return a + b >= prime ? a + b - prime : a + b;
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
    const unsigned __int128 product = (unsigned __int128)a * b;
    return add((uint64_t)product & prime, (uint64_t)(product >> 61));
}

static uint64_t power(const ab_cover_point *x, uint64_t exponent)
{
    uint64_t result = 1;
    for (uint64_t bits = exponent; bits; bits &= bits - 1)
        result = multiply(result, x->squares[__builtin_ctzll(bits)]);
    return result;
}

/* 1 + x + x^2 + ..., to `terms` terms. */
static uint64_t series(uint64_t x, uint64_t terms)
{
    if (terms <= 1)
        return terms;
    const uint64_t pairs = multiply(add(1, x), series(multiply(x, x), terms / 2));
    return terms % 2 ? add(1, multiply(x, pairs)) : pairs;
}

ab_cover_point ab_cover_point_at(uint64_t bits)
{
    ab_cover_point point = {{bits % prime}};
    for (size_t bit = 1; bit < AB_COUNT_OF(point.squares); bit++)
        point.squares[bit] = multiply(point.squares[bit - 1], point.squares[bit - 1]);
    return point;
}

ab_cover_point ab_cover_random_point(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = ab_nanoseconds();
    return ab_cover_point_at(bits);
}

void ab_cover_add(ab_cover *cover, const ab_block *block, bool places)
{
    int64_t lowest = places ? block->place : block->offset;
    uint64_t product = 1;
    for (uint32_t d = 0; d < block->rank; d++) {
        const ab_axis *axis = &block->axes[d];
        const int64_t stride = places ? axis->place_stride : axis->stride;
        lowest += AB_MIN(stride, 0) * (axis->extent - 1);
        product =
            multiply(product, series(power(cover->point, (uint64_t)llabs(stride)), (uint64_t)axis->extent));
    }
    cover->sum = add(cover->sum, multiply(product, power(cover->point, (uint64_t)lowest)));
}

bool ab_cover_is_exact(const ab_cover *cover, uint64_t count)
{
    return cover->sum == series(cover->point->squares[0], count);
}

bool ab_regions_cover_exactly(const ab_regions *regions, int64_t count)
{
    const ab_region *end = regions->items + regions->count;
    int64_t left = count;
    for (const ab_region *region = regions->items; region != end && left >= 0; region++)
        left -= ab_block_count(&region->block);
    if (left != 0)
        return false;

    /* It has no structure: these are the first binary digits of the fraction of pi. */
    const ab_cover_point point = ab_cover_point_at(UINT64_C(0x0487ED5110B4611A));
    ab_cover cover = {.point = &point};
    for (const ab_region *region = regions->items; region != end; region++)
        ab_cover_add(&cover, &region->block, false);
    return ab_cover_is_exact(&cover, (uint64_t)count);
}
