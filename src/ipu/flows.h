/* An exchange that is known by who sends how much to whom, and is timed by its busiest tiles.
 *
 * The exchanges of operators are of this kind. One may have millions of messages, and the order in which an
 * operator keeps its data is its own affair, so they have no addresses and no schedule to replay. So are
 * those that are too large to schedule; see ab_ipu_plan_scheduling. */
#ifndef AB_IPU_FLOWS_H
#define AB_IPU_FLOWS_H

#include "ipu/planner.h"
#include "ipu/tally.h"
#include "tensor/view_index.h"

#include <abele/kernel.h>

typedef struct ab_flows {
    ab_planner *planner;
    uint64_t rounds;              /* in which it is done, each with a sync and an equal part of the bytes */
    ab_schedule schedule;         /* its transfers and their receivers */
    ab_tile_tally sent, received; /* bytes */
    ab_tile_tally sending, receiving; /* cycles */
    ab_tile_tally messages;
    double link_bytes[ABELE_MAX_IPUS][2]; /* out and in */

    /* For the next delivery. */
    ab_tile_tally offers; /* bytes, by source */
} ab_flows;

ab_flows ab_flows_create(ab_planner *planner);
void ab_flows_free(ab_flows *self);

/* Adds bytes that a tile has for the next delivery. */
static inline void ab_flows_offer(ab_flows *self, uint32_t source, double bytes)
{
    ab_tile_tally_add(&self->offers, source, bytes);
}

typedef enum ab_delivery_kind {
    AB_MULTICAST, /* every receiver takes the same bytes */
    AB_SCATTER    /* each takes as many of its own */
} ab_delivery_kind;

/* Sends each offer to each of the tiles but its own. */
void ab_flows_deliver(ab_flows *self, size_t count, const uint32_t *tiles, ab_delivery_kind kind);

void ab_flows_send(ab_flows *self, uint32_t from, uint32_t to, double bytes);

/* Charges the code of one more message, whose bytes are part of another's. */
static inline void ab_flows_count_message(ab_flows *self, uint32_t from, uint32_t to)
{
    ab_tile_tally_add(&self->messages, from, 1);
    ab_tile_tally_add(&self->messages, to, 1);
}

/* Adds the phase to the stage in hand, unless nothing travels, and leaves the flows empty. */
void ab_flows_finish(ab_flows *self);

/* ---- Flows to and from a view ---- */

/* A located view, in which elements can be found by their places. */
typedef struct ab_holdings {
    const ab_ipu_plan *plan;
    const ab_view *view;
    ab_view_index index;
    ab_arena arena;
} ab_holdings;

ab_holdings ab_holdings_create(const ab_ipu_plan *plan, const ab_view *located);
void ab_holdings_free(ab_holdings *self);

/* Adds `weight` to the tile of each element of the region. Those that a broadcast repeats count once. */
void ab_holdings_count(const ab_holdings *self, const abele_region *region, double weight,
                       ab_tile_tally *counts);

/* The same for all of a located view. */
void ab_view_count_by_tile(const ab_ipu_plan *plan, const ab_view *located, double weight,
                           ab_tile_tally *counts);

/* The elements of a block, counting once those that it repeats along an axis. */
int64_t ab_block_distinct_count(const ab_block *block);

/* Sends the elements of a region from one tile to the tiles that hold them, or the other way. */
void ab_flows_store(ab_flows *self, const ab_holdings *holdings, const abele_region *region, uint32_t from);
void ab_flows_load(ab_flows *self, const ab_holdings *holdings, const abele_region *region, uint32_t to);

#endif
