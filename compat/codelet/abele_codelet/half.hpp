/* `half`, IEEE binary16, and `quarter`, which can only be copied.
 *
 * half is a trivial class that computes in float and rounds each result to nearest even. Mixed with an
 * integer it gives half, and with a wider floating type that type, as a built-in type would. */
#ifndef ABELE_CODELET_HALF_HPP
#define ABELE_CODELET_HALF_HPP

#include <stdint.h>
#include <type_traits>

#if __cplusplus >= 201402L
#define ABELE_CONSTEXPR constexpr
#else
#define ABELE_CONSTEXPR inline
#endif

namespace abele_codelet {

template <bool Condition, class T = void> using only_if = typename std::enable_if<Condition, T>::type;

ABELE_CONSTEXPR float half_bits_to_float(uint16_t bits)
{
#if defined(__F16C__) && __cplusplus >= 201402L
    typedef short shorts __attribute__((vector_size(16)));
    if (!__builtin_is_constant_evaluated() && !__builtin_constant_p(bits))
        return __builtin_ia32_vcvtph2ps(shorts{static_cast<short>(bits)})[0];
#endif
    const uint32_t magnitude = bits & 0x7fffU, sign = (bits & 0x8000U) << 16;
    const uint32_t wide = magnitude > 0x7c00    ? magnitude << 13 | 0x7fc00000
                          : magnitude == 0x7c00 ? 0x7f800000
                          : magnitude >= 0x0400
                              ? (magnitude << 13) + 0x38000000
                              : __builtin_bit_cast(uint32_t, static_cast<float>(magnitude) / 16777216);
    return __builtin_bit_cast(float, sign | wide);
}

ABELE_CONSTEXPR uint16_t to_half_bits(float value)
{
#if defined(__F16C__) && __cplusplus >= 201402L
    typedef float floats __attribute__((vector_size(16)));
    if (!__builtin_is_constant_evaluated() && !__builtin_constant_p(value))
        return static_cast<uint16_t>(__builtin_ia32_vcvtps2ph(floats{value}, 0)[0]);
#endif
    const uint32_t bits = __builtin_bit_cast(uint32_t, value), magnitude = bits & 0x7fffffff;
    /* Adding 0.5 leaves a subnormal half, correctly rounded, in the low bits of the float. */
    const uint32_t narrow =
        magnitude > 0x7f800000    ? 0x7e00 | (magnitude >> 13 & 0x3ff)
        : magnitude >= 0x477ff000 ? 0x7c00
        : magnitude >= 0x38800000
            ? (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13
            : __builtin_bit_cast(uint32_t, __builtin_bit_cast(float, magnitude) + 0.5F) - 0x3f000000;
    return static_cast<uint16_t>((bits >> 16 & 0x8000) | narrow);
}

/* Goes through a float that is rounded to odd, so that rounding twice does no harm. */
ABELE_CONSTEXPR uint16_t to_half_bits(double value)
{
    const float nearest = static_cast<float>(value);
    const double back = static_cast<double>(nearest);
    uint32_t bits = __builtin_bit_cast(uint32_t, nearest);
    if (back < value || back > value)
        bits = (bits - ((back > value) == (value > 0) ? 1 : 0)) | 1;
    return to_half_bits(__builtin_bit_cast(float, bits));
}

/* The number that a T stands for. Scalar fields specialise this. */
template <class T> struct number_of {
    typedef T type;
};
template <class T> using number = typename number_of<typename std::remove_cv<T>::type>::type;

} // namespace abele_codelet

/* A class cannot do all that a built-in type can (`x > 0 ? x : 0`). Abele builds a source that needs more
 * with ABELE_EXACT_TYPES. */
#if defined(ABELE_EXACT_TYPES) && defined(__FLT16_MAX__)

typedef _Float16 half;

#else

struct half {
    uint16_t abele_bits;

    half() = default;
    template <class T, class N = abele_codelet::number<T>,
              class = abele_codelet::only_if<std::is_arithmetic<N>::value || std::is_enum<N>::value>>
    ABELE_CONSTEXPR half(const T &value)
        : abele_bits(abele_codelet::to_half_bits(
              static_cast<typename std::conditional<std::is_floating_point<N>::value && (sizeof(N) > 4),
                                                    double, float>::type>(static_cast<N>(value))))
    {
    }
    ABELE_CONSTEXPR operator float() const { return abele_codelet::half_bits_to_float(abele_bits); }
};

namespace abele_codelet {

/* The type of an operation on an A and a B, if at least one is half. */
template <class A, class B, class = void> struct half_result {
};
template <> struct half_result<half, half> {
    typedef half type;
};
template <class B> struct half_result<half, B, only_if<std::is_arithmetic<B>::value>> {
    typedef typename std::conditional<std::is_floating_point<B>::value, B, half>::type type;
};
template <class A> struct half_result<A, half, only_if<std::is_arithmetic<A>::value>> : half_result<half, A> {
};
template <class A, class B> using mixed = typename half_result<number<A>, number<B>>::type;

/* An operand of an operation of type R, in the type that does the arithmetic. */
template <class R, class T, class Wide = typename std::conditional<(sizeof(R) > 4), R, float>::type>
ABELE_CONSTEXPR Wide operand(const T &value)
{
    const number<T> &plain = value;
    return static_cast<Wide>(static_cast<R>(plain));
}

} // namespace abele_codelet

#define ABELE_HALF_OPERATOR(op, result)                                                                      \
    template <class A, class B, class R = abele_codelet::mixed<A, B>>                                        \
    ABELE_CONSTEXPR result operator op(const A &a, const B &b)                                               \
    {                                                                                                        \
        return abele_codelet::operand<R>(a) op abele_codelet::operand<R>(b);                                 \
    }
#define ABELE_HALF_ARITHMETIC(op)                                                                            \
    ABELE_HALF_OPERATOR(op, R)                                                                               \
    template <class B, class = abele_codelet::mixed<half, B>>                                                \
    ABELE_CONSTEXPR half &operator op##=(half &a, const B &b)                                                \
    {                                                                                                        \
        return a = a op b;                                                                                   \
    }
ABELE_HALF_ARITHMETIC(+)
ABELE_HALF_ARITHMETIC(-)
ABELE_HALF_ARITHMETIC(*)
ABELE_HALF_ARITHMETIC(/)
ABELE_HALF_OPERATOR(==, bool)
ABELE_HALF_OPERATOR(!=, bool)
ABELE_HALF_OPERATOR(<, bool)
ABELE_HALF_OPERATOR(<=, bool)
ABELE_HALF_OPERATOR(>, bool)
ABELE_HALF_OPERATOR(>=, bool)
#undef ABELE_HALF_ARITHMETIC
#undef ABELE_HALF_OPERATOR

template <class T, class = abele_codelet::only_if<std::is_same<abele_codelet::number<T>, half>::value>>
ABELE_CONSTEXPR half operator-(const T &value)
{
    half negated = value;
    negated.abele_bits ^= 0x8000;
    return negated;
}

ABELE_CONSTEXPR half operator+(half value)
{
    return value;
}
ABELE_CONSTEXPR half &operator++(half &value)
{
    return value += 1;
}
ABELE_CONSTEXPR half &operator--(half &value)
{
    return value -= 1;
}

ABELE_CONSTEXPR half operator++(half &value, int)
{
    const half before = value;
    ++value;
    return before;
}

ABELE_CONSTEXPR half operator--(half &value, int)
{
    const half before = value;
    --value;
    return before;
}

#endif

/* Nothing defines this: a vertex type that reaches it cannot run. */
extern "C" __attribute__((noreturn)) void abele_marks_fp8();

struct quarter {
    unsigned char abele_bits;

    quarter() = default;
    quarter(float) { abele_marks_fp8(); }
    operator float() const { abele_marks_fp8(); }
};

#endif
