/* Reductions along any dimensions of any view.
 *
 * The order in which elements are combined depends on the shape alone, so the result has the same bits for
 * any mapping and any number of threads. Halves are accumulated as floats, and sums and products of integers
 * in the type of the result. */
#ifndef ABELE_OPS_REDUCE_H
#define ABELE_OPS_REDUCE_H

#include <abele/ops/elementwise.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_reduce {
    abele_reduction reduction;
    size_t dim_count; /* the dimensions to remove, in any order: .dim_count = ABELE_DIMS(0, 2) sets both */
    const size_t *dims;
    const abele_expr *scale; /* multiplies the result, or is added to that of a LOG_ADD; may be NULL */
    bool update;             /* the result is combined with what the output holds: added to it, for a sum */
} abele_reduce;

/* A new tensor of `type` with the dimensions that remain. Reducing no elements gives the reduction's
 * identity, such as 0 for a sum. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_reduce(abele_graph *graph, const char *name,
                                                             abele_type type, const abele_tensor *tensor,
                                                             abele_reduce how, abele_program **steps);

/* The same into `to`, which has that many elements in any shape. It is mapped if it is not wholly mapped. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_reduce_into(abele_graph *graph, const abele_tensor *to,
                                                             const abele_tensor *tensor, abele_reduce how);

/* A new bool scalar that says whether every element of a tensor of bools is true. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_all(abele_graph *graph, const char *name,
                                                          const abele_tensor *tensor, abele_program **steps);

ABELE_END_DECLARATIONS

#endif
