/* New tensors in the image of others. */
#include "ops/common.h"

#include <abele/binding.h>

/* More clones than this are a mistake, such as a negative count: each is a variable with its own mapping. */
#define MOST_CLONES ((size_t)1 << 24)

const abele_tensor *abele_graph_clone_stack(abele_graph *graph, const char *name, abele_type type,
                                            const abele_tensor *tensor, size_t count, abele_clone_order order)
{
    if (!ab_given(graph) || !ab_given(tensor))
        return NULL;
    if (count > MOST_CLONES)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%zu clones of %s are more than the limit of %zu", count,
                       ab_operand_phrase(tensor).text, MOST_CLONES);
    const abele_tensor *layer = abele_tensor_expand(tensor, ABELE_DIMS(0));
    if (count == 0)
        return abele_graph_clone(graph, name, type, abele_tensor_slice(layer, 0, 0, 0), order);

    const abele_tensor **clones = AB_NEW(const abele_tensor *, count);
    for (size_t i = 0; i < count; i++)
        clones[i] = abele_graph_clone(graph, name, type, layer, order);
    const abele_tensor *stack = abele_tensor_concat(0, count, clones);
    free(clones);
    return abele_tensor_share_metadata(stack, abele_tensor_metadata(stack));
}

const abele_tensor *abele_op_duplicate(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                       abele_clone_order order, abele_program **steps)
{
    if (!ab_given(steps) || !ab_given(*steps))
        return NULL;
    const abele_tensor *clone = abele_graph_clone(graph, name, abele_tensor_type(tensor), tensor, order);
    /* A clone may keep aliases, and a copy may write each element only once. */
    const abele_tensor *ends[] = {clone, tensor};
    return clone && ab_drop_aliases(2, ends) &&
                   ab_add_named(steps, name, abele_program_copy(ends[1], ends[0]))
               ? clone
               : NULL;
}
