/* printf for codelets, which writes to the process's standard output. */
#ifndef ABELE_PRINT_H
#define ABELE_PRINT_H

#include <stdio.h>

#ifdef __cplusplus

#include <abele_codelet/numbers.hpp>

namespace abele_codelet {

template <class... T> struct has_field : std::false_type {
};
template <class T, class... Rest>
struct has_field<T, Rest...>
    : std::integral_constant<bool, !std::is_same<number<T>, T>::value || has_field<Rest...>::value> {
};

} // namespace abele_codelet

/* Passes a scalar field as its element. */
template <class... T>
inline abele_codelet::only_if<abele_codelet::has_field<T...>::value, int> printf(const char *format,
                                                                                 T... values)
{
    return printf(format, abele_codelet::plain(values)...);
}

#endif

#endif
