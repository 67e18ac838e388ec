/* The one normalisation behind abele/ops/norm.h and popnn's norms.
 *
 * Activations are seen as {batch, major, minor, field}, where a channel is a major and a minor. A norm is
 * then a choice of the dimensions along which statistics vary, and everything else is broadcasting. */
#ifndef AB_OPS_NORM_NORM_H
#define AB_OPS_NORM_NORM_H

#include "ops/common.h"

#include <abele/popnn.h>

#define AB_NORM_RANK 4

typedef struct ab_norm {
    abele_graph *graph;
    const char *name;
    abele_program **steps;
    const abele_tensor *tensor; /* the activations, as they were given */
    abele_type type, wide;      /* theirs, and that to compute in */
    abele_popnn_norm kind;
    size_t shape[AB_NORM_RANK], statistic_shape[AB_NORM_RANK], channel_shape[AB_NORM_RANK];
    size_t replicas, terms; /* over which a statistic is taken, and its elements in each of those */
} ab_norm;

/* Checks the activations, and poses a batch norm. */
bool ab_norm_begin(ab_norm *self, abele_graph *graph, const char *name, const abele_tensor *tensor,
                   abele_program **steps);

/* Makes it another kind of norm. */
bool ab_norm_choose(ab_norm *self, abele_popnn_norm kind, size_t groups);

/* The same, with as many groups as `statistic` has for each sample. */
bool ab_norm_follow(ab_norm *self, abele_popnn_norm kind, const abele_tensor *statistic);

/* The results are flat. */
abele_statistics ab_norm_statistics(const ab_norm *self, double epsilon, bool is_unbiased);

/* The activations with any of these applied, in this order. */
typedef struct ab_norm_terms {
    const abele_statistics *statistics;
    const abele_tensor *const *scale, *const *shift;
} ab_norm_terms;

const abele_tensor *ab_norm_apply(const ab_norm *self, ab_norm_terms terms);

typedef struct ab_norm_backward {
    const abele_tensor *gradient;
    const abele_tensor *const *mean;              /* NULL if the activations are whitened */
    const abele_tensor *const *inverse_deviation; /* NULL if the input's gradient is not wanted */
    const abele_tensor *const *scale;             /* may be NULL */
    bool wants_parameters;
} ab_norm_backward;

abele_norm_gradients ab_norm_gradients(const ab_norm *self, ab_norm_backward given);

#endif
