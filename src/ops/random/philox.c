/* See philox.h. One loop over the lanes is compiled for each instruction set. */
#include "ops/random/philox.h"

#include "ops/vector/primitives.h"

#define ROUNDS 10

static const uint64_t multipliers[] = {0xD2511F53, 0xCD9E8D57};
static const uint32_t key_steps[] = {0x9E3779B9, 0xBB67AE85};

__attribute__((always_inline)) static inline void generate(uint64_t key, uint64_t stream, uint64_t batch,
                                                           uint32_t *words)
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
__attribute__((target("avx2"))) static void generate_avx2(uint64_t key, uint64_t stream, uint64_t batch,
                                                          uint32_t *words)
{
    generate(key, stream, batch, words);
}

__attribute__((target("avx512f,avx512dq"))) static void generate_avx512(uint64_t key, uint64_t stream,
                                                                        uint64_t batch, uint32_t *words)
{
    generate(key, stream, batch, words);
}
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
