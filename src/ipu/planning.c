/* The passes in order. The program tree is the flow's, so that a plan has exactly the stretches of work that
 * a back end is asked to run. */
#include "base/error.h"
#include "base/headroom.h"
#include "base/text.h"
#include "ipu/allocator.h"
#include "ipu/clock.h"
#include "ipu/deliveries.h"
#include "ipu/groups.h"
#include "ipu/layout.h"
#include "ipu/stages.h"
#include "ipu/vertex_cycles.h"
#include "runtime/flow_plan.h"

#include <inttypes.h>
#include <string.h>

/* ---- The tree ---- */

typedef AB_ARRAY(size_t) index_list;

typedef struct tree_builder {
    ab_planner *planner;
    ab_operators *operators;
    ab_table nodes;  /* from a flow node to the plan's */
    ab_table stages; /* from steps to their stage */
} tree_builder;

/* For the caller to free. */
static size_t *work_key(size_t step_count, const size_t *steps, uint64_t repeats)
{
    size_t *key = AB_NEW(size_t, step_count + 1);
    memcpy(key, steps, step_count * sizeof *steps);
    key[step_count] = repeats;
    return key;
}

const ab_ipu_node *ab_ipu_plan_find_work(const ab_ipu_plan *plan, size_t step_count, const size_t *steps,
                                         uint64_t repeats)
{
    size_t *key = work_key(step_count, steps, repeats);
    const size_t node = ab_table_get(&plan->work_nodes, key, (step_count + 1) * sizeof *key);
    free(key);
    return node == AB_ABSENT ? NULL : &plan->nodes.items[node];
}

static void add_stage(tree_builder *self, size_t count, const size_t *steps, ab_ipu_split split,
                      index_list *stages)
{
    size_t *stage = ab_table_slot(&self->stages, steps, count * sizeof *steps);
    if (*stage == AB_ABSENT)
        *stage = ab_plan_work_stage(self->operators, count, steps, split);
    AB_PUSH(stages, *stage);
}

/* Adds a stage for each wave of the kernel steps that one compute set carries, if `steps` begins with some.
 * Returns how many steps that was. */
static size_t add_waves(tree_builder *self, size_t most, const size_t *steps, index_list *stages)
{
    const abele_executable *executable = self->planner->plan->executable;
    const ab_step *all = executable->steps.items;
    size_t count = 0;
    while (count < most && all[steps[count]].kind == AB_STEP_KERNEL && all[steps[count]].index != 0 &&
           all[steps[count]].index == all[*steps].index)
        count++;
    if (count == 0)
        return 0;
    ab_waved_step *sorted = ab_sort_into_waves(executable, count, steps);
    index_list wave = {0};
    for (size_t s = 0; s < count && !self->planner->is_too_large; s++) {
        AB_PUSH(&wave, steps[sorted[s].position]);
        if (s + 1 == count || sorted[s + 1].wave != sorted[s].wave) {
            add_stage(self, wave.count, wave.items, (ab_ipu_split){0}, stages);
            wave.count = 0;
        }
    }
    free(wave.items);
    free(sorted);
    return count;
}

static void add_work_stages(tree_builder *self, const ab_stretch *stretch, index_list *stages)
{
    ab_ipu_plan *plan = self->planner->plan;
    const ab_step *all = plan->executable->steps.items;
    for (size_t first = 0, copies_end = 0, length;
         first < stretch->step_count && !self->planner->is_too_large; first += length) {
        const size_t *steps = stretch->steps + first;
        length = add_waves(self, stretch->step_count - first, steps, stages);
        if (length > 0)
            continue;
        copies_end = AB_MAX(copies_end, first);
        while (copies_end < stretch->step_count && all[stretch->steps[copies_end]].kind == AB_STEP_COPY)
            copies_end++;
        ab_ipu_split split;
        length = ab_copy_group_length(plan->executable, copies_end - first, steps, &split);
        add_stage(self, length, steps, split, stages);
    }
    size_t *key = work_key(stretch->step_count, stretch->steps, stretch->repeats);
    *ab_table_slot(&plan->work_nodes, key, (stretch->step_count + 1) * sizeof *key) = plan->nodes.count;
    free(key);
}

static size_t node_of(const tree_builder *self, const ab_flow_node *node)
{
    return ab_table_get(&self->nodes, &node, sizeof node);
}

static void add_node(tree_builder *self, const ab_flow_node *from)
{
    ab_ipu_plan *plan = self->planner->plan;
    const ab_step *step = from->step;
    ab_ipu_node node = {.step = step, .repeats = step && step->kind == AB_STEP_REPEAT ? step->number : 1};
    index_list stages = {0};
    if (from->kind == AB_FLOW_WORK) {
        node.repeats = from->stretch.repeats;
        add_work_stages(self, &from->stretch, &stages);
    }
    for (size_t v = 0; step && v < step->view_count; v++)
        AB_PUSH(&stages,
                ab_plan_view_stage(self->operators, (size_t)(step - plan->executable->steps.items), v));
    node.stage_count = stages.count;
    node.stages = AB_ARENA_COPY(&plan->arena, stages.items, stages.count);
    free(stages.items);

    size_t *children = AB_ARENA_NEW(&plan->arena, size_t, from->child_count);
    for (size_t c = 0; c < from->child_count; c++)
        children[c] = node_of(self, from->children[c]);
    node.child_count = from->child_count;
    node.children = children;
    *ab_table_slot(&self->nodes, &from, sizeof from) = plan->nodes.count;
    AB_PUSH(&plan->nodes, node);
}

static void build_tree(ab_planner *planner)
{
    ab_ipu_plan *plan = planner->plan;
    tree_builder self = {.planner = planner, .operators = ab_operators_create(planner)};
    ab_flow_plan flow;
    ab_flow_plan_outline(&flow, plan->executable);
    for (size_t n = 0; n < flow.nodes.count && !planner->is_too_large; n++)
        add_node(&self, flow.nodes.items[n]);
    plan->programs = AB_ARENA_NEW(&plan->arena, size_t, plan->executable->programs.count);
    for (size_t p = 0; p < plan->executable->programs.count; p++)
        plan->programs[p] = node_of(&self, flow.programs[p]);
    ab_flow_plan_free(&flow);
    ab_operators_destroy(self.operators);
    ab_table_free(&self.nodes);
    ab_table_free(&self.stages);
}

/* ---- The whole ---- */

static void allocate(ab_planner *planner)
{
    ab_ipu_plan *plan = planner->plan;
    const ab_ipu_parameters *parameters = &plan->parameters;
    for (uint32_t tile = 0; tile < plan->tile_count; tile++) {
        ab_plan_allocation(plan, "control and vertex code", AB_MEMORY_CODE, tile,
                           parameters->control_code_bytes + planner->code_bytes[tile]);
        const uint64_t exchange_code = planner->exchange_code_bytes[tile], state = planner->state_bytes[tile];
        if (exchange_code)
            ab_plan_allocation(plan, "exchange code", AB_MEMORY_EXCHANGE_CODE, tile, exchange_code);
        if (state)
            ab_plan_allocation(plan, "vertex state", AB_MEMORY_VERTEX_STATE, tile, state);
        plan->exchange_code[tile] = (ab_code_place){parameters->memory_base, exchange_code};
    }
    ab_lives lives = ab_lives_find(plan);
    ab_allocate_tiles(planner, &lives);
    ab_lives_free(&lives);
}

bool ab_ipu_can_plan(const abele_executable *executable)
{
    enum { BYTES_PER_TILE = 2048 };
    const size_t tiles = ab_executable_tiles(executable);
    return ab_executable_fits_stack(executable) &&
           (ab_has_room(tiles * BYTES_PER_TILE) ||
            ab_fail(ABELE_ERROR_MEMORY, "modelling %zu tiles needs %zu MiB, which do not fit in memory",
                    tiles, tiles * BYTES_PER_TILE >> 20));
}

ab_ipu_plan *ab_ipu_plan_scheduling(const abele_executable *executable, size_t most_scheduled)
{
    const size_t tiles = ab_executable_tiles(executable);
    ab_ipu_plan *plan = AB_NEW(ab_ipu_plan, 1);
    plan->executable = executable;
    plan->parameters = ab_ipu_parameters_of(&executable->target);
    plan->tile_count = tiles;
    plan->tiles = AB_ARENA_NEW(&plan->arena, ab_ipu_tile, tiles);
    plan->exchange_code = AB_ARENA_NEW(&plan->arena, ab_code_place, tiles);

    /* Stacks come first, which leaves allocation 0 free to mean no inbox or outbox. */
    for (uint32_t tile = 0; tile < tiles; tile++)
        ab_plan_allocation(plan, "stack", AB_MEMORY_STACK, tile, plan->parameters.stack_bytes);
    const bool had_error = ab_error_pending();
    plan->layout = ab_layout_create(plan);
    plan->vertex_counts = ab_vertex_counts_create(executable);

    ab_arena scratch = {0};
    ab_planner planner = {.plan = plan,
                          .most_scheduled = most_scheduled,
                          .code_bytes = AB_ARENA_NEW(&scratch, uint64_t, tiles),
                          .exchange_code_bytes = AB_ARENA_NEW(&scratch, uint64_t, tiles),
                          .state_bytes = AB_ARENA_NEW(&scratch, uint64_t, tiles),
                          .tile_cycles = AB_ARENA_NEW(&scratch, uint64_t, tiles),
                          .inboxes = AB_ARENA_NEW(&scratch, uint32_t, tiles),
                          .outboxes = AB_ARENA_NEW(&scratch, uint32_t, tiles)};
    planner.is_too_large = !had_error && ab_error_pending(); /* see tensor/pieces.h */
    build_tree(&planner);
    planner.is_too_large |= !had_error && ab_error_pending();
    if (!planner.is_too_large)
        allocate(&planner);
    ab_schedule_exchanges(&planner);
    for (ab_ipu_stage *stage = plan->stages.items; stage != plan->stages.items + plan->stages.count; stage++)
        for (size_t p = 0; p < stage->phase_count; p++)
            stage->cycles = ab_ipu_after(stage->cycles,
                                         ab_ipu_after(stage->phases[p].sync_cycles, stage->phases[p].cycles));

    free(planner.separations.items);
    free(planner.exchanges.items);
    free(planner.phases.items);
    free(planner.loaded_tiles.items);
    ab_table_free(&planner.types_on_tiles);
    ab_arena_free(&scratch);
    if (!planner.is_too_large)
        return plan;
    ab_ipu_plan_destroy(plan);
    return NULL;
}

void ab_ipu_plan_destroy(ab_ipu_plan *plan)
{
    if (!plan)
        return;
    for (size_t s = 0; s < plan->stages.count; s++)
        for (size_t p = 0; p < plan->stages.items[s].phase_count; p++) {
            ab_exchange_free(&plan->stages.items[s].phases[p].exchange);
            ab_schedule_free(&plan->stages.items[s].phases[p].schedule);
        }
    ab_layout_destroy(plan->layout);
    ab_vertex_counts_destroy(plan->vertex_counts);
    free(plan->allocations.items);
    free(plan->stages.items);
    free(plan->nodes.items);
    ab_table_free(&plan->work_nodes);
    ab_arena_free(&plan->arena);
    free(plan);
}
