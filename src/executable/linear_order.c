#include "executable/linear_order.h"

/* The line may weigh this much, and this many times as much as the steps do with one place each. */
enum { FREE_WEIGHT = 1 << 21, MOST_PLACES = 64 };

typedef struct builder {
    const abele_executable *executable;
    const bool *may_fail; /* by step, or NULL */
    bool *has_stops;      /* by step */
    ab_linear_order order;
    size_t scope, last_closed, yields;
} builder;

static void add_moment(builder *self, size_t step, bool yields)
{
    AB_PUSH(&self->order.moments, (ab_moment){step, self->scope, self->yields});
    self->yields += yields;
}

static bool enter(void *context, size_t step)
{
    builder *self = context;
    const bool is_opaque = self->order.steps[step].is_opaque;
    if (is_opaque || self->has_stops[step])
        add_moment(self, AB_ABSENT, true);
    return !is_opaque;
}

static void act(void *context, size_t step)
{
    builder *self = context;
    const abele_executable *executable = self->executable;
    ab_step_places *places = &self->order.steps[step];
    places->acts[places->act_count++] = self->order.moments.count;
    add_moment(self, step,
               step < executable->steps.count && (ab_step_yields_to_host(&executable->steps.items[step]) ||
                                                  (self->may_fail && self->may_fail[step])));
}

static void leave(void *context, size_t step)
{
    builder *self = context;
    ab_step_places *places = &self->order.steps[step];
    places->exits[places->exit_count++] = (ab_point){self->order.moments.count, self->scope};
    if (self->has_stops[step])
        add_moment(self, AB_ABSENT, true);
}

static void open_scope(void *context, ab_scope_kind kind)
{
    builder *self = context;
    ab_scope *scopes = self->order.scopes.items;
    const size_t number = self->order.scopes.count;
    ab_scope scope = {kind, true, self->order.moments.count, 0, self->scope, AB_ABSENT, number};
    if (kind != AB_SCOPE_BRANCH) {
        scope.branch = number ? scopes[self->scope].branch : AB_ABSENT;
    } else if (number > self->scope + 1) {
        scope.previous = self->last_closed;
        scopes[scope.previous].is_last = false;
    }
    AB_PUSH(&self->order.scopes, scope);
    self->scope = number;
}

static void close_scope(void *context)
{
    builder *self = context;
    ab_scope *scope = &self->order.scopes.items[self->scope];
    scope->end = self->order.moments.count;
    self->last_closed = self->scope;
    self->scope = scope->parent;
}

static void make_room(builder *self, const uint64_t *places, const size_t *weights)
{
    const size_t count = self->executable->steps.count;
    double total = 0, allowed = FREE_WEIGHT;
    for (size_t s = 0; s < count; s++) {
        const double weight = (double)(1 + weights[s] + self->executable->steps.items[s].child_count);
        total += weight * (double)places[s];
        allowed += weight * (double)MOST_PLACES;
    }

    ab_arena *arena = &self->order.arena;
    ab_step_places *steps = self->order.steps = AB_ARENA_NEW(arena, ab_step_places, count + 1);
    for (size_t s = 0; s < count; s++) {
        steps[s].is_opaque = total > allowed && places[s] > MOST_PLACES;
        const size_t room = steps[s].is_opaque ? 0 : places[s];
        const size_t acts_in_each = self->executable->steps.items[s].kind == AB_STEP_WHILE ? 2 : 1;
        steps[s].acts = AB_ARENA_NEW(arena, size_t, room * acts_in_each);
        steps[s].exits = AB_ARENA_NEW(arena, ab_point, room);
    }
    steps[count].acts = AB_ARENA_NEW(arena, size_t, 1);
}

static bool *find_stops(const abele_executable *executable, const bool *may_fail)
{
    bool *has_stops = AB_NEW(bool, executable->steps.count);
    for (size_t s = 0; may_fail && executable->replica_count > 1 && s < executable->steps.count; s++) {
        const ab_step *step = &executable->steps.items[s];
        has_stops[s] = may_fail[s];
        for (size_t c = 0; c < step->child_count; c++)
            has_stops[s] |= has_stops[step->children[c]];
    }
    return has_stops;
}

ab_linear_order ab_linear_order_of(const abele_executable *executable, const uint64_t *places,
                                   const size_t *weights, const bool *may_fail)
{
    static const ab_walker walker = {enter, act, leave, open_scope, close_scope};
    builder self = {executable, may_fail, find_stops(executable, may_fail), .scope = AB_ABSENT};
    make_room(&self, places, weights);
    open_scope(&self, AB_SCOPE_CHOICE);
    open_scope(&self, AB_SCOPE_BRANCH);
    act(&self, executable->steps.count);
    close_scope(&self);
    for (size_t p = 0; p < executable->programs.count; p++) {
        open_scope(&self, AB_SCOPE_BRANCH);
        ab_walk_steps(executable, executable->programs.items[p], &walker, &self);
        close_scope(&self);
    }
    close_scope(&self);
    add_moment(&self, AB_ABSENT, false);
    self.order.moments.count--;
    free(self.has_stops);
    return self.order;
}

void ab_linear_order_free(ab_linear_order *order)
{
    free(order->moments.items);
    free(order->scopes.items);
    ab_arena_free(&order->arena);
}
