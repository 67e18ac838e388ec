// The only part of popfloat that Abele has.
#ifndef ABELE_POPFLOAT_EXPERIMENTAL_CAST_TO_HALF_HPP
#define ABELE_POPFLOAT_EXPERIMENTAL_CAST_TO_HALF_HPP

#include <abele/popfloat.h>
#include <poplar/Graph.hpp>

namespace popfloat {
namespace experimental {

inline uint16_t singleToHalf(float value, bool enNanoo = false)
{
    return abele_popfloat_to_half(value, enNanoo);
}

inline float halfToSingle(uint16_t bits)
{
    float value = 0;
    abele::compat::check(abele_type_convert(ABELE_FLOAT, &value, ABELE_HALF, &bits, 1));
    return value;
}

} // namespace experimental
} // namespace popfloat

#endif
