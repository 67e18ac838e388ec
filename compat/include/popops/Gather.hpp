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
                                        const std::vector<std::size_t> &shape,
                                        const std::vector<std::size_t> & /* sliceSizes */,
                                        const std::vector<unsigned> &indexedDims,
                                        const poplar::DebugContext &context = {})
{
    const std::vector<std::size_t> dims(indexedDims.begin(), indexedDims.end());
    return abele::compat::addSliceable(graph, type, shape, {dims.size(), dims.data(), nullptr, false, {}},
                                       context);
}

inline poplar::Tensor createGatherInput(poplar::Graph &graph, const poplar::Type &type,
                                        const std::vector<std::size_t> &shape, unsigned axis,
                                        GatherParams = {}, const poplar::DebugContext &context = {})
{
    return createSliceableTensor(graph, type, shape, {axis}, {1}, 0, context);
}

// The indices are flattened, so the result has the rank of the tensor.
inline poplar::Tensor gather(poplar::Graph &graph, const poplar::Tensor &tensor,
                             const poplar::Tensor &indices, unsigned axis, poplar::program::Sequence &steps,
                             GatherParams, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    const abele_offset_rule rule = abele::compat::SliceOptions("gather", options).validatedRule();
    return abele::compat::resultOf(abele_op_take(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                                                 indices.flatten().toAbele(), axis, rule,
                                                 steps.abeleSteps()));
}

inline poplar::Tensor
gather(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &indices,
       std::size_t vectorDim, const std::vector<std::size_t> &windowDims,
       const std::vector<std::size_t> &sizes, const std::vector<std::size_t> &droppedDims,
       const std::vector<unsigned> &indexedDims, poplar::program::Sequence &steps,
       const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    std::vector<std::size_t> window = windowDims; // PopLibs takes them as a set
    std::sort(window.begin(), window.end());
    const abele::compat::Indexing indexing(vectorDim, indexedDims, droppedDims, window,
                                           abele::compat::SliceOptions("gather", options).validatedRule());
    return abele::compat::resultOf(abele_op_gather(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                                                   indices.toAbele(), indexing.toAbele(), sizes.size(),
                                                   sizes.data(), steps.abeleSteps()));
}

} // namespace popops

#endif
