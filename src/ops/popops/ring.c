/* Circular buffers, from a slice and an update. */
#include "ops/common.h"

#include <abele/popops.h>

static const abele_slicing one_entry = {.dim_count = 1, .dims = (const size_t[]){0}};

bool abele_popops_add_ring(abele_graph *graph, const char *name, abele_type type, size_t size, size_t rank,
                           const size_t *shape, abele_popops_ring *ring)
{
    if (!ab_given(ring) || (rank && !ab_given(shape)))
        return false;
    if (size == 0 || size > INT32_MAX || rank >= ABELE_MAX_RANK)
        return ab_fail(ABELE_ERROR_SHAPE, "a circular buffer cannot have %zu entries of rank %zu", size,
                       rank);
    size_t stacked[ABELE_MAX_RANK] = {size};
    for (size_t dim = 0; dim < rank; dim++)
        stacked[dim + 1] = shape[dim];
    ring->entries = abele_graph_add_sliceable(graph, name, type, rank + 1, stacked, &one_entry);
    ring->newest = abele_graph_add_variable(graph, name, ABELE_UINT32, ABELE_DIMS(1));
    return ring->entries && abele_graph_map(graph, ring->newest, 0) &&
           abele_graph_set_initial(graph, ring->newest, ABELE_SCALAR(0));
}

/* The index of the entry `distance` after the newest. */
#define AFTER_NEWEST(ring, distance)                                                                         \
    ABELE_APPLY(REMAINDER,                                                                                   \
                ABELE_APPLY(ADD, ABELE_TENSOR((ring).newest), ABELE_NUMBER((uint32_t)(distance))),           \
                ABELE_NUMBER((uint32_t)abele_tensor_shape((ring).entries)[0]))

abele_program *abele_popops_ring_push(abele_popops_ring ring, const abele_tensor *entry)
{
    abele_program *advance = abele_op_assign(ring.newest, AFTER_NEWEST(ring, 1));
    entry = abele_tensor_expand(entry, ABELE_DIMS(0));
    return abele_program_copy_metadata(
        abele_program_append(
            advance, abele_op_update(ring.entries, entry, ring.newest, &one_entry, ABELE_COMBINE_REPLACE)),
        entry, ring.entries);
}

const abele_tensor *abele_popops_ring_read(abele_graph *graph, const char *name, abele_popops_ring ring,
                                           size_t age, abele_program **steps)
{
    if (!ab_given(ring.entries))
        return NULL;
    const size_t size = abele_tensor_shape(ring.entries)[0];
    if (age >= size)
        return ab_fail(ABELE_ERROR_INDEX, "the circular buffer %s keeps %zu entries, so none is %zu old",
                       ab_operand_phrase(ring.entries).text, size, age);
    const abele_tensor *index = abele_op_map(graph, name, AFTER_NEWEST(ring, size - age), steps);
    return abele_tensor_index(abele_op_slice(graph, name, ring.entries, index, &one_entry, steps), 0);
}
