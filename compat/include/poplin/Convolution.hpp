// Convolution. Activations are {batch, channels, field...} and weights {groups, out, in, kernel...}.
#ifndef ABELE_POPLIN_CONVOLUTION_HPP
#define ABELE_POPLIN_CONVOLUTION_HPP

#include <abele/compat/linear.hpp>
#include <abele/compat/operators.hpp>
#include <poplar/Graph.hpp>
#include <poplin/ConvParams.hpp>
#include <poplin/PlanningCache.hpp>

#include <set>

namespace abele {
namespace compat {

inline std::vector<std::size_t> extended(std::vector<std::size_t> outer,
                                         const std::vector<std::size_t> &inner)
{
    outer.insert(outer.end(), inner.begin(), inner.end());
    return outer;
}

inline std::vector<std::size_t> inputShape(const poplin::ConvParams &params)
{
    return extended({params.batchSize, params.getNumInputChans()}, params.inputFieldShape);
}

inline std::vector<std::size_t> outputShape(const poplin::ConvParams &params)
{
    params.validate();
    return extended({params.batchSize, params.getNumOutputChans()}, params.getOutputFieldShape());
}

inline std::vector<std::size_t> weightsShape(const poplin::ConvParams &params)
{
    return extended(
        {params.numConvGroups, params.outputChannelsPerConvGroup, params.inputChannelsPerConvGroup},
        params.kernelShape);
}

inline std::string listed(const std::vector<std::size_t> &shape)
{
    std::string text;
    for (std::size_t extent : shape)
        text += (text.empty() ? "" : ", ") + std::to_string(extent);
    return '{' + text + '}';
}

inline poplar::DebugContext orNamed(const poplar::DebugContext &context, const char *name)
{
    return context.toAbele() ? context : poplar::DebugContext(name);
}

inline poplar::Tensor transposedAndFlipped(const poplar::Tensor &weights)
{
    return resultOf(abele_tensor_flip_weights(weights.toAbele()));
}

// The weights as the C API takes them, once both tensors are known to be what the parameters describe.
inline poplar::Tensor checkedWeights(const poplar::Tensor &input, poplar::Tensor weights,
                                     const poplin::ConvParams &params, bool transposeAndFlip)
{
    if (weights.rank() == params.getNumFieldDims() + 2) // one group may go without its dimension
        weights = weights.expand({0});
    if (transposeAndFlip && weights.rank() >= 3)
        weights = transposedAndFlipped(weights);
    if (input.shape() != inputShape(params) || weights.shape() != weightsShape(params))
        throw poputil::poplibs_error("convolution of " + listed(input.shape()) + " with " +
                                     listed(weights.shape()) + ": its ConvParams describe " +
                                     listed(inputShape(params)) + " with " + listed(weightsShape(params)));
    return weights;
}

} // namespace compat
} // namespace abele

namespace poplin {

inline void convolutionValidateOptions(const poplar::OptionFlags &options)
{
    abele::compat::convolutionOptions(options);
}

// ---- Operands, which are row-major and spread linearly over the tiles ----

inline poplar::Tensor createInput(poplar::Graph &graph, const ConvParams &params,
                                  const poplar::DebugContext &context = {},
                                  const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    convolutionValidateOptions(options);
    return graph.addVariable(params.inputType, abele::compat::inputShape(params),
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createWeights(poplar::Graph &graph, const ConvParams &params,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    convolutionValidateOptions(options);
    return graph.addVariable(params.inputType, abele::compat::weightsShape(params),
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createConvOutput(poplar::Graph &graph, const ConvParams &params,
                                       const poplar::DebugContext &context = {},
                                       const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    convolutionValidateOptions(options);
    return graph.addVariable(params.outputType, abele::compat::outputShape(params),
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createBiases(poplar::Graph &graph, const poplar::Tensor &activations,
                                   const poplar::DebugContext &context = "biases")
{
    return graph.addVariable(activations.elementType(), {activations.dim(1)},
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createBiases(poplar::Graph &graph, const poplar::Tensor &activations,
                                   const ConvParams &, const poplar::DebugContext &context = "biases",
                                   const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    convolutionValidateOptions(options);
    return createBiases(graph, activations, context);
}

// ---- Work ----

// `out` may have any shape with the right number of elements.
inline void convolutionWithOutput(poplar::Graph &, const poplar::Tensor &input, const poplar::Tensor &weights,
                                  const poplar::Tensor &out, const ConvParams &params,
                                  bool transposeAndFlipWeights, poplar::program::Sequence &steps,
                                  const poplar::DebugContext &context = {},
                                  const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_type partials = abele::compat::partialsOf(abele::compat::convolutionOptions(options));
    const std::vector<abele_window> windows = params.toAbele();
    const std::vector<std::size_t> shape = abele::compat::outputShape(params);
    const poplar::Tensor filters =
        abele::compat::checkedWeights(input, weights, params, transposeAndFlipWeights);
    const poplar::Tensor to =
        out.numElements() == abele::compat::Sizes(shape).product() ? out.reshape(shape) : out;
    abele::compat::addWork(steps,
                           abele_poplin_convolve_into(to.toAbele(), input.toAbele(), filters.toAbele(),
                                                      windows.size(), windows.data(), partials),
                           context);
}

inline poplar::Tensor convolution(poplar::Graph &graph, const poplar::Tensor &input,
                                  const poplar::Tensor &weights, const ConvParams &params,
                                  bool transposeAndFlipWeights, poplar::program::Sequence &steps,
                                  const poplar::DebugContext &context = {},
                                  const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    poplar::Tensor out = createConvOutput(graph, params, abele::compat::orNamed(context, "convolution"));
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
    steps.add(poplar::program::Copy(abele::compat::transposedAndFlipped(from), to, false, context));
}

// Adds one number to each channel.
inline void addBias(poplar::Graph &, const poplar::Tensor &activations, const poplar::Tensor &biases,
                    poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    const poplar::Tensor channelsLast = activations.dimRoll(1, activations.rank() - 1);
    abele::compat::addWork(
        steps, abele_op_scaled_add(channelsLast.toAbele(), nullptr, false, biases.toAbele(), nullptr),
        context);
}

// ---- Planning ahead ----

using ConvPlanParams = std::tuple<const poplar::Target *, const ConvParams, const poplar::OptionFlags *>;

inline void preplanConvolutions(const std::set<ConvPlanParams> &convolutions, PlanningCache &)
{
    for (const ConvPlanParams &planned : convolutions)
        if (std::get<2>(planned))
            convolutionValidateOptions(*std::get<2>(planned));
}

inline void preplanConvolutions(poplar::Graph &, const std::set<ConvPlanParams> &convolutions,
                                PlanningCache &cache)
{
    preplanConvolutions(convolutions, cache);
}

} // namespace poplin

#endif
