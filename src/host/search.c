#include "host/search.h"

#include "base/log.h"

#include <math.h>
#include <string.h>

enum {
    /* Work shorter than this many trials in all is left alone. */
    LEAST_TRIALS = 10,
    ROUNDS = 3,
    /* Each slice of a loop ends in a barrier, so between races they grow, up to this many trials. */
    LONGEST_SLICE = 128
};

/* After each round of a race, the rival's best time over the holder's decides if it is outside these. */
static const double loses_above[ROUNDS] = {1.12, 1.0, 0.98}, wins_below[ROUNDS] = {0, 0.9, 0.98};

/* A rival whose first trial is this much slower gets no other. */
static const double hopeless_ratio = 1.35;

/* The part of the work that must be on other vertices than was guessed, for the same recipe to be tried
 * again. */
static const double least_misplaced = 0.15;

/* What may be lost to seeing whether the spare schedule has become the faster. */
static const double doubt = 0.015;

enum { HOLDER, RIVAL };

typedef struct ab_search {
    size_t idea;              /* the next to try */
    bool has_won;             /* that idea, before */
    double done_ns, spent_ns; /* on the work, and on the search */
    double iteration_ns;      /* of the holder, lately; 0 at first */

    ab_window_schedule rival; /* which has no iterations if there is none */
    int turn, round;
    double best_ns[2]; /* for an iteration, on each side */
    double trial_ns, trial_iterations;

    double slice_trials; /* in the next slice */

    /* A settled window may have one schedule for teams and one without. */
    ab_window_schedule spare;
    double spare_ns; /* for an iteration: as last measured, less the doubt that has grown since */
} ab_search;

/* ---- Ideas ---- */

/* Changes the holder's recipe, or returns false if the idea does not apply. */
typedef bool idea(ab_window *window, ab_recipe *recipe);

static bool are_same(const ab_recipe *a, const ab_recipe *b)
{
    if (a->kind == AB_BY_WAVEFRONTS && b->kind == AB_BY_WAVEFRONTS)
        return a->halving == b->halving && memcmp(&a->wavefronts, &b->wavefronts, sizeof a->wavefronts) == 0;
    if (a->kind == AB_BY_TRAPEZOIDS && b->kind == AB_BY_TRAPEZOIDS)
        return memcmp(&a->trapezoids, &b->trapezoids, sizeof a->trapezoids) == 0;
    return a->kind == b->kind;
}

static bool with_measured_costs(ab_window *window, ab_recipe *recipe)
{
    const bool is_misplaced = ab_window_correct_costs(window) > least_misplaced;
    if (window->analysis && !is_misplaced)
        return false;
    if (!window->analysis && !ab_window_reason_to_skip(window, 1, true))
        ab_window_analyse(window);
    *recipe = ab_window_choose(window);
    return is_misplaced || !are_same(recipe, &window->schedule.recipe);
}

static bool as_trapezoids(ab_window *window, ab_recipe *recipe)
{
    if (!window->analysis || recipe->kind == AB_BY_TRAPEZOIDS)
        return false;
    *recipe = ab_window_fit_trapezoids(window);
    return recipe->kind == AB_BY_TRAPEZOIDS;
}

static bool as_levels(ab_window *window, ab_recipe *recipe)
{
    const bool is_tiled = window->schedule.tasks != NULL;
    recipe->kind = AB_BY_LEVEL;
    return is_tiled;
}

/* Takes the shared cache to keep more or less. A shape may stay the same over a few steps. */
static bool scale_depth(ab_window *window, ab_recipe *recipe, double factor)
{
    const ab_recipe *holder = &window->schedule.recipe;
    for (int step = 0; step < 3 && window->schedule.tasks && are_same(recipe, holder); step++) {
        recipe->cache_bytes *= factor;
        if (recipe->cache_bytes == 0) {
            const double wanted = holder->trapezoids.iterations * pow(factor, step + 1) + 0.5;
            recipe->trapezoids.iterations = ab_even_iterations(
                window->repeats, ab_tiling_deepest(&window->analysis->conflicts, window->repeats,
                                                   (size_t)fmin(wanted, AB_DEEPEST_BLOCKING)));
        } else if (isinf(ab_window_fit_wavefronts(window, recipe))) {
            return false;
        }
    }
    return !are_same(recipe, holder);
}

static bool deeper(ab_window *window, ab_recipe *recipe)
{
    return scale_depth(window, recipe, 1.5);
}

static bool shallower(ab_window *window, ab_recipe *recipe)
{
    return scale_depth(window, recipe, 1 / 1.5);
}

/* Few trapezoids go deep, and many even out the load. */
static bool in_other_parts(ab_window *window, ab_recipe *recipe)
{
    const uint32_t threads = (uint32_t)window->host->options.threads;
    recipe->trapezoids.parts = recipe->trapezoids.parts == threads ? 4 * threads : threads;
    return recipe->kind == AB_BY_TRAPEZOIDS && threads > 1;
}

static bool halved_otherwise(ab_window *window, ab_recipe *recipe)
{
    if (recipe->kind != AB_BY_WAVEFRONTS)
        return false;
    const double reads = ab_window_fit_wavefronts(window, recipe);
    recipe->halving = recipe->halving == AB_HALVE_BY_TILE ? AB_HALVE_BY_DISTANCE : AB_HALVE_BY_TILE;
    return ab_window_fit_wavefronts(window, recipe) < 1.2 * reads;
}

static bool scale_cells(const ab_window *window, ab_recipe *recipe, double factor)
{
    if (recipe->kind != AB_BY_TRAPEZOIDS)
        return false;
    const ab_tuning *tuning = &window->host->tuning;
    const double bytes = (double)recipe->trapezoids.cell_bytes * factor;
    const ab_conflicts *conflicts = &window->analysis->conflicts;
    const double homes = conflicts->homes[conflicts->by_home[conflicts->count - 1]] + 1;
    recipe->trapezoids.cell_bytes = (size_t)bytes;
    return bytes >= 2 * conflicts->footprint / homes && 8 * bytes >= (double)tuning->private_cache &&
           bytes <= 4 * (double)tuning->private_cache;
}

static bool with_larger_cells(ab_window *window, ab_recipe *recipe)
{
    return scale_cells(window, recipe, 2);
}

static bool with_smaller_cells(ab_window *window, ab_recipe *recipe)
{
    return scale_cells(window, recipe, 0.5);
}

static const struct {
    idea *apply;
    double effort;     /* in analyses */
    bool is_pursued;   /* for as long as it wins */
    bool has_opposite; /* which is next, and is skipped if it has won */
} ideas[] = {
    {with_measured_costs, 1, false, false},
    {deeper, 1, true, true},
    {shallower, 1, true, false},
    {halved_otherwise, 1, false, false},
    {as_levels, 1, false, false},
    {in_other_parts, 1, false, false},
    {with_larger_cells, 1, true, true},
    {with_smaller_cells, 1, true, false},
    {as_trapezoids, 5, false, false},
};

static void next_idea(ab_search *self)
{
    self->idea += self->has_won && ideas[self->idea].has_opposite ? 2 : 1;
    self->has_won = false;
}

/* ---- Teams ---- */

/* Whether threads share a cache changes as the system moves them about. A team is then somewhat faster than
 * threads that work by themselves, or else half as fast; so the window keeps both schedules. */
static void settle(ab_window *window)
{
    ab_search *self = window->search;
    ab_host *host = window->host;
    const size_t team_threads = AB_MIN(host->tuning.team_threads, host->options.threads);
    ab_recipe recipe = window->schedule.recipe;
    if (!window->analysis || team_threads < 2 ||
        !ab_window_choose_wavefronts(window, &recipe, team_threads)) {
        ab_search_end(window);
        return;
    }
    self->spare = ab_window_schedule_make(window, &recipe, false);
    ab_window_drop_analysis(window);
    host->choices->unsettled_windows--;
}

static void take_the_faster(ab_window *window)
{
    ab_search *self = window->search;
    self->spare_ns -= doubt * self->iteration_ns;
    if (self->spare_ns >= self->iteration_ns)
        return;
    ab_log(AB_LOG_DEBUG, "%zu steps took %.1f us an iteration, and next run %s", window->step_count,
           self->iteration_ns * 1e-3, ab_recipe_phrase(&self->spare.recipe).text);
    const ab_window_schedule holder = window->schedule;
    window->schedule = self->spare;
    self->spare = holder;
    self->spare_ns = self->iteration_ns;
    self->slice_trials = 1;
}

/* ---- Races ---- */

/* Plans the next rival if that can be afforded, or settles the window if there is none. */
static void find_rival(ab_window *window, double coming_ns)
{
    ab_search *self = window->search;
    const ab_tuning *tuning = &window->host->tuning;
    const double work_ns = self->done_ns + coming_ns;
    for (; self->idea < AB_COUNT_OF(ideas); next_idea(self)) {
        const double effort_ns = ideas[self->idea].effort * AB_ANALYSIS_NS * (double)window->item_count;
        if (work_ns < (double)LEAST_TRIALS * tuning->trial_ns ||
            self->spent_ns + effort_ns > tuning->search_share * work_ns)
            return;
        const uint64_t start = ab_nanoseconds();
        ab_recipe recipe = window->schedule.recipe;
        if (ideas[self->idea].apply(window, &recipe))
            self->rival = ab_window_schedule_make(window, &recipe, false);
        self->spent_ns += (double)(ab_nanoseconds() - start);
        if (self->rival.iterations) {
            self->turn = RIVAL;
            self->round = 0;
            self->slice_trials = 1;
            self->best_ns[HOLDER] = self->best_ns[RIVAL] = INFINITY;
            window->host->choices->rivals++;
            return;
        }
    }
    settle(window);
}

static void end_race(ab_window *window, bool rival_wins)
{
    ab_search *self = window->search;
    ab_log(rival_wins ? AB_LOG_INFO : AB_LOG_DEBUG,
           "%zu steps %s %s, which took %.1f us an iteration against %.1f", window->step_count,
           rival_wins ? "now run" : "will not run", ab_recipe_phrase(&self->rival.recipe).text,
           self->best_ns[RIVAL] * 1e-3, fmin(self->best_ns[HOLDER], self->iteration_ns) * 1e-3);
    ab_arena_free(rival_wins ? &window->schedule.arena : &self->rival.arena);
    if (rival_wins) {
        window->schedule = self->rival;
        self->iteration_ns = self->best_ns[RIVAL];
    }
    self->has_won |= rival_wins;
    if (!rival_wins || !ideas[self->idea].is_pursued)
        next_idea(self);
    self->rival = (ab_window_schedule){0};
    self->turn = HOLDER;
}

/* The holder goes last in each round, so the rival gains nothing if a faster entry point arrives meanwhile.
 */
static void end_trial(ab_window *window)
{
    ab_search *self = window->search;
    const double iteration_ns = self->trial_ns / self->trial_iterations;
    self->best_ns[self->turn] = fmin(self->best_ns[self->turn], iteration_ns);
    if (self->turn == RIVAL) {
        self->spent_ns += fmax(iteration_ns - self->iteration_ns, 0) * self->trial_iterations;
        self->turn = HOLDER;
        if (self->best_ns[RIVAL] > hopeless_ratio * self->iteration_ns)
            end_race(window, false);
    } else {
        self->iteration_ns = iteration_ns;
        if (self->rival.iterations) {
            const double ratio = self->best_ns[RIVAL] / self->best_ns[HOLDER];
            const int round = self->round++;
            self->turn = RIVAL;
            if (!(ratio >= wins_below[round] && ratio < loses_above[round]))
                end_race(window, ratio < wins_below[round]);
        }
    }
    self->trial_ns = self->trial_iterations = 0;
}

/* Runs whole passes, enough for a trial at least, up to `left` iterations. Returns how many.
 */
static uint64_t run_slice(ab_window *window, const ab_frame *frame, uint64_t left)
{
    ab_search *self = window->search;
    const ab_tuning *tuning = &window->host->tuning;
    const ab_window_schedule *schedule = self->turn == RIVAL ? &self->rival : &window->schedule;
    const double passes = self->iteration_ns > 0 ? self->slice_trials * tuning->trial_ns /
                                                       self->iteration_ns / schedule->iterations
                                                 : 0;
    const uint64_t iterations = AB_MIN(left, ((uint64_t)passes + 1) * schedule->iterations);
    const uint64_t start = ab_nanoseconds();
    ab_window_schedule_run(schedule, frame, iterations);
    const double elapsed_ns = (double)(ab_nanoseconds() - start);
    if (ab_host_is_stopping(frame->host)) /* the time is not that of the work */
        return iterations;
    self->done_ns += elapsed_ns;

    if (elapsed_ns < (double)tuning->share_above_ns * (double)iterations && !self->rival.iterations) {
        ab_search_end(window); /* too quick for threads or caches to matter */
    } else if (4 * iterations >= 3 * (uint64_t)schedule->iterations) { /* a stump would say little */
        self->trial_ns += elapsed_ns;
        self->trial_iterations += (double)iterations;
        if (self->trial_ns < tuning->trial_ns)
            return iterations;
        end_trial(window);
        self->slice_trials =
            self->rival.iterations ? 1 : fmin(4 * elapsed_ns / tuning->trial_ns, LONGEST_SLICE);
        if (self->spare.iterations)
            take_the_faster(window);
        else if (!self->rival.iterations)
            find_rival(window, (double)(left - iterations) * self->iteration_ns);
    }
    return iterations;
}

void ab_search_run(ab_window *window, const ab_frame *frame)
{
    uint64_t left = window->repeats;
    while (left && window->search && !ab_host_is_stopping(frame->host))
        left -= run_slice(window, frame, left);
    if (!ab_host_is_stopping(frame->host))
        ab_window_schedule_run(&window->schedule, frame, left);
}

void ab_search_begin(ab_window *window)
{
    ab_host *host = window->host;
    bool has_vertices = false;
    for (size_t s = 0; s < window->step_count; s++)
        has_vertices |= host->executable->steps.items[window->steps[s]].kind == AB_STEP_EXECUTE;
    if (host->tuning.search_share > 0 &&
        (window->analysis || (has_vertices && window->item_count > 1 && host->options.threads > 1))) {
        window->search = AB_NEW(ab_search, 1);
        host->choices->unsettled_windows++;
    } else {
        ab_window_drop_analysis(window);
    }
}

void ab_search_end(ab_window *window)
{
    if (!window->search)
        return;
    ab_arena_free(&window->search->rival.arena);
    ab_arena_free(&window->search->spare.arena);
    window->host->choices->unsettled_windows -= window->search->spare.iterations == 0;
    free(window->search);
    window->search = NULL;
    ab_window_drop_analysis(window);
}
