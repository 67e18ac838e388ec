/* See as_layer.h. */
#include "ops/linear/as_layer.h"

#include "ops/linear/convolution.h"
#include "ops/linear/matmul.h"

#include <string.h>

bool ab_kernel_may_be_layer(const char *name)
{
    return strcmp(name, AB_CONVOLUTION_KERNEL) == 0 || strcmp(name, AB_MATMUL_KERNEL) == 0;
}

bool ab_layer_of_kernel(const char *name, const abele_kernel_call *call, ab_layer *layer)
{
    return (strcmp(name, AB_MATMUL_KERNEL) == 0 ? ab_matmul_as_layer : ab_convolution_as_layer)(call, layer);
}
