/* A kernel on tiles by its boxes. Each stage is cut into a box for each tile that holds an operand. A box
 * goes to the free tile that holds most of what it writes. What it reads comes to it, and what it writes goes
 * back. The kernel's own figure is shared out by the boxes' operations. Its workspace is not counted. */
#include "ipu/operator_kinds.h"
#include "ops/tiling/range.h"

/* A kernel with fewer boxes than this share of its tiles is cut for the host's sake, and not for an IPU's. */
enum { TILES_PER_BOX = 4 };

/* A region that some boxes read. */
typedef struct reading {
    abele_region region;
    ab_tile_list tiles;
} reading;

typedef struct boxes {
    ab_operators *operators;
    const ab_operator *kernel;
    ab_tile_list team;
    ab_holdings *operands;
    uint32_t tile;  /* of the box in hand */
    ab_table known; /* from a region to its reading */
    AB_ARRAY(reading) readings;
    ab_arena arena;
} boxes;

static ab_range grains_of(const abele_space *space)
{
    ab_range grains = {.rank = space->rank};
    for (size_t d = 0; d < space->rank; d++)
        grains.end[d] = ab_divide_up(space->extents[d], space->grains[d]);
    return grains;
}

static double operations_of(const abele_space *space)
{
    const abele_box whole = ab_space_whole(space);
    return ab_box_points(space, &whole) * AB_MAX(space->operations, 1);
}

/* ---- Choosing tiles ---- */

static void count_written(void *context, const abele_region *region)
{
    const boxes *self = context;
    if (self->kernel->step->operands[region->operand].use & ABELE_OPERAND_WRITE)
        ab_holdings_count(&self->operands[region->operand], region, 1, self->operators->scratch);
}

/* `*next` is where in the team to look for a tile that is free. */
static uint32_t choose_tile(boxes *self, size_t stage, const abele_box *box, size_t *next)
{
    ab_tile_tally *held = self->operators->scratch, *taken = held + 1;
    ab_kernel_call_touch(self->kernel->call, NULL, stage, box, count_written, self);
    uint32_t best = 0;
    double most = 0;
    for (const uint32_t *tile = held->tiles.items; tile != held->tiles.items + held->tiles.count; tile++)
        if (taken->values[*tile] == 0 && held->values[*tile] > most) {
            best = *tile;
            most = held->values[best];
        }
    ab_tile_tally_clear(held);
    while (most == 0 && taken->values[best = self->team.items[*next]] > 0)
        ++*next;
    ab_tile_tally_add(taken, best, 1);
    return best;
}

/* ---- Traffic ---- */

static reading *reading_of(boxes *self, const abele_region *region)
{
    const size_t rank = region->rank;
    size_t *key = AB_ARENA_NEW(&self->arena, size_t, 3 * rank + 1);
    for (size_t d = 0; d < rank; d++) {
        key[d] = region->shape[d];
        key[rank + d] = region->begin[d];
        key[2 * rank + d] = region->end[d];
    }
    key[3 * rank] = region->operand;
    size_t *index = ab_table_slot(&self->known, key, (3 * rank + 1) * sizeof *key);
    if (*index == AB_ABSENT) {
        *index = self->readings.count;
        AB_PUSH(&self->readings,
                (reading){.region = {region->operand, rank, key, key + rank, key + 2 * rank}});
    }
    return &self->readings.items[*index];
}

static void add_region(void *context, const abele_region *region)
{
    boxes *self = context;
    ab_operators *operators = self->operators;
    const unsigned use = self->kernel->step->operands[region->operand].use;
    ab_tile_list *readers = use & ABELE_OPERAND_READ ? &reading_of(self, region)->tiles : NULL;
    if (readers && (readers->count == 0 || readers->items[readers->count - 1] != self->tile))
        AB_PUSH(readers, self->tile);
    if (use & ABELE_OPERAND_WRITE) {
        ab_flows *results = &operators->arrivals[AB_TURN_FINISH];
        const double most = (double)operators->chip.memory_bytes / (double)AB_ROUND_MEMORY_DIVISOR;
        const double before = AB_MIN(results->sent.values[self->tile], most);
        ab_flows_store(results, &self->operands[region->operand], region, self->tile);
        ab_tile_tally_add(&operators->partial_bytes, self->tile,
                          AB_MIN(results->sent.values[self->tile], most) - before);
    }
}

static void add_readings(boxes *self)
{
    ab_flows *flows = &self->operators->arrivals[AB_TURN_WORK];
    for (const reading *at = self->readings.items; at != self->readings.items + self->readings.count; at++) {
        const ab_holdings *operand = &self->operands[at->region.operand];
        if (!self->operators->planner->is_too_large)
            ab_holdings_count(operand, &at->region, (double)abele_type_size(operand->view->type),
                              &flows->offers);
        ab_flows_deliver(flows, at->tiles.count, at->tiles.items, AB_MULTICAST);
        free(at->tiles.items);
    }
    free(self->readings.items);
    ab_operators_limit_arrivals(self->operators, AB_TURN_WORK);
}

static void add_stage(boxes *self, size_t stage, double cycles)
{
    const abele_space *space = &self->kernel->call->plan.spaces[stage];
    const abele_box whole = ab_space_whole(space);
    const ab_range grains = grains_of(space);
    const size_t count = AB_MIN(self->team.count, ab_range_count(&grains));
    for (size_t b = 0, next = 0; b < count && !self->operators->planner->is_too_large; b++) {
        const ab_range share = ab_range_share(grains, count, b);
        if (ab_range_count(&share) == 0)
            continue;
        abele_box box = whole;
        for (size_t d = 0; d < space->rank; d++) {
            box.begin[d] = share.begin[d] * space->grains[d];
            box.end[d] = AB_MIN(share.end[d] * space->grains[d], space->extents[d]);
        }
        self->tile = choose_tile(self, stage, &box, &next);
        ab_kernel_call_touch(self->kernel->call, NULL, stage, &box, add_region, self);
        ab_tile_tally_add(&self->operators->cycles[AB_TURN_WORK], self->tile,
                          cycles * ab_box_points(space, &box) / ab_box_points(space, &whole));
    }
    ab_tile_tally_clear(&self->operators->scratch[1]);
}

bool ab_plan_boxes(ab_operators *operators, const ab_operator *kernel)
{
    const ab_kernel_call *call = kernel->call;
    if (!call || call->runs_on_parts || !ab_kernel_call_is_transparent(call) || call->stage_count == 0)
        return false;
    const abele_space *spaces = call->plan.spaces, *longest = spaces;
    double operations = 0;
    for (const abele_space *space = spaces; space < spaces + call->stage_count; space++) {
        operations += operations_of(space);
        longest = operations_of(space) > operations_of(longest) ? space : longest;
    }
    boxes self = {.operators = operators, .kernel = kernel, .team = ab_operator_holders(operators, kernel)};
    const ab_range grains = grains_of(longest);
    if (ab_range_count(&grains) < ab_divide_up(self.team.count, TILES_PER_BOX)) {
        free(self.team.items);
        return false;
    }

    const size_t operand_count = kernel->step->operand_count;
    self.operands = AB_ARENA_NEW(&self.arena, ab_holdings, operand_count);
    for (size_t o = 0; o < operand_count; o++)
        self.operands[o] = ab_holdings_create(operators->planner->plan, &kernel->views[o]);
    for (size_t stage = 0; stage < call->stage_count; stage++)
        if (spaces[stage].rank)
            add_stage(&self, stage,
                      (double)kernel->step->cycles * operations_of(&spaces[stage]) / operations);
    add_readings(&self);
    operators->is_guessed = true;

    for (size_t o = 0; o < operand_count; o++)
        ab_holdings_free(&self.operands[o]);
    ab_table_free(&self.known);
    ab_arena_free(&self.arena);
    free(self.team.items);
    return true;
}
