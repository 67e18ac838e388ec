// One-hot vectors and runs of integers. See abele/ops/encode.h.
#ifndef ABELE_POPOPS_ENCODING_HPP
#define ABELE_POPOPS_ENCODING_HPP

#include <poplar/Graph.hpp>
#include <popops/EncodingConstants.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

inline void encodeOneHot(poplar::Graph &, const poplar::Tensor &labels, const poplar::Tensor &matrix,
                         poplar::program::Sequence &steps, const poplar::Tensor &on,
                         const poplar::Tensor &off, const poplar::DebugContext &context = {})
{
    abele::compat::addWork(
        steps, abele_op_one_hot(matrix.toAbele(), labels.toAbele(), on.toAbele(), off.toAbele()), context);
}

inline void encodeOneHot(poplar::Graph &graph, const poplar::Tensor &labels, const poplar::Tensor &matrix,
                         poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    const poplar::Tensor levels =
        graph.addConstant(matrix.elementType(), {2}, std::vector<int>{0, 1}, context);
    graph.setTileMapping(levels, 0);
    encodeOneHot(graph, labels, matrix, steps, levels[1], levels[0], context);
}

inline void iota(poplar::Graph &, const poplar::Tensor &tensor, unsigned start,
                 poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_op_iota(tensor.toAbele(), start), context);
}

inline void iota(poplar::Graph &, const poplar::Tensor &tensor, int start, poplar::program::Sequence &steps,
                 const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_op_iota(tensor.toAbele(), start), context);
}

// For wider integers, which would be ambiguous.
template <class Integer, abele::compat::If<std::is_integral<Integer>::value> = 0>
void iota(poplar::Graph &, const poplar::Tensor &tensor, Integer start, poplar::program::Sequence &steps,
          const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_op_iota(tensor.toAbele(), static_cast<std::int64_t>(start)), context);
}

} // namespace popops

#endif
