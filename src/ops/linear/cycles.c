/* See cycles.h. */
#include "ops/linear/cycles.h"

#include "base/memory.h"

/* An IPU tile's multiply-accumulates per cycle. */
#define HALF_PRODUCTS_PER_CYCLE 64
#define FLOAT_PRODUCTS_PER_CYCLE 16

uint64_t ab_product_cycles(abele_type input, size_t outputs, size_t depth)
{
    const double rate = input == ABELE_HALF ? HALF_PRODUCTS_PER_CYCLE : FLOAT_PRODUCTS_PER_CYCLE;
    const double cycles = (double)outputs * (1 + (double)depth / rate);
    return (uint64_t)AB_MIN(cycles, 0x1p60);
}
