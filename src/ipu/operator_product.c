/* A product or a convolution on tiles. The division depends on its sizes alone; what travels depends on where
 * the operands really are, so a layout that the division does not want shows its cost. */
#include "ipu/operator_kinds.h"
#include "ops/tiling/division.h"

#include <abele/tiling.h>
#include <assert.h>

typedef struct member {
    size_t key, number; /* those with the same key touch the same range of the operand in hand */
} member;

typedef struct product {
    ab_operators *operators;
    const ab_operator *kernel;
    ab_contraction contraction;
    ab_division division;
    const uint32_t *tiles; /* for each number in the division */
    ab_part *parts;
    ab_part_cost *costs; /* of one round */
    member *members;
    uint32_t *group; /* room for tiles */
} product;

static ab_tile_list allowed_tiles(ab_operators *operators, const ab_operator *kernel)
{
    const ab_allowance *allowance = kernel->step->allowance;
    if (!allowance)
        return ab_operator_holders(operators, kernel);
    ab_tile_list tiles = {0};
    for (size_t r = 0; r < allowance->run_count; r++)
        for (uint32_t tile = allowance->runs[r].begin; tile < allowance->runs[r].end; tile++)
            AB_PUSH(&tiles, tile);
    return tiles;
}

static ab_chip chip_of_tiles(const ab_operators *operators, const ab_tile_list *tiles)
{
    bool is_used[ABELE_MAX_IPUS] = {false};
    ab_chip chip = operators->chip;
    chip.tiles = tiles->count;
    chip.ipus = 0;
    for (size_t t = 0; t < tiles->count; t++) {
        bool *used = &is_used[ab_ipu_of(&operators->planner->plan->parameters, tiles->items[t])];
        chip.ipus += !*used;
        *used = true;
    }
    return chip;
}

static void add_work(product *self)
{
    const ab_contraction *contraction = &self->contraction;
    const ab_division *division = &self->division;
    const ab_chip *chip = &self->operators->chip;
    const ab_matrix_unit unit = ab_matrix_unit_of(chip, contraction->input_type, contraction->partials_type);
    for (size_t n = 0; n < division->tiles; n++) {
        const ab_part *part = &self->parts[n];
        self->parts[n] = ab_division_part(division, contraction, n);
        size_t lengths[AB_MAX_LOOPS];
        for (size_t loop = 0; loop < ab_contraction_loops(contraction); loop++)
            lengths[loop] = ab_divide_up(part->end[loop] - part->begin[loop],
                                         loop == division->serial_loop ? division->rounds : 1);
        self->costs[n] = ab_part_cost_of(contraction, chip, unit, lengths);
        ab_tile_tally_add(&self->operators->cycles[AB_TURN_WORK], self->tiles[n],
                          (double)division->rounds * self->costs[n].cycles[division->method]);
    }
}

/* ---- Tiles that share a range ---- */

static int compare_members(const void *a, const void *b)
{
    const member *x = a, *y = b;
    return x->key != y->key ? AB_COMPARE(x->key, y->key) : AB_COMPARE(x->number, y->number);
}

/* Returns how many members each group has. */
static size_t sort_members(product *self, ab_role role)
{
    const size_t loops = ab_contraction_loops(&self->contraction);
    for (size_t n = 0; n < self->division.tiles; n++) {
        self->members[n] = (member){0, n};
        for (size_t loop = 0; loop < loops; loop++)
            if (ab_role_has_loop(role, loop))
                self->members[n].key =
                    self->members[n].key * self->division.counts[loop] + self->parts[n].indices[loop];
    }
    AB_SORT(self->members, self->division.tiles, compare_members);
    size_t sharers = 1;
    for (size_t loop = 0; loop < loops; loop++)
        sharers *= ab_role_has_loop(role, loop) ? 1 : self->division.counts[loop];
    return sharers;
}

/* What part of a range that bounds them are the elements that a tile really has, over all rounds. */
static double density_of(const product *self, ab_role role, size_t number, const ab_range *bounds)
{
    const bool is_cut = ab_role_has_loop(role, self->division.serial_loop);
    const double elements = self->costs[number].elements[role] * (is_cut ? (double)self->division.rounds : 1);
    return AB_MIN(elements / (double)AB_MAX(ab_range_count(bounds), 1), 1);
}

/* ---- Factors ---- */

/* A factor that is mostly not with the tiles that use it was laid out for something else, so its order is
 * wrong for the matrix unit too. */
static void add_factor(product *self, ab_role role)
{
    ab_operators *operators = self->operators;
    const ab_ipu_plan *plan = operators->planner->plan;
    const ab_division *division = &self->division;
    const ab_view *view = &self->kernel->views[role];
    const double size = (double)abele_type_size(view->type);
    const double sendings = ab_role_has_loop(role, division->serial_loop) ? 1 : (double)division->rounds;
    const ab_range whole = ab_contraction_operand(&self->contraction, role);
    ab_holdings holdings = ab_holdings_create(plan, view);
    ab_flows *flows = &operators->arrivals[AB_TURN_WORK];
    const size_t sharers = sort_members(self, role);
    double wanted = 0, at_home = 0;
    for (size_t first = 0; first < division->tiles && !operators->planner->is_too_large; first += sharers) {
        const size_t number = self->members[first].number;
        const ab_part *part = &self->parts[number];
        const ab_part_cost *cost = &self->costs[number];
        const ab_range range = ab_contraction_touched(&self->contraction, role, part->begin, part->end);
        const double weight = size * sendings * density_of(self, role, number, &range) *
                              ab_part_elements(cost, role, division->method) / cost->elements[role];
        ab_holdings_count(&holdings, &(abele_region){role, range.rank, whole.end, range.begin, range.end},
                          weight, &flows->offers);
        for (size_t m = 0; m < sharers; m++) {
            self->group[m] = self->tiles[self->members[first + m].number];
            at_home += flows->offers.values[self->group[m]] / weight;
        }
        wanted += (double)ab_range_count(&range);
        ab_flows_deliver(flows, sharers, self->group, AB_MULTICAST);
    }
    ab_holdings_free(&holdings);
    if (2 * at_home < AB_MIN(wanted, (double)view->count)) {
        ab_view_count_by_tile(plan, view, ab_fitted_costs.rearrangement, &operators->cycles[AB_TURN_ARRANGE]);
        ab_view_count_by_tile(plan, view, size, &operators->arranged_bytes);
    }
}

/* ---- The result ---- */

/* `members` share one range of the result. Each adds up its home, and sends that to where it belongs. */
static void add_sums(product *self, const ab_holdings *result, const member *members, size_t sharers)
{
    ab_operators *operators = self->operators;
    const ab_contraction *contraction = &self->contraction;
    const ab_part *part = &self->parts[members->number];
    const ab_range whole = ab_contraction_operand(contraction, AB_RESULT),
                   range = ab_contraction_touched(contraction, AB_RESULT, part->begin, part->end);
    const double size = (double)abele_type_size(contraction->partials_type),
                 density = density_of(self, AB_RESULT, members->number, &range);
    const bool is_combined = sharers > 1 || contraction->partials_type != contraction->output_type ||
                             self->kernel->step->operands[AB_RESULT].use & ABELE_OPERAND_READ;
    ab_flows *results = &operators->arrivals[AB_TURN_FINISH];
    size_t adders = 0;
    for (size_t m = 0; m < sharers; m++) {
        const size_t number = members[m].number;
        const uint32_t tile = self->tiles[number];
        const ab_range home = ab_division_home(&self->division, contraction, AB_RESULT, &self->parts[number]);
        const double count = (double)ab_range_count(&home), sent_before = results->sent.values[tile];
        ab_flows_store(results, result,
                       &(abele_region){AB_RESULT, home.rank, whole.end, home.begin, home.end}, tile);
        if (is_combined || results->sent.values[tile] > sent_before)
            ab_tile_tally_add(&operators->partial_bytes, tile,
                              self->costs[number].elements[AB_RESULT] * size);
        if (is_combined)
            ab_tile_tally_add(&operators->cycles[AB_TURN_COMBINE], tile,
                              ab_sum_cycles(&operators->chip, count * density * size * (double)sharers));
        if (count > 0)
            self->group[adders++] = tile;
    }
    for (size_t m = 0; sharers > 1 && m < sharers; m++)
        ab_flows_offer(&operators->arrivals[AB_TURN_COMBINE], self->tiles[members[m].number],
                       (double)ab_range_count(&range) * density * size / (double)adders);
    ab_flows_deliver(&operators->arrivals[AB_TURN_COMBINE], adders, self->group, AB_SCATTER);
}

static void add_result(product *self)
{
    ab_planner *planner = self->operators->planner;
    ab_holdings result = ab_holdings_create(planner->plan, &self->kernel->views[AB_RESULT]);
    const size_t sharers = sort_members(self, AB_RESULT);
    for (size_t first = 0; first < self->division.tiles && !planner->is_too_large; first += sharers)
        add_sums(self, &result, self->members + first, sharers);
    ab_holdings_free(&result);
}

bool ab_plan_product(ab_operators *operators, const ab_operator *kernel)
{
    product self = {.operators = operators, .kernel = kernel};
    if (!kernel->call ||
        !ab_contraction_of_call(kernel->step->name, &kernel->call->call, &self.contraction) ||
        ab_contraction_is_empty(&self.contraction))
        return false;
    const ab_allowance *allowance = kernel->step->allowance;
    const ab_tile_list tiles = allowed_tiles(operators, kernel);
    assert(tiles.items);
    const ab_chip chip = chip_of_tiles(operators, &tiles);
    self.division =
        ab_divide(&self.contraction, &chip,
                  allowance ? (double)allowance->memory / AB_WHOLE_TILE : ABELE_DEFAULT_MEMORY_PROPORTION);

    ab_arena arena = {0};
    self.tiles = tiles.items + self.division.first_tile;
    self.parts = AB_ARENA_NEW(&arena, ab_part, self.division.tiles);
    self.costs = AB_ARENA_NEW(&arena, ab_part_cost, self.division.tiles);
    self.members = AB_ARENA_NEW(&arena, member, self.division.tiles);
    self.group = AB_ARENA_NEW(&arena, uint32_t, self.division.tiles);
    add_work(&self);
    add_factor(&self, AB_LEFT);
    add_factor(&self, AB_RIGHT);
    add_result(&self);
    const ab_operator_turn last = ab_division_accumulates(&self.division) ? AB_TURN_WORK : AB_TURN_FINISH;
    for (ab_operator_turn turn = AB_TURN_WORK; turn <= last; turn++)
        operators->arrivals[turn].rounds = AB_MAX(operators->arrivals[turn].rounds, self.division.rounds);
    ab_arena_free(&arena);
    free(tiles.items);
    return true;
}
