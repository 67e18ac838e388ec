/* A stretch is cut into windows at steps whose items do not say all that they touch: sets with hidden
 * state, and some kernels. A kernel with several stages ends a window with its first. */
#include "host/plan.h"

#include "base/log.h"
#include "host/loops.h"
#include "host/search.h"

#include <string.h>

enum {
    /* So many items are analysed whatever comes of it, and more only where one run would repay it. */
    FREE_ITEMS = 100000
};

typedef AB_ARRAY(ab_action) action_list;

typedef struct planner {
    ab_host *host;
    ab_table window_numbers;
    size_t analysed_items;
    bool needs_jobs; /* a window with a kernel may be planned again */
} planner;

static const ab_step *step_at(const planner *self, size_t index)
{
    return &self->host->executable->steps.items[index];
}

static const ab_bound_kernel *kernel_at(const planner *self, size_t index)
{
    return self->host->step_plans[index].kernel;
}

static bool is_opaque(const planner *self, size_t index)
{
    /* To stop at the set in which a vertex returns false, or at a kernel that fails, nothing may run ahead
     * of it or lag behind. */
    const ab_host *host = self->host;
    const ab_step *step = step_at(self, index);
    if (step->kind == AB_STEP_KERNEL)
        return !kernel_at(self, index)->is_transparent || kernel_at(self, index)->may_fail;
    return step->kind == AB_STEP_EXECUTE &&
           (host->sets[step->index].has_hidden_state || host->options.false_is_error);
}

/* Whether the step is a kernel that must be over before anything else begins. */
static bool ends_window(const planner *self, size_t index)
{
    const ab_bound_kernel *kernel = kernel_at(self, index);
    return kernel && (kernel->stage_count > 1 || kernel->has_workspace);
}

/* Whether the step would be a second run, in the window, of vertices that nothing else keeps in order. */
static bool would_overlap_own_run(const planner *self, const ab_window *at, const ab_step *step)
{
    if (step->kind != AB_STEP_EXECUTE || !self->host->sets[step->index].can_overlap_own_runs)
        return false;
    for (size_t s = 0; s < at->step_count; s++)
        if (step_at(self, at->steps[s])->kind == AB_STEP_EXECUTE &&
            step_at(self, at->steps[s])->index == step->index)
            return true;
    return false;
}

/* The longest window from step `first` of the stretch on. An opaque step is one by itself. */
static ab_window next_window(const planner *self, const ab_stretch *stretch, size_t first)
{
    ab_window next = {.repeats = 1,
                      .host = self->host,
                      .steps = stretch->steps + first,
                      .is_opaque = is_opaque(self, stretch->steps[first])};
    while (first + next.step_count < stretch->step_count) {
        const size_t index = next.steps[next.step_count];
        const ab_step *step = step_at(self, index);
        const size_t sets = next.set_count + (step->kind != AB_STEP_COPY),
                     items = next.item_count + ab_step_item_count(self->host, index);
        if (next.step_count && (is_opaque(self, index) || would_overlap_own_run(self, &next, step) ||
                                sets > AB_MOST_SETS_IN_WINDOW || items > AB_MOST_ITEMS_IN_WINDOW))
            break;
        next.set_count = sets;
        next.item_count = items;
        next.step_count++;
        if (next.is_opaque || ends_window(self, index))
            break;
    }
    return next;
}

static ab_window *plan_window(planner *self, const ab_window *outline, double runs)
{
    ab_host *host = self->host;
    ab_window *window = AB_ARENA_COPY(&host->arena, outline, 1);
    AB_PUSH(&host->windows, window);
    const bool is_free = self->analysed_items + window->item_count <= FREE_ITEMS;
    if (!ab_window_reason_to_skip(window, runs, is_free)) {
        self->analysed_items += window->item_count;
        ab_window_analyse(window);
    }
    const ab_recipe recipe = ab_window_choose(window);
    window->schedule = ab_window_schedule_make(window, &recipe, true);
    if (window->analysis)
        ab_log(AB_LOG_INFO, "%zu steps (%zu items over %.1f MiB, %lu iterations) run %s", window->step_count,
               window->analysis->items.count, window->analysis->conflicts.footprint / (1 << 20),
               (unsigned long)window->repeats, ab_recipe_phrase(&recipe).text);
    else
        ab_log(AB_LOG_DEBUG, "%zu steps run one by one, as %s", window->step_count,
               ab_window_reason_to_skip(window, runs, is_free));

    ab_search_begin(window);
    for (size_t s = 0; s < window->step_count && window->search; s++)
        self->needs_jobs |= kernel_at(self, window->steps[s]) != NULL;
    return window;
}

/* An unrolled loop has the same window many times. */
static ab_window *find_window(planner *self, const ab_window *outline, double runs)
{
    size_t *number =
        ab_table_slot(&self->window_numbers, outline->steps, outline->step_count * sizeof *outline->steps);
    if (*number == AB_ABSENT) {
        *number = self->host->windows.count;
        plan_window(self, outline, runs);
    }
    return self->host->windows.items[*number];
}

static void add_stages(const planner *self, size_t index, size_t first, action_list *actions)
{
    const ab_bound_kernel *kernel = kernel_at(self, index);
    for (size_t stage = first; kernel && stage < kernel->stage_count; stage++)
        AB_PUSH(actions, (ab_action){.phase = ab_step_phase(self->host, index, stage)});
}

static void add_opaque_kernel(const planner *self, size_t index, action_list *actions)
{
    ab_whole_operands *whole = kernel_at(self, index)->whole;
    if (whole)
        AB_PUSH(actions, (ab_action){.gather = whole});
    add_stages(self, index, 0, actions);
    if (whole)
        AB_PUSH(actions, (ab_action){.scatter = whole});
}

static void plan_work(planner *self, ab_work *work)
{
    const ab_stretch *stretch = &work->stretch;
    action_list actions = {0};
    work->repeats = stretch->step_count ? stretch->repeats : 0;
    for (size_t s = 0; s < stretch->step_count;) {
        ab_window next = next_window(self, stretch, s);
        const size_t last = next.steps[next.step_count - 1];
        if (next.is_opaque && kernel_at(self, last)) {
            add_opaque_kernel(self, last, &actions);
        } else if (next.step_count < stretch->step_count || stretch->repeats == 1 || next.is_opaque ||
                   ends_window(self, last)) {
            AB_PUSH(&actions, (ab_action){.window = find_window(
                                              self, &next, stretch->frequency * (double)stretch->repeats)});
            add_stages(self, last, 1, &actions);
        } else {
            next.repeats = stretch->repeats;
            work->repeats = 1;
            AB_PUSH(&actions, (ab_action){.window = plan_window(self, &next, stretch->frequency)});
        }
        s += next.step_count;
    }
    work->action_count = actions.count;
    work->actions = AB_ARENA_COPY(&self->host->arena, actions.items, actions.count);
    free(actions.items);
}

/* Whether it is a loop of the sort that is blocked in time, in which one step finds another's results in the
 * cache. */
static bool is_blockable(const ab_host *host, const ab_stretch *stretch)
{
    enum { SHORTEST_LOOP = 4 };
    size_t sets = 0;
    for (size_t s = 0; s < stretch->step_count; s++) {
        const ab_step *step = &host->executable->steps.items[stretch->steps[s]];
        if (step->kind == AB_STEP_KERNEL && strcmp(step->kernel->name, AB_MAP_KERNEL) != 0)
            return false;
        sets += step->kind != AB_STEP_COPY;
    }
    return stretch->repeats >= SHORTEST_LOOP && stretch->step_count > 1 && sets <= AB_MOST_SETS_IN_WINDOW;
}

static bool bind_kernels(ab_host *host)
{
    const size_t count = host->executable->steps.count;
    double *runs = AB_NEW(double, count); /* a guess, in one run */
    bool *is_blocked = AB_NEW(bool, count);
    for (size_t w = 0; w < host->works.count; w++) {
        const ab_stretch *stretch = &host->works.items[w]->stretch;
        const bool may_block = is_blockable(host, stretch);
        for (size_t s = 0; s < stretch->step_count; s++) {
            runs[stretch->steps[s]] += AB_MAX(stretch->frequency * (double)stretch->repeats, 1);
            is_blocked[stretch->steps[s]] |= may_block;
        }
    }
    bool are_bound = true;
    for (size_t s = 0; s < count && are_bound; s++)
        if (runs[s] > 0 && host->executable->steps.items[s].kind == AB_STEP_KERNEL) {
            host->step_plans[s].kernel = ab_kernel_bind(host, s, runs[s], is_blocked[s]);
            are_bound = host->step_plans[s].kernel != NULL;
        }
    free(runs);
    free(is_blocked);
    if (!are_bound)
        return false;
    ab_loops_add_builds(host);
    ab_builds_make_promising(host);
    return true;
}

bool ab_plan_works(ab_host *host)
{
    planner self = {.host = host};
    host->step_plans = AB_NEW(ab_step_plan, host->executable->steps.count);
    const bool is_planned = bind_kernels(host);
    for (size_t w = 0; w < host->works.count && is_planned; w++)
        plan_work(&self, host->works.items[w]);
    if (!self.needs_jobs)
        ab_arena_free(&host->planning);
    ab_table_free(&self.window_numbers);
    return is_planned;
}

void ab_plans_free(ab_host *host)
{
    for (size_t w = 0; w < host->windows.count; w++) {
        ab_search_end(host->windows.items[w]);
        ab_arena_free(&host->windows.items[w]->schedule.arena);
    }
    free(host->windows.items);
    free(host->step_plans);
    ab_arena_free(&host->planning);
}

bool ab_work_run(const ab_work *work, const ab_frame *frame)
{
    const ab_host *host = frame->host;
    const ab_action *end = work->actions + work->action_count;
    for (uint64_t repeat = 0; repeat < work->repeats; repeat++)
        for (const ab_action *action = work->actions; action < end; action++) {
            if (action->window && action->window->search)
                ab_search_run(action->window, frame);
            else if (action->window)
                ab_window_schedule_run(&action->window->schedule, frame, action->window->repeats);
            else if (action->phase)
                ab_phase_run(action->phase, frame);
            else if (action->gather)
                ab_whole_operands_gather(action->gather, frame);
            else
                ab_whole_operands_scatter(action->scatter, frame);
            if (!ab_error_relay_receive(host->failure)) {
                ab_error_relay_reset(host->failure);
                return false;
            }
            if (ab_host_is_interrupted(host))
                return ab_fail_interrupted();
            if (host->options.false_is_error && !ab_vertex_code_check(host->code))
                return false;
        }
    return ab_vertex_code_check(host->code);
}
