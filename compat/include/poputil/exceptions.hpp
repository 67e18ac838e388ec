// The exception that the PopLibs libraries throw for a mistake in an operator's arguments.
#ifndef ABELE_POPUTIL_EXCEPTIONS_HPP
#define ABELE_POPUTIL_EXCEPTIONS_HPP

#include <poplar/detail/check.hpp>

#include <stdexcept>
#include <string>

namespace poputil {

struct poplibs_error : std::runtime_error {
    std::string type = "poplibs_error";

    explicit poplibs_error(const std::string &message) : std::runtime_error(message) {}
};

} // namespace poputil

namespace abele {
namespace compat {

// Like check, for the calls of those libraries.
template <class Result> Result checkOperator(Result result)
{
    if (!result) {
        abele_error error;
        abele_error_take(&error);
        throw poputil::poplibs_error(error.message);
    }
    return result;
}

inline std::size_t checkOperatorCount(std::ptrdiff_t count)
{
    checkOperator(count >= 0);
    return static_cast<std::size_t>(count);
}

} // namespace compat
} // namespace abele

#endif
