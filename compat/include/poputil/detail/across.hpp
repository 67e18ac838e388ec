// poputil's clones and copies from one IPU or virtual graph to another. See abele/poputil.h.
#ifndef ABELE_POPUTIL_DETAIL_ACROSS_HPP
#define ABELE_POPUTIL_DETAIL_ACROSS_HPP

#include <abele/poputil.h>
#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

inline poplar::Tensor
cloneToGraph(poplar::Graph &from, poplar::Graph &to, const poplar::Tensor &tensor,
             const poplar::DebugContext &context = {},
             poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
{
    return abele::compat::resultOf(abele_poputil_clone_to_graph(from.toAbele(), to.toAbele(),
                                                                context.toAbele(), tensor.toAbele(),
                                                                static_cast<abele_clone_order>(method)));
}

inline poplar::Tensor
cloneToIpu(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned ipu,
           const poplar::DebugContext &context = {},
           poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
{
    return abele::compat::resultOf(
        abele_poputil_clone_to_ipu(graph.toAbele(), context.toAbele(), tensor.toAbele(), ipu,
                                   static_cast<abele_clone_order>(method), nullptr));
}

// Also gives the two ends of the copy that fills the clone, which writes each element once.
inline poplar::Tensor
createIpuCopy(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned ipu, poplar::Tensor &from,
              poplar::Tensor &to, const poplar::DebugContext &context = {},
              poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_AND_ALIASES)
{
    const abele_tensor *ends[2] = {};
    poplar::Tensor clone = abele::compat::resultOf(
        abele_poputil_clone_to_ipu(graph.toAbele(), context.toAbele(), tensor.toAbele(), ipu,
                                   static_cast<abele_clone_order>(method), ends));
    from = poplar::Tensor::fromAbele(ends[0]);
    to = poplar::Tensor::fromAbele(ends[1]);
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
