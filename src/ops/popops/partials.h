/* The first stage of a PopLibs reduction, whose results pass between tiles in a narrower type. */
#ifndef AB_OPS_POPOPS_PARTIALS_H
#define AB_OPS_POPOPS_PARTIALS_H

#include "ops/common.h"

/* `terms` has the terms of a reduction along dimension 0. Returns what each tile makes of its own, as halves,
 * along that dimension; or `terms` itself if all are on one tile, or no tile has two in a row. Every element
 * of the result is cut where the first is. */
const abele_tensor *ab_half_partials(abele_graph *graph, const abele_tensor *terms, abele_reduction reduction,
                                     abele_program **steps);

#endif
