/* Runs of words that go from one allocation to another at once, and the exchange phase that they make. */
#ifndef AB_IPU_DELIVERIES_H
#define AB_IPU_DELIVERIES_H

#include "ipu/planner.h"

/* Zero is empty. */
typedef struct ab_deliveries {
    AB_ARRAY(struct ab_delivery) all;
    size_t claimed; /* by ab_plan_claim */
} ab_deliveries;

/* Offsets are in bytes from the start of the allocations, and the last word is sent whole. Returns as
 * ab_plan_claim does. */
bool ab_deliver(ab_planner *planner, ab_deliveries *self, uint32_t from, uint64_t from_offset, uint32_t to,
                uint64_t to_offset, uint64_t bytes);

/* Adds the phase to the stage in hand, unless nothing travels, and leaves the deliveries empty. */
void ab_deliveries_finish(ab_planner *planner, ab_deliveries *self);

/* Once allocations have addresses: schedules every exchange. */
void ab_schedule_exchanges(ab_planner *planner);

#endif
