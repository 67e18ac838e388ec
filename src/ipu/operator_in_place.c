/* A kernel that works where its operands are. One team of tiles shares its cycles in proportion to what they
 * hold: the tiles of its outputs, or those of an input that is on more tiles and is not elementwise. Such an
 * input stays where it is, and partial results travel to the outputs. An elementwise input goes to the tiles
 * of the matching output elements, if they do the work. Nothing says which tiles need what of any other, so
 * it is dealt out evenly, which is the least that could be moved. */
#include "ipu/operator_kinds.h"
#include "ops/tiling/range.h"

typedef struct member {
    uint32_t tile;
    double elements;
} member;

typedef struct team {
    AB_ARRAY(member) members; /* by ascending tile */
    double elements;
    const ab_view *view; /* the first of its operands that has elements, or NULL */
} team;

static bool is_elementwise(const ab_operator *kernel, size_t operand)
{
    return kernel->step->operands[operand].use & ABELE_OPERAND_ELEMENTWISE ||
           (kernel->call && kernel->call->runs_on_parts);
}

/* ---- Teams ---- */

static int compare_members(const void *a, const void *b)
{
    return AB_COMPARE(((const member *)a)->tile, ((const member *)b)->tile);
}

/* The tiles that hold one operand, or all the outputs if `operand` is AB_ABSENT. */
static team find_team(ab_operators *operators, const ab_operator *kernel, size_t operand)
{
    team found = {0};
    ab_tile_tally *held = operators->scratch;
    for (size_t o = 0; o < kernel->step->operand_count; o++)
        if (operand == AB_ABSENT ? kernel->step->operands[o].use & ABELE_OPERAND_WRITE : o == operand) {
            ab_view_count_by_tile(operators->planner->plan, &kernel->views[o], 1, held);
            found.view = found.view || kernel->views[o].count == 0 ? found.view : &kernel->views[o];
        }
    if (held->tiles.count == 0) /* it only checks its inputs */
        ab_tile_tally_add(held, 0, 1);
    for (const uint32_t *tile = held->tiles.items; tile != held->tiles.items + held->tiles.count; tile++) {
        AB_PUSH(&found.members, (member){*tile, held->values[*tile]});
        found.elements += held->values[*tile];
    }
    AB_SORT(found.members.items, found.members.count, compare_members);
    ab_tile_tally_clear(held);
    return found;
}

/* The tiles of the input that is on the most, or nobody unless those are more than `least`. */
static team find_wider_input(ab_operators *operators, const ab_operator *kernel, size_t least)
{
    team widest = {0};
    for (size_t o = 0; o < kernel->step->operand_count; o++) {
        if (kernel->step->operands[o].use & ABELE_OPERAND_WRITE || is_elementwise(kernel, o) ||
            kernel->views[o].block_count <= least)
            continue;
        const team holders = find_team(operators, kernel, o);
        const bool is_wider = holders.members.count > least;
        free(is_wider ? widest.members.items : holders.members.items);
        if (is_wider) {
            widest = holders;
            least = holders.members.count;
        }
    }
    return widest;
}

/* ---- Elementwise inputs ---- */

/* Elements that a tile needs from another. Those with the same first and count are taken to be the same. */
typedef struct need {
    uint32_t allocation, tile;
    int64_t first, count;
} need;

typedef struct matcher {
    ab_operators *operators;
    uint32_t tile; /* of the output's block in hand */
    AB_ARRAY(need) needs;
} matcher;

/* The block's places are the output's elements, so it is out of order if it strides where they do not. */
static bool note_need(void *context, const ab_block *block)
{
    matcher *self = context;
    const need found = {block->variable, self->tile, block->offset, ab_block_distinct_count(block)};
    const ab_axis *inner = block->rank ? &block->axes[block->rank - 1] : NULL;
    if (inner && inner->place_stride == 1 && inner->stride != 0 && inner->stride != 1)
        ab_tile_tally_add(&self->operators->cycles[AB_TURN_WORK], self->tile,
                          (double)found.count * ab_fitted_costs.rearrangement);
    if (ab_tile_of(self->operators->planner->plan, block->variable) == self->tile)
        return true;
    AB_PUSH(&self->needs, found);
    return ab_plan_claim(self->operators->planner, 2 * sizeof found);
}

static int compare_sources(const need *x, const need *y)
{
    if (x->allocation != y->allocation)
        return AB_COMPARE(x->allocation, y->allocation);
    return x->first != y->first ? AB_COMPARE(x->first, y->first) : AB_COMPARE(x->count, y->count);
}

static int compare_needs(const void *a, const void *b)
{
    const int order = compare_sources(a, b);
    return order ? order : AB_COMPARE(((const need *)a)->tile, ((const need *)b)->tile);
}

static void send_needs(const matcher *self, size_t size)
{
    const ab_ipu_plan *plan = self->operators->planner->plan;
    ab_flows *flows = &self->operators->arrivals[AB_TURN_WORK];
    const need *needs = self->needs.items;
    ab_tile_list tiles = {0};
    for (size_t first = 0, end = 0; first < self->needs.count; first = end, tiles.count = 0) {
        for (; end < self->needs.count && compare_sources(&needs[first], &needs[end]) == 0; end++)
            if (end == first || needs[end].tile != needs[end - 1].tile)
                AB_PUSH(&tiles, needs[end].tile);
        ab_flows_offer(flows, ab_tile_of(plan, needs[first].allocation),
                       (double)needs[first].count * (double)size);
        ab_flows_deliver(flows, tiles.count, tiles.items, AB_MULTICAST);
    }
    free(tiles.items);
}

static void bring_like(ab_operators *operators, const ab_holdings *input, const ab_view *output)
{
    matcher self = {.operators = operators};
    for (size_t b = 0; b < output->block_count && !operators->planner->is_too_large; b++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block turned = ab_block_turn_round(&output->blocks[b], 0, axes);
        const ab_nest places = ab_nest_of_elements(&turned);
        self.tile = ab_tile_of(input->plan, output->blocks[b].variable);
        ab_view_index_select(&input->index, &places, note_need, &self);
    }
    AB_SORT(self.needs.items, self.needs.count, compare_needs);
    send_needs(&self, abele_type_size(input->view->type));
    free(self.needs.items);
}

/* ---- The rest ---- */

static void deal_evenly(ab_operators *operators, const ab_holdings *input, const team *workers)
{
    const size_t count = input->view->count, parts = workers->members.count;
    for (size_t m = 0; m < parts; m++) {
        const size_t begin = ab_even_cut(count, parts, m), end = ab_even_cut(count, parts, m + 1);
        ab_flows_load(&operators->arrivals[AB_TURN_WORK], input, &(abele_region){0, 1, &count, &begin, &end},
                      workers->members.items[m].tile);
    }
}

/* Each worker sends an even share of the results to the tile of that part of the outputs. */
static void send_partial_results(ab_operators *operators, const team *workers, const team *outputs)
{
    const size_t count = workers->members.count;
    const double bytes = AB_MIN(outputs->elements, workers->elements) *
                         (double)abele_type_size(outputs->view->type) / (double)count;
    const member *receiver = outputs->members.items, *last = receiver + outputs->members.count - 1;
    double passed = 0;
    for (size_t m = 0; m < count; m++) {
        while (receiver < last &&
               passed + receiver->elements <= (double)m * outputs->elements / (double)count)
            passed += receiver++->elements;
        const uint32_t tile = workers->members.items[m].tile;
        ab_flows_send(&operators->arrivals[AB_TURN_FINISH], tile, receiver->tile, bytes);
        ab_tile_tally_add(&operators->partial_bytes, tile, tile == receiver->tile ? 0 : bytes);
    }
}

/* A kernel's figure is for one element at a time. Pointwise work on halves and floats takes a vector at a
 * time, but is no quicker than storing its results. */
static double total_cycles(const ab_operators *operators, const ab_operator *kernel, const team *outputs)
{
    const double cycles = (double)kernel->step->cycles;
    if (!kernel->call || !kernel->call->runs_on_parts || !outputs->view ||
        (outputs->view->type != ABELE_HALF && outputs->view->type != ABELE_FLOAT))
        return cycles;
    const double lanes = (double)operators->chip.vector_bytes / (double)abele_type_size(outputs->view->type);
    return AB_MAX(cycles, outputs->elements) / AB_MAX(lanes, 1);
}

void ab_plan_in_place(ab_operators *operators, const ab_operator *kernel)
{
    const team outputs = find_team(operators, kernel, AB_ABSENT);
    const team input = find_wider_input(operators, kernel, outputs.members.count);
    const team *workers = input.view ? &input : &outputs;
    for (size_t o = 0; o < kernel->step->operand_count; o++) {
        const ab_view *view = &kernel->views[o];
        if (kernel->step->operands[o].use & ABELE_OPERAND_WRITE || view->count == 0 || view == input.view)
            continue;
        ab_holdings holdings = ab_holdings_create(operators->planner->plan, view);
        if (is_elementwise(kernel, o) && !input.view && outputs.view && outputs.view->count == view->count)
            bring_like(operators, &holdings, outputs.view);
        else
            deal_evenly(operators, &holdings, workers);
        ab_holdings_free(&holdings);
    }
    if (!kernel->call || !kernel->call->runs_on_parts)
        ab_operators_limit_arrivals(operators, AB_TURN_WORK);

    const double cycles = total_cycles(operators, kernel, &outputs);
    for (const member *at = workers->members.items; at != workers->members.items + workers->members.count;
         at++)
        ab_tile_tally_add(&operators->cycles[AB_TURN_WORK], at->tile,
                          AB_MAX(cycles * at->elements / workers->elements, 1));
    if (input.view && outputs.view)
        send_partial_results(operators, &input, &outputs);
    operators->is_guessed = true;
    free(outputs.members.items);
    free(input.members.items);
}
