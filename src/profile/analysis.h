/* A plan weighed by how often each part of it ran: what the summary, the findings and the profile share.
 * Counts of runs are doubles that stop at AB_LARGEST_COUNT, since loops within loops overflow any integer. */
#ifndef AB_PROFILE_ANALYSIS_H
#define AB_PROFILE_ANALYSIS_H

#include "ipu/vertex_cycles.h"
#include "profile/records.h"

/* The largest integer that every reader of JSON keeps exact. */
#define AB_LARGEST_COUNT 9007199254740992.0

typedef struct ab_line_census {
    ab_code_line line;
    double cycles; /* of workers, in all runs, by the count from the code */
} ab_line_census;

/* Of the vertices that a program can reach. */
typedef struct ab_type_census {
    uint64_t vertices, state_bytes;
    uint64_t cycles;                  /* of workers, in one pass over them all */
    double total_cycles;              /* in all runs */
    bool is_fallback, uses_estimates; /* for some vertex */
    ab_count_kind count_kind;
    double estimated_cycles,
        counted_cycles;             /* in all runs, of those that have an estimate and a sure count */
    AB_ARRAY(ab_line_census) lines; /* the costliest first */
} ab_type_census;

typedef struct ab_census {
    uint64_t vertices, edges, state_bytes, field_bytes, copy_groups, exchanges;
    ab_type_census *types;
} ab_census;

typedef struct ab_analysis {
    const ab_ipu_plan *plan;
    const ab_records *records;
    bool is_counted; /* otherwise nothing ran, and each program, while loop and branch is taken once */

    double *program_runs, *node_runs, *stage_runs;
    double *node_cycles;       /* of the mean run, as the sum of its stages */
    double *stage_nanoseconds; /* in all runs; negative if not measured */
    double serial_cycles;      /* the sum over all runs of all stages */

    ab_ipu_time *program_times; /* of one run; unless it was replayed, its way is a guess */
    ab_ipu_time time;           /* of all runs */
    ab_census census;
    ab_arena arena;
} ab_analysis;

/* The plan and the records must outlive it. */
ab_analysis ab_analyse(const ab_ipu_plan *plan, const ab_records *records);
void ab_analysis_free(ab_analysis *analysis);

/* The cycles of all runs of a stage. */
static inline double ab_stage_total(const ab_analysis *analysis, size_t stage)
{
    return analysis->stage_runs[stage] * (double)analysis->plan->stages.items[stage].cycles;
}

/* The cycles of a phase on all its tiles together. */
double ab_phase_work(const ab_ipu_phase *phase);

/* The cycles in which the mean tile is not busy. */
double ab_time_waiting(const ab_ipu_time *time);

#endif
