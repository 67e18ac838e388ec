/* Making one map out of others. */
#ifndef AB_OPTIMISE_MAP_BUILDER_H
#define AB_OPTIMISE_MAP_BUILDER_H

#include "optimise/program.h"
#include "tensor/view_index.h"

/* A view that is reinterpreted has the same elements, but they are other values. */
static inline bool ab_views_hold_same_values(const ab_view *a, const ab_view *b)
{
    return a->type == b->type && ab_views_equal(a, b);
}

/* Adds the step that does what `count` maps of as many elements do in turn, and returns it. Any two of their
 * operands of which one is written must hold the same values, or share no element. */
size_t ab_maps_join(ab_optimised *program, size_t count, const size_t *steps);

/* Adds the step that gives only some of a map's results, at least one, and returns it. */
size_t ab_map_keep_results(ab_optimised *program, size_t step, const bool *is_wanted);

#endif
