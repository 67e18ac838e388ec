/* The builtins that read and write a tile's control registers. */
#ifndef ABELE_CODELET_BUILTINS_REGISTERS_H
#define ABELE_CODELET_BUILTINS_REGISTERS_H

#include <abele_codelet/builtins/define.h>
#include <abele_codelet/context.h>

ABELE_BUILTIN unsigned __builtin_ipu_get_tile_id(void)
{
    return abele_tile_context.tile % abele_tile_context.tiles_per_ipu;
}

ABELE_BUILTIN unsigned __builtin_ipu_get_worker_id(void)
{
    return abele_worker_context;
}

/* ---- The cycle counter ---- */

/* Check mode knows this by name, and does not watch it read the library's memory. */
__attribute__((noinline, unused)) static uint64_t abele_read_cycles(void)
{
    const abele_backend *backend = abele_tile_context.backend;
    return abele_clock_context = backend->read_cycles(backend, abele_tile_context.tile);
}

ABELE_BUILTIN unsigned __builtin_ipu_get_scount_l(void)
{
    return (unsigned)abele_read_cycles();
}

ABELE_BUILTIN unsigned __builtin_ipu_get_scount_u(void)
{
    return (unsigned)(abele_read_cycles() >> 32);
}

/* ---- Registers by number ---- */

/* The low byte of each index in arch/gc_tile_defines.h, and the bit of FP_CLR that zeroes the accumulators.
 */
enum { ABELE_WSR = 1, ABELE_FP_CLR = 1, ABELE_TAS = 8, ABELE_FP_CLR_ZAACC = 8 };

/* Any register but those below needs the hardware. Nothing defines these symbols. */
#define ABELE_HARDWARE(Result, name, ...)                                                                    \
    __attribute__((overloadable)) Result __builtin_ipu_##name(__VA_ARGS__) __asm__("__builtin_ipu_" #name);
ABELE_HARDWARE(unsigned, get, int)
ABELE_HARDWARE(unsigned, uget, int)
ABELE_HARDWARE(float, ugetf, int)
#undef ABELE_HARDWARE

#define ABELE_REGISTER_IS(number) __attribute__((enable_if((index & 0xff) == (number), "")))

ABELE_OVERLOAD unsigned __builtin_ipu_get(int index) ABELE_REGISTER_IS(ABELE_WSR)
{
    (void)index;
    return abele_worker_context;
}

ABELE_OVERLOAD float __builtin_ipu_ugetf(int index) ABELE_REGISTER_IS(ABELE_TAS)
{
    (void)index;
    return abele_accumulators.scale;
}

ABELE_OVERLOAD unsigned __builtin_ipu_uget(int index) ABELE_REGISTER_IS(ABELE_TAS)
{
    (void)index;
    return ABELE_BITS_AS(unsigned, abele_accumulators.scale);
}

/* The other bits of FP_CLR clear flags that nothing here sets. */
ABELE_BUILTIN void abele_put_upper(unsigned bits, int index)
{
    if ((index & 0xff) == ABELE_TAS)
        abele_accumulators.scale = ABELE_BITS_AS(float, bits);
    else if (bits & ABELE_FP_CLR_ZAACC)
        __builtin_memset(abele_accumulators.pairs, 0, sizeof abele_accumulators.pairs);
}

#define ABELE_PUT(name, T)                                                                                   \
    __attribute__((overloadable)) void __builtin_ipu_##name(T, int) __asm__("__builtin_ipu_" #name);         \
    ABELE_OVERLOAD void __builtin_ipu_##name(T value, int index)                                             \
        __attribute__((enable_if((index & 0xff) == ABELE_TAS || (index & 0xff) == ABELE_FP_CLR, "")))        \
    {                                                                                                        \
        abele_put_upper(ABELE_BITS_AS(unsigned, value), index);                                              \
    }
ABELE_PUT(uput, int)
ABELE_PUT(uput, unsigned)
ABELE_PUT(uput, float)
ABELE_PUT(uputf, float)
#undef ABELE_PUT
#undef ABELE_REGISTER_IS

#endif
