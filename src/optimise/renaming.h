/* Steps that do what others do, to other variables of the same sizes. */
#ifndef AB_OPTIMISE_RENAMING_H
#define AB_OPTIMISE_RENAMING_H

#include "optimise/program.h"

typedef struct ab_renaming {
    uint32_t (*name_of)(const void *context, uint32_t variable);
    const void *context;
} ab_renaming;

ab_move ab_move_renamed(ab_move move, ab_renaming renaming);

/* Adds such a step for a copy, a kernel or a compute set, whose new vertices have state of their own. Returns
 * the step itself if none of its variables changes. */
size_t ab_step_renamed(ab_optimised *program, size_t step, ab_renaming renaming);

#endif
