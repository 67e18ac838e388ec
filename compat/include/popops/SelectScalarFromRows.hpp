// See abele_op_select_labelled.
#ifndef ABELE_POPOPS_SELECT_SCALAR_FROM_ROWS_HPP
#define ABELE_POPOPS_SELECT_SCALAR_FROM_ROWS_HPP

#include <poplar/Graph.hpp>
#include <popops/EncodingConstants.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

inline poplar::Tensor selectScalarFromRows(poplar::Graph &graph, const poplar::Tensor &matrix,
                                           const poplar::Tensor &labels, poplar::program::Sequence &steps,
                                           const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_op_select_labelled(
        graph.toAbele(), context.toAbele(), matrix.toAbele(), labels.toAbele(), steps.abeleSteps()));
}

} // namespace popops

#endif
