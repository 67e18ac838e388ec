/* Reading and writing windows of a tensor at offsets that are known only at run time.
 *
 * Offsets have any integer type and the shape {batch..., n}: one offset for each of the n sliced dimensions.
 * The windows have the shape {batch..., window...}, where `window` is the tensor's shape with the sliced
 * extents replaced by the window's. Offsets of shape {n} therefore give one window, and {count, 1} gives the
 * rows of an embedding. A window that starts inside a dimension and runs past its end wraps round. */
#ifndef ABELE_OPS_SLICE_H
#define ABELE_OPS_SLICE_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* What an offset outside its dimension does. */
typedef enum abele_bad_offset {
    ABELE_OFFSET_SKIPS,   /* its window is read as zeros, and is not written */
    ABELE_OFFSET_WRAPS,   /* it is taken modulo the extent */
    ABELE_OFFSET_IS_ZERO, /* it is taken as 0 */
    ABELE_OFFSET_FAILS,   /* the run ends with ABELE_ERROR_RUNTIME */
    ABELE_OFFSET_KEEPS    /* nothing is moved, so the window of a slice keeps what it held */
} abele_bad_offset;

typedef struct abele_offset_rule {
    abele_bad_offset bad;
    bool extent_skips; /* an offset equal to the extent is padding: it skips, whatever `bad` says */
} abele_offset_rule;

typedef struct abele_slicing {
    size_t dim_count;
    const size_t *dims;  /* the sliced dimensions, in the order of the offsets: .dim_count = ABELE_DIMS(0) */
    const size_t *sizes; /* the window's extent in each; NULL is 1 in all */
    /* Dimension 0 of the tensor and of the offsets counts independent groups. `dims` and `window` then refer
     * to the tensor without it. */
    bool grouped;
    abele_offset_rule rule;
} abele_slicing;

/* How an update meets the value that is there. All but the first need a type of numbers. */
typedef enum abele_combination {
    ABELE_COMBINE_REPLACE,
    ABELE_COMBINE_ADD,
    ABELE_COMBINE_MULTIPLY,
    ABELE_COMBINE_MIN, /* these two prefer a number to a NaN */
    ABELE_COMBINE_MAX
} abele_combination;

/* A new variable, mapped so that wherever a window lies its elements are spread over the tiles. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_add_sliceable(abele_graph *graph, const char *name,
                                                                       abele_type type, size_t rank,
                                                                       const size_t *shape,
                                                                       const abele_slicing *slicing);

/* A new variable, mapped to match, for a batch of windows of a tensor of that shape. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_add_windows(abele_graph *graph, const char *name,
                                                                     abele_type type, size_t rank,
                                                                     const size_t *shape,
                                                                     const abele_slicing *slicing,
                                                                     size_t batch_rank, const size_t *batch);

/* Copies the windows at `offsets` to a new tensor. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_slice(abele_graph *graph, const char *name, const abele_tensor *tensor, const abele_tensor *offsets,
               const abele_slicing *slicing, abele_program **steps);

/* The same, to `windows`. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_slice_into(const abele_tensor *windows,
                                                            const abele_tensor *tensor,
                                                            const abele_tensor *offsets,
                                                            const abele_slicing *slicing);

/* Writes `windows` into `tensor`. Those that overlap take effect in the order of the offsets. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_update(const abele_tensor *tensor, const abele_tensor *windows, const abele_tensor *offsets,
                const abele_slicing *slicing, abele_combination combination);

/* Adds `scale` times `windows`. The scale is one element, of the tensor's type unless both are floating. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_update_scaled(const abele_tensor *tensor, const abele_tensor *windows, const abele_tensor *offsets,
                       const abele_slicing *slicing, const abele_tensor *scale);

/* ---- Gather and scatter, as XLA defines their dimensions ---- */

typedef struct abele_indexing {
    size_t vector_dim; /* of the indices, along which one window's offsets lie; their rank if each has one */
    size_t indexed_count;
    const size_t *indexed_dims; /* of the tensor, that those offsets are in */
    size_t dropped_count;
    const size_t *dropped_dims; /* of the tensor, in which a window has extent 1 and no dimension */
    size_t window_count;
    const size_t *window_dims; /* of the result or the updates, that the window's other dimensions become */
    abele_offset_rule rule;
} abele_indexing;

/* Windows with these `sizes`, one for each dimension of the tensor. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_gather(abele_graph *graph, const char *name, const abele_tensor *tensor, const abele_tensor *indices,
                const abele_indexing *indexing, size_t size_count, const size_t *sizes,
                abele_program **steps);

/* Entries of dimension `dim`, which the dimensions of `indices` replace, as in NumPy's take. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_take(abele_graph *graph, const char *name,
                                                           const abele_tensor *tensor,
                                                           const abele_tensor *indices, size_t dim,
                                                           abele_offset_rule rule, abele_program **steps);

/* The reverse of a gather. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_scatter(const abele_tensor *tensor, const abele_tensor *updates, const abele_tensor *indices,
                 const abele_indexing *indexing, abele_combination combination);

/* Called once, as the graph is built. Appends the work that makes a window's new values and returns them, or
 * raises an error and returns NULL. */
typedef const abele_tensor *abele_combiner(void *context, const abele_tensor *current,
                                           const abele_tensor *update, abele_program **steps);

/* A scatter with any combination. It is a loop over the windows, and so much slower. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_scatter_with(abele_graph *graph, const char *name, const abele_tensor *tensor,
                      const abele_tensor *updates, const abele_tensor *indices,
                      const abele_indexing *indexing, abele_combiner *combine, void *context);

ABELE_END_DECLARATIONS

#endif
