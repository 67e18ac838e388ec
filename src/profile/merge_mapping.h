/* A tile mapping in few blocks, however it was made. A mapping that was set from intervals, as a copied one
 * is, has a placement for each row of each tile's rectangle. */
#ifndef AB_PROFILE_MERGE_MAPPING_H
#define AB_PROFILE_MERGE_MAPPING_H

#include "executable/executable.h"
#include "tensor/region.h"

/* The variable's elements as regions that their tiles own, by tile and then by first element. The caller
 * frees the list; the axes are in `arena`. */
ab_regions ab_merge_mapping(const ab_variable *variable, ab_arena *arena);

#endif
