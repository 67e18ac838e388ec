// Making a tensor as an element-wise operator would.
#ifndef ABELE_POPOPS_ELEMENT_WISE_UTIL_HPP
#define ABELE_POPOPS_ELEMENT_WISE_UTIL_HPP

#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

inline poplar::Tensor createOutputForElementWiseOp(poplar::Graph &graph,
                                                   const std::vector<poplar::Tensor> &inputs,
                                                   const poplar::Type &type,
                                                   const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_graph_add_like(graph.toAbele(), context.toAbele(), type.toAbele(),
                                                        inputs.size(),
                                                        abele::compat::toHandles(inputs).data()));
}

} // namespace popops

#endif
