// Group norm: each sample's channels are taken in groups. Statistics are {batch * groups}.
#ifndef ABELE_POPNN_GROUP_NORM_HPP
#define ABELE_POPNN_GROUP_NORM_HPP

#include <poplin/detail/norms.hpp>

namespace popnn {
namespace gn {

inline std::pair<poplar::Tensor, poplar::Tensor>
groupNormStatistics(poplar::Graph &graph, const poplar::Tensor &acts, float epsilon,
                    poplar::program::Sequence &steps, unsigned groups, bool unbiased,
                    bool /* stable */ = false, const poplar::Type & /* partials */ = poplar::FLOAT,
                    const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    return abele::compat::normStatistics(graph, abele::compat::groupNormOf(options), acts, groups, epsilon,
                                         unbiased, steps, context);
}

ABELE_NORM_CALLS(groupNorm, abele::compat::groupNormOf)

} // namespace gn
} // namespace popnn

#endif
