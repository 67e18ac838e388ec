/* Which tile each element of one variable is on.
 *
 * The mapping is the list of assignments as they were made, of which later ones hide earlier ones. Assigning
 * costs nothing per element or per row, and looking up costs about a logarithm for each assignment found.
 * Assignments that are wholly hidden are swept out once they have cost lookups as much as that does. */
#ifndef AB_GRAPH_MAPPING_H
#define AB_GRAPH_MAPPING_H

#include "tensor/region.h"

#define AB_NO_TILE UINT32_MAX

/* Zeroed, it maps nothing. */
typedef struct ab_mapping {
    ab_regions regions; /* each owner is its own index */
    AB_ARRAY(uint32_t) tiles;
    AB_ARRAY(struct ab_mapping_level) levels;
    size_t wasted;     /* assignments that lookups have met, only to find them hidden, since the last sweep */
    int64_t divided;   /* if not 0, the assignments are known to have each of so many elements once */
    bool is_scattered; /* if not, the regions are runs that ascend without overlapping */
} ab_mapping;

/* `variable_count` is the size of the variable. The axes go to `arena`, which must outlive the mapping. */
void ab_mapping_assign(ab_mapping *mapping, ab_arena *arena, const ab_block *block, size_t variable_count,
                       uint32_t tile);

/* Receives a piece of a block, with its places, that lies on one tile. Returns false to stop. */
typedef bool ab_placement_visitor(void *context, const ab_block *piece, uint32_t tile);

/* Visits the pieces of `block` that have a tile. Returns false if it was stopped, and also, with an error,
 * if the assignments cut the block into too many. */
bool ab_mapping_find(ab_mapping *mapping, const ab_block *block, ab_placement_visitor *visit, void *context);

/* Whether an element of `block` has no tile. If so, `*gap` receives one. That error gives true too. */
bool ab_mapping_find_gap(ab_mapping *mapping, const ab_block *block, ab_element *gap);

void ab_mapping_free(ab_mapping *mapping);

#endif
