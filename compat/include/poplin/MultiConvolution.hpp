// Several independent convolutions. Each is a step of its own, in the order of the list.
#ifndef ABELE_POPLIN_MULTI_CONVOLUTION_HPP
#define ABELE_POPLIN_MULTI_CONVOLUTION_HPP

#include <poplin/Convolution.hpp>

#include <vector>

namespace abele {
namespace compat {

template <class Arguments>
void checkTogether(const std::vector<Arguments> &all, const poplar::OptionFlags &flags)
{
    const abele_poplin_options ofAll = poplinOptions(ABELE_POPLIN_MULTI_CONVOLUTION, flags);
    std::vector<abele_poplin_options> ofEach;
    ofEach.reserve(all.size());
    for (const Arguments &one : all)
        ofEach.push_back(convolutionOptions(one.options));
    checkOperator(abele_poplin_options_agree(&ofAll, ofEach.size(), ofEach.data()));
}

} // namespace compat
} // namespace abele

namespace poplin {
namespace multiconv {

struct CreateTensorArgs {
    ConvParams params;
    poplar::OptionFlags options;
    std::string name;
};

struct ConvolutionArgs {
    poplar::Tensor inputs, weights;
    ConvParams params;
    poplar::OptionFlags options;
};

struct CalculateWeightDeltasArgs {
    poplar::Tensor zDeltas, activations;
    ConvParams params;
    poplar::OptionFlags options;
};

struct ConvWeightUpdateArgs {
    poplar::Tensor zDeltas, weights, activations, scale;
    ConvParams params;
    poplar::OptionFlags options;
};

struct ConvWeightUpdateArgsScalar {
    poplar::Tensor zDeltas, weights, activations;
    float scale;
    ConvParams params;
    poplar::OptionFlags options;
};

inline poplar::Tensor createInput(poplar::Graph &graph, const std::vector<CreateTensorArgs> &all,
                                  unsigned index, const poplar::OptionFlags &options = {},
                                  PlanningCache * = nullptr)
{
    abele::compat::poplinOptions(ABELE_POPLIN_MULTI_CONVOLUTION, options);
    const CreateTensorArgs &one = all.at(index);
    return poplin::createInput(graph, one.params, one.name, one.options);
}

inline poplar::Tensor createWeights(poplar::Graph &graph, const std::vector<CreateTensorArgs> &all,
                                    unsigned index, const poplar::OptionFlags &options = {},
                                    PlanningCache * = nullptr)
{
    abele::compat::poplinOptions(ABELE_POPLIN_MULTI_CONVOLUTION, options);
    const CreateTensorArgs &one = all.at(index);
    return poplin::createWeights(graph, one.params, one.name, one.options);
}

// Writes to the weights of each convolution.
inline void weightsTransposeChansFlipXY(poplar::Graph &graph, std::vector<ConvolutionArgs> &all,
                                        const std::vector<poplar::Tensor> &from,
                                        poplar::program::Sequence &steps, const poplar::OptionFlags &options,
                                        const poplar::DebugContext &context, PlanningCache *)
{
    abele::compat::checkTogether(all, options);
    if (from.size() != all.size())
        throw poputil::poplibs_error("weightsTransposeChansFlipXY: " + std::to_string(from.size()) +
                                     " tensors of weights are given for " + std::to_string(all.size()) +
                                     " convolutions");
    for (std::size_t i = 0; i < all.size(); ++i)
        poplin::weightsTransposeChansFlipXY(graph, from[i], all[i].weights, steps, context, all[i].options);
}

inline std::vector<poplar::Tensor> convolution(poplar::Graph &graph, const std::vector<ConvolutionArgs> &all,
                                               bool transposeAndFlipWeights, poplar::program::Sequence &steps,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags &options = {},
                                               PlanningCache * = nullptr)
{
    abele::compat::checkTogether(all, options);
    std::vector<poplar::Tensor> results;
    results.reserve(all.size());
    for (const ConvolutionArgs &one : all)
        results.push_back(poplin::convolution(graph, one.inputs, one.weights, one.params,
                                              transposeAndFlipWeights, steps, context, one.options));
    return results;
}

inline std::vector<poplar::Tensor>
calculateWeightDeltas(poplar::Graph &graph, const std::vector<CalculateWeightDeltasArgs> &all,
                      poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                      const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::checkTogether(all, options);
    std::vector<poplar::Tensor> results;
    results.reserve(all.size());
    for (const CalculateWeightDeltasArgs &one : all)
        results.push_back(poplin::calculateWeightDeltas(graph, one.zDeltas, one.activations, one.params,
                                                        steps, context, one.options));
    return results;
}

inline void convolutionWeightUpdate(poplar::Graph &graph, const std::vector<ConvWeightUpdateArgs> &all,
                                    poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::checkTogether(all, options);
    for (const ConvWeightUpdateArgs &one : all)
        poplin::convolutionWeightUpdate(graph, one.zDeltas, one.weights, one.activations, one.params,
                                        one.scale, steps, context, one.options);
}

inline void convolutionWeightUpdate(poplar::Graph &graph, const std::vector<ConvWeightUpdateArgsScalar> &all,
                                    poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::checkTogether(all, options);
    for (const ConvWeightUpdateArgsScalar &one : all)
        poplin::convolutionWeightUpdate(graph, one.zDeltas, one.weights, one.activations, one.params,
                                        one.scale, steps, context, one.options);
}

} // namespace multiconv
} // namespace poplin

#endif
