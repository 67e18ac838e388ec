/* See operators.h. */
#include "ipu/operators.h"

ab_operators *ab_operators_create(ab_planner *planner)
{
    const ab_ipu_plan *plan = planner->plan;
    ab_operators *self = AB_NEW(ab_operators, 1);
    self->planner = planner;
    self->chip = ab_chip_of(&plan->executable->target);
    for (size_t turn = 0; turn < AB_TURNS; turn++) {
        self->arrivals[turn] = ab_flows_create(planner);
        self->cycles[turn] = ab_tile_tally_create(plan->tile_count);
    }
    self->arranged_bytes = ab_tile_tally_create(plan->tile_count);
    self->partial_bytes = ab_tile_tally_create(plan->tile_count);
    for (size_t s = 0; s < AB_COUNT_OF(self->scratch); s++)
        self->scratch[s] = ab_tile_tally_create(plan->tile_count);
    return self;
}

void ab_operators_destroy(ab_operators *self)
{
    if (!self)
        return;
    for (size_t turn = 0; turn < AB_TURNS; turn++) {
        ab_flows_free(&self->arrivals[turn]);
        ab_tile_tally_free(&self->cycles[turn]);
    }
    ab_tile_tally_free(&self->arranged_bytes);
    ab_tile_tally_free(&self->partial_bytes);
    for (size_t s = 0; s < AB_COUNT_OF(self->scratch); s++)
        ab_tile_tally_free(&self->scratch[s]);
    free(self);
}

ab_tile_list ab_operator_holders(ab_operators *self, const ab_operator *kernel)
{
    ab_tile_tally *held = self->scratch;
    for (size_t o = 0; o < kernel->step->operand_count; o++)
        ab_view_count_by_tile(self->planner->plan, &kernel->views[o], 1, held);
    if (held->tiles.count == 0)
        ab_tile_tally_add(held, 0, 1);
    ab_tile_list tiles = {0};
    for (size_t t = 0; t < held->tiles.count; t++)
        AB_PUSH(&tiles, held->tiles.items[t]);
    ab_sort_tiles(tiles.items, tiles.count);
    ab_tile_tally_clear(held);
    return tiles;
}

void ab_operators_limit_arrivals(ab_operators *self, ab_operator_turn turn)
{
    ab_flows *flows = &self->arrivals[turn];
    const double most = (double)ab_divide_up(self->chip.memory_bytes, AB_ROUND_MEMORY_DIVISOR);
    for (size_t t = 0; t < flows->received.tiles.count; t++) {
        const double bytes = flows->received.values[flows->received.tiles.items[t]];
        flows->rounds = AB_MAX(flows->rounds, ab_whole_count(bytes / most));
    }
}

/* ---- Phases ---- */

static double arriving_bytes(const ab_operators *self, ab_operator_turn turn, uint32_t tile)
{
    return self->arrivals[turn].received.values[tile] / (double)self->arrivals[turn].rounds;
}

static void add_temporary(ab_ipu_plan *plan, const char *name, uint32_t tile, double bytes)
{
    if (!(bytes > 0))
        return;
    const uint32_t made =
        ab_plan_temporary(plan, name, tile, ab_round_up(ab_whole_count(bytes), AB_WORD_BYTES));
    plan->allocations.items[made].is_exchanged = true;
}

/* Arranged operands are gone before there are partial results, and operands before partial results arrive.
 * Results that need no more work arrive in place. */
static void add_temporaries(ab_operators *self)
{
    ab_tile_tally *users = self->scratch;
    const ab_tile_tally *uses[] = {
        &self->arranged_bytes, &self->partial_bytes, &self->arrivals[AB_TURN_WORK].received,
        &self->arrivals[AB_TURN_COMBINE].received, &self->arrivals[AB_TURN_FINISH].received};
    for (size_t u = 0; u < AB_COUNT_OF(uses); u++)
        for (size_t t = 0; t < uses[u]->tiles.count; t++)
            ab_tile_tally_add(users, uses[u]->tiles.items[t], 1);
    for (size_t t = 0; t < users->tiles.count; t++) {
        const uint32_t tile = users->tiles.items[t];
        const double arranged =
            self->arranged_bytes.values[tile] / (double)self->arrivals[AB_TURN_WORK].rounds;
        const double partials = self->partial_bytes.values[tile];
        const double operands = arriving_bytes(self, AB_TURN_WORK, tile) + AB_MAX(arranged - partials, 0);
        const double results =
            arriving_bytes(self, AB_TURN_COMBINE, tile) +
            (self->cycles[AB_TURN_FINISH].values[tile] > 0 ? arriving_bytes(self, AB_TURN_FINISH, tile) : 0);
        add_temporary(self->planner->plan, "partial results", tile, partials);
        add_temporary(self->planner->plan,
                      operands >= results ? "operands received" : "partial results received", tile,
                      AB_MAX(operands, results));
    }
    ab_tile_tally_clear(users);
    ab_tile_tally_clear(&self->arranged_bytes);
    ab_tile_tally_clear(&self->partial_bytes);
}

void ab_operators_finish(ab_operators *self)
{
    add_temporaries(self);
    for (ab_operator_turn turn = 0; turn < AB_TURNS; turn++) {
        const double launches = (double)self->arrivals[turn].rounds * ab_fitted_costs.launch;
        ab_flows_finish(&self->arrivals[turn]);
        ab_tile_tally *cycles = &self->cycles[turn];
        for (size_t t = 0; t < cycles->tiles.count; t++) {
            const uint32_t tile = cycles->tiles.items[t];
            ab_plan_load(self->planner, tile, ab_whole_count(launches + cycles->values[tile]));
            self->planner->state_bytes[tile] += self->planner->plan->parameters.operator_state_bytes;
        }
        if (cycles->tiles.count)
            ab_plan_phase(self->planner,
                          (ab_ipu_phase){.kind = turn == AB_TURN_ARRANGE ? AB_PHASE_COPY : AB_PHASE_COMPUTE,
                                         .is_fallback = self->is_guessed && turn != AB_TURN_ARRANGE});
        ab_tile_tally_clear(cycles);
    }
    self->is_guessed = false;
}
