/* The collectives of abele/gcl.h, which exchange nothing between replicas, and sharded tensors. */
#include "ops/common.h"

#include <abele/gcl.h>
#include <string.h>

/* A scalar with this replica's place in its group. */
static const abele_tensor *place_in_group(abele_graph *graph, const char *name, size_t members, size_t stride,
                                          abele_program **steps)
{
    const abele_tensor *replica = abele_graph_add_replica_index(graph, name);
    if (!abele_graph_map(graph, replica, 0))
        return NULL;
    const abele_expr *row = ABELE_APPLY(DIVIDE, ABELE_TENSOR(replica), ABELE_NUMBER((double)stride));
    return abele_op_map(graph, name, ABELE_APPLY(REMAINDER, row, ABELE_NUMBER((double)members)), steps);
}

static const abele_tensor *own_share(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                     size_t members, size_t stride, abele_program **steps)
{
    const size_t count = abele_tensor_count(tensor), size = ab_divide_up(count, members);
    const abele_tensor *padded = abele_tensor_flatten(tensor);
    if (size * members > count) {
        const abele_tensor *zeros = abele_graph_add_constant(
            graph, name, abele_tensor_type(tensor), ABELE_DIMS(size * members - count), ABELE_SCALAR(0));
        if (!abele_graph_map(graph, zeros, 0))
            return NULL;
        padded = abele_tensor_concat(0, ABELE_TENSORS(padded, zeros));
    }
    const abele_tensor *place = place_in_group(graph, name, members, stride, steps);
    return abele_tensor_flatten(
        abele_op_slice(graph, name, abele_tensor_reshape(padded, ABELE_DIMS(members, size)),
                       abele_tensor_flatten(place), &(abele_slicing){.dim_count = ABELE_DIMS(0)}, steps));
}

const abele_tensor *abele_gcl_keep_local(abele_graph *graph, const char *name, abele_collective collective,
                                         const abele_tensor *tensor, abele_program **steps)
{
    if (!ab_given(graph) || !ab_given(tensor) || !ab_given(steps) || !ab_given(*steps))
        return NULL;
    const size_t replicas = abele_graph_replica_count(graph), stride = AB_MAX(collective.stride, 1),
                 members = collective.members ? collective.members : replicas;
    if (replicas % members != 0 || (members > 1 && replicas / members % stride != 0))
        return ab_fail(ABELE_ERROR_REPLICATION,
                       "a collective of %s cannot divide %zu replicas into groups of %zu that are %zu apart",
                       ab_operand_phrase(tensor).text, replicas, members, stride);
    if (collective.kind == ABELE_REDUCE_SCATTER)
        return own_share(graph, name, tensor, members, stride, steps);
    if (collective.kind != ABELE_ALL_REDUCE)
        return ab_fail(ABELE_ERROR_ARGUMENT, "collective %d reduces nothing, so it has no local form",
                       collective.kind);
    const abele_tensor *copy =
        abele_graph_clone(graph, name, abele_tensor_type(tensor), tensor, ABELE_CLONE_ROW_MAJOR);
    return ab_add_named(steps, name, abele_program_copy(tensor, copy)) ? copy : NULL;
}

/* ---- Within one replica ---- */

static const abele_tensor *as_rows(const abele_tensor *tensor)
{
    if (abele_tensor_rank(tensor) == 0 || abele_tensor_shape(tensor)[0] == 0)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "a collective within a replica needs a row for each IPU, and %s has none",
                       ab_operand_phrase(tensor).text);
    const size_t rows = abele_tensor_shape(tensor)[0];
    return abele_tensor_reshape(tensor, ABELE_DIMS(rows, abele_tensor_count(tensor) / rows));
}

/* Copies the flat `row` to every row of `to`. */
static bool fill_rows(const char *name, const abele_tensor *row, const abele_tensor *to,
                      abele_program **steps)
{
    if (!row || !to)
        return false;
    const abele_tensor *rows =
        abele_tensor_broadcast(abele_tensor_expand(row, ABELE_DIMS(0)), 0, abele_tensor_shape(to)[0]);
    return ab_add_named(steps, name,
                        abele_program_copy(abele_tensor_flatten(rows), abele_tensor_flatten(to)));
}

const abele_tensor *abele_gcl_reduce_scatter_rows(abele_graph *graph, const char *name,
                                                  const abele_tensor *tensor, abele_reduction reduction,
                                                  abele_program **steps)
{
    const abele_tensor *rows = ab_given(graph) && ab_given(tensor) ? as_rows(tensor) : NULL;
    if (!rows)
        return NULL;
    const size_t count = abele_tensor_shape(rows)[0], length = abele_tensor_shape(rows)[1],
                 size = ab_divide_up(length, count);
    const abele_tensor *diagonal = abele_tensor_slice(abele_tensor_index(rows, 0), 0, 0, size);
    for (size_t row = 1; row * size < length; row++)
        diagonal = abele_tensor_concat(
            0, ABELE_TENSORS(diagonal, abele_tensor_slice(abele_tensor_index(rows, row), 0, row * size,
                                                          AB_MIN(length, (row + 1) * size))));
    const abele_tensor *result =
        abele_graph_clone(graph, name, abele_tensor_type(tensor), diagonal, ABELE_CLONE_ROW_MAJOR);
    const abele_reduce how = {.reduction = reduction, .dim_count = ABELE_DIMS(0)};
    return ab_add_named(steps, name, abele_op_reduce_into(graph, result, rows, how)) ? result : NULL;
}

const abele_tensor *abele_gcl_all_reduce_rows(abele_graph *graph, const char *name,
                                              const abele_tensor *tensor, abele_reduction reduction,
                                              abele_program **steps)
{
    const abele_tensor *row = abele_gcl_reduce_scatter_rows(graph, name, tensor, reduction, steps);
    if (!row)
        return NULL;
    const abele_tensor *result =
        abele_graph_clone(graph, name, abele_tensor_type(tensor), tensor, ABELE_CLONE_ROW_MAJOR);
    return fill_rows(name, row, result, steps) ? result : NULL;
}

const abele_tensor *abele_gcl_gather_rows(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                          abele_program **steps)
{
    if (!ab_given(graph) || !ab_given(tensor))
        return NULL;
    const size_t ipus = ab_target_size(graph, ABELE_TARGET_IPUS),
                 tiles = ab_target_size(graph, ABELE_TARGET_TILES_PER_IPU);
    const abele_tensor *result = abele_graph_add_variable(graph, name, abele_tensor_type(tensor),
                                                          ABELE_DIMS(ipus, abele_tensor_count(tensor)));
    for (size_t ipu = 0; result && ipu < ipus; ipu++) {
        abele_graph *one = abele_graph_create_tile_range(graph, ipu * tiles, (ipu + 1) * tiles);
        if (!abele_graph_map_linearly(one, abele_tensor_index(result, ipu), NULL))
            result = NULL;
        abele_graph_release(one);
    }
    return fill_rows(name, abele_tensor_flatten(tensor), result, steps) ? result : NULL;
}

/* ---- Sharded tensors ---- */

ptrdiff_t abele_gcl_shard_size(size_t count, size_t shards)
{
    if (shards > 0)
        return (ptrdiff_t)ab_divide_up(count, shards);
    abele_error_raise(ABELE_ERROR_REPLICATION, "%zu elements cannot be sharded over 0 replicas", count);
    return -1;
}

const abele_tensor *abele_gcl_add_shards(abele_graph *graph, const char *name, abele_type type, size_t shards,
                                         size_t size)
{
    const abele_tensor *all = abele_graph_add_variable(graph, name, type, ABELE_DIMS(shards, size));
    const abele_tensor *by_place = abele_tensor_transpose(all);
    return abele_graph_map_linearly(graph, by_place, NULL) ? abele_tensor_flatten(all) : NULL;
}

bool abele_gcl_rearrange(size_t count, const abele_span *spans, size_t element_bytes, bool gathers,
                         const void *from, size_t from_bytes, void *to, size_t to_bytes)
{
    if ((count > 0 && !ab_given(spans)) || (from_bytes > 0 && !ab_given(from)) ||
        (to_bytes > 0 && !ab_given(to)))
        return false;
    if (element_bytes == 0)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the elements of a sharded tensor cannot have 0 bytes");
    const size_t gathered = (gathers ? to_bytes : from_bytes) / element_bytes,
                 plain = (gathers ? from_bytes : to_bytes) / element_bytes;
    for (size_t i = 0, at = 0; i < count; at += spans[i].end - spans[i].begin, i++)
        if (spans[i].begin > spans[i].end || spans[i].end > gathered ||
            spans[i].end - spans[i].begin > plain - at)
            return ab_fail(ABELE_ERROR_INDEX,
                           "the gathered elements [%zu, %zu) belong at %zu in a sharded tensor, but the "
                           "buffers hold only %zu gathered and %zu plain elements",
                           spans[i].begin, spans[i].end, at, gathered, plain);
    if (gathers && to_bytes > 0)
        memset(to, 0, to_bytes);
    for (size_t i = 0, at = 0; i < count; i++) {
        const size_t begin = spans[i].begin * element_bytes, bytes = spans[i].end * element_bytes - begin;
        if (bytes > 0)
            memcpy((char *)to + (gathers ? begin : at), (const char *)from + (gathers ? at : begin), bytes);
        at += bytes;
    }
    return true;
}
