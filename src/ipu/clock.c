#include "ipu/clock.h"

ab_ipu_clock ab_ipu_clock_create(const ab_ipu_plan *plan)
{
    return (ab_ipu_clock){.plan = plan,
                          .tiles = AB_NEW(uint64_t, plan->tile_count),
                          .is_with_host = AB_NEW(bool, plan->tile_count),
                          .batches = AB_NEW(uint64_t, plan->stages.count)};
}

void ab_ipu_clock_free(ab_ipu_clock *clock)
{
    free(clock->tiles);
    free(clock->is_with_host);
    free(clock->batches);
}

/* Tiles [first, end) go on `delay` after the last of them is free. Those with the host may be excused. */
static void synchronise(ab_ipu_clock *clock, size_t first, size_t end, bool may_excuse, uint64_t delay)
{
    uint64_t latest = 0;
    for (size_t t = first; t < end; t++) {
        clock->is_with_host[t] &= may_excuse;
        latest = clock->is_with_host[t] ? latest : AB_MAX(latest, clock->tiles[t]);
    }
    latest = ab_ipu_after(latest, delay);
    for (size_t t = first; t < end; t++)
        clock->tiles[t] = clock->is_with_host[t] ? clock->tiles[t] : latest;
    clock->time.cycles = AB_MAX(clock->time.cycles, latest);
}

void ab_ipu_clock_meet(ab_ipu_clock *clock, uint64_t cycle)
{
    clock->tiles[0] = AB_MAX(clock->tiles[0], cycle);
    synchronise(clock, 0, clock->plan->tile_count, false, 0);
    clock->last_stream = NULL;
}

/* An IPU with no part in an exchange skips its sync. */
static void open_with_sync(ab_ipu_clock *clock, const ab_ipu_phase *phase)
{
    const size_t tiles = clock->plan->tile_count;
    const size_t together = phase->is_global ? tiles : clock->plan->parameters.tiles_per_ipu;
    const bool is_exchange = phase->kind == AB_PHASE_EXCHANGE;
    for (size_t first = 0, load = 0; first < tiles; first += together) {
        const size_t end = AB_MIN(first + together, tiles), before = load;
        for (; load < phase->load_count && phase->loads[load].tile < end; load++)
            clock->is_with_host[phase->loads[load].tile] = false;
        if (!is_exchange || load > before)
            synchronise(clock, first, end, is_exchange,
                        phase->sync_cycles + (is_exchange ? 0 : phase->cycles));
    }
}

/* Adjacent stream copies in one direction merge, so only the first of them waits for the host to answer. One
 * that comes round again, as in a loop, begins a new batch. */
static void wait_for_host(ab_ipu_clock *clock, const ab_ipu_stage *stage, const ab_ipu_phase *phase)
{
    const bool is_stream = stage->kind == AB_STEP_RECEIVE || stage->kind == AB_STEP_SEND;
    uint64_t *batch = &clock->batches[stage - clock->plan->stages.items];
    const bool is_merged =
        clock->last_stream && clock->last_stream->kind == stage->kind && *batch != clock->batch;
    clock->batch += !is_merged;
    *batch = clock->batch;
    uint64_t start = clock->host_free;
    for (size_t l = 0; l < phase->load_count; l++)
        start = AB_MAX(start, clock->tiles[phase->loads[l].tile]);
    start = ab_ipu_after(start, is_merged ? 0 : phase->sync_cycles);
    for (size_t l = 0; l < phase->load_count; l++)
        clock->tiles[phase->loads[l].tile] = start;
    clock->host_free = ab_ipu_after(start, phase->cycles);
    clock->last_stream = is_stream ? stage : NULL;
}

static ab_ipu_activity activity_of(const ab_ipu_phase *phase)
{
    switch (phase->kind) {
    case AB_PHASE_COMPUTE:
        return AB_ACTIVITY_COMPUTE;
    case AB_PHASE_HOST:
        return AB_ACTIVITY_HOST;
    case AB_PHASE_EXCHANGE:
    case AB_PHASE_COLLECTIVE:
        return phase->is_global ? AB_ACTIVITY_GLOBAL_EXCHANGE : AB_ACTIVITY_EXCHANGE;
    default:
        return AB_ACTIVITY_COPY;
    }
}

static void run_phase(ab_ipu_clock *clock, const ab_ipu_stage *stage, const ab_ipu_phase *phase)
{
    const ab_ipu_phase_kind kind = phase->kind;
    if (kind == AB_PHASE_HOST)
        wait_for_host(clock, stage, phase);
    else if (stage->kind != AB_STEP_RECEIVE && stage->kind != AB_STEP_SEND)
        clock->last_stream = NULL;
    if (kind == AB_PHASE_EXCHANGE || kind == AB_PHASE_SYNC || kind == AB_PHASE_COLLECTIVE)
        open_with_sync(clock, phase);
    if (clock->observer.note_phase)
        clock->observer.note_phase(clock->observer.context, clock, stage, phase);

    double busy = 0;
    for (const ab_ipu_load *load = phase->loads; load < phase->loads + phase->load_count; load++) {
        clock->tiles[load->tile] = ab_ipu_after(clock->tiles[load->tile], load->cycles);
        clock->is_with_host[load->tile] = kind == AB_PHASE_HOST;
        clock->time.cycles = AB_MAX(clock->time.cycles, clock->tiles[load->tile]);
        busy += (double)load->cycles;
    }
    clock->time.busy[activity_of(phase)] +=
        kind == AB_PHASE_COLLECTIVE ? (double)phase->cycles : busy / (double)clock->plan->tile_count;
    clock->time.idle_workers += phase->idle_cycles / (double)clock->plan->tile_count;
    clock->time.is_fallback |= phase->is_fallback;
}

void ab_ipu_clock_run(ab_ipu_clock *clock, const ab_ipu_stage *stage)
{
    for (size_t p = 0; p < stage->phase_count; p++)
        run_phase(clock, stage, &stage->phases[p]);
}

void ab_ipu_time_add(ab_ipu_time *total, const ab_ipu_time *part, uint64_t times)
{
    uint64_t cycles;
    total->cycles = __builtin_mul_overflow(part->cycles, times, &cycles)
                        ? UINT64_MAX
                        : ab_ipu_after(total->cycles, cycles);
    for (size_t a = 0; a < AB_ACTIVITIES; a++)
        total->busy[a] += part->busy[a] * (double)times;
    total->idle_workers += part->idle_workers * (double)times;
    total->is_fallback |= times && part->is_fallback;
    total->has_guessed_flow |= times && part->has_guessed_flow;
}

ab_ipu_time ab_ipu_time_since(const ab_ipu_time *now, const ab_ipu_time *before)
{
    ab_ipu_time elapsed = *now;
    elapsed.cycles -= before->cycles;
    for (size_t a = 0; a < AB_ACTIVITIES; a++)
        elapsed.busy[a] -= before->busy[a];
    elapsed.idle_workers -= before->idle_workers;
    return elapsed;
}

/* ---- Without data ---- */

/* A loop is run this often, by when it has settled, and a shared subtree or long stretch likewise; the rest
 * are taken to be like the last. That keeps the time linear in the size of the plan. */
enum { SETTLING_RUNS = 4, FEW_STAGES = 64 };

typedef struct estimator {
    ab_ipu_clock clock;
    bool stops_at_predicates; /* the children of while loops and branches are left out */
    struct node_record {
        size_t runs;
        ab_ipu_time last;
        double serial_cycles; /* the sum of its stages', for choosing among branches */
    } * nodes;
} estimator;

static void skip(ab_ipu_clock *clock, const ab_ipu_time *each, uint64_t times)
{
    const uint64_t before = clock->time.cycles;
    ab_ipu_time_add(&clock->time, each, times);
    if (clock->observer.note_skip)
        clock->observer.note_skip(clock->observer.context, before, clock->time.cycles, times);
    for (size_t t = 0; t < clock->plan->tile_count; t++)
        clock->tiles[t] = ab_ipu_after(clock->tiles[t], clock->time.cycles - before);
    clock->host_free = ab_ipu_after(clock->host_free, clock->time.cycles - before);
}

bool ab_ipu_is_choice(const ab_ipu_node *node)
{
    return node->step && (node->step->kind == AB_STEP_IF || node->step->kind == AB_STEP_SWITCH);
}

bool ab_ipu_follows_data(const ab_ipu_node *node)
{
    return ab_ipu_is_choice(node) || (node->step && node->step->kind == AB_STEP_WHILE);
}

static double serial_cycles(const estimator *self, size_t node)
{
    return node == AB_ABSENT ? 0 : self->nodes[node].serial_cycles;
}

static size_t longest_child(const estimator *self, const ab_ipu_node *node)
{
    size_t longest = AB_ABSENT;
    for (size_t c = 0; c < node->child_count; c++)
        if (serial_cycles(self, node->children[c]) > serial_cycles(self, longest))
            longest = node->children[c];
    return longest;
}

static void estimate_node(estimator *self, size_t index);

static void estimate_once(estimator *self, const ab_ipu_node *node)
{
    ab_ipu_clock *clock = &self->clock;
    const ab_step_kind kind = node->step ? node->step->kind : AB_STEP_SEQUENCE;
    if (kind == AB_STEP_COUNT_CYCLES)
        ab_ipu_clock_meet(clock, 0);
    for (size_t s = 0; s < node->stage_count; s++)
        ab_ipu_clock_run(clock, &clock->plan->stages.items[node->stages[s]]);
    if (self->stops_at_predicates && ab_ipu_follows_data(node))
        return;
    clock->time.has_guessed_flow |= ab_ipu_follows_data(node);
    if (ab_ipu_is_choice(node))
        estimate_node(self, longest_child(self, node));
    for (size_t c = 0; !ab_ipu_is_choice(node) && c < node->child_count; c++)
        estimate_node(self, node->children[c]);
    if (kind == AB_STEP_COUNT_CYCLES)
        ab_ipu_clock_meet(clock, 0);
}

static void estimate_node(estimator *self, size_t index)
{
    if (index == AB_ABSENT)
        return;
    ab_ipu_clock *clock = &self->clock;
    const ab_ipu_node *node = &clock->plan->nodes.items[index];
    struct node_record *record = &self->nodes[index];
    if ((node->child_count || node->stage_count > FEW_STAGES) &&
        record->runs++ >= SETTLING_RUNS * SETTLING_RUNS) {
        skip(clock, &record->last, 1);
        return;
    }
    const ab_ipu_time start = clock->time;
    ab_ipu_time before = start;
    for (uint64_t run = 0; run < AB_MIN(node->repeats, SETTLING_RUNS); run++) {
        before = clock->time;
        estimate_once(self, node);
    }
    if (node->repeats > SETTLING_RUNS) {
        const ab_ipu_time each = ab_ipu_time_since(&clock->time, &before);
        skip(clock, &each, node->repeats - SETTLING_RUNS);
    }
    record->last = ab_ipu_time_since(&clock->time, &start);
}

static estimator estimator_create(const ab_ipu_plan *plan, bool stops_at_predicates)
{
    return (estimator){ab_ipu_clock_create(plan), stops_at_predicates,
                       AB_NEW(struct node_record, plan->nodes.count)};
}

static void estimator_free(estimator *self)
{
    ab_ipu_clock_free(&self->clock);
    free(self->nodes);
}

ab_ipu_time ab_ipu_estimate(const ab_ipu_plan *plan, size_t program)
{
    return ab_ipu_estimate_observed(plan, program, (ab_ipu_observer){0});
}

ab_ipu_time ab_ipu_estimate_observed(const ab_ipu_plan *plan, size_t program, ab_ipu_observer observer)
{
    estimator self = estimator_create(plan, false);
    self.clock.observer = observer;
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        double cycles = ab_ipu_is_choice(node) ? serial_cycles(&self, longest_child(&self, node)) : 0;
        for (size_t c = 0; !ab_ipu_is_choice(node) && c < node->child_count; c++)
            cycles += serial_cycles(&self, node->children[c]);
        for (size_t s = 0; s < node->stage_count; s++)
            cycles += (double)plan->stages.items[node->stages[s]].cycles;
        self.nodes[n].serial_cycles = cycles * (double)node->repeats;
    }
    estimate_node(&self, plan->programs[program]);
    const ab_ipu_time time = self.clock.time;
    estimator_free(&self);
    return time;
}

ab_ipu_time ab_ipu_estimate_counted(const ab_ipu_plan *plan, const uint64_t *starts)
{
    estimator self = estimator_create(plan, true);
    ab_ipu_time total = {0};
    for (size_t n = 0; n < plan->nodes.count; n++) {
        if (starts[n] == 0)
            continue;
        ab_ipu_clock_meet(&self.clock, 0);
        const ab_ipu_time before = self.clock.time;
        estimate_node(&self, n);
        const ab_ipu_time each = ab_ipu_time_since(&self.clock.time, &before);
        ab_ipu_time_add(&total, &each, starts[n]);
    }
    estimator_free(&self);
    return total;
}
