/* A stretch is cut into windows at steps whose items do not say all that they touch: sets with hidden
 * state, and some kernels. A kernel with several stages ends a window with its first. A window that is large
 * enough, and whose conflicts are sparse, becomes a task graph or else a phase for each level of its
 * conflicts. In any other, each step is a phase. */
#include "host/plan.h"

#include "base/log.h"
#include "host/kernels.h"
#include "host/loops.h"

enum {
    /* Conflicts grow with the square of a window's depth. */
    MOST_SETS_IN_WINDOW = 16,
    MOST_ITEMS_IN_WINDOW = 1 << 20,
    /* Analysing an item takes some microseconds. So many are analysed whatever comes of it, and more only
     * where one run spends at least this long on each. */
    FREE_ITEMS = 100000,
    ANALYSIS_NS = 2000
};

typedef AB_ARRAY(ab_action) action_list;

typedef struct planner {
    ab_host *host;
    struct step_plan {
        double runs; /* a guess, in one run */
        ab_bound_kernel *kernel;
        ab_phase *phases[ABELE_MAX_KERNEL_STAGES]; /* once it has been planned alone */
    } * steps;
    ab_table window_numbers;
    AB_ARRAY(ab_actions) windows;
    size_t analysed_items;
} planner;

typedef struct window {
    const size_t *steps;
    size_t step_count, set_count, item_count;
    uint64_t repeats; /* above 1 only if it is the whole stretch */
    double frequency;
    bool ends_in_stages; /* its last step is a kernel that must be over before anything else begins */
} window;

static const ab_step *step_at(const planner *self, size_t index)
{
    return &self->host->executable->steps.items[index];
}

static bool is_opaque(const planner *self, size_t index)
{
    /* To stop at the set in which a vertex returns false, nothing may run ahead of it. */
    const ab_host *host = self->host;
    const ab_step *step = step_at(self, index);
    if (step->kind == AB_STEP_KERNEL)
        return !self->steps[index].kernel->is_transparent;
    return step->kind == AB_STEP_EXECUTE &&
           (host->sets[step->index].has_hidden_state || host->options.false_is_error);
}

/* Of a kernel's first stage. */
static size_t item_count_of(const planner *self, size_t index)
{
    const ab_step *step = step_at(self, index);
    if (step->kind == AB_STEP_KERNEL)
        return self->steps[index].kernel->stages->count;
    return step->kind == AB_STEP_EXECUTE ? self->host->sets[step->index].count : step->move_count;
}

/* Guesses from the bytes alone, before any items are made. */
static double cost_of(const planner *self, size_t index)
{
    const ab_step *step = step_at(self, index);
    if (step->kind == AB_STEP_COPY)
        return 4 * (double)step->move_count +
               (double)(step->views->count * abele_type_size(step->views->type)) / 10;
    return step->kind == AB_STEP_KERNEL ? self->steps[index].kernel->cost_ns
                                        : self->host->sets[step->index].cost_ns;
}

/* `stage` is 0 for any step but a kernel. */
static void add_items(const planner *self, ab_items *items, ab_arena *arena, size_t index, size_t stage)
{
    const ab_bound_kernel *kernel = self->steps[index].kernel;
    for (size_t i = 0; kernel && i < kernel->stages[stage].count; i++)
        AB_PUSH(items, kernel->stages[stage].items[i]);
    if (!kernel)
        ab_items_add_step(items, self->host, arena, index);
}

static void plan_stage(planner *self, size_t index, size_t stage, action_list *actions)
{
    ab_phase **phase = &self->steps[index].phases[stage];
    if (!*phase) {
        ab_arena arena = {0};
        ab_items items = {0};
        add_items(self, &items, &arena, index, stage);
        *phase = ab_phase_plan(self->host, items.items, NULL, items.count, true);
        free(items.items);
        ab_arena_free(&arena);
    }
    AB_PUSH(actions, (ab_action){.phase = *phase});
}

static void plan_later_stages(planner *self, size_t index, action_list *actions)
{
    const ab_bound_kernel *kernel = self->steps[index].kernel;
    for (size_t stage = 1; kernel && stage < kernel->stage_count; stage++)
        plan_stage(self, index, stage, actions);
}

static void plan_opaque_step(planner *self, size_t index, action_list *actions)
{
    ab_whole_operands *whole = self->steps[index].kernel ? self->steps[index].kernel->whole : NULL;
    if (whole)
        AB_PUSH(actions, (ab_action){.gather = whole});
    plan_stage(self, index, 0, actions);
    plan_later_stages(self, index, actions);
    if (whole)
        AB_PUSH(actions, (ab_action){.scatter = whole});
}

/* Whether the step is known to be no work for more than one thread. */
static bool is_small(const planner *self, size_t index)
{
    const ab_step *step = step_at(self, index);
    if (step->kind == AB_STEP_KERNEL)
        return item_count_of(self, index) <= 1;
    return step->kind == AB_STEP_COPY && step->move_count <= 64 &&
           cost_of(self, index) < (double)self->host->tuning.share_above_ns;
}

/* A phase for each step, but one for each run of small steps. */
static void plan_step_by_step(planner *self, const window *at, action_list *actions)
{
    for (size_t s = 0; s < at->step_count;) {
        if (!is_small(self, at->steps[s])) {
            plan_stage(self, at->steps[s++], 0, actions);
            continue;
        }
        ab_items items = {0};
        while (s < at->step_count && is_small(self, at->steps[s]))
            add_items(self, &items, NULL, at->steps[s++], 0);
        AB_PUSH(actions,
                (ab_action){.phase = ab_phase_plan(self->host, items.items, NULL, items.count, false)});
        free(items.items);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return AB_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void plan_level_by_level(ab_host *host, ab_conflicts *conflicts, action_list *actions)
{
    for (uint32_t begin = 0, end = 0; begin < conflicts->count; begin = end) {
        uint32_t *level = conflicts->order + begin;
        while (end < conflicts->count &&
               conflicts->levels[conflicts->order[end]] == conflicts->levels[*level])
            end++;
        /* In program order, each thread's share of the copies tends to be that of the vertices. */
        AB_SORT(level, end - begin, compare_numbers);
        AB_PUSH(actions,
                (ab_action){.phase = ab_phase_plan(host, conflicts->items, level, end - begin, true)});
    }
}

/* Returns whether the actions do all the window's repeats. */
static bool plan_analysed(ab_host *host, const window *at, ab_conflicts *conflicts, action_list *actions)
{
    ab_tiling tiling;
    if (!ab_tiling_choose(&tiling, host, conflicts, at->repeats, at->set_count)) {
        ab_log(AB_LOG_INFO, "%zu steps run level by level, as no tiling of their %u items beats barriers",
               at->step_count, conflicts->count);
        plan_level_by_level(host, conflicts, actions);
        return false;
    }
    ab_log(AB_LOG_INFO,
           "%zu steps (%u items over %.1f MiB) are fused, %u of %lu iterations at a time, into %zu tasks for "
           "caches of %zu and %zu KiB",
           at->step_count, conflicts->count, conflicts->footprint / (1 << 20), tiling.iterations,
           (unsigned long)at->repeats, tiling.tasks.count, host->tuning.private_cache >> 10,
           host->tuning.shared_cache >> 10);
    AB_PUSH(actions, (ab_action){.tasks = ab_task_graph_plan(host, conflicts->items, &tiling),
                                 .repetitions = at->repeats / tiling.iterations});
    const uint32_t left_over = (uint32_t)(at->repeats % tiling.iterations), parts = tiling.parts;
    ab_tiling_free(&tiling);
    if (left_over) {
        ab_tiling_make(&tiling, host, conflicts, left_over, parts);
        AB_PUSH(actions,
                (ab_action){.tasks = ab_task_graph_plan(host, conflicts->items, &tiling), .repetitions = 1});
        ab_tiling_free(&tiling);
    }
    return true;
}

/* Why the window is not worth analysing, or NULL. */
static const char *reason_to_skip(const planner *self, const window *at)
{
    double cost_ns = 0;
    size_t parts = 0;
    for (size_t s = 0; s < at->step_count; s++) {
        cost_ns += cost_of(self, at->steps[s]);
        parts += !self->steps[at->steps[s]].kernel || !is_small(self, at->steps[s]);
    }
    if (parts <= 1 && (at->repeats == 1 || parts == 0))
        return "there is nothing to fuse";
    if (cost_ns < self->host->tuning.fuse_above_ns || at->item_count == 0)
        return "they are small";
    if (at->item_count > MOST_ITEMS_IN_WINDOW ||
        (self->analysed_items + at->item_count > FREE_ITEMS &&
         cost_ns * (double)at->repeats * at->frequency < ANALYSIS_NS * (double)at->item_count))
        return "analysing them would cost more than it could save";
    return NULL;
}

/* Returns whether the actions do all the window's repeats. */
static bool plan_window(planner *self, const window *at, action_list *actions)
{
    const char *reason = reason_to_skip(self, at);
    bool has_loop = false;
    if (!reason) {
        ab_arena arena = {0};
        ab_items items = {0};
        for (size_t s = 0; s < at->step_count; s++)
            add_items(self, &items, &arena, at->steps[s], 0);
        self->analysed_items += items.count;
        ab_conflicts conflicts;
        if (ab_conflicts_find(&conflicts, self->host, items.items, items.count)) {
            has_loop = plan_analysed(self->host, at, &conflicts, actions);
            ab_conflicts_free(&conflicts);
        } else {
            reason = "most of their items depend on most others";
        }
        free(items.items);
        ab_arena_free(&arena);
    }
    if (reason) {
        ab_log(AB_LOG_DEBUG, "%zu steps run one by one, as %s", at->step_count, reason);
        plan_step_by_step(self, at, actions);
    }
    return has_loop;
}

static ab_actions keep_actions(ab_host *host, action_list *list)
{
    const ab_actions kept = {list->count, AB_ARENA_COPY(&host->arena, list->items, list->count)};
    free(list->items);
    return kept;
}

/* An unrolled loop has the same window many times. */
static void plan_single_window(planner *self, const window *at, action_list *actions)
{
    size_t *number = ab_table_slot(&self->window_numbers, at->steps, at->step_count * sizeof *at->steps);
    if (*number == AB_ABSENT) {
        action_list own = {0};
        plan_window(self, at, &own);
        plan_later_stages(self, at->steps[at->step_count - 1], &own);
        *number = self->windows.count;
        AB_PUSH(&self->windows, keep_actions(self->host, &own));
    }
    const ab_actions known = self->windows.items[*number];
    for (size_t a = 0; a < known.count; a++)
        AB_PUSH(actions, known.items[a]);
}

/* Whether the step would be a second run, in the window, of vertices that nothing else keeps in order. */
static bool would_meet_itself(const planner *self, const window *at, const ab_step *step)
{
    if (step->kind != AB_STEP_EXECUTE || !self->host->sets[step->index].may_meet_itself)
        return false;
    for (size_t s = 0; s < at->step_count; s++)
        if (step_at(self, at->steps[s])->kind == AB_STEP_EXECUTE &&
            step_at(self, at->steps[s])->index == step->index)
            return true;
    return false;
}

/* The longest window from step `first` of the stretch on. It is empty at an opaque step. */
static window next_window(const planner *self, const ab_stretch *stretch, size_t first)
{
    window next = {.steps = stretch->steps + first,
                   .repeats = 1,
                   .frequency = stretch->frequency * (double)stretch->repeats};
    for (; first + next.step_count < stretch->step_count && !next.ends_in_stages; next.step_count++) {
        const size_t index = next.steps[next.step_count];
        const ab_step *step = step_at(self, index);
        const ab_bound_kernel *kernel = self->steps[index].kernel;
        const size_t sets = next.set_count + (step->kind != AB_STEP_COPY),
                     items = next.item_count + item_count_of(self, index);
        if (is_opaque(self, index) || would_meet_itself(self, &next, step) ||
            (next.step_count && (sets > MOST_SETS_IN_WINDOW || items > MOST_ITEMS_IN_WINDOW)))
            break;
        next.ends_in_stages = kernel && (kernel->stage_count > 1 || kernel->has_workspace);
        next.set_count = sets;
        next.item_count = items;
    }
    return next;
}

static void plan_work(planner *self, ab_work *work)
{
    const ab_stretch *stretch = &work->stretch;
    action_list actions = {0};
    work->repeats = stretch->step_count ? stretch->repeats : 0;
    for (size_t s = 0; s < stretch->step_count;) {
        window next = next_window(self, stretch, s);
        if (next.step_count == 0) {
            plan_opaque_step(self, stretch->steps[s], &actions);
        } else if (next.step_count < stretch->step_count || stretch->repeats == 1 || next.ends_in_stages) {
            plan_single_window(self, &next, &actions);
        } else {
            next.repeats = stretch->repeats;
            next.frequency = stretch->frequency;
            work->repeats = plan_window(self, &next, &actions) ? 1 : stretch->repeats;
        }
        s += AB_MAX(next.step_count, 1);
    }
    work->actions = keep_actions(self->host, &actions);
}

static bool bind_kernels(planner *self)
{
    ab_host *host = self->host;
    for (size_t w = 0; w < host->works.count; w++) {
        const ab_stretch *stretch = &host->works.items[w]->stretch;
        for (size_t s = 0; s < stretch->step_count; s++)
            self->steps[stretch->steps[s]].runs += AB_MAX(stretch->frequency * (double)stretch->repeats, 1);
    }
    for (size_t s = 0; s < host->executable->steps.count; s++) {
        struct step_plan *step = &self->steps[s];
        if (step->runs == 0 || step_at(self, s)->kind != AB_STEP_KERNEL)
            continue;
        step->kernel = ab_kernel_bind(host, s, step->runs);
        if (!step->kernel)
            return false;
    }
    ab_loops_add_builds(host);
    ab_builds_make_promising(host);
    return true;
}

bool ab_plan_works(ab_host *host)
{
    planner self = {.host = host, .steps = AB_NEW(struct step_plan, host->executable->steps.count)};
    const bool is_planned = bind_kernels(&self);
    for (size_t w = 0; w < host->works.count && is_planned; w++)
        plan_work(&self, host->works.items[w]);
    ab_arena_free(&host->planning);
    free(self.steps);
    free(self.windows.items);
    ab_table_free(&self.window_numbers);
    return is_planned;
}

bool ab_work_run(const ab_work *work, const ab_frame *frame)
{
    const ab_host *host = frame->host;
    const ab_action *end = work->actions.items + work->actions.count;
    for (uint64_t repeat = 0; repeat < work->repeats; repeat++)
        for (const ab_action *action = work->actions.items; action < end; action++) {
            if (action->phase)
                ab_phase_run(action->phase, frame);
            else if (action->tasks)
                ab_task_graph_run(action->tasks, frame, action->repetitions);
            else if (action->gather)
                ab_whole_operands_gather(action->gather, frame);
            else
                ab_whole_operands_scatter(action->scatter, frame);
            if (!ab_error_relay_receive(host->failure)) {
                ab_error_relay_reset(host->failure);
                return false;
            }
            if (host->options.false_is_error && !ab_vertex_code_check(host->code))
                return false;
        }
    return ab_vertex_code_check(host->code);
}
