/* Decides from what each vertex type's code reaches whether it can run, and what traits it has. */
#ifndef AB_CODELET_TRAITS_H
#define AB_CODELET_TRAITS_H

#include "codelet/layout.h"
#include "codelet/reach.h"

/* How the problem of a type ends if it only waits to be linked with another file. */
#define AB_LINK_ADVICE "add the codelet file that defines it"

/* Adds traits and problems, allocated from `arena`, to `types`, whose entry points are in `graph`.
 * With `has_outer_assembly`, messages about undefined symbols point to that as a cause. */
void ab_find_traits(ab_reach_graph *graph, bool has_outer_assembly, ab_arena *arena, ab_codelet_types *types);

#endif
