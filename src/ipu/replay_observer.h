/* What replay tells one who watches it. */
#ifndef AB_IPU_REPLAY_OBSERVER_H
#define AB_IPU_REPLAY_OBSERVER_H

#include "executable/executable.h"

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

    /* After each step of work, in an order that keeps the meaning of the program. */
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

#endif
