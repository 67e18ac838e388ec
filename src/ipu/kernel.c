/* A kernel step as phases. The tiles of its outputs share its cycles in proportion to what they hold, and its
 * inputs come to them. An elementwise input goes to the tiles of the matching output elements. Nothing says
 * which tiles need what of any other, so it is dealt out evenly, which is the least that could be moved. */
#include "ipu/traffic.h"
#include "runtime/copy.h"
#include "tensor/nest.h"
#include "tensor/region.h"
#include "tensor/tensor.h"

/* A larger share of an input, as a fraction of a tile's memory, would be taken a part at a time. It stays
 * where it is, and the time to stream it is added to the compute. */
enum { LARGEST_SHARE_DIVISOR = 8 };

/* An input on its way to the tiles that own regions of its places. */
typedef struct dealer {
    ab_traffic *traffic;
    size_t size;
    ab_block_sink arrived;
    uint32_t allocation, tile;
    ab_block turned; /* the block in hand, with its places as elements */
} dealer;

static bool fetch_piece(void *context, const ab_block *turned)
{
    dealer *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block piece = ab_block_turn_round(turned, self->allocation, axes);
    AB_PUSH(&self->arrived.blocks, ab_traffic_fetch(self->traffic, &piece, self->size, self->tile));
    return true;
}

static bool deal_to_region(void *context, const ab_region *region)
{
    dealer *self = context;
    self->tile = (uint32_t)region->owner;
    return ab_block_divide(&self->turned, &region->block, fetch_piece, NULL, self);
}

/* The owners of `shares` are tiles. Returns the view where it will be. */
static ab_view deal(ab_traffic *traffic, const ab_view *view, const ab_regions *shares)
{
    ab_arena *arena = &traffic->planner->plan->arena;
    dealer self = {.traffic = traffic, .size = abele_type_size(view->type)};
    ab_region_index *index = ab_region_index_create(shares->items, shares->count);
    for (size_t b = 0; b < view->block_count; b++) {
        ab_axis axes[AB_MAX_AXES];
        self.allocation = view->blocks[b].variable;
        self.turned = ab_block_turn_round(&view->blocks[b], 0, axes);
        ab_region_index_search(index, &self.turned, 0, deal_to_region, &self);
    }
    ab_region_index_destroy(index);

    ab_blocks *blocks = &self.arrived.blocks;
    AB_SORT(blocks->items, blocks->count, ab_block_compare_places);
    const ab_view arrived = {view->type, view->count, blocks->count,
                             AB_ARENA_COPY(arena, blocks->items, blocks->count)};
    free(blocks->items);
    return arrived;
}

static void share_like(ab_regions *shares, ab_arena *arena, const ab_ipu_plan *plan, const ab_view *output)
{
    for (size_t b = 0; b < output->block_count; b++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block places = ab_block_turn_round(&output->blocks[b], 0, axes);
        ab_regions_add(shares, arena, &places, ab_tile_of(plan, output->blocks[b].variable));
    }
}

typedef struct team {
    AB_ARRAY(ab_ipu_load) members; /* by ascending tile; `cycles` counts the elements that each writes */
    uint64_t elements;
    const ab_view *output; /* the first that has elements, or NULL */
} team;

static void share_evenly(ab_regions *shares, ab_arena *arena, const team *tiles, const ab_view *view)
{
    const size_t per_word = ab_divide_up(AB_WORD_BYTES, abele_type_size(view->type));
    const size_t share = ab_round_up(ab_divide_up(view->count, tiles->members.count), per_word);
    for (size_t t = 0; t * share < view->count; t++) {
        const ab_view range = ab_view_of_range(arena, view->type, 0, (int64_t)(t * share),
                                               AB_MIN(share, view->count - t * share));
        ab_regions_add(shares, arena, range.blocks, tiles->members.items[t].tile);
    }
}

static team find_team(const ab_ipu_plan *plan, const ab_kernel_step *kernel, const ab_view *views)
{
    team found = {0};
    uint64_t *held = AB_NEW(uint64_t, plan->tile_count);
    for (size_t o = 0; o < kernel->operand_count; o++)
        for (size_t b = 0; kernel->operands[o].use & ABELE_OPERAND_WRITE && b < views[o].block_count; b++) {
            const uint64_t count = (uint64_t)ab_block_count(&views[o].blocks[b]);
            held[ab_tile_of(plan, views[o].blocks[b].variable)] += count;
            found.elements += count;
            found.output = found.output ? found.output : &views[o];
        }
    if (found.elements == 0) /* it only checks its inputs */
        found.elements = held[0] = 1;
    for (uint32_t tile = 0; tile < plan->tile_count; tile++)
        if (held[tile])
            AB_PUSH(&found.members, (ab_ipu_load){tile, held[tile]});
    free(held);
    return found;
}

void ab_plan_kernel(ab_planner *planner, const ab_kernel_step *kernel, ab_ipu_stage *stage)
{
    ab_ipu_plan *plan = planner->plan;
    ab_view *views = AB_ARENA_NEW(&plan->arena, ab_view, kernel->operand_count);
    for (size_t o = 0; o < kernel->operand_count; o++)
        views[o] = ab_ipu_plan_locate(plan, &kernel->operands[o].view, &plan->arena);
    stage->views = views;
    stage->view_count = kernel->operand_count;

    const team tiles = find_team(plan, kernel, views);
    ab_traffic traffic = {.planner = planner};
    ab_arena arena = {0};
    ab_regions shares = {0};
    uint64_t streamed_bytes = 0;
    for (size_t o = 0; o < kernel->operand_count && tiles.members.count; o++) {
        const unsigned use = kernel->operands[o].use;
        if (use & ABELE_OPERAND_WRITE || views[o].count == 0)
            continue;
        const uint64_t share = views[o].count * abele_type_size(views[o].type) / tiles.members.count;
        shares.count = 0;
        if (use & ABELE_OPERAND_ELEMENTWISE && tiles.output && tiles.output->count == views[o].count)
            share_like(&shares, &arena, plan, tiles.output);
        else if (share <= plan->parameters.memory_bytes / LARGEST_SHARE_DIVISOR)
            share_evenly(&shares, &arena, &tiles, &views[o]);
        else
            streamed_bytes += share;
        if (shares.count)
            views[o] = deal(&traffic, &views[o], &shares);
    }
    ab_traffic_finish(&traffic);

    for (size_t m = 0; m < tiles.members.count; m++) {
        const ab_ipu_load *member = &tiles.members.items[m];
        __extension__ const unsigned __int128 work = (unsigned __int128)kernel->cycles * member->cycles;
        ab_plan_load(planner, member->tile,
                     (uint64_t)((work + tiles.elements - 1) / tiles.elements) +
                         streamed_bytes / plan->parameters.exchange_bytes_per_cycle);
    }
    ab_plan_phase(planner, (ab_ipu_phase){.kind = AB_PHASE_COMPUTE, .is_fallback = true});
    free(tiles.members.items);
    free(shares.items);
    ab_arena_free(&arena);
}
