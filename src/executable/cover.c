#include "executable/cover.h"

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

static uint64_t power(uint64_t x, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent > 0; exponent /= 2, x = multiply(x, x))
        if (exponent % 2)
            result = multiply(result, x);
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

uint64_t ab_cover_point(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = ab_nanoseconds();
    return bits % prime;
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
    return cover->sum == series(cover->point, count);
}
