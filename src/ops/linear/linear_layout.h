/* Products and convolutions on an IPU: where their tensors are mapped, and how many cycles they take. */
#ifndef AB_OPS_LINEAR_LINEAR_LAYOUT_H
#define AB_OPS_LINEAR_LINEAR_LAYOUT_H

#include <abele/ops/linear.h>

/* A new variable of `shape` for the product of {..., m, k} and {..., k, n}. */
const abele_tensor *ab_add_product_result(abele_graph *graph, const char *name, abele_type type,
                                          const abele_tensor *a, const abele_tensor *b, const size_t *shape);

/* A new tensor of `shape`, {batch, groups * out, field...}, for a convolution of those operands. */
const abele_tensor *ab_add_convolution_result(abele_graph *graph, const char *name, abele_type type,
                                              const abele_tensor *input, const abele_tensor *weights,
                                              const size_t *shape);

/* What one IPU tile takes for `outputs` sums of `depth` products. */
uint64_t ab_product_cycles(abele_type input, size_t outputs, size_t depth);

#endif
