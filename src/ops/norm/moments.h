/* The two sums that a norm needs of its activations, forwards and backwards, in one pass over them. */
#ifndef AB_OPS_NORM_MOMENTS_H
#define AB_OPS_NORM_MOMENTS_H

#include "ops/common.h"

typedef struct ab_moments {
    const abele_tensor *sums, *products;
} ab_moments;

/* New tensors {tables, lines} of doubles with the sums of `a` and of `a * b`, which are {tables, lines,
 * terms} of floating types. It is fast if either the terms or the lines are adjacent in memory. */
ab_moments ab_moments_of(abele_graph *graph, const char *name, const abele_tensor *a, const abele_tensor *b,
                         abele_program **steps);

#endif
