/* Common choices of tiles for subgraphs. */
#include "ops/common.h"

static size_t *consecutive_tiles(size_t first, size_t count)
{
    size_t *tiles = AB_NEW(size_t, count);
    for (size_t i = 0; i < count; i++)
        tiles[i] = first + i;
    return tiles;
}

abele_graph *abele_graph_create_tile_range(abele_graph *graph, size_t begin, size_t end)
{
    if (!ab_given(graph))
        return NULL;
    const size_t limit = ab_target_size(graph, ABELE_TARGET_TILES);
    if (begin >= end || end > limit)
        return ab_fail(ABELE_ERROR_MAPPING,
                       "a subgraph needs one or more of the graph's %zu tiles, and was given [%zu, %zu)",
                       limit, begin, end);

    size_t *tiles = consecutive_tiles(begin, end - begin);
    abele_graph *subgraph = abele_graph_create_subgraph(graph, end - begin, tiles);
    free(tiles);
    return subgraph;
}

abele_graph *abele_graph_create_per_ipu(abele_graph *graph, size_t count, const size_t *tiles)
{
    if (!ab_given(graph) || (count > 0 && !ab_given(tiles)))
        return NULL;
    const size_t ipus = ab_target_size(graph, ABELE_TARGET_IPUS),
                 per_ipu = ab_target_size(graph, ABELE_TARGET_TILES_PER_IPU);
    for (size_t i = 0; i < count; i++)
        if (tiles[i] >= per_ipu)
            return abele_graph_create_subgraph(graph, count, tiles);

    size_t *all = AB_NEW(size_t, ipus * count);
    for (size_t i = 0; i < ipus * count; i++)
        all[i] = i / count * per_ipu + tiles[i % count];
    abele_graph *subgraph = abele_graph_create_subgraph(graph, ipus * count, all);
    free(all);
    return subgraph;
}

size_t *abele_graph_ipu_tiles(const abele_graph *graph, size_t first, size_t count)
{
    if (!ab_given(graph))
        return NULL;
    const size_t per_ipu = ab_target_size(graph, ABELE_TARGET_TILES_PER_IPU);
    if (first > per_ipu || count > per_ipu - first)
        return ab_fail(ABELE_ERROR_MAPPING, "an IPU of %zu tiles does not have %zu from tile %zu on", per_ipu,
                       count, first);
    return consecutive_tiles(first, count);
}
