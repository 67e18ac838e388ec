/* The variables of an executable in host memory, each one contiguous array whatever its tile mapping.
 *
 * All replicas have the same layout, so plans hold offsets from the start of a replica and serve them all. */
#ifndef AB_RUNTIME_STORAGE_H
#define AB_RUNTIME_STORAGE_H

#include "base/pages.h"
#include "executable/executable.h"

typedef struct ab_storage {
    const abele_executable *executable;
    char *pages;
    size_t replica_bytes;
    size_t *offsets; /* of each variable; multiples of 64 */
} ab_storage;

/* Fails with ABELE_ERROR_MEMORY, naming the largest variable. Either way it must be freed. */
bool ab_storage_create(ab_storage *storage, const abele_executable *executable, ab_page_use use);
void ab_storage_free(ab_storage *storage);

/* Gives every variable of every replica its value at load. */
void ab_storage_reset(ab_storage *storage);

static inline char *ab_storage_replica(const ab_storage *storage, size_t replica)
{
    return storage->pages + replica * storage->replica_bytes;
}

#endif
