/* The elements that a piece of work touches. */
#ifndef AB_CLUSTER_FOOTPRINT_H
#define AB_CLUSTER_FOOTPRINT_H

#include "executable/executable.h"

/* Receives a block that lasts only for the call, and whether its values from before are needed, and whether
 * it may be changed, as ABELE_OPERAND_READ and ABELE_OPERAND_WRITE. Returns false to stop; so then do the
 * calls. */
typedef bool ab_touch_visitor(void *context, const ab_block *block, unsigned use);

bool ab_move_touches(const ab_move *move, ab_touch_visitor *visit, void *context);
bool ab_kernel_touches(const ab_kernel_step *kernel, ab_touch_visitor *visit, void *context);

/* `random_state` is the result of ab_random_state_variable. An Output counts as read too, since what the
 * vertex leaves unwritten must be kept. */
bool ab_vertex_touches(const abele_executable *executable, size_t random_state, const ab_vertex *vertex,
                       ab_touch_visitor *visit, void *context);

/* All that a copy, a compute set or a kernel step touches. */
bool ab_step_touches(const abele_executable *executable, size_t random_state, const ab_step *step,
                     ab_touch_visitor *visit, void *context);

#endif
