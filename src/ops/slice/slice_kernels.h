/* The two kernels beneath every slice, update, gather and scatter. */
#ifndef AB_OPS_SLICE_SLICE_KERNELS_H
#define AB_OPS_SLICE_SLICE_KERNELS_H

#include "ops/slice/slice_parameters.h"

extern const abele_kernel ab_slice_kernel, ab_update_kernel;

#endif
