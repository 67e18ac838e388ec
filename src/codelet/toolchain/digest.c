#include "codelet/toolchain/digest.h"

#include <string.h>
#include <xxhash.h>

void ab_digest_add(ab_digest *digest, const void *data, size_t size)
{
    const XXH128_hash_t part = XXH3_128bits(data, size);
    const uint64_t chain[] = {digest->high, digest->low, part.high64, part.low64};
    const XXH128_hash_t whole = XXH3_128bits(chain, sizeof chain);
    *digest = (ab_digest){whole.high64, whole.low64};
}

void ab_digest_add_string(ab_digest *digest, const char *text)
{
    ab_digest_add(digest, text, strlen(text));
}

void ab_digest_add_words(ab_digest *digest, const ab_words *words)
{
    ab_digest_add(digest, &words->count, sizeof words->count);
    for (size_t i = 0; i < words->count; i++)
        ab_digest_add_string(digest, words->items[i]);
}

void ab_digest_archive(ab_archive *archive, ab_digest *digest)
{
    AB_ARCHIVE(archive, digest->high, UINT64_MAX);
    AB_ARCHIVE(archive, digest->low, UINT64_MAX);
}
