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

ABELE_END_DECLARATIONS

#endif
