/* What the files of poplin share. */
#ifndef AB_OPS_POPLIN_PARAMS_H
#define AB_OPS_POPLIN_PARAMS_H

#include "ops/common.h"

#include <abele/poplin.h>

/* Checks that there are parameters, and that their rank is within the limit. */
bool ab_poplin_has_rank(const abele_poplin_params *params);

/* Of parameters that abele_poplin_params_check has passed. */
abele_window_extents ab_poplin_extents(const abele_poplin_params *params, size_t dim);

/* Checks that a tensor is {batch, channels, ...}. */
bool ab_poplin_has_channels(const abele_tensor *activations);

/* Gives the shape of an operand of a product, and returns its rank. */
ptrdiff_t ab_poplin_matrix_shape(const abele_poplin_product *product, abele_poplin_operand operand,
                                 size_t shape[ABELE_MAX_RANK]);

/* The options, or the defaults for NULL. Fails if their size is wrong. */
const abele_poplin_options *ab_poplin_options_or_defaults(const abele_poplin_options *options);

#endif
