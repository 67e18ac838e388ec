/* The liberties that popops allows with the offsets and dimensions of slices, updates and scatters. */
#include "base/integers.h"
#include "ops/common.h"

#include <abele/popops.h>

static bool check_slicing(const abele_slicing *slicing)
{
    return ab_given(slicing) &&
           (slicing->dim_count == 0 || (ab_given(slicing->dims) && ab_given(slicing->sizes)));
}

const abele_tensor *abele_popops_add_slices(abele_graph *graph, const char *name, const abele_tensor *slice,
                                            const abele_slicing *counts)
{
    if (!ab_given(slice) || !check_slicing(counts))
        return NULL;
    const abele_tensor *whole = slice;
    for (size_t i = 0; i < counts->dim_count; i++) {
        if (counts->dims[i] >= abele_tensor_rank(slice))
            return ab_fail(ABELE_ERROR_INDEX,
                           "createSliceableTensorFromSlice: the slice %s has no dimension %zu",
                           ab_operand_phrase(slice).text, counts->dims[i]);
        whole = abele_tensor_broadcast(abele_tensor_expand(whole, ABELE_DIMS(0)), 0, counts->sizes[i]);
    }
    whole = abele_graph_clone(graph, name, abele_tensor_type(slice), whole, ABELE_CLONE_ROW_MAJOR);
    for (size_t i = counts->dim_count; i-- > 0;) {
        const size_t dim = counts->dims[i] + i;
        whole = abele_tensor_flatten_dims(abele_tensor_move_dims(whole, ABELE_DIMS(0), &dim), dim, dim + 2);
    }
    return whole;
}

const abele_tensor *abele_popops_one_offset(const abele_tensor *offset, size_t dim_count)
{
    if (abele_tensor_rank(offset) == 2 && !ab_has_shape(offset, ABELE_DIMS(dim_count, 1)))
        return abele_tensor_index(offset, 0);
    const abele_tensor *flat = abele_tensor_flatten(offset);
    return dim_count == 0 && abele_tensor_rank(offset) == 0 ? abele_tensor_slice(flat, 0, 0, 0) : flat;
}

abele_program *abele_popops_update(const abele_tensor *tensor, const abele_tensor *window,
                                   const abele_tensor *offset, const abele_slicing *slicing)
{
    if (!ab_given(tensor) || !ab_given(window) || !check_slicing(slicing))
        return NULL;
    if (slicing->dim_count == 0)
        return abele_program_copy(window, tensor);
    abele_slicing how = *slicing;
    if (how.dim_count == 1 && how.sizes[0] == 0)
        return abele_program_sequence(0, NULL);
    if (how.dim_count == 1 && how.dims[0] < abele_tensor_rank(window))
        how.sizes = &abele_tensor_shape(window)[how.dims[0]];
    return abele_op_update(tensor, window, abele_popops_one_offset(offset, how.dim_count), &how,
                           ABELE_COMBINE_REPLACE);
}

abele_program *abele_popops_scatter(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                    const abele_tensor *updates, const abele_tensor *indices,
                                    const abele_indexing *indexing, abele_combiner *combine, void *context)
{
    if (!ab_given(tensor) || !ab_given(updates) || !ab_given(indices) || !ab_given(indexing) ||
        (indexing->window_count > 0 && !ab_given(indexing->window_dims)))
        return NULL;
    if (abele_tensor_count(updates) == 0)
        return abele_program_sequence(0, NULL);
    const size_t rank = abele_tensor_rank(updates),
                 kept = abele_tensor_rank(tensor) - indexing->dropped_count;
    size_t *dims = AB_NEW(size_t, indexing->window_count), count = 0;
    bool rises = true;
    for (size_t i = 0; i < indexing->window_count; i++)
        if (indexing->window_dims[i] < rank) {
            dims[count] = indexing->window_dims[i];
            rises &= count == 0 || dims[count - 1] <= dims[count];
            count++;
        }
    AB_SORT(dims, count, ab_compare_sizes);

    abele_indexing how = *indexing;
    how.window_count = count == rank && rises ? AB_MIN(count, kept) : count;
    how.window_dims = dims + (count - how.window_count);
    abele_program *work =
        combine ? abele_op_scatter_with(graph, name, tensor, updates, indices, &how, combine, context)
                : abele_op_scatter(tensor, updates, indices, &how, ABELE_COMBINE_REPLACE);
    free(dims);
    return work;
}
