// The parameters of any norm, and PopLibs' counts of its arithmetic.
#ifndef ABELE_POPNN_NORMS_HPP
#define ABELE_POPNN_NORMS_HPP

#include <poplin/Norms.hpp>

namespace popnn {

inline std::uint64_t getNormFwdFlops(std::size_t statistics, std::size_t activations,
                                     bool findsStatistics = true)
{
    const abele_norm_flops flops = abele_popnn_norm_flops(statistics, activations);
    return findsStatistics ? flops.forward : flops.inference;
}

inline std::uint64_t getNormBwdFlops(std::size_t statistics, std::size_t activations)
{
    return abele_popnn_norm_flops(statistics, activations).backward;
}

inline std::uint64_t getNormWuFlops(std::size_t parameters, std::size_t activations)
{
    return abele_popnn_norm_flops(parameters, activations).update;
}

inline poplar::Tensor createNormGamma(poplar::Graph &graph, const poplar::Tensor &acts,
                                      const poplar::DebugContext &context = {})
{
    return poplin::createNormGamma(graph, acts, context);
}

inline poplar::Tensor createNormBeta(poplar::Graph &graph, const poplar::Tensor &acts,
                                     const poplar::DebugContext &context = {})
{
    return poplin::createNormBeta(graph, acts, context);
}

inline std::pair<poplar::Tensor, poplar::Tensor>
createNormParams(poplar::Graph &graph, const poplar::Tensor &acts, const poplar::DebugContext &context = {})
{
    return poplin::createNormParams(graph, acts, context);
}

} // namespace popnn

#endif
