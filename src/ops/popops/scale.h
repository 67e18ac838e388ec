/* Building expressions that outlive a block, and PopLibs' way with a float that scales halves. */
#ifndef AB_OPS_POPOPS_SCALE_H
#define AB_OPS_POPOPS_SCALE_H

#include "base/arena.h"
#include "ops/common.h"

/* A copy of one node, such as ABELE_APPLY makes, that lives as long as the arena. */
static inline const abele_expr *ab_keep_node(ab_arena *arena, const abele_expr *node)
{
    return AB_ARENA_COPY(arena, node, 1);
}

/* Replaces `count` scales by floats. They are first rounded to half if each then errs by less than the
 * fraction `tolerance`. */
void ab_narrow_scales(ab_arena *arena, size_t count, const abele_expr **scales, double tolerance);

#endif
