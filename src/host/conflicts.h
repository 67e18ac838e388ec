/* Which items of a run of steps must keep their order: those of which one writes what the other touches. */
#ifndef AB_HOST_CONFLICTS_H
#define AB_HOST_CONFLICTS_H

#include "executable/footprint.h"
#include "host/items.h"

/* Variables that share memory are one variable here. */
bool ab_item_footprint(const ab_host *host, const ab_item *item, ab_use_visitor *visit, void *context);

/* An undirected graph over the items, which are in program order. */
typedef struct ab_conflicts {
    uint32_t count;
    const ab_item *items;
    uint32_t
        *first; /* the neighbours of item i are neighbours[first[i]] to before neighbours[first[i + 1]] */
    uint32_t *neighbours;
    uint32_t *levels; /* the length of the longest chain of earlier items that each depends on */
    uint32_t *order;  /* the items by level, with those that can be batched together */

    /* A guess at which items use the same data, numbered in order of tile. The nth vertex of each set on one
     * tile has one home, and a move has that of the vertex that it serves. */
    uint32_t *homes;
    uint32_t *by_home; /* the items in that order */

    double footprint; /* bytes that the items touch, counting shared ones once, roughly */
    double own_share; /* that, over the sum of the items' bytes */
} ab_conflicts;

/* Returns false, with nothing to free and no error, if the graph is too dense to be of use. */
bool ab_conflicts_find(ab_conflicts *conflicts, const ab_host *host, const ab_item *items, size_t count);

void ab_conflicts_free(ab_conflicts *conflicts);

#endif
