/* What an engine saw, as plain records. With an IPU plan, they are all that a profile is made from. */
#ifndef AB_PROFILE_RECORDS_H
#define AB_PROFILE_RECORDS_H

#include "ipu/clock.h"
#include "runtime/stopwatch.h"

/* The runs of one program, those that failed included. */
typedef struct ab_run_record {
    uint64_t runs, nanoseconds;
    ab_ipu_time modelled; /* if they were replayed */
} ab_run_record;

/* Zeroed, it stands for an executable that no engine has run. */
typedef struct ab_records {
    const char *title;
    const char *mode, *failure; /* each may be NULL */
    size_t threads;
    bool is_replayed; /* otherwise runs are estimated */

    const ab_run_record *programs; /* for each, or NULL */
    const uint64_t *node_runs;     /* for each of the plan's nodes, if a program has run */
    const ab_timings *timings;     /* or NULL */
} ab_records;

#endif
