/* The inner loops of a depthwise layer's gradient at its weights. */
#ifndef AB_OPS_LAYER_DEPTHWISE_H
#define AB_OPS_LAYER_DEPTHWISE_H

#include <stddef.h>

/* Adds a[row * a_pitch + i] * b[row * b_pitch + i] to sums[i], for one row after another. */
typedef struct ab_row_products {
    float *sums;
    const float *a, *b;
    ptrdiff_t rows, a_pitch, b_pitch;
} ab_row_products;

/* Does all of them for a few columns at a time, so that the rows which they share stay in the nearest cache.
 */
void ab_add_products(size_t width, size_t count, const ab_row_products *products);

#endif
