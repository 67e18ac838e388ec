#include "optimise/program.h"

#include "executable/footprint.h"
#include "executable/kernel_call.h"
#include "executable/tree.h"
#include "ops/map/map_kernel.h"
#include "optimise/relocation.h"
#include "tensor/tensor.h"
#include "tensor/view_index.h"

#include <string.h>

/* A pass may look at so many uses of variables, and besides at each step's so many times. */
enum { FREE_USES = 1 << 22, VISITS_PER_STEP = 8 };

/* ---- Steps ---- */

static ab_step_notes *notes_of(ab_optimised *self, size_t step)
{
    while (self->notes.count <= step)
        AB_PUSH(&self->notes, (ab_step_notes){0});
    return &self->notes.items[step];
}

typedef struct use_finder {
    size_t *marks; /* one more than each variable's place among the uses, or 0 */
    AB_ARRAY(ab_variable_use) uses;
} use_finder;

static bool note_use(void *context, const ab_block *block, ab_use use)
{
    use_finder *self = context;
    size_t *mark = &self->marks[block->variable];
    if (!*mark) {
        AB_PUSH(&self->uses, (ab_variable_use){.variable = block->variable});
        *mark = self->uses.count;
    }
    self->uses.items[*mark - 1].is_read |= ab_use_needs_values(use);
    self->uses.items[*mark - 1].is_written |= use != AB_USE_READ;
    return true;
}

ab_variable_uses ab_uses_of(ab_optimised *self, size_t step)
{
    ab_variable_uses *known = &notes_of(self, step)->uses;
    if (known->items)
        return *known;
    use_finder finder = {.marks = self->marks};
    ab_step_footprint(&self->executable, ab_step_at(self, step), note_use, &finder);
    for (size_t u = 0; u < finder.uses.count; u++)
        self->marks[finder.uses.items[u].variable] = 0;
    *known = (ab_variable_uses){finder.uses.count,
                                AB_ARENA_COPY(&self->executable.arena, finder.uses.items, finder.uses.count)};
    free(finder.uses.items);
    return *known;
}

bool ab_step_may_fail(const ab_optimised *self, size_t step)
{
    const ab_step *found = ab_step_at(self, step);
    return found->kind == AB_STEP_KERNEL ? self->notes.items[step].may_fail : ab_step_may_end_run(found);
}

/* A file may give the kernel's operands any uses. */
static bool has_uses_of_map(const ab_kernel_step *kernel)
{
    const ab_map_code *code = kernel->parameters;
    for (size_t o = 0; o < kernel->operand_count; o++)
        if ((kernel->operands[o].use & ABELE_OPERAND_UPDATE) !=
            (o < code->output_count ? ABELE_OPERAND_WRITE : ABELE_OPERAND_READ))
            return false;
    return true;
}

static bool examine_kernel(ab_optimised *self, size_t step)
{
    const ab_kernel_step *kernel = ab_step_at(self, step)->kernel;
    ab_arena arena = {0};
    ab_kernel_call call;
    const bool is_accepted = ab_kernel_call_plan(&call, kernel, &arena);
    ab_step_notes *notes = notes_of(self, step);
    notes->is_pointwise = is_accepted && call.plan.is_pointwise;
    notes->is_map =
        notes->is_pointwise && strcmp(kernel->name, AB_MAP_KERNEL) == 0 && has_uses_of_map(kernel);
    notes->may_fail = is_accepted && !call.plan.never_fails;
    self->has_kernels_that_may_fail |= notes->may_fail;
    ab_arena_free(&arena);
    return is_accepted;
}

static size_t note_parts(ab_optimised *self, size_t step, size_t count, const size_t *parts)
{
    ab_step_notes *notes = notes_of(self, step);
    notes->part_count = count;
    notes->parts = AB_ARENA_COPY(&self->executable.arena, parts, count);
    return step;
}

size_t ab_replace_by_kernel(ab_optimised *self, size_t count, const size_t *parts, ab_kernel_step kernel)
{
    kernel.cycles = 0;
    kernel.saturates |= ab_step_at(self, *parts)->kernel->saturates;
    for (size_t p = 0; p < count; p++)
        kernel.cycles += ab_step_at(self, parts[p])->kernel->cycles;
    const size_t step = ab_step_add(&self->executable,
                                    (ab_step){.kind = AB_STEP_KERNEL,
                                              .name = ab_step_at(self, *parts)->name,
                                              .kernel = AB_ARENA_COPY(&self->executable.arena, &kernel, 1)});
    const ab_step_notes first = *notes_of(self, *parts);
    const bool is_alike = strcmp(kernel.name, ab_step_at(self, *parts)->kernel->name) == 0;
    *notes_of(self, step) = (ab_step_notes){.is_pointwise = is_alike && first.is_pointwise,
                                            .is_map = is_alike && first.is_map,
                                            .is_kept = is_alike && first.is_kept};
    for (size_t p = 0; p < count; p++)
        self->notes.items[step].may_fail |= ab_step_may_fail(self, parts[p]);
    return note_parts(self, step, count, parts);
}

size_t ab_add_copy_for(ab_optimised *self, size_t part_count, const size_t *parts, const char *name,
                       abele_type type, size_t count, const ab_move *moves)
{
    return note_parts(self, ab_step_add_copy(&self->executable, name, type, count, moves), part_count, parts);
}

size_t ab_replace_by_copy(ab_optimised *self, size_t step, size_t count, const ab_move *moves)
{
    const ab_step *old = ab_step_at(self, step);
    return ab_add_copy_for(self, 1, &step, old->name, old->views->type, count, moves);
}

size_t ab_replace_by_set(ab_optimised *self, size_t step, size_t count, const ab_vertex *vertices)
{
    ab_step added = *ab_step_at(self, step);
    const ab_compute_set set = {self->executable.sets.items[added.index].name, count, vertices};
    added.index = (uint32_t)self->executable.sets.count;
    AB_PUSH(&self->executable.sets, set);
    return note_parts(self, ab_step_add(&self->executable, added), 1, &step);
}

size_t ab_fusion_find_contracted(const ab_fusion *fusion, uint32_t variable)
{
    for (size_t c = 0; c < fusion->contracted_count; c++)
        if (fusion->contracted[c] == variable)
            return c;
    return AB_ABSENT;
}

const ab_fusion *ab_optimised_fusion(const ab_optimised *self, size_t step)
{
    return self && step < self->notes.count ? self->notes.items[step].fusion : NULL;
}

bool ab_optimised_is_kept(const ab_optimised *self, size_t step)
{
    return self && step < self->notes.count && self->notes.items[step].is_kept;
}

static double guess_work(const ab_step *step)
{
    return step->kind == AB_STEP_KERNEL ? 1 + (double)step->kernel->cycles : 1;
}

void ab_optimised_each_origin(const ab_optimised *self, size_t step, double weight, ab_origin_visitor *visit,
                              void *context)
{
    const ab_step_notes *notes = self && step < self->notes.count ? &self->notes.items[step] : NULL;
    if (!notes || notes->part_count == 0) {
        visit(context, step, weight);
        return;
    }
    double total = 0;
    for (size_t p = 0; p < notes->part_count; p++)
        total += guess_work(ab_step_at(self, notes->parts[p]));
    for (size_t p = 0; p < notes->part_count; p++)
        ab_optimised_each_origin(self, notes->parts[p],
                                 weight * guess_work(ab_step_at(self, notes->parts[p])) / total, visit,
                                 context);
}

/* ---- Variables and views ---- */

uint32_t ab_add_private_variable(ab_optimised *self, const char *name, abele_type type, size_t count,
                                 uint32_t tile)
{
    abele_executable *executable = &self->executable;
    const size_t number = executable->variables.count;
    const ab_placement placement = {
        *ab_view_of_range(&executable->arena, type, (uint32_t)number, 0, count).blocks, tile};
    self->marks = ab_resize(self->marks, number + 1, sizeof *self->marks);
    self->marks[number] = 0;
    return ab_variable_add(executable,
                           (ab_variable){name, AB_VARIABLE_PLAIN, type, count, 1,
                                         AB_ARENA_COPY(&executable->arena, &count, 1), 1,
                                         .placements = AB_ARENA_COPY(&executable->arena, &placement, 1)});
}

typedef struct selection {
    ab_block_sink sink;
    size_t most;
} selection;

static bool add_selected(void *context, const ab_block *block)
{
    selection *self = context;
    return self->sink.blocks.count < self->most && ab_block_collect(&self->sink, block);
}

bool ab_view_select(const ab_view *view, const ab_nest *places, size_t most, ab_arena *arena,
                    ab_view *selected)
{
    selection made = {{.arena = arena}, most};
    ab_view_index index = ab_view_index_create(view->blocks, view->block_count, arena);
    const bool is_whole = ab_view_index_select(&index, places, add_selected, &made);
    ab_view_index_destroy(&index);
    if (is_whole) {
        const size_t count = ab_blocks_coalesce(made.sink.blocks.items, made.sink.blocks.count, arena);
        *selected = (ab_view){view->type, (size_t)ab_nest_count(places), count,
                              AB_ARENA_COPY(arena, made.sink.blocks.items, count)};
    }
    free(made.sink.blocks.items);
    return is_whole;
}

/* ---- The tree ---- */

static size_t link_node(ab_optimised *self, const ab_flow_node *node, const size_t *children)
{
    abele_executable *executable = &self->executable;
    if (node->kind == AB_FLOW_SEQUENCE)
        return ab_step_add_sequence(executable, "", node->child_count, children);
    ab_step step = {.kind = AB_STEP_REPEAT, .number = node->stretch.repeats, .child_count = 1};
    if (node->kind == AB_FLOW_WORK) {
        const size_t body =
            ab_step_add_sequence(executable, "", node->stretch.step_count, node->stretch.steps);
        step.children = AB_ARENA_COPY(&executable->arena, &body, 1);
        return step.number == 1 ? body : ab_step_add(executable, step);
    }
    step = *node->step;
    step.children = AB_ARENA_COPY(&executable->arena, children, node->child_count);
    return ab_step_add(executable, step);
}

/* Gives the programs a tree that does what the outline says. */
static void link_programs(ab_optimised *self)
{
    ab_table steps = {0}; /* by node */
    ab_step_list children = {0};
    *ab_table_slot(&steps, &(const ab_flow_node *){NULL}, sizeof(ab_flow_node *)) =
        ab_step_add_sequence(&self->executable, "", 0, NULL);
    for (size_t n = 0; n < self->outline.nodes.count; n++) {
        const ab_flow_node *node = self->outline.nodes.items[n];
        children.count = 0;
        for (size_t c = 0; c < node->child_count; c++)
            AB_PUSH(&children, ab_table_get(&steps, &node->children[c], sizeof(ab_flow_node *)));
        *ab_table_slot(&steps, &node, sizeof(ab_flow_node *)) = link_node(self, node, children.items);
    }
    for (size_t p = 0; p < self->executable.programs.count; p++)
        self->executable.programs.items[p] =
            ab_table_get(&steps, &self->outline.programs[p], sizeof(ab_flow_node *));
    free(children.items);
    ab_table_free(&steps);
}

ab_liveness *ab_liveness_of(ab_optimised *self)
{
    if (self->liveness)
        return self->liveness;
    bool *may_fail = AB_NEW(bool, self->executable.steps.count);
    for (size_t s = 0; s < self->executable.steps.count; s++)
        may_fail[s] = ab_step_may_fail(self, s);
    self->liveness = ab_liveness_find(&self->executable, AB_OUTPUTS_KEEP, may_fail);
    free(may_fail);
    return self->liveness;
}

static void forget_liveness(ab_optimised *self)
{
    if (self->liveness)
        ab_liveness_destroy(self->liveness);
    self->liveness = NULL;
}

/* ---- Stretches ---- */

/* Takes from `*budget` what a look at each step of the stretch costs, unless too little is left. */
static bool can_afford(ab_optimised *self, const ab_stretch *stretch, bool *is_counted, size_t *budget)
{
    size_t cost = 0;
    for (size_t s = 0; s < stretch->step_count; s++) {
        const size_t step = stretch->steps[s], uses = ab_uses_of(self, step).count;
        cost += uses;
        *budget += is_counted[step] ? 0 : VISITS_PER_STEP * uses;
        is_counted[step] = true;
    }
    if (cost > *budget)
        return false;
    *budget -= cost;
    return true;
}

static void rewrite_stretches(ab_optimised *self, ab_stretch_rewriter *rewrite, void *context, bool is_needed)
{
    bool has_changed = is_needed, *is_counted = AB_NEW(bool, self->executable.steps.count);
    size_t budget = FREE_USES;
    ab_step_list result = {0};
    for (size_t n = 0; n < self->outline.nodes.count; n++) {
        ab_stretch *stretch = &self->outline.nodes.items[n]->stretch;
        if (stretch->step_count == 0 || !(is_needed || can_afford(self, stretch, is_counted, &budget)))
            continue;
        result.count = 0;
        rewrite(context, stretch, &result);
        if (result.count == stretch->step_count &&
            memcmp(result.items, stretch->steps, result.count * sizeof *result.items) == 0)
            continue;
        stretch->steps = AB_ARENA_COPY(&self->outline.arena, result.items, result.count);
        stretch->step_count = result.count;
        has_changed = true;
    }
    free(result.items);
    free(is_counted);
    if (has_changed) {
        forget_liveness(self);
        link_programs(self);
    }
}

void ab_rewrite_stretches(ab_optimised *self, ab_stretch_rewriter *rewrite, void *context)
{
    rewrite_stretches(self, rewrite, context, false);
}

void ab_rewrite_every_stretch(ab_optimised *self, ab_stretch_rewriter *rewrite, void *context)
{
    for (size_t s = 0; s < self->notes.count; s++)
        if (s < self->executable.steps.count && ab_step_at(self, s)->kind == AB_STEP_EXECUTE)
            self->notes.items[s].uses = (ab_variable_uses){0};
    free(self->marks);
    self->marks = AB_NEW(size_t, self->executable.variables.count);
    rewrite_stretches(self, rewrite, context, true);
}

void ab_split_loops(ab_optimised *self, ab_loop_splitter *split, void *context)
{
    ab_flow_plan old = self->outline;
    ab_arena *arena = &self->outline.arena;
    bool *is_counted = AB_NEW(bool, self->executable.steps.count);
    size_t budget = FREE_USES;
    memset(&self->outline.nodes, 0, sizeof self->outline.nodes);
    for (size_t n = 0; n < old.nodes.count; n++) {
        ab_flow_node *node = old.nodes.items[n];
        ab_stretch parts[AB_MOST_STRETCH_PARTS];
        const size_t count =
            node->stretch.repeats > 1 && can_afford(self, &node->stretch, is_counted, &budget)
                ? split(context, &node->stretch, parts)
                : 0;
        if (count)
            *node = (ab_flow_node){AB_FLOW_SEQUENCE, .child_count = count,
                                   .children = AB_ARENA_NEW(arena, ab_flow_node *, count),
                                   .stretch.frequency = node->stretch.frequency};
        for (size_t p = 0; p < count; p++) {
            parts[p].frequency = node->stretch.frequency;
            node->children[p] = AB_ARENA_NEW(arena, ab_flow_node, 1);
            *node->children[p] = (ab_flow_node){AB_FLOW_WORK, .stretch = parts[p]};
            AB_PUSH(&self->outline.nodes, node->children[p]);
        }
        AB_PUSH(&self->outline.nodes, node);
    }
    free(is_counted);
    free(old.nodes.items);
    if (self->outline.nodes.count > old.nodes.count) {
        forget_liveness(self);
        link_programs(self);
    }
}

static size_t *key_of(const ab_stretch *stretch, size_t *bytes)
{
    *bytes = (stretch->step_count + 1) * sizeof(size_t);
    size_t *key = ab_alloc(1, *bytes);
    key[0] = stretch->repeats;
    for (size_t s = 0; s < stretch->step_count; s++)
        key[s + 1] = stretch->steps[s];
    return key;
}

size_t ab_optimised_stretches(const ab_optimised *self, const ab_stretch *stretch,
                              ab_stretch parts[AB_MOST_STRETCH_PARTS])
{
    *parts = *stretch;
    if (!self)
        return 1;
    size_t bytes, *key = key_of(stretch, &bytes);
    const size_t number = ab_table_get(&self->nodes, key, bytes);
    free(key);
    if (number == AB_ABSENT)
        return 1;
    const ab_flow_node *node = self->given_nodes[number];
    *parts = node->stretch;
    for (size_t c = 0; c < node->child_count; c++)
        parts[c] = node->children[c]->stretch;
    return AB_MAX(node->child_count, 1);
}

/* ---- Life ---- */

#define OWN_COPY(array)                                                                                      \
    ((array)->capacity = (array)->count,                                                                     \
     (array)->items = ab_duplicate((array)->items, (array)->count * sizeof *(array)->items))

static bool open_stretch(ab_optimised *self, size_t node)
{
    const ab_stretch *stretch = &self->outline.nodes.items[node]->stretch;
    size_t bytes, *key = key_of(stretch, &bytes);
    *ab_table_slot(&self->nodes, key, bytes) = node;
    free(key);
    for (const size_t *step = stretch->steps; step < stretch->steps + stretch->step_count; step++)
        if (ab_step_at(self, *step)->kind == AB_STEP_KERNEL && !examine_kernel(self, *step))
            return false;
    return true;
}

bool ab_program_open(ab_optimised *self, const abele_executable *executable)
{
    /* Other engines may be changing the count of references, which comes first. */
    const size_t skipped = offsetof(abele_executable, target);
    memcpy((char *)&self->executable + skipped, (const char *)executable + skipped,
           sizeof *executable - skipped);
    OWN_COPY(&self->executable.variables);
    OWN_COPY(&self->executable.sets);
    OWN_COPY(&self->executable.steps);
    OWN_COPY(&self->executable.programs);
    self->marks = AB_NEW(size_t, executable->variables.count);
    notes_of(self, executable->steps.count);

    ab_flow_plan_outline(&self->outline, executable);
    self->given_nodes =
        ab_duplicate(self->outline.nodes.items, self->outline.nodes.count * sizeof(ab_flow_node *));
    for (size_t n = 0; n < self->outline.nodes.count; n++)
        if (self->outline.nodes.items[n]->kind == AB_FLOW_WORK && !open_stretch(self, n))
            return false;
    link_programs(self);
    return true;
}

void ab_program_close(ab_optimised *self)
{
    forget_liveness(self);
    free(self->marks);
    self->marks = NULL;
}

const abele_executable *ab_optimised_executable(const ab_optimised *self)
{
    return &self->executable;
}

void ab_optimised_destroy(ab_optimised *self)
{
    if (!self)
        return;
    ab_program_close(self);
    free(self->executable.variables.items);
    free(self->executable.sets.items);
    free(self->executable.steps.items);
    free(self->executable.programs.items);
    ab_arena_free(&self->executable.arena);
    free(self->notes.items);
    ab_relocation_destroy(self->relocation);
    ab_relocation_destroy(self->reordering);
    ab_flow_plan_free(&self->outline);
    ab_table_free(&self->nodes);
    free(self->given_nodes);
    free(self);
}
