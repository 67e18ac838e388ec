/* Which steps of convolutions and products are fast layers. */
#ifndef AB_OPS_LINEAR_AS_LAYER_H
#define AB_OPS_LINEAR_AS_LAYER_H

#include "ops/layer/layer.h"

bool ab_kernel_may_be_layer(const char *name);

/* Whether a planned call of such a kernel is a fast layer, and if so which. */
bool ab_layer_of_kernel(const char *name, const abele_kernel_call *call, ab_layer *layer);

#endif
