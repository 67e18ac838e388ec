/* A set of elements stands for the sum of x to the power of each, which for a strided block is a product of
 * geometric series. The regions cover the run exactly if their polynomials add up to its own. Those are
 * compared at one point, modulo the prime 2^61 - 1; two that differ agree at no more points than their
 * degree, which is the size of the variable. */
#include "tensor/exact_cover.h"

#define PRIME ((UINT64_C(1) << 61) - 1)

/* It has no structure: these are the first binary digits of the fraction of pi. */
#define POINT UINT64_C(0x0487ED5110B4611A)

static uint64_t plus(uint64_t a, uint64_t b)
{
    return a + b >= PRIME ? a + b - PRIME : a + b;
}

static uint64_t times(uint64_t a, uint64_t b)
{
    __extension__ const unsigned __int128 product = (unsigned __int128)a * b;
    return plus((uint64_t)product & PRIME, (uint64_t)(product >> 61));
}

/* `squares` has x to the power of each power of two. */
static uint64_t power(const uint64_t *squares, int64_t exponent)
{
    uint64_t result = 1;
    for (uint64_t bits = (uint64_t)exponent; bits; bits &= bits - 1)
        result = times(result, squares[__builtin_ctzll(bits)]);
    return result;
}

/* 1 + ratio + ... with `terms` terms. */
static uint64_t series(uint64_t ratio, int64_t terms)
{
    uint64_t sum = 0;
    for (uint64_t run = 1; terms; terms >>= 1) {
        sum = terms & 1 ? plus(times(sum, ratio), run) : sum;
        run = times(run, plus(ratio, 1));
        ratio = times(ratio, ratio);
    }
    return sum;
}

bool ab_regions_cover_exactly(const ab_regions *regions, int64_t count)
{
    const ab_region *end = regions->items + regions->count;
    int64_t left = count;
    for (const ab_region *region = regions->items; region != end && left >= 0; region++)
        left -= ab_block_count(&region->block);
    if (left != 0)
        return false;

    uint64_t squares[64] = {POINT}, sum = 0;
    for (size_t bit = 1; bit < AB_COUNT_OF(squares); bit++)
        squares[bit] = times(squares[bit - 1], squares[bit - 1]);
    for (const ab_region *region = regions->items; region != end; region++) {
        const ab_block *block = &region->block;
        uint64_t term = power(squares, block->offset);
        for (const ab_axis *axis = block->axes; axis != block->axes + block->rank; axis++)
            term = times(term, series(power(squares, axis->stride), axis->extent));
        sum = plus(sum, term);
    }
    return sum == series(POINT, count);
}
