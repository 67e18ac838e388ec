/* Operators under the floating-point mode of abele/float_mode.h.
 *
 * No back end knows of the mode. It is a variable, and compile/ replaces each step that it may affect with
 * ordinary steps that read that variable, which are made here. */
#ifndef AB_OPS_MODE_MODE_H
#define AB_OPS_MODE_MODE_H

#include "ops/common.h"

#include <abele/float_mode.h>

/* ---- changes.c ---- */

/* The kernel of the steps that stand for a use of the mode until they are compiled. It never runs. With no
 * operand it changes the mode, and otherwise it saves the mode to its operand or restores it from that. Its
 * parameters are an ab_mode_change, and then a uint32_t for each tile if it is confined to some. */
#define AB_MODE_KERNEL "abele.float_mode"

typedef struct ab_mode_change {
    uint32_t to_clear, to_set;
} ab_mode_change;

/* ---- operators.c, collectives.c and maps.c ---- */

typedef struct ab_mode_context {
    abele_graph *graph;
    const abele_tensor *mode; /* one ABELE_UINT32 */
    unsigned possible;        /* the bits that may be set when the step runs */
} ab_mode_context;

/* Whether a bit that may be set changes what becomes of a result that is a half. Saturation would hide an
 * overflow from its trap. */
static inline bool ab_mode_affects_halves(const ab_mode_context *context)
{
    return context->possible &
           (ABELE_ROUND_STOCHASTICALLY | ABELE_NAN_ON_OVERFLOW |
            (abele_graph_saturates_halves(context->graph) ? ABELE_TRAP_OVERFLOW : ABELE_SATURATE));
}

static inline const abele_tensor *ab_floats_like(const ab_mode_context *context, const abele_tensor *tensor)
{
    return abele_graph_add_like(context->graph, abele_tensor_name(tensor), ABELE_FLOAT, 1, &tensor);
}

/* A kernel step, as it was given to abele_program_kernel. */
typedef struct ab_given_step {
    const char *kernel;
    size_t count;
    const abele_operand *operands;
    const void *parameters;
    size_t parameter_bytes;
} ab_given_step;

/* Steps that do what `step` does, as the mode says. NULL with no error if the mode cannot affect it. */
abele_program *ab_step_in_mode(const ab_mode_context *context, const ab_given_step *step);

/* The same for a step of the map kernel. */
abele_program *ab_map_in_mode(const ab_mode_context *context, const ab_given_step *step);

/* The same for abele_program_collective. */
abele_program *ab_collective_in_mode(const ab_mode_context *context, abele_collective collective,
                                     const abele_tensor *from, const abele_tensor *to);

/* Sets the halves `to` to the floats `from`, of the same shape. The mode must affect halves. */
abele_program *ab_narrow_in_mode(const ab_mode_context *context, const abele_tensor *to,
                                 const abele_tensor *from);

/* Sets the floats `to` to the floats `from`, rounded or saturated as the mode says for quarters that have
 * this `metadata`. All three have one shape. */
abele_program *ab_prepare_quarters(const ab_mode_context *context, const abele_tensor *to,
                                   const abele_tensor *from, const abele_tensor *metadata);

/* ---- traps.c ---- */

/* A fault is one of the ABELE_TRAP_ bits, with a detail above it; 0 is none. */
enum { AB_FAULT_DETAIL_SHIFT = 3 };

/* Ends the run if any of `faults` is not 0. They are ABELE_UINT16, one for each element of `result`, and
 * their detail is the operation. */
abele_program *ab_trap_map(const ab_mode_context *context, const abele_tensor *faults,
                           const abele_tensor *result);

/* The same for ABELE_UINT32, one for each vertex of a set, whose detail is a line or 0. `names` has a line of
 * text for the set, and then one for each vertex. */
abele_program *ab_trap_vertices(const ab_mode_context *context, const abele_tensor *faults,
                                const char *names);

/* `work`, which does `step`, between steps that end the run if it makes a NaN or an infinity. */
abele_program *ab_trap_kernel(const ab_mode_context *context, const ab_given_step *step, abele_program *work);

/* The same for `work` that reduces `from` to `to` among replicas. */
abele_program *ab_trap_collective(const ab_mode_context *context, abele_collective collective,
                                  const abele_tensor *from, const abele_tensor *to, abele_program *work);

#endif
