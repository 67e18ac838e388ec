/* What became of a batch, as JSON. */
#ifndef JPEG_REPORT_H
#define JPEG_REPORT_H

#include "job.h"

typedef struct batch_totals {
    size_t failures, tiles, passes;
    double seconds;
} batch_totals;

void print_report(const job *jobs, size_t count, batch_totals totals);

#endif
