/* Finds hosts that have made different calls, and so wait for each other.
 *
 * A host that has waited a while tells those that it waits for how long a chain of waiting ranks ends in it.
 * Only in a circle does that length pass the number of ranks. A notice is sent when the last has been
 * answered, so they do not pile up at a busy rank. A second thread could end such a wait, so a host takes no
 * part once two have passed messages. */
#include "mpi_library.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Some seconds' worth, for a thread that has yet to make its first call. */
enum { SPARE_LINKS = 30 };

typedef struct notice {
    uint32_t chain; /* 0 in an answer */
    uint32_t tag, sends;
} notice;

static MPI_Comm ranks;
static int own_rank, rank_count;
static pthread_t first_thread;
static atomic_bool is_watching;
static bool *owes_answer; /* by rank */

void ab_deadlock_watch(MPI_Comm communicator)
{
    ranks = communicator;
    MPI_Comm_rank(ranks, &own_rank);
    MPI_Comm_size(ranks, &rank_count);
    owes_answer = calloc((size_t)rank_count, sizeof *owes_answer);
    if (!owes_answer)
        ab_give_up("there is no memory in which to watch the other ranks");
    first_thread = pthread_self();
    is_watching = true;
}

void ab_deadlock_note_caller(void)
{
    if (is_watching && !pthread_equal(pthread_self(), first_thread))
        is_watching = false;
}

static void send_notice(int peer, notice sent)
{
    MPI_Send(&sent, sizeof sent, MPI_BYTE, peer, AB_NOTICE_TAG, ranks);
}

static bool take_notice(int *peer, notice *taken)
{
    int has_come;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, AB_NOTICE_TAG, ranks, &has_come, &status);
    if (has_come) {
        *peer = status.MPI_SOURCE;
        MPI_Recv(taken, sizeof *taken, MPI_BYTE, *peer, AB_NOTICE_TAG, ranks, MPI_STATUS_IGNORE);
    }
    return has_come;
}

static _Noreturn void end_job(int waiter)
{
    char message[256];
    snprintf(
        message, sizeof message,
        "the ranks are waiting for each other: rank %d waits for rank %d, which waits in another call; every "
        "rank must make the same calls on its engines, and the same collective calls, in the same order",
        waiter, own_rank);
    ab_give_up(message);
}

uint32_t ab_deadlock_check(uint32_t chain, unsigned tag, const ab_dealings *with)
{
    if (!is_watching)
        return 0;
    /* What came before a wait's first check may tell of a wait that is over. */
    const bool is_fresh = chain > 0;
    chain += !is_fresh;
    int peer;
    for (notice theirs; take_notice(&peer, &theirs);) {
        if (theirs.chain == 0) {
            owes_answer[peer] = false;
            continue;
        }
        send_notice(peer, (notice){0});
        const bool may_be_under_way =
            theirs.tag == tag && with[peer].is_awaited && (theirs.sends || with[peer].sends);
        if (is_fresh && !may_be_under_way && theirs.chain >= chain)
            chain = theirs.chain + 1;
        if (chain > (uint32_t)rank_count + SPARE_LINKS)
            end_job(peer);
    }
    for (peer = 0; peer < rank_count; peer++)
        if (with[peer].is_awaited && !owes_answer[peer]) {
            send_notice(peer, (notice){chain, tag, with[peer].sends});
            owes_answer[peer] = true;
        }
    return chain;
}

void ab_deadlock_stop(void)
{
    int peer;
    for (notice theirs; owes_answer && take_notice(&peer, &theirs);)
        continue;
}
