/* Conversions to and from quarter (see ipu_types.h), which has a value only with its metadata. */
#ifndef ABELE_CODELET_QUARTER_HPP
#define ABELE_CODELET_QUARTER_HPP

#include <abele/quarter_bits.h>
#include <abele_codelet/ipu_types.h>

struct quarter_metadata {
    enum format : unsigned char { f152, f143 };

    format fmt;
    signed char scale;
};

namespace abele_codelet {

inline quarter encode(double value, unsigned char metadata, bool nan_on_overflow)
{
    quarter result;
#ifdef ABELE_MODE_ROUNDS
    if (abele_mode_context & ABELE_MODE_STOCHASTIC) {
        const uint64_t noise = abele_random_bits();
        result.abele_bits = abele_quarter_bits(metadata, !nan_on_overflow, value, &noise);
        return result;
    }
#endif
    result.abele_bits = abele_quarter_bits(metadata, !nan_on_overflow, value, nullptr);
    return result;
}

} // namespace abele_codelet

namespace poplar {

using ::quarter;
using ::quarter_metadata;
typedef unsigned char MetadataType;

inline quarter_metadata unpackMetadata(const MetadataType *metadata)
{
    return {*metadata & 0x80 ? quarter_metadata::f143 : quarter_metadata::f152,
            (signed char)abele_quarter_scale(*metadata)};
}

inline MetadataType packMetadata(quarter_metadata metadata)
{
    return (MetadataType)(metadata.fmt << 7 | (metadata.scale & 0x3f));
}

inline float toFloat(quarter element, quarter_metadata metadata)
{
    return abele_quarter_value(packMetadata(metadata), element.abele_bits);
}

inline abele_half toHalf(quarter element, quarter_metadata metadata)
{
    return (abele_half)toFloat(element, metadata);
}

/* Without `nanOnOverflow`, a number that is too large gives the largest quarter. */
inline quarter toQuarter(float value, quarter_metadata metadata, bool nanOnOverflow = true)
{
    return abele_codelet::encode(value, packMetadata(metadata), nanOnOverflow);
}

} // namespace poplar

#ifdef __POPC__

/* The worker's format and scale for the FP8 builtins, which multiply by 2^scale in both directions. */
inline void setQuarterConfig(quarter_metadata config)
{
    abele_accumulators.quarter_config = poplar::packMetadata(config);
}

inline quarter_metadata getQuarterConfig()
{
    const poplar::MetadataType config = (poplar::MetadataType)abele_accumulators.quarter_config;
    return poplar::unpackMetadata(&config);
}

#endif

#endif
