/* When each variable and each stage's temporaries need their memory on an IPU. */
#ifndef AB_IPU_LIVES_H
#define AB_IPU_LIVES_H

#include "executable/live_ranges.h"
#include "ipu/plan.h"

typedef struct ab_lives {
    size_t variable_count, stage_count, moment_count;
    ab_live_range *variables, *stages;
    bool *has_outputs; /* for each variable: some vertex writes it through an Output */
} ab_lives;

ab_lives ab_lives_find(const ab_ipu_plan *plan);
void ab_lives_free(ab_lives *lives);

#endif
