/* The maths functions of half and of vectors, in namespaces ipu and std, and those of float in ipu. Each lane
 * is worked out as a float and rounded once.
 *
 * They use the compiler's builtins: <cmath> alone takes longer to compile than most codelets. */
#ifndef ABELE_CODELET_MATH_HPP
#define ABELE_CODELET_MATH_HPP

#include <abele_codelet/builtins/arithmetic.h>
#include <abele_codelet/numbers.hpp>

namespace abele_codelet {

/* The one type of some operands, if that is half or a vector. */
template <class... T> struct shared_extended {
};
template <class T> struct shared_extended<T> : std::enable_if<is_extended<T>::value, T> {
};
template <class T, class... Rest> struct shared_extended<T, T, Rest...> : shared_extended<T, Rest...> {
};
template <class... T> using extended = typename shared_extended<number<T>...>::type;

/* Whether some operands are scalars that are not all halves, so that they give a float. */
template <class... T> struct gives_float : std::false_type {
};
template <class T> struct gives_float<T> : std::is_convertible<T, float> {
};
template <> struct gives_float<abele_half> : std::false_type {
};
template <class T, class U, class... Rest>
struct gives_float<T, U, Rest...>
    : std::integral_constant<bool, std::is_convertible<T, float>::value &&
                                       (gives_float<T>::value || gives_float<U, Rest...>::value)> {
};
template <class... T> using single = only_if<gives_float<number<T>...>::value, float>;

template <class T> inline float as_float(const T &operand)
{
    return static_cast<float>(plain(operand));
}

template <class Function, class... Rest>
inline abele_half in_each_lane(Function function, abele_half first, Rest... rest)
{
    return static_cast<abele_half>(function(as_float(first), as_float(rest)...));
}

template <class Function, class T, int Lanes, class... Rest>
inline vector<T, Lanes> in_each_lane(Function function, vector<T, Lanes> first, Rest... rest)
{
    static_assert(
        sizeof(T) < sizeof(float) || std::is_same<T, float>::value,
        "maths on vectors is done in float, which cannot hold these lanes; use operators, or convert them");
    for (int i = 0; i < Lanes; i++)
        first[i] = static_cast<T>(function(static_cast<float>(first[i]), static_cast<float>(rest[i])...));
    return first;
}

} // namespace abele_codelet

/* Where a source's own template of the same name fits as well, this breaks the tie. */
#define ABELE_PREFERRED __attribute__((enable_if(true, "")))

/* The overloads for half and vectors are one function wherever they are named, so that no `using namespace`
 * makes a call ambiguous. */
/* clang-format off */
#define ABELE_UNARY(name, function)                                                                          \
    namespace abele_codelet { namespace lanewise {                                                           \
    template <class T> inline extended<T> name(const T &x) ABELE_PREFERRED                                   \
    { return in_each_lane([](float a) { return function(a); }, plain(x)); } } }                              \
    namespace ipu {                                                                                          \
    using abele_codelet::lanewise::name;                                                                     \
    template <class T> inline abele_codelet::single<T> name(const T &x)                                      \
    { return function(abele_codelet::as_float(x)); } }
#define ABELE_BINARY(name, function)                                                                         \
    namespace abele_codelet { namespace lanewise {                                                           \
    template <class T, class U> inline extended<T, U> name(const T &x, const U &y) ABELE_PREFERRED           \
    { return in_each_lane([](float a, float b) { return function(a, b); }, plain(x), plain(y)); } } }        \
    namespace ipu {                                                                                          \
    using abele_codelet::lanewise::name;                                                                     \
    template <class T, class U> inline abele_codelet::single<T, U> name(const T &x, const U &y)              \
    { return function(abele_codelet::as_float(x), abele_codelet::as_float(y)); } }
#define ABELE_IN_STD(name) namespace std { using abele_codelet::lanewise::name; }
#define ABELE_STANDARD_UNARY(name) ABELE_UNARY(name, __builtin_##name##f) ABELE_IN_STD(name)
#define ABELE_STANDARD_BINARY(name) ABELE_BINARY(name, __builtin_##name##f) ABELE_IN_STD(name)

ABELE_STANDARD_UNARY(acos) ABELE_STANDARD_UNARY(acosh) ABELE_STANDARD_UNARY(asin) ABELE_STANDARD_UNARY(asinh)
ABELE_STANDARD_UNARY(atan) ABELE_STANDARD_UNARY(atanh) ABELE_STANDARD_UNARY(cbrt) ABELE_STANDARD_UNARY(ceil)
ABELE_STANDARD_UNARY(cos) ABELE_STANDARD_UNARY(cosh) ABELE_STANDARD_UNARY(erf) ABELE_STANDARD_UNARY(erfc)
ABELE_STANDARD_UNARY(exp) ABELE_STANDARD_UNARY(exp2) ABELE_STANDARD_UNARY(expm1) ABELE_STANDARD_UNARY(fabs)
ABELE_STANDARD_UNARY(floor) ABELE_STANDARD_UNARY(lgamma) ABELE_STANDARD_UNARY(log) ABELE_STANDARD_UNARY(log10)
ABELE_STANDARD_UNARY(log1p) ABELE_STANDARD_UNARY(log2) ABELE_STANDARD_UNARY(nearbyint)
ABELE_STANDARD_UNARY(rint) ABELE_STANDARD_UNARY(round) ABELE_STANDARD_UNARY(sin) ABELE_STANDARD_UNARY(sinh)
ABELE_STANDARD_UNARY(sqrt) ABELE_STANDARD_UNARY(tan) ABELE_STANDARD_UNARY(tanh) ABELE_STANDARD_UNARY(tgamma)
ABELE_STANDARD_UNARY(trunc)
ABELE_UNARY(rsqrt, __builtin_ipu_rsqrt) ABELE_UNARY(sigmoid, __builtin_ipu_f32sigm)

ABELE_STANDARD_BINARY(atan2) ABELE_STANDARD_BINARY(copysign) ABELE_STANDARD_BINARY(fdim)
ABELE_STANDARD_BINARY(fmod) ABELE_STANDARD_BINARY(hypot) ABELE_STANDARD_BINARY(pow)
ABELE_STANDARD_BINARY(remainder)
ABELE_BINARY(fmax, __builtin_ipu_f32max) ABELE_IN_STD(fmax)
ABELE_BINARY(fmin, __builtin_ipu_f32min) ABELE_IN_STD(fmin)
    /* clang-format on */

    namespace abele_codelet
{
    namespace lanewise {

    template <class T> inline only_if<is_half<T>::value, abele_half> abs(const T &x) ABELE_PREFERRED
    {
        return lanewise::fabs(x);
    }

    template <class T, class U, class V> inline extended<T, U, V> fma(const T &x, const U &y, const V &z)
    {
        return in_each_lane([](float a, float b, float c) { return __builtin_fmaf(a, b, c); }, plain(x),
                            plain(y), plain(z));
    }

    } // namespace lanewise
} // namespace abele_codelet

ABELE_IN_STD(abs)
ABELE_IN_STD(fma)

namespace ipu {

using abele_codelet::lanewise::fma;

template <class T, class U, class V>
inline abele_codelet::single<T, U, V> fma(const T &x, const U &y, const V &z)
{
    using abele_codelet::as_float;
    return __builtin_fmaf(as_float(x), as_float(y), as_float(z));
}

} // namespace ipu

/* The builtins that are maths functions take any of these types too. */
#define ABELE_ANY_WIDTH(name, function)                                                                      \
    template <class... T> inline abele_codelet::extended<T...> __builtin_ipu_##name(const T &...operands)    \
    {                                                                                                        \
        return abele_codelet::lanewise::function(operands...);                                               \
    }
ABELE_ANY_WIDTH(min, fmin)
ABELE_ANY_WIDTH(max, fmax)
ABELE_ANY_WIDTH(exp, exp)
ABELE_ANY_WIDTH(exp2, exp2)
ABELE_ANY_WIDTH(ln, log)
ABELE_ANY_WIDTH(log2, log2)
ABELE_ANY_WIDTH(rsqrt, rsqrt)
ABELE_ANY_WIDTH(sigm, sigmoid)
ABELE_ANY_WIDTH(tanh, tanh)

#undef ABELE_ANY_WIDTH
#undef ABELE_STANDARD_BINARY
#undef ABELE_STANDARD_UNARY
#undef ABELE_IN_STD
#undef ABELE_BINARY
#undef ABELE_UNARY

#endif
