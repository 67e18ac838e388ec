// poputil's clones and copies from one IPU or virtual graph to another. See abele_graph_clone_across.
#ifndef ABELE_COMPAT_ACROSS_HPP
#define ABELE_COMPAT_ACROSS_HPP

#include <abele/compat/operators.hpp>
#include <poplar/Graph.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

inline poplar::Tensor
cloneToGraph(poplar::Graph &from, poplar::Graph &to, const poplar::Tensor &tensor,
             const poplar::DebugContext &context = {},
             poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
{
    const poplar::Graph::TileToTensorMapping mapping = from.getTileMapping(tensor, false);
    for (std::size_t tile = to.getTarget().getNumTiles(); tile < mapping.size(); ++tile)
        if (!mapping[tile].empty())
            throw poplibs_error("cloneToGraph: the tensor has elements on tile " + std::to_string(tile) +
                                ", but the other graph has only " +
                                std::to_string(to.getTarget().getNumTiles()) + " tiles");
    return poplar::Tensor::fromAbele(abele::compat::checkOperator(
        abele_graph_clone_across(from.toAbele(), to.toAbele(), context.toAbele(), tensor.toAbele(),
                                 static_cast<abele_clone_order>(method))));
}

inline poplar::Tensor
cloneToIpu(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned ipu,
           const poplar::DebugContext &context = {},
           poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
{
    const unsigned ipus = graph.getTarget().getNumIPUs(), tiles = graph.getTarget().getTilesPerIPU();
    if (ipu >= ipus)
        throw poplibs_error("cloneToIpu: there is no IPU " + std::to_string(ipu) + " among " +
                            std::to_string(ipus));
    poplar::Graph one = graph.createVirtualGraph(ipu * tiles, (ipu + 1) * tiles);
    return abele::compat::resultOf(abele_graph_clone_across(graph.toAbele(), one.toAbele(), context.toAbele(),
                                                            tensor.toAbele(),
                                                            static_cast<abele_clone_order>(method)));
}

// Also gives the two ends of the copy that fills the clone, which writes each element once.
inline poplar::Tensor
createIpuCopy(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned ipu, poplar::Tensor &from,
              poplar::Tensor &to, const poplar::DebugContext &context = {},
              poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_AND_ALIASES)
{
    poplar::Tensor clone = cloneToIpu(graph, tensor, ipu, context, method);
    from = tensor;
    to = clone;
    if (method == poplar::TensorCloneMethod::PRESERVE_ORDER_AND_ALIASES || to.containsAliases()) {
        from = from.flatten();
        to = to.flatten();
    }
    if (to.containsAliases()) {
        const auto once = graph.getSortedContiguousRegions(to, {{0, to.numElements()}}, true);
        from = poplar::concat(from.slices(once));
        to = poplar::concat(to.slices(once));
    }
    return clone;
}

inline poplar::Tensor
copyToIpu(poplar::Graph &graph, const poplar::Tensor &tensor, poplar::program::Sequence &steps, unsigned ipu,
          const poplar::DebugContext &context = {},
          poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
{
    poplar::Tensor from, to, clone = createIpuCopy(graph, tensor, ipu, from, to, context, method);
    steps.add(poplar::program::Copy(from, to, false, context));
    return clone;
}

} // namespace poputil

#endif
