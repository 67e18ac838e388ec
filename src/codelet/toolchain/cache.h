/* The per-user cache of compiled codelets: one file for each key, replaced atomically, so that threads and
 * processes need no lock. The cache never causes an error; a missing, damaged or unwritable entry is a miss.
 */
#ifndef AB_CODELET_TOOLCHAIN_CACHE_H
#define AB_CODELET_TOOLCHAIN_CACHE_H

#include "codelet/words.h"

/* A running 128-bit hash. Start it zeroed. */
typedef struct ab_digest {
    uint64_t high, low;
} ab_digest;

void ab_digest_add(ab_digest *digest, const void *data, size_t size);
void ab_digest_add_string(ab_digest *digest, const char *text);
void ab_digest_add_words(ab_digest *digest, const ab_words *words);
void ab_digest_archive(ab_archive *archive, ab_digest *digest);

static inline bool ab_digest_equal(ab_digest a, ab_digest b)
{
    return a.high == b.high && a.low == b.low;
}

/* Writes or reads one entry, as archive.h describes. */
typedef void ab_cache_format(ab_archive *archive, void *entry);

/* Fills `entry`, of `size` bytes, from the arena. On a miss it is left zeroed. */
bool ab_cache_get(ab_digest key, ab_cache_format *format, void *entry, size_t size, ab_arena *arena);
void ab_cache_put(ab_digest key, ab_cache_format *format, void *entry);

#endif
