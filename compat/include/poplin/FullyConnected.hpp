// The matrix products of a fully connected layer.
#ifndef ABELE_POPLIN_FULLY_CONNECTED_HPP
#define ABELE_POPLIN_FULLY_CONNECTED_HPP

#include <poplin/MatMul.hpp>

namespace poplin {
namespace fc {

struct FullyConnectedParams {
    std::size_t numGroups, batchSize, inputSize, outputSize;
};

// Those of the forward pass, the backward pass and the weight update, in that order.
inline std::vector<std::pair<MatMulParams, poplar::OptionFlags>>
getMatMulPrePlanParameters(FullyConnectedParams layer, poplar::OptionFlags options, poplar::Type type,
                           bool inferenceOnly)
{
    std::vector<std::pair<MatMulParams, poplar::OptionFlags>> products;
    const auto add = [&](const char *pass, std::size_t rows, std::size_t depth, std::size_t columns) {
        options.set("fullyConnectedPass", pass);
        products.emplace_back(
            MatMulParams{type, type, {layer.numGroups, rows, depth}, {layer.numGroups, depth, columns}},
            options);
    };
    add(inferenceOnly ? "INFERENCE_FWD" : "TRAINING_FWD", layer.batchSize, layer.inputSize, layer.outputSize);
    if (!inferenceOnly) {
        add("TRAINING_BWD", layer.batchSize, layer.outputSize, layer.inputSize);
        add("TRAINING_WU", layer.inputSize, layer.batchSize, layer.outputSize);
    }
    return products;
}

} // namespace fc
} // namespace poplin

#endif
