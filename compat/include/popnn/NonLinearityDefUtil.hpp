// The names of the activations, for messages and command lines.
#ifndef ABELE_POPNN_NON_LINEARITY_DEF_UTIL_HPP
#define ABELE_POPNN_NON_LINEARITY_DEF_UTIL_HPP

#include <popnn/NonLinearityDef.hpp>
#include <poputil/VertexTemplates.hpp>
#include <poputil/exceptions.hpp>

#include <istream>
#include <ostream>
#include <vector>

namespace abele {
namespace compat {

struct NonLinearityNames {
    const char *printed, *parsed, *enumerator;
};

inline const NonLinearityNames &namesOf(popnn::NonLinearityType type)
{
    static const std::vector<NonLinearityNames> names = {
        {"sigmoid", "sigmoid", "SIGMOID"},
        {"hard sigmoid", "hard_sigmoid", "HARD_SIGMOID"},
        {"relu", "relu", "RELU"},
        {"tanh", "tanh", "TANH"},
        {"gelu", "gelu", "GELU"},
        {"gelu_erf", "gelu_erf", "GELU_ERF"},
        {"swish", "swish", "SWISH"},
        {"softmax", "softmax", "SOFTMAX"},
        {"softmax (stable)", "softmax_stable", "SOFTMAX_STABLE"},
        {"softmax (scaled, stable)", "softmax_scaled", "SOFTMAX_SCALED"}};
    return names.at(static_cast<std::size_t>(type));
}

} // namespace compat
} // namespace abele

namespace popnn {

inline const char *asString(NonLinearityType type)
{
    return abele::compat::namesOf(type).printed;
}

inline std::ostream &operator<<(std::ostream &out, NonLinearityType type)
{
    return out << asString(type);
}

inline std::istream &operator>>(std::istream &in, NonLinearityType &type)
{
    std::string word;
    in >> word;
    for (int number = 0; number <= static_cast<int>(NonLinearityType::SOFTMAX_SCALED); ++number)
        if (word == abele::compat::namesOf(static_cast<NonLinearityType>(number)).parsed) {
            type = static_cast<NonLinearityType>(number);
            return in;
        }
    throw poputil::poplibs_error("there is no non-linearity '" + word + "'");
}

} // namespace popnn

namespace poputil {

template <> struct VertexTemplateToString<popnn::NonLinearityType> {
    static std::string to_string(popnn::NonLinearityType type)
    {
        return std::string("popnn::NonLinearityType::") + abele::compat::namesOf(type).enumerator;
    }
};

} // namespace poputil

#endif
