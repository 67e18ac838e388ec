/* Steps as stages, and the phases of all but compute sets, kernels and host transfers. */
#include "ipu/stages.h"

#include "executable/footprint.h"
#include "ipu/host_transfer.h"
#include "ipu/kernel.h"
#include "ipu/layout.h"
#include "ipu/traffic.h"
#include "runtime/port.h"

static size_t finish_stage(ab_planner *planner, ab_ipu_stage stage)
{
    ab_ipu_plan *plan = planner->plan;
    stage.phase_count = planner->phases.count;
    stage.phases = AB_ARENA_COPY(&plan->arena, planner->phases.items, stage.phase_count);
    planner->phases.count = 0;
    AB_PUSH(&plan->stages, stage);
    return plan->stages.count - 1;
}

static bool has_many_ipus(const ab_ipu_plan *plan)
{
    return plan->tile_count > plan->parameters.tiles_per_ipu;
}

static void add_meeting(ab_planner *planner, ab_ipu_phase_kind kind, bool is_global, uint64_t cycles)
{
    const ab_ipu_parameters *parameters = &planner->plan->parameters;
    ab_plan_phase(planner, (ab_ipu_phase){.kind = kind,
                                          .sync_cycles = is_global ? parameters->global_sync_cycles
                                                                   : parameters->sync_cycles,
                                          .cycles = cycles,
                                          .is_fallback = kind == AB_PHASE_COLLECTIVE,
                                          .is_global = is_global});
}

/* ---- Work ---- */

/* A move is located in two turns: its source, and then the destination of each piece. */
typedef struct mover {
    ab_traffic traffic;
    size_t size;
    uint32_t destination; /* a variable */
    uint32_t source;      /* an allocation */
} mover;

static bool move_located(void *context, const ab_block *turned)
{
    mover *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_move move = {ab_block_turn_round(turned, self->source, axes), turned->variable};
    ab_traffic_move(&self->traffic, &move, self->size);
    return !self->traffic.planner->is_too_large;
}

static bool locate_destination(void *context, const ab_block *source)
{
    mover *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block turned = ab_block_turn_round(source, self->destination, axes);
    self->source = source->variable;
    ab_layout_locate(self->traffic.planner->plan->layout, &turned, move_located, self);
    return !self->traffic.planner->is_too_large;
}

static void plan_copies(ab_planner *planner, size_t count, const size_t *steps)
{
    const ab_ipu_plan *plan = planner->plan;
    mover self = {.traffic.planner = planner};
    for (size_t s = 0; s < count; s++) {
        const ab_step *copy = &plan->executable->steps.items[steps[s]];
        self.size = abele_type_size(copy->views->type);
        for (size_t m = 0; m < copy->move_count; m++) {
            self.destination = copy->moves[m].destination;
            ab_layout_locate(plan->layout, &copy->moves[m].source, locate_destination, &self);
        }
    }
    ab_traffic_finish(&self.traffic);
}

size_t ab_plan_work_stage(ab_operators *operators, size_t count, const size_t *steps, ab_ipu_split split)
{
    ab_planner *planner = operators->planner;
    ab_ipu_plan *plan = planner->plan;
    const ab_step *step = &plan->executable->steps.items[*steps];
    ab_ipu_stage stage = {.kind = step->kind,
                          .name = step->name,
                          .step_count = count,
                          .steps = AB_ARENA_COPY(&plan->arena, steps, count),
                          .split = split};
    if (step->kind == AB_STEP_COPY) {
        plan_copies(planner, count, steps);
    } else if (step->kind == AB_STEP_EXECUTE) {
        const ab_compute_set *set = &plan->executable->sets.items[step->index];
        stage.name = *set->name ? set->name : step->name;
        ab_plan_compute_set(planner, set, &stage);
    } else if (step->kind == AB_STEP_KERNEL) {
        stage.name = *step->name ? step->name : step->kernel->name;
        ab_plan_kernels(operators, &stage);
    } else if (step->kind == AB_STEP_SYNC) {
        add_meeting(planner, AB_PHASE_SYNC, step->number && has_many_ipus(plan), 0);
    }
    return finish_stage(planner, stage);
}

/* ---- Control and the host ---- */

/* A ring: each member sends (members - 1) / members of the larger view, and twice that to reduce to all. */
static void add_collective_phase(ab_planner *planner, const ab_step *step)
{
    const ab_ipu_parameters *parameters = &planner->plan->parameters;
    const uint64_t members = step->collective->members;
    const uint64_t rounds = (members - 1) * (step->collective->kind == ABELE_ALL_REDUCE ? 2 : 1);
    const uint64_t bytes =
        AB_MAX(ab_view_bytes(step->views), ab_view_bytes(step->views + step->view_count - 1));
    const uint64_t round_cycles =
        parameters->link_latency + ab_ipu_link_delay(parameters, bytes / members) +
        ab_divide_up(bytes, members * parameters->link_lanes * parameters->exchange_bytes_per_cycle);
    add_meeting(planner, AB_PHASE_COLLECTIVE, true, rounds * round_cycles);
}

size_t ab_plan_view_stage(ab_operators *operators, size_t index, size_t view)
{
    ab_planner *planner = operators->planner;
    ab_ipu_plan *plan = planner->plan;
    const abele_executable *executable = plan->executable;
    const ab_step *step = &executable->steps.items[index];
    const ab_view located = ab_ipu_plan_locate(plan, &step->views[view], &plan->arena);
    ab_ipu_stage stage = {.kind = step->kind,
                          .name = step->name,
                          .step_count = 1,
                          .steps = AB_ARENA_COPY(&plan->arena, &index, 1),
                          .view_count = 1,
                          .views = AB_ARENA_COPY(&plan->arena, &located, 1)};
    switch (step->kind) {
    case AB_STEP_WHILE:
    case AB_STEP_IF:
    case AB_STEP_SWITCH: /* one word goes to every tile */
        add_meeting(planner, AB_PHASE_SYNC, has_many_ipus(plan),
                    1 + ab_ipu_route_cycles(&plan->parameters, 0, (uint32_t)plan->tile_count - 1));
        break;
    case AB_STEP_COLLECTIVE:
        if (view + 1 == step->view_count)
            add_collective_phase(planner, step);
        break;
    case AB_STEP_CYCLE_STAMP:
    case AB_STEP_COUNT_CYCLES:
        break;
    default:
        if (step->kind == AB_STEP_RECEIVE || step->kind == AB_STEP_SEND)
            stage.name = executable->streams.items[step->index].name;
        if (located.count)
            ab_plan_host_transfer(operators, &located,
                                  ab_step_view_use(executable, step, view) == AB_USE_READ);
    }
    return finish_stage(planner, stage);
}
