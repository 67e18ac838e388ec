/* A layer in two steps, for a back end that divides it before the passes see it. */
#ifndef AB_OPTIMISE_PACKED_LAYER_H
#define AB_OPTIMISE_PACKED_LAYER_H

#include "executable/kernel_call.h"

/* A step of a kernel with this name writes packed weights, its first operand, which nothing else writes. The
 * pack pass keeps them as it does its own. */
#define AB_PACKING_PART_KERNEL "abele.pack.part"

/* Each has one stage. The layer's space is that of the step that they replace. */
typedef struct ab_packed_layer {
    ab_kernel_step packing, layer;
    size_t chunk_dim; /* grain i of the layer along this needs only point i of the packing */
} ab_packed_layer;

/* The floats that the weights of a planned step take when packed, or 0 if it is no layer that packs them. */
size_t ab_packed_floats(const ab_kernel_step *step, const ab_kernel_call *call);

/* For a step that has some, and a variable of so many. What the result refers to is in `arena` or the step.
 */
ab_packed_layer ab_packed_layer_of(const ab_kernel_step *step, const ab_kernel_call *call, uint32_t variable,
                                   ab_arena *arena);

#endif
