/* Where FP8 metadata is kept. */
#ifndef AB_GRAPH_METADATA_H
#define AB_GRAPH_METADATA_H

#include "graph/graph.h"

/* It holds NULL if the variable has none. */
static inline const abele_tensor **ab_metadata_of(const ab_view_space *space, uint32_t variable)
{
    return &space->graph->contents->variables.items[variable].metadata;
}

/* Whether two bytes are one element, or equal constants. */
bool ab_metadata_always_agree(const abele_tensor *a, const abele_tensor *b);

#endif
