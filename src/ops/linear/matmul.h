/* The kernel of matrix products. Its operands are C, A and B, each {groups, rows, columns}, and perhaps a
 * scale. */
#ifndef AB_OPS_LINEAR_MATMUL_H
#define AB_OPS_LINEAR_MATMUL_H

#include <abele/kernel.h>

#define AB_MATMUL_KERNEL "abele.matmul"

typedef struct ab_matmul_parameters {
    double scale;
    uint16_t accumulate, has_half_partials;
    uint16_t transposed_a, transposed_b;
} ab_matmul_parameters;

struct ab_layer;

/* Whether a call that has been checked runs as a fast layer, and if so which. */
bool ab_matmul_as_layer(const abele_kernel_call *call, struct ab_layer *layer);

#endif
