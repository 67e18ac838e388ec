/* Variables that are laid out as a division wants them. */
#ifndef AB_OPS_TILING_MAPPING_H
#define AB_OPS_TILING_MAPPING_H

#include "ops/tiling/division.h"

#include <abele/graph.h>

/* The division over all the tiles of `graph`. */
ab_division ab_divide_on(const abele_graph *graph, const ab_contraction *contraction,
                         double memory_proportion);

/* Maps a tensor that has the elements of an operand, in the same order. */
bool ab_map_operand(abele_graph *graph, const abele_tensor *tensor, const ab_contraction *contraction,
                    ab_role role, double memory_proportion);

#endif
