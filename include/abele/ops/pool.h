/* Pooling activations {batch, channels, field...} of half, float or double.
 *
 * Padding is no element: it never wins a maximum, and a mean does not count it. A window that holds only
 * padding gives 0. Halves are summed as floats. */
#ifndef ABELE_OPS_POOL_H
#define ABELE_OPS_POOL_H

#include <abele/ops/linear.h>

ABELE_BEGIN_DECLARATIONS

#define ABELE_MAX_POOL_SIZE (1 << 20)

/* One dimension of the field. Its output has (input + padding - size) / stride + 1 entries. */
typedef struct abele_pool_window {
    uint32_t size, stride;        /* from 1 to ABELE_MAX_POOL_SIZE */
    int32_t pad_lower, pad_upper; /* at most that too; a negative one drops entries */
} abele_pool_window;

typedef struct abele_pool {
    abele_reduction reduction; /* ABELE_REDUCE_MAX, _MEAN or _ADD */
    size_t window_count;       /* the rank of the field */
    const abele_pool_window *windows;
    bool shares_ties; /* equal maxima divide their window's gradient; otherwise each gets all of it */
} abele_pool;

/* A new tensor {batch, channels, field...} with the reduction of each window. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_pool(abele_graph *graph, const char *name,
                                                           const abele_tensor *tensor, abele_pool how,
                                                           abele_program **steps);

/* A new tensor with the gradient at `input`, given `gradient` at `output`, its pooled form. Only a maximum
 * reads the values of those two. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_pool_gradient(abele_graph *graph, const char *name,
                                                                    const abele_tensor *input,
                                                                    const abele_tensor *output,
                                                                    const abele_tensor *gradient,
                                                                    abele_pool how, abele_program **steps);

ABELE_END_DECLARATIONS

#endif
