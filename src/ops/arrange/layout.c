/* Laying a tensor out over tiles, and finding out how one is laid out. */
#include "base/integers.h"
#include "ops/common.h"

/* With less on a tile, the code and the exchange for it cost more than its share of the work saves. */
#define LEAST_BYTES_PER_TILE 128

abele_linear_layout abele_linear_layout_default(const abele_target *target, abele_type type)
{
    const size_t element_bytes = AB_MAX(abele_type_size(type), 1);
    return (abele_linear_layout){.grain = abele_target_vector_width(target, type),
                                 .least_per_tile = LEAST_BYTES_PER_TILE / element_bytes};
}

ptrdiff_t abele_linear_layout_spans(abele_linear_layout layout, const abele_target *target, size_t count,
                                    abele_span **spans)
{
    if (!ab_given(target) || !ab_given(spans))
        return -1;
    const size_t tiles = (size_t)abele_target_get(target, ABELE_TARGET_TILES);
    const abele_split split = {
        .grain = layout.grain, .parts = tiles, .least_per_part = layout.least_per_tile};
    abele_piece *pieces;
    const ptrdiff_t used = abele_spans_split(1, &(abele_span){.end = count}, split, &pieces);
    if (used < 0)
        return -1;

    *spans = AB_NEW(abele_span, (size_t)used);
    for (ptrdiff_t i = 0; i < used; i++) {
        const size_t tile = (layout.first_tile % tiles + pieces[i].part) % tiles;
        (*spans)[i] =
            (abele_span){pieces[i].begin, pieces[i].end, layout.descending ? tiles - 1 - tile : tile};
    }
    abele_free(pieces);
    return used;
}

bool abele_graph_map_linearly(abele_graph *graph, const abele_tensor *tensor,
                              const abele_linear_layout *layout)
{
    if (!ab_given(graph) || !ab_given(tensor))
        return false;
    const abele_target *target = abele_graph_target(graph);
    abele_span *spans = NULL;
    const ptrdiff_t count = abele_linear_layout_spans(
        layout ? *layout : abele_linear_layout_default(target, abele_tensor_type(tensor)), target,
        abele_tensor_count(tensor), &spans);
    const bool ok = count >= 0 && abele_graph_map_spans(graph, tensor, (size_t)count, spans);
    abele_free(spans);
    return ok;
}

static size_t contiguous_prefix(const abele_tensor *line)
{
    size_t fits = 1;
    for (size_t too_long = abele_tensor_count(line) + 1; too_long - fits > 1;) {
        const size_t tried = (fits + too_long) / 2;
        *(abele_tensor_is_contiguous(abele_tensor_slice(line, 0, 0, tried)) ? &fits : &too_long) = tried;
    }
    return fits;
}

/* The size of the pieces that a flat view seems to be made of, judging by its memory and its tiles; or 1. */
static size_t piece_size(const abele_graph *graph, const abele_tensor *line)
{
    abele_span *spans = NULL;
    bool complete = false;
    size_t longest = 0;
    for (ptrdiff_t i = abele_graph_mapping(graph, line, &spans, &complete); i-- > 0;)
        longest = AB_MAX(longest, spans[i].end - spans[i].begin);
    abele_free(spans);
    const size_t size = ab_gcd(longest, contiguous_prefix(line));
    return size > 1 && abele_tensor_count(line) % size == 0 ? size : 1;
}

/* The block at the origin that the groupings describe, with the last of them outermost. */
static const abele_tensor *origin_block(const abele_tensor *tensor, const abele_grouping *groupings,
                                        size_t count)
{
    const size_t rank = abele_tensor_rank(tensor);
    size_t begins[ABELE_MAX_RANK] = {0}, ends[ABELE_MAX_RANK];
    for (size_t dim = 0; dim < ABELE_MAX_RANK; dim++)
        ends[dim] = 1;
    for (size_t i = 0; i < count; i++)
        ends[groupings[i].dim] *= groupings[i].extent;

    /* Each dimension is split into its groupings, which are then put in order. */
    size_t shape[ABELE_MAX_RANK], order[ABELE_MAX_RANK], axis = 0;
    for (size_t dim = 0; dim < rank; dim++)
        for (size_t i = count; i-- > 0;)
            if (groupings[i].dim == dim) {
                shape[axis] = groupings[i].extent;
                order[count - 1 - i] = axis++;
            }
    return abele_tensor_permute(
        abele_tensor_reshape(abele_tensor_crop(tensor, rank, begins, ends), count, shape), count, order);
}

/* How many times the block of the `known` groupings repeats along `dim` within one piece. It overwrites the
 * grouping after those. */
static size_t repeats_along(const abele_graph *graph, const abele_tensor *tensor, abele_grouping *groupings,
                            size_t known, size_t dim)
{
    size_t room = abele_tensor_shape(tensor)[dim], block = 1;
    for (size_t i = 0; i < known; i++) {
        block *= groupings[i].extent;
        room /= groupings[i].dim == dim ? groupings[i].extent : 1;
    }
    if (room == 1)
        return 1;
    groupings[known] = (abele_grouping){dim, room};
    const size_t piece = piece_size(graph, abele_tensor_flatten(origin_block(tensor, groupings, known + 1)));
    return piece % block == 0 ? ab_gcd(piece / block, room) : 1;
}

ptrdiff_t abele_graph_groupings(const abele_graph *graph, const abele_tensor *tensor,
                                abele_grouping **groupings)
{
    if (!ab_given(graph) || !ab_given(tensor) || !ab_given(groupings))
        return -1;
    abele_grouping found[ABELE_MAX_RANK];
    size_t count = 0;
    for (; abele_tensor_count(tensor) > 0 && count < ABELE_MAX_RANK; count++) {
        abele_grouping best = {.extent = 1};
        for (size_t dim = 0; dim < abele_tensor_rank(tensor); dim++) {
            const size_t extent = repeats_along(graph, tensor, found, count, dim);
            if (extent > best.extent)
                best = (abele_grouping){dim, extent};
        }
        if (best.extent == 1)
            break;
        found[count] = best;
    }
    if (ab_error_pending())
        return -1;
    *groupings = ab_duplicate(found, count * sizeof *found);
    return (ptrdiff_t)count;
}
