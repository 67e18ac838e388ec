/* What a view says of itself: its type, its shape and its name. */
#include "tensor/tensor.h"

#include "base/error.h"

#include <abele/binding.h>

abele_type abele_tensor_type(const abele_tensor *tensor)
{
    return tensor ? tensor->type : ABELE_NO_TYPE;
}

size_t abele_tensor_rank(const abele_tensor *tensor)
{
    return tensor ? tensor->rank : 0;
}

const size_t *abele_tensor_shape(const abele_tensor *tensor)
{
    static const size_t zeros[ABELE_MAX_RANK];
    return tensor ? tensor->shape : zeros;
}

size_t abele_tensor_count(const abele_tensor *tensor)
{
    return tensor ? tensor->count : 0;
}

abele_graph *abele_tensor_graph(const abele_tensor *tensor)
{
    return tensor ? tensor->space->graph : NULL;
}

static bool note_variable(void *context, const ab_block *block)
{
    *(uint32_t *)context = block->variable;
    return false;
}

const char *abele_tensor_name(const abele_tensor *tensor)
{
    if (!tensor)
        return NULL;
    uint32_t variable = tensor->variable;
    if (tensor->join && tensor->count) {
        const ab_nest first = ab_nest_of_range(0, 0, 1);
        ab_tensor_resolve(tensor, &first, note_variable, &variable);
    }
    return tensor->space->labels.items[variable].name;
}

ab_phrase ab_tensor_phrase(const abele_tensor *tensor)
{
    return ab_phrase_of("%s %s '%s'", abele_type_name(tensor->type),
                        ab_shape_phrase(tensor->rank, tensor->shape).text, abele_tensor_name(tensor));
}

bool ab_tensor_is_row_major(const abele_tensor *tensor)
{
    int64_t stride = 1;
    for (size_t d = tensor->rank; d-- > 0; stride *= (int64_t)tensor->shape[d])
        if (tensor->shape[d] > 1 && tensor->strides[d] != stride)
            return false;
    return tensor->offset == 0;
}

bool ab_shape_count(const char *what, size_t rank, const size_t *shape, size_t *count)
{
    if (rank > ABELE_MAX_RANK)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%s: rank %zu is more than the limit of %d", what, rank,
                       ABELE_MAX_RANK);
    if (rank && !shape)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: the shape of rank %zu is null", what, rank);

    size_t product = 1; /* of the extents that are not zero, so that strides cannot overflow either */
    bool is_empty = false;
    for (size_t d = 0; d < rank; d++) {
        is_empty |= shape[d] == 0;
        if (__builtin_mul_overflow(product, AB_MAX(shape[d], 1), &product) || product > ABELE_MAX_ELEMENTS)
            return ab_fail(ABELE_ERROR_OVERFLOW, "%s: shape %s has more than the limit of 2^46 elements",
                           what, ab_shape_phrase(rank, shape).text);
    }
    *count = is_empty ? 0 : product;
    return true;
}

bool abele_shape_coordinates(size_t rank, const size_t *shape, size_t index, size_t *coordinates)
{
    if (rank > 0 && (!ab_given(shape) || !ab_given(coordinates)))
        return false;
    size_t count = 1;
    for (size_t dim = 0; dim < rank; dim++)
        if (__builtin_mul_overflow(count, shape[dim], &count))
            count = SIZE_MAX;
    if (index >= count)
        return ab_fail(ABELE_ERROR_INDEX, "there is no element %zu among %zu", index, count);
    for (size_t dim = rank; dim-- > 0; index /= shape[dim])
        coordinates[dim] = index % shape[dim];
    return true;
}
