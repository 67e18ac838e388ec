/* This process's part in a job that `abele launch` started.
 *
 * Every rank runs the same host code, so all make the same calls on their engines in the same order. Each
 * such call begins by checking that, which turns what would be a hang into a message. */
#ifndef AB_CLUSTER_WORLD_H
#define AB_CLUSTER_WORLD_H

#include "cluster/transport.h"

/* What one rank has sent in exchanges. */
typedef struct ab_sent {
    uint64_t exchanges, messages, bytes, largest_message, most_neighbours, waiting_ns;
} ab_sent;

typedef struct ab_world {
    const ab_transport *transport;
    size_t rank, ranks;
    size_t threads; /* this rank's fair share of its cores */

    size_t engines;    /* made so far */
    uint64_t position; /* counts what all ranks do alike within a call */
    ab_sent sent;
} ab_world;

/* NULL unless the process was launched. A forked child was not. */
ab_world *ab_world_get(void);

/* For a process under mpirun with no MPI of its own, whose user has probably forgotten `abele launch`. */
void ab_world_warn_if_not_launched(void);

/* Brackets a call that all ranks must make; the words complete "rank 1 ...". Calls may nest. */
void ab_world_enter(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns `succeeded` if all ranks say the same, and else ends the job. A failure has an error record. */
bool ab_world_agree_on(bool succeeded);

void ab_world_leave(void);

/* Ends the job with the error record as this rank's last words. */
_Noreturn void ab_world_fail(void);

#endif
