/* Each question is a search forwards from its point, for an event that needs some element of the block.
 *
 * A probe carries a piece of the block along the linear order, from one event that touches it to the next. It
 * passes through every branch of a choice in turn, as if they all ran. An event that kills a part of the
 * piece divides it, and the rest goes on. The killed part has ended, unless the kill is in a branch that the
 * probe entered: then it goes on from the end of that branch, as the branch need not have run. If every
 * branch of a choice kills it, the choice does.
 *
 * At the end of a scope that it began in, a probe skips the other branches of a choice, or sends a detour
 * once more through a loop. At the end of its program, and where the host has control, the detour goes
 * through the whole line. Probes never go back otherwise, so the search ends with no need to mark where they
 * have been. */
#include "executable/liveness.h"

/* Work is counted in pieces made and in regions tried. Each question may do so much at each place. Beyond
 * that, it draws on a reserve for its variable, of so much for each of the variable's blocks and events.
 * Whether the variable is live between runs is asked only once, and has its own budget. */
enum { ALLOWANCE = 64, RESERVE = 16, BETWEEN_RUNS_BUDGET = 64 };

typedef struct probe {
    size_t tick, scope;
    size_t killed_through; /* its top entry in `kills`, plus 1 */
    bool is_detour;        /* it ends with its scope */
    bool has_yielded;      /* its piece has been sent between runs already */
    ab_block piece;        /* whose axes are the probe's */
    ab_axis axes[AB_MAX_AXES];
} probe;

/* A branch that kills a piece, as all before it in its choice do. The entries of nested choices form stacks.
 */
typedef struct killing_branch {
    size_t branch, below;
} killing_branch;

typedef struct variable_facts {
    enum { UNASKED, DEAD, LIVE } between_runs;
    int64_t spent; /* of its reserve */
} variable_facts;

struct ab_liveness {
    ab_history history;
    variable_facts *variables;

    /* Of the question in hand. */
    AB_ARRAY(probe) probes;
    AB_ARRAY(killing_branch) kills;
    int64_t budget;
    bool lasts_between_runs; /* some of its variable does */
};

static const probe between_runs = {.is_detour = true, .has_yielded = true};

/* Starts a probe like `model` with a piece. Returns whether the budget lasts. */
static bool launch(ab_liveness *self, const probe *model, const ab_block *piece)
{
    AB_PUSH(&self->probes, *model);
    probe *added = &self->probes.items[self->probes.count - 1];
    added->piece = *piece;
    for (uint32_t d = 0; d < piece->rank; d++)
        added->axes[d] = piece->axes[d];
    return --self->budget >= 0;
}

static void yield(ab_liveness *self, probe *at)
{
    if (!at->has_yielded && self->lasts_between_runs)
        launch(self, &between_runs, &at->piece);
    at->has_yielded = true;
}

/* Moves a probe whose piece is killed at its tick to where the piece may still be. Returns false if nowhere.
 */
static bool bypass_kill(ab_liveness *self, probe *at)
{
    const ab_scope *scopes = self->history.order.scopes.items;
    const size_t moment = at->tick / 2;
    const killing_branch *kills = self->kills.items;
    while (at->killed_through && scopes[scopes[kills[at->killed_through - 1].branch].parent].end <= moment)
        at->killed_through = kills[at->killed_through - 1].below;

    for (size_t branch = scopes[self->history.order.moments.items[moment].scope].branch; branch > at->scope;
         branch = scopes[scopes[branch].parent].branch) {
        const bool follows_kill =
            at->killed_through && kills[at->killed_through - 1].branch == scopes[branch].previous;
        const bool all_have_killed = follows_kill || scopes[branch].previous == AB_ABSENT;
        if (follows_kill)
            at->killed_through = kills[at->killed_through - 1].below;
        if (all_have_killed && scopes[branch].is_last)
            continue;
        if (all_have_killed) {
            AB_PUSH(&self->kills, (killing_branch){branch, at->killed_through});
            at->killed_through = self->kills.count;
        }
        at->tick = ab_tick_of(scopes[branch].end, false);
        return true;
    }
    return false;
}

typedef struct division {
    ab_liveness *liveness;
    const probe *spared, *killed; /* the second is NULL if those pieces have ended */
} division;

static bool launch_spared(void *context, const ab_block *piece)
{
    const division *self = context;
    return launch(self->liveness, self->spared, piece);
}

static bool launch_killed(void *context, const ab_block *piece)
{
    const division *self = context;
    return self->killed ? launch(self->liveness, self->killed, piece) : --self->liveness->budget >= 0;
}

static void divide(ab_liveness *self, const probe *at, const ab_block *region)
{
    probe killed = *at;
    division parts = {self, at, bypass_kill(self, &killed) ? &killed : NULL};
    if (region)
        ab_block_divide(&at->piece, region, launch_killed, launch_spared, &parts);
    else
        launch_killed(&parts, &at->piece);
}

/* Takes a probe out of the scope whose end it has reached. Returns false if it ends there. */
static bool leave_scope(ab_liveness *self, probe *at)
{
    const ab_scope *scopes = self->history.order.scopes.items, *scope = &scopes[at->scope];
    if (at->is_detour)
        return false;
    if (scope->parent == 0) {
        yield(self, at);
        return false;
    }
    if (scope->kind == AB_SCOPE_LOOP)
        launch(self,
               &(probe){ab_tick_of(scope->begin, false), at->scope, .is_detour = true,
                        .has_yielded = at->has_yielded},
               &at->piece);
    else
        scope = &scopes[scope->parent];
    at->tick = ab_tick_of(scope->end, false);
    at->scope = scope->parent;
    return true;
}

/* Takes a probe as far as its next event. Returns whether that needs the piece. */
static bool advance(ab_liveness *self, probe *at)
{
    const ab_linear_order *order = &self->history.order;
    ab_encounter next;
    do {
        const size_t end = ab_tick_of(order->scopes.items[at->scope].end, false);
        next = ab_history_next(&self->history, &at->piece, at->tick, end, &self->budget);
        if (self->budget < 0 || (next.event.effect && !next.event.effect->kills))
            return true;
        if (order->moments.items[ab_divide_up(next.event.tick, 2)].yields_before >
            order->moments.items[ab_divide_up(at->tick, 2)].yields_before)
            yield(self, at);
        at->tick = next.event.tick;
    } while (!next.event.effect && leave_scope(self, at));
    if (next.event.effect)
        divide(self, at, next.region);
    return false;
}

static bool search(ab_liveness *self, const probe *start, const ab_block *block, int64_t budget)
{
    self->probes.count = self->kills.count = 0;
    self->budget = budget;
    launch(self, start, block);
    while (self->probes.count > 0 && self->budget >= 0) {
        probe at = self->probes.items[--self->probes.count];
        at.piece.axes = at.axes;
        if (advance(self, &at))
            return true;
    }
    return self->budget < 0;
}

/* ---- Questions ---- */

static int64_t size_of(const ab_liveness *self, uint32_t variable)
{
    const ab_variable_history *history = &self->history.variables[variable];
    return (int64_t)(1 + history->block_count + history->event_count);
}

static ab_block whole_of(const ab_liveness *self, uint32_t variable, ab_axis *axis)
{
    *axis = (ab_axis){(int64_t)self->history.executable->variables.items[variable].count, 1, 1};
    return (ab_block){variable, axis->extent > 1, 0, 0, axis};
}

bool ab_is_live_between_runs(ab_liveness *liveness, uint32_t variable)
{
    variable_facts *facts = &liveness->variables[variable];
    if (facts->between_runs == UNASKED) {
        ab_axis axis;
        const ab_block whole = whole_of(liveness, variable, &axis);
        const bool is_live =
            liveness->history.variables[variable].is_opaque ||
            search(liveness, &between_runs, &whole, BETWEEN_RUNS_BUDGET * size_of(liveness, variable));
        facts->between_runs = is_live ? LIVE : DEAD;
    }
    return facts->between_runs == LIVE;
}

static bool is_live_from(ab_liveness *self, size_t tick, size_t scope, const ab_block *block,
                         int64_t allowance)
{
    if (self->history.variables[block->variable].is_opaque)
        return true;
    self->lasts_between_runs = ab_is_live_between_runs(self, block->variable);
    variable_facts *facts = &self->variables[block->variable];
    const int64_t reserve = AB_MAX(RESERVE * size_of(self, block->variable) - facts->spent, 0);
    const bool is_live = search(self, &(probe){.tick = tick, .scope = scope}, block, allowance + reserve);
    facts->spent += AB_MAX(reserve - self->budget, 0);
    return is_live;
}

bool ab_is_block_live_after(ab_liveness *liveness, size_t step, const ab_block *block)
{
    const ab_step_places *places = &liveness->history.order.steps[step];
    for (const ab_point *point = places->exits; point < places->exits + places->exit_count; point++)
        if (is_live_from(liveness, ab_tick_of(point->moment, false), point->scope, block, ALLOWANCE))
            return true;
    return places->is_opaque;
}

bool ab_is_view_live_after(ab_liveness *liveness, size_t step, const ab_view *view)
{
    for (size_t b = 0; b < view->block_count; b++)
        if (ab_is_block_live_after(liveness, step, &view->blocks[b]))
            return true;
    return false;
}

/* A variable has few events or a large reserve, so this needs no allowance. */
bool ab_is_live_before(ab_liveness *liveness, ab_event event)
{
    ab_axis axis;
    const ab_block whole = whole_of(liveness, event.effect->variable, &axis);
    return is_live_from(liveness, event.tick, liveness->history.order.moments.items[event.tick / 2].scope,
                        &whole, 0);
}

const ab_history *ab_liveness_history(const ab_liveness *liveness)
{
    return &liveness->history;
}

ab_liveness *ab_liveness_find(const abele_executable *executable, ab_output_rule rule, const bool *may_fail)
{
    ab_liveness *self = AB_NEW(ab_liveness, 1);
    self->history = ab_history_of(executable, rule, may_fail);
    self->variables = AB_NEW(variable_facts, executable->variables.count);
    return self;
}

void ab_liveness_destroy(ab_liveness *liveness)
{
    ab_history_free(&liveness->history);
    free(liveness->variables);
    free(liveness->probes.items);
    free(liveness->kills.items);
    free(liveness);
}
