// See abele_op_spline_basis.
#ifndef ABELE_POPOPS_SPLINE_BASIS_HPP
#define ABELE_POPOPS_SPLINE_BASIS_HPP

#include <abele/ops/spline.h>
#include <poputil/detail/operators.hpp>

namespace popops {

inline void splineBasis(poplar::Graph &, const poplar::Tensor &points, const poplar::Tensor &sizes,
                        const poplar::Tensor &isOpen, const poplar::Tensor &basis,
                        const poplar::Tensor &indices, unsigned degree, poplar::program::Sequence &steps,
                        const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps,
                           abele_op_spline_basis(basis.toAbele(), indices.toAbele(), points.toAbele(),
                                                 sizes.toAbele(), isOpen.toAbele(), degree),
                           context);
}

} // namespace popops

#endif
