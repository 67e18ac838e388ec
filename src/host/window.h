/* A window: steps that are planned together, and the schedules that can run them.
 *
 * One that is large enough, and whose conflicts are sparse, is analysed. It may then run as a tiling, or as a
 * phase for each level of its conflicts. In any other, each step is a phase. Its first schedule comes from
 * guesses; search.h looks for better ones while it runs. */
#ifndef AB_HOST_WINDOW_H
#define AB_HOST_WINDOW_H

#include "base/text.h"
#include "host/kernels.h"
#include "host/phase.h"
#include "host/task_graph.h"
#include "host/tiling_trapezoids.h"
#include "host/tiling_wavefronts.h"

enum { AB_MOST_ITEMS_IN_WINDOW = 1 << 20 };

/* What the host keeps for each step of its executable. */
typedef struct ab_step_plan {
    ab_bound_kernel *kernel;
    ab_phase *phases[ABELE_MAX_KERNEL_STAGES]; /* once it has been planned alone */
} ab_step_plan;

/* Of a kernel's first stage. */
size_t ab_step_item_count(const ab_host *host, size_t step);

/* The phase of a step by itself. `stage` is 0 for any step but a kernel. */
ab_phase *ab_step_phase(ab_host *host, size_t step, size_t stage);

typedef struct ab_recipe {
    enum { AB_BY_STEP, AB_BY_LEVEL, AB_BY_TRAPEZOIDS, AB_BY_WAVEFRONTS } kind;
    ab_trapezoids trapezoids;
    ab_wavefronts wavefronts;
    ab_halving halving; /* for the wavefronts' coordinates */
    double cache_bytes; /* that each thread of their teams was taken to bring; 0 if no wave was fitted */
} ab_recipe;

typedef struct ab_window_schedule {
    ab_recipe recipe;
    ab_arena arena;      /* holds it, unless the host's does */
    uint32_t iterations; /* in a pass */
    ab_task_graph *tasks;
    size_t phase_count; /* 0 if there are tasks */
    ab_phase *const *phases;
} ab_window_schedule;

typedef struct ab_window_analysis {
    ab_arena arena;
    ab_items items;
    ab_conflicts conflicts;
    ab_coordinates coordinates[AB_HALVINGS];
    bool has_coordinates[AB_HALVINGS];
} ab_window_analysis;

typedef struct ab_window {
    ab_window_schedule schedule;
    struct ab_search *search; /* NULL once there is nothing left to time */
    uint64_t repeats;         /* above 1 only if it is a whole stretch */

    ab_host *host;
    const size_t *steps;
    size_t step_count, set_count, item_count; /* kernels count as sets */
    bool is_opaque;                           /* its items do not say all that they touch */
    bool is_dense;                            /* an analysis has found nothing of use */
    ab_window_analysis *analysis;             /* or NULL */
} ab_window;

/* Why the window, if it is to run `runs` times, is not worth analysing; or NULL. */
const char *ab_window_reason_to_skip(const ab_window *window, double runs, bool is_free);

/* Gives it an analysis, unless it turns out to be dense. */
void ab_window_analyse(ab_window *window);
void ab_window_drop_analysis(ab_window *window);

/* Takes in what the meters have measured. Returns the part of the work that the guesses had put on the wrong
 * vertices of their sets. */
double ab_window_correct_costs(ab_window *window);

/* The recipe that is expected to be best. */
ab_recipe ab_window_choose(ab_window *window);

/* ---- For a window that has an analysis ---- */

/* Completes a recipe that has its `halving`, `cache_bytes` and teams; for a narrow grid, with trapezoids.
 * Returns how often it reads each byte from memory in an iteration, or infinity if it cannot be completed. */
double ab_window_fit_wavefronts(ab_window *window, ab_recipe *recipe);

/* The best trapezoids, or the levels if none should beat them. */
ab_recipe ab_window_fit_trapezoids(const ab_window *window);

/* Replaces the recipe by the best that ab_window_fit_wavefronts finds for teams of that size, keeping any
 * `cache_bytes`. Returns false if the data fits in cache, or that would not help. */
bool ab_window_choose_wavefronts(ab_window *window, ab_recipe *recipe, size_t team_threads);

/* ---- Schedules ---- */

/* A window's first schedule shares the phases of whole steps with other windows. */
ab_window_schedule ab_window_schedule_make(ab_window *window, const ab_recipe *recipe, bool is_first);

/* Stops early if a kernel fails or the run is interrupted. */
static inline void ab_window_schedule_run(const ab_window_schedule *schedule, const ab_frame *frame,
                                          uint64_t iterations)
{
    if (schedule->tasks) {
        ab_task_graph_run(schedule->tasks, frame, iterations);
        return;
    }
    for (uint64_t iteration = 0; iteration < iterations; iteration++)
        for (size_t p = 0; p < schedule->phase_count; p++) {
            if (ab_host_is_stopping(frame->host))
                return;
            ab_phase_run(schedule->phases[p], frame);
        }
}

/* Such as "level by level", for the log. */
ab_phrase ab_recipe_phrase(const ab_recipe *recipe);

#endif
