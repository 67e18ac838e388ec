/* The per-user cache of compiled codelets: one file for each key, replaced atomically, so that threads and
 * processes need no lock. The cache never causes an error; a missing, damaged or unwritable entry is a miss.
 */
#ifndef AB_CODELET_TOOLCHAIN_CACHE_H
#define AB_CODELET_TOOLCHAIN_CACHE_H

#include "codelet/toolchain/digest.h"

/* Writes or reads one entry, as archive.h describes. */
typedef void ab_cache_format(ab_archive *archive, void *entry);

/* Fills `entry`, of `size` bytes, from the arena. On a miss it is left zeroed. */
bool ab_cache_get(ab_digest key, ab_cache_format *format, void *entry, size_t size, ab_arena *arena);
void ab_cache_put(ab_digest key, ab_cache_format *format, void *entry);

#endif
