/* This process's part in a job that `abele launch` started, and its messages to the other ranks.
 *
 * Rank 0 runs the program. The others are workers, or with --all-ranks hosts that run it too. */
#ifndef AB_CLUSTER_WORLD_H
#define AB_CLUSTER_WORLD_H

#include "cluster/transport.h"

/* What one rank has sent in exchanges. */
typedef struct ab_sent {
    uint64_t exchanges, messages, bytes, largest_message, most_neighbours, waiting_ns, bytes_received;
} ab_sent;

typedef struct ab_world {
    size_t rank, ranks;
    size_t local_rank; /* among those on this machine */
    size_t threads;    /* this rank's fair share of its cores */
    bool has_all_hosts;
    size_t replicas, ipus_per_replica; /* as `abele launch` was told, or 0 */
} ab_world;

/* NULL unless the process has joined a job and has yet to leave. A forked child has not joined. */
const ab_world *ab_world_get(void);

/* `chosen`, unless that is 0 in a launched process: then this rank's share of its cores. */
size_t ab_world_threads(size_t chosen);

/* For membership.c. A worker is a rank that runs no program. */
void ab_world_enter(ab_world joined, const ab_transport *by, bool as_worker);
void ab_world_leave(void);

/* The same for the thread that ends the process. Any other stops for good at its next message. */
void ab_world_exit(void);

/* Ends the job, with these as this rank's last words. */
_Noreturn void ab_world_end(const char *format, ...) __attribute__((format(printf, 1, 2)));

void ab_world_count(ab_sent exchange);
ab_sent ab_world_sent(void);

/* ---- Messages. To wait for a rank that has exited ends the job. ---- */

enum {
    AB_TAG_JOB,     /* rank 0 gives a worker the tag of a new engine, or this one to dismiss it */
    AB_TAG_CALLS,   /* rank 0 tells the other hosts what it does with its engines */
    AB_TAG_LETTERS, /* see letters.h */
    AB_TAG_ENGINES  /* each engine has one of its own, from here on */
};

void ab_pass(const ab_message *messages, size_t count, unsigned tag);
void ab_send(size_t peer, unsigned tag, const void *data, size_t bytes);
void ab_receive(size_t peer, unsigned tag, void *data, size_t bytes);

/* The same, for a message that waits for a host, which may take any time. */
void ab_receive_idly(size_t peer, unsigned tag, void *data, size_t bytes);

/* For bytes whose number the receiver does not know. It frees them; a zero follows them. */
void ab_send_sized(size_t peer, unsigned tag, const void *data, size_t bytes);
void *ab_receive_sized(size_t peer, unsigned tag, size_t *bytes);

#endif
