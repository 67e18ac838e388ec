/* A reduction in two moves, between which a caller may adjust it: checking its arguments, and adding its
 * steps. */
#ifndef AB_OPS_REDUCE_REDUCE_H
#define AB_OPS_REDUCE_REDUCE_H

#include "ops/common.h"

/* A reduction whose arguments have been checked. */
typedef struct ab_reduce_problem {
    const abele_tensor *input;
    abele_reduce how;
    abele_operation combine;
    abele_type type; /* in which elements are combined */
    bool is_reduced[ABELE_MAX_RANK];
    size_t rank, shape[ABELE_MAX_RANK], count; /* of the result */
    size_t terms;                              /* in each element of the result */
    size_t inner_dim, inner_count; /* the dimensions from here on are kept, with so many elements */
    abele_type scale_type;         /* to which the scale is cast first */
    double start;                  /* one more term in each element; 0 if there is none */
} ab_reduce_problem;

/* `to` is the type of the result. */
bool ab_reduce_pose(ab_reduce_problem *self, const abele_tensor *input, abele_reduce how, abele_type to);

/* The rest of abele_op_reduce, and of abele_op_reduce_into. */
const abele_tensor *ab_reduce_to_new(abele_graph *graph, const char *name, abele_type type,
                                     const ab_reduce_problem *self, abele_program **steps);
abele_program *ab_reduce_into(abele_graph *graph, const abele_tensor *to, const ab_reduce_problem *self);

#endif
