/* All that libabele asks of MPI: the table that libabele_mpi.so exports. See mpi/.
 *
 * Ranks are those of MPI_COMM_WORLD, and no message can meet one of the program's own. A call in which MPI
 * fails ends the job. One thread at a time may use the table. */
#ifndef AB_CLUSTER_TRANSPORT_H
#define AB_CLUSTER_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AB_TRANSPORT_SYMBOL "abele_mpi_transport"
#define AB_TRANSPORT_VERSION 1

typedef struct ab_transport_setup {
    const char *folder;  /* this rank's own, which `abele launch` makes and removes */
    bool shows_all;      /* every rank prints and writes files for itself */
    void (*leave)(void); /* called at exit, while the table still works */
} ab_transport_setup;

typedef struct ab_transport_place {
    size_t rank, ranks;
    size_t sharers; /* ranks that may run on some core of this one's, itself included */
} ab_transport_place;

typedef struct ab_message {
    size_t peer;
    bool is_sent;
    void *data;
    size_t bytes;
} ab_message;

typedef enum ab_combination { AB_SUM, AB_SIGNED_MINIMUM, AB_SIGNED_MAXIMUM } ab_combination;

/* Messages that are set up once, and then sent and received together any number of times. */
typedef struct ab_messages ab_messages;

typedef struct ab_transport {
    uint32_t version;
    ab_transport_place (*join)(const ab_transport_setup *setup);

    /* These two are for agreeing, and never meet the calls after them, which are for data. */

    /* Replaces each value by its greatest on any rank. Returns false, after which the job must end, if some
     * rank has not come within `patience` seconds; 0 is for ever. */
    bool (*maximum)(int64_t *values, size_t count, double patience);

    /* `all` holds a few `bytes` for each rank, of which each fills in its own. */
    void (*gather)(void *all, size_t bytes);

    /* Replaces integers of 4 or 8 bytes by their combination over all ranks. Sums wrap. */
    void (*combine)(void *values, size_t count, size_t size, ab_combination how);

    void (*broadcast)(void *data, size_t bytes, size_t root);

    /* Sends and receives some messages once. Those between two ranks match in order, and may be shorter than
     * the room for them. */
    void (*pass)(const ab_message *messages, size_t count);

    ab_messages *(*prepare)(const ab_message *messages, size_t count);
    void (*start)(ab_messages *messages);
    void (*finish)(ab_messages *messages);
    void (*release)(ab_messages *messages); /* NULL is ignored */
} ab_transport;

#endif
