// Checks for NaNs and infinities. See abele_op_has_nan.
#ifndef ABELE_POPOPS_NAN_HPP
#define ABELE_POPOPS_NAN_HPP

#include <abele/ops/statistics.h>
#include <poputil/detail/operators.hpp>

namespace popops {

inline poplar::Tensor hasNaN(poplar::Graph &graph, const poplar::Tensor &tensor,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(
        abele_op_has_nan(graph.toAbele(), context.toAbele(), tensor.toAbele(), false, steps.abeleSteps()));
}

inline poplar::Tensor hasNaNOrInf(poplar::Graph &graph, const poplar::Tensor &tensor,
                                  poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(
        abele_op_has_nan(graph.toAbele(), context.toAbele(), tensor.toAbele(), true, steps.abeleSteps()));
}

} // namespace popops

#endif
