/* What a back end provides: tile data, and the work that is done on it.
 *
 * Control flow and everything that involves the host are the same for all back ends, and live in flow.h.
 * The flow hands each back end the longest stretches of pure work that it can find, loops included. */
#ifndef AB_RUNTIME_BACKEND_H
#define AB_RUNTIME_BACKEND_H

#include "executable/executable.h"

#include <stdatomic.h>

typedef struct ab_backend ab_backend;

/* Plans, which each back end defines for itself. They belong to it and serve all replicas. */
typedef struct ab_work ab_work;
typedef struct ab_access ab_access;

/* Copies, compute sets, kernels, write-undefs and syncs, with no control flow between them. */
typedef struct ab_stretch {
    size_t step_count;
    const size_t *steps; /* indices into the executable's; the array lasts only for the call */
    uint64_t repeats;    /* how often they run in a row, at least once */
    double frequency;    /* a guess at how often all that happens in one run, from the loops around it */
} ab_stretch;

typedef struct ab_backend_options {
    size_t threads;        /* 0: as many as the process has cores */
    bool false_is_error;   /* a vertex that returns false ends the run, rather than getting a warning */
    bool threaded_workers; /* the workers of a MultiVertex run at the same time, so may wait for each other */
    bool specialise;       /* hot vertex types and maps may be compiled for their shapes */
    unsigned skipped_passes, printed_passes; /* a bit for each; see optimise/optimise.h */
    struct ab_timer *timer;                  /* if the back end may time its work; see stopwatch.h */

    /* For check mode; see check/faults.h. */
    unsigned ignored_faults;
    bool seeks_non_finite;
} ab_backend_options;

/* Calls that return NULL or false have recorded an error. */
struct ab_backend {
    /* The cycle counter of a tile, for a vertex that this thread is running there. It comes first, as
     * codelets call it through their header. NULL in a back end that leaves its vertices to another. */
    uint64_t (*read_cycles)(const void *self, uint32_t tile);

    /* Planning. `prepare` ends it, and is followed by `reset`. */
    ab_work *(*plan_work)(ab_backend *self, const ab_stretch *stretch);
    ab_access *(*plan_access)(ab_backend *self, const ab_view *view);
    bool (*prepare)(ab_backend *self);

    /* Gives variables, vertex state and globals their values at load. */
    bool (*reset)(ab_backend *self);

    bool (*run)(ab_backend *self, ab_work *work, size_t replica);

    /* Copy a view to or from row-major memory. `step` is the reason, or NULL for the host's own access. */
    void (*read)(ab_backend *self, const ab_step *step, ab_access *access, size_t replica, void *to);
    void (*write)(ab_backend *self, const ab_step *step, ab_access *access, size_t replica, const void *from);

    /* The cycle counter of the tile that the view begins on. */
    uint64_t (*cycles)(ab_backend *self, ab_access *access, size_t replica);

    void (*destroy)(ab_backend *self);

    const struct ab_peers *peers; /* NULL unless other processes have some of the tiles; see peers.h */

    /* Set at any moment, from any thread. The flow and all long loops of work then fail the run. */
    atomic_bool is_interrupted;
};

static inline bool ab_backend_is_interrupted(const ab_backend *self)
{
    return atomic_load_explicit(&self->is_interrupted, memory_order_relaxed);
}

/* Records the error of an interrupted run, and returns false. */
bool ab_fail_interrupted(void);

#endif
