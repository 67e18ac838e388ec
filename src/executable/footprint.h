/* The footprint: which elements a piece of work touches, and how. Every analysis and back end asks here.
 *
 * Only variables count. What else orders vertices (printing, globals, their own state) is in their traits. */
#ifndef AB_EXECUTABLE_FOOTPRINT_H
#define AB_EXECUTABLE_FOOTPRINT_H

#include "executable/executable.h"

/* Within a step, all that is read is read before anything is overwritten. */
typedef enum ab_use {
    AB_USE_READ,
    AB_USE_UPDATE,    /* read, and perhaps written */
    AB_USE_OUTPUT,    /* perhaps written, by a vertex: the elements that it skips keep their values */
    AB_USE_OVERWRITE, /* every element is written, and no other block of the step overwrites it */
    AB_USE_DISCARD    /* made undefined, though not touched */
} ab_use;

/* Whether the values from before the step can be seen, in the step or after it. */
static inline bool ab_use_needs_values(ab_use use)
{
    return use == AB_USE_READ || use == AB_USE_UPDATE || use == AB_USE_OUTPUT;
}

static inline bool ab_use_may_write(ab_use use)
{
    return use == AB_USE_UPDATE || use == AB_USE_OUTPUT || use == AB_USE_OVERWRITE;
}

/* ---- How each part of a step is used ---- */

/* Of a kernel's operand, from its ABELE_OPERAND_* flags. */
ab_use ab_operand_use(unsigned flags);

ab_use ab_field_use(const ab_vertex_type *type, const ab_vertex *vertex, size_t field);

/* Of the tensor numbered `view` in a step that is no kernel or compute set. A copy's are from and to.
 * `function` is that of a host call. */
ab_use ab_view_use(ab_step_kind kind, size_t view, const ab_host_function *function);

/* The same, for one of a step's `views`. */
ab_use ab_step_view_use(const abele_executable *executable, const ab_step *step, size_t view);

/* ---- Footprints, block by block ---- */

/* Receives a block that lasts only for the call. Returns false to stop, and the calls below then do too. */
typedef bool ab_use_visitor(void *context, const ab_block *block, ab_use use);

bool ab_view_footprint(const ab_view *view, ab_use use, ab_use_visitor *visit, void *context);

/* The source, and then the destination. */
bool ab_move_footprint(const ab_move *move, ab_use_visitor *visit, void *context);

/* The fields, and then the tile's random state if the vertex draws from it. */
bool ab_vertex_footprint(const abele_executable *executable, const ab_vertex *vertex, ab_use_visitor *visit,
                         void *context);

bool ab_kernel_footprint(const ab_kernel_step *kernel, ab_use_visitor *visit, void *context);

/* Of any step, with its predicate but without its children; tree.h says when that happens among them. */
bool ab_step_footprint(const abele_executable *executable, const ab_step *step, ab_use_visitor *visit,
                       void *context);

/* The elements that a move writes, with its source's elements as their places. */
ab_block ab_move_destination(const ab_move *move, ab_axis axes[AB_MAX_AXES]);

#endif
