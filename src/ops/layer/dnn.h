/* The only file that knows oneDNN. Each call works on the calling thread alone, and any number of threads may
 * call at once. All fail if the library cannot be loaded. */
#ifndef AB_OPS_LAYER_DNN_H
#define AB_OPS_LAYER_DNN_H

#include "ops/layer/layer.h"
#include "ops/product.h"

/* A product of floats, of whose matrices one stride is 1. */
bool ab_dnn_multiply(const ab_product *product);

/* A convolution from dense floats {images, field..., groups, ins} to {images, field..., groups, outs}. */
typedef struct ab_dnn_problem {
    size_t images, groups, outs, ins, rank;
    struct ab_dnn_axis {
        size_t inputs, taps, outputs, stride, dilation, pad_lower, pad_upper;
    } axes[AB_MOST_FIELDS];
} ab_dnn_problem;

/* How the library wants weights stored. Index i along a dimension of a layer's weights is at
 * i / block * stride + i % block * inner_stride. */
typedef struct ab_packing {
    size_t floats; /* with any padding, which must be zero */
    size_t blocks[AB_LAYER_RANK];
    ptrdiff_t strides[AB_LAYER_RANK], inner_strides[AB_LAYER_RANK];
} ab_packing;

typedef struct ab_dnn_code ab_dnn_code;

ab_dnn_code *ab_dnn_compile(const ab_dnn_problem *problem, ab_packing *packing);
void ab_dnn_code_destroy(ab_dnn_code *code);
bool ab_dnn_convolve(const ab_dnn_code *code, void *to, void *input, void *packed);

/* Memory of the calling thread's, which lasts until its next call, or NULL. */
float *ab_dnn_room_for_weights(size_t floats);

#endif
