/* What the second form of a vertex type calls to obey the floating-point mode. abele-ir puts in the calls. */
#ifndef ABELE_CODELET_MODE_H
#define ABELE_CODELET_MODE_H

#include <abele_codelet/random_bits.h>

/* As abele/float_mode.h has them. */
enum {
    ABELE_MODE_INVALID = 1,
    ABELE_MODE_DIVISION = 2,
    ABELE_MODE_OVERFLOW = 4,
    ABELE_MODE_STOCHASTIC = 8,
    ABELE_MODE_NAN_ON_OVERFLOW = 16,
    ABELE_MODE_SATURATE = 32,
    ABELE_MODE_LINE_SHIFT = 3
};

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((weak, visibility("hidden"))) __thread uint32_t abele_mode_context, abele_fault_context;

#define ABELE_MODE_CALL __attribute__((weak, visibility("hidden"), always_inline, nodebug))

/* The number to narrow to half in place of `x`. */
ABELE_MODE_CALL double abele_mode_round(double x)
{
    const double size = __builtin_fabs(x);
    if (abele_mode_context & ABELE_MODE_STOCHASTIC && size < 65536) {
        const double normal = size < 0x1p-14 ? 0x1p-14 : size;
        const uint64_t unit = __builtin_bit_cast(uint64_t, normal) & 0x7ff0000000000000U;
        const double spacing = __builtin_bit_cast(double, unit) * 0x1p-10;
        const double chance = (double)(uint32_t)(abele_random_bits() >> 32) * 0x1p-32;
        return __builtin_copysign((double)(int32_t)(size / spacing + chance) * spacing, x);
    }
    return x;
}

/* The same, for what that has given. */
ABELE_MODE_CALL double abele_mode_limit(double x)
{
    const bool overflows = __builtin_fabs(x) >= 65520 && __builtin_isfinite(x);
    if (!overflows)
        return x;
    return abele_mode_context & ABELE_MODE_NAN_ON_OVERFLOW ? __builtin_nan("")
           : abele_mode_context & ABELE_MODE_SATURATE      ? __builtin_copysign(65504, x)
                                                           : x;
}

#ifdef ABELE_MODE_TRAPS
/* After an operation on `a` and `b`, which has a pole where `divisor` is zero. */
ABELE_MODE_CALL void abele_mode_watch(double result, double a, double b, double divisor, uint32_t line)
{
    if (__builtin_expect(__builtin_isfinite(result), 1) || abele_fault_context)
        return;
    const uint32_t trap = __builtin_isnan(result)
                              ? (__builtin_isnan(a) || __builtin_isnan(b) ? 0 : ABELE_MODE_INVALID)
                          : !__builtin_isfinite(a) || !__builtin_isfinite(b) ? 0
                          : divisor == 0                                     ? ABELE_MODE_DIVISION
                                                                             : ABELE_MODE_OVERFLOW;
    if (trap & abele_mode_context)
        abele_fault_context = line << ABELE_MODE_LINE_SHIFT | trap;
}
#endif

/* Around compute(). */
static inline void abele_mode_enter(const uint32_t *mode)
{
    abele_mode_context = *mode;
}

static inline bool abele_mode_leave(uint32_t *fault, bool result)
{
#ifdef ABELE_MODE_TRAPS
    if (abele_fault_context && !*fault)
        *fault = abele_fault_context;
    abele_fault_context = 0;
#endif
    (void)fault;
    return result;
}

#undef ABELE_MODE_CALL

#ifdef __cplusplus
}
#endif

#endif
