// What the forwarding functions of LSTMs and GRUs share. Their options steer an IPU's planner, and are only
// checked, except for an LSTM's recomputationMode and weightAccumulatorsType.
#ifndef ABELE_COMPAT_RECURRENT_HPP
#define ABELE_COMPAT_RECURRENT_HPP

#include <popnn/NonLinearityDef.hpp>
#include <popnn/Rnn.hpp>

#include <algorithm>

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

// PopLibs takes any shape that has the right number of elements. Another is left for the C call to refuse.
inline poplar::Tensor fitted(const poplar::Tensor &tensor, const Sizes &shape)
{
    if (tensor.numElements() != shape.product())
        return tensor;
    poplar::Tensor result = tensor.reshape(shape);
    if (tensor.rank() == 3 && result.rank() == 3 && tensor.dim(0) != result.dim(0) &&
        tensor.dim(0) == result.dim(1) && tensor.dim(1) == result.dim(0) && tensor.dim(0) > 1 &&
        tensor.dim(1) > 1)
        abele_warn_once(
            "a recurrent layer takes sequences of {steps, batch, size}, here {%zu, %zu, %zu}, but was given "
            "{%zu, %zu, %zu}, which is reshaped and not transposed; use dimShuffle({1, 0, 2})",
            result.dim(0), result.dim(1), result.dim(2), tensor.dim(0), tensor.dim(1), tensor.dim(2));
    return result;
}

inline const abele_tensor *stateOf(const popnn::rnn::RnnParams &params, const poplar::Tensor &state)
{
    return fitted(state, {params.batchSize, params.toAbele().size}).toAbele();
}

inline const abele_tensor *outputsOf(const popnn::rnn::RnnParams &params, const poplar::Tensor &outputs)
{
    return fitted(outputs, {params.maxTimeSteps, params.batchSize, params.toAbele().size}).toAbele();
}

// The order in which a caller's tensors hold the gates.
class GateOrder {
public:
    template <class Gate> GateOrder(const std::vector<Gate> &order, std::size_t count) : places_(count)
    {
        for (std::size_t gate = 0; gate < count; ++gate) {
            const auto found = std::find(order.begin(), order.end(), static_cast<Gate>(gate));
            if (found == order.end() || order.size() != count)
                throw poputil::poplibs_error("cellOrder must name each of the " + std::to_string(count) +
                                             " gates once");
            places_[gate] = static_cast<std::size_t>(found - order.begin());
        }
        gates_.assign(order.begin(), order.end());
    }

    const abele_tensor *toAbele(const poplar::Tensor &tensor, unsigned dim = 0) const
    {
        return pick(tensor, places_, dim).toAbele();
    }

    poplar::Tensor fromAbele(const abele_tensor *tensor, unsigned dim = 0) const
    {
        return pick(resultOf(tensor), gates_, dim);
    }

    template <class Weights> Weights weightsOf(const abele_recurrent_weights &weights) const
    {
        return {fromAbele(weights.input), fromAbele(weights.recurrent), fromAbele(weights.biases)};
    }

    // {gates, rows, size}, stored as the one matrix that the layer multiplies by.
    poplar::Tensor addWeights(poplar::Graph &graph, const popnn::rnn::RnnParams &params, std::size_t rows,
                              const poplar::DebugContext &context) const
    {
        const poplar::Tensor stored =
            graph.addVariable(params.dataType, {rows, gates_.size(), params.toAbele().size},
                              poplar::VariableMappingMethod::LINEAR, context);
        return fromAbele(stored.dimRoll(1).toAbele());
    }

private:
    static poplar::Tensor pick(const poplar::Tensor &tensor, const std::vector<std::size_t> &entries,
                               unsigned dim)
    {
        if (std::is_sorted(entries.begin(), entries.end()) || tensor.dim(dim) != entries.size())
            return tensor;
        std::vector<poplar::Tensor> parts;
        parts.reserve(entries.size());
        for (std::size_t entry : entries)
            parts.push_back(tensor.slice(entry, entry + 1, dim));
        return poplar::concat(parts, dim);
    }

    std::vector<std::size_t> gates_, places_;
};

// All of a layer but its initial state.
template <class Params, class Weights>
abele_recurrent layerOf(abele_cell cell, const Params &params, const GateOrder &order, const Weights &weights,
                        const poplar::Tensor &input)
{
    const abele_popnn_layer_sizes sizes = params.rnn.toAbele();
    abele_recurrent layer = abele_recurrent();
    layer.struct_size = sizeof layer;
    layer.cell = cell;
    layer.activation = activationOf(params.activation);
    layer.gate_activation = activationOf(params.recurrentActivation);
    layer.weights = {order.toAbele(weights.inputWeights), order.toAbele(weights.outputWeights),
                     weights.biases.valid() ? order.toAbele(weights.biases) : nullptr};
    if (input.valid())
        layer.input = fitted(input, {sizes.steps, sizes.batch, sizes.inputs}).toAbele();
    if (params.rnn.variableTimeSteps())
        layer.lengths = params.rnn.varTimeSteps.toAbele();
    layer.takes_slopes_at_outputs = true;
    return layer;
}

// Runs a layer. Unless it returns all its outputs, the intermediates hold them, at `outputPlace`.
template <class Params>
abele_recurrent_results runLayer(poplar::Graph &graph, const Params &params, const abele_recurrent &layer,
                                 poplar::Tensor *intermediates, std::size_t outputPlace,
                                 poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    const abele_recurrent_keep keep = params.outputFullSequence ? ABELE_KEEP_OUTPUTS : ABELE_KEEP_FINAL;
    abele_recurrent_results results;
    checkOperator(abele_op_recurrent(graph.toAbele(), context.toAbele(), &layer,
                                     intermediates ? ABELE_KEEP_FOR_GRADIENTS : keep, &results,
                                     steps.abeleSteps()));
    if (!intermediates)
        return results;
    const poplar::Tensor saved = resultOf(results.saved);
    *intermediates =
        params.outputFullSequence
            ? saved
            : poplar::concat({saved.slice(0, outputPlace, 1), resultOf(results.outputs).expand({1}),
                              saved.slice(outputPlace, saved.dim(1), 1)},
                             1);
    return results;
}

// The reverse of that.
template <class Params>
abele_recurrent_results resultsOf(const Params &params, const poplar::Tensor &intermediates,
                                  std::size_t outputPlace, const poplar::Tensor &output)
{
    if (params.outputFullSequence)
        return {{nullptr, nullptr}, outputsOf(params.rnn, output), intermediates.toAbele()};
    const poplar::Tensor saved =
        poplar::concat(intermediates.slice(0, outputPlace, 1),
                       intermediates.slice(outputPlace + 1, intermediates.dim(1), 1), 1);
    return {{nullptr, nullptr}, intermediates.dimRoll(1)[outputPlace].toAbele(), saved.toAbele()};
}

} // namespace compat
} // namespace abele

#endif
