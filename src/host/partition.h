/* Cutting the conflict graph into compact pieces, with no idea of the grid or mesh that it came from. */
#ifndef AB_HOST_PARTITION_H
#define AB_HOST_PARTITION_H

#include "host/conflicts.h"

typedef struct ab_partition {
    uint32_t *cells;               /* the cell of each item that was partitioned */
    AB_ARRAY(uint32_t) cell_parts; /* the part of each cell; it never falls from one cell to the next */
} ab_partition;

/* Cuts the items of positive weight into `parts` of about equal weight, and those into cells of at most
 * `cell_bytes` of the items' bytes. Cells that are near in number are near in the graph. */
ab_partition ab_partition_items(const ab_conflicts *conflicts, const float *weights, uint32_t parts,
                                double cell_bytes);

void ab_partition_free(ab_partition *partition);

#endif
