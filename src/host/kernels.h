/* Kernel steps. An operand that the kernel cannot use in place is copied to the workspace and back. */
#ifndef AB_HOST_KERNELS_H
#define AB_HOST_KERNELS_H

#include "host/backend.h"

typedef struct ab_bound_kernel ab_bound_kernel;

/* Finds the kernel and asks for its plan, and grows the workspace and the scratch to suit. */
ab_bound_kernel *ab_kernel_bind(ab_host *host, size_t index);

bool ab_kernel_run(ab_bound_kernel *bound, const ab_frame *frame);

#endif
