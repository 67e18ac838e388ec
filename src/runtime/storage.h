/* The variables of an executable in host memory, and the one definition of where an element is stored.
 *
 * A variable's elements lie in order from the start of its home (ab_variable_home), whatever their tiles. All
 * replicas have the same layout, so plans hold offsets from the start of a replica and serve them all. */
#ifndef AB_RUNTIME_STORAGE_H
#define AB_RUNTIME_STORAGE_H

#include "base/pages.h"
#include "executable/executable.h"
#include "runtime/copy.h"
#include "runtime/pool.h"

typedef struct ab_storage {
    const abele_executable *executable;
    char *pages;
    size_t replica_bytes;
    size_t *offsets; /* of each variable; multiples of 64 */
} ab_storage;

/* Fails with ABELE_ERROR_MEMORY, naming the largest variable. Either way it must be freed. */
bool ab_storage_create(ab_storage *storage, const abele_executable *executable, ab_page_use use);
void ab_storage_free(ab_storage *storage);

/* Gives every resident variable of every replica its value at load. The pages of a large one are first
 * touched by the pool's threads, in the shares in which they take a step's work, so that each share lies in
 * the memory nearest to its thread. Those of a variable with no value wait for whichever thread writes them.
 */
void ab_storage_reset(ab_storage *storage, ab_pool *pool);

/* Makes the replicas' indices count from `first`, rather than from 0 as they do after a reset. */
void ab_storage_number_replicas(const ab_storage *storage, size_t first);

static inline char *ab_storage_replica(const ab_storage *storage, size_t replica)
{
    return storage->pages + replica * storage->replica_bytes;
}

/* In bytes from the start of a replica. For a variable that is not stored, nothing may be touched there. */
static inline size_t ab_storage_offset(const ab_storage *storage, ab_element element)
{
    return storage->offsets[element.variable] +
           (size_t)element.offset *
               abele_type_size(storage->executable->variables.items[element.variable].type);
}

static inline void *ab_storage_address(const ab_storage *storage, size_t replica, ab_element element)
{
    return ab_storage_replica(storage, replica) + ab_storage_offset(storage, element);
}

/* Copies whose base on the storage's side is the start of a replica. These go between a block's
 * elements and its places, which count from byte `places` of other memory. */
ab_copy ab_storage_plan_gather(const ab_storage *storage, ab_copy_shapes *shapes, const ab_block *block,
                               size_t places);
ab_copy ab_storage_plan_scatter(const ab_storage *storage, ab_copy_shapes *shapes, const ab_block *block,
                                size_t places);

/* The elements are of `size` bytes. */
ab_copy ab_storage_plan_move(const ab_storage *storage, ab_copy_shapes *shapes, const ab_move *move,
                             size_t size);

#endif
