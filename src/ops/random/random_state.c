/* See random_state.h. The state is mapped tile by tile, so its mapping says which tiles a subgraph has. */
#include "ops/random/random_state.h"

#include "ops/common.h"

/* Lists the graph's tiles in order, each as a span of the first dimension of `state`. */
static ptrdiff_t list_tiles(const abele_graph *graph, const abele_tensor *state, abele_span **tiles)
{
    bool complete = false;
    const abele_tensor *first_words = abele_tensor_slice(abele_tensor_slice(state, 1, 0, 1), 2, 0, 1);
    return abele_graph_mapping(graph, first_words, tiles, &complete);
}

const abele_tensor *ab_first_worker_state(abele_graph *graph, size_t *tile)
{
    const abele_tensor *state = abele_graph_random_state(graph);
    abele_span *tiles = NULL;
    *tile = list_tiles(graph, state, &tiles) > 0 ? tiles[0].begin : 0;
    abele_free(tiles);
    return abele_tensor_index(abele_tensor_index(state, *tile), 0);
}

const abele_tensor *abele_poprand_state(abele_graph *graph)
{
    const abele_tensor *state = abele_graph_random_state(graph);
    abele_span *tiles = NULL;
    const ptrdiff_t count = list_tiles(graph, state, &tiles);
    if (count < 0)
        return NULL;

    AB_ARRAY(const abele_tensor *) runs = {0};
    for (ptrdiff_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && tiles[last + 1].begin == tiles[last].end)
            last++;
        AB_PUSH(&runs, abele_tensor_slice(state, 0, tiles[first].begin, tiles[last].end));
    }
    const abele_tensor *own = abele_tensor_concat(0, runs.count, runs.items);
    free(runs.items);
    abele_free(tiles);
    return own;
}
