/* Removes the copies from a loop that ends each iteration by copying the new array over the old.
 *
 * The two variables exchange their memory instead: later steps are renamed, and the loop is unrolled until
 * every variable has its own memory again. The first few iterations and the last one run as they were
 * written. rotation.c says why the values are then the same. No step of the loop may fail, so nothing sees
 * them before it is over. */
#include "base/log.h"
#include "optimise/renaming.h"
#include "optimise/rotation_chains.h"
#include "optimise/rotation_twins.h"

#include <string.h>

enum {
    LONGEST_PERIOD = 6,
    /* Those that run as they were written are passes over memory, which fewer would not repay. */
    FEWEST_ITERATIONS = 16,
    FEWEST_WITH_TWINS = 32,
    /* Each loop that gets twins takes time for every variable. */
    MOST_LOOPS_WITH_TWINS = 64,
    /* The copies must move one element for so many that the rest of the loop touches. */
    LEAST_SHARE = 32,
    BYTES_PER_NS = 16
};

typedef AB_ARRAY(ab_move) move_list;

typedef struct rotator {
    ab_loop_chains found;
    uint32_t (*homes)[AB_MOST_LINKS + 1]; /* by chain and level: the variable whose memory it now has */
    uint32_t time;
    size_t loops_with_twins;
    bool has_changed;
} rotator;

static void add_moves(const rotator *self, move_list *moves, const ab_element_set *elements, uint32_t from,
                      uint32_t to)
{
    for (size_t r = 0; r < elements->regions.count; r++) {
        ab_move move = {
            ab_block_keep(&elements->regions.items[r].block, &self->found.program->executable.arena), to};
        move.source.variable = from;
        AB_PUSH(moves, move);
    }
}

/* Adds a step whose time counts as that of one of the loop's copies, and empties `moves`. */
static void add_copy(const rotator *self, ab_step_list *steps, size_t time, move_list *moves)
{
    if (moves->count)
        AB_PUSH(steps, ab_replace_by_copy(self->found.program, self->found.loop->steps[time], moves->count,
                                          moves->items));
    free(moves->items);
    *moves = (move_list){0};
}

/* ---- The unrolled loop ---- */

static uint32_t home_of(const void *context, uint32_t variable)
{
    const rotator *self = context;
    const ab_chain_member *member = &self->found.members[variable];
    if (!member->chain)
        return variable;
    const ab_chain *chain = &self->found.chains.items[member->chain - 1];
    const bool is_bypassed =
        member->level == 0 && self->time > chain->links->last && self->time < chain->bypass_end;
    return self->homes[member->chain - 1][is_bypassed ? 1 : member->level];
}

/* Adds what must still be copied, if a link from the variable ends at the step in hand. */
static void exchange(rotator *self, uint32_t variable, move_list *moves)
{
    const ab_chain_member *member = &self->found.members[variable];
    if (!member->chain || !member->next)
        return;
    const ab_chain *chain = &self->found.chains.items[member->chain - 1];
    if (chain->links[member->level].last != self->time)
        return;
    uint32_t *homes = &self->homes[member->chain - 1][member->level];
    const uint32_t from = homes[0], to = homes[1];
    add_moves(self, moves, &chain->still_copied, from, to);
    if (chain->rim_reader == member->level)
        add_moves(self, moves, &chain->written_rim, from, to);
    if (chain->rim_reader == member->level + 1)
        add_moves(self, moves, &chain->written_rim, to, from);
    homes[0] = to;
    homes[1] = from;
}

static void unroll_step(rotator *self, ab_step_list *steps)
{
    ab_optimised *program = self->found.program;
    const size_t number = self->found.loop->steps[self->time];
    const ab_step step = *ab_step_at(program, number);
    const ab_variable_uses uses = ab_uses_of(program, number);
    const ab_renaming renaming = {home_of, self};
    bool is_affected = false;
    for (size_t u = 0; u < uses.count; u++)
        is_affected |= self->found.members[uses.items[u].variable].chain != 0;
    if (is_affected && step.kind == AB_STEP_WRITE_UNDEF)
        return;
    if (!is_affected || step.kind != AB_STEP_COPY) {
        AB_PUSH(steps, ab_step_renamed(program, number, renaming));
        return;
    }
    move_list moves = {0};
    for (const ab_move *move = step.moves; move < step.moves + step.move_count; move++)
        if (!ab_chain_of_move(&self->found, move))
            AB_PUSH(&moves, ab_move_renamed(*move, renaming));
    add_copy(self, steps, self->time, &moves);
    for (size_t u = 0; u < uses.count; u++)
        exchange(self, uses.items[u].variable, &moves);
    add_copy(self, steps, self->time, &moves);
}

static ab_step_list unroll(rotator *self)
{
    ab_step_list steps = {0};
    self->homes = ab_alloc(self->found.chains.count, sizeof *self->homes);
    for (size_t c = 0; c < self->found.chains.count; c++)
        memcpy(self->homes[c], self->found.chains.items[c].variables, sizeof *self->homes);
    for (size_t turn = 0; turn < self->found.period; turn++)
        for (self->time = 0; self->time < self->found.loop->step_count; self->time++)
            unroll_step(self, &steps);
    free(self->homes);
    return steps;
}

/* ---- Rims ---- */

/* Gives the moves consecutive places from `*place` on. */
static void pack_places(ab_move *moves, size_t count, int64_t *place, ab_arena *arena)
{
    for (ab_block *block; count-- > 0; *place += ab_block_count(block)) {
        block = &moves++->source;
        ab_axis *axes = AB_ARENA_COPY(arena, block->axes, block->rank);
        for (int64_t d = block->rank, span = 1; d-- > 0; span *= axes[d].extent)
            axes[d].place_stride = span;
        block->axes = axes;
        block->place = *place;
    }
}

static void lend_rims(rotator *self, const ab_chain *chain, ab_step_list *before, ab_step_list *after)
{
    ab_optimised *program = self->found.program;
    ab_arena *arena = &program->executable.arena;
    const uint32_t store =
        ab_add_private_variable(program, "rims", program->executable.variables.items[*chain->variables].type,
                                chain->link_count * chain->rim_count, 0);
    move_list saved = {0}, lent = {0}, restored = {0};
    for (size_t l = 0; l <= chain->link_count; l++)
        if (l != chain->rim_reader) {
            add_moves(self, &saved, &chain->rim, chain->variables[l], store);
            add_moves(self, &lent, &chain->rim, chain->variables[chain->rim_reader], chain->variables[l]);
        }
    pack_places(saved.items, saved.count, &(int64_t){0}, arena);
    for (size_t m = 0; m < saved.count; m++)
        AB_PUSH(&restored,
                (ab_move){ab_move_destination(&saved.items[m], AB_ARENA_NEW(arena, ab_axis, AB_MAX_AXES)),
                          saved.items[m].source.variable});
    add_copy(self, before, chain->links->last, &saved);
    add_copy(self, before, chain->links->last, &lent);
    add_copy(self, after, chain->links->last, &restored);
}

/* ---- The loop ---- */

/* The most times that the body may be unrolled and still be blocked in time. */
static size_t longest_period(const ab_optimised *program, const ab_stretch *loop)
{
    size_t computing = 0;
    for (size_t s = 0; s < loop->step_count; s++) {
        const ab_step_kind kind = ab_step_at(program, loop->steps[s])->kind;
        if (ab_step_may_fail(program, loop->steps[s]))
            return 0;
        computing += kind == AB_STEP_EXECUTE || kind == AB_STEP_KERNEL;
    }
    return AB_MIN(AB_MOST_SETS_IN_WINDOW / AB_MAX(computing, 1), LONGEST_PERIOD);
}

static bool would_pay(const ab_loop_chains *found)
{
    double count = 0, bytes = 0;
    for (size_t c = 0; c < found->chains.count; c++) {
        const ab_chain *chain = &found->chains.items[c];
        const double saved = (double)(chain->link_count * chain->saved_count);
        count += saved;
        bytes += saved *
                 (double)abele_type_size(found->program->executable.variables.items[*chain->variables].type);
    }
    return count > 0 && count * (double)LEAST_SHARE >= found->touched &&
           bytes / (double)BYTES_PER_NS * (double)found->loop->repeats * found->loop->frequency >=
               found->program->aim.compile_above_ns;
}

/* Leaves the list empty. */
static ab_stretch stretch_of(ab_optimised *program, ab_step_list *steps, uint64_t repeats)
{
    const ab_stretch stretch = {steps->count,
                                AB_ARENA_COPY(&program->executable.arena, steps->items, steps->count),
                                .repeats = repeats};
    free(steps->items);
    *steps = (ab_step_list){0};
    return stretch;
}

/* Gives five parts, as ab_is_bracket has them. The last ends with the steps of `exit`. */
static size_t rotate(rotator *self, ab_step_list exit, ab_stretch *parts)
{
    const ab_loop_chains *found = &self->found;
    const ab_stretch *loop = found->loop;
    ab_step_list before = {0}, body = unroll(self), after = {0}, last = {0};
    size_t lead = 0;
    for (const ab_chain *chain = found->chains.items; chain < found->chains.items + found->chains.count;
         chain++) {
        lead = AB_MAX(lead, chain->link_count);
        if (chain->rim_count)
            lend_rims(self, chain, &before, &after);
    }
    for (size_t s = 0; s < loop->step_count; s++)
        AB_PUSH(&last, loop->steps[s]);
    for (size_t s = 0; s < exit.count; s++)
        AB_PUSH(&last, exit.items[s]);
    const uint64_t rounds = (loop->repeats - lead - 1) / found->period;
    parts[0] =
        (ab_stretch){loop->step_count, loop->steps, .repeats = loop->repeats - 1 - rounds * found->period};
    parts[1] = stretch_of(found->program, &before, 1);
    parts[2] = stretch_of(found->program, &body, rounds);
    parts[3] = stretch_of(found->program, &after, 1);
    parts[4] = stretch_of(found->program, &last, 1);
    ab_log(AB_LOG_INFO, "a loop is unrolled %zu times so that '%s' need not be copied, nor %zu more like it",
           found->period, found->program->executable.variables.items[*found->chains.items->variables].name,
           found->chains.count - 1);
    self->has_changed = true;
    return 5;
}

static bool all_twins_rotate(ab_loop_chains *found, const ab_twins *twins)
{
    for (size_t t = 0; t < twins->twins.count; t++)
        if (!found->members[twins->twins.items[t]].chain)
            return false;
    for (size_t b = 0; b < twins->bare.count; b++)
        if (ab_may_be_held(found, (uint32_t)twins->bare.items[b]))
            return false;
    return true;
}

static size_t rotate_with_twins(rotator *self, const ab_stretch *loop, size_t longest, ab_stretch *parts)
{
    ab_optimised *program = self->found.program;
    ab_twins twins;
    size_t count = 0;
    if (ab_twins_make(program, loop, &twins)) {
        const ab_stretch body = stretch_of(program, &twins.body, loop->repeats);
        const ab_stretch moved = {body.step_count, body.steps, body.repeats, loop->frequency};
        ab_loop_chains_find(&self->found, &moved, longest);
        if (all_twins_rotate(&self->found, &twins) && would_pay(&self->found)) {
            parts[0] = stretch_of(program, &twins.entry, 1);
            count = 1 + rotate(self, twins.exit, parts + 1);
        }
        ab_loop_chains_clear(&self->found);
    }
    self->loops_with_twins += twins.twins.count > 0;
    ab_twins_free(&twins);
    return count;
}

static size_t split_loop(void *context, const ab_stretch *loop, ab_stretch parts[AB_MOST_STRETCH_PARTS])
{
    rotator *self = context;
    const size_t longest = loop->repeats < FEWEST_ITERATIONS ? 0 : longest_period(self->found.program, loop);
    if (longest < 2)
        return 0;
    size_t count = loop->repeats >= FEWEST_WITH_TWINS && self->loops_with_twins < MOST_LOOPS_WITH_TWINS
                       ? rotate_with_twins(self, loop, longest, parts)
                       : 0;
    if (count)
        return count;
    ab_loop_chains_find(&self->found, loop, longest);
    count = would_pay(&self->found) ? rotate(self, (ab_step_list){0}, parts) : 0;
    ab_loop_chains_clear(&self->found);
    return count;
}

void ab_rotate_loops(ab_optimised *program)
{
    rotator self = {.found.program = program};
    ab_split_loops(program, split_loop, &self);
    free(self.found.members);
    free(self.found.may_be_held);
    if (self.has_changed) /* most halos that follow a variable about are about to be overwritten */
        ab_prune_dead_steps(program);
}
