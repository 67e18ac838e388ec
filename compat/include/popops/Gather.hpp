// Gathering windows by index. See abele_op_gather and abele_op_take.
#ifndef ABELE_POPOPS_GATHER_HPP
#define ABELE_POPOPS_GATHER_HPP

#include <popops/DynamicSlice.hpp>

namespace popops {

// A hint for PopLibs' layouts, which changes no value.
struct GatherParams {
    GatherParams(std::size_t most = 65535) : maxElementsPerTile(most) {}

    std::size_t maxElementsPerTile;
};

inline poplar::Tensor createGatherInput(poplar::Graph &graph, const poplar::Type &type,
                                        const abele::compat::Sizes &shape,
                                        const std::vector<std::size_t> & /* sliceSizes */,
                                        const std::vector<unsigned> &indexedDims,
                                        const poplar::DebugContext &context = {})
{
    const abele::compat::Sizes dims = indexedDims;
    return abele::compat::addSliceable(graph, type, shape, {dims.size(), dims.data(), nullptr, false, {}},
                                       context);
}

inline poplar::Tensor createGatherInput(poplar::Graph &graph, const poplar::Type &type,
                                        const abele::compat::Sizes &shape, unsigned axis, GatherParams = {},
                                        const poplar::DebugContext &context = {})
{
    return createSliceableTensor(graph, type, shape, {axis}, {1}, 0, context);
}

inline poplar::Tensor gather(poplar::Graph &graph, const poplar::Tensor &tensor,
                             const poplar::Tensor &indices, unsigned axis, poplar::program::Sequence &steps,
                             GatherParams, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    return abele::compat::copiedTensor(graph,
                                       abele_op_take(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                                                     indices.toAbele(), axis,
                                                     abele::compat::offsetRule(options), steps.abeleSteps()),
                                       tensor, steps);
}

inline poplar::Tensor gather(poplar::Graph &graph, const poplar::Tensor &tensor,
                             const poplar::Tensor &indices, std::size_t vectorDim,
                             const abele::compat::Sizes &windowDims, const abele::compat::Sizes &sizes,
                             const abele::compat::Sizes &droppedDims, const abele::compat::Sizes &indexedDims,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    const abele_indexing indexing =
        abele::compat::indexingOf(vectorDim, indexedDims, droppedDims, windowDims, options);
    return abele::compat::copiedTensor(graph,
                                       abele_op_gather(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                                                       indices.toAbele(), &indexing, sizes.size(),
                                                       sizes.data(), steps.abeleSteps()),
                                       tensor, steps);
}

} // namespace popops

#endif
