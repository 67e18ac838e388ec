/* The operators whose meaning in PopLibs' popops is not that of abele/ops.h. They are for the Poplar headers,
 * and abele.h leaves them out. docs/operators.md lists the differences. */
#ifndef ABELE_POPOPS_H
#define ABELE_POPOPS_H

#include <abele/ops.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Element-wise operators ---- */

/* A call of popops::map. Each expression has its own shape, and its numbers are cast to their context. */
typedef struct abele_popops_map {
    size_t count;
    const abele_expr *const *exprs;
    size_t tensor_count;
    const abele_tensor *const *tensors; /* all that were passed, used or not */
    bool simplifies;                    /* x + 0 is x, a power of 0.5 is a square root, and so on */
    /* With this many operations PopLibs generates a codelet, which has other rules for shapes and types. */
    size_t least_generated;
    double tolerance; /* a float scale of halves is rounded to half if that errs by less than this fraction */
} abele_popops_map;

ABELE_API bool abele_popops_map_all(abele_graph *graph, const char *name, const abele_popops_map *map,
                                    const abele_tensor **results, abele_program **steps);

/* With `in_turn`, an expression sees what the earlier ones wrote. */
ABELE_API ABELE_MUST_USE abele_program *abele_popops_assign_all(abele_graph *graph, const char *name,
                                                                const abele_popops_map *map,
                                                                const abele_tensor *const *to, bool in_turn);

/* The scales are both numbers or both tensors. */
typedef struct abele_popops_scales {
    const abele_expr *of_a, *of_b; /* the first may be NULL */
    bool subtracts;
    bool complements; /* `a` is scaled by 1 - of_a */
    double tolerance; /* as for a map */
} abele_popops_scales;

/* abele_op_scaled_add, after casting `b` and the scales wherever PopLibs does. */
ABELE_API ABELE_MUST_USE abele_program *abele_popops_scaled_add(const abele_tensor *a, const abele_tensor *b,
                                                                abele_popops_scales scales);

/* ---- Reductions ---- */

/* abele_op_reduce and abele_op_reduce_into, but the scale of integers is an integer, and a LOG_ADD, or a MIN
 * or MAX of halves, starts from the limit of the finite halves. If the result and `partial_type` are both
 * half, so is what each tile makes of its own terms. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_reduce(abele_graph *graph, const char *name,
                                                                 abele_type type, const abele_tensor *tensor,
                                                                 abele_reduce how, abele_type partial_type,
                                                                 abele_program **steps);
ABELE_API ABELE_MUST_USE abele_program *abele_popops_reduce_into(abele_graph *graph, const abele_tensor *to,
                                                                 const abele_tensor *tensor, abele_reduce how,
                                                                 abele_type partial_type);

/* ---- Slices and updates ---- */

/* A new tensor with `counts->sizes` slices along `counts->dims`, each contiguous and mapped as `slice` is. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_add_slices(abele_graph *graph, const char *name,
                                                                     const abele_tensor *slice,
                                                                     const abele_slicing *counts);

/* The offsets of one window as a vector. They may be given once for each tile. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_one_offset(const abele_tensor *offset,
                                                                     size_t dim_count);

/* Writes a window at such offsets. Along a single dimension its size is its own, unless that given is 0. */
ABELE_API ABELE_MUST_USE abele_program *abele_popops_update(const abele_tensor *tensor,
                                                            const abele_tensor *window,
                                                            const abele_tensor *offset,
                                                            const abele_slicing *slicing);

/* abele_op_scatter_with, or if `combine` is NULL a scatter that replaces. The window's dimensions are a set,
 * and may include some that the updates lack. If they are all the updates' in order, the last ones count. */
ABELE_API ABELE_MUST_USE abele_program *
abele_popops_scatter(abele_graph *graph, const char *name, const abele_tensor *tensor,
                     const abele_tensor *updates, const abele_tensor *indices, const abele_indexing *indexing,
                     abele_combiner *combine, void *context);

/* abele_op_update_scaled with partial sums of `partial_type`. Unless the tensor and the windows both have
 * that type, the windows are summed in it, and each total is then scaled and added once. */
ABELE_API ABELE_MUST_USE abele_program *
abele_popops_update_add(abele_graph *graph, const char *name, const abele_tensor *tensor,
                        const abele_tensor *windows, const abele_tensor *offsets,
                        const abele_slicing *slicing, const abele_tensor *scale, abele_type partial_type);

/* A mapped constant of shape {count, 1}, with offsets into dimension `dim`. One that would fail by `rule` at
 * run time is refused now. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_offsets(abele_graph *graph,
                                                                  const abele_tensor *tensor, size_t dim,
                                                                  size_t count, const uint32_t *offsets,
                                                                  abele_offset_rule rule);

/* Adds `scale` times each window, which is one entry thick, at such offsets. Halves with equal offsets are
 * summed as floats, and the windows and the scale may have any type. */
ABELE_API ABELE_MUST_USE abele_program *
abele_popops_update_add_at(abele_graph *graph, const char *name, const abele_tensor *tensor,
                           const abele_tensor *windows, size_t dim, size_t count, const uint32_t *offsets,
                           abele_offset_rule rule, const abele_tensor *scale);

/* For each i, copies lengths[i] entries of dimension 0 from from_offsets[i] on to to_offsets[i] on, in order.
 * A range is cut short at the end of either tensor. The entries of both have equally many elements. */
ABELE_API ABELE_MUST_USE abele_program *
abele_popops_copy_ranges(const abele_tensor *to, const abele_tensor *from, const abele_tensor *lengths,
                         const abele_tensor *from_offsets, const abele_tensor *to_offsets);

/* ---- Circular buffers ---- */

typedef struct abele_popops_ring {
    const abele_tensor *entries; /* along dimension 0 */
    const abele_tensor *newest;  /* the index of that entry: ABELE_UINT32 of shape {1} */
} abele_popops_ring;

ABELE_API bool abele_popops_add_ring(abele_graph *graph, const char *name, abele_type type, size_t size,
                                     size_t rank, const size_t *shape, abele_popops_ring *ring);

/* Puts `entry` in place of the oldest. */
ABELE_API ABELE_MUST_USE abele_program *abele_popops_ring_push(abele_popops_ring ring,
                                                               const abele_tensor *entry);

/* A copy of the entry that was pushed `age` before the newest. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_ring_read(abele_graph *graph, const char *name,
                                                                    abele_popops_ring ring, size_t age,
                                                                    abele_program **steps);

/* ---- Tensors from the host ---- */

/* A new matrix whose rows go round the tiles in packets of 1,024 bytes, as if `offset` bytes came before it.
 * `*indices` is a new ABELE_UINT32 for each row, on the tile where that begins. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_add_packets(abele_graph *graph, const char *name,
                                                                      abele_type type, size_t rank,
                                                                      const size_t *shape, size_t offset,
                                                                      const abele_tensor **indices);

/* A new image of bytes, halves or floats, whose last extent is 3, with whole pixels on each tile. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_add_image(abele_graph *graph, const char *name,
                                                                    abele_type type, size_t rank,
                                                                    const size_t *shape);

/* (image * scale - offsets) * scales, with a fourth channel of zeros. Bytes give halves. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popops_normalise_image(abele_graph *graph, const char *name, const abele_tensor *image, float scale,
                             const abele_tensor *offsets, const abele_tensor *scales, abele_program **steps);

/* ---- Scalars ---- */

/* Adds `step` to the counter, and gives an ABELE_UINT32 on `tile` that is 1 unless it is then the limit. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_advance(abele_graph *graph, const char *name,
                                                                  const abele_tensor *counter,
                                                                  const abele_tensor *limit, int64_t step,
                                                                  size_t tile, abele_program **steps);

/* A bool: whether one half or float changes by less than the fraction `tolerance` as the other type. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popops_cast_is_close(abele_graph *graph, const char *name,
                                                                        const abele_tensor *scalar,
                                                                        abele_type type, double tolerance,
                                                                        abele_program **steps);

/* The same of a number on the host. */
ABELE_API bool abele_popops_number_cast_is_close(double number, abele_type from, abele_type to,
                                                 double tolerance, bool *is_close);

ABELE_END_DECLARATIONS

#endif
