// Activations and their gradients. A `scaling` receives the factor that the results are multiplied by.
#ifndef ABELE_POPNN_NON_LINEARITY_HPP
#define ABELE_POPNN_NON_LINEARITY_HPP

#include <poplar/Graph.hpp>
#include <popnn/NonLinearityDef.hpp>
#include <poputil/detail/operators.hpp>

namespace popnn {

inline poplar::Tensor nonLinearity(poplar::Graph &graph, NonLinearityType type, const poplar::Tensor &tensor,
                                   poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_op_activate(graph.toAbele(), context.toAbele(),
                                                     abele::compat::activationOf(type), tensor.toAbele(),
                                                     steps.abeleSteps()));
}

inline poplar::Tensor nonLinearity(poplar::Graph &graph, NonLinearityType type, const poplar::Tensor &tensor,
                                   float &scaling, poplar::program::Sequence &steps,
                                   const poplar::DebugContext &context = {})
{
    scaling = abele::compat::scalingOf(type);
    return nonLinearity(graph, type, tensor, steps, context);
}

inline void nonLinearityInPlace(poplar::Graph &, NonLinearityType type, const poplar::Tensor &tensor,
                                poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    abele::compat::addWork(
        steps, abele_op_activate_in_place(abele::compat::activationOf(type), tensor.toAbele()), context);
}

inline void nonLinearityInPlace(poplar::Graph &graph, NonLinearityType type, const poplar::Tensor &tensor,
                                float &scaling, poplar::program::Sequence &steps,
                                const poplar::DebugContext &context = {})
{
    scaling = abele::compat::scalingOf(type);
    nonLinearityInPlace(graph, type, tensor, steps, context);
}

// All forms of softmax have the one gradient, which takes no account of scaling.
inline poplar::Tensor nonLinearityInputGradient(poplar::Graph &graph, NonLinearityType type,
                                                const poplar::Tensor &activations,
                                                const poplar::Tensor &gradient,
                                                poplar::program::Sequence &steps,
                                                const poplar::DebugContext &context = {})
{
    if (type == NonLinearityType::SOFTMAX_SCALED)
        type = NonLinearityType::SOFTMAX;
    const bool fits = gradient.numElements() == activations.numElements();
    const poplar::Tensor incoming = fits ? gradient.reshape(activations.shape()) : gradient;
    return abele::compat::resultOf(
        abele_op_activation_gradient(graph.toAbele(), context.toAbele(), abele::compat::activationOf(type),
                                     activations.toAbele(), incoming.toAbele(), steps.abeleSteps()));
}

// ---- As part of a compute set ----

inline void nonLinearityInPlace(poplar::Graph &graph, NonLinearityType type, const poplar::Tensor &tensor,
                                const poplar::ComputeSet &set, const poplar::DebugContext &context = {})
{
    poplar::program::Sequence steps;
    nonLinearityInPlace(graph, type, tensor, steps, context);
    abele::compat::checkOperator(abele_compute_set_add_steps(set.toAbele(), steps.toAbele()));
}

inline void nonLinearityInPlace(poplar::Graph &graph, NonLinearityType type, const poplar::Tensor &tensor,
                                float &scaling, const poplar::ComputeSet &set,
                                const poplar::DebugContext &context = {})
{
    scaling = abele::compat::scalingOf(type);
    nonLinearityInPlace(graph, type, tensor, set, context);
}

inline poplar::Tensor nonLinearityInputGradient(poplar::Graph &graph, NonLinearityType type,
                                                const poplar::Tensor &activations,
                                                const poplar::Tensor &gradient, const poplar::ComputeSet &set,
                                                const poplar::DebugContext &context = {})
{
    poplar::program::Sequence steps;
    poplar::Tensor result = nonLinearityInputGradient(graph, type, activations, gradient, steps, context);
    abele::compat::checkOperator(abele_compute_set_add_steps(set.toAbele(), steps.toAbele()));
    return result;
}

// ---- By name ----

#define ABELE_NON_LINEARITY(name, TYPE)                                                                      \
    inline poplar::Tensor name(poplar::Graph &graph, const poplar::Tensor &tensor,                           \
                               poplar::program::Sequence &steps, const poplar::DebugContext &context = {})   \
    {                                                                                                        \
        return nonLinearity(graph, NonLinearityType::TYPE, tensor, steps, context);                          \
    }                                                                                                        \
    inline poplar::Tensor name(poplar::Graph &graph, const poplar::Tensor &tensor, float &scaling,           \
                               poplar::program::Sequence &steps, const poplar::DebugContext &context = {})   \
    {                                                                                                        \
        return nonLinearity(graph, NonLinearityType::TYPE, tensor, scaling, steps, context);                 \
    }                                                                                                        \
    inline void name##InPlace(poplar::Graph &graph, const poplar::Tensor &tensor,                            \
                              poplar::program::Sequence &steps, const poplar::DebugContext &context = {})    \
    {                                                                                                        \
        nonLinearityInPlace(graph, NonLinearityType::TYPE, tensor, steps, context);                          \
    }                                                                                                        \
    inline void name##InPlace(poplar::Graph &graph, const poplar::Tensor &tensor, float &scaling,            \
                              poplar::program::Sequence &steps, const poplar::DebugContext &context = {})    \
    {                                                                                                        \
        nonLinearityInPlace(graph, NonLinearityType::TYPE, tensor, scaling, steps, context);                 \
    }

ABELE_NON_LINEARITY(sigmoid, SIGMOID)
ABELE_NON_LINEARITY(relu, RELU)
ABELE_NON_LINEARITY(tanh, TANH)
ABELE_NON_LINEARITY(gelu, GELU)
ABELE_NON_LINEARITY(geluErf, GELU_ERF)
ABELE_NON_LINEARITY(swish, SWISH)
ABELE_NON_LINEARITY(softmax, SOFTMAX)
ABELE_NON_LINEARITY(softmaxStable, SOFTMAX_STABLE)
ABELE_NON_LINEARITY(scaledSoftmaxStable, SOFTMAX_SCALED)
#undef ABELE_NON_LINEARITY

} // namespace popnn

#endif
