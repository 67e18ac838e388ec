/* The forms in which PopLibs' popnn offers norms and pooling, and its layers that abele/ops.h lacks. They are
 * for the Poplar headers, and abele.h leaves them out. */
#ifndef ABELE_POPNN_H
#define ABELE_POPNN_H

#include <abele/ops/norm.h>
#include <abele/ops/pool.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Norms, a step at a time ----
 * Statistics are flat. Activations are `whitened` once they have had them applied. A pointer to a scale or a
 * shift may be NULL, for none. */

/* Replaces each of `count` tensors by its sum over a group of `replicas`. */
typedef bool abele_replica_sum(void *context, size_t count, const abele_tensor **tensors, size_t replicas,
                               abele_program **steps);

typedef struct abele_popnn_norm {
    bool has_groups;  /* otherwise it is a batch norm */
    bool interleaves; /* channel c is in group c % groups */

    /* If this is more than the tensor's batch and there is a `sum`, a batch norm spans replicas. */
    size_t whole_batch;
    abele_replica_sum *sum;
    void *context;
} abele_popnn_norm;

/* With `is_unbiased`, the variance of n elements is multiplied by n / (n - 1) after epsilon is added. */
ABELE_API ABELE_MUST_USE abele_statistics abele_popnn_statistics(abele_graph *graph, const char *name,
                                                                 abele_popnn_norm norm,
                                                                 const abele_tensor *tensor, size_t groups,
                                                                 double epsilon, bool is_unbiased,
                                                                 abele_program **steps);

ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_whiten(abele_graph *graph, const char *name, abele_popnn_norm norm, const abele_tensor *tensor,
                   abele_statistics statistics, abele_program **steps);

ABELE_API ABELE_MUST_USE const abele_tensor *abele_popnn_scale_channels(abele_graph *graph, const char *name,
                                                                        const abele_tensor *tensor,
                                                                        const abele_tensor *scale,
                                                                        const abele_tensor *const *shift,
                                                                        abele_program **steps);

/* The result's `input` is NULL. */
ABELE_API ABELE_MUST_USE abele_norm_gradients abele_popnn_parameter_gradients(abele_graph *graph,
                                                                              const char *name,
                                                                              const abele_tensor *whitened,
                                                                              const abele_tensor *gradient,
                                                                              abele_program **steps);

ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_input_gradient(abele_graph *graph, const char *name, abele_popnn_norm norm,
                           const abele_tensor *whitened, const abele_tensor *inverse_deviation,
                           const abele_tensor *const *scale, const abele_tensor *gradient,
                           abele_program **steps);

/* A new, mapped variable with an element for each channel of `tensor`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popnn_add_norm_parameter(abele_graph *graph,
                                                                            const char *name, abele_type type,
                                                                            const abele_tensor *tensor);

/* PopLibs' counts of arithmetic. */
typedef struct abele_norm_flops {
    uint64_t inference, forward, backward, update;
} abele_norm_flops;

ABELE_API abele_norm_flops abele_popnn_norm_flops(uint64_t statistics, uint64_t activations);

/* ---- Pooling ---- */

typedef struct abele_pool_measures {
    size_t output[ABELE_MAX_FIELD_RANK];
    uint64_t forward_flops, backward_flops; /* for one channel of one sample */
} abele_pool_measures;

/* `field` has an extent for each window. */
ABELE_API bool abele_popnn_pool_measure(abele_pool how, const size_t *field, abele_pool_measures *measures);

/* The gradient of a sum or a mean, at an input of `shape`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popnn_pool_gradient(abele_graph *graph, const char *name,
                                                                       size_t rank, const size_t *shape,
                                                                       const abele_tensor *gradient,
                                                                       abele_pool how, abele_program **steps);

/* ---- Regions of interest, of half or float ----
 * `boxes` {regions, 4} holds the left, top, right and bottom of each, and `samples` {regions}, of integers,
 * says which of `images` {batch, channels, height, width} it is in. Any other number ends the run. */

typedef struct abele_roi_align {
    uint64_t height, width; /* the bins of each region */
    uint64_t points;        /* along each side of a bin, at which the image is interpolated; at most 1024 */
    double scale;           /* from the boxes' units to pixels */
    bool is_aligned; /* a pixel's centre is at a half; otherwise it is whole, and no box is less than a pixel
                      */
} abele_roi_align;

/* A new tensor {regions, channels, height, width} with the mean of each bin's points. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_roi_align(abele_graph *graph, const char *name, const abele_tensor *images,
                      const abele_tensor *boxes, const abele_tensor *samples, abele_roi_align how,
                      abele_program **steps);

/* A new tensor with the gradient at `images`, whose values are not read. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_roi_align_gradient(abele_graph *graph, const char *name, const abele_tensor *images,
                               const abele_tensor *boxes, const abele_tensor *samples,
                               const abele_tensor *gradient, abele_roi_align how, abele_program **steps);

/* ---- Spatial softmax, of half or float ---- */

/* A new tensor {count, 2} with the sums of the y and x of `fields` {count, height, width}, from -1 to 1,
 * weighted by the fields over the temperature or by one softmax of all those. `temperature` receives a new
 * scalar variable that starts as `initial`. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_spatial_softmax(abele_graph *graph, const char *name, const abele_tensor *fields, double initial,
                            bool has_softmax, const abele_tensor **temperature, abele_program **steps);

ABELE_END_DECLARATIONS

#endif
