/* A stretch is cut into windows at its kernel steps and at sets with hidden state. A window that is large
 * enough, and whose conflicts are sparse, becomes a task graph or else a phase for each level of its
 * conflicts. In any other, each step is a phase. */
#include "host/plan.h"

#include "base/log.h"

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
    ab_action *step_actions; /* for steps that have been planned alone */
    ab_table window_numbers;
    AB_ARRAY(ab_actions) windows;
    size_t analysed_items;
} planner;

typedef struct window {
    const size_t *steps;
    size_t step_count, set_count, item_count;
    uint64_t repeats; /* above 1 only if it is the whole stretch */
    double frequency;
} window;

static const ab_step *step_at(const planner *self, size_t index)
{
    return &self->host->executable->steps.items[index];
}

static bool is_opaque(const planner *self, const ab_step *step)
{
    /* To stop at the set in which a vertex returns false, nothing may run ahead of it. */
    const ab_host *host = self->host;
    return step->kind == AB_STEP_KERNEL ||
           (step->kind == AB_STEP_EXECUTE &&
            (host->sets[step->index].has_hidden_state || host->options.false_is_error));
}

static size_t item_count_of(const planner *self, const ab_step *step)
{
    return step->kind == AB_STEP_EXECUTE ? self->host->executable->sets.items[step->index].vertex_count
                                         : step->move_count;
}

/* Guesses from the bytes alone, before any items are made. */
static double cost_of(const planner *self, const ab_step *step)
{
    if (step->kind == AB_STEP_COPY)
        return 4 * (double)step->move_count +
               (double)(step->views->count * abele_type_size(step->views->type)) / 10;
    return self->host->sets[step->index].cost_ns;
}

static bool plan_step(planner *self, size_t index, action_list *actions)
{
    ab_action *action = &self->step_actions[index];
    const ab_step *step = step_at(self, index);
    if (step->kind == AB_STEP_KERNEL && !action->kernel) {
        action->kernel = ab_kernel_bind(self->host, index);
    } else if (step->kind != AB_STEP_KERNEL && !action->phase) {
        ab_arena arena = {0};
        ab_items items = {0};
        ab_items_add_step(&items, self->host, &arena, step);
        action->phase = ab_phase_plan(self->host, items.items, NULL, items.count, true);
        free(items.items);
        ab_arena_free(&arena);
    }
    AB_PUSH(actions, *action);
    return action->kernel || action->phase;
}

static bool is_small_copy(const planner *self, const ab_step *step)
{
    return step->kind == AB_STEP_COPY && step->move_count <= 64 &&
           cost_of(self, step) < (double)self->host->tuning.share_above_ns;
}

/* A phase for each step, but one for each run of small copies. */
static void plan_step_by_step(planner *self, const window *at, action_list *actions)
{
    for (size_t s = 0; s < at->step_count;) {
        if (!is_small_copy(self, step_at(self, at->steps[s]))) {
            plan_step(self, at->steps[s++], actions);
            continue;
        }
        ab_items items = {0};
        while (s < at->step_count && is_small_copy(self, step_at(self, at->steps[s])))
            ab_items_add_step(&items, self->host, NULL, step_at(self, at->steps[s++]));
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
    for (size_t s = 0; s < at->step_count; s++)
        cost_ns += cost_of(self, step_at(self, at->steps[s]));
    if (at->step_count == 1 && at->repeats == 1)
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
            ab_items_add_step(&items, self->host, &arena, step_at(self, at->steps[s]));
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
    for (; first + next.step_count < stretch->step_count; next.step_count++) {
        const ab_step *step = step_at(self, next.steps[next.step_count]);
        const size_t sets = next.set_count + (step->kind == AB_STEP_EXECUTE),
                     items = next.item_count + item_count_of(self, step);
        if (is_opaque(self, step) || would_meet_itself(self, &next, step) ||
            (next.step_count && (sets > MOST_SETS_IN_WINDOW || items > MOST_ITEMS_IN_WINDOW)))
            break;
        next.set_count = sets;
        next.item_count = items;
    }
    return next;
}

static bool plan_work(planner *self, ab_work *work)
{
    const ab_stretch *stretch = &work->stretch;
    action_list actions = {0};
    bool is_planned = true;
    work->repeats = stretch->step_count ? stretch->repeats : 0;
    for (size_t s = 0; s < stretch->step_count && is_planned;) {
        window next = next_window(self, stretch, s);
        if (next.step_count == 0) {
            is_planned = plan_step(self, stretch->steps[s], &actions);
        } else if (next.step_count < stretch->step_count || stretch->repeats == 1) {
            plan_single_window(self, &next, &actions);
        } else {
            next.repeats = stretch->repeats;
            next.frequency = stretch->frequency;
            work->repeats = plan_window(self, &next, &actions) ? 1 : stretch->repeats;
        }
        s += AB_MAX(next.step_count, 1);
    }
    work->actions = keep_actions(self->host, &actions);
    return is_planned;
}

bool ab_plan_works(ab_host *host)
{
    planner self = {.host = host, .step_actions = AB_NEW(ab_action, host->executable->steps.count)};
    bool is_planned = true;
    for (size_t w = 0; w < host->works.count && is_planned; w++)
        is_planned = plan_work(&self, host->works.items[w]);
    free(self.step_actions);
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
            else if (!ab_kernel_run(action->kernel, frame))
                return false;
            if (host->options.false_is_error && !ab_vertex_code_check(host->code))
                return false;
        }
    return ab_vertex_code_check(host->code);
}
