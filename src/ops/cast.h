/* A cast that is left out where it would change nothing. */
#ifndef AB_OPS_CAST_H
#define AB_OPS_CAST_H

#include "ops/common.h"

/* The tensor itself if it has that type, or else a new one. */
static inline const abele_tensor *ab_cast_to(abele_graph *graph, const char *name, abele_type type,
                                             const abele_tensor *tensor, abele_program **steps)
{
    return abele_tensor_type(tensor) == type
               ? tensor
               : abele_op_map(graph, name, ABELE_CAST(type, ABELE_TENSOR(tensor)), steps);
}

#endif
