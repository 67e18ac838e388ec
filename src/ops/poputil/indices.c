/* poputil's arithmetic on the indices of tiles and elements. */
#include "ops/common.h"

#include <abele/poputil.h>

static ptrdiff_t shifted(size_t tiles, size_t index, size_t offset, bool adds, bool negates)
{
    if (tiles == 0) {
        abele_error_raise(ABELE_ERROR_ARGUMENT, "an order of tiles needs at least 1 tile, not 0");
        return -1;
    }
    const size_t sum = (index % tiles + (adds ? offset % tiles : tiles - offset % tiles)) % tiles;
    return (ptrdiff_t)(negates ? (tiles - sum) % tiles : sum);
}

ptrdiff_t abele_poputil_place_of_tile(size_t tiles, size_t offset, bool ascends, size_t tile)
{
    return shifted(tiles, tile, offset, !ascends, !ascends);
}

ptrdiff_t abele_poputil_tile_in_place(size_t tiles, size_t offset, bool ascends, size_t place)
{
    return shifted(tiles, place, offset, true, !ascends);
}

bool abele_poputil_flat_index(size_t rank, const size_t *shape, size_t count, const size_t *coordinates,
                              size_t *index)
{
    if (count != rank)
        return ab_fail(ABELE_ERROR_SHAPE, "flattenIndex: a shape of rank %zu was given %zu coordinates", rank,
                       count);
    if (!ab_given(index) || (rank > 0 && (!ab_given(shape) || !ab_given(coordinates))))
        return false;
    *index = 0;
    for (size_t dim = 0; dim < rank; dim++)
        *index = *index * shape[dim] + coordinates[dim];
    return true;
}

bool abele_poputil_balance(int total, int parts, int *sizes)
{
    if (total < 0 || parts < 1)
        return ab_fail(ABELE_ERROR_ARGUMENT, "balancedPartition: %d cannot be cut into %d parts", total,
                       parts);
    if (!ab_given(sizes))
        return false;
    for (int part = 0; part < parts; part++)
        sizes[part] = total / parts + (part < total % parts);
    return true;
}
