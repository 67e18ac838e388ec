/* The sums of a correlation (correlation.h) that has one image and one output to a group. */
#ifndef AB_OPS_LAYER_DEPTHWISE_GRADIENT_H
#define AB_OPS_LAYER_DEPTHWISE_GRADIENT_H

#include "ops/layer/layer.h"

bool ab_depthwise_gradient_fits(const ab_layer_sizes *sizes);
size_t ab_depthwise_gradient_scratch_floats(const ab_layer_sizes *sizes, size_t groups);

/* Sets `sums`, which are {positions, groups}, to those over some channels. The arrays begin at the first of
 * the groups. */
void ab_depthwise_gradient_sum(const ab_layer_sizes *sizes, const ab_strided *arrays, size_t groups,
                               abele_span channels, float *sums, float *scratch);

#endif
