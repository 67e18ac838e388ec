/* Compute sets under the floating-point mode. */
#ifndef AB_COMPILE_MODE_SETS_H
#define AB_COMPILE_MODE_SETS_H

#include "compile/mode_zones.h"

typedef struct ab_mode_sets {
    size_t count;
    unsigned asked;         /* every bit of the mode that is set anywhere */
    unsigned *possible;     /* for each set: the bits that may be set wherever it runs, in any zone */
    abele_program **copies; /* for each set: what runs its copy, once that is made */
} ab_mode_sets;

ab_mode_sets ab_mode_sets_begin(const abele_graph *graph, unsigned asked);
void ab_mode_sets_free(ab_mode_sets *sets);

/* Steps that run a copy of the set's vertices as the mode says, without the steps that it carries. A set has
 * one copy, so its vertices have one state. NULL with no error if the mode affects no vertex, unless the copy
 * `is_needed` anyway. */
abele_program *ab_set_in_mode(ab_mode_sets *sets, const ab_mode_zones *zones, const abele_compute_set *set,
                              bool is_needed);

#endif
