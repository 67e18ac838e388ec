/* An engine's options, gathered from all the places that give them. */
#ifndef AB_ENGINE_OPTIONS_H
#define AB_ENGINE_OPTIONS_H

#include "ipu/clock.h"
#include "runtime/backend.h"

#include <limits.h>

/* A way to run an executable: the value of abele.mode, and its back end. */
typedef struct ab_mode {
    const char *name;
    ab_backend *(*create)(const abele_executable *executable, const ab_backend_options *options);

    /* Both are NULL unless the back end runs on the IPU model. See ipu/replay.h. */
    const ab_ipu_plan *(*plan_of)(const ab_backend *backend);
    ab_ipu_time (*end_run)(ab_backend *backend);

    /* Both are NULL unless it looks for faults. See check/check.h. */
    bool (*conclude)(ab_backend *backend);
    void (*define_row)(ab_backend *backend, size_t buffer, size_t replica, size_t row);
} ab_mode;

/* The default comes first, and the last has no name. */
extern const ab_mode ab_modes[];

/* What the options ask of a profile. */
typedef struct ab_profile_options {
    char folder[PATH_MAX]; /* for the files; "" if none are written */
    bool has_runs;         /* otherwise the files describe the graph alone */
    bool follows_each_run; /* the files are written after each run, as well as at the end */
    bool times_steps;
    size_t most_runs; /* of each program, that are recorded; 0 for all */
} ab_profile_options;

typedef struct ab_engine_options {
    const ab_mode *mode;
    ab_backend_options backend;
    size_t first_replica, replicas; /* that this process runs; a count of 0 is all */
    bool prefetches;
    size_t callback_threads; /* for prefetches; 0 if the run makes them itself */
    bool overflow_is_error;  /* a tile that is over its memory in the IPU model */
    ab_profile_options profile;
} ab_engine_options;

/* Each of these overrides the ones before it: the executable, `settings` (which may be NULL),
 * POPLAR_ENGINE_OPTIONS, POPLAR_RUNTIME_OPTIONS, and Abele's own variables. Fails with ABELE_ERROR_OPTION. */
bool ab_engine_options_read(ab_engine_options *options, const abele_executable *executable,
                            const abele_settings *settings);

#endif
