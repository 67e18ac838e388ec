// What the forwarding functions of LSTMs and GRUs share. Their options steer an IPU's planner, and are only
// checked, except for an LSTM's recomputationMode and weightAccumulatorsType.
#ifndef ABELE_POPNN_DETAIL_RECURRENT_HPP
#define ABELE_POPNN_DETAIL_RECURRENT_HPP

#include <popnn/NonLinearityDef.hpp>
#include <popnn/Rnn.hpp>

namespace abele {
namespace compat {

inline Options recurrentOptions(const char *call, const poplar::OptionFlags &flags, const OptionTable &more)
{
    return Options(call, flags,
                   joined({option::boolean("inferenceOnly"), option::type("partialsType"),
                           option::real("availableMemoryProportion", 0), option::integer("numShards", 0),
                           option::boolean("rnnCodeReuse")},
                          more));
}

inline void checkShards(const poplar::Graph &graph, const popnn::rnn::RnnParams &params,
                        const Options &options)
{
    const auto shards = static_cast<std::size_t>(options.integer("numShards", 1));
    const std::size_t most = params.getMaxShards(graph);
    if (shards < 1 || shards > most)
        throw poputil::poplibs_error("numShards is " + std::to_string(shards) + ", but must be from 1 to " +
                                     std::to_string(most));
}

inline void checkInputGradient(bool isCalculated, const poplar::Tensor *inputGrad)
{
    if (isCalculated != (inputGrad != nullptr))
        throw poputil::poplibs_error(isCalculated
                                         ? "calcInputGradients is set, so inputGrad must not be null"
                                         : "calcInputGradients is not set, so inputGrad must be null");
}

// All of a layer but its tensors.
template <class Params> abele_popnn_layer layerOf(abele_cell cell, const Params &params)
{
    abele_popnn_layer given = abele_popnn_layer();
    given.struct_size = sizeof given;
    given.type = params.rnn.dataType.toAbele();
    given.sizes = params.rnn.toAbele();
    given.gate_count = params.cellOrder.size();
    std::copy_n(params.cellOrder.begin(),
                std::min(given.gate_count, sizeof given.gates / sizeof *given.gates), given.gates);
    given.gives_all_outputs = params.outputFullSequence;
    given.layer.struct_size = sizeof given.layer;
    given.layer.cell = cell;
    given.layer.activation = activationOf(params.activation);
    given.layer.gate_activation = activationOf(params.recurrentActivation);
    given.layer.lengths = handleOrNull(params.rnn.varTimeSteps);
    return given;
}

// All but its initial state.
template <class Params, class Weights>
abele_popnn_layer layerOf(abele_cell cell, const Params &params, const Weights &weights,
                          const poplar::Tensor &input)
{
    abele_popnn_layer given = layerOf(cell, params);
    given.layer.weights = {required(weights.inputWeights), required(weights.outputWeights),
                           handleOrNull(weights.biases)};
    given.layer.input = handleOrNull(input);
    return given;
}

// The weights of the input, and of the output.
inline std::pair<poplar::Tensor, poplar::Tensor>
addGateWeights(poplar::Graph &graph, const abele_popnn_layer &given, const poplar::DebugContext &context)
{
    return {
        resultOf(
            abele_popnn_add_gate_weights(graph.toAbele(), context.toAbele(), &given, given.sizes.inputs)),
        resultOf(abele_popnn_add_gate_weights(graph.toAbele(), context.toAbele(), &given, given.sizes.size))};
}

inline abele_popnn_layer_results runLayer(poplar::Graph &graph, const abele_popnn_layer &given,
                                          poplar::Tensor *intermediates, poplar::program::Sequence &steps,
                                          const poplar::DebugContext &context)
{
    abele_popnn_layer_results results;
    checkOperator(abele_popnn_layer_forward(graph.toAbele(), context.toAbele(), &given,
                                            intermediates != nullptr, &results, steps.abeleSteps()));
    if (intermediates)
        *intermediates = resultOf(results.intermediates);
    return results;
}

inline abele_popnn_layer_results resultsOf(const poplar::Tensor &intermediates, const poplar::Tensor &output)
{
    return {handleOrNull(output), nullptr, required(intermediates)};
}

inline abele_recurrent_gradients runLayerBack(poplar::Graph &graph, const abele_popnn_layer &given,
                                              const abele_popnn_layer_results &forward,
                                              const poplar::Tensor &outputGrad, abele_recurrent_state atFinal,
                                              poplar::Tensor *inputGrad, poplar::Tensor *bwdIntermediates,
                                              poplar::program::Sequence &steps,
                                              const poplar::DebugContext &context)
{
    abele_recurrent_gradients gradients;
    checkOperator(abele_popnn_layer_backward(graph.toAbele(), context.toAbele(), &given, &forward,
                                             outputGrad.toAbele(), atFinal, inputGrad != nullptr, &gradients,
                                             steps.abeleSteps()));
    if (inputGrad)
        *inputGrad = resultOf(gradients.input);
    if (bwdIntermediates)
        *bwdIntermediates = resultOf(gradients.sums);
    return gradients;
}

template <class Weights>
Weights weightGradient(poplar::Graph &graph, const poplar::Type &type, const abele_popnn_layer &given,
                       const abele_popnn_layer_results &forward, const poplar::Tensor &bwdIntermediates,
                       poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    abele_recurrent_weights at;
    checkOperator(abele_popnn_layer_weight_gradient(graph.toAbele(), context.toAbele(), type.toAbele(),
                                                    &given, &forward, bwdIntermediates.toAbele(), &at,
                                                    steps.abeleSteps()));
    return {resultOf(at.input), resultOf(at.recurrent), resultOf(at.biases)};
}

} // namespace compat
} // namespace abele

#endif
