// The logarithm of the softmax along the last dimension.
#ifndef ABELE_POPNN_LOG_SOFTMAX_HPP
#define ABELE_POPNN_LOG_SOFTMAX_HPP

#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>

namespace popnn {

inline poplar::Tensor logSoftmax(poplar::Graph &graph, const poplar::Tensor &tensor,
                                 poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_op_activate(graph.toAbele(), context.toAbele(), ABELE_LOG_SOFTMAX,
                                                     tensor.toAbele(), steps.abeleSteps()));
}

inline void logSoftmaxInPlace(poplar::Graph &, const poplar::Tensor &tensor, poplar::program::Sequence &steps,
                              const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_op_activate_in_place(ABELE_LOG_SOFTMAX, tensor.toAbele()), context);
}

} // namespace popnn

#endif
