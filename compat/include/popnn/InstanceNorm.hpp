// Instance norm: a group norm with a group for each channel.
#ifndef ABELE_POPNN_INSTANCE_NORM_HPP
#define ABELE_POPNN_INSTANCE_NORM_HPP

#include <popnn/GroupNorm.hpp>
#include <popnn/Norms.hpp>
#include <poputil/DebugInfo.hpp>

namespace popnn {
namespace in {

inline std::pair<poplar::Tensor, poplar::Tensor>
instanceNormStatistics(poplar::Graph &graph, const poplar::Tensor &acts, float epsilon,
                       poplar::program::Sequence &steps, bool unbiased, bool /* stable */ = false,
                       const poplar::Type & /* partials */ = poplar::FLOAT,
                       const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    return abele::compat::normStatistics(graph, abele::compat::groupNormOf(options), acts, acts.dim(1),
                                         epsilon, unbiased, steps, context);
}

ABELE_NORM_CALLS(instanceNorm, abele::compat::groupNormOf)

inline std::uint64_t getFwdFlops(std::uint64_t channels, std::uint64_t actsPerChannel, bool findsStatistics)
{
    return getNormFwdFlops(channels, channels * actsPerChannel, findsStatistics);
}

inline std::uint64_t getBwdFlops(std::uint64_t channels, std::uint64_t actsPerChannel)
{
    return getNormBwdFlops(channels, channels * actsPerChannel);
}

inline std::uint64_t getWuFlops(std::uint64_t channels, std::uint64_t actsPerChannel)
{
    return getNormWuFlops(channels, channels * actsPerChannel);
}

} // namespace in
} // namespace popnn

#endif
