// The CTC loss. See abele_op_ctc_loss.
#ifndef ABELE_POPNN_CTC_LOSS_HPP
#define ABELE_POPNN_CTC_LOSS_HPP

#include <poplar/Graph.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/Program.hpp>
#include <popnn/CTCPlan.hpp>
#include <popnn/LogSoftmax.hpp>

#include <cfloat>

namespace abele {
namespace compat {

inline std::pair<poplar::Tensor, poplar::Tensor>
ctcLoss(poplar::Graph &graph, const poplar::Type &outType, const poplar::Tensor &logProbs,
        const poplar::Tensor &labels, const poplar::Tensor &dataLengths, const poplar::Tensor &labelLengths,
        poplar::program::Sequence &steps, unsigned blankClass, const popnn::ctc::Plan &plan, bool hasGradient,
        const poplar::DebugContext &context, const poplar::OptionFlags &flags)
{
    plan.require(popnn::ctc::Plan::Use::LOSS);
    const Options options("CTC loss", flags,
                          {option::boolean("includeSoftmaxGradient"), option::boolean("zeroInfinity"),
                           option::real("zeroInfinityRelTolerance", 0),
                           option::boolean("returnReducedCodeletGradient")});
    if (!options.boolean("includeSoftmaxGradient", true))
        throw poputil::poplibs_error("CTC loss: PopLibs does not support includeSoftmaxGradient = false");
    abele_ctc ctc = plan.toAbele(logProbs, dataLengths, blankClass);
    if (options.boolean("zeroInfinity"))
        ctc.least_ignored_loss =
            std::fmax((options.real("zeroInfinityRelTolerance", 0.01) - 1) * ctc.log_of_zero, DBL_MIN);
    const auto add =
        options.boolean("returnReducedCodeletGradient") ? abele_popnn_ctc_sums : abele_op_ctc_loss;
    const abele_tensor *gradient = nullptr;
    const poplar::Tensor loss =
        resultOf(add(graph.toAbele(), context.toAbele(), outType.toAbele(), &ctc, labels.toAbele(),
                     labelLengths.toAbele(), hasGradient ? &gradient : nullptr, steps.abeleSteps()));
    return {loss, hasGradient ? resultOf(gradient) : poplar::Tensor()};
}

} // namespace compat
} // namespace abele

namespace popnn {
namespace ctc {

inline Plan plan(const poplar::Graph &graph, const poplar::Type &inType, const poplar::Type &outType,
                 unsigned batchSize, unsigned maxTime, unsigned maxLabelLength, unsigned numClasses,
                 const poplar::OptionFlags &options = {})
{
    const abele::compat::Options read("CTC plan", options,
                                      {abele::compat::option::text("planConstraints"),
                                       abele::compat::option::type("partialsType"),
                                       abele::compat::option::boolean("enableReducedClassesInLabel"),
                                       abele::compat::option::real("availableMemoryProportion", 0)});
    const poplar::Type partials = read.type("partialsType", poplar::FLOAT);
    abele::compat::checkOperator(abele_popnn_ctc_check_plan(
        graph.toAbele(), partials.toAbele(), maxTime, batchSize, maxLabelLength,
        read.real("availableMemoryProportion", 0.6),
        read.has("planConstraints") ? read.text("planConstraints").c_str() : nullptr));
    return Plan(Plan::Use::LOSS, inType, partials, outType, {maxTime, batchSize, numClasses, maxLabelLength});
}

inline poplar::Tensor createDataInput(poplar::Graph &graph, const poplar::Type &type, std::size_t batchSize,
                                      std::size_t maxTime, std::size_t numClasses, const Plan &plan,
                                      const poplar::DebugContext &context = {})
{
    plan.require(Plan::Use::LOSS);
    return graph.addVariable(type, {maxTime, batchSize, numClasses}, poplar::VariableMappingMethod::LINEAR,
                             context);
}

inline poplar::Tensor createLabelsInput(poplar::Graph &graph, const poplar::Type &type, std::size_t batchSize,
                                        std::size_t maxLabelLength, const Plan &plan,
                                        const poplar::DebugContext &context = {})
{
    plan.require(Plan::Use::LOSS);
    return graph.addVariable(type, {batchSize, maxLabelLength}, poplar::VariableMappingMethod::LINEAR,
                             context);
}

inline std::pair<poplar::Tensor, poplar::Tensor> calcLossAndGradientLogProbabilities(
    poplar::Graph &graph, const poplar::Type &outType, const poplar::Tensor &logProbs,
    const poplar::Tensor &labels, const poplar::Tensor &dataLengths, const poplar::Tensor &labelLengths,
    poplar::program::Sequence &steps, unsigned blankClass, const Plan &plan,
    const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    return abele::compat::ctcLoss(graph, outType, logProbs, labels, dataLengths, labelLengths, steps,
                                  blankClass, plan, true, context, options);
}

inline std::pair<poplar::Tensor, poplar::Tensor>
calcLossAndGradientLogits(poplar::Graph &graph, const poplar::Type &outType, const poplar::Tensor &logits,
                          const poplar::Tensor &labels, const poplar::Tensor &dataLengths,
                          const poplar::Tensor &labelLengths, poplar::program::Sequence &steps,
                          unsigned blankClass, const Plan &plan, const poplar::DebugContext &context = {},
                          const poplar::OptionFlags &options = {})
{
    plan.require(Plan::Use::LOSS);
    return calcLossAndGradientLogProbabilities(graph, outType, logSoftmax(graph, logits, steps, context),
                                               labels, dataLengths, labelLengths, steps, blankClass, plan,
                                               context, options);
}

inline poplar::Tensor
calcCTCLossLogProbabilities(poplar::Graph &graph, const poplar::Type &outType, const poplar::Tensor &logProbs,
                            const poplar::Tensor &labels, const poplar::Tensor &dataLengths,
                            const poplar::Tensor &labelLengths, poplar::program::Sequence &steps,
                            unsigned blankClass, const Plan &plan, const poplar::DebugContext &context = {},
                            const poplar::OptionFlags &options = {})
{
    return abele::compat::ctcLoss(graph, outType, logProbs, labels, dataLengths, labelLengths, steps,
                                  blankClass, plan, false, context, options)
        .first;
}

inline poplar::Tensor calcCTCLossLogits(poplar::Graph &graph, const poplar::Type &outType,
                                        const poplar::Tensor &logits, const poplar::Tensor &labels,
                                        const poplar::Tensor &dataLengths, const poplar::Tensor &labelLengths,
                                        poplar::program::Sequence &steps, unsigned blankClass,
                                        const Plan &plan, const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {})
{
    plan.require(Plan::Use::LOSS);
    return calcCTCLossLogProbabilities(graph, outType, logSoftmax(graph, logits, steps, context), labels,
                                       dataLengths, labelLengths, steps, blankClass, plan, context, options);
}

} // namespace ctc
} // namespace popnn

#endif
