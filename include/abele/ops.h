/* The operator library: conveniences that a program could have written itself, on the rest of the API.
 *
 * An operator that only does work returns its program. One that also makes a tensor returns the tensor, and
 * appends its work to `*steps`. Their kernels and vertices are part of the library, so they need no compiler,
 * and a saved executable finds them in any process. */
#ifndef ABELE_OPS_H
#define ABELE_OPS_H

#include <abele/graph.h>
#include <abele/ops/arrange.h>
#include <abele/ops/control.h>
#include <abele/ops/ctc.h>
#include <abele/ops/elementwise.h>
#include <abele/ops/encode.h>
#include <abele/ops/linear.h>
#include <abele/ops/neural.h>
#include <abele/ops/norm.h>
#include <abele/ops/pool.h>
#include <abele/ops/random.h>
#include <abele/ops/recurrent.h>
#include <abele/ops/reduce.h>
#include <abele/ops/slice.h>
#include <abele/ops/solve.h>
#include <abele/ops/sort.h>
#include <abele/ops/sparse.h>
#include <abele/ops/spline.h>
#include <abele/ops/statistics.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Choosing tiles ---- */

/* The subgraph of tiles [begin, end). */
ABELE_API ABELE_MUST_USE abele_graph *abele_graph_create_tile_range(abele_graph *graph, size_t begin,
                                                                    size_t end);

/* Consecutive elements on consecutive tiles, evenly. */
typedef struct abele_linear_layout {
    size_t grain;          /* the tensor is cut only at multiples of this many elements */
    size_t least_per_tile; /* elements; a small tensor uses fewer tiles */
    size_t first_tile;     /* the tiles wrap round */
    bool descending;       /* tiles are counted from the last */
} abele_linear_layout;

/* A grain as wide as the target's data path, and at least 128 bytes on each tile that is used. */
ABELE_API abele_linear_layout abele_linear_layout_default(const abele_target *target, abele_type type);

/* Spreads the flattened tensor over the graph's tiles. A NULL `layout` is the default one. */
ABELE_API bool abele_graph_map_linearly(abele_graph *graph, const abele_tensor *tensor,
                                        const abele_linear_layout *layout);

/* ---- Broadcasting, by NumPy's rules ---- */

/* Adds leading dimensions, and repeats those of extent 1, to reach `shape`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_broadcast_to(const abele_tensor *tensor,
                                                                       size_t rank, const size_t *shape);

/* Replaces each of the `count` tensors by its broadcast to the one shape that all can reach. */
ABELE_API bool abele_tensor_broadcast_together(size_t count, const abele_tensor **tensors);

/* ---- Copying and filling ---- */

/* `count` clones (see abele_graph_clone) along a new dimension 0. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_clone_stack(abele_graph *graph, const char *name,
                                                                     abele_type type,
                                                                     const abele_tensor *tensor, size_t count,
                                                                     abele_clone_order order);

/* A clone with the values that `tensor` has at this point of `*steps`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_duplicate(abele_graph *graph, const char *name,
                                                                const abele_tensor *tensor,
                                                                abele_clone_order order,
                                                                abele_program **steps);

/* Sets every element of any view without constants to one value. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_fill(const abele_tensor *tensor, abele_values value);

/* ---- Between replicas ---- */

/* Runs a collective (see program.h) into a new tensor. An all-gather adds a dimension 0 for the members, a
 * reduce-scatter gives rank 1, and the others keep the shape. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_collective(abele_graph *graph, const char *name,
                                                                 abele_collective collective,
                                                                 const abele_tensor *tensor,
                                                                 abele_program **steps);

ABELE_END_DECLARATIONS

#endif
