/* The kernel of convolutions. Its operands are the output, the input and the weights, as abele_op_convolve
 * has them. The parameters are an ab_slide for each spatial dimension, and then one more byte if the sums are
 * halves. */
#ifndef AB_OPS_LINEAR_CONVOLUTION_H
#define AB_OPS_LINEAR_CONVOLUTION_H

#include <abele/kernel.h>

#define AB_CONVOLUTION_KERNEL "abele.convolution"

static inline bool ab_is_product(size_t product, size_t a, size_t b)
{
    size_t found;
    return !__builtin_mul_overflow(a, b, &found) && found == product;
}

struct ab_layer;

/* Whether a call that has been checked runs as a fast layer, and if so which. */
bool ab_convolution_as_layer(const abele_kernel_call *call, struct ab_layer *layer);

#endif
