/* The text of abele_engine_summary. */
#ifndef AB_ENGINE_SUMMARY_H
#define AB_ENGINE_SUMMARY_H

#include "ipu/clock.h"

/* The runs of one program, those that failed included. */
typedef struct ab_run_record {
    uint64_t runs, nanoseconds;
    ab_ipu_time modelled; /* if they were replayed */
} ab_run_record;

/* `records` has one entry for each program. Runs that were not replayed are estimated. The caller frees the
 * text. */
char *ab_summary_text(const ab_ipu_plan *plan, const ab_run_record *records, bool is_replayed);

#endif
