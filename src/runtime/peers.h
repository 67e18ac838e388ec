/* What a back end that works with other processes does in place of the code that all back ends share. */
#ifndef AB_RUNTIME_PEERS_H
#define AB_RUNTIME_PEERS_H

#include "runtime/remote_buffer.h"

/* Any of the functions may be NULL. */
typedef struct ab_peers {
    /* If the flows of other processes run some of the job's replicas: those, and the job's number for replica
     * 0 of this one. Collectives go by the job's numbers. */
    ab_replicas elsewhere;
    size_t first_replica;

    /* Runs the work in all of the replicas at once. */
    bool (*run)(ab_backend *self, ab_work *work, ab_replicas replicas);

    /* Offered a collective for the group that begins at replica `first`, with the staging of collective.h.
     * Returns whether it has done it, which for an equality check is to stage every member's input. */
    bool (*collect)(const ab_port *ports, size_t first, char *staging);

    /* Does what ab_remote_copy does, with rows that lie elsewhere than in `memory`. */
    bool (*copy_rows)(const ab_remote_memory *memory, const ab_port *ports, size_t replica, char *staging);
} ab_peers;

#endif
