/* Graphcore's compiler has libc++, in which an unqualified maths function has all the overloads of std's.
 * libstdc++ leaves only C's, so that abs(-2.75f) would be 2. The headers in std/, which codelets find before
 * the system's, add the others with this.
 *
 * As a variadic template it is the last choice among equals: a source's own function of the name still wins.
 */
#ifndef ABELE_CODELET_OVERLOADS_HPP
#define ABELE_CODELET_OVERLOADS_HPP

#include <abele_codelet/math.hpp>

#define ABELE_UNQUALIFIED(name)                                                                              \
    template <class... T> constexpr auto name(const T &...operands)->decltype(std::name(operands...))        \
    {                                                                                                        \
        return std::name(operands...);                                                                       \
    }

#endif
