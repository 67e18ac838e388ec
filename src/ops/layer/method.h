/* Running a layer by the method that suits it: forward.h or correlation.h. */
#ifndef AB_OPS_LAYER_METHOD_H
#define AB_OPS_LAYER_METHOD_H

#include "ops/layer/layer.h"

/* Whether the types suit, the windows are within the fast kernels' limits, and the work repays them. */
bool ab_layer_is_fast(const ab_layer *layer, const abele_kernel_call *call);

/* Whether it has the shape of a gradient at some weights: long sums over the field, and few outputs there. */
bool ab_layer_is_correlation(const ab_layer_sizes *sizes);

/* A kernel's three functions, for a fast layer. An operand's strides are followed if it has AB_LAYER_RANK
 * dimensions and `is_strided` is set. */
void ab_layer_plan(const ab_layer *layer, abele_kernel_plan *plan);
bool ab_layer_run(const ab_layer *layer, const abele_kernel_call *call, bool is_strided, size_t stage,
                  const abele_box *box);
void ab_layer_touch(const ab_layer *layer, size_t stage, const abele_box *box, abele_region_visitor *visit,
                    void *context);

#endif
