// See abele_op_decrement_labelled.
#ifndef ABELE_POPOPS_UPDATE_SCALAR_IN_ROWS_HPP
#define ABELE_POPOPS_UPDATE_SCALAR_IN_ROWS_HPP

#include <poplar/Graph.hpp>
#include <popops/EncodingConstants.hpp>
#include <popops/ExprOp.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

inline void updateScalarInRows(poplar::Graph &, const poplar::Tensor &matrix, const poplar::Tensor &labels,
                               poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_op_decrement_labelled(matrix.toAbele(), labels.toAbele()), context);
}

} // namespace popops

#endif
