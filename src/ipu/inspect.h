/* The two forms of abele_executable_inspect, and what they share. */
#ifndef AB_IPU_INSPECT_H
#define AB_IPU_INSPECT_H

#include "base/json.h"
#include "ipu/plan.h"

#include <abele/inspect.h>
#include <stdio.h>

typedef struct ab_inspection {
    const ab_ipu_plan *plan;
    size_t tile; /* or ABELE_ALL_TILES */
    size_t endpoint_count;
    abele_endpoint *endpoints;
    FILE *file;
} ab_inspection;

void ab_inspection_write_text(const ab_inspection *inspection);
void ab_inspection_write_json(const ab_inspection *inspection);

/* The member "target", which profiles extend. */
json_t *ab_ipu_target_json(const ab_ipu_plan *plan);

/* Whether the chosen tile has a part in it. */
bool ab_inspection_shows_stage(const ab_inspection *inspection, const ab_ipu_stage *stage);
bool ab_inspection_shows_transfer(const ab_inspection *inspection, const ab_schedule *schedule,
                                  const ab_transfer *transfer);

/* "host write", "stream out" */
const char *ab_endpoint_kind_name(abele_endpoint_kind kind);

#endif
