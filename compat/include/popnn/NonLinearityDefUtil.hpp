// The names of the activations, for messages and command lines.
#ifndef ABELE_POPNN_NON_LINEARITY_DEF_UTIL_HPP
#define ABELE_POPNN_NON_LINEARITY_DEF_UTIL_HPP

#include <popnn/NonLinearityDef.hpp>
#include <poputil/exceptions.hpp>

#include <istream>
#include <ostream>

namespace popnn {

inline const char *asString(NonLinearityType type)
{
    static const char *const names[] = {"sigmoid",        "hard_sigmoid",  "relu",  "tanh",
                                        "gelu",           "gelu_erf",      "swish", "softmax",
                                        "softmax_stable", "softmax_scaled"};
    return names[static_cast<int>(type)];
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
        if (word == asString(static_cast<NonLinearityType>(number))) {
            type = static_cast<NonLinearityType>(number);
            return in;
        }
    throw poputil::poplibs_error("there is no non-linearity '" + word + "'");
}

} // namespace popnn

#endif
