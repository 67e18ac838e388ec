/* The model back end. It runs the IPU plan from a memory for each tile, on one thread, and no word passes
 * between tiles unless a checked schedule moves it. So a run that agrees with the host back end is evidence
 * that the plan's addresses, lives and exchanges are those of a working program. */
#ifndef AB_IPU_REPLAY_H
#define AB_IPU_REPLAY_H

#include "ipu/clock.h"
#include "runtime/backend.h"

/* The executable must outlive the back end. */
ab_backend *ab_replay_create(const abele_executable *executable, const ab_backend_options *options);

/* A kernel whose operands have been gathered. */
typedef struct ab_replay_kernel_run {
    const ab_kernel_step *step;
    const abele_kernel *kernel;
    const abele_kernel_call *call;
    const abele_kernel_plan *plan;
    size_t replica;
} ab_replay_kernel_run;

/* Runs each stage as one box. */
bool ab_replay_run_kernel(const ab_replay_kernel_run *run);

/* Is told of all that happens to the data, and runs the program's own code in replay's stead. Functions that
 * return false have recorded an error. */
typedef struct ab_replay_observer ab_replay_observer;
struct ab_replay_observer {
    /* With the back end's functions of these names. */
    bool (*prepare)(ab_replay_observer *self);
    void (*reset)(ab_replay_observer *self);
    void (*destroy)(ab_replay_observer *self);

    /* After each step of work, in program order. */
    void (*follow)(ab_replay_observer *self, const ab_step *step, size_t replica);

    /* `objects` has one for each vertex of the compute set, whose fields point into its tile's memory. */
    bool (*run_vertices)(ab_replay_observer *self, size_t set, void *const *objects, size_t replica);
    bool (*run_kernel)(ab_replay_observer *self, const ab_replay_kernel_run *run);

    /* After a view of the executable has been copied to or from `values`. `step` is as in backend.h. */
    void (*read)(ab_replay_observer *self, const ab_step *step, const ab_view *view, size_t replica,
                 const void *values);
    void (*write)(ab_replay_observer *self, const ab_step *step, const ab_view *view, size_t replica,
                  const void *values);
};

/* A back end that loads no code itself. It takes over the observer. */
ab_backend *ab_replay_create_observed(const abele_executable *executable, ab_replay_observer *observer);
ab_replay_observer *ab_replay_observer_of(const ab_backend *backend);

const ab_ipu_plan *ab_replay_plan(const ab_backend *backend);

/* Lets every tile of every replica finish. Returns the time since the last call, as the first replica spent
 * it.
 */
ab_ipu_time ab_replay_end_run(ab_backend *backend);

#endif
