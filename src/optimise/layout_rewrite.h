/* Rewriting the program for its layouts. */
#ifndef AB_OPTIMISE_LAYOUT_REWRITE_H
#define AB_OPTIMISE_LAYOUT_REWRITE_H

#include "optimise/panels.h"
#include "optimise/relocation.h"

/* Adds their panels as variables, and takes every view of the old ones there. They must have their homes. */
void ab_apply_layouts(ab_optimised *program, size_t count, ab_layout *const *layouts);

/* A step that does what a kernel step does, on the homes of its operands. */
size_t ab_relocate_kernel(ab_optimised *program, ab_relocation *relocation, size_t step);

/* Takes initial values, host handles and the views of the steps between stretches to their homes. */
void ab_relocate_host_views(ab_optimised *program, ab_relocation *relocation);

#endif
