/* What abele-halo prints. */
#ifndef HALO_REPORT_H
#define HALO_REPORT_H

#include "run.h"

typedef struct report {
    const job *work;
    const char *saved;      /* the file that was written, or NULL */
    const char *checked_by; /* what the verdicts compare with, or NULL */
    size_t count;
    outcome outcomes[STRATEGY_COUNT];
} report;

/* The text comes a part at a time, as the work is done. */
void report_heading(const report *self);
void report_outcome(const report *self, const outcome *result);
void report_ending(const report *self);

void report_json(const report *self);

#endif
