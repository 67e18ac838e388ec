/* See philox.h. */
#include "ops/random/philox.h"

#include "ops/vector/primitives.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define ROUNDS 10

static const uint64_t multipliers[] = {0xD2511F53, 0xCD9E8D57};
static const uint32_t key_steps[] = {0x9E3779B9, 0xBB67AE85};

static void generate(uint64_t key, uint64_t stream, uint64_t batch, uint32_t *words)
{
    const uint64_t first = batch * AB_PHILOX_LANES;
#pragma omp simd
    for (uint32_t lane = 0; lane < AB_PHILOX_LANES; lane++) {
        uint32_t a = (uint32_t)first + lane, b = (uint32_t)(first >> 32), c = (uint32_t)stream,
                 d = (uint32_t)(stream >> 32);
#pragma GCC unroll 10
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const uint64_t left = multipliers[0] * a, right = multipliers[1] * c;
            a = (uint32_t)(right >> 32) ^ b ^ ((uint32_t)key + round * key_steps[0]);
            b = (uint32_t)right;
            c = (uint32_t)(left >> 32) ^ d ^ ((uint32_t)(key >> 32) + round * key_steps[1]);
            d = (uint32_t)left;
        }
        words[lane] = a;
        words[AB_PHILOX_LANES + lane] = b;
        words[2 * AB_PHILOX_LANES + lane] = c;
        words[3 * AB_PHILOX_LANES + lane] = d;
    }
}

#if defined(__x86_64__)
/* The same in vectors, which compilers fill with shuffles. Here each word has 64 bits, of which `multiply`
 * reads only the lower half, so the upper may hold anything. Even lanes are in one vector and odd lanes in
 * another. */
#define DEFINE_GENERATE(name, instructions, bytes, Bits, multiply)                                           \
    __attribute__((target(instructions))) static void name(uint64_t key, uint64_t stream, uint64_t batch,    \
                                                           uint32_t *words)                                  \
    {                                                                                                        \
        typedef uint64_t wide __attribute__((vector_size(bytes)));                                           \
        const uint64_t first = batch * AB_PHILOX_LANES;                                                      \
        const wide zero = {0}, by_a = zero + multipliers[0], by_c = zero + multipliers[1];                   \
        wide evens;                                                                                          \
        memcpy(&evens, (const uint64_t[]){0, 2, 4, 6, 8, 10, 12, 14}, sizeof evens);                         \
        _Pragma("GCC unroll 2") for (size_t lane = 0; lane < AB_PHILOX_LANES;                                \
                                     lane += sizeof(wide) / sizeof *words)                                   \
        {                                                                                                    \
            wide made[2][4];                                                                                 \
            _Pragma("GCC unroll 2") for (size_t odd = 0; odd < 2; odd++)                                     \
            {                                                                                                \
                wide a = evens + (first + lane + odd), b = zero + (first >> 32), c = zero + stream,          \
                     d = zero + (stream >> 32);                                                              \
                _Pragma("GCC unroll 10") for (uint64_t round = 0; round < ROUNDS; round++)                   \
                {                                                                                            \
                    const wide left = (wide)multiply((Bits)a, (Bits)by_a),                                   \
                               right = (wide)multiply((Bits)c, (Bits)by_c);                                  \
                    a = right >> 32 ^ b ^ (key + round * key_steps[0]);                                      \
                    b = right;                                                                               \
                    c = left >> 32 ^ d ^ ((key >> 32) + round * key_steps[1]);                               \
                    d = left;                                                                                \
                }                                                                                            \
                made[odd][0] = a, made[odd][1] = b, made[odd][2] = c, made[odd][3] = d;                      \
            }                                                                                                \
            _Pragma("GCC unroll 4") for (size_t w = 0; w < 4; w++)                                           \
            {                                                                                                \
                const wide both = (made[0][w] & UINT32_MAX) | made[1][w] << 32;                              \
                memcpy(words + w * AB_PHILOX_LANES + lane, &both, sizeof both);                              \
            }                                                                                                \
        }                                                                                                    \
    }

DEFINE_GENERATE(generate_avx2, "avx2", 32, __m256i, _mm256_mul_epu32)
DEFINE_GENERATE(generate_avx512, "avx512f", 64, __m512i, _mm512_mul_epu32)
#endif

void ab_philox(uint64_t key, uint64_t stream, uint64_t batch, uint32_t words[AB_PHILOX_WORDS])
{
#if defined(__x86_64__)
    const ab_primitives *best = ab_primitive_sets()[0];
    if (best != &ab_portable_primitives) {
        (best == &ab_avx512_primitives ? generate_avx512 : generate_avx2)(key, stream, batch, words);
        return;
    }
#endif
    generate(key, stream, batch, words);
}
