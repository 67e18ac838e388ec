// Rounding for integers that are not negative.
#ifndef ABELE_GCCS_ALGORITHM_HPP
#define ABELE_GCCS_ALGORITHM_HPP

#include <abele/compat/standard.hpp>

namespace gccs {

template <class T, class U> constexpr auto floordiv(T x, U y) -> decltype(x / y)
{
    return x / y;
}

template <class T, class U> constexpr auto ceildiv(T x, U y) -> decltype(x / y)
{
    return x / y + (x % y != 0);
}

template <class T, class U> constexpr auto alignPrev(T x, U multiple) -> decltype(x / multiple)
{
    return x / multiple * multiple;
}

template <class T, class U> constexpr auto alignNext(T x, U multiple) -> decltype(x / multiple)
{
    return ceildiv(x, multiple) * multiple;
}

template <class T> constexpr bool isPowerOf2(T x)
{
    return x > 0 && (x & (x - 1)) == 0;
}

template <class T> constexpr T floorLog2(T x)
{
    return x > 1 ? static_cast<T>(floorLog2(x / 2) + 1) : T(0);
}

template <class T> constexpr T ceilLog2(T x)
{
    return x > 1 ? static_cast<T>(floorLog2(x - 1) + 1) : T(0);
}

// How many of the parts of `total` have ceildiv(total, parts), and how many have one fewer.
template <class T, class U> std::pair<T, T> balancedPartition(T total, U parts)
{
    const T smaller = static_cast<T>(alignNext(total, parts) - total);
    return {static_cast<T>(parts - smaller), smaller};
}

} // namespace gccs

#endif
