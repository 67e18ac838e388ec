/* half, with its limits and maths functions. */
#ifndef ABELE_POPLAR_HALF_FLOAT_HPP
#define ABELE_POPLAR_HALF_FLOAT_HPP

#include <abele_codelet/math.hpp>
#include <limits>

namespace std {

template <> struct numeric_limits<half> : numeric_limits<float> {
    static constexpr int digits = 11, digits10 = 3, max_digits10 = 5;
    static constexpr int min_exponent = -13, min_exponent10 = -4, max_exponent = 16, max_exponent10 = 4;

    static ABELE_CONSTEXPR half min() noexcept { return static_cast<half>(1.0F / 16384); }
    static ABELE_CONSTEXPR half max() noexcept { return static_cast<half>(65504.0F); }
    static ABELE_CONSTEXPR half lowest() noexcept { return static_cast<half>(-65504.0F); }
    static ABELE_CONSTEXPR half epsilon() noexcept { return static_cast<half>(1.0F / 1024); }
    static ABELE_CONSTEXPR half round_error() noexcept { return static_cast<half>(0.5F); }
    static ABELE_CONSTEXPR half denorm_min() noexcept { return static_cast<half>(1.0F / 16777216); }
    static ABELE_CONSTEXPR half infinity() noexcept { return static_cast<half>(__builtin_inff()); }
    static ABELE_CONSTEXPR half quiet_NaN() noexcept { return static_cast<half>(__builtin_nanf("")); }
    static ABELE_CONSTEXPR half signaling_NaN() noexcept { return quiet_NaN(); }
};

} // namespace std

#endif
