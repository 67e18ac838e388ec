// The steps of a norm that takes each channel of {batch, channels, field...} over all the rest.
#ifndef ABELE_POPLIN_NORMS_HPP
#define ABELE_POPLIN_NORMS_HPP

#include <poplar/Graph.hpp>
#include <poplar/Program.hpp>
#include <poplin/detail/norms.hpp>

#include <functional>
#include <tuple>

namespace poplin {

// Gives the sums of some tensors over each group of so many replicas.
using DistributedNormReduceCallback = std::function<std::vector<poplar::Tensor>(
    poplar::Graph &, const std::vector<poplar::Tensor> &, poplar::program::Sequence &, unsigned,
    const poplar::DebugContext &, const poplar::OptionFlags &)>;

} // namespace poplin

namespace abele {
namespace compat {

// A batch norm that spans replicas, for the length of one call that adds its work to `steps`.
struct DistributedNorm {
    poplar::Graph &graph;
    const poplin::DistributedNormReduceCallback &callback;
    poplar::program::Sequence &steps;
    const poplar::DebugContext &context;

    abele_popnn_norm over(unsigned wholeBatch)
    {
        abele_popnn_norm norm = batchNormOf();
        norm.whole_batch = wholeBatch;
        norm.sum = callback ? sum : nullptr;
        norm.context = this;
        return norm;
    }

    static bool sum(void *self, std::size_t count, const abele_tensor **tensors, std::size_t replicas,
                    abele_program **)
    {
        const DistributedNorm &norm = *static_cast<DistributedNorm *>(self);
        return guarded([&] {
            std::vector<poplar::Tensor> terms;
            for (std::size_t i = 0; i < count; ++i)
                terms.push_back(poplar::Tensor::fromAbele(tensors[i]));
            const std::vector<poplar::Tensor> sums = norm.callback(
                norm.graph, terms, norm.steps, static_cast<unsigned>(replicas), norm.context, {});
            for (std::size_t i = 0; i < count; ++i)
                tensors[i] = sums.at(i).toAbele();
        });
    }
};

} // namespace compat
} // namespace abele

namespace poplin {

inline poplar::Tensor createNormGamma(poplar::Graph &graph, const poplar::Tensor &acts,
                                      const poplar::Type &type, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popnn_add_norm_parameter(
        graph.toAbele(), poplar::DebugContext(context, "gamma").toAbele(), type.toAbele(), acts.toAbele()));
}

inline poplar::Tensor createNormGamma(poplar::Graph &graph, const poplar::Tensor &acts,
                                      const poplar::DebugContext &context = {})
{
    return createNormGamma(graph, acts, acts.elementType(), context);
}

inline poplar::Tensor createNormBeta(poplar::Graph &graph, const poplar::Tensor &acts,
                                     const poplar::Type &type, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popnn_add_norm_parameter(
        graph.toAbele(), poplar::DebugContext(context, "beta").toAbele(), type.toAbele(), acts.toAbele()));
}

inline poplar::Tensor createNormBeta(poplar::Graph &graph, const poplar::Tensor &acts,
                                     const poplar::DebugContext &context = {})
{
    return createNormBeta(graph, acts, acts.elementType(), context);
}

inline std::pair<poplar::Tensor, poplar::Tensor>
createNormParams(poplar::Graph &graph, const poplar::Tensor &acts, const poplar::DebugContext &context = {})
{
    return {createNormGamma(graph, acts, context), createNormBeta(graph, acts, context)};
}

// The mean and the inverse standard deviation of each channel.
inline std::pair<poplar::Tensor, poplar::Tensor>
normStatistics(poplar::Graph &graph, const poplar::Tensor &acts, float epsilon,
               poplar::program::Sequence &steps, bool unbiased, bool /* stable */ = false,
               const poplar::Type & /* partials */ = poplar::FLOAT, const poplar::DebugContext &context = {})
{
    return abele::compat::normStatistics(graph, abele::compat::batchNormOf(), acts, 0, epsilon, unbiased,
                                         steps, context);
}

inline std::pair<poplar::Tensor, poplar::Tensor>
distributedNormStatistics(poplar::Graph &graph, const poplar::Tensor &acts, float epsilon,
                          poplar::program::Sequence &steps, bool unbiased,
                          const DistributedNormReduceCallback &callback, unsigned wholeBatch,
                          bool /* stable */ = false, const poplar::Type & /* partials */ = poplar::FLOAT,
                          const poplar::DebugContext &context = {})
{
    abele::compat::DistributedNorm norm{graph, callback, steps, context};
    return abele::compat::normStatistics(graph, norm.over(wholeBatch), acts, 0, epsilon, unbiased, steps,
                                         context);
}

inline poplar::Tensor normWhiten(poplar::Graph &graph, const poplar::Tensor &acts, const poplar::Tensor &mean,
                                 const poplar::Tensor &invStdDev, poplar::program::Sequence &steps,
                                 const poplar::DebugContext &context = {})
{
    return abele::compat::whiten(graph, abele::compat::batchNormOf(), acts, mean, invStdDev, steps, context);
}

inline poplar::Tensor normalise(poplar::Graph &graph, const poplar::Tensor &whitened,
                                const poplar::Tensor &gamma, const poplar::Tensor &beta,
                                poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::scaleAndShift(graph, whitened, gamma, beta, steps, context);
}

// Those of gamma and beta.
inline std::pair<poplar::Tensor, poplar::Tensor>
normParamGradients(poplar::Graph &graph, const poplar::Tensor &whitened, const poplar::Tensor &gradient,
                   poplar::program::Sequence &steps, const poplar::Type & /* partials */ = poplar::FLOAT,
                   const poplar::DebugContext &context = {})
{
    return abele::compat::parameterGradients(graph, whitened, gradient, steps, context);
}

// The gradient at the whitened activations.
inline poplar::Tensor normGradients(poplar::Graph &graph, const poplar::Tensor &gradient,
                                    const poplar::Tensor &gamma, poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popnn_scale_channels(graph.toAbele(), context.toAbele(),
                                                              gradient.toAbele(), gamma.toAbele(), nullptr,
                                                              steps.abeleSteps()));
}

// From that, the gradient at the activations.
inline poplar::Tensor normStatisticsGradients(poplar::Graph &graph, const poplar::Tensor &whitened,
                                              const poplar::Tensor &gradient, const poplar::Tensor &invStdDev,
                                              poplar::program::Sequence &steps,
                                              const poplar::Type & /* partials */ = poplar::FLOAT,
                                              const poplar::DebugContext &context = {})
{
    return abele::compat::inputGradient(graph, abele::compat::batchNormOf(), whitened, gradient, invStdDev,
                                        nullptr, steps, context);
}

inline poplar::Tensor distributedNormStatisticsGradients(
    poplar::Graph &graph, const poplar::Tensor &whitened, const poplar::Tensor &gradient,
    const poplar::Tensor &invStdDev, poplar::program::Sequence &steps,
    const DistributedNormReduceCallback &callback, unsigned wholeBatch,
    const poplar::Type & /* partials */ = poplar::FLOAT, const poplar::DebugContext &context = {})
{
    abele::compat::DistributedNorm norm{graph, callback, steps, context};
    return abele::compat::inputGradient(graph, norm.over(wholeBatch), whitened, gradient, invStdDev, nullptr,
                                        steps, context);
}

} // namespace poplin

#endif
