// Printing Poplar's enumerations.
#ifndef ABELE_COMPAT_ENUMERATIONS_HPP
#define ABELE_COMPAT_ENUMERATIONS_HPP

#include <abele/compat/standard.hpp>

namespace abele {
namespace compat {

inline std::string enumeratorName(std::size_t value, std::initializer_list<const char *> names)
{
    return value < names.size() ? names.begin()[value] : std::to_string(value);
}

} // namespace compat
} // namespace abele

// Defines toString and << from the enumerators' names, in the order of their values. They are templates so
// that a program's own function of the same signature is chosen before them.
#define ABELE_PRINTABLE_ENUM(Enum, ...)                                                                      \
    template <class = void> std::string toString(Enum value)                                                 \
    {                                                                                                        \
        return abele::compat::enumeratorName(static_cast<std::size_t>(value), {__VA_ARGS__});                \
    }                                                                                                        \
    template <class = void> std::ostream &operator<<(std::ostream &out, Enum value)                          \
    {                                                                                                        \
        return out << toString(value);                                                                       \
    }

#endif
