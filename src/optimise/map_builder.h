/* Making one map out of others. */
#ifndef AB_OPTIMISE_MAP_BUILDER_H
#define AB_OPTIMISE_MAP_BUILDER_H

#include "optimise/program.h"

/* Adds the step that does what `count` maps of as many elements do in turn, and returns it. Any two of their
 * operands of which one is written must be equal views, or share no element. */
size_t ab_maps_join(ab_optimised *program, size_t count, const size_t *steps);

/* Adds the step that gives only some of a map's results, at least one, and returns it. */
size_t ab_map_keep_results(ab_optimised *program, size_t step, const bool *is_wanted);

#endif
