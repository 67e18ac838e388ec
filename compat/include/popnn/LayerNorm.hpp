// Layer norm: a group norm with one group.
#ifndef ABELE_POPNN_LAYER_NORM_HPP
#define ABELE_POPNN_LAYER_NORM_HPP

#include <popnn/GroupNorm.hpp>
#include <poputil/DebugInfo.hpp>

namespace popnn {
namespace ln {

inline std::pair<poplar::Tensor, poplar::Tensor>
layerNormStatistics(poplar::Graph &graph, const poplar::Tensor &acts, float epsilon,
                    poplar::program::Sequence &steps, bool unbiased, bool /* stable */ = false,
                    const poplar::Type & /* partials */ = poplar::FLOAT,
                    const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    return abele::compat::normStatistics(graph, abele::compat::groupNormOf(options), acts, 1, epsilon,
                                         unbiased, steps, context);
}

ABELE_NORM_CALLS(layerNorm, abele::compat::groupNormOf)

} // namespace ln
} // namespace popnn

#endif
