/* printf for codelets, which writes to the process's standard output. */
#ifndef ABELE_PRINT_H
#define ABELE_PRINT_H

#include <stdio.h>

#ifdef __cplusplus

#include <abele_codelet/half.hpp>

namespace abele_codelet {

template <class T>
using printable = typename std::conditional<std::is_same<number<T>, half>::value, double, number<T>>::type;

template <class... T> struct needs_promotion : std::false_type {
};
template <class T, class... Rest>
struct needs_promotion<T, Rest...>
    : std::integral_constant<bool, !std::is_same<printable<T>, T>::value || needs_promotion<Rest...>::value> {
};

template <class T> inline printable<T> promote(const T &value)
{
    const number<T> &plain = value;
    return static_cast<printable<T>>(plain);
}

} // namespace abele_codelet

/* Passes a half as a double, and a scalar field as its element. */
template <class... T>
inline abele_codelet::only_if<abele_codelet::needs_promotion<T...>::value, int> printf(const char *format,
                                                                                       T... values)
{
    return printf(format, abele_codelet::promote(values)...);
}

#endif

#endif
