/* The maths functions of namespace ipu, for float, half and their vectors, and those of <cmath> for half.
 * They use the compiler's builtins: <cmath> alone takes longer to compile than most codelets. */
#ifndef ABELE_CODELET_MATH_HPP
#define ABELE_CODELET_MATH_HPP

#include <abele_codelet/vectors.hpp>

namespace abele_codelet {

/* The result of a maths function of a T: half for half, float for any other number. */
template <class T>
using real = only_if<is_number<T>::value,
                     typename std::conditional<std::is_same<number<T>, half>::value, half, float>::type>;
template <class T> using only_half = only_if<std::is_same<number<T>, half>::value, half>;
template <class V> using only_vector = only_if<(lanes<V>::value > 0), V>;

template <class T> inline float as_float(const T &value)
{
    const number<T> &plain = value;
    return static_cast<float>(plain);
}

} // namespace abele_codelet

#define ABELE_UNARY(name, expression)                                                                        \
    namespace ipu {                                                                                          \
    template <class T> inline abele_codelet::real<T> name(const T &value)                                    \
    {                                                                                                        \
        const float x = abele_codelet::as_float(value);                                                      \
        return static_cast<abele_codelet::real<T>>(expression);                                              \
    }                                                                                                        \
    template <class V> inline abele_codelet::only_vector<V> name(V v)                                        \
    {                                                                                                        \
        for (int i = 0; i < abele_codelet::lanes<V>::value; i++)                                             \
            v[i] = ipu::name(+v[i]);                                                                         \
        return v;                                                                                            \
    }                                                                                                        \
    }
#define ABELE_STANDARD_UNARY(name)                                                                           \
    ABELE_UNARY(name, __builtin_##name##f(x))                                                                \
    namespace std {                                                                                          \
    template <class T> inline abele_codelet::only_half<T> name(const T &x)                                   \
    {                                                                                                        \
        return ipu::name(x);                                                                                 \
    }                                                                                                        \
    }
#define ABELE_STANDARD_BINARY(name)                                                                          \
    namespace ipu {                                                                                          \
    template <class T, class U> inline abele_codelet::real<T> name(const T &x, const U &y)                   \
    {                                                                                                        \
        return static_cast<abele_codelet::real<T>>(                                                          \
            __builtin_##name##f(abele_codelet::as_float(x), abele_codelet::as_float(y)));                    \
    }                                                                                                        \
    template <class V> inline abele_codelet::only_vector<V> name(V v, V w)                                   \
    {                                                                                                        \
        for (int i = 0; i < abele_codelet::lanes<V>::value; i++)                                             \
            v[i] = ipu::name(+v[i], +w[i]);                                                                  \
        return v;                                                                                            \
    }                                                                                                        \
    }                                                                                                        \
    namespace std {                                                                                          \
    template <class T, class U, class = abele_codelet::only_half<U>>                                         \
    inline abele_codelet::only_half<T> name(const T &x, const U &y)                                          \
    {                                                                                                        \
        return ipu::name(x, y);                                                                              \
    }                                                                                                        \
    }

/* clang-format off */
ABELE_STANDARD_UNARY(acos) ABELE_STANDARD_UNARY(acosh) ABELE_STANDARD_UNARY(asin) ABELE_STANDARD_UNARY(asinh)
ABELE_STANDARD_UNARY(atan) ABELE_STANDARD_UNARY(atanh) ABELE_STANDARD_UNARY(cbrt) ABELE_STANDARD_UNARY(ceil)
ABELE_STANDARD_UNARY(cos) ABELE_STANDARD_UNARY(cosh) ABELE_STANDARD_UNARY(erf) ABELE_STANDARD_UNARY(erfc)
ABELE_STANDARD_UNARY(exp) ABELE_STANDARD_UNARY(exp2) ABELE_STANDARD_UNARY(expm1) ABELE_STANDARD_UNARY(fabs)
ABELE_STANDARD_UNARY(floor) ABELE_STANDARD_UNARY(log) ABELE_STANDARD_UNARY(log10) ABELE_STANDARD_UNARY(log1p)
ABELE_STANDARD_UNARY(log2) ABELE_STANDARD_UNARY(nearbyint) ABELE_STANDARD_UNARY(rint)
ABELE_STANDARD_UNARY(round) ABELE_STANDARD_UNARY(sin) ABELE_STANDARD_UNARY(sinh) ABELE_STANDARD_UNARY(sqrt)
ABELE_STANDARD_UNARY(tan) ABELE_STANDARD_UNARY(tanh) ABELE_STANDARD_UNARY(tgamma) ABELE_STANDARD_UNARY(trunc)
ABELE_UNARY(rsqrt, 1 / __builtin_sqrtf(x))
ABELE_UNARY(sigmoid, 1 / (1 + __builtin_expf(-x)))
ABELE_STANDARD_BINARY(atan2) ABELE_STANDARD_BINARY(copysign) ABELE_STANDARD_BINARY(fdim)
ABELE_STANDARD_BINARY(fmax) ABELE_STANDARD_BINARY(fmin) ABELE_STANDARD_BINARY(fmod)
ABELE_STANDARD_BINARY(hypot) ABELE_STANDARD_BINARY(pow) ABELE_STANDARD_BINARY(remainder)
#undef ABELE_UNARY
#undef ABELE_STANDARD_UNARY
#undef ABELE_STANDARD_BINARY

namespace std {
template <class T> inline abele_codelet::only_half<T> abs(const T &x) { return ipu::fabs(x); }
} // namespace std
/* clang-format on */

namespace ipu {

template <class T> inline abele_codelet::real<T> fma(const T &x, const T &y, const T &z)
{
    using abele_codelet::as_float;
    return static_cast<abele_codelet::real<T>>(__builtin_fmaf(as_float(x), as_float(y), as_float(z)));
}

template <class V> inline abele_codelet::only_vector<V> fma(V x, V y, V z)
{
    for (int i = 0; i < abele_codelet::lanes<V>::value; i++)
        x[i] = ipu::fma(+x[i], +y[i], +z[i]);
    return x;
}

} // namespace ipu

#endif
