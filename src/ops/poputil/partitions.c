/* Tensors that are cut along every dimension. */
#include "ops/common.h"

#include <abele/poputil.h>

const abele_tensor *abele_poputil_factor_dims(const abele_tensor *tensor, size_t first, size_t count,
                                              const size_t *factors)
{
    if (!ab_given(tensor) || (count && !ab_given(factors)))
        return NULL;
    for (size_t i = 0; tensor && i < count; i++) {
        const size_t dim = first + i;
        if (dim >= abele_tensor_rank(tensor) - i || factors[i] == 0 ||
            abele_tensor_shape(tensor)[dim] % factors[i] != 0)
            return ab_fail(ABELE_ERROR_SHAPE, "%s has no dimension %zu with the factor %zu",
                           ab_operand_phrase(tensor).text, dim, factors[i]);
        tensor = abele_tensor_reshape_dims(
            tensor, dim, dim + 1, ABELE_DIMS(abele_tensor_shape(tensor)[dim] / factors[i], factors[i]));
        tensor = abele_tensor_move_dims(tensor, 1, &(size_t){dim + 1}, &(size_t){dim + count});
    }
    return tensor;
}

const abele_tensor *abele_poputil_unfactor_dims(const abele_tensor *tensor, size_t first, size_t count)
{
    for (size_t i = 0; tensor && i < count; i++) {
        tensor = abele_tensor_move_dims(tensor, 1, &(size_t){first + count}, &(size_t){first + i + 1});
        tensor = abele_tensor_flatten_dims(tensor, first + i, first + i + 2);
    }
    return ab_given(tensor) ? tensor : NULL;
}

static bool check_parts(size_t rank, const size_t *parts)
{
    for (size_t dim = 0; dim < rank; dim++)
        if (!ab_given(parts) || parts[dim] == 0)
            return ab_fail(ABELE_ERROR_ARGUMENT, "dimension %zu cannot be cut into no partitions", dim);
    return true;
}

typedef struct partitioning {
    abele_graph *graph;
    const char *name;
    abele_type type;
    size_t rank;
    const size_t *shape, *parts;
    size_t stored[ABELE_MAX_RANK]; /* of one variable: its partitions along each dimension, and their shape */
} partitioning;

/* Partitions of one shape share a variable, so each uneven dimension doubles the number of those. */
static const abele_tensor *add_from(partitioning *self, size_t dim)
{
    if (dim == self->rank)
        return abele_poputil_unfactor_dims(
            abele_graph_add_variable(self->graph, self->name, self->type, 2 * self->rank, self->stored), 0,
            self->rank);
    const size_t extent = self->shape[dim], size = AB_MAX(ab_divide_up(extent, self->parts[dim]), 1);
    self->stored[dim] = extent / size;
    self->stored[self->rank + dim] = size;
    const abele_tensor *whole = add_from(self, dim + 1);
    if (!whole || extent % size == 0)
        return whole;
    self->stored[dim] = 1;
    self->stored[self->rank + dim] = extent % size;
    return abele_tensor_concat(dim, 2, (const abele_tensor *[]){whole, add_from(self, dim + 1)});
}

const abele_tensor *abele_poputil_add_partitioned(abele_graph *graph, const char *name, abele_type type,
                                                  size_t rank, const size_t *shape, const size_t *parts)
{
    if (2 * rank > ABELE_MAX_RANK)
        return ab_fail(ABELE_ERROR_OVERFLOW, "a partitioned tensor may have %d dimensions, not %zu",
                       ABELE_MAX_RANK / 2, rank);
    if ((rank && !ab_given(shape)) || !check_parts(rank, parts))
        return NULL;
    const abele_tensor *tensor = add_from(&(partitioning){graph, name, type, rank, shape, parts, {0}}, 0);
    return abele_tensor_share_metadata(tensor, abele_tensor_metadata(tensor));
}

const abele_tensor *abele_poputil_partition(const abele_tensor *tensor, size_t rank, const size_t *parts,
                                            const size_t *coordinates)
{
    if (!ab_given(tensor) || !check_parts(rank, parts) || (rank && !ab_given(coordinates)))
        return NULL;
    if (rank != abele_tensor_rank(tensor))
        return ab_fail(ABELE_ERROR_SHAPE, "%s needs a number of partitions for each dimension, but has %zu",
                       ab_operand_phrase(tensor).text, rank);
    size_t begins[ABELE_MAX_RANK] = {0}, ends[ABELE_MAX_RANK] = {0};
    for (size_t dim = 0; dim < rank; dim++) {
        const size_t extent = abele_tensor_shape(tensor)[dim], size = ab_divide_up(extent, parts[dim]);
        begins[dim] = AB_MIN(coordinates[dim] * size, extent);
        ends[dim] = AB_MIN(begins[dim] + size, extent);
    }
    return abele_tensor_crop(tensor, rank, begins, ends);
}
