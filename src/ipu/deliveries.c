#include "ipu/deliveries.h"

#include "ipu/flows.h"

/* A shorter stream is not worth up to an element of padding to overlap it with another. */
enum { LONG_STREAM_WORDS = 64 };

typedef struct ab_delivery {
    uint32_t from, to, tile; /* the tile is that of `to` */
    uint64_t from_offset, to_offset, words;
} ab_delivery;

bool ab_deliver(ab_planner *planner, ab_deliveries *self, uint32_t from, uint64_t from_offset, uint32_t to,
                uint64_t to_offset, uint64_t bytes)
{
    AB_PUSH(&self->all, (ab_delivery){from, to, ab_tile_of(planner->plan, to), from_offset, to_offset,
                                      ab_divide_up(bytes, AB_WORD_BYTES)});
    const size_t claim =
        self->all.count > planner->most_scheduled ? AB_BYTES_PER_DELIVERY : AB_BYTES_PER_TRANSFER;
    self->claimed += claim;
    return ab_plan_claim(planner, claim);
}

/* ---- The phase ---- */

static int compare_sources(const ab_delivery *x, const ab_delivery *y)
{
    if (x->from != y->from)
        return AB_COMPARE(x->from, y->from);
    return x->from_offset != y->from_offset ? AB_COMPARE(x->from_offset, y->from_offset)
                                            : AB_COMPARE(x->words, y->words);
}

static int compare_deliveries(const void *a, const void *b)
{
    const ab_delivery *x = a, *y = b;
    const int order = compare_sources(x, y);
    return order ? order : AB_COMPARE(x->tile, y->tile);
}

/* Asks for the allocation that each tile sends most from to be kept apart from the one that it receives most
 * into, however short the messages are. */
static void separate_streams(ab_planner *planner, const ab_deliveries *self)
{
    const ab_delivery *deliveries = self->all.items;
    ab_table totals = {0};   /* from an allocation and a direction to words */
    ab_table heaviest = {0}; /* from a tile and a direction to an allocation */
    AB_ARRAY(uint32_t) receiving_tiles = {0};
    for (size_t d = 0; d < self->all.count; d++) {
        const bool is_multicast = d > 0 && compare_sources(&deliveries[d - 1], &deliveries[d]) == 0;
        for (uint32_t is_sent = 0; is_sent < (is_multicast ? 1 : 2); is_sent++) {
            const uint32_t allocation = is_sent ? deliveries[d].from : deliveries[d].to;
            size_t *words = ab_table_slot(&totals, (uint32_t[]){allocation, is_sent}, 2 * sizeof is_sent);
            *words = (*words == AB_ABSENT ? 0 : *words) + deliveries[d].words;
            if (*words < LONG_STREAM_WORDS)
                continue;
            const uint32_t tile = ab_tile_of(planner->plan, allocation);
            size_t *known = ab_table_slot(&heaviest, (uint32_t[]){tile, is_sent}, 2 * sizeof tile);
            if (*known == AB_ABSENT && !is_sent)
                AB_PUSH(&receiving_tiles, tile);
            if (*known == AB_ABSENT ||
                ab_table_get(&totals, (uint32_t[]){(uint32_t)*known, is_sent}, 2 * sizeof tile) < *words)
                *known = allocation;
        }
    }
    for (size_t t = 0; t < receiving_tiles.count; t++) {
        const uint32_t tile = receiving_tiles.items[t];
        const size_t to = ab_table_get(&heaviest, (uint32_t[]){tile, false}, 2 * sizeof tile),
                     from = ab_table_get(&heaviest, (uint32_t[]){tile, true}, 2 * sizeof tile);
        if (from != AB_ABSENT && from != to)
            AB_PUSH(&planner->separations, (ab_separation){(uint32_t)from, (uint32_t)to, AB_APART_IF_ROOM});
    }
    free(receiving_tiles.items);
    ab_table_free(&totals);
    ab_table_free(&heaviest);
}

/* Whether a sorted delivery is one more receiver of the message before it. */
static bool shares_message(const ab_delivery *later)
{
    return compare_sources(later - 1, later) == 0 && later[-1].tile != later->tile;
}

/* What one allocation sends to one tile alone becomes a single flow, but is charged the code of each message.
 */
static void summarise_exchange(ab_planner *planner, const ab_deliveries *self)
{
    const ab_delivery *at = self->all.items, *const end = at + self->all.count;
    ab_flows flows = ab_flows_create(planner);
    ab_tile_tally unshared = ab_tile_tally_create(planner->plan->tile_count);
    AB_ARRAY(uint32_t) receivers = {0};
    while (at < end && !planner->is_too_large) {
        const uint32_t from = at->from, source = ab_tile_of(planner->plan, from);
        const double bytes = (double)(at->words * AB_WORD_BYTES);
        receivers.count = 0;
        do
            AB_PUSH(&receivers, at->tile);
        while (++at < end && shares_message(at));
        if (receivers.count > 1) {
            ab_flows_offer(&flows, source, bytes);
            ab_flows_deliver(&flows, receivers.count, receivers.items, AB_MULTICAST);
        } else {
            if (unshared.values[*receivers.items] > 0)
                ab_flows_count_message(&flows, source, *receivers.items);
            ab_tile_tally_add(&unshared, *receivers.items, bytes);
        }
        if (at < end && at->from == from)
            continue;
        for (size_t t = 0; t < unshared.tiles.count; t++)
            ab_flows_send(&flows, source, unshared.tiles.items[t], unshared.values[unshared.tiles.items[t]]);
        ab_tile_tally_clear(&unshared);
    }
    ab_flows_finish(&flows);
    planner->claimed -= self->claimed;
    free(receivers.items);
    ab_tile_tally_free(&unshared);
    ab_flows_free(&flows);
}

static void list_exchange(ab_planner *planner, const ab_deliveries *self)
{
    ab_ipu_plan *plan = planner->plan;
    const size_t count = self->all.count;
    ab_ipu_phase phase = {.kind = AB_PHASE_EXCHANGE};
    ab_exchange *exchange = &phase.exchange;
    const ab_pending_exchange pending = {plan->stages.count, planner->phases.count, AB_NEW(uint32_t, count),
                                         AB_NEW(uint32_t, count)};
    for (size_t d = 0; d < count; d++) {
        const ab_delivery *at = &self->all.items[d];
        if (d == 0 || !shares_message(at)) {
            pending.sources[exchange->messages.count] = at->from;
            AB_PUSH(&exchange->messages,
                    (ab_ipu_message){ab_tile_of(plan, at->from), at->from_offset, at->words, d, 0});
        }
        exchange->messages.items[exchange->messages.count - 1].receiver_count++;
        pending.destinations[d] = at->to;
        AB_PUSH(&exchange->receivers, (ab_receiver){at->tile, at->to_offset});
        phase.bytes += at->words * AB_WORD_BYTES;
    }
    ab_exchange_count_code(&plan->parameters, exchange, planner->exchange_code_bytes);
    AB_PUSH(&planner->exchanges, pending);
    ab_plan_phase(planner, phase);
}

void ab_deliveries_finish(ab_planner *planner, ab_deliveries *self)
{
    if (self->all.count && !planner->is_too_large) {
        ab_ipu_allocation *allocations = planner->plan->allocations.items;
        for (const ab_delivery *at = self->all.items; at < self->all.items + self->all.count; at++)
            allocations[at->from].is_exchanged = allocations[at->to].is_exchanged = true;
        AB_SORT(self->all.items, self->all.count, compare_deliveries);
        separate_streams(planner, self);
        (self->all.count > planner->most_scheduled ? summarise_exchange : list_exchange)(planner, self);
    }
    free(self->all.items);
    *self = (ab_deliveries){0};
}

/* ---- Scheduling ---- */

/* The schedule is that of idle links. Tiles that wait for words from another IPU finish later than it says.
 */
static void delay_by_links(const ab_ipu_plan *plan, ab_ipu_phase *phase, ab_ipu_load *loads)
{
    const ab_schedule *made = &phase->schedule;
    uint64_t leaving[ABELE_MAX_IPUS] = {0}, entering[ABELE_MAX_IPUS] = {0}, most = 0;
    uint64_t *arrivals = AB_NEW(uint64_t, plan->tile_count);
    for (const ab_transfer *at = made->transfers.items; at != made->transfers.items + made->transfers.count;
         at++) {
        const ab_receiver *receivers = made->receivers.items + at->first_receiver;
        const uint32_t from = ab_ipu_of(&plan->parameters, at->source),
                       to = ab_ipu_of(&plan->parameters, receivers->tile);
        if (from == to)
            continue;
        leaving[from] += at->words * AB_WORD_BYTES;
        entering[to] += at->words * AB_WORD_BYTES;
        most = AB_MAX(most, AB_MAX(leaving[from], entering[to]));
        const uint64_t end =
            at->start + at->cycles + ab_ipu_route_cycles(&plan->parameters, at->source, receivers->tile);
        for (size_t r = 0; r < at->receiver_count; r++)
            arrivals[receivers[r].tile] = AB_MAX(arrivals[receivers[r].tile], end);
    }
    const uint64_t delay = ab_ipu_link_delay(&plan->parameters, most);
    for (ab_ipu_load *load = loads; load < loads + phase->load_count; load++) {
        load->cycles = AB_MAX(load->cycles, arrivals[load->tile] ? arrivals[load->tile] + delay : 0);
        phase->cycles = AB_MAX(phase->cycles, load->cycles);
    }
    free(arrivals);
}

static void schedule(ab_ipu_plan *plan, const ab_pending_exchange *pending)
{
    ab_ipu_phase *phase = &plan->stages.items[pending->stage].phases[pending->phase];
    ab_exchange *exchange = &phase->exchange;
    for (size_t m = 0; m < exchange->messages.count; m++)
        exchange->messages.items[m].address += plan->allocations.items[pending->sources[m]].address;
    for (size_t r = 0; r < exchange->receivers.count; r++)
        exchange->receivers.items[r].address += plan->allocations.items[pending->destinations[r]].address;

    const ab_schedule made = phase->schedule = ab_exchange_schedule(&plan->parameters, exchange);
    ab_ipu_load *loads = AB_ARENA_NEW(&plan->arena, ab_ipu_load, made.tiles.count);
    for (size_t t = 0; t < made.tiles.count; t++)
        loads[t] = (ab_ipu_load){made.tiles.items[t].tile, made.tiles.items[t].finish};
    phase->loads = loads;
    phase->load_count = made.tiles.count;
    phase->cycles = made.cycles;
    phase->is_global = made.crosses_ipus;
    if (made.crosses_ipus)
        delay_by_links(plan, phase, loads);
    phase->sync_cycles =
        made.crosses_ipus ? plan->parameters.global_sync_cycles : plan->parameters.sync_cycles;
}

void ab_schedule_exchanges(ab_planner *planner)
{
    for (size_t e = 0; e < planner->exchanges.count; e++) {
        if (!planner->is_too_large)
            schedule(planner->plan, &planner->exchanges.items[e]);
        free(planner->exchanges.items[e].sources);
        free(planner->exchanges.items[e].destinations);
    }
    planner->exchanges.count = 0;
}
