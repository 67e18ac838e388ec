// Long short-term memory. See abele_popnn_layer.
#ifndef ABELE_POPNN_LSTM_HPP
#define ABELE_POPNN_LSTM_HPP

#include <poplar/Tensor.hpp>
#include <poplin/FullyConnected.hpp>
#include <poplin/MatMul.hpp>
#include <popnn/LstmDef.hpp>
#include <popnn/NonLinearityDef.hpp>
#include <popnn/Rnn.hpp>
#include <popnn/detail/recurrent.hpp>

namespace popnn {
namespace lstm {

inline std::vector<BasicLstmCellUnit> getDefaultBasicLstmCellOrder()
{
    return {BASIC_LSTM_CELL_FORGET_GATE, BASIC_LSTM_CELL_INPUT_GATE, BASIC_LSTM_CELL_CANDIDATE,
            BASIC_LSTM_CELL_OUTPUT_GATE};
}

struct LstmParams {
    rnn::RnnParams rnn;

    // Only those in `rnn` are read.
    poplar::Type dataType;
    std::size_t batchSize, timeSteps;
    std::vector<std::size_t> layerSizes;

    bool outputFullSequence = true, calcInputGradients = true;
    bool doInputWeightCalc = true;
    bool preserveFinalState = false; // the state of a sequence that has ended is kept either way
    std::vector<BasicLstmCellUnit> cellOrder = getDefaultBasicLstmCellOrder();
    NonLinearityType activation, recurrentActivation;

    LstmParams(poplar::Type type, std::size_t batch, std::size_t steps, std::vector<std::size_t> sizes,
               NonLinearityType ofOutput = NonLinearityType::TANH,
               NonLinearityType ofGates = NonLinearityType::SIGMOID)
        : LstmParams(type, batch, steps, poplar::Tensor(), std::move(sizes), ofOutput, ofGates)
    {
    }

    LstmParams(poplar::Type type, std::size_t batch, std::size_t steps, const poplar::Tensor &lengths,
               std::vector<std::size_t> sizes, NonLinearityType ofOutput = NonLinearityType::TANH,
               NonLinearityType ofGates = NonLinearityType::SIGMOID)
        : rnn(type, batch, steps, lengths, sizes), dataType(type), batchSize(batch), timeSteps(steps),
          layerSizes(std::move(sizes)), activation(ofOutput), recurrentActivation(ofGates)
    {
    }
};

struct LstmWeights {
    poplar::Tensor inputWeights, outputWeights, biases;
};

struct LstmState {
    poplar::Tensor output, cellState;

    poplar::Tensor getAsTensor() const { return poplar::concat(output.expand({0}), cellState.expand({0})); }
};

} // namespace lstm
} // namespace popnn

namespace abele {
namespace compat {

inline Options lstmOptions(const poplar::OptionFlags &flags)
{
    return recurrentOptions("LSTM", flags,
                            {option::boolean("preCalcWeights"), option::type("weightAccumulatorsType"),
                             option::choice("recomputationMode", "none|cellAndTanh|full"),
                             option::integer("rnnStepsPerWU", 0),
                             option::boolean("disableWUPartialInterleaving")});
}

inline Options lstmOptions(const poplar::Graph &graph, const popnn::lstm::LstmParams &params,
                           const poplar::OptionFlags &flags)
{
    Options options = lstmOptions(flags);
    if (options.text("recomputationMode") == "full")
        throw poputil::poplibs_error("LSTM: PopLibs has no recomputationMode 'full'; use 'cellAndTanh'");
    checkShards(graph, params.rnn, options);
    return options;
}

inline abele_popnn_layer lstmOf(const poplar::Graph &graph, const popnn::lstm::LstmParams &params,
                                const popnn::lstm::LstmState &initial,
                                const popnn::lstm::LstmWeights &weights, const poplar::Tensor &input,
                                const poplar::OptionFlags &flags)
{
    abele_popnn_layer given = layerOf(ABELE_CELL_LSTM, params, weights, input);
    given.ignores_input = !params.doInputWeightCalc;
    given.layer.initial = {required(initial.output), required(initial.cellState)};
    given.layer.recomputes = lstmOptions(graph, params, flags).text("recomputationMode") == "cellAndTanh";
    return given;
}

// For the calls that take only the gradient at the cell, which PopLibs ignores with variable steps.
inline const popnn::lstm::LstmState *finalGradientOf(const popnn::lstm::LstmParams &params,
                                                     const poplar::Tensor *atCell,
                                                     popnn::lstm::LstmState &storage)
{
    if (!atCell)
        return nullptr;
    storage.cellState = *atCell;
    if (!params.rnn.variableTimeSteps())
        return &storage;
    abele_warn_once("LSTM: with variable time steps, lastCellStateGrad is ignored, as in PopLibs");
    return nullptr;
}

} // namespace compat
} // namespace abele

namespace popnn {
namespace lstm {

inline std::vector<std::pair<poplin::MatMulParams, poplar::OptionFlags>>
getMatMulPrePlanParameters(const LstmParams &params, const poplar::OptionFlags &options)
{
    const abele::compat::Options read = abele::compat::lstmOptions(options);
    poplar::OptionFlags flags{{"partialsType", read.text("partialsType", "float")}};
    if (read.has("availableMemoryProportion"))
        flags.set("availableMemoryProportion", read.text("availableMemoryProportion"));
    const abele_popnn_layer_sizes sizes = params.rnn.toAbele();
    return poplin::fc::getMatMulPrePlanParameters(
        {1, sizes.batch, 2 * sizes.inputs, BASIC_LSTM_CELL_NUM_UNITS * sizes.size}, flags,
        params.rnn.dataType, read.boolean("inferenceOnly"));
}

inline std::uint64_t getBasicLstmCellFwdFlops(const LstmParams &params)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_LSTM, ABELE_POPNN_FORWARD, params.rnn.toAbele(),
                                       params.doInputWeightCalc);
}

inline std::uint64_t getBasicLstmCellBwdFlops(const LstmParams &params)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_LSTM, ABELE_POPNN_BACKWARD, params.rnn.toAbele(),
                                       params.calcInputGradients);
}

inline std::uint64_t getBasicLstmCellWuFlops(const LstmParams &params)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_LSTM, ABELE_POPNN_WEIGHT_UPDATE, params.rnn.toAbele(),
                                       true);
}

// ---- Tensors ----

inline poplar::Tensor createInput(poplar::Graph &graph, const LstmParams &params,
                                  const poplar::DebugContext &context,
                                  const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    abele::compat::lstmOptions(graph, params, options);
    return rnn::createInputTensor(graph, params.rnn, 1, context);
}

inline std::pair<poplar::Tensor, poplar::Tensor>
createWeightsKernel(poplar::Graph &graph, const LstmParams &params, const poplar::DebugContext &context,
                    const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    abele::compat::lstmOptions(graph, params, options);
    return abele::compat::addGateWeights(graph, abele::compat::layerOf(ABELE_CELL_LSTM, params), context);
}

inline poplar::Tensor createWeightsBiases(poplar::Graph &graph, const LstmParams &params,
                                          const poplar::DebugContext &context,
                                          const poplar::OptionFlags & = {}, poplin::PlanningCache * = nullptr)
{
    return graph.addVariable(params.rnn.dataType, {BASIC_LSTM_CELL_NUM_UNITS, params.rnn.toAbele().size},
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline LstmWeights createWeights(poplar::Graph &graph, const LstmParams &params,
                                 const poplar::DebugContext &context, const poplar::OptionFlags &options = {},
                                 poplin::PlanningCache * = nullptr)
{
    const auto kernel = createWeightsKernel(graph, params, context, options);
    return {kernel.first, kernel.second, createWeightsBiases(graph, params, context)};
}

inline poplar::Tensor createInitialOutput(poplar::Graph &graph, const LstmParams &params,
                                          const poplar::DebugContext &context,
                                          const poplar::OptionFlags &options = {},
                                          poplin::PlanningCache * = nullptr)
{
    abele::compat::lstmOptions(graph, params, options);
    return rnn::createInitialState(graph, params.rnn, true, 1, 1, context)[0];
}

inline poplar::Tensor createInitialCellState(poplar::Graph &graph, const LstmParams &params,
                                             const poplar::DebugContext &context,
                                             const poplar::OptionFlags &options = {},
                                             poplin::PlanningCache * = nullptr)
{
    return createInitialOutput(graph, params, context, options);
}

inline LstmState createInitialState(poplar::Graph &graph, const LstmParams &params,
                                    const poplar::DebugContext &context,
                                    const poplar::OptionFlags &options = {},
                                    poplin::PlanningCache * = nullptr)
{
    return {createInitialOutput(graph, params, context, options),
            createInitialCellState(graph, params, context, options)};
}

inline void zeroInitialState(poplar::Graph &, const LstmState &state, poplar::program::Sequence &steps,
                             const poplar::DebugContext &context = {})
{
    for (const poplar::Tensor &part : {state.output, state.cellState})
        abele::compat::addWork(steps, abele_op_fill(part.toAbele(), abele::compat::valuesOf(0)), context);
}

// ---- Passes ----

// Returns the outputs, or the last of them, and the final cell.
inline std::pair<poplar::Tensor, poplar::Tensor>
lstmFwd(poplar::Graph &graph, const LstmParams &params, const LstmState &initial, const poplar::Tensor &input,
        const LstmWeights &weights, poplar::Tensor *intermediates, poplar::program::Sequence &steps,
        const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
        poplin::PlanningCache * = nullptr)
{
    const abele_popnn_layer_results results =
        abele::compat::runLayer(graph, abele::compat::lstmOf(graph, params, initial, weights, input, options),
                                intermediates, steps, context);
    return {abele::compat::resultOf(results.output), abele::compat::resultOf(results.cell)};
}

inline LstmState lstmBwd(poplar::Graph &graph, const LstmParams &params, poplar::program::Sequence &steps,
                         const LstmState &initial, const poplar::Tensor &intermediates,
                         const LstmWeights &weights, const poplar::Tensor &input,
                         const poplar::Tensor &output, const poplar::Tensor &outputGrad,
                         const LstmState *lastStepStateGrad, poplar::Tensor *inputGrad,
                         poplar::Tensor *bwdIntermediates, const poplar::DebugContext &context = {},
                         const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    abele::compat::checkInputGradient(params.calcInputGradients, inputGrad);
    if (lastStepStateGrad && params.rnn.variableTimeSteps())
        throw poputil::poplibs_error("LSTM: with variable time steps, lastStepStateGrad must be null");
    abele_recurrent_state atFinal = {nullptr, nullptr};
    if (lastStepStateGrad)
        atFinal = {abele::compat::handleOrNull(lastStepStateGrad->output),
                   abele::compat::required(lastStepStateGrad->cellState)};
    const abele_recurrent_gradients at = abele::compat::runLayerBack(
        graph, abele::compat::lstmOf(graph, params, initial, weights, input, options),
        abele::compat::resultsOf(intermediates, output), outputGrad, atFinal, inputGrad, bwdIntermediates,
        steps, context);
    return {abele::compat::resultOf(at.initial.output), abele::compat::resultOf(at.initial.cell)};
}

inline LstmState lstmBwd(poplar::Graph &graph, const LstmParams &params, poplar::program::Sequence &steps,
                         const LstmState &initial, const poplar::Tensor &intermediates,
                         const LstmWeights &weights, const poplar::Tensor &input,
                         const poplar::Tensor &output, const poplar::Tensor &outputGrad,
                         const poplar::Tensor *lastCellStateGrad, poplar::Tensor *inputGrad,
                         poplar::Tensor *bwdIntermediates, const poplar::DebugContext &context = {},
                         const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    LstmState atFinal;
    return lstmBwd(graph, params, steps, initial, intermediates, weights, input, output, outputGrad,
                   abele::compat::finalGradientOf(params, lastCellStateGrad, atFinal), inputGrad,
                   bwdIntermediates, context, options);
}

inline LstmWeights lstmWU(poplar::Graph &graph, const LstmParams &params, poplar::program::Sequence &steps,
                          const LstmState &initial, const poplar::Tensor &intermediates,
                          const poplar::Tensor &bwdIntermediates, const LstmWeights &weights,
                          const poplar::Tensor &input, const poplar::Tensor &output,
                          const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                          poplin::PlanningCache * = nullptr)
{
    return abele::compat::weightGradient<LstmWeights>(
        graph, abele::compat::lstmOptions(options).type("weightAccumulatorsType", params.rnn.dataType),
        abele::compat::lstmOf(graph, params, initial, weights, input, options),
        abele::compat::resultsOf(intermediates, output), bwdIntermediates, steps, context);
}

inline LstmState lstmBwdWithWU(poplar::Graph &graph, const LstmParams &params,
                               poplar::program::Sequence &steps, const LstmState &initial,
                               const poplar::Tensor &intermediates, const LstmWeights &weights,
                               const poplar::Tensor &input, const poplar::Tensor &output,
                               const poplar::Tensor &outputGrad, const LstmState *lastStepStateGrad,
                               poplar::Tensor *inputGrad, LstmWeights &weightsGrad,
                               const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    poplar::Tensor atSums;
    LstmState atInitial = lstmBwd(graph, params, steps, initial, intermediates, weights, input, output,
                                  outputGrad, lastStepStateGrad, inputGrad, &atSums, context, options);
    weightsGrad = lstmWU(graph, params, steps, initial, intermediates, atSums, weights, input, output,
                         context, options);
    return atInitial;
}

inline LstmState lstmBwdWithWU(poplar::Graph &graph, const LstmParams &params,
                               poplar::program::Sequence &steps, const LstmState &initial,
                               const poplar::Tensor &intermediates, const LstmWeights &weights,
                               const poplar::Tensor &input, const poplar::Tensor &output,
                               const poplar::Tensor &outputGrad, const poplar::Tensor *lastCellStateGrad,
                               poplar::Tensor *inputGrad, LstmWeights &weightsGrad,
                               const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    LstmState atFinal;
    return lstmBwdWithWU(graph, params, steps, initial, intermediates, weights, input, output, outputGrad,
                         abele::compat::finalGradientOf(params, lastCellStateGrad, atFinal), inputGrad,
                         weightsGrad, context, options);
}

} // namespace lstm
} // namespace popnn

#endif
