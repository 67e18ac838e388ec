/* The text of abele_engine_summary. */
#ifndef AB_ENGINE_SUMMARY_H
#define AB_ENGINE_SUMMARY_H

#include "executable/executable.h"

/* The runs of one program, those that failed included. */
typedef struct ab_run_record {
    uint64_t runs, nanoseconds;
} ab_run_record;

/* `records` has one entry for each program. The caller frees the text. */
char *ab_summary_text(const abele_executable *executable, const ab_run_record *records);

#endif
