/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011):
 * a keyed permutation of 128-bit counters. */
#ifndef AB_OPS_RANDOM_PHILOX_H
#define AB_OPS_RANDOM_PHILOX_H

#include <stddef.h>
#include <stdint.h>

#define AB_PHILOX_LANES ((size_t)64)
#define AB_PHILOX_WORDS (4 * AB_PHILOX_LANES)

/* words[w * AB_PHILOX_LANES + lane] is word w of the result for the counter whose upper half is `stream` and
 * whose lower half is `batch` * AB_PHILOX_LANES + lane. */
void ab_philox(uint64_t key, uint64_t stream, uint64_t batch, uint32_t words[AB_PHILOX_WORDS]);

#endif
