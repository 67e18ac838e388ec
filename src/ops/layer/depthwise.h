/* The inner loop of a depthwise layer's gradient at its weights. */
#ifndef AB_OPS_LAYER_DEPTHWISE_H
#define AB_OPS_LAYER_DEPTHWISE_H

#include <stddef.h>

typedef struct ab_float_rows {
    const float *first;
    ptrdiff_t pitch;
} ab_float_rows;

/* Adds a[row][i] * b[row][i] to sums[i], for one row after another. */
void ab_add_products(float *sums, size_t width, size_t rows, ab_float_rows a, ab_float_rows b);

#endif
