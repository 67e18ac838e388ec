// What the norms of poplin and popnn share. Sums are always doubles, so `stable` and `partials` change
// nothing.
#ifndef ABELE_POPLIN_DETAIL_NORMS_HPP
#define ABELE_POPLIN_DETAIL_NORMS_HPP

#include <abele/popnn.h>
#include <poplar/Program.hpp>
#include <poplar/detail/options.hpp>
#include <poputil/detail/operators.hpp>

#include <utility>

namespace abele {
namespace compat {

using TensorPair = std::pair<poplar::Tensor, poplar::Tensor>;

// PopLibs reads none of a batch norm's options.
inline abele_popnn_norm batchNormOf(const poplar::OptionFlags & = {})
{
    return abele_popnn_norm();
}

inline abele_popnn_norm groupNormOf(const poplar::OptionFlags &flags)
{
    const char *const key = "groupNormStridedChannelGrouping";
    abele_popnn_norm norm = abele_popnn_norm();
    norm.has_groups = true;
    norm.interleaves = Options("group norm", flags, {option::boolean(key)}).boolean(key);
    return norm;
}

inline TensorPair normStatistics(poplar::Graph &graph, abele_popnn_norm norm, const poplar::Tensor &acts,
                                 std::size_t groups, float epsilon, bool unbiased,
                                 poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    const abele_statistics made =
        abele_popnn_statistics(graph.toAbele(), context.toAbele(), norm, acts.toAbele(), groups, epsilon,
                               unbiased, steps.abeleSteps());
    return {resultOf(checkAfterCallback(made.mean)), resultOf(made.inverse_deviation)};
}

inline poplar::Tensor whiten(poplar::Graph &graph, abele_popnn_norm norm, const poplar::Tensor &acts,
                             const poplar::Tensor &mean, const poplar::Tensor &invStdDev,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    return resultOf(abele_popnn_whiten(graph.toAbele(), context.toAbele(), norm, acts.toAbele(),
                                       {mean.toAbele(), invStdDev.toAbele()}, steps.abeleSteps()));
}

inline poplar::Tensor scaleAndShift(poplar::Graph &graph, const poplar::Tensor &acts,
                                    const poplar::Tensor &gamma, const poplar::Tensor &beta,
                                    poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    const abele_tensor *shift = beta.toAbele();
    return resultOf(abele_popnn_scale_channels(graph.toAbele(), context.toAbele(), acts.toAbele(),
                                               gamma.toAbele(), &shift, steps.abeleSteps()));
}

inline TensorPair parameterGradients(poplar::Graph &graph, const poplar::Tensor &whitened,
                                     const poplar::Tensor &gradient, poplar::program::Sequence &steps,
                                     const poplar::DebugContext &context)
{
    const abele_norm_gradients made = abele_popnn_parameter_gradients(
        graph.toAbele(), context.toAbele(), whitened.toAbele(), gradient.toAbele(), steps.abeleSteps());
    return {resultOf(made.scale), resultOf(made.shift)};
}

// `gamma` may be null.
inline poplar::Tensor inputGradient(poplar::Graph &graph, abele_popnn_norm norm,
                                    const poplar::Tensor &whitened, const poplar::Tensor &gradient,
                                    const poplar::Tensor &invStdDev, const poplar::Tensor *gamma,
                                    poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    const abele_tensor *scale = gamma ? gamma->toAbele() : nullptr;
    return resultOf(checkAfterCallback(abele_popnn_input_gradient(
        graph.toAbele(), context.toAbele(), norm, whitened.toAbele(), invStdDev.toAbele(),
        gamma ? &scale : nullptr, gradient.toAbele(), steps.abeleSteps())));
}

inline void updateParameters(const poplar::Tensor &gammaDelta, const poplar::Tensor &betaDelta,
                             abele_expr scale, const poplar::Tensor &gamma, const poplar::Tensor &beta,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    addWork(steps, abele_op_scaled_add(gamma.toAbele(), nullptr, false, gammaDelta.toAbele(), &scale),
            context);
    addWork(steps, abele_op_scaled_add(beta.toAbele(), nullptr, false, betaDelta.toAbele(), &scale), context);
}

} // namespace compat
} // namespace abele

// The calls that every norm of popnn has: `stem` is the start of their names, and `normOf` reads their
// options.
#define ABELE_NORM_CALLS(stem, normOf)                                                                       \
    inline poplar::Tensor stem##Whiten(                                                                      \
        poplar::Graph &graph, const poplar::Tensor &acts, const poplar::Tensor &mean,                        \
        const poplar::Tensor &invStdDev, poplar::program::Sequence &steps,                                   \
        const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})                   \
    {                                                                                                        \
        return abele::compat::whiten(graph, normOf(options), acts, mean, invStdDev, steps, context);         \
    }                                                                                                        \
    inline abele::compat::TensorPair stem##alise(                                                            \
        poplar::Graph &graph, const poplar::Tensor &acts, const poplar::Tensor &gamma,                       \
        const poplar::Tensor &beta, const poplar::Tensor &mean, const poplar::Tensor &invStdDev,             \
        poplar::program::Sequence &steps, const poplar::DebugContext &context = {},                          \
        const poplar::OptionFlags &options = {})                                                             \
    {                                                                                                        \
        const poplar::Tensor whitened = stem##Whiten(graph, acts, mean, invStdDev, steps, context, options); \
        return {abele::compat::scaleAndShift(graph, whitened, gamma, beta, steps, context), whitened};       \
    }                                                                                                        \
    inline abele::compat::TensorPair stem##ParamGradients(                                                   \
        poplar::Graph &graph, const poplar::Tensor &whitened, const poplar::Tensor &gradient,                \
        poplar::program::Sequence &steps, const poplar::Type & = poplar::FLOAT,                              \
        const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})                          \
    {                                                                                                        \
        return abele::compat::parameterGradients(graph, whitened, gradient, steps, context);                 \
    }                                                                                                        \
    inline abele::compat::TensorPair stem##ParamGradients(                                                   \
        poplar::Graph &graph, const poplar::Tensor &acts, const poplar::Tensor &gradient,                    \
        const poplar::Tensor &mean, const poplar::Tensor &invStdDev, poplar::program::Sequence &steps,       \
        const poplar::Type & = poplar::FLOAT, const poplar::DebugContext &context = {},                      \
        const poplar::OptionFlags &options = {})                                                             \
    {                                                                                                        \
        const poplar::Tensor whitened = stem##Whiten(graph, acts, mean, invStdDev, steps, context, options); \
        return abele::compat::parameterGradients(graph, whitened, gradient, steps, context);                 \
    }                                                                                                        \
    inline poplar::Tensor stem##Gradients(                                                                   \
        poplar::Graph &graph, const poplar::Tensor &whitened, const poplar::Tensor &gradient,                \
        const poplar::Tensor &invStdDev, const poplar::Tensor &gamma, poplar::program::Sequence &steps,      \
        const poplar::Type & = poplar::FLOAT, const poplar::DebugContext &context = {},                      \
        const poplar::OptionFlags &options = {})                                                             \
    {                                                                                                        \
        return abele::compat::inputGradient(graph, normOf(options), whitened, gradient, invStdDev, &gamma,   \
                                            steps, context);                                                 \
    }                                                                                                        \
    inline poplar::Tensor stem##Gradients(                                                                   \
        poplar::Graph &graph, const poplar::Tensor &acts, const poplar::Tensor &gradient,                    \
        const poplar::Tensor &mean, const poplar::Tensor &invStdDev, const poplar::Tensor &gamma,            \
        poplar::program::Sequence &steps, const poplar::Type &partials = poplar::FLOAT,                      \
        const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})                   \
    {                                                                                                        \
        const poplar::Tensor whitened = stem##Whiten(graph, acts, mean, invStdDev, steps, context, options); \
        return stem##Gradients(graph, whitened, gradient, invStdDev, gamma, steps, partials, context,        \
                               options);                                                                     \
    }                                                                                                        \
    inline void stem##ParamUpdate(                                                                           \
        poplar::Graph &, const poplar::Tensor &gammaDelta, const poplar::Tensor &betaDelta, float scale,     \
        poplar::Tensor &gamma, poplar::Tensor &beta, poplar::program::Sequence &steps,                       \
        const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})                          \
    {                                                                                                        \
        abele::compat::updateParameters(gammaDelta, betaDelta, abele::compat::leafOf(scale), gamma, beta,    \
                                        steps, context);                                                     \
    }                                                                                                        \
    inline void stem##ParamUpdate(                                                                           \
        poplar::Graph &, const poplar::Tensor &gammaDelta, const poplar::Tensor &betaDelta,                  \
        const poplar::Tensor &scale, poplar::Tensor &gamma, poplar::Tensor &beta,                            \
        poplar::program::Sequence &steps, const poplar::DebugContext &context = {},                          \
        const poplar::OptionFlags & = {})                                                                    \
    {                                                                                                        \
        abele::compat::updateParameters(gammaDelta, betaDelta, abele::compat::leafOf(scale), gamma, beta,    \
                                        steps, context);                                                     \
    }

#endif
