/* When each variable and each stage's temporaries need their memory.
 *
 * Time is the program tree laid out in a line, with a moment for each stage and each loop written once. */
#ifndef AB_IPU_LIVENESS_H
#define AB_IPU_LIVENESS_H

#include "ipu/planner.h"

typedef struct ab_span {
    uint64_t first, last;
} ab_span;

typedef struct ab_life {
    bool is_endless;
    bool has_outputs;        /* some vertex writes the variable through an Output */
    AB_ARRAY(ab_span) spans; /* ascending and disjoint */
} ab_life;

typedef struct ab_lives {
    size_t variable_count, stage_count;
    ab_life *variables, *stages;
    uint64_t moment_count;
} ab_lives;

ab_lives ab_lives_find(const ab_ipu_plan *plan);
void ab_lives_free(ab_lives *lives);

/* Gives every allocation its address, and fills in the plan's tiles. In allocator.c. */
void ab_allocate_tiles(ab_planner *planner, const ab_lives *lives);

#endif
