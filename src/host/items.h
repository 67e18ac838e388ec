/* Items: the smallest pieces of work that the planner moves about. Those of one step are independent. */
#ifndef AB_HOST_ITEMS_H
#define AB_HOST_ITEMS_H

#include "host/jobs.h"
#include "host/vertices.h"

typedef struct ab_item {
    enum { AB_ITEM_MOVE, AB_ITEM_VERTICES, AB_ITEM_JOB } kind;
    float cost_ns;
    float bytes;         /* that it brings into the cache */
    size_t vertex_count; /* 0 for the other kinds */
    size_t step;         /* AB_ABSENT for the host's own moves */
    union {
        const ab_bound_vertex *const *vertices; /* which run in this order */
        const ab_kernel_job *job;
        struct {
            const ab_move *move;
            ab_copy copy;
        };
    };
} ab_item;

typedef AB_ARRAY(ab_item) ab_items;

/* Appends the items of a copy or a compute set. They refer to memory in `arena`. */
void ab_items_add_step(ab_items *items, ab_host *host, ab_arena *arena, size_t step);

/* Appends those of one of a copy's moves, or of a part of one, which must last as long as `arena`. */
void ab_items_add_move(ab_items *items, ab_host *host, ab_arena *arena, size_t step, const ab_move *move);

/* Appends moves between a view and row-major memory at the other base. */
void ab_items_add_view(ab_items *items, ab_host *host, size_t step, const ab_view *view, bool to_view);

/* Where to cut a loop in two, at a whole number of cache lines if it is long. */
static inline size_t ab_half_way(size_t extent)
{
    return extent > 128 ? extent / 128 * 64 : extent / 2;
}

#endif
