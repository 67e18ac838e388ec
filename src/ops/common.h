/* What the operator families share.
 *
 * A family uses the public API and the helpers of base/, nothing else, and registers its
 * kernels and vertex types from a constructor, so that a process which only loads an executable has them. */
#ifndef AB_OPS_COMMON_H
#define AB_OPS_COMMON_H

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "ops/vector/primitives.h"

#include <abele/abele.h>
#include <abele/binding.h>

/* The sizes of elements, in bits, for code that only moves them. */
#define AB_EACH_WIDTH(X) X(8) X(16) X(32) X(64)

static inline bool ab_is_word(abele_type type)
{
    return type == ABELE_INT32 || type == ABELE_UINT32;
}

/* Of a contiguous operand. */
static inline void *ab_element_at(const abele_array *array, size_t index)
{
    return (char *)array->data + index * abele_type_size(array->type);
}

/* "'weights' of float {4, 6}" */
ab_phrase ab_operand_phrase(const abele_tensor *tensor);

bool ab_has_shape(const abele_tensor *tensor, size_t rank, const size_t *shape);

/* Fails unless the tensor, which `role` describes within `call`, has this type and shape. */
bool ab_expect(const char *call, const char *role, const abele_tensor *tensor, abele_type type, size_t rank,
               const size_t *shape);

/* If tensors[0] has aliases, replaces it by a flat view with each element once, and each of the other
 * tensors by a view of the same places. */
bool ab_drop_aliases(size_t count, const abele_tensor **tensors);

/* A new variable, spread linearly over the graph's tiles. See also abele_graph_add_like. */
const abele_tensor *ab_add_spread(abele_graph *graph, const char *name, abele_type type, size_t rank,
                                  const size_t *shape);

/* What an element of an arithmetic type holds once it is given `value`. */
double ab_rounded_to(abele_type type, double value);

/* Makes an element of the first of `value`, which overflows as the graph's do. */
bool ab_convert_for(const abele_graph *graph, abele_type type, void *element, abele_values value);

/* Appends an operator's work, under the name that the user gave for messages and profiles. */
bool ab_add_named(abele_program **steps, const char *name, abele_program *step);

size_t ab_target_size(const abele_graph *graph, abele_target_parameter parameter);

#endif
