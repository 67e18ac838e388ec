/* A variable is killed by a stage that writes all of it, or by a WriteUndef of all of it. A kill is in force
 * until the end of the branch that it is in. Any other use needs the values from the latest kill in force, so
 * the variable lives from there to the use, and through every loop that has the use but not the kill.
 *
 * A use with no kill in force sees the values from load or from an earlier run, and the variable is then
 * always live, like those that the host can reach. */
#include "ipu/liveness.h"

#include "executable/footprint.h"
#include "tensor/region.h"

/* Shared subtrees can make the line exponentially long. Past this many uses, and this many more for each that
 * the plan spells out, every variable is always live. */
enum { FREE_USES = 1 << 21, MOST_REUSES = 64 };
#define VERY_MANY (UINT64_C(1) << 34) /* where counts saturate */

#define NOT_YET UINT64_MAX

typedef struct use {
    uint32_t variable;
    enum { NEEDS, OVERWRITES, DISCARDS } kind;
} use;

typedef AB_ARRAY(use) use_list;

typedef struct kill {
    uint64_t moment, branch_end;
    uint64_t life_begins; /* after a WriteUndef, that is left to the next use */
} kill;

typedef AB_ARRAY(kill) kill_stack;

typedef struct tally {
    uint64_t written;
    bool is_read, is_listed;
} tally;

typedef struct analysis {
    const ab_ipu_plan *plan;
    ab_lives lives;
    use_list *uses;          /* for each stage */
    uint64_t *lengths;       /* for each node, in moments */
    tally *tallies;          /* for each variable, in the stage in hand */
    kill_stack *kills;       /* for each variable: those in force, the latest last */
    AB_ARRAY(ab_span) loops; /* around the moment in hand, outermost first */
    uint64_t now;
    use_list *stage_uses; /* that are being tallied */
} analysis;

/* ---- What each stage uses ---- */

static bool tally_use(void *context, const ab_block *block, ab_use kind)
{
    analysis *self = context;
    tally *found = &self->tallies[block->variable];
    if (!found->is_listed)
        AB_PUSH(self->stage_uses, (use){block->variable, NEEDS});
    found->is_listed = true;
    found->is_read |= kind == AB_USE_READ || kind == AB_USE_UPDATE;
    found->written += (uint64_t)ab_block_count(block);
    self->lives.variables[block->variable].has_outputs |= kind == AB_USE_OUTPUT;
    return true;
}

static void settle_tallies(analysis *self, use_list *uses, bool is_write_undef)
{
    size_t kept = 0;
    for (size_t u = 0; u < uses->count; u++) {
        const uint32_t variable = uses->items[u].variable;
        tally *found = &self->tallies[variable];
        const bool is_whole =
            !found->is_read && found->written == self->plan->executable->variables.items[variable].count;
        if (is_whole || !is_write_undef)
            uses->items[kept++] = (use){variable, !is_whole ? NEEDS : is_write_undef ? DISCARDS : OVERWRITES};
        *found = (tally){0};
    }
    uses->count = kept;
}

/* The views of one step are used at one moment, so its first stage has the uses of them all. */
static void find_uses(analysis *self, const ab_ipu_node *node)
{
    const abele_executable *executable = self->plan->executable;
    for (size_t s = 0; s < (node->step ? node->stage_count > 0 : node->stage_count); s++) {
        const ab_ipu_stage *stage = &self->plan->stages.items[node->stages[s]];
        use_list *uses = &self->uses[node->stages[s]];
        if (uses->count > 0) /* another node has the stage too */
            continue;
        self->stage_uses = uses;
        for (size_t i = 0; i < stage->step_count; i++)
            if (stage->kind != AB_STEP_WRITE_UNDEF ||
                !ab_view_has_aliases(executable->steps.items[stage->steps[i]].views, NULL))
                ab_step_footprint(executable, &executable->steps.items[stage->steps[i]], tally_use, self);
        settle_tallies(self, uses, stage->kind == AB_STEP_WRITE_UNDEF);
    }
}

/* Finds the uses and lengths. Returns whether the line is short enough to walk. */
static bool measure(analysis *self)
{
    const ab_ipu_plan *plan = self->plan;
    uint64_t *weights = AB_NEW(uint64_t, plan->nodes.count), total = 0, allowed = FREE_USES;
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        find_uses(self, node);
        uint64_t weight = 1, length = node->stage_count;
        for (size_t s = 0; s < node->stage_count; s++)
            weight += 1 + self->uses[node->stages[s]].count;
        allowed += MOST_REUSES * (weight + node->child_count);
        for (size_t c = 0; c < node->child_count; c++)
            if (node->children[c] != AB_ABSENT) {
                weight += weights[node->children[c]];
                length += self->lengths[node->children[c]];
            }
        weights[n] = AB_MIN(weight, VERY_MANY);
        self->lengths[n] = AB_MIN(length, VERY_MANY);
    }
    for (size_t p = 0; p < plan->executable->programs.count; p++)
        total += plan->programs[p] == AB_ABSENT ? 0 : weights[plan->programs[p]];
    free(weights);
    return total < AB_MIN(allowed, VERY_MANY);
}

/* ---- Walking the line ---- */

/* No span so far begins after `span.last`. */
static void extend(ab_life *life, ab_span span)
{
    while (life->spans.count && life->spans.items[life->spans.count - 1].last + 1 >= span.first) {
        const ab_span last = life->spans.items[--life->spans.count];
        span = (ab_span){AB_MIN(span.first, last.first), AB_MAX(span.last, last.last)};
    }
    AB_PUSH(&life->spans, span);
}

/* The outermost loop that has the present moment but not the kill, or else the present moment. */
static ab_span reach_from(const analysis *self, const kill *from)
{
    for (size_t l = 0; l < self->loops.count; l++)
        if (self->loops.items[l].first > from->moment)
            return self->loops.items[l];
    return (ab_span){self->now, self->now};
}

static void note_use(analysis *self, use used, uint64_t branch_end)
{
    ab_life *life = &self->lives.variables[used.variable];
    kill_stack *kills = &self->kills[used.variable];
    const uint64_t ended_by = used.kind == NEEDS ? self->now : branch_end;
    while (kills->count && kills->items[kills->count - 1].branch_end <= ended_by)
        kills->count--;
    for (size_t k = 0; used.kind != DISCARDS && k < kills->count; k++)
        if (kills->items[k].life_begins == NOT_YET)
            kills->items[k].life_begins = reach_from(self, &kills->items[k]).first;

    if (used.kind != NEEDS) {
        AB_PUSH(kills, (kill){self->now, branch_end, used.kind == DISCARDS ? NOT_YET : self->now});
        if (used.kind == OVERWRITES)
            extend(life, (ab_span){self->now, self->now});
    } else if (kills->count) {
        const kill *latest = &kills->items[kills->count - 1];
        extend(life, (ab_span){latest->life_begins, reach_from(self, latest).last});
    } else {
        life->is_endless = true;
    }
}

static void walk_stages(analysis *self, const ab_ipu_node *node, uint64_t branch_end)
{
    for (size_t s = 0; s < node->stage_count; s++, self->now++) {
        const use_list *uses = &self->uses[node->stages[s]];
        extend(&self->lives.stages[node->stages[s]], (ab_span){self->now, self->now});
        for (size_t u = 0; u < uses->count; u++)
            if (!self->lives.variables[uses->items[u].variable].is_endless)
                note_use(self, uses->items[u], branch_end);
    }
}

static void walk(analysis *self, size_t index, uint64_t branch_end);

static void walk_branch(analysis *self, size_t index)
{
    if (index != AB_ABSENT)
        walk(self, index, self->now + self->lengths[index]);
}

static void walk(analysis *self, size_t index, uint64_t branch_end)
{
    if (index == AB_ABSENT)
        return;
    const ab_ipu_node *node = &self->plan->nodes.items[index];
    const ab_step_kind kind = node->step ? node->step->kind : AB_STEP_SEQUENCE;
    const bool is_loop = (node->repeats > 1 || kind == AB_STEP_WHILE) && self->lengths[index] > 0;
    if (is_loop)
        AB_PUSH(&self->loops, (ab_span){self->now, self->now + self->lengths[index] - 1});

    /* The children that always run come before the stages, and those that a predicate chooses come after. */
    const size_t certain = kind == AB_STEP_WHILE                          ? 1
                           : kind == AB_STEP_IF || kind == AB_STEP_SWITCH ? 0
                                                                          : node->child_count;
    for (size_t c = 0; c < certain; c++)
        walk(self, node->children[c], branch_end);
    walk_stages(self, node, branch_end);
    for (size_t c = certain; c < node->child_count; c++)
        walk_branch(self, node->children[c]);
    self->loops.count -= is_loop;
}

static void keep_for_host(ab_lives *lives, size_t count, const ab_host_handle *handles)
{
    for (size_t h = 0; h < count; h++)
        for (size_t b = 0; b < handles[h].view.block_count; b++)
            lives->variables[handles[h].view.blocks[b].variable].is_endless = true;
}

ab_lives ab_lives_find(const ab_ipu_plan *plan)
{
    const abele_executable *executable = plan->executable;
    const size_t variables = executable->variables.count, stages = plan->stages.count;
    analysis self = {.plan = plan,
                     .lives = {variables, stages, AB_NEW(ab_life, variables), AB_NEW(ab_life, stages), 0},
                     .uses = AB_NEW(use_list, stages),
                     .lengths = AB_NEW(uint64_t, plan->nodes.count),
                     .tallies = AB_NEW(tally, variables),
                     .kills = AB_NEW(kill_stack, variables)};
    keep_for_host(&self.lives, executable->host_reads.count, executable->host_reads.items);
    keep_for_host(&self.lives, executable->host_writes.count, executable->host_writes.items);
    const bool is_short = measure(&self);
    for (size_t p = 0; is_short && p < executable->programs.count; p++)
        walk_branch(&self, plan->programs[p]);
    self.lives.moment_count = self.now;

    for (size_t v = 0; v < variables; v++) {
        const ab_variable_kind kind = executable->variables.items[v].kind;
        ab_life *life = &self.lives.variables[v];
        life->is_endless |=
            life->spans.count == 0 || (kind != AB_VARIABLE_PLAIN && kind != AB_VARIABLE_TEMPORARY);
        free(self.kills[v].items);
    }
    for (size_t s = 0; s < stages; s++)
        free(self.uses[s].items);
    free(self.uses);
    free(self.lengths);
    free(self.tallies);
    free(self.kills);
    free(self.loops.items);
    return self.lives;
}

void ab_lives_free(ab_lives *lives)
{
    for (size_t v = 0; v < lives->variable_count; v++)
        free(lives->variables[v].spans.items);
    for (size_t s = 0; s < lives->stage_count; s++)
        free(lives->stages[s].spans.items);
    free(lives->variables);
    free(lives->stages);
}
