/* See linear_layout.h. */
#include "ops/linear/linear_layout.h"

#include "ops/common.h"

/* An IPU tile's multiply-accumulates per cycle. */
#define HALF_PRODUCTS_PER_CYCLE 64
#define FLOAT_PRODUCTS_PER_CYCLE 16

const abele_tensor *ab_add_product_result(abele_graph *graph, const char *name, abele_type type,
                                          const abele_tensor *a, const abele_tensor *b, const size_t *shape)
{
    (void)b;
    return ab_add_spread(graph, name, type, abele_tensor_rank(a), shape);
}

const abele_tensor *ab_add_convolution_result(abele_graph *graph, const char *name, abele_type type,
                                              const abele_tensor *input, const abele_tensor *weights,
                                              const size_t *shape)
{
    (void)weights;
    return ab_add_spread(graph, name, type, abele_tensor_rank(input), shape);
}

uint64_t ab_product_cycles(abele_type input, size_t outputs, size_t depth)
{
    const double rate = input == ABELE_HALF ? HALF_PRODUCTS_PER_CYCLE : FLOAT_PRODUCTS_PER_CYCLE;
    const double cycles = (double)outputs * (1 + (double)depth / rate);
    return (uint64_t)AB_MIN(cycles, 0x1p60);
}
