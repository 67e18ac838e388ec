// Changing the order of elements in memory. See abele/ops/arrange.h.
#ifndef ABELE_POPOPS_REARRANGE_HPP
#define ABELE_POPOPS_REARRANGE_HPP

#include <gccs/CompilerFeatures.hpp>
#include <poplar/Graph.hpp>
#include <poputil/VarStructure.hpp>
#include <poputil/detail/operators.hpp>

namespace abele {
namespace compat {

inline bool shouldRegroup(const poplar::Graph &graph, const poplar::Tensor &tensor,
                          const poputil::GroupingInfo &to)
{
    return abele_graph_should_regroup(graph.toAbele(), check(tensor.toAbele()), to.first, to.second);
}

// Of extent 1 if the tensor has none.
inline poputil::GroupingInfo innermostGrouping(const poplar::Graph &graph, const poplar::Tensor &tensor)
{
    const auto groupings = poputil::detectDimGroupings(graph, tensor);
    return groupings.empty() ? poputil::GroupingInfo(0, 1) : groupings.front();
}

inline poplar::Tensor cloneGrouped(poplar::Graph &graph, const poplar::Tensor &tensor,
                                   const poputil::GroupingInfo &to, const poplar::DebugContext &context)
{
    return resultOf(
        abele_graph_clone_grouped(graph.toAbele(), context.toAbele(), tensor.toAbele(), to.first, to.second));
}

} // namespace compat
} // namespace abele

namespace popops {
namespace rearrange {

// The elements in a 64-bit word, for the types that PopLibs can transpose a word at a time.
inline unsigned getMinimumRegroupGrainSize(const poplar::Type &type)
{
    const auto bytes = static_cast<unsigned>(abele::compat::check(abele_type_size(type.toAbele())));
    return bytes > 1 || type == poplar::QUARTER ? 8 / bytes : 1;
}

// Swaps the last two dimensions, into a new tensor.
inline poplar::Tensor partialTranspose(poplar::Graph &graph, const poplar::Tensor &tensor,
                                       const poplar::ComputeSet &set,
                                       const poplar::DebugContext &context = {})
{
    const poplar::Tensor swapped = tensor.dimRoll(tensor.rank() - 1, tensor.rank() - 2);
    poplar::Tensor result = graph.addVariable(tensor.elementType(), swapped.shape(),
                                              poplar::VariableMappingMethod::LINEAR, context);
    abele::compat::checkOperator(
        abele_op_copy_in_set(graph.toAbele(), set.toAbele(), swapped.toAbele(), result.toAbele()));
    return result;
}

// A copy does all the work, so these two add nothing to the compute set.
inline poplar::Tensor regroupTensor(poplar::Graph &graph, const poplar::Tensor &tensor,
                                    std::vector<poplar::program::Copy> &copies, const poplar::ComputeSet &,
                                    const poputil::GroupingInfo & /* from */, const poputil::GroupingInfo &to,
                                    const poplar::DebugContext &context = {})
{
    poplar::Tensor result = abele::compat::cloneGrouped(graph, tensor, to, context);
    copies.emplace_back(tensor, result, false, context);
    return result;
}

inline poplar::Tensor regroupTensor(poplar::Graph &graph, const poplar::Tensor &tensor,
                                    poplar::program::Sequence &steps, const poplar::ComputeSet &,
                                    const poputil::GroupingInfo & /* from */, const poputil::GroupingInfo &to,
                                    const poplar::DebugContext &context = {})
{
    poplar::Tensor result = abele::compat::cloneGrouped(graph, tensor, to, context);
    steps.add(poplar::program::Copy(tensor, result, false, context));
    return result;
}

// The rest return `tensor` itself unless abele_graph_should_regroup says otherwise.
inline poplar::Tensor regroupIfPossible(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        poplar::program::Sequence &steps, const poputil::GroupingInfo &to,
                                        const poplar::DebugContext &context = {})
{
    return abele::compat::shouldRegroup(graph, tensor, to)
               ? regroupTensor(graph, tensor, steps, {}, {}, to, context)
               : tensor;
}

inline poplar::Tensor regroupIfBeneficial(poplar::Graph &graph, const poplar::Tensor &tensor,
                                          const poplar::Tensor &model, poplar::program::Sequence &steps,
                                          const poplar::DebugContext &context = {})
{
    return regroupIfPossible(graph, tensor, steps, abele::compat::innermostGrouping(graph, model), context);
}

inline poplar::Tensor regroupIfBeneficial(poplar::Graph &graph, const poplar::Tensor &tensor,
                                          const poplar::Tensor &model,
                                          std::vector<poplar::program::Copy> &copies,
                                          const poplar::ComputeSet &set,
                                          const poplar::DebugContext &context = {})
{
    const poputil::GroupingInfo to = abele::compat::innermostGrouping(graph, model);
    return abele::compat::shouldRegroup(graph, tensor, to)
               ? regroupTensor(graph, tensor, copies, set, {}, to, context)
               : tensor;
}

inline poplar::Tensor regroupIfBeneficial(poplar::Graph &graph, const poplar::Tensor &tensor,
                                          std::size_t extent, poplar::program::Sequence &steps,
                                          const poplar::DebugContext &context = {})
{
    return regroupIfPossible(graph, tensor, steps, {tensor.rank() - 1, static_cast<unsigned>(extent)},
                             context);
}

// `matrices` gives the flat input and output for each number in the mapping. Each is transposed on the tiles
// of its output.
inline void addTransposeVertices(
    poplar::Graph &graph, const poplar::ComputeSet &set, const poplar::Type &, unsigned rows,
    unsigned columns, const poplar::Graph::TileToTensorMapping &mapping,
    const std::function<std::pair<const poplar::Tensor, const poplar::Tensor>(std::size_t)> &matrices,
    const poplar::DebugContext & = {})
{
    for (const abele_span &span : abele::compat::toSpans(mapping))
        for (std::size_t i = span.begin; i < span.end; ++i) {
            const auto ends = matrices(i);
            if (!abele_graph_count_tiles(graph.toAbele(), ends.second.toAbele()))
                graph.setTileMapping(ends.second, static_cast<unsigned>(span.group));
            abele::compat::checkOperator(abele_op_copy_in_set(
                graph.toAbele(), set.toAbele(), ends.first.reshape({rows, columns}).transpose().toAbele(),
                ends.second.toAbele()));
        }
}

} // namespace rearrange
} // namespace popops

#endif
