/* The host sends and takes packets, each a stretch of the view on one tile. A view whose stretches are much
 * shorter than that lands in even slices on its tiles, and is spread from there by an exchange; or the other
 * way round. */
#include "ipu/host_transfer.h"

#include "ops/tiling/range.h"
#include "runtime/port.h"

enum { PACKET_BYTES = 1024 };

/* The tiles with `bytes` are all busy until the slowest IPU has finished. */
static void add_host_phase(ab_planner *planner, const ab_tile_tally *bytes, const ab_view *view, bool to_host)
{
    const ab_ipu_parameters *parameters = &planner->plan->parameters;
    const uint32_t *begin = bytes->tiles.items, *end = begin + bytes->tiles.count;
    uint64_t ipu_bytes[ABELE_MAX_IPUS] = {0}, most = 0, most_on_tile = 0;
    for (const uint32_t *tile = begin; tile != end; tile++) {
        const uint64_t own = ab_whole_count(bytes->values[*tile]);
        ipu_bytes[ab_ipu_of(parameters, *tile)] += own;
        most = AB_MAX(most, ipu_bytes[ab_ipu_of(parameters, *tile)]);
        most_on_tile = AB_MAX(most_on_tile, own);
    }
    const uint64_t cycles = ab_ipu_host_cycles(parameters, to_host, most, most_on_tile);
    for (const uint32_t *tile = begin; tile != end; tile++)
        ab_plan_load(planner, *tile, cycles - parameters->host_latency);
    ab_plan_phase(planner, (ab_ipu_phase){.kind = AB_PHASE_HOST,
                                          .sync_cycles = parameters->host_latency,
                                          .bytes = ab_view_bytes(view)});
}

/* With a stretch or two for each tile, no slices could do better. */
static bool is_in_short_stretches(const ab_view *view, size_t tiles)
{
    double stretches = 0;
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++) {
        int64_t length = 1;
        for (uint32_t d = block->rank; d-- > 0 && block->axes[d].place_stride == length;)
            length *= block->axes[d].extent;
        stretches += (double)ab_block_count(block) / (double)length;
    }
    return tiles > 1 && stretches > 2 * (double)tiles &&
           (double)ab_view_bytes(view) < (double)PACKET_BYTES * stretches;
}

/* Replaces each tile's bytes by those of its slice. */
static void add_slices(ab_operators *operators, ab_tile_tally *bytes, const ab_view *view, bool to_host)
{
    ab_ipu_plan *plan = operators->planner->plan;
    ab_flows *flows = &operators->arrivals[AB_TURN_WORK];
    ab_holdings holdings = ab_holdings_create(plan, view);
    const size_t tiles = bytes->tiles.count, size = abele_type_size(view->type);
    ab_sort_tiles(bytes->tiles.items, tiles);
    for (size_t t = 0; t < tiles && !operators->planner->is_too_large; t++) {
        const uint32_t tile = bytes->tiles.items[t];
        const size_t begin = ab_even_cut(view->count, tiles, t), end = ab_even_cut(view->count, tiles, t + 1);
        (to_host ? ab_flows_load : ab_flows_store)(flows, &holdings,
                                                   &(abele_region){0, 1, &view->count, &begin, &end}, tile);
        bytes->values[tile] = (double)((end - begin) * size);
    }
    ab_holdings_free(&holdings);

    const size_t slice = ab_divide_up(view->count, AB_MAX(tiles, 1)) * size;
    flows->rounds = ab_divide_up(slice * AB_ROUND_MEMORY_DIVISOR, plan->parameters.memory_bytes);
    for (size_t t = 0; t < tiles; t++) {
        const uint32_t made =
            ab_plan_temporary(plan, "slice of a host transfer", bytes->tiles.items[t],
                              ab_round_up(ab_divide_up(slice, flows->rounds), AB_WORD_BYTES));
        plan->allocations.items[made].is_exchanged = true;
    }
}

void ab_plan_host_transfer(ab_operators *operators, const ab_view *view, bool to_host)
{
    const ab_ipu_plan *plan = operators->planner->plan;
    ab_tile_tally *bytes = operators->scratch;
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++)
        ab_tile_tally_add(bytes, ab_tile_of(plan, block->variable),
                          (double)ab_block_count(block) * (double)abele_type_size(view->type));
    if (is_in_short_stretches(view, bytes->tiles.count))
        add_slices(operators, bytes, view, to_host);
    if (to_host)
        ab_flows_finish(&operators->arrivals[AB_TURN_WORK]);
    add_host_phase(operators->planner, bytes, view, to_host);
    ab_flows_finish(&operators->arrivals[AB_TURN_WORK]);
    ab_tile_tally_clear(bytes);
}
