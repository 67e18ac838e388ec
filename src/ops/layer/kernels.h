/* What the optimiser puts in place of a convolution or a product that is a fast layer. The parameters of both
 * kernels are an ab_layer, and operands have AB_LAYER_RANK dimensions in its orders. They are never saved. */
#ifndef AB_OPS_LAYER_KERNELS_H
#define AB_OPS_LAYER_KERNELS_H

#include "ops/layer/method.h"

/* It has the operands of the step that it replaces, with the weights packed unless it is a correlation. */
#define AB_LAYER_KERNEL "abele.layer"

/* It writes the packed floats, {chunks, packed_floats}, and reads the weights. */
#define AB_PACK_KERNEL "abele.pack"

/* The shape of an ordinary layer's packed weights on this CPU. Fails if the library does. */
bool ab_layer_packed_shape(const ab_layer_sizes *sizes, size_t shape[2]);

#endif
