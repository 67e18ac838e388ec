// Whether every element of a tensor of bools is true.
#ifndef ABELE_POPOPS_ALL_TRUE_HPP
#define ABELE_POPOPS_ALL_TRUE_HPP

#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

inline poplar::Tensor allTrue(poplar::Graph &graph, const poplar::Tensor &tensor,
                              poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(
        abele_op_all(graph.toAbele(), context.toAbele(), tensor.toAbele(), steps.abeleSteps()));
}

} // namespace popops

#endif
