/* All that libabele asks of MPI: the table that libabele_mpi.so exports. See mpi/.
 *
 * Ranks are those of MPI_COMM_WORLD, and no message can meet one of the program's own. A call in which MPI
 * fails ends the job. Any thread may pass messages. */
#ifndef AB_CLUSTER_TRANSPORT_H
#define AB_CLUSTER_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AB_TRANSPORT_SYMBOL "abele_mpi_transport"
#define AB_TRANSPORT_VERSION 3

/* Tags are below this. */
#define AB_TRANSPORT_TAGS 32000U

typedef struct ab_transport_setup {
    bool has_all_hosts;    /* every rank runs the program, which may then use MPI itself */
    void (*leave)(void);   /* called at exit, after the program's destructors */
    const char *pool_name; /* of threads that run none of the program's host code */
} ab_transport_setup;

typedef struct ab_transport_place {
    size_t rank, ranks;
    size_t local_rank; /* among those on this machine */
    size_t sharers;    /* ranks that may run on some core of this one's, itself included */
} ab_transport_place;

typedef struct ab_message {
    size_t peer;
    bool is_sent;
    void *data;
    size_t bytes;
} ab_message;

typedef struct ab_transport {
    uint32_t version;

    /* Has the process make a call between its constructors and `main`; or if it `is_early`, and they have not
     * begun, before the constructors of the program's own file. Returns false if `main` has begun. */
    bool (*before_main)(void (*call)(void), bool is_early);

    ab_transport_place (*join)(const ab_transport_setup *setup);

    /* Sends and receives some messages. Those of one tag between two ranks match in order. Returns false,
     * and sets `*gone`, if it would wait for ever for a rank that has left. A caller that `is_idle` expects
     * a long wait, and sleeps sooner. */
    bool (*pass)(const ab_message *messages, size_t count, unsigned tag, bool is_idle, size_t *gone);

    /* Stops the other threads that pass messages, and ends MPI together with the other ranks. `all` holds a
     * few `bytes` for each rank, of which each fills in its own. Returns false, with MPI still going, if some
     * rank has not come within `patience` seconds; 0 is for ever. */
    bool (*leave)(void *all, size_t bytes, double patience);
} ab_transport;

#endif
