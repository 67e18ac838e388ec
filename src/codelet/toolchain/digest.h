/* Hashes that stand for their contents, such as the keys of the cache. */
#ifndef AB_CODELET_TOOLCHAIN_DIGEST_H
#define AB_CODELET_TOOLCHAIN_DIGEST_H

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

#endif
