// The plain recurrent layer. See ABELE_CELL_PLAIN.
#ifndef ABELE_POPNN_RECURRENT_HPP
#define ABELE_POPNN_RECURRENT_HPP

#include <abele/popnn_recurrent.h>
#include <poplar/Graph.hpp>
#include <poplar/Program.hpp>
#include <poplin/FullyConnected.hpp>
#include <poplin/MatMul.hpp>
#include <popnn/NonLinearity.hpp>
#include <popops/Reduce.hpp>

namespace abele {
namespace compat {

// Without input weights, which are then not valid, the input holds their products.
inline abele_recurrent plainLayerOf(const poplar::Tensor &input, const poplar::Tensor &initial,
                                    const poplar::Tensor &inputWeights, const poplar::Tensor &feedbackWeights,
                                    const poplar::Tensor &biases, popnn::NonLinearityType activation)
{
    abele_recurrent layer = abele_recurrent();
    layer.struct_size = sizeof layer;
    layer.cell = ABELE_CELL_PLAIN;
    layer.activation = activationOf(activation);
    layer.weights = {inputWeights.valid() ? inputWeights.expand({0}).toAbele() : nullptr,
                     feedbackWeights.expand({0}).toAbele(), biases.flatten().expand({0}).toAbele()};
    layer.input = input.toAbele();
    layer.initial.output = initial.toAbele();
    layer.takes_slopes_at_outputs = true;
    return layer;
}

inline poplar::Tensor runPlainLayer(poplar::Graph &graph, const abele_recurrent &layer,
                                    poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    abele_recurrent_results results;
    checkOperator(abele_op_recurrent(graph.toAbele(), context.toAbele(), &layer, ABELE_KEEP_OUTPUTS, &results,
                                     steps.abeleSteps()));
    return resultOf(results.outputs);
}

inline poplar::OptionFlags withPartials(const poplar::Type &type)
{
    return {{"partialsType", type.toString()}};
}

} // namespace compat
} // namespace abele

namespace popnn {
namespace rnn {

inline std::vector<std::pair<poplin::MatMulParams, poplar::OptionFlags>>
getMatMulPrePlanParameters(std::size_t /* numSteps */, std::size_t batchSize, std::size_t inputSize,
                           std::size_t outputSize, const poplar::Type &type,
                           const poplar::Type &partialsType = poplar::FLOAT, bool inferenceOnly = false,
                           bool hasFeedforwardWeights = true)
{
    std::vector<std::pair<poplin::MatMulParams, poplar::OptionFlags>> products;
    const auto add = [&](std::size_t depth) {
        const auto more = poplin::fc::getMatMulPrePlanParameters({1, batchSize, depth, outputSize},
                                                                 abele::compat::withPartials(partialsType),
                                                                 type, inferenceOnly);
        products.insert(products.end(), more.begin(), more.end());
    };
    if (hasFeedforwardWeights)
        add(batchSize * inputSize);
    add(outputSize);
    return products;
}

inline std::uint64_t getFwdFlops(unsigned sequenceSize, unsigned batchSize, unsigned inputSize,
                                 unsigned outputSize, bool weightInput = true)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_PLAIN, ABELE_POPNN_FORWARD,
                                       {sequenceSize, batchSize, inputSize, outputSize}, weightInput);
}

inline std::uint64_t getBwdFlops(unsigned sequenceSize, unsigned batchSize, unsigned inputSize,
                                 unsigned outputSize, bool calcInputGrad = true)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_PLAIN, ABELE_POPNN_BACKWARD,
                                       {sequenceSize, batchSize, inputSize, outputSize}, calcInputGrad);
}

inline std::uint64_t getWuFlops(unsigned sequenceSize, unsigned batchSize, unsigned inputSize,
                                unsigned outputSize)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_PLAIN, ABELE_POPNN_WEIGHT_UPDATE,
                                       {sequenceSize, batchSize, inputSize, outputSize}, true);
}

// ---- Tensors ----

inline poplar::Tensor createInput(poplar::Graph &graph, unsigned numSteps, unsigned batchSize,
                                  unsigned inputSize, unsigned /* outputSize */, const poplar::Type &type,
                                  const poplar::Type & /* partialsType */ = poplar::FLOAT,
                                  bool /* inferenceOnly */ = false, const poplar::DebugContext &context = {},
                                  poplin::PlanningCache * = nullptr)
{
    return graph.addVariable(type, {numSteps, batchSize, inputSize}, poplar::VariableMappingMethod::LINEAR,
                             context);
}

inline poplar::Tensor createFwdState(poplar::Graph &graph, const poplar::Type &type, unsigned batchSize,
                                     unsigned outputSize, poplar::program::Sequence &steps, bool initState,
                                     bool /* inferenceOnly */, const poplar::DebugContext &context = {},
                                     poplin::PlanningCache * = nullptr)
{
    poplar::Tensor state =
        graph.addVariable(type, {batchSize, outputSize}, poplar::VariableMappingMethod::LINEAR, context);
    if (initState)
        abele::compat::addWork(steps, abele_op_fill(state.toAbele(), abele::compat::valuesOf(0)), context);
    return state;
}

inline poplar::Tensor createBwdState(poplar::Graph &graph, const poplar::Type &type, unsigned batchSize,
                                     unsigned outputSize, poplar::program::Sequence &steps,
                                     const poplar::DebugContext &context = {},
                                     poplin::PlanningCache * = nullptr)
{
    return createFwdState(graph, type, batchSize, outputSize, steps, true, false, context);
}

inline poplar::Tensor getOutputFromFwdState(const poplar::Tensor &state)
{
    return state;
}

inline poplar::Tensor
createWeightsInput(poplar::Graph &graph, unsigned /* sequenceSize */, unsigned /* batchSize */,
                   unsigned inputSize, unsigned outputSize, const poplar::Type &type,
                   const poplar::Type & /* partialsType */ = poplar::FLOAT, bool /* inferenceOnly */ = false,
                   const poplar::DebugContext &context = {}, poplin::PlanningCache * = nullptr)
{
    return graph.addVariable(type, {inputSize, outputSize}, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createWeightsFeedback(poplar::Graph &graph, unsigned /* batchSize */,
                                            unsigned outputSize, const poplar::Type &type,
                                            const poplar::Type & /* partialsType */ = poplar::FLOAT,
                                            bool /* inferenceOnly */ = false,
                                            const poplar::DebugContext &context = {},
                                            poplin::PlanningCache * = nullptr)
{
    return graph.addVariable(type, {outputSize, outputSize}, poplar::VariableMappingMethod::LINEAR, context);
}

// ---- Whole sequences ----

inline poplar::Tensor forwardWeightInput(poplar::Graph &graph, const poplar::Tensor &input,
                                         const poplar::Tensor &weights, poplar::program::Sequence &steps,
                                         const poplar::Type &partialsType = poplar::FLOAT,
                                         bool /* inferenceOnly */ = false,
                                         const poplar::DebugContext &context = {},
                                         poplin::PlanningCache * = nullptr)
{
    return poplin::matMul(graph, input.flatten(0, 2), weights, steps, context,
                          abele::compat::withPartials(partialsType))
        .reshapePartial(0, 1, {input.dim(0), input.dim(1)});
}

inline poplar::Tensor
forwardIterate(poplar::Graph &graph, const poplar::Tensor &weighted, const poplar::Tensor &initial,
               const poplar::Tensor &feedbackWeights, const poplar::Tensor &biases,
               poplar::program::Sequence &steps, NonLinearityType activation,
               const poplar::Type & /* partialsType */ = poplar::FLOAT, bool /* inferenceOnly */ = false,
               const poplar::DebugContext &context = {}, poplin::PlanningCache * = nullptr)
{
    return runPlainLayer(
        graph, abele::compat::plainLayerOf(weighted, initial, {}, feedbackWeights, biases, activation), steps,
        context);
}

inline poplar::Tensor rnnFwdSequence(poplar::Graph &graph, poplar::program::Sequence &steps,
                                     const poplar::Tensor &initial, const poplar::Tensor *weighted,
                                     const poplar::Tensor &biases, const poplar::Tensor &inputWeights,
                                     const poplar::Tensor &feedbackWeights, const poplar::Tensor &input,
                                     const NonLinearityType &activation,
                                     const poplar::Type & /* partialsType */, bool /* inferenceOnly */,
                                     const poplar::DebugContext &context = {},
                                     poplin::PlanningCache * = nullptr)
{
    const abele_recurrent layer = abele::compat::plainLayerOf(weighted ? *weighted : input, initial,
                                                              weighted ? poplar::Tensor() : inputWeights,
                                                              feedbackWeights, biases, activation);
    return runPlainLayer(graph, layer, steps, context);
}

// The gradient at the outputs is {batch, steps, size}. Returns those at the input, the two weights and the
// biases. If the first is not wanted, that at the sums takes its place.
inline std::tuple<poplar::Tensor, poplar::Tensor, poplar::Tensor, poplar::Tensor>
rnnBwdSequence(poplar::Graph &graph, bool doWU, bool ignoreInputGradientCalc,
               poplar::program::Sequence &steps, const poplar::Tensor &initial, const poplar::Tensor &outputs,
               const poplar::Tensor &biases, const poplar::Tensor &inputWeights,
               const poplar::Tensor &feedbackWeights, const poplar::Tensor &outGradient,
               const poplar::Tensor &input, const NonLinearityType &activation,
               const poplar::Type & /* partialsType */, const poplar::DebugContext &context = {},
               poplin::PlanningCache * = nullptr)
{
    const abele_recurrent layer =
        abele::compat::plainLayerOf(input, initial, inputWeights, feedbackWeights, biases, activation);
    abele_recurrent backward = layer;
    if (ignoreInputGradientCalc)
        backward.weights.input = nullptr;
    const abele_recurrent_results results = {{nullptr, nullptr}, outputs.toAbele(), nullptr};
    abele_recurrent_gradients at;
    abele::compat::checkOperator(abele_op_recurrent_gradient(graph.toAbele(), context.toAbele(), &backward,
                                                             &results, outGradient.dimRoll(1).toAbele(),
                                                             {nullptr, nullptr}, &at, steps.abeleSteps()));
    const poplar::Tensor first =
        at.input ? abele::compat::resultOf(at.input) : abele::compat::resultOf(at.sums).squeeze({1});
    if (!doWU)
        return std::make_tuple(first, poplar::Tensor(), poplar::Tensor(), poplar::Tensor());
    abele_recurrent_weights atWeights;
    abele::compat::checkOperator(
        abele_op_recurrent_weight_gradient(graph.toAbele(), context.toAbele(), input.elementType().toAbele(),
                                           &layer, &results, at.sums, &atWeights, steps.abeleSteps()));
    return std::make_tuple(first, abele::compat::resultOf(atWeights.input)[0],
                           abele::compat::resultOf(atWeights.recurrent)[0],
                           abele::compat::resultOf(atWeights.biases).reshape(biases.shape()));
}

// ---- One step back. The state is the gradient at the sums of the step after. ----

inline poplar::Tensor backwardGradientStep(poplar::Graph &graph, const poplar::Tensor &outGradient,
                                           const poplar::Tensor &state, const poplar::Tensor &output,
                                           const poplar::Tensor &feedbackWeights,
                                           poplar::program::Sequence &steps, NonLinearityType activation,
                                           const poplar::Type &partialsType = poplar::FLOAT,
                                           const poplar::DebugContext &context = {},
                                           poplin::PlanningCache * = nullptr)
{
    const abele_poplin_options options =
        abele::compat::matMulOptions(abele::compat::withPartials(partialsType));
    return abele::compat::resultOf(abele_popnn_step_back(
        graph.toAbele(), context.toAbele(), abele::compat::activationOf(activation), output.toAbele(),
        outGradient.toAbele(), state.toAbele(), feedbackWeights.toAbele(), &options, steps.abeleSteps()));
}

// Returns the gradient at the input, and the new state.
inline std::pair<poplar::Tensor, poplar::Tensor>
backwardGradientStep(poplar::Graph &graph, const poplar::Tensor &outGradient, const poplar::Tensor &state,
                     const poplar::Tensor &output, const poplar::Tensor &inputWeights,
                     const poplar::Tensor &feedbackWeights, poplar::program::Sequence &steps,
                     NonLinearityType activation, const poplar::Type &partialsType = poplar::FLOAT,
                     const poplar::DebugContext &context = {}, poplin::PlanningCache * = nullptr)
{
    const poplar::Tensor next = backwardGradientStep(graph, outGradient, state, output, feedbackWeights,
                                                     steps, activation, partialsType, context);
    return {poplin::matMul(graph, next, inputWeights.transpose(), steps, context,
                           abele::compat::withPartials(partialsType)),
            next};
}

inline void paramDeltaUpdate(poplar::Graph &graph, const poplar::Tensor &state, const poplar::Tensor &input,
                             const poplar::Tensor &previousOutput, poplar::Tensor &atInputWeights,
                             poplar::Tensor &atFeedbackWeights, poplar::Tensor &atBiases,
                             poplar::program::Sequence &steps,
                             const poplar::Type &partialsType = poplar::FLOAT,
                             const poplar::DebugContext &context = {}, poplin::PlanningCache * = nullptr)
{
    const abele_poplin_options options =
        abele::compat::matMulOptions(abele::compat::withPartials(partialsType));
    abele::compat::addWork(steps,
                           abele_popnn_add_step_gradients(
                               graph.toAbele(),
                               {atInputWeights.toAbele(), atFeedbackWeights.toAbele(), atBiases.toAbele()},
                               state.toAbele(), input.toAbele(), previousOutput.toAbele(), &options),
                           context);
}

} // namespace rnn
} // namespace popnn

#endif
