// Converting elements to another type: as a step, or as part of a compute set.
#ifndef ABELE_POPOPS_CAST_HPP
#define ABELE_POPOPS_CAST_HPP

#include <abele/compat/operators.hpp>
#include <poplar/Graph.hpp>
#include <popops/ElementWiseUtil.hpp>

namespace popops {

inline poplar::program::Program cast(poplar::Graph &, const poplar::Tensor &from, const poplar::Tensor &to,
                                     const poplar::DebugContext &context = {})
{
    return poplar::program::Program::fromAbele(
        abele::compat::checkOperator(abele_op_convert(from.toAbele(), to.toAbele())), context);
}

inline void castWithOutput(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Tensor &to,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    steps.add(cast(graph, from, to, context));
}

inline poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Type &type,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    poplar::Tensor to = createOutputForElementWiseOp(graph, {from}, type, context);
    castWithOutput(graph, from, to, steps, context);
    return to;
}

inline void cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Tensor &to,
                 const poplar::ComputeSet &set)
{
    const poplar::program::Program work = cast(graph, from, to);
    abele::compat::checkOperator(abele_compute_set_add_steps(set.toAbele(), work.toAbele()));
}

inline poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Type &type,
                           const poplar::ComputeSet &set, const poplar::DebugContext &context = {})
{
    poplar::Tensor to = createOutputForElementWiseOp(graph, {from}, type, context);
    cast(graph, from, to, set);
    return to;
}

} // namespace popops

#endif
