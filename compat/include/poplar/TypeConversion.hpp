// Converting between host numbers and the bytes of tensors.
#ifndef ABELE_POPLAR_TYPE_CONVERSION_HPP
#define ABELE_POPLAR_TYPE_CONVERSION_HPP

#include <abele/float_mode.h>
#include <abele/poplar.h>
#include <abele/quarter.h>
#include <poplar/ArrayRef.hpp>
#include <poplar/Quarter.hpp>
#include <poplar/Target.hpp>
#include <poplar/detail/arguments.hpp>
#include <poplar/detail/check.hpp>

namespace poplar {

// Callers may name the element type of the container, hence the first parameter of these two.
template <class = void, class Container, class T = abele::compat::ElementOf<const Container>>
void convertToDeviceType(const Type &type, const Container &from, void *to)
{
    abele::compat::check(abele_type_convert_saturating(type.toAbele(), to, abele::compat::typeOf<T>(),
                                                       from.data(), from.size()));
}

template <class = void, class Container, class T = abele::compat::ElementOf<Container>>
void convertFromDeviceType(const Type &type, const void *from, Container &&to)
{
    abele::compat::check(
        abele_type_convert(abele::compat::typeOf<T>(), to.data(), type.toAbele(), from, to.size()));
}

// The metadata matters only if `type` is QUARTER. A value that is too large for that becomes a NaN, or else
// the largest that there is.
template <class = void, class Container, class T = abele::compat::ElementOf<const Container>>
void convertToDeviceType(const Type &type, const QuarterMetadata &metadata, const Container &from, void *to,
                         bool nanOnOverflow = true)
{
    if (type != QUARTER)
        return convertToDeviceType(type, from, to);
    abele::compat::check(abele_quarter_encode(to, metadata.getBinary(), !nanOnOverflow,
                                              abele::compat::typeOf<T>(), from.data(), from.size()));
}

template <class = void, class Container, class T = abele::compat::ElementOf<Container>>
void convertFromDeviceType(const Type &type, const QuarterMetadata &metadata, const void *from,
                           Container &&to)
{
    if (type != QUARTER)
        return convertFromDeviceType(type, from, to);
    abele::compat::check(
        abele_quarter_decode(abele::compat::typeOf<T>(), to.data(), metadata.getBinary(), from, to.size()));
}

enum class CostMetric { MEAN_SQUARE_ERROR };
ABELE_PRINTABLE_ENUM(CostMetric, "MEAN_SQUARE_ERROR")

// See abele_quarter_choose_scale.
template <class = void, class Container, class T = abele::compat::ElementOf<const Container>>
QuarterMetadata calculateMetadataForConversion(const Type &type, const Container &values,
                                               QuarterMetadata::Format format,
                                               CostMetric = CostMetric::MEAN_SQUARE_ERROR)
{
    if (type != QUARTER)
        throw type_error("calculateMetadataForConversion: only QUARTER has metadata, and not " +
                         type.toString());
    std::uint8_t metadata = QuarterMetadata(format, 0).getBinary();
    abele::compat::check(
        abele_quarter_choose_scale(&metadata, abele::compat::typeOf<T>(), values.data(), values.size()));
    return QuarterMetadata(metadata);
}

inline void copyFloatToDeviceHalf(const Target &, const float *from, void *to, std::size_t count)
{
    abele::compat::check(abele_type_convert_saturating(ABELE_HALF, to, ABELE_FLOAT, from, count));
}

inline void copyDoubleToDeviceHalf(const Target &, const double *from, void *to, std::size_t count)
{
    abele::compat::check(abele_type_convert_saturating(ABELE_HALF, to, ABELE_DOUBLE, from, count));
}

inline void copyDeviceHalfToFloat(const Target &, const void *from, float *to, std::size_t count)
{
    abele::compat::check(abele_type_convert(ABELE_FLOAT, to, ABELE_HALF, from, count));
}

inline void copyDeviceHalfToDouble(const Target &, const void *from, double *to, std::size_t count)
{
    abele::compat::check(abele_type_convert(ABELE_DOUBLE, to, ABELE_HALF, from, count));
}

} // namespace poplar

#endif
