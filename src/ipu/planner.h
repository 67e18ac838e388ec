/* What the passes that build a plan share. */
#ifndef AB_IPU_PLANNER_H
#define AB_IPU_PLANNER_H

#include "ipu/plan.h"

/* Two allocations of one tile that are to be kept apart. */
typedef struct ab_separation {
    uint32_t first, second;
    enum {
        AB_APART_IF_ROOM, /* in different elements, so that the tile can send one as it receives the other */
        AB_APART_ELEMENTS,
        AB_APART_REGIONS
    } kind;
} ab_separation;

/* An exchange whose addresses still count from the allocations given here for its messages and receivers. */
typedef struct ab_pending_exchange {
    size_t stage, phase;
    uint32_t *sources, *destinations;
} ab_pending_exchange;

typedef struct ab_planner {
    ab_ipu_plan *plan;
    AB_ARRAY(ab_separation) separations;
    AB_ARRAY(ab_pending_exchange) exchanges;
    uint64_t *code_bytes, *exchange_code_bytes, *state_bytes; /* for each tile */
    ab_table types_on_tiles;
    size_t most_scheduled;            /* see ab_ipu_plan_scheduling */
    size_t claimed, claim_checked_to; /* see ab_plan_claim */
    bool is_too_large;

    /* Of the stage in hand, which will be the next of the plan's. */
    AB_ARRAY(ab_ipu_phase) phases;
    uint64_t *tile_cycles; /* for each tile: of the phase in hand */
    AB_ARRAY(uint32_t) loaded_tiles;
    uint32_t *inboxes, *outboxes; /* for each tile: an allocation of the traffic in hand, or 0 */
} ab_planner;

/* Allocations begin at a multiple of this at least, which suits every type and 64-bit exchange. */
#define AB_LEAST_ALIGNMENT 8

uint32_t ab_plan_allocation(ab_ipu_plan *plan, const char *name, ab_ipu_category category, uint32_t tile,
                            uint64_t bytes);

/* One that lives for the stage in hand. */
uint32_t ab_plan_temporary(ab_ipu_plan *plan, const char *name, uint32_t tile, uint64_t bytes);

/* About the most memory that each of these ever takes, in planning, scheduling and being described. A
 * delivery is a transfer that is only counted. */
enum { AB_BYTES_PER_TRANSFER = 512, AB_BYTES_PER_DELIVERY = 64, AB_BYTES_PER_PIECE = 192 };

/* A few strides can ask for billions of transfers, so passes declare the memory that their work will need.
 * Once that is more than is free, this records an error and returns false from then on. A pass may then leave
 * its work unfinished, as the plan will only be destroyed. */
bool ab_plan_claim(ab_planner *planner, size_t bytes);

static inline uint32_t ab_tile_of(const ab_ipu_plan *plan, uint32_t allocation)
{
    return plan->allocations.items[allocation].tile;
}

/* Adds to a tile's time in the phase in hand. */
void ab_plan_load(ab_planner *planner, uint32_t tile, uint64_t cycles);

/* Ends the phase in hand, giving it its loads and cycles. */
void ab_plan_phase(ab_planner *planner, ab_ipu_phase phase);

/* In compute.c: makes the phases of the stage in hand, and its views. */
void ab_plan_compute_set(ab_planner *planner, const ab_compute_set *set, ab_ipu_stage *stage);

void ab_sort_tiles(uint32_t *tiles, size_t count);

#endif
