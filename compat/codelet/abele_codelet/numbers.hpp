/* What templates need to know about their operands: numbers, vectors, and scalar fields, which stand for
 * their elements. */
#ifndef ABELE_CODELET_NUMBERS_HPP
#define ABELE_CODELET_NUMBERS_HPP

#include <abele_codelet/types.h>
#include <type_traits>

namespace abele_codelet {

template <bool Condition, class T = void> using only_if = typename std::enable_if<Condition, T>::type;

/* The number that a T stands for. Scalar fields specialise this. */
template <class T> struct number_of {
    typedef T type;
};
template <class T> using number = typename number_of<typename std::remove_cv<T>::type>::type;

template <class T> inline number<T> plain(const T &operand)
{
    const number<T> &value = operand;
    return value;
}

/* Where a field keeps the metadata of its elements. See prelude.h. */
template <class T> struct metadata_slot {
};

/* Of a vector type; 0 for any other. */
template <class T> struct lanes : std::integral_constant<int, 0> {
};
#ifdef __POPC__
template <class T, int Lanes> using vector = T __attribute__((ext_vector_type(Lanes)));
template <class T, int Lanes> struct lanes<vector<T, Lanes>> : std::integral_constant<int, Lanes> {
};
#endif

template <class T> using is_half = std::is_same<number<T>, abele_half>;

template <class... T> struct has_half : std::false_type {
};
template <class T, class... Rest>
struct has_half<T, Rest...> : std::integral_constant<bool, is_half<T>::value || has_half<Rest...>::value> {
};

/* Standard C++ knows nothing of these types, so they need overloads where its own need none. */
template <class T>
using is_extended = std::integral_constant<bool, is_half<T>::value || (lanes<number<T>>::value > 0)>;

} // namespace abele_codelet

#endif
