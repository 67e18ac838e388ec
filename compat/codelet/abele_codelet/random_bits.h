/* A worker's generator, for the random builtins and stochastic rounding. */
#ifndef ABELE_CODELET_RANDOM_BITS_H
#define ABELE_CODELET_RANDOM_BITS_H

#include <abele_codelet/context.h>

static inline uint64_t abele_scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return bits ^ bits >> 32;
}

/* Hashes a worker's four words of state with its tile and number, and counts in the first two, so that any
 * state is a good seed. */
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

#endif
