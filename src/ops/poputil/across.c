/* poputil's clones on another IPU or subgraph. */
#include "ops/common.h"

#include <abele/poputil.h>

const abele_tensor *abele_poputil_clone_to_graph(const abele_graph *from, abele_graph *to, const char *name,
                                                 const abele_tensor *tensor, abele_clone_order order)
{
    abele_span *spans = NULL;
    const ptrdiff_t count = ab_given(to) ? abele_graph_mapping(from, tensor, &spans, NULL) : -1;
    if (count < 0)
        return NULL;
    const size_t last = count > 0 ? spans[count - 1].group : 0;
    const size_t tiles = ab_target_size(to, ABELE_TARGET_TILES);
    abele_free(spans);
    if (last >= tiles)
        return ab_fail(ABELE_ERROR_MAPPING,
                       "cloneToGraph: %s has elements on tile %zu, but the other graph has only %zu tiles",
                       ab_operand_phrase(tensor).text, last, tiles);
    return abele_graph_clone_across(from, to, name, tensor, order);
}

const abele_tensor *abele_poputil_clone_to_ipu(abele_graph *graph, const char *name,
                                               const abele_tensor *tensor, size_t ipu,
                                               abele_clone_order order, const abele_tensor *ends[2])
{
    if (!ab_given(graph))
        return NULL;
    const size_t ipus = ab_target_size(graph, ABELE_TARGET_IPUS),
                 tiles = ab_target_size(graph, ABELE_TARGET_TILES_PER_IPU);
    if (ipu >= ipus)
        return ab_fail(ABELE_ERROR_MAPPING, "cloneToIpu: there is no IPU %zu among %zu", ipu, ipus);
    abele_graph *one = abele_graph_create_tile_range(graph, ipu * tiles, (ipu + 1) * tiles);
    const abele_tensor *clone = abele_graph_clone_across(graph, one, name, tensor, order);
    abele_graph_release(one);
    if (!clone || !ends)
        return clone;

    const bool is_flat = order == ABELE_CLONE_SAME;
    const abele_tensor *pair[] = {is_flat ? abele_tensor_flatten(clone) : clone,
                                  is_flat ? abele_tensor_flatten(tensor) : tensor};
    if (!ab_drop_aliases(2, pair))
        return NULL;
    ends[0] = pair[1];
    ends[1] = pair[0];
    return clone;
}
