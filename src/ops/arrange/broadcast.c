/* Broadcasting by NumPy's rules: shapes are lined up at their last dimensions, and an extent of 1 stretches.
 */
#include "ops/common.h"

/* The extent of the dimension that is `from_end` before the last; 1 if there is none. */
static size_t trailing_extent(const abele_tensor *tensor, size_t from_end)
{
    const size_t rank = abele_tensor_rank(tensor);
    return from_end < rank ? abele_tensor_shape(tensor)[rank - 1 - from_end] : 1;
}

const abele_tensor *abele_tensor_broadcast_to(const abele_tensor *tensor, size_t rank, const size_t *shape)
{
    if (!ab_given(tensor) || (rank > 0 && !ab_given(shape)))
        return NULL;
    bool fits = rank >= abele_tensor_rank(tensor) && rank <= ABELE_MAX_RANK;
    size_t extents[ABELE_MAX_RANK] = {0};
    for (size_t dim = 0; fits && dim < rank; dim++) {
        extents[dim] = trailing_extent(tensor, rank - 1 - dim);
        fits = extents[dim] == 1 || extents[dim] == shape[dim];
    }
    if (!fits)
        return ab_fail(ABELE_ERROR_SHAPE, "%s cannot be broadcast to %s", ab_operand_phrase(tensor).text,
                       ab_shape_phrase(rank, shape).text);

    tensor = abele_tensor_reshape(tensor, rank, extents);
    for (size_t dim = 0; dim < rank; dim++)
        if (extents[dim] != shape[dim])
            tensor = abele_tensor_broadcast(tensor, dim, shape[dim]);
    return tensor;
}

/* The extent that all the tensors can reach in one dimension. */
static bool common_extent(size_t count, const abele_tensor *const *tensors, size_t from_end, size_t *extent)
{
    const abele_tensor *decider = tensors[0];
    for (size_t i = 1; i < count; i++) {
        const size_t agreed = trailing_extent(decider, from_end), own = trailing_extent(tensors[i], from_end);
        if (agreed == 1)
            decider = tensors[i];
        else if (own != 1 && own != agreed)
            return ab_fail(
                ABELE_ERROR_SHAPE,
                "%s and %s cannot be broadcast together: the extents %zu and %zu differ, and neither is 1",
                ab_operand_phrase(decider).text, ab_operand_phrase(tensors[i]).text, agreed, own);
    }
    *extent = trailing_extent(decider, from_end);
    return true;
}

bool abele_tensor_broadcast_together(size_t count, const abele_tensor **tensors)
{
    size_t rank = 0, shape[ABELE_MAX_RANK];
    for (size_t i = 0; i < count; i++) {
        if (!ab_given(tensors) || !ab_given(tensors[i]))
            return false;
        rank = AB_MAX(rank, abele_tensor_rank(tensors[i]));
    }
    for (size_t dim = 0; dim < rank; dim++)
        if (!common_extent(count, tensors, rank - 1 - dim, &shape[dim]))
            return false;

    /* All reach the same shape, so if that is too large the first fails, with nothing changed. */
    for (size_t i = 0; i < count; i++) {
        const abele_tensor *stretched = abele_tensor_broadcast_to(tensors[i], rank, shape);
        if (!stretched)
            return false;
        tensors[i] = stretched;
    }
    return true;
}
