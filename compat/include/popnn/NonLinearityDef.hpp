// The activations. Both plain forms of softmax are the stable one.
#ifndef ABELE_POPNN_NON_LINEARITY_DEF_HPP
#define ABELE_POPNN_NON_LINEARITY_DEF_HPP

#include <abele/ops/neural.h>

namespace popnn {

enum class NonLinearityType {
    SIGMOID,
    HARD_SIGMOID,
    RELU,
    TANH,
    GELU,
    GELU_ERF,
    SWISH,
    SOFTMAX,
    SOFTMAX_STABLE,
    SOFTMAX_SCALED
};

} // namespace popnn

namespace abele {
namespace compat {

inline abele_activation activationOf(popnn::NonLinearityType type)
{
    static const abele_activation activations[] = {
        ABELE_SIGMOID, ABELE_HARD_SIGMOID, ABELE_RELU,    ABELE_TANH,    ABELE_GELU_TANH,
        ABELE_GELU,    ABELE_SWISH,        ABELE_SOFTMAX, ABELE_SOFTMAX, ABELE_SCALED_SOFTMAX};
    return activations[static_cast<int>(type)];
}

inline float scalingOf(popnn::NonLinearityType type)
{
    return type == popnn::NonLinearityType::SOFTMAX_SCALED ? ABELE_SOFTMAX_SCALE : 1;
}

} // namespace compat
} // namespace abele

#endif
