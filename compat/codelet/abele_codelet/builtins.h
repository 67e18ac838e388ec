/* The IPU's builtins that mean something on any processor. Abele declares any other __builtin_ipu_ name that
 * a source uses, and refuses the vertex types that reach it. */
#ifndef ABELE_CODELET_BUILTINS_H
#define ABELE_CODELET_BUILTINS_H

#include <stdint.h>

#ifdef __cplusplus
#include <abele_codelet/math.hpp>
#endif

#ifndef __clang__
#define __builtin_assume(condition) abele_assume(sizeof(!(condition)))
static inline void abele_assume(unsigned long unevaluated)
{
    (void)unevaluated;
}
#endif

/* The bytes just before each vertex object, as ab_vertex_header lays them out. */
typedef struct abele_vertex_header {
    const void *origin;
    uint32_t *random_state;
    uint32_t tile, tiles_per_ipu;
} abele_vertex_header;

/* Set before each call of a vertex that reaches them. */
__attribute__((weak, visibility("hidden"))) __thread abele_vertex_header abele_tile_context;
__attribute__((weak, visibility("hidden"))) __thread uint32_t abele_worker_context;

static inline uint64_t abele_scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return bits ^ bits >> 32;
}

/* Hashes a worker's four words of state with its tile and number, and counts in the first two, so that any
 * state is a good seed. Only drawing reads the worker's number, which is how Abele knows who draws. */
static inline uint64_t abele_random_bits(void)
{
    uint32_t *state = abele_tile_context.random_state + 4 * abele_worker_context;
    const uint64_t place = (uint64_t)abele_tile_context.tile << 32 | abele_worker_context;
    const uint64_t key = abele_scramble(((uint64_t)state[3] << 32 | state[2]) + abele_scramble(~place));
    const uint64_t counter = ((uint64_t)state[1] << 32 | state[0]) + 1;
    state[0] = (uint32_t)counter;
    state[1] = (uint32_t)(counter >> 32);
    return abele_scramble(abele_scramble(counter) ^ key);
}

/* Close to a standard normal number: the centred sum of twelve uniform 5-bit numbers, scaled. */
static inline float abele_random_normal(void)
{
    uint64_t bits = abele_random_bits();
    int sum = 0;
    for (int i = 0; i < 12; i++, bits >>= 5)
        sum += (int)(bits & 31);
    return (float)(sum - 186) / 32;
}

static inline unsigned __builtin_ipu_get_tile_id(void)
{
    return abele_tile_context.tile % abele_tile_context.tiles_per_ipu;
}

static inline unsigned __builtin_ipu_urand32(void)
{
    return (unsigned)(abele_random_bits() >> 32);
}
static inline unsigned long long __builtin_ipu_urand64(void)
{
    return abele_random_bits();
}

/* Uniform between -0.5 and 0.5. */
static inline float __builtin_ipu_urand_f32(void)
{
    return ((float)(abele_random_bits() >> 41) + 0.5F) / 8388608 - 0.5F;
}

static inline unsigned __builtin_ipu_popc(unsigned bits)
{
    return (unsigned)__builtin_popcount(bits);
}

/* Only the hardware has these two, but code computes with their results. */
#ifdef __cplusplus
extern "C" {
#endif
unsigned __builtin_ipu_get(unsigned control_register);
unsigned __builtin_ipu_uget(unsigned control_register);
#ifdef __cplusplus
}

#define ABELE_BUILTIN(name, function)                                                                        \
    template <class... T>                                                                                    \
    inline auto __builtin_ipu_##name(const T &...operands)->decltype(ipu::function(operands...))             \
    {                                                                                                        \
        return ipu::function(operands...);                                                                   \
    }
ABELE_BUILTIN(min, fmin)
ABELE_BUILTIN(max, fmax)
ABELE_BUILTIN(exp, exp)
ABELE_BUILTIN(exp2, exp2)
ABELE_BUILTIN(ln, log)
ABELE_BUILTIN(log2, log2)
ABELE_BUILTIN(rsqrt, rsqrt)
ABELE_BUILTIN(sigm, sigmoid)
ABELE_BUILTIN(tanh, tanh)
#undef ABELE_BUILTIN

inline float __builtin_ipu_f16tof32(half value)
{
    return static_cast<float>(value);
}

inline float2 __builtin_ipu_f16v2tof32(half2 value)
{
    return float2{static_cast<float>(value[0]), static_cast<float>(value[1])};
}

inline half __builtin_ipu_urand_f16()
{
    return static_cast<half>(__builtin_ipu_urand_f32());
}
inline float2 __builtin_ipu_f32v2grand()
{
    return float2{abele_random_normal(), abele_random_normal()};
}

inline half2 __builtin_ipu_f16v2grand()
{
    return half2{static_cast<half>(abele_random_normal()), static_cast<half>(abele_random_normal())};
}

#else

#define __builtin_ipu_min __builtin_fminf
#define __builtin_ipu_max __builtin_fmaxf
#define __builtin_ipu_exp __builtin_expf
#define __builtin_ipu_exp2 __builtin_exp2f
#define __builtin_ipu_ln __builtin_logf
#define __builtin_ipu_log2 __builtin_log2f
#define __builtin_ipu_tanh __builtin_tanhf

#endif

#endif
