/* Layers in the shape of a gradient at some weights. There the images are a convolution's input channels, the
 * channels are its batch, and the weights are the gradient at its output, as large as the input. */
#ifndef AB_OPS_LAYER_CORRELATION_H
#define AB_OPS_LAYER_CORRELATION_H

#include "ops/layer/layer.h"

bool ab_correlation_fits(const ab_layer_sizes *sizes);
void ab_correlation_plan(const ab_layer *layer, abele_kernel_plan *plan);
bool ab_correlation_run(const ab_layer *layer, const ab_strided *arrays, const abele_kernel_call *call,
                        size_t stage, const abele_box *box);
void ab_correlation_touch(const ab_layer *layer, size_t stage, const abele_box *box,
                          abele_region_visitor *visit, void *context);

#endif
