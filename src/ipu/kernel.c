/* A kernel step as phases. One team of tiles shares its cycles in proportion to what they hold: the tiles of
 * its outputs, or those of an input that is on more tiles and is not elementwise. Such an input stays where
 * it is, and partial results travel to the outputs. An elementwise input goes to the tiles of the matching
 * output elements, if they do the work. Nothing says which tiles need what of any other, so it is dealt out
 * evenly, which is the least that could be moved. */
#include "ipu/traffic.h"
#include "runtime/copy.h"
#include "tensor/nest.h"
#include "tensor/region.h"
#include "tensor/tensor.h"

/* A tile takes in at most this fraction of its memory from one input. The rest of its share would follow a
 * part at a time, so that stays where it is, and the time to stream it is added to the compute. */
enum { LARGEST_SHARE_DIVISOR = 8 };

/* The owner of a share that is not moved. */
#define STAYS UINT32_MAX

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
    const uint32_t tile =
        self->tile == STAYS ? ab_tile_of(self->traffic->planner->plan, self->allocation) : self->tile;
    AB_PUSH(&self->arrived.blocks, ab_traffic_fetch(self->traffic, &piece, self->size, tile));
    return true;
}

static bool deal_to_region(void *context, const ab_region *region)
{
    dealer *self = context;
    self->tile = (uint32_t)region->owner;
    return ab_block_divide(&self->turned, &region->block, fetch_piece, NULL, self);
}

/* The owners of `shares` are tiles, or STAYS. Returns the view where it will be. */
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
    AB_ARRAY(ab_ipu_load) members; /* by ascending tile; `cycles` counts the elements that each holds */
    uint64_t elements;
    const ab_view *view; /* the first of its operands that has elements, or NULL */
} team;

static void add_share(ab_regions *shares, ab_arena *arena, abele_type type, size_t begin, size_t end,
                      uint32_t owner)
{
    if (begin < end)
        ab_regions_add(shares, arena, ab_view_of_range(arena, type, 0, (int64_t)begin, end - begin).blocks,
                       owner);
}

/* Returns the bytes of a share that are left to be streamed. */
static uint64_t share_evenly(ab_regions *shares, ab_arena *arena, const ab_ipu_plan *plan, const team *tiles,
                             const ab_view *view)
{
    const size_t size = abele_type_size(view->type), per_word = ab_divide_up(AB_WORD_BYTES, size);
    const size_t share = ab_round_up(ab_divide_up(view->count, tiles->members.count), per_word);
    const size_t taken =
        AB_MIN(share, ab_round_up(plan->parameters.memory_bytes / LARGEST_SHARE_DIVISOR / size, per_word));
    for (size_t t = 0, begin = 0; t < tiles->members.count && begin < view->count; t++, begin += share) {
        const size_t cut = AB_MIN(begin + taken, view->count);
        add_share(shares, arena, view->type, begin, cut, tiles->members.items[t].tile);
        add_share(shares, arena, view->type, cut, AB_MIN(begin + share, view->count), STAYS);
    }
    return (share - taken) * size;
}

/* The tiles that hold one operand, or all the outputs if `operand` is AB_ABSENT. */
static team find_team(const ab_ipu_plan *plan, const ab_kernel_step *kernel, const ab_view *views,
                      size_t operand)
{
    team found = {0};
    uint64_t *held = AB_NEW(uint64_t, plan->tile_count);
    for (size_t o = 0; o < kernel->operand_count; o++) {
        const bool belongs =
            operand == AB_ABSENT ? (kernel->operands[o].use & ABELE_OPERAND_WRITE) != 0 : o == operand;
        for (size_t b = 0; belongs && b < views[o].block_count; b++) {
            const uint64_t count = (uint64_t)ab_block_count(&views[o].blocks[b]);
            held[ab_tile_of(plan, views[o].blocks[b].variable)] += count;
            found.elements += count;
            found.view = found.view ? found.view : &views[o];
        }
    }
    if (found.elements == 0) /* it only checks its inputs */
        found.elements = held[0] = 1;
    for (uint32_t tile = 0; tile < plan->tile_count; tile++)
        if (held[tile])
            AB_PUSH(&found.members, (ab_ipu_load){tile, held[tile]});
    free(held);
    return found;
}

/* The tiles of the input that is on the most, or nobody unless those are more than `least`. */
static team find_wider_input(const ab_ipu_plan *plan, const ab_kernel_step *kernel, const ab_view *views,
                             size_t least)
{
    team widest = {0};
    for (size_t o = 0; o < kernel->operand_count; o++) {
        if (kernel->operands[o].use & (ABELE_OPERAND_WRITE | ABELE_OPERAND_ELEMENTWISE) ||
            views[o].block_count <= least)
            continue;
        const team holders = find_team(plan, kernel, views, o);
        const bool is_wider = holders.members.count > least;
        free(is_wider ? widest.members.items : holders.members.items);
        if (is_wider) {
            widest = holders;
            least = holders.members.count;
        }
    }
    return widest;
}

/* Each worker sends an even share of the results, a word at least, to the tile of that part of the outputs.
 * Only the cost is real: the kernel has already written its outputs. */
static void send_partial_results(ab_planner *planner, const team *workers, const team *outputs,
                                 ab_arena *arena)
{
    const size_t count = workers->members.count;
    const uint64_t bytes =
        AB_MIN(outputs->elements, workers->elements) * abele_type_size(outputs->view->type);
    const size_t words = ab_divide_up(bytes, count * AB_WORD_BYTES);
    ab_traffic traffic = {.planner = planner};
    const ab_ipu_load *receiver = outputs->members.items;
    uint64_t passed = 0;
    for (size_t m = 0; m < count; m++) {
        while (passed + receiver->cycles <= m * outputs->elements / count)
            passed += receiver++->cycles;
        const uint32_t tile = workers->members.items[m].tile;
        if (tile == receiver->tile)
            continue;
        const uint32_t partial =
            ab_plan_temporary(planner->plan, "partial results", tile, words * AB_WORD_BYTES);
        ab_traffic_fetch(&traffic, ab_view_of_range(arena, ABELE_UINT32, partial, 0, words).blocks,
                         AB_WORD_BYTES, receiver->tile);
    }
    ab_traffic_finish(&traffic);
}

void ab_plan_kernel(ab_planner *planner, const ab_kernel_step *kernel, ab_ipu_stage *stage)
{
    ab_ipu_plan *plan = planner->plan;
    ab_view *views = AB_ARENA_NEW(&plan->arena, ab_view, kernel->operand_count);
    for (size_t o = 0; o < kernel->operand_count; o++)
        views[o] = ab_ipu_plan_locate(plan, &kernel->operands[o].view, &plan->arena);
    stage->views = views;
    stage->view_count = kernel->operand_count;

    const team outputs = find_team(plan, kernel, views, AB_ABSENT);
    const team input = find_wider_input(plan, kernel, views, outputs.members.count);
    const team *workers = input.view ? &input : &outputs;
    ab_traffic traffic = {.planner = planner};
    ab_arena arena = {0};
    ab_regions shares = {0};
    uint64_t streamed_bytes = 0;
    for (size_t o = 0; o < kernel->operand_count && workers->members.count; o++) {
        const unsigned use = kernel->operands[o].use;
        if (use & ABELE_OPERAND_WRITE || views[o].count == 0 || &views[o] == input.view)
            continue;
        shares.count = 0;
        if (use & ABELE_OPERAND_ELEMENTWISE && !input.view && outputs.view &&
            outputs.view->count == views[o].count)
            share_like(&shares, &arena, plan, outputs.view);
        else
            streamed_bytes += share_evenly(&shares, &arena, plan, workers, &views[o]);
        views[o] = deal(&traffic, &views[o], &shares);
    }
    ab_traffic_finish(&traffic);

    for (size_t m = 0; m < workers->members.count; m++) {
        const ab_ipu_load *member = &workers->members.items[m];
        __extension__ const unsigned __int128 work = (unsigned __int128)kernel->cycles * member->cycles;
        ab_plan_load(planner, member->tile,
                     (uint64_t)((work + workers->elements - 1) / workers->elements) +
                         streamed_bytes / plan->parameters.exchange_bytes_per_cycle);
    }
    ab_plan_phase(planner, (ab_ipu_phase){.kind = AB_PHASE_COMPUTE, .is_fallback = true});
    if (input.members.count && outputs.view)
        send_partial_results(planner, &input, &outputs, &arena);
    free(outputs.members.items);
    free(input.members.items);
    free(shares.items);
    ab_arena_free(&arena);
}
