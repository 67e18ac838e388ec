#include "optimise/rotation_chains.h"

#include "base/log.h"
#include "optimise/rotation_twins.h"

/* So many cuts may be made in a loop, and so many more for each block of a chain. */
enum { FREE_CUTS = 4096, CUTS_PER_BLOCK = 64 };

static const ab_variable *variable_at(const ab_loop_chains *self, uint32_t variable)
{
    return &self->program->executable.variables.items[variable];
}

/* ---- Links ---- */

ab_chain *ab_chain_of_move(const ab_loop_chains *self, const ab_move *move)
{
    const ab_chain_member *from = &self->members[move->source.variable];
    return from->chain && from->next == move->destination + 1 && ab_move_keeps_offsets(self->program, move)
               ? &self->chains.items[from->chain - 1]
               : NULL;
}

/* Links each pair of which half is copied, unless one is taken already. Returns the sources. */
static ab_step_list find_links(ab_loop_chains *self)
{
    ab_step_list sources = {0};
    ab_table counts = {0};
    for (size_t s = 0; s < self->loop->step_count; s++) {
        const ab_step *step = ab_step_at(self->program, self->loop->steps[s]);
        for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++) {
            const uint32_t pair[] = {step->moves[m].source.variable, step->moves[m].destination};
            if (self->members[pair[0]].next || self->members[pair[1]].previous ||
                !ab_move_keeps_offsets(self->program, &step->moves[m]))
                continue;
            size_t *count = ab_table_slot(&counts, pair, sizeof pair);
            *count = (*count == AB_ABSENT ? 0 : *count) + (size_t)ab_block_count(&step->moves[m].source);
            if (2 * *count < variable_at(self, pair[0])->count)
                continue;
            self->members[pair[0]].next = pair[1] + 1;
            self->members[pair[1]].previous = pair[0] + 1;
            AB_PUSH(&sources, pair[0]);
        }
    }
    ab_table_free(&counts);
    return sources;
}

/* A longer chain ends early, and its other copies are like any steps. */
static void add_chain(ab_loop_chains *self, uint32_t head)
{
    ab_chain chain = {.variables = {head}, .count = variable_at(self, head)->count};
    for (uint32_t level = 0;; level++) {
        ab_chain_member *member = &self->members[chain.variables[level]];
        member->chain = (uint32_t)self->chains.count + 1;
        member->level = level;
        member->next = level == AB_MOST_LINKS ? 0 : member->next;
        if (!member->next)
            break;
        chain.links[level].first = UINT32_MAX;
        chain.variables[++chain.link_count] = member->next - 1;
    }
    AB_PUSH(&self->chains, chain);
}

/* ---- What else the loop does with them ---- */

/* Whether two vertices that take turns do what one would. */
static bool can_be_cloned(const ab_vertex_type *type)
{
    for (size_t f = 0; f < type->field_count; f++)
        if (type->fields[f].role == ABELE_STATE && (!type->writes || type->writes[f]))
            return false;
    return true;
}

static const char *obstacle_in(const ab_loop_chains *self, size_t number)
{
    const abele_executable *executable = &self->program->executable;
    const ab_step *step = ab_step_at(self->program, number);
    for (size_t v = 0; step->kind == AB_STEP_EXECUTE && v < executable->sets.items[step->index].vertex_count;
         v++)
        if (!can_be_cloned(
                &executable->vertex_types.items[executable->sets.items[step->index].vertices[v].type]))
            return "a compute set that uses it may change its vertices' state";
    return ab_optimised_is_kept(self->program, number) ? "it holds a layer's weights" : NULL;
}

static bool note_held(void *may_be_held, const ab_block *block, ab_use use)
{
    (void)use;
    return ((bool *)may_be_held)[block->variable] = true;
}

static void find_held_variables(ab_loop_chains *self)
{
    const abele_executable *executable = &self->program->executable;
    self->given_count = executable->variables.count;
    self->may_be_held = AB_NEW(bool, self->given_count);
    for (size_t s = 0; s < executable->sets.count; s++)
        for (size_t v = 0; v < executable->sets.items[s].vertex_count; v++) {
            const ab_vertex *vertex = &executable->sets.items[s].vertices[v];
            const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
            if (type->keeps_pointers || type->traits & AB_TRAIT_GLOBALS)
                ab_vertex_footprint(executable, vertex, note_held, self->may_be_held);
        }
}

bool ab_may_be_held(ab_loop_chains *self, uint32_t variable)
{
    if (!self->may_be_held)
        find_held_variables(self);
    return variable < self->given_count && self->may_be_held[variable];
}

static void note_variables(ab_loop_chains *self)
{
    for (size_t s = 0; s < self->loop->step_count; s++) {
        const char *obstacle = obstacle_in(self, self->loop->steps[s]);
        const ab_variable_uses uses = ab_uses_of(self->program, self->loop->steps[s]);
        for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++) {
            ab_chain_member *member = &self->members[use->variable];
            member->is_written |= use->is_written;
            member->obstacle = ab_may_be_held(self, use->variable) ? "a vertex may keep a pointer into it"
                               : obstacle                          ? obstacle
                                                                   : member->obstacle;
        }
    }
}

/* Whether the vertex writes the same elements of an Output all through the loop, and reads none. */
static bool is_steady(const ab_loop_chains *self, const ab_vertex_type *type, const ab_vertex *vertex,
                      size_t field)
{
    if (!type->deciders || type->deciders[field] & AB_DECIDED_ELSEWHERE ||
        type->traits & (AB_TRAIT_RANDOM | AB_TRAIT_WAITS))
        return false;
    for (size_t f = 0; f < type->field_count; f++)
        for (size_t b = 0; type->deciders[field] >> f & 1 && b < vertex->fields[f].view.block_count; b++)
            if (self->members[vertex->fields[f].view.blocks[b].variable].is_written)
                return false;
    return true;
}

typedef struct recorder {
    ab_loop_chains *found;
    uint32_t time;
} recorder;

static bool note_access(void *context, const ab_block *block, ab_use use)
{
    const recorder *self = context;
    ab_loop_chains *found = self->found;
    const ab_chain_member *member = &found->members[block->variable];
    found->touched += use == AB_USE_DISCARD ? 0 : (double)ab_block_count(block);
    if (!member->chain || use == AB_USE_DISCARD)
        return true;
    found->cutter.budget += CUTS_PER_BLOCK;
    AB_PUSH(&found->chains.items[member->chain - 1].accesses,
            (ab_chain_access){ab_block_keep(block, &found->cutter.arena), member->level, self->time, use});
    return true;
}

static void note_set(recorder *self, const ab_compute_set *set)
{
    for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++) {
        const ab_vertex_type *type = &self->found->program->executable.vertex_types.items[vertex->type];
        for (size_t f = 0; f < type->field_count; f++) {
            const ab_use use = ab_field_use(type, vertex, f);
            ab_view_footprint(&vertex->fields[f].view,
                              use == AB_USE_OUTPUT && !is_steady(self->found, type, vertex, f) ? AB_USE_UPDATE
                                                                                               : use,
                              note_access, self);
        }
    }
}

static void note_move(recorder *self, const ab_move *move)
{
    ab_chain *chain = ab_chain_of_move(self->found, move);
    if (!chain) {
        ab_move_footprint(move, note_access, self);
        return;
    }
    struct ab_link *link = &chain->links[self->found->members[move->source.variable].level];
    link->first = AB_MIN(link->first, self->time);
    link->last = self->time;
    self->found->cutter.budget += CUTS_PER_BLOCK;
    ab_elements_add(&self->found->cutter, &link->copied, &move->source, 0);
}

static void note_accesses(ab_loop_chains *self)
{
    const abele_executable *executable = &self->program->executable;
    for (recorder at = {self, 0}; at.time < self->loop->step_count; at.time++) {
        const ab_step *step = ab_step_at(self->program, self->loop->steps[at.time]);
        if (step->kind == AB_STEP_EXECUTE)
            note_set(&at, &executable->sets.items[step->index]);
        else if (step->kind != AB_STEP_COPY)
            ab_step_footprint(executable, step, note_access, &at);
        for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++)
            note_move(&at, &step->moves[m]);
    }
}

/* ---- All together ---- */

static const char *judge(ab_loop_chains *self, ab_chain *chain, size_t longest_period)
{
    for (size_t l = 0; l <= chain->link_count; l++)
        if (self->members[chain->variables[l]].obstacle)
            return self->members[chain->variables[l]].obstacle;
    size_t period = self->period;
    while (period % (chain->link_count + 1))
        period += self->period;
    if (period > longest_period)
        return "the loop would be too long once unrolled";
    const char *obstacle = ab_chain_examine(chain, self->loop->step_count, &self->cutter);
    self->period = obstacle ? self->period : period;
    return obstacle;
}

static void keep_sound_chains(ab_loop_chains *self, size_t longest_period)
{
    size_t kept = 0;
    const char *told = NULL;
    for (size_t c = 0; c < self->chains.count; c++) {
        ab_chain chain = self->chains.items[c];
        const char *obstacle = judge(self, &chain, longest_period);
        for (size_t l = 0; l <= chain.link_count; l++)
            self->members[chain.variables[l]].chain = obstacle ? 0 : (uint32_t)kept + 1;
        if (!obstacle) {
            self->chains.items[kept++] = chain;
            continue;
        }
        if (obstacle != told)
            ab_log(AB_LOG_INFO, "'%s' is copied in each iteration of a loop: %s",
                   variable_at(self, *chain.variables)->name, obstacle);
        told = obstacle;
        ab_chain_free(&chain);
    }
    self->chains.count = kept;
}

void ab_loop_chains_find(ab_loop_chains *self, const ab_stretch *loop, size_t longest_period)
{
    const size_t count = self->program->executable.variables.count;
    if (self->member_count < count) {
        free(self->members);
        self->member_count = count + count / 4;
        self->members = AB_NEW(ab_chain_member, self->member_count);
    }
    self->loop = loop;
    self->period = 1;
    self->touched = 0;
    self->cutter = (ab_cutter){.budget = FREE_CUTS};
    const ab_step_list sources = find_links(self);
    for (size_t s = 0; s < sources.count; s++)
        if (!self->members[sources.items[s]].previous)
            add_chain(self, (uint32_t)sources.items[s]);
    free(sources.items);
    if (self->chains.count == 0)
        return;
    note_variables(self);
    note_accesses(self);
    keep_sound_chains(self, longest_period);
}

void ab_loop_chains_clear(ab_loop_chains *self)
{
    for (size_t s = 0; s < self->loop->step_count; s++) {
        const ab_variable_uses uses = ab_uses_of(self->program, self->loop->steps[s]);
        for (size_t u = 0; u < uses.count; u++)
            self->members[uses.items[u].variable] = (ab_chain_member){0};
    }
    for (size_t c = 0; c < self->chains.count; c++)
        ab_chain_free(&self->chains.items[c]);
    free(self->chains.items);
    self->chains.items = NULL;
    self->chains.count = self->chains.capacity = 0;
    ab_arena_free(&self->cutter.arena);
}
