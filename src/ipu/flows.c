/* A tile sends one stream and receives one, so it is busy for the longer of the two. The links of an IPU
 * bound the phase in the same way. */
#include "ipu/flows.h"

#include "executable/kernel_regions.h"
#include "ops/tiling/costs.h"

#include <math.h>
#include <string.h>

enum { OUT, IN };

ab_flows ab_flows_create(ab_planner *planner)
{
    const size_t tiles = planner->plan->tile_count;
    return (ab_flows){.planner = planner,
                      .rounds = 1,
                      .sent = ab_tile_tally_create(tiles),
                      .received = ab_tile_tally_create(tiles),
                      .sending = ab_tile_tally_create(tiles),
                      .receiving = ab_tile_tally_create(tiles),
                      .messages = ab_tile_tally_create(tiles),
                      .offers = ab_tile_tally_create(tiles)};
}

void ab_flows_free(ab_flows *self)
{
    ab_tile_tally *tallies[] = {&self->sent,      &self->received, &self->sending,
                                &self->receiving, &self->messages, &self->offers};
    for (size_t t = 0; t < AB_COUNT_OF(tallies); t++)
        ab_tile_tally_free(tallies[t]);
    ab_schedule_free(&self->schedule);
}

/* ---- Deliveries ---- */

static double in_whole_words(double bytes)
{
    return ceil(bytes / AB_WORD_BYTES) * AB_WORD_BYTES;
}

static bool are_whole_pairs(const ab_ipu_parameters *parameters, size_t count, const uint32_t *tiles)
{
    bool are_pairs = parameters->has_pairs && count % 2 == 0;
    for (size_t t = 0; are_pairs && t < count; t += 2)
        are_pairs = tiles[t] % 2 == 0 && tiles[t + 1] == tiles[t] + 1;
    return are_pairs;
}

static int compare_receivers(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_receiver *)a)->tile, ((const ab_receiver *)b)->tile);
}

/* The receivers are sorted. A multicast crosses once to each IPU. */
static void load_links(ab_flows *self, const ab_receiver *receivers, size_t count, ab_delivery_kind kind)
{
    const ab_ipu_parameters *parameters = &self->planner->plan->parameters;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const uint32_t to = ab_ipu_of(parameters, receivers[first].tile);
        while (end < count && ab_ipu_of(parameters, receivers[end].tile) == to)
            end++;
        for (size_t s = 0; s < self->offers.tiles.count; s++) {
            const uint32_t source = self->offers.tiles.items[s], from = ab_ipu_of(parameters, source);
            const double copies = from == to ? 0 : kind == AB_SCATTER ? (double)(end - first) : 1;
            self->link_bytes[from][OUT] += copies * self->offers.values[source];
            self->link_bytes[to][IN] += copies * self->offers.values[source];
        }
    }
}

void ab_flows_deliver(ab_flows *self, size_t count, const uint32_t *tiles, ab_delivery_kind kind)
{
    const ab_ipu_plan *plan = self->planner->plan;
    ab_schedule *schedule = &self->schedule;
    const size_t first_receiver = schedule->receivers.count, first_transfer = schedule->transfers.count;
    const bool is_paired = kind == AB_MULTICAST && are_whole_pairs(&plan->parameters, count, tiles);
    const double rate = (double)plan->parameters.exchange_bytes_per_cycle * (is_paired ? 2 : 1);
    const double copies = kind == AB_SCATTER ? (double)count : 1;
    double total = 0;
    for (size_t s = 0; count && s < self->offers.tiles.count; s++) {
        const uint32_t source = self->offers.tiles.items[s];
        const double bytes = self->offers.values[source] = in_whole_words(self->offers.values[source]);
        total += bytes;
        if (count == 1 && source == *tiles)
            continue;
        ab_tile_tally_add(&self->sent, source, bytes * copies);
        ab_tile_tally_add(&self->sending, source, bytes * copies / rate);
        ab_tile_tally_add(&self->messages, source, copies);
        AB_PUSH(&schedule->transfers, (ab_transfer){.source = source,
                                                    .width = is_paired ? 64 : 32,
                                                    .words = ab_whole_count(bytes / AB_WORD_BYTES),
                                                    .cycles = ab_whole_count(bytes * copies / rate),
                                                    .first_receiver = first_receiver,
                                                    .receiver_count = count});
    }
    const size_t transfers = schedule->transfers.count - first_transfer;
    for (size_t t = 0; transfers && t < count; t++) {
        const double own = self->offers.values[tiles[t]];
        ab_tile_tally_add(&self->received, tiles[t], total - own);
        ab_tile_tally_add(&self->receiving, tiles[t], (total - own) / rate);
        ab_tile_tally_add(&self->messages, tiles[t], (double)self->offers.tiles.count - (own > 0));
        AB_PUSH(&schedule->receivers, (ab_receiver){.tile = tiles[t]});
    }
    if (transfers) {
        AB_SORT(schedule->receivers.items + first_receiver, count, compare_receivers);
        if (plan->tile_count > plan->parameters.tiles_per_ipu)
            load_links(self, schedule->receivers.items + first_receiver, count, kind);
        ab_plan_claim(self->planner, 2 * (transfers * sizeof(ab_transfer) + count * sizeof(ab_receiver)));
    }
    ab_tile_tally_clear(&self->offers);
}

void ab_flows_send(ab_flows *self, uint32_t from, uint32_t to, double bytes)
{
    ab_flows_offer(self, from, bytes);
    ab_flows_deliver(self, 1, &to, AB_MULTICAST);
}

/* ---- The phase ---- */

/* Of one round; 0 if no link is used. */
static double link_cycles(const ab_flows *self)
{
    const ab_ipu_parameters *parameters = &self->planner->plan->parameters;
    double most = 0;
    for (size_t ipu = 0; ipu < ABELE_MAX_IPUS; ipu++)
        most = AB_MAX(most, AB_MAX(self->link_bytes[ipu][OUT], self->link_bytes[ipu][IN]));
    const uint64_t bytes = ab_whole_count(most / (double)self->rounds);
    const uint64_t sending = bytes / (parameters->link_lanes * parameters->exchange_bytes_per_cycle);
    return bytes ? (double)(parameters->link_latency + ab_ipu_link_delay(parameters, bytes) + sending) : 0;
}

static void add_phase(ab_flows *self)
{
    ab_planner *planner = self->planner;
    const ab_ipu_parameters *parameters = &planner->plan->parameters;
    const uint32_t *tiles = self->messages.tiles.items;
    const size_t count = self->messages.tiles.count;
    ab_sort_tiles(self->messages.tiles.items, count);

    /* Half way between the nearest tile and the furthest. */
    const uint32_t furthest = AB_MIN(tiles[count - 1] - *tiles, parameters->tiles_per_ipu - 1);
    const double latency =
        (double)(parameters->near_latency + ab_ipu_route_cycles(parameters, 0, furthest)) / 2;
    const double rounds = (double)self->rounds, links = link_cycles(self);
    ab_ipu_phase phase = {.kind = AB_PHASE_EXCHANGE, .is_summarised = true, .is_global = links > 0};
    ab_schedule *schedule = &self->schedule;
    for (const uint32_t *tile = tiles; tile < tiles + count; tile++) {
        const double busy = AB_MAX(self->sending.values[*tile], self->receiving.values[*tile]);
        const uint64_t finish = ab_whole_count(AB_MAX(rounds * latency + busy, rounds * links));
        ab_plan_load(planner, *tile, finish);
        AB_PUSH(&schedule->tiles,
                (ab_exchange_tile){*tile, finish, ab_whole_count(self->sent.values[*tile] / AB_WORD_BYTES),
                                   ab_whole_count(self->received.values[*tile] / AB_WORD_BYTES)});
        schedule->cycles = AB_MAX(schedule->cycles, finish);
        schedule->busiest_cycles = AB_MAX(schedule->busiest_cycles, ab_whole_count(busy));
        phase.bytes += ab_whole_count(self->received.values[*tile]);
        planner->exchange_code_bytes[*tile] +=
            parameters->phase_code_bytes +
            ab_whole_count(self->messages.values[*tile]) * parameters->receive_code_bytes;
    }
    schedule->crosses_ipus = phase.is_global;
    phase.sync_cycles =
        self->rounds * (phase.is_global ? parameters->global_sync_cycles : parameters->sync_cycles);
    phase.schedule = *schedule;
    *schedule = (ab_schedule){0};
    ab_plan_phase(planner, phase);
}

void ab_flows_finish(ab_flows *self)
{
    if (self->messages.tiles.count) {
        add_phase(self);
        memset(self->link_bytes, 0, sizeof self->link_bytes);
    }
    ab_tile_tally *tallies[] = {&self->sent, &self->received, &self->sending, &self->receiving,
                                &self->messages};
    for (size_t t = 0; t < AB_COUNT_OF(tallies); t++)
        ab_tile_tally_clear(tallies[t]);
    self->rounds = 1;
}

/* ---- Views ---- */

ab_holdings ab_holdings_create(const ab_ipu_plan *plan, const ab_view *located)
{
    ab_holdings made = {.plan = plan, .view = located};
    made.index = ab_view_index_create(located->blocks, located->block_count, &made.arena);
    return made;
}

void ab_holdings_free(ab_holdings *self)
{
    ab_view_index_destroy(&self->index);
    ab_arena_free(&self->arena);
}

int64_t ab_block_distinct_count(const ab_block *block)
{
    int64_t count = 1;
    for (uint32_t d = 0; d < block->rank; d++)
        count *= block->axes[d].stride ? block->axes[d].extent : 1;
    return count;
}

typedef struct counter {
    const ab_ipu_plan *plan;
    double weight;
    ab_tile_tally *counts;
} counter;

static bool count_block(void *context, const ab_block *block)
{
    const counter *self = context;
    ab_tile_tally_add(self->counts, ab_tile_of(self->plan, block->variable),
                      self->weight * (double)ab_block_distinct_count(block));
    return true;
}

void ab_holdings_count(const ab_holdings *self, const abele_region *region, double weight,
                       ab_tile_tally *counts)
{
    if (ab_kernel_region_count(region) > 0)
        ab_kernel_region_select(region, &self->index, count_block, &(counter){self->plan, weight, counts});
}

void ab_view_count_by_tile(const ab_ipu_plan *plan, const ab_view *located, double weight,
                           ab_tile_tally *counts)
{
    for (size_t b = 0; b < located->block_count; b++)
        count_block(&(counter){plan, weight, counts}, &located->blocks[b]);
}

void ab_flows_load(ab_flows *self, const ab_holdings *holdings, const abele_region *region, uint32_t to)
{
    ab_holdings_count(holdings, region, (double)abele_type_size(holdings->view->type), &self->offers);
    ab_flows_deliver(self, 1, &to, AB_MULTICAST);
}

void ab_flows_store(ab_flows *self, const ab_holdings *holdings, const abele_region *region, uint32_t from)
{
    ab_holdings_count(holdings, region, (double)abele_type_size(holdings->view->type), &self->offers);
    const size_t count = self->offers.tiles.count;
    struct share {
        uint32_t tile;
        double bytes;
    } *shares = AB_NEW(struct share, count);
    for (size_t s = 0; s < count; s++)
        shares[s] =
            (struct share){self->offers.tiles.items[s], self->offers.values[self->offers.tiles.items[s]]};
    ab_tile_tally_clear(&self->offers);
    for (size_t s = 0; s < count; s++)
        ab_flows_send(self, from, shares[s].tile, shares[s].bytes);
    free(shares);
}
