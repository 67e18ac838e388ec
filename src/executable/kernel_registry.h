/* The kernels that this process knows. Once registered, one lives for ever. */
#ifndef AB_EXECUTABLE_KERNEL_REGISTRY_H
#define AB_EXECUTABLE_KERNEL_REGISTRY_H

#include <abele/kernel.h>

/* Both fail with ABELE_ERROR_UNKNOWN_VERTEX. */
const abele_kernel *ab_kernel_find(const char *name, uint32_t version);
const abele_kernel *ab_kernel_find_newest(const char *name);

/* Whether the name is that of one of the operator library's kernels. */
bool ab_kernel_is_built_in(const char *name);

#endif
