/* How many cycles products and convolutions take on an IPU. */
#ifndef AB_OPS_LINEAR_CYCLES_H
#define AB_OPS_LINEAR_CYCLES_H

#include <abele/ops/linear.h>

/* What one IPU tile takes for `outputs` sums of `depth` products. */
uint64_t ab_product_cycles(abele_type input, size_t outputs, size_t depth);

#endif
