/* Where the cache is, and keeping it small. The directory may hold other files: only those with the names of
 * entries and of drafts are ever counted or removed. Any of this may run beside other processes, as readers
 * keep a removed file open and a writer whose draft has gone has merely lost an entry. */
#ifndef AB_CODELET_TOOLCHAIN_CACHE_DIRECTORY_H
#define AB_CODELET_TOOLCHAIN_CACHE_DIRECTORY_H

#include "codelet/toolchain/digest.h"

/* For the caller to free. NULL if the user has nowhere to keep a cache. */
char *ab_cache_directory(void);

/* For the caller to free. */
char *ab_cache_entry_path(const char *directory, ab_digest key);

/* ABELE_CACHE_LIMIT or its default. If that is no size, it gives the default and fails with
 * ABELE_ERROR_OPTION. */
bool ab_cache_limit(size_t *bytes);

typedef struct ab_cache_usage {
    size_t entries, bytes;
} ab_cache_usage;

/* The calls below fail with ABELE_ERROR_FILE. A directory that does not exist is empty. */

bool ab_cache_measure(const char *directory, ab_cache_usage *usage);

/* Removes the least recently used entries until the rest fit in `limit` bytes, and the drafts of writers that
 * were killed. A limit of 0 removes all of both. */
bool ab_cache_trim(const char *directory, size_t limit);

#endif
