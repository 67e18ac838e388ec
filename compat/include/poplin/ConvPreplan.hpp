// Planning convolutions and matrix products ahead, together.
#ifndef ABELE_POPLIN_CONV_PREPLAN_HPP
#define ABELE_POPLIN_CONV_PREPLAN_HPP

#include <poplin/Convolution.hpp>
#include <poplin/MatMul.hpp>

namespace poplin {

inline void preplan(const std::set<ConvPlanParams> &convolutions, const std::set<MatMulPlanParams> &products,
                    PlanningCache &cache)
{
    preplanConvolutions(convolutions, cache);
    preplanMatMuls(products, cache);
}

} // namespace poplin

#endif
