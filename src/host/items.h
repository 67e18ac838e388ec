/* Items: the smallest pieces of work that the planner moves about. Those of one step are independent. */
#ifndef AB_HOST_ITEMS_H
#define AB_HOST_ITEMS_H

#include "host/vertices.h"

typedef struct ab_item {
    float cost_ns;
    float bytes;         /* that it brings into the cache */
    size_t vertex_count; /* 0 for a move */
    const ab_step *step; /* NULL for the moves of a view */
    union {
        const ab_bound_vertex *const *vertices; /* which run in this order */
        struct {
            const ab_move *move;
            ab_copy copy;
        };
    };
} ab_item;

typedef AB_ARRAY(ab_item) ab_items;

/* Appends the items of a copy or a compute set. They refer to memory in `arena`. */
void ab_items_add_step(ab_items *items, ab_host *host, ab_arena *arena, const ab_step *step);

/* Appends moves between a view and row-major memory at the other base. */
void ab_items_add_view(ab_items *items, ab_host *host, const ab_view *view, bool to_view);

#endif
