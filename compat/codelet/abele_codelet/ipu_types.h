/* The IPU's arithmetic types, by the names that codelets use. */
#ifndef ABELE_CODELET_IPU_TYPES_H
#define ABELE_CODELET_IPU_TYPES_H

#include <abele_codelet/types.h>

typedef abele_half half;
typedef abele_half2 half2;
typedef abele_half4 half4;
typedef abele_half8 half8;
typedef abele_float2 float2;
typedef abele_float4 float4;
typedef abele_char2 char2;
typedef abele_char4 char4;
typedef abele_uchar2 uchar2;
typedef abele_uchar4 uchar4;
typedef abele_short2 short2;
typedef abele_short4 short4;
typedef abele_ushort2 ushort2;
typedef abele_ushort4 ushort4;
typedef abele_int2 int2;
typedef abele_int4 int4;
typedef abele_uint2 uint2;
typedef abele_uint4 uint4;
typedef abele_int2 long2;
typedef abele_int4 long4;
typedef abele_longlong2 longlong2;
typedef abele_longlong4 longlong4;

/* The count of a loop that an IPU can run in hardware. */
typedef unsigned short rptsize_t;

#ifdef __cplusplus

/* Nothing defines this: a vertex type that reaches it cannot run. */
extern "C" __attribute__((noreturn)) void abele_marks_fp8();

/* FP8, which has no arithmetic. poplar/QuarterFloat.hpp converts it. */
struct quarter {
    unsigned char abele_bits;

    quarter() = default;
    quarter(float) { abele_marks_fp8(); }
    operator float() const { abele_marks_fp8(); }
};

namespace abele_codelet {
template <int Lanes> struct alignas(Lanes) quarters {
    quarter abele_lanes[Lanes];

    quarter &operator[](int lane) { return abele_lanes[lane]; }
    const quarter &operator[](int lane) const { return abele_lanes[lane]; }
};
} // namespace abele_codelet

typedef abele_codelet::quarters<2> quarter2;
typedef abele_codelet::quarters<4> quarter4;
typedef abele_codelet::quarters<8> quarter8;

#ifdef __POPC__
constexpr abele_half operator""_h(long double value)
{
    return static_cast<abele_half>(value);
}
#endif

#ifdef __IPU__
#include <limits>
#endif

#endif

#endif
