// The CTC beam search. See abele_op_ctc_decode.
#ifndef ABELE_POPNN_CTC_INFERENCE_HPP
#define ABELE_POPNN_CTC_INFERENCE_HPP

#include <poplar/Graph.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/Program.hpp>
#include <popnn/CTCPlan.hpp>
#include <popnn/LogSoftmax.hpp>

namespace popnn {
namespace ctc_infer {

inline ctc::Plan plan(const poplar::Graph &, const poplar::Type &inType, unsigned batchSize, unsigned maxTime,
                      unsigned numClasses, unsigned beamwidth, const poplar::OptionFlags &options = {})
{
    const abele::compat::Options read(
        "CTC beam search plan", options,
        {abele::compat::option::type("partialsType"), abele::compat::option::ignored("sortStageGroups")});
    return ctc::Plan(ctc::Plan::Use::SEARCH, inType, read.type("partialsType", poplar::FLOAT), inType,
                     {maxTime, batchSize, numClasses, beamwidth});
}

inline poplar::Tensor createDataInput(poplar::Graph &graph, const poplar::Type &type, std::size_t batchSize,
                                      std::size_t maxTime, std::size_t numClasses, const ctc::Plan &plan,
                                      const poplar::DebugContext &context = {})
{
    plan.require(ctc::Plan::Use::SEARCH);
    return graph.addVariable(type, {maxTime, batchSize, numClasses}, poplar::VariableMappingMethod::LINEAR,
                             context);
}

// Returns the paths' log probabilities, their lengths and their labels.
inline std::tuple<poplar::Tensor, poplar::Tensor, poplar::Tensor> beamSearchDecoderLogProbabilities(
    poplar::Graph &graph, const poplar::Tensor &logProbs, const poplar::Tensor &dataLengths,
    poplar::program::Sequence &steps, unsigned blankClass, unsigned beamwidth, unsigned topPaths,
    const ctc::Plan &plan, const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    plan.require(ctc::Plan::Use::SEARCH);
    const abele_ctc ctc = plan.toAbele(logProbs, dataLengths, blankClass);
    abele_ctc_decoding found;
    abele::compat::checkOperator(abele_op_ctc_decode(graph.toAbele(), context.toAbele(), &ctc, beamwidth,
                                                     topPaths, &found, steps.abeleSteps()));
    return std::make_tuple(abele::compat::resultOf(found.log_probabilities),
                           abele::compat::resultOf(found.lengths), abele::compat::resultOf(found.labels));
}

inline std::tuple<poplar::Tensor, poplar::Tensor, poplar::Tensor>
beamSearchDecoderLogits(poplar::Graph &graph, const poplar::Tensor &logits, const poplar::Tensor &dataLengths,
                        poplar::program::Sequence &steps, unsigned blankClass, unsigned beamwidth,
                        unsigned topPaths, const ctc::Plan &plan, const poplar::DebugContext &context = {},
                        const poplar::OptionFlags & = {})
{
    plan.require(ctc::Plan::Use::SEARCH);
    return beamSearchDecoderLogProbabilities(graph, logSoftmax(graph, logits, steps, context), dataLengths,
                                             steps, blankClass, beamwidth, topPaths, plan, context);
}

} // namespace ctc_infer
} // namespace popnn

#endif
