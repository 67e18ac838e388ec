// Gated recurrent units, with or without attention. See abele_popnn_layer.
#ifndef ABELE_POPNN_GRU_HPP
#define ABELE_POPNN_GRU_HPP

#include <poplar/Tensor.hpp>
#include <poplin/MatMul.hpp>
#include <popnn/GruDef.hpp>
#include <popnn/NonLinearityDef.hpp>
#include <popnn/Rnn.hpp>
#include <popnn/detail/recurrent.hpp>

namespace popnn {
namespace gru {

inline std::vector<BasicGruCellUnit> getDefaultBasicGruCellOrder()
{
    return {BASIC_GRU_CELL_RESET_GATE, BASIC_GRU_CELL_UPDATE_GATE, BASIC_GRU_CELL_CANDIDATE};
}

struct GruParams {
    rnn::RnnParams rnn;

    // Only those in `rnn` are read.
    poplar::Type dataType;
    std::size_t batchSize, timeSteps;
    std::vector<std::size_t> layerSizes;

    bool outputFullSequence = true, calcInputGradients = true;
    bool resetAfter = false;
    std::vector<BasicGruCellUnit> cellOrder = getDefaultBasicGruCellOrder();
    NonLinearityType activation, recurrentActivation;

    GruParams(poplar::Type type, std::size_t batch, std::size_t steps, std::vector<std::size_t> sizes,
              NonLinearityType ofOutput = NonLinearityType::TANH,
              NonLinearityType ofGates = NonLinearityType::SIGMOID)
        : GruParams(type, batch, steps, poplar::Tensor(), std::move(sizes), ofOutput, ofGates)
    {
    }

    GruParams(poplar::Type type, std::size_t batch, std::size_t steps, const poplar::Tensor &lengths,
              std::vector<std::size_t> sizes, NonLinearityType ofOutput = NonLinearityType::TANH,
              NonLinearityType ofGates = NonLinearityType::SIGMOID)
        : rnn(type, batch, steps, lengths, sizes), dataType(type), batchSize(batch), timeSteps(steps),
          layerSizes(std::move(sizes)), activation(ofOutput), recurrentActivation(ofGates)
    {
    }
};

struct GruWeights {
    poplar::Tensor inputWeights, outputWeights, biases;
};

} // namespace gru
} // namespace popnn

namespace abele {
namespace compat {

inline void gruOptions(const poplar::Graph &graph, const popnn::gru::GruParams &params,
                       const poplar::OptionFlags &flags)
{
    checkShards(graph, params.rnn, recurrentOptions("GRU", flags, {}));
}

// The attention is {batch, steps}, or not valid.
inline abele_popnn_layer gruOf(const poplar::Graph &graph, const popnn::gru::GruParams &params,
                               const poplar::Tensor &initial, const popnn::gru::GruWeights &weights,
                               const poplar::Tensor &input, const poplar::Tensor &attention,
                               const poplar::OptionFlags &flags)
{
    gruOptions(graph, params, flags);
    abele_popnn_layer given =
        layerOf(params.resetAfter ? ABELE_CELL_GRU_RESET_AFTER : ABELE_CELL_GRU, params, weights, input);
    given.layer.initial.output = required(initial);
    given.layer.attention = handleOrNull(attention);
    return given;
}

inline popnn::gru::GruParams withLengths(popnn::gru::GruParams params, const poplar::Tensor &realTimeSteps)
{
    if (params.rnn.variableTimeSteps())
        throw poputil::poplibs_error("GRU: give realTimeSteps or variable time steps, not both");
    params.rnn.varTimeSteps = realTimeSteps;
    return params;
}

} // namespace compat
} // namespace abele

namespace popnn {
namespace gru {

inline std::uint64_t getBasicGruCellFwdFlops(const GruParams &params)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_GRU, ABELE_POPNN_FORWARD, params.rnn.toAbele(), true);
}

inline std::uint64_t getBasicGruCellBwdFlops(const GruParams &params)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_GRU, ABELE_POPNN_BACKWARD, params.rnn.toAbele(),
                                       params.calcInputGradients);
}

inline std::uint64_t getBasicGruCellWuFlops(const GruParams &params)
{
    return abele_popnn_recurrent_flops(ABELE_CELL_GRU, ABELE_POPNN_WEIGHT_UPDATE, params.rnn.toAbele(), true);
}

// ---- Tensors ----

inline poplar::Tensor createInput(poplar::Graph &graph, const GruParams &params,
                                  const poplar::DebugContext &context,
                                  const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    abele::compat::gruOptions(graph, params, options);
    return rnn::createInputTensor(graph, params.rnn, 1, context);
}

inline std::pair<poplar::Tensor, poplar::Tensor>
createWeightsKernel(poplar::Graph &graph, const GruParams &params, const poplar::DebugContext &context,
                    const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    abele::compat::gruOptions(graph, params, options);
    return abele::compat::addGateWeights(graph, abele::compat::layerOf(ABELE_CELL_GRU, params), context);
}

inline poplar::Tensor createWeightsBiases(poplar::Graph &graph, const GruParams &params,
                                          const poplar::DebugContext &context,
                                          const poplar::OptionFlags & = {}, poplin::PlanningCache * = nullptr)
{
    std::vector<std::size_t> shape = {BASIC_GRU_CELL_NUM_UNITS, params.rnn.toAbele().size};
    if (params.resetAfter)
        shape.insert(shape.begin() + 1, 2);
    return graph.addVariable(params.rnn.dataType, shape, poplar::VariableMappingMethod::LINEAR, context);
}

inline GruWeights createWeights(poplar::Graph &graph, const GruParams &params,
                                const poplar::DebugContext &context, const poplar::OptionFlags &options = {},
                                poplin::PlanningCache * = nullptr)
{
    const auto kernel = createWeightsKernel(graph, params, context, options);
    return {kernel.first, kernel.second, createWeightsBiases(graph, params, context)};
}

inline poplar::Tensor createInitialState(poplar::Graph &graph, const GruParams &params,
                                         const poplar::DebugContext &context,
                                         const poplar::OptionFlags &options = {},
                                         poplin::PlanningCache * = nullptr)
{
    abele::compat::gruOptions(graph, params, options);
    return rnn::createInitialState(graph, params.rnn, true, 1, 1, context)[0];
}

inline poplar::Tensor createAttention(poplar::Graph &graph, const GruParams &params,
                                      const poplar::DebugContext &context,
                                      const poplar::OptionFlags &options = {})
{
    abele::compat::gruOptions(graph, params, options);
    return rnn::createRecurrentTensor(graph, params.rnn, 1, 1, context).squeeze({2}).transpose();
}

// ---- Forward. Among the intermediates, the outputs follow the gates. ----

inline poplar::Tensor auGruFwd(poplar::Graph &graph, const GruParams &params, const poplar::Tensor &initial,
                               const poplar::Tensor &input, const GruWeights &weights,
                               poplar::Tensor *intermediates, const poplar::Tensor &attention,
                               poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    const abele_popnn_layer given =
        abele::compat::gruOf(graph, params, initial, weights, input, attention, options);
    return abele::compat::resultOf(
        abele::compat::runLayer(graph, given, intermediates, steps, context).output);
}

inline poplar::Tensor auGruFwd(poplar::Graph &graph, const GruParams &params, const poplar::Tensor &initial,
                               const poplar::Tensor &input, const poplar::Tensor &realTimeSteps,
                               const GruWeights &weights, poplar::Tensor *intermediates,
                               const poplar::Tensor &attention, poplar::program::Sequence &steps,
                               const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    if (!params.outputFullSequence)
        throw poputil::poplibs_error("GRU: realTimeSteps needs outputFullSequence");
    return auGruFwd(graph, abele::compat::withLengths(params, realTimeSteps), initial, input, weights,
                    intermediates, attention, steps, context, options);
}

inline poplar::Tensor gruFwd(poplar::Graph &graph, const GruParams &params, const poplar::Tensor &initial,
                             const poplar::Tensor &input, const GruWeights &weights,
                             poplar::Tensor *intermediates, poplar::program::Sequence &steps,
                             const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    return auGruFwd(graph, params, initial, input, weights, intermediates, poplar::Tensor(), steps, context,
                    options);
}

inline poplar::Tensor gruFwd(poplar::Graph &graph, const GruParams &params, const poplar::Tensor &initial,
                             const poplar::Tensor &input, const poplar::Tensor &realTimeSteps,
                             const GruWeights &weights, poplar::Tensor *intermediates,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    return auGruFwd(graph, params, initial, input, realTimeSteps, weights, intermediates, poplar::Tensor(),
                    steps, context, options);
}

// ---- Backward ----

inline poplar::Tensor auGruBwd(poplar::Graph &graph, const GruParams &params,
                               poplar::program::Sequence &steps, const poplar::Tensor &initial,
                               const poplar::Tensor &intermediates, const GruWeights &weights,
                               const poplar::Tensor &input, const poplar::Tensor &output,
                               const poplar::Tensor &outputGrad, poplar::Tensor *inputGrad,
                               poplar::Tensor *bwdIntermediates, const poplar::Tensor &attention,
                               poplar::Tensor *attentionGrad, const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    abele::compat::checkInputGradient(params.calcInputGradients, inputGrad);
    const abele_recurrent_gradients at = abele::compat::runLayerBack(
        graph, abele::compat::gruOf(graph, params, initial, weights, input, attention, options),
        abele::compat::resultsOf(intermediates, output), outputGrad, {nullptr, nullptr}, inputGrad,
        bwdIntermediates, steps, context);
    if (attentionGrad && at.attention)
        *attentionGrad = abele::compat::resultOf(at.attention);
    return abele::compat::resultOf(at.initial.output);
}

inline poplar::Tensor auGruBwd(poplar::Graph &graph, const GruParams &params,
                               poplar::program::Sequence &steps, const poplar::Tensor &initial,
                               const poplar::Tensor &intermediates, const GruWeights &weights,
                               const poplar::Tensor &input, const poplar::Tensor &realTimeSteps,
                               const poplar::Tensor &output, const poplar::Tensor &outputGrad,
                               poplar::Tensor *inputGrad, poplar::Tensor *bwdIntermediates,
                               const poplar::Tensor &attention, poplar::Tensor *attentionGrad,
                               const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    return auGruBwd(graph, abele::compat::withLengths(params, realTimeSteps), steps, initial, intermediates,
                    weights, input, output, outputGrad, inputGrad, bwdIntermediates, attention, attentionGrad,
                    context, options);
}

inline poplar::Tensor gruBwd(poplar::Graph &graph, const GruParams &params, poplar::program::Sequence &steps,
                             const poplar::Tensor &initial, const poplar::Tensor &intermediates,
                             const GruWeights &weights, const poplar::Tensor &input,
                             const poplar::Tensor &output, const poplar::Tensor &outputGrad,
                             poplar::Tensor *inputGrad, poplar::Tensor *bwdIntermediates,
                             const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    return auGruBwd(graph, params, steps, initial, intermediates, weights, input, output, outputGrad,
                    inputGrad, bwdIntermediates, poplar::Tensor(), nullptr, context, options);
}

inline poplar::Tensor gruBwd(poplar::Graph &graph, const GruParams &params, poplar::program::Sequence &steps,
                             const poplar::Tensor &initial, const poplar::Tensor &intermediates,
                             const GruWeights &weights, const poplar::Tensor &input,
                             const poplar::Tensor &realTimeSteps, const poplar::Tensor &output,
                             const poplar::Tensor &outputGrad, poplar::Tensor *inputGrad,
                             poplar::Tensor *bwdIntermediates, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    return gruBwd(graph, abele::compat::withLengths(params, realTimeSteps), steps, initial, intermediates,
                  weights, input, output, outputGrad, inputGrad, bwdIntermediates, context, options);
}

// ---- Weight updates ----

inline GruWeights gruWU(poplar::Graph &graph, const GruParams &params, poplar::program::Sequence &steps,
                        const poplar::Tensor &initial, const poplar::Tensor &intermediates,
                        const poplar::Tensor &bwdIntermediates, const GruWeights &weights,
                        const poplar::Tensor &input, const poplar::Tensor &output,
                        const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                        poplin::PlanningCache * = nullptr)
{
    return abele::compat::weightGradient<GruWeights>(
        graph, params.rnn.dataType,
        abele::compat::gruOf(graph, params, initial, weights, input, poplar::Tensor(), options),
        abele::compat::resultsOf(intermediates, output), bwdIntermediates, steps, context);
}

inline GruWeights auGruWU(poplar::Graph &graph, const GruParams &params, poplar::program::Sequence &steps,
                          const poplar::Tensor &initial, const poplar::Tensor &intermediates,
                          const poplar::Tensor &bwdIntermediates, const GruWeights &weights,
                          const poplar::Tensor &input, const poplar::Tensor &output,
                          const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                          poplin::PlanningCache * = nullptr)
{
    return gruWU(graph, params, steps, initial, intermediates, bwdIntermediates, weights, input, output,
                 context, options);
}

inline poplar::Tensor
auGruBwdWithWU(poplar::Graph &graph, const GruParams &params, poplar::program::Sequence &steps,
               const poplar::Tensor &initial, const poplar::Tensor &intermediates, const GruWeights &weights,
               const poplar::Tensor &input, const poplar::Tensor &output, const poplar::Tensor &outputGrad,
               poplar::Tensor *inputGrad, GruWeights &weightsGrad, const poplar::Tensor &attention,
               poplar::Tensor *attentionGrad, const poplar::DebugContext &context = {},
               const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    poplar::Tensor atSums;
    poplar::Tensor atInitial =
        auGruBwd(graph, params, steps, initial, intermediates, weights, input, output, outputGrad, inputGrad,
                 &atSums, attention, attentionGrad, context, options);
    weightsGrad =
        gruWU(graph, params, steps, initial, intermediates, atSums, weights, input, output, context, options);
    return atInitial;
}

inline poplar::Tensor
auGruBwdWithWU(poplar::Graph &graph, const GruParams &params, poplar::program::Sequence &steps,
               const poplar::Tensor &initial, const poplar::Tensor &intermediates, const GruWeights &weights,
               const poplar::Tensor &input, const poplar::Tensor &realTimeSteps, const poplar::Tensor &output,
               const poplar::Tensor &outputGrad, poplar::Tensor *inputGrad, GruWeights &weightsGrad,
               const poplar::Tensor &attention, poplar::Tensor *attentionGrad,
               const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
               poplin::PlanningCache * = nullptr)
{
    return auGruBwdWithWU(graph, abele::compat::withLengths(params, realTimeSteps), steps, initial,
                          intermediates, weights, input, output, outputGrad, inputGrad, weightsGrad,
                          attention, attentionGrad, context, options);
}

inline poplar::Tensor gruBwdWithWU(poplar::Graph &graph, const GruParams &params,
                                   poplar::program::Sequence &steps, const poplar::Tensor &initial,
                                   const poplar::Tensor &intermediates, const GruWeights &weights,
                                   const poplar::Tensor &input, const poplar::Tensor &output,
                                   const poplar::Tensor &outputGrad, poplar::Tensor *inputGrad,
                                   GruWeights &weightsGrad, const poplar::DebugContext &context = {},
                                   const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    return auGruBwdWithWU(graph, params, steps, initial, intermediates, weights, input, output, outputGrad,
                          inputGrad, weightsGrad, poplar::Tensor(), nullptr, context, options);
}

inline poplar::Tensor gruBwdWithWU(poplar::Graph &graph, const GruParams &params,
                                   poplar::program::Sequence &steps, const poplar::Tensor &initial,
                                   const poplar::Tensor &intermediates, const GruWeights &weights,
                                   const poplar::Tensor &input, const poplar::Tensor &realTimeSteps,
                                   const poplar::Tensor &output, const poplar::Tensor &outputGrad,
                                   poplar::Tensor *inputGrad, GruWeights &weightsGrad,
                                   const poplar::DebugContext &context = {},
                                   const poplar::OptionFlags &options = {}, poplin::PlanningCache * = nullptr)
{
    return gruBwdWithWU(graph, abele::compat::withLengths(params, realTimeSteps), steps, initial,
                        intermediates, weights, input, output, outputGrad, inputGrad, weightsGrad, context,
                        options);
}

} // namespace gru
} // namespace popnn

#endif
