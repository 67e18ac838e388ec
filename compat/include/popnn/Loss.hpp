// A classifier's losses, accuracy and predictions. `numCorrect` is added to. See abele_popnn_loss.
#ifndef ABELE_POPNN_LOSS_HPP
#define ABELE_POPNN_LOSS_HPP

#include <poplar/Graph.hpp>
#include <popops/EncodingConstants.hpp>
#include <poputil/detail/operators.hpp>

namespace popnn {

enum LossType { SUM_SQUARED_LOSS = ABELE_SUM_SQUARED, CROSS_ENTROPY_LOSS = ABELE_CROSS_ENTROPY };

inline poplar::program::Program calcAccuracy(poplar::Graph &, const poplar::Tensor &outputs,
                                             const poplar::Tensor &expected, const poplar::Tensor &numCorrect,
                                             const poplar::DebugContext &context = {})
{
    return poplar::program::Program::fromAbele(
        abele::compat::checkOperator(
            abele_popnn_count_correct(outputs.toAbele(), expected.toAbele(), numCorrect.toAbele())),
        context);
}

inline poplar::program::Program calcLoss(poplar::Graph &graph, const poplar::Tensor &outputs,
                                         const poplar::Tensor &expected, const poplar::Tensor &loss,
                                         const poplar::Tensor &deltas, LossType type,
                                         const poplar::DebugContext &context = {})
{
    return poplar::program::Program::fromAbele(
        abele::compat::checkOperator(abele_popnn_loss(graph.toAbele(), static_cast<abele_loss>(type),
                                                      outputs.toAbele(), expected.toAbele(), nullptr,
                                                      loss.toAbele(), deltas.toAbele())),
        context);
}

// The scales are for cross entropy alone.
inline poplar::program::Program calcLoss(poplar::Graph &graph, const poplar::Tensor &outputs,
                                         const poplar::Tensor &expected, const poplar::Tensor &loss,
                                         const poplar::Tensor &deltas, const poplar::Tensor &deltasScale,
                                         const poplar::Tensor &outputScaling, LossType type,
                                         const poplar::DebugContext &context = {})
{
    const abele_loss_scales scales = {outputScaling.toAbele(), deltasScale.toAbele()};
    return poplar::program::Program::fromAbele(
        abele::compat::checkOperator(abele_popnn_loss(graph.toAbele(), static_cast<abele_loss>(type),
                                                      outputs.toAbele(), expected.toAbele(), &scales,
                                                      loss.toAbele(), deltas.toAbele())),
        context);
}

inline poplar::program::Program calcLoss(poplar::Graph &graph, const poplar::Tensor &outputs,
                                         const poplar::Tensor &expected, const poplar::Tensor &loss,
                                         const poplar::Tensor &deltas, const poplar::Tensor &numCorrect,
                                         LossType type, const poplar::DebugContext &context = {})
{
    return poplar::program::Sequence{calcLoss(graph, outputs, expected, loss, deltas, type, context),
                                     calcAccuracy(graph, outputs, expected, numCorrect, context)};
}

inline poplar::program::Program calcLoss(poplar::Graph &graph, const poplar::Tensor &outputs,
                                         const poplar::Tensor &expected, const poplar::Tensor &loss,
                                         const poplar::Tensor &deltas, const poplar::Tensor &deltasScale,
                                         const poplar::Tensor &outputScaling,
                                         const poplar::Tensor &numCorrect, LossType type,
                                         const poplar::DebugContext &context = {})
{
    return poplar::program::Sequence{
        calcLoss(graph, outputs, expected, loss, deltas, deltasScale, outputScaling, type, context),
        calcAccuracy(graph, outputs, expected, numCorrect, context)};
}

inline poplar::Tensor argMax(poplar::Graph &graph, const poplar::Tensor &input,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popnn_find_extreme(
        graph.toAbele(), context.toAbele(), input.toAbele(), true, nullptr, steps.abeleSteps()));
}

inline std::pair<poplar::Tensor, poplar::Tensor> maxAndArgMax(poplar::Graph &graph,
                                                              const poplar::Tensor &input,
                                                              poplar::program::Sequence &steps,
                                                              const poplar::DebugContext &context = {})
{
    const abele_tensor *values = nullptr;
    const abele_tensor *places = abele::compat::checkOperator(abele_popnn_find_extreme(
        graph.toAbele(), context.toAbele(), input.toAbele(), true, &values, steps.abeleSteps()));
    return {poplar::Tensor::fromAbele(values), poplar::Tensor::fromAbele(places)};
}

inline poplar::Tensor argMin(poplar::Graph &graph, const poplar::Tensor &input,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popnn_find_extreme(
        graph.toAbele(), context.toAbele(), input.toAbele(), false, nullptr, steps.abeleSteps()));
}

inline std::pair<poplar::Tensor, poplar::Tensor> minAndArgMin(poplar::Graph &graph,
                                                              const poplar::Tensor &input,
                                                              poplar::program::Sequence &steps,
                                                              const poplar::DebugContext &context = {})
{
    const abele_tensor *values = nullptr;
    const abele_tensor *places = abele::compat::checkOperator(abele_popnn_find_extreme(
        graph.toAbele(), context.toAbele(), input.toAbele(), false, &values, steps.abeleSteps()));
    return {poplar::Tensor::fromAbele(values), poplar::Tensor::fromAbele(places)};
}

// The `k` greatest of each row, which are always sorted, as {rows, 1, k}; `indices` likewise.
inline poplar::Tensor topK(poplar::Graph &graph, const poplar::Tensor &input, poplar::Tensor &indices,
                           unsigned k, bool /* sort */, poplar::program::Sequence &steps,
                           const poplar::DebugContext &context = {})
{
    const abele_tensor *places = nullptr;
    const poplar::Tensor values =
        abele::compat::resultOf(abele_op_top_k(graph.toAbele(), context.toAbele(), input.toAbele(),
                                               {1, k, true, true}, &places, steps.abeleSteps()));
    indices = poplar::Tensor::fromAbele(places).expand({1});
    return values.expand({1});
}

} // namespace popnn

#endif
