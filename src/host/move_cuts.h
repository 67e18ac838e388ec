/* Cutting a long move where the items that write its source meet.
 *
 * A copy of a grid's whole edge would otherwise make every block on that edge wait for all the others in each
 * iteration, and the loop could not be blocked in time. */
#ifndef AB_HOST_MOVE_CUTS_H
#define AB_HOST_MOVE_CUTS_H

#include "executable/hazards.h"
#include "host/items.h"

typedef struct ab_move_cutter {
    ab_host *host;
    ab_hazards writes;
    uint32_t *last_met, searches; /* for each writer, the last search that found it */
} ab_move_cutter;

ab_move_cutter ab_move_cutter_of(ab_host *host, const ab_items *writers);
void ab_move_cutter_free(ab_move_cutter *cutter);

/* Like ab_items_add_step, for a copy. */
void ab_items_add_cut_moves(ab_items *items, ab_move_cutter *cutter, ab_arena *arena, size_t step);

#endif
