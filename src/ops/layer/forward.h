/* Ordinary layers, and the gradients at their inputs, by the library's convolutions or depthwise.h; see
 * cells.h. */
#ifndef AB_OPS_LAYER_FORWARD_H
#define AB_OPS_LAYER_FORWARD_H

#include "ops/layer/layer.h"

bool ab_forward_fits(const ab_layer_sizes *sizes);
void ab_forward_plan(const ab_layer *layer, abele_kernel_plan *plan);
bool ab_forward_run(const ab_layer *layer, const ab_strided *arrays, void *scratch, const abele_box *box);
void ab_forward_touch(const ab_layer *layer, const abele_box *box, abele_region_visitor *visit,
                      void *context);

#endif
