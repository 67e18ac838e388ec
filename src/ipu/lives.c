/* The copies of a group happen at once, so liveness is asked about the program as the plan runs it: a tree in
 * which each stage of work is one step. */
#include "ipu/lives.h"

typedef struct staged_program {
    const ab_ipu_plan *plan;
    abele_executable executable; /* owns its steps, its programs and its arena, and borrows the rest */
    size_t *stage_steps, *node_steps;
    size_t nothing;
} staged_program;

/* As one kernel with all their operands. */
static size_t add_kernels(staged_program *self, const ab_ipu_stage *stage)
{
    const ab_step *steps = self->plan->executable->steps.items;
    ab_arena *arena = &self->executable.arena;
    ab_kernel_operand *operands = AB_ARENA_NEW(arena, ab_kernel_operand, stage->view_count);
    ab_kernel_step all = {.name = "", .operands = operands};
    for (size_t s = 0; s < stage->step_count; s++)
        for (size_t o = 0; o < steps[stage->steps[s]].kernel->operand_count; o++)
            operands[all.operand_count++] = steps[stage->steps[s]].kernel->operands[o];
    return ab_step_add(
        &self->executable,
        (ab_step){.kind = AB_STEP_KERNEL, .name = "", .kernel = AB_ARENA_COPY(arena, &all, 1)});
}

static size_t add_work_stage(staged_program *self, const ab_ipu_stage *stage)
{
    const ab_step *steps = self->plan->executable->steps.items;
    if (stage->step_count == 1)
        return ab_step_add(&self->executable, steps[*stage->steps]);
    if (stage->kind == AB_STEP_KERNEL)
        return add_kernels(self, stage);
    AB_ARRAY(ab_move) moves = {0};
    for (size_t s = 0; s < stage->step_count; s++)
        for (size_t m = 0; m < steps[stage->steps[s]].move_count; m++)
            AB_PUSH(&moves, steps[stage->steps[s]].moves[m]);
    const size_t group = ab_step_add_copy(&self->executable, "", ABELE_NO_TYPE, moves.count, moves.items);
    free(moves.items);
    return group;
}

static size_t step_of_node(const staged_program *self, size_t node)
{
    return node == AB_ABSENT ? self->nothing : self->node_steps[node];
}

static size_t add_node(staged_program *self, const ab_ipu_node *node)
{
    abele_executable *executable = &self->executable;
    const bool is_work = !node->step && node->stage_count > 0;
    ab_step step = node->step ? *node->step : (ab_step){.kind = AB_STEP_SEQUENCE};
    step.child_count = is_work ? node->stage_count : node->child_count;
    size_t *children = AB_ARENA_NEW(&executable->arena, size_t, step.child_count);
    for (size_t c = 0; c < step.child_count; c++)
        children[c] = is_work ? self->stage_steps[node->stages[c]] : step_of_node(self, node->children[c]);
    step.children = children;

    const size_t added = ab_step_add(executable, step);
    for (size_t s = 0; !is_work && s < node->stage_count; s++)
        self->stage_steps[node->stages[s]] = added;
    if (!is_work)
        return added;
    return ab_step_add(executable, (ab_step){.kind = AB_STEP_REPEAT,
                                             .number = node->repeats,
                                             .child_count = 1,
                                             .children = AB_ARENA_COPY(&executable->arena, &added, 1)});
}

static staged_program staged_program_of(const ab_ipu_plan *plan)
{
    const abele_executable *source = plan->executable;
    staged_program self = {.plan = plan,
                           .executable = {.target = source->target,
                                          .replica_count = source->replica_count,
                                          .variables = source->variables,
                                          .vertex_types = source->vertex_types,
                                          .sets = source->sets,
                                          .host_reads = source->host_reads,
                                          .host_writes = source->host_writes,
                                          .host_functions = source->host_functions,
                                          .random_state = source->random_state},
                           .stage_steps = AB_NEW(size_t, plan->stages.count),
                           .node_steps = AB_NEW(size_t, plan->nodes.count)};
    self.nothing = ab_step_add(&self.executable, (ab_step){.kind = AB_STEP_SEQUENCE});
    for (size_t s = 0; s < plan->stages.count; s++)
        if (ab_step_is_work(&source->steps.items[*plan->stages.items[s].steps]))
            self.stage_steps[s] = add_work_stage(&self, &plan->stages.items[s]);
    for (size_t n = 0; n < plan->nodes.count; n++)
        self.node_steps[n] = add_node(&self, &plan->nodes.items[n]);
    for (size_t p = 0; p < source->programs.count; p++)
        AB_PUSH(&self.executable.programs, step_of_node(&self, plan->programs[p]));
    return self;
}

static void free_staged_program(staged_program *self)
{
    free(self->executable.steps.items);
    free(self->executable.programs.items);
    ab_arena_free(&self->executable.arena);
    free(self->stage_steps);
    free(self->node_steps);
}

ab_lives ab_lives_find(const ab_ipu_plan *plan)
{
    staged_program staged = staged_program_of(plan);
    ab_liveness *liveness = ab_liveness_find(&staged.executable, AB_OUTPUTS_KILL, NULL);
    const ab_history *history = ab_liveness_history(liveness);
    const size_t variables = plan->executable->variables.count, stages = plan->stages.count;
    ab_lives lives = {variables,
                      stages,
                      history->order.moments.count,
                      ab_live_ranges_find(liveness),
                      AB_NEW(ab_live_range, stages),
                      AB_NEW(bool, variables)};
    for (size_t v = 0; v < variables; v++) {
        const ab_variable_kind kind = plan->executable->variables.items[v].kind;
        lives.variables[v].is_endless |= lives.variables[v].intervals.count == 0 ||
                                         (kind != AB_VARIABLE_PLAIN && kind != AB_VARIABLE_TEMPORARY);
        lives.has_outputs[v] = history->variables[v].has_outputs;
    }
    for (size_t s = 0; s < stages; s++) {
        const ab_step_places *places = &history->order.steps[staged.stage_steps[s]];
        lives.stages[s].is_endless = places->is_opaque;
        for (size_t a = 0; a < places->act_count; a++)
            ab_live_range_extend(&lives.stages[s], (ab_interval){places->acts[a], places->acts[a]});
    }
    ab_liveness_destroy(liveness);
    free_staged_program(&staged);
    return lives;
}

void ab_lives_free(ab_lives *lives)
{
    ab_live_ranges_free(lives->variables, lives->variable_count);
    ab_live_ranges_free(lives->stages, lives->stage_count);
    free(lives->has_outputs);
}
