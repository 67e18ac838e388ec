/* Rewriting the program for its layouts. */
#ifndef AB_OPTIMISE_LAYOUT_REWRITE_H
#define AB_OPTIMISE_LAYOUT_REWRITE_H

#include "optimise/panels.h"

/* Adds their panels as variables, and takes every view of the old ones there. They must have their homes. */
void ab_apply_layouts(ab_optimised *program, size_t count, ab_layout *const *layouts);

#endif
