/* Finds hosts that have made different calls, and so wait for each other. No verdict rests on a time.
 *
 * A host that has waited a while sends notices to those that it waits for, and each is answered with the
 * number of the wait that takes it. All that was sent before that wait has then arrived. So a notice that
 * repeats the number shows that its sender cannot go on before that wait is over, unless the receiver has
 * another thread. It also says how long a chain of such waits ends in its sender. Only in a circle does that
 * length pass the number of ranks.
 *
 * A notice is sent when the last has been answered, so they do not pile up at a busy rank. */
#include "mpi_library.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Links beyond a circle. The first is for networks on which notices may overtake data. The second gives other
 * threads some seconds in which to end the wait before anything is said. */
enum { LINKS_TO_END = 10, LINKS_TO_WARN = 30 };

typedef struct notice {
    uint64_t wait;  /* of the rank that is waited for */
    uint32_t chain; /* 0 in an answer */
    uint32_t sure_chain, tag, sends;
} notice;

typedef struct contact {
    bool owes_answer;
    uint64_t wait; /* in its last answer */
} contact;

static MPI_Comm ranks;
static int own_rank, rank_count;
static contact *contacts; /* by rank; NULL unless all are hosts */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for those, and for these */
static uint64_t waits;
static bool has_warned;

void ab_deadlock_watch(MPI_Comm communicator)
{
    ranks = communicator;
    MPI_Comm_rank(ranks, &own_rank);
    MPI_Comm_size(ranks, &rank_count);
    contacts = calloc((size_t)rank_count, sizeof *contacts);
    if (!contacts)
        ab_give_up("there is no memory in which to watch the other ranks");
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

static void judge(const ab_wait *wait, int waiter)
{
    const bool is_sure = wait->sure_chain > (uint32_t)rank_count + LINKS_TO_END;
    if (!is_sure && (has_warned || wait->chain <= (uint32_t)rank_count + LINKS_TO_WARN))
        return;
    char message[256];
    snprintf(
        message, sizeof message,
        "the ranks are waiting for each other: rank %d waits for rank %d, which waits in another call; every "
        "rank must make the same calls on its engines, and the same collective calls, in the same order",
        waiter, own_rank);
    if (is_sure)
        ab_give_up(message);
    fprintf(stderr, "abele: warning: unless another thread is yet to call, %s\n", message);
    has_warned = true;
}

static void answer(ab_wait *wait, int peer, const notice *theirs, const ab_dealings *with)
{
    send_notice(peer, (notice){.wait = wait->number});
    const bool may_be_under_way =
        theirs->tag == wait->tag && with->is_awaited && (theirs->sends || with->sends);
    if (theirs->wait != wait->number || may_be_under_way)
        return;
    if (theirs->chain >= wait->chain)
        wait->chain = theirs->chain + 1;
    if (wait->is_alone && theirs->sure_chain >= wait->sure_chain)
        wait->sure_chain = theirs->sure_chain + 1;
    judge(wait, peer);
}

void ab_deadlock_check(ab_wait *wait, size_t pending, const ab_dealings *with)
{
    if (!contacts)
        return;
    const bool is_alone = ab_is_only_thread();
    pthread_mutex_lock(&lock);
    if (!wait->number || pending != wait->pending || is_alone != wait->is_alone)
        *wait = (ab_wait){wait->tag, ++waits, pending, is_alone, .chain = 1};

    /* A notice may repeat only an answer that came before the dealings were looked at. A second thread may
     * have taken one since, but then this wait adds nothing to a sure chain. */
    for (int peer = 0; peer < rank_count; peer++)
        if (with[peer].is_awaited && !contacts[peer].owes_answer) {
            send_notice(peer, (notice){contacts[peer].wait, wait->chain, wait->sure_chain, wait->tag,
                                       with[peer].sends});
            contacts[peer].owes_answer = true;
        }
    int peer;
    for (notice theirs; take_notice(&peer, &theirs);)
        if (theirs.chain == 0)
            contacts[peer] = (contact){false, theirs.wait};
        else
            answer(wait, peer, &theirs, &with[peer]);
    pthread_mutex_unlock(&lock);
}

void ab_deadlock_stop(void)
{
    int peer;
    for (notice theirs; contacts && take_notice(&peer, &theirs);)
        continue;
}
