/* Moves between allocations, which may all happen at once, lowered to at most three phases: copies that
 * gather on the sending tiles, an exchange, and copies that scatter on the receiving tiles or never leave a
 * tile. */
#ifndef AB_IPU_TRAFFIC_H
#define AB_IPU_TRAFFIC_H

#include "ipu/deliveries.h"

typedef AB_ARRAY(ab_ipu_copy) ab_ipu_copies;

/* Set `planner` and zero the rest. A planner has one traffic in hand at a time. */
typedef struct ab_traffic {
    ab_planner *planner;
    ab_ipu_copies gathers, scatters;
    ab_deliveries deliveries;
    AB_ARRAY(uint32_t) tiles_with_boxes;
    ab_table gathered; /* from a source to its byte in the outbox, so that a multicast is gathered once */
} ab_traffic;

/* The move is located, and its elements have `size` bytes. */
void ab_traffic_move(ab_traffic *traffic, const ab_move *move, size_t size);

/* Adds the phases to the stage in hand, and leaves the traffic empty. */
void ab_traffic_finish(ab_traffic *traffic);

#endif
