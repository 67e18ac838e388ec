/* libabele_mpi.so: all of Abele that touches MPI. `abele launch` preloads it, and libabele finds the table of
 * src/cluster/transport.h in it. It does not link libabele.
 *
 *   start.c     lets a worker serve in place of `main`
 *   lifetime.c  starts MPI, in place of the program's own calls
 *   messages.c  passes messages, and ends MPI
 *   deadlock.c  ends a job whose hosts wait for each other
 *   threads.c   tells whether another thread could end such a wait
 */
#ifndef AB_MPI_LIBRARY_H
#define AB_MPI_LIBRARY_H

#include "cluster/transport.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AB_EXPORTED __attribute__((visibility("default")))

bool ab_before_main(void (*call)(void), bool is_early);

/* `is_crowded` if the rank shares its cores, so that waiting had better not spin. */
void ab_messages_begin(bool is_crowded, bool has_all_hosts);

/* The transport's `pass` and `leave`. */
bool ab_messages_pass(const ab_message *messages, size_t count, unsigned tag, bool is_idle, size_t *gone);
bool ab_messages_leave(void *all, size_t bytes, double patience);

enum { AB_FAREWELL_TAG = AB_TRANSPORT_TAGS, AB_NOTICE_TAG };

/* What a wait has to do with one other rank. */
typedef struct ab_dealings {
    bool is_awaited; /* some message to or from it has yet to pass */
    bool sends;
} ab_dealings;

/* A thread's wait, for as long as none of its messages pass. Begin with it zeroed, but for the `tag`. */
typedef struct ab_wait {
    unsigned tag;
    uint64_t number; /* no other wait of this process has it */
    size_t pending;  /* transfers */
    bool is_alone;   /* no other thread could make a call */

    /* The longest line of waits that is known to end in this one; and the same of waits that are alone. */
    uint32_t chain, sure_chain;
} ab_wait;

void ab_deadlock_watch(MPI_Comm communicator);

/* To be called now and then in a wait, with dealings for each rank. Ends the job if the wait can never end.
 */
void ab_deadlock_check(ab_wait *wait, size_t pending, const ab_dealings *with);

/* Takes the last notices, once all ranks are leaving. */
void ab_deadlock_stop(void);

/* PMPI_Init_thread, with MPI_THREAD_MULTIPLE. */
int ab_start_mpi(int *argc, char ***argv, int *provided);

void ab_threads_note_pool(const char *name);

/* After that: whether it is sure that no other thread runs the program's host code. */
bool ab_is_only_thread(void);

/* Ends the process with an error message. */
static inline _Noreturn void ab_give_up(const char *message)
{
    fflush(NULL);
    fprintf(stderr, "abele: error: %s\n", message);
    _exit(EXIT_FAILURE);
}

#endif
