// See abele_op_spline_weighting.
#ifndef ABELE_POPOPS_SPLINE_WEIGHTING_HPP
#define ABELE_POPOPS_SPLINE_WEIGHTING_HPP

#include <abele/ops/spline.h>
#include <poputil/detail/operators.hpp>

namespace popops {

inline poplar::Tensor splineWeighting(poplar::Graph &graph, const poplar::Tensor &input,
                                      const poplar::Tensor &weights, const poplar::Tensor &basis,
                                      const poplar::Tensor &indices, poplar::program::Sequence &steps,
                                      const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(
        abele_op_spline_weighting(graph.toAbele(), context.toAbele(), input.toAbele(), weights.toAbele(),
                                  basis.toAbele(), indices.toAbele(), steps.abeleSteps()));
}

} // namespace popops

#endif
