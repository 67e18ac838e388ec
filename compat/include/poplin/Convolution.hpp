// Convolution and its gradients. See abele/poplin.h.
#ifndef ABELE_POPLIN_CONVOLUTION_HPP
#define ABELE_POPLIN_CONVOLUTION_HPP

#include <poplar/Graph.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/Program.hpp>
#include <poplin/ConvParams.hpp>
#include <poplin/PlanReport.hpp>
#include <poplin/PlanningCache.hpp>
#include <poplin/detail/linear.hpp>

#include <set>
#include <tuple>

namespace abele {
namespace compat {

inline poplar::Tensor createOperand(poplar::Graph &graph, abele_poplin_operand operand,
                                    const poplin::ConvParams &sizes, const poplar::DebugContext &context,
                                    const poplar::OptionFlags &flags)
{
    const abele_poplin_options options = convolutionOptions(flags);
    const abele_poplin_params params = paramsOf(sizes);
    return resultOf(abele_poplin_create(graph.toAbele(), context.toAbele(), operand, &params, &options));
}

inline void updateWeights(poplar::Graph &graph, const poplar::Tensor &deltas, const poplar::Tensor &weights,
                          const poplar::Tensor &activations, const poplin::ConvParams &sizes,
                          const abele_expr &scale, poplar::program::Sequence &steps,
                          const poplar::DebugContext &context, const poplar::OptionFlags &flags)
{
    const abele_poplin_options options = convolutionOptions(flags);
    const abele_poplin_params params = paramsOf(sizes);
    addWork(steps,
            abele_poplin_update_weights(graph.toAbele(), weights.toAbele(), &scale, deltas.toAbele(),
                                        activations.toAbele(), &params, &options),
            context);
}

inline void updateBiases(poplar::Graph &graph, const poplar::Tensor &deltas, const poplar::Tensor &biases,
                         const abele_expr &scale, const poplar::OptionFlags &flags,
                         poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    const abele_poplin_options options = convolutionOptions(flags);
    addWork(steps,
            abele_poplin_update_biases(graph.toAbele(), biases.toAbele(), &scale, deltas.toAbele(), &options),
            context);
}

inline std::uint64_t operationsOf(const poplin::ConvParams &sizes)
{
    const abele_poplin_params params = paramsOf(sizes);
    std::uint64_t operations = 0;
    checkOperator(abele_poplin_params_operations(&params, &operations));
    return operations;
}

inline double leastCyclesOf(const poplar::Graph &graph, const poplin::ConvParams &sizes)
{
    const abele_poplin_params params = paramsOf(sizes);
    double cycles = 0;
    checkOperator(abele_poplin_params_least_cycles(&params, graph.getTarget().toAbele(), &cycles));
    return cycles;
}

} // namespace compat
} // namespace abele

namespace poplin {

inline void convolutionValidateOptions(const poplar::OptionFlags &options)
{
    abele::compat::convolutionOptions(options);
}

// ---- Counts, which are the same for all three passes ----

inline std::uint64_t getFwdFlops(const ConvParams &params)
{
    return abele::compat::operationsOf(params);
}

inline std::uint64_t getBwdFlops(const ConvParams &params)
{
    return abele::compat::operationsOf(params);
}

inline std::uint64_t getWuFlops(const ConvParams &params)
{
    return abele::compat::operationsOf(params);
}

inline double getFwdPerfectCycleCount(const poplar::Graph &graph, const ConvParams &params)
{
    return abele::compat::leastCyclesOf(graph, params);
}

inline double getBwdPerfectCycleCount(const poplar::Graph &graph, const ConvParams &params)
{
    return abele::compat::leastCyclesOf(graph, params);
}

inline double getWuPerfectCycleCount(const poplar::Graph &graph, const ConvParams &params)
{
    return abele::compat::leastCyclesOf(graph, params);
}

// ---- Operands ----

inline poplar::Tensor createInput(poplar::Graph &graph, const ConvParams &params,
                                  const poplar::DebugContext &context = {},
                                  const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return abele::compat::createOperand(graph, ABELE_POPLIN_INPUT, params, context, options);
}

inline poplar::Tensor createWeights(poplar::Graph &graph, const ConvParams &params,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return abele::compat::createOperand(graph, ABELE_POPLIN_WEIGHTS, params, context, options);
}

inline poplar::Tensor createConvOutput(poplar::Graph &graph, const ConvParams &params,
                                       const poplar::DebugContext &context = {},
                                       const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return abele::compat::createOperand(graph, ABELE_POPLIN_OUTPUT, params, context, options);
}

inline poplar::Tensor createBiases(poplar::Graph &graph, const poplar::Tensor &activations,
                                   const poplar::DebugContext &context = "biases")
{
    return abele::compat::resultOf(
        abele_poplin_create_biases(graph.toAbele(), context.toAbele(), activations.toAbele()));
}

inline poplar::Tensor createBiases(poplar::Graph &graph, const poplar::Tensor &activations,
                                   const ConvParams &, const poplar::DebugContext &context = "biases",
                                   const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    convolutionValidateOptions(options);
    return createBiases(graph, activations, context);
}

// ---- Forwards, and back to the input ----

inline void convolutionWithOutput(poplar::Graph &graph, const poplar::Tensor &input,
                                  const poplar::Tensor &weights, const poplar::Tensor &out,
                                  const ConvParams &params, bool transposeAndFlipWeights,
                                  poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                                  const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_poplin_options read = abele::compat::convolutionOptions(options);
    const abele_poplin_params sizes = abele::compat::paramsOf(params);
    abele::compat::addWork(steps,
                           abele_poplin_convolve(graph.toAbele(), out.toAbele(), input.toAbele(),
                                                 weights.toAbele(), transposeAndFlipWeights, &sizes, &read),
                           context);
}

inline poplar::Tensor convolution(poplar::Graph &graph, const poplar::Tensor &input,
                                  const poplar::Tensor &weights, const ConvParams &params,
                                  bool transposeAndFlipWeights, poplar::program::Sequence &steps,
                                  const poplar::DebugContext &context = {},
                                  const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    poplar::Tensor out =
        createConvOutput(graph, params, abele::compat::orNamed(context, "convolution"), options);
    convolutionWithOutput(graph, input, weights, out, params, transposeAndFlipWeights, steps, context,
                          options);
    return out;
}

inline void weightsTransposeChansFlipXY(poplar::Graph &, const poplar::Tensor &from, const poplar::Tensor &to,
                                        poplar::program::Sequence &steps,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {})
{
    convolutionValidateOptions(options);
    abele::compat::addWork(steps, abele_poplin_flip_weights(to.toAbele(), from.toAbele()), context);
}

// A view of {groups, in, out, 1} as {groups, out, in, 1}.
inline poplar::Tensor fullyConnectedWeightTranspose(poplar::Graph &, const poplar::Tensor &weights,
                                                    const ConvParams &params, poplar::program::Sequence &,
                                                    const poplar::DebugContext & = {},
                                                    const poplar::OptionFlags &options = {},
                                                    PlanningCache * = nullptr)
{
    convolutionValidateOptions(options);
    if (params.getNumFieldDims() != 1)
        throw poputil::poplibs_error("fullyConnectedWeightTranspose takes a field of 1 dimension, and not " +
                                     std::to_string(params.getNumFieldDims()));
    return weights.dimShuffle({0, 2, 1, 3});
}

inline void addBias(poplar::Graph &, const poplar::Tensor &activations, const poplar::Tensor &biases,
                    poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_poplin_add_biases(activations.toAbele(), biases.toAbele()), context);
}

// ---- Back to the weights and biases, with the parameters of the forward pass ----

inline poplar::Tensor calculateWeightDeltas(poplar::Graph &graph, const poplar::Tensor &deltas,
                                            const poplar::Tensor &activations, const ConvParams &params,
                                            poplar::program::Sequence &steps,
                                            const poplar::DebugContext &context = {},
                                            const poplar::OptionFlags &options = {},
                                            PlanningCache * = nullptr)
{
    const abele_poplin_options read = abele::compat::convolutionOptions(options);
    const abele_poplin_params sizes = abele::compat::paramsOf(params);
    return abele::compat::resultOf(abele_poplin_weight_deltas(graph.toAbele(), context.toAbele(),
                                                              deltas.toAbele(), activations.toAbele(), &sizes,
                                                              &read, steps.abeleSteps()));
}

inline void convolutionWeightUpdate(poplar::Graph &graph, const poplar::Tensor &deltas,
                                    const poplar::Tensor &weights, const poplar::Tensor &activations,
                                    const ConvParams &params, const poplar::Tensor &scale,
                                    poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::updateWeights(graph, deltas, weights, activations, params, abele::compat::leafOf(scale),
                                 steps, context, options);
}

inline void convolutionWeightUpdate(poplar::Graph &graph, const poplar::Tensor &deltas,
                                    const poplar::Tensor &weights, const poplar::Tensor &activations,
                                    const ConvParams &params, float scale, poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::updateWeights(graph, deltas, weights, activations, params, abele::compat::leafOf(scale),
                                 steps, context, options);
}

inline void convolutionBiasUpdate(poplar::Graph &graph, const poplar::Tensor &deltas,
                                  const poplar::Tensor &biases, const poplar::Tensor &scale,
                                  const poplar::OptionFlags &options, poplar::program::Sequence &steps,
                                  const poplar::DebugContext &context = {})
{
    abele::compat::updateBiases(graph, deltas, biases, abele::compat::leafOf(scale), options, steps, context);
}

inline void convolutionBiasUpdate(poplar::Graph &graph, const poplar::Tensor &deltas,
                                  const poplar::Tensor &biases, float scale,
                                  const poplar::OptionFlags &options, poplar::program::Sequence &steps,
                                  const poplar::DebugContext &context = {})
{
    abele::compat::updateBiases(graph, deltas, biases, abele::compat::leafOf(scale), options, steps, context);
}

// ---- Planning ahead ----

using ConvPlanParams = std::tuple<const poplar::Target *, const ConvParams, const poplar::OptionFlags *>;

inline void preplanConvolutions(const std::set<ConvPlanParams> &convolutions, PlanningCache &cache)
{
    for (const ConvPlanParams &planned : convolutions)
        cache.abeleAdd(std::get<1>(planned),
                       std::get<2>(planned) ? *std::get<2>(planned) : poplar::OptionFlags());
}

inline void preplanConvolutions(poplar::Graph &, const std::set<ConvPlanParams> &convolutions,
                                PlanningCache &cache)
{
    preplanConvolutions(convolutions, cache);
}

} // namespace poplin

#endif
