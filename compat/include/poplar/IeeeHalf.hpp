// A binary16 number on the host. It is computed with as a float, and rounded to nearest when it is stored.
// It saturates, as a graph's halves do.
#ifndef ABELE_POPLAR_IEEE_HALF_HPP
#define ABELE_POPLAR_IEEE_HALF_HPP

#include <abele/float_mode.h>
#include <poplar/Type.hpp>

namespace poplar {

class IeeeHalf {
    template <class T> using IfHalf = abele::compat::If<std::is_same<T, IeeeHalf>::value>;

public:
    IeeeHalf() = default;
    IeeeHalf(double value) { abele_type_convert_saturating(ABELE_HALF, &bits_, ABELE_DOUBLE, &value, 1); }

    static IeeeHalf fromBits(std::uint16_t bits)
    {
        IeeeHalf result;
        result.bits_ = bits;
        return result;
    }

    std::uint16_t bit16() const { return bits_; }

    operator float() const
    {
        float value = 0;
        abele_type_convert(ABELE_FLOAT, &value, ABELE_HALF, &bits_, 1);
        return value;
    }

    IeeeHalf operator-() const { return fromBits(static_cast<std::uint16_t>(bits_ ^ 0x8000U)); }
    IeeeHalf &operator+=(double other) { return *this = static_cast<double>(*this) + other; }
    IeeeHalf &operator-=(double other) { return *this = static_cast<double>(*this) - other; }
    IeeeHalf &operator*=(double other) { return *this = static_cast<double>(*this) * other; }
    IeeeHalf &operator/=(double other) { return *this = static_cast<double>(*this) / other; }

    // Two halves give a half. With any other number the built-in operators apply.
    template <class T, IfHalf<T> = 0> IeeeHalf operator+(T other) const { return IeeeHalf(*this) += other; }
    template <class T, IfHalf<T> = 0> IeeeHalf operator-(T other) const { return IeeeHalf(*this) -= other; }
    template <class T, IfHalf<T> = 0> IeeeHalf operator*(T other) const { return IeeeHalf(*this) *= other; }
    template <class T, IfHalf<T> = 0> IeeeHalf operator/(T other) const { return IeeeHalf(*this) /= other; }

private:
    std::uint16_t bits_ = 0;
};

template <> struct equivalent_device_type<IeeeHalf> : abele::compat::DeviceType<ABELE_HALF> {
};

using Half = IeeeHalf;

} // namespace poplar

#endif
