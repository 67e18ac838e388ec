/* Laying a tensor out over tiles, and finding out how one is laid out. */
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

static size_t common_divisor(size_t a, size_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Whether the view is contiguous and not divided between tiles. */
static bool is_one_piece(const abele_graph *graph, const abele_tensor *view)
{
    if (!abele_tensor_is_contiguous(view))
        return false;
    abele_span *spans = NULL;
    bool complete = false;
    const ptrdiff_t count = abele_graph_mapping(graph, view, &spans, &complete);
    const bool whole = count == 0 || (count > 0 && complete && spans[0].group == spans[count - 1].group);
    abele_free(spans);
    return whole;
}

/* The block at the origin that the groupings describe, with the last of them outermost. */
static const abele_tensor *origin_block(const abele_tensor *tensor, const abele_grouping *groupings,
                                        size_t count)
{
    const size_t rank = abele_tensor_rank(tensor);
    size_t begins[ABELE_MAX_RANK] = {0}, ends[ABELE_MAX_RANK];
    for (size_t dim = 0; dim < rank; dim++)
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

/* Completes groupings[known] for `dim` with the largest extent that keeps the block in one piece. */
static bool grow_block(const abele_graph *graph, const abele_tensor *tensor, abele_grouping *groupings,
                       size_t known, size_t dim)
{
    size_t room = abele_tensor_shape(tensor)[dim];
    for (size_t i = 0; i < known; i++)
        if (groupings[i].dim == dim)
            room /= groupings[i].extent;

    size_t fits = 1;
    for (size_t too_large = room + 1; too_large - fits > 1;) {
        groupings[known] = (abele_grouping){dim, (fits + too_large) / 2};
        *(is_one_piece(graph, origin_block(tensor, groupings, known + 1)) ? &fits : &too_large) =
            groupings[known].extent;
    }
    groupings[known] = (abele_grouping){dim, common_divisor(fits, room)};
    return groupings[known].extent > 1;
}

ptrdiff_t abele_graph_groupings(const abele_graph *graph, const abele_tensor *tensor,
                                abele_grouping **groupings)
{
    if (!ab_given(graph) || !ab_given(tensor) || !ab_given(groupings))
        return -1;
    abele_grouping found[ABELE_MAX_RANK];
    size_t count = 0;
    for (bool grew = abele_tensor_count(tensor) > 0; grew && count < ABELE_MAX_RANK; count += grew) {
        grew = false;
        for (size_t dim = abele_tensor_rank(tensor); !grew && dim-- > 0;)
            grew = grow_block(graph, tensor, found, count, dim);
    }
    if (ab_error_pending())
        return -1;
    *groupings = ab_duplicate(found, count * sizeof *found);
    return (ptrdiff_t)count;
}
