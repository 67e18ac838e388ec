// Batch norm: each channel is taken over the whole batch, which may span replicas.
#ifndef ABELE_POPNN_BATCH_NORM_HPP
#define ABELE_POPNN_BATCH_NORM_HPP

#include <poplin/Norms.hpp>

namespace popnn {
namespace bn {

inline std::pair<poplar::Tensor, poplar::Tensor>
batchNormStatistics(poplar::Graph &graph, const poplar::Tensor &acts, float epsilon,
                    poplar::program::Sequence &steps, bool unbiased, bool stable = false,
                    const poplar::Type &partials = poplar::FLOAT, const poplar::DebugContext &context = {},
                    const poplar::OptionFlags & = {})
{
    return poplin::normStatistics(graph, acts, epsilon, steps, unbiased, stable, partials, context);
}

ABELE_NORM_CALLS(batchNorm, abele::compat::batchNormOf)

// For statistics that have been folded into the parameters.
inline poplar::Tensor batchNormalise(poplar::Graph &graph, const poplar::Tensor &acts,
                                     const poplar::Tensor &multiplicand, const poplar::Tensor &addend,
                                     poplar::program::Sequence &steps,
                                     const poplar::DebugContext &context = {},
                                     const poplar::OptionFlags & = {})
{
    return poplin::normalise(graph, acts, multiplicand, addend, steps, context);
}

inline std::pair<poplar::Tensor, poplar::Tensor>
distributedBatchNormStatistics(poplar::Graph &graph, const poplar::Tensor &acts, float epsilon,
                               poplar::program::Sequence &steps, bool unbiased,
                               const poplin::DistributedNormReduceCallback &callback, unsigned wholeBatch,
                               bool stable = false, const poplar::Type &partials = poplar::FLOAT,
                               const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    return poplin::distributedNormStatistics(graph, acts, epsilon, steps, unbiased, callback, wholeBatch,
                                             stable, partials, context);
}

inline poplar::Tensor
distributedBatchNormGradients(poplar::Graph &graph, const poplar::Tensor &whitened,
                              const poplar::Tensor &gradient, const poplar::Tensor &invStdDev,
                              const poplar::Tensor &gamma, poplar::program::Sequence &steps,
                              const poplin::DistributedNormReduceCallback &callback, unsigned wholeBatch,
                              const poplar::Type & /* partials */ = poplar::FLOAT,
                              const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    abele::compat::DistributedNorm norm{graph, callback, steps, context};
    return abele::compat::inputGradient(graph, norm.over(wholeBatch), whitened, gradient, invStdDev, &gamma,
                                        steps, context);
}

inline poplar::Tensor distributedBatchNormGradients(
    poplar::Graph &graph, const poplar::Tensor &acts, const poplar::Tensor &gradient,
    const poplar::Tensor &mean, const poplar::Tensor &invStdDev, const poplar::Tensor &gamma,
    poplar::program::Sequence &steps, const poplin::DistributedNormReduceCallback &callback,
    unsigned wholeBatch, const poplar::Type &partials = poplar::FLOAT,
    const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    const poplar::Tensor whitened = batchNormWhiten(graph, acts, mean, invStdDev, steps, context, options);
    return distributedBatchNormGradients(graph, whitened, gradient, invStdDev, gamma, steps, callback,
                                         wholeBatch, partials, context, options);
}

} // namespace bn
} // namespace popnn

#endif
