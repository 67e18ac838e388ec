/* The builtins that convert between quarters and halves, by the worker's setQuarterConfig. */
#ifndef ABELE_CODELET_BUILTINS_QUARTERS_HPP
#define ABELE_CODELET_BUILTINS_QUARTERS_HPP

#include <abele_codelet/builtins/define.h>
#include <abele_codelet/quarter.hpp>

namespace abele_codelet {

template <class Halves, int Lanes> inline Halves widen_quarters(quarters<Lanes> from)
{
    Halves to = {};
    for (int i = 0; i < Lanes; i++)
        to[i] = poplar::toHalf(from[i], getQuarterConfig());
    return to;
}

template <int Lanes, class Halves> inline quarters<Lanes> narrow_halves(Halves from)
{
    const quarter_metadata config = getQuarterConfig();
    const double factor = __builtin_bit_cast(double, (uint64_t)(1023 + config.scale) << 52);
    quarters<Lanes> to;
    for (int i = 0; i < Lanes; i++)
        to[i] = encode((double)from[i] * factor, poplar::packMetadata({config.fmt, 0}), true);
    return to;
}

} // namespace abele_codelet

ABELE_BUILTIN abele_half2 __builtin_ipu_f8v2tof16(abele_codelet::quarters<2> from)
{
    return abele_codelet::widen_quarters<abele_half2>(from);
}

ABELE_BUILTIN abele_half4 __builtin_ipu_f8v4tof16(abele_codelet::quarters<4> from)
{
    return abele_codelet::widen_quarters<abele_half4>(from);
}

ABELE_BUILTIN abele_codelet::quarters<2> __builtin_ipu_f16v2tof8(abele_half2 from)
{
    return abele_codelet::narrow_halves<2>(from);
}

ABELE_BUILTIN abele_codelet::quarters<8> __builtin_ipu_f16v8tof8(abele_half8 from)
{
    return abele_codelet::narrow_halves<8>(from);
}

#endif
