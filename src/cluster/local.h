/* The executable that one rank gives to its host back end.
 *
 * It has the variables of the whole one, and two more in which messages are packed, but only this rank's
 * replicas, initial values, vertices and moves. Its steps are a plain list, with no control flow. */
#ifndef AB_CLUSTER_LOCAL_H
#define AB_CLUSTER_LOCAL_H

#include "cluster/owners.h"
#include "runtime/storage.h"

typedef struct ab_local {
    abele_executable executable; /* it borrows from the whole one */
    AB_ARRAY(size_t) origins;    /* for each step, the whole executable's that it serves */
    const ab_owners *owners;
    size_t member;
    uint32_t outbox, inbox; /* variables of bytes, which moves address in elements of their own size */
} ab_local;

void ab_local_init(ab_local *local, const ab_owners *owners, size_t member, size_t replicas);

/* A zeroed one may be freed too. */
void ab_local_free(ab_local *local);

/* Each returns the index of a new step, which is named after `origin` and has a copy of the list. */
size_t ab_local_add_copy(ab_local *local, const ab_step *origin, abele_type type, const ab_move *moves,
                         size_t count);
size_t ab_local_add_set(ab_local *local, const ab_step *origin, const ab_vertex *vertices, size_t count);
size_t ab_local_add_kernel(ab_local *local, const ab_step *origin, const ab_kernel_step *kernel);

/* Commits the memory that this rank owns, and asks for huge pages wherever it will touch nearly all of them.
 * Fails with ABELE_ERROR_MEMORY. */
bool ab_local_commit(const ab_local *local, const ab_storage *storage);

#endif
