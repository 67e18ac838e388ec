/* poplin's parameters as the loops that are divided among tiles. */
#ifndef AB_OPS_POPLIN_CONTRACTION_H
#define AB_OPS_POPLIN_CONTRACTION_H

#include "ops/poplin/params.h"
#include "ops/tiling/contraction.h"

/* Checks the parameters. The options are not NULL. */
bool ab_poplin_contraction(const abele_poplin_params *params, const abele_poplin_options *options,
                           ab_contraction *made);

#endif
