/* The table that libabele calls. Everything is non-blocking, so that a rank that has to wait long can sleep.
 *
 * A rank that leaves sends each other one a farewell. It stays unread until that rank leaves too, so any
 * thread that has waited a while can probe for it. */
#include "mpi_library.h"

#include "base/clock.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LARGEST_PIECE = 1 << 30, /* MPI counts in an int */
    FEW_REQUESTS = 16,

    /* Nanoseconds. A wait begins by yielding; after that, each sleep is a small part of the wait so far. */
    SPIN_BUSY = 2000000,
    SPIN_IDLE = 100000,
    LONGEST_BUSY_SLEEP = 500000,
    LONGEST_IDLE_SLEEP = 10000000, /* each waking takes the core from a thread that computes */
    SLEEP_DIVISOR = 512,
    CROWDED_SLEEP_DIVISOR = 64,
    PROBE_AFTER = 50000000,

    /* For what a rank sent before its farewell. They are counted, since a process may be held up for any
       time. */
    PROBES_OF_GRACE = 20
};

static MPI_Comm ranks;
static bool is_crowded;

static atomic_uint inside; /* threads that are passing messages */
static atomic_bool is_leaving;

void ab_messages_begin(bool shares_cores, bool has_all_hosts)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
    MPI_Comm_set_errhandler(ranks, MPI_ERRORS_ARE_FATAL);
    is_crowded = shares_cores;
    if (has_all_hosts)
        ab_deadlock_watch(ranks);
}

static void rest(uint64_t waited, bool is_idle)
{
    const uint64_t sleep = waited / (is_crowded ? CROWDED_SLEEP_DIVISOR : SLEEP_DIVISOR),
                   longest = is_idle ? LONGEST_IDLE_SLEEP : LONGEST_BUSY_SLEEP;
    if (waited < (is_idle || is_crowded ? SPIN_IDLE : SPIN_BUSY))
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = (long)(sleep < longest ? sleep : longest)}, NULL);
}

/* For a thread that is inside. The process is about to end. */
static void stop_if_leaving(void)
{
    if (!is_leaving)
        return;
    inside--;
    for (;;)
        pause();
}

typedef struct transfers {
    int count;
    MPI_Request *requests;
    int *peers;
} transfers;

static void start(transfers *self, const ab_message *message, int tag)
{
    for (size_t done = 0; done < message->bytes; done += LARGEST_PIECE) {
        char *data = (char *)message->data + done;
        const size_t rest_bytes = message->bytes - done;
        const int bytes = rest_bytes < LARGEST_PIECE ? (int)rest_bytes : LARGEST_PIECE,
                  peer = (int)message->peer;
        self->peers[self->count] = peer;
        MPI_Request *request = &self->requests[self->count++];
        if (message->is_sent)
            MPI_Isend(data, bytes, MPI_BYTE, peer, tag, ranks, request);
        else
            MPI_Irecv(data, bytes, MPI_BYTE, peer, tag, ranks, request);
    }
}

/* Returns whether all are done. */
static bool test(const transfers *self)
{
    int is_done;
    MPI_Testall(self->count, self->requests, &is_done, MPI_STATUSES_IGNORE);
    return is_done;
}

static bool waits_for_one_gone(const transfers *self, size_t *gone)
{
    for (int r = 0; r < self->count; r++) {
        int is_done, has_left;
        MPI_Iprobe(self->peers[r], AB_FAREWELL_TAG, ranks, &has_left, MPI_STATUS_IGNORE);
        MPI_Request_get_status(self->requests[r], &is_done, MPI_STATUS_IGNORE);
        *gone = (size_t)self->peers[r];
        if (!is_done && has_left)
            return true;
    }
    return false;
}

static void *room_for(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        ab_give_up("there is no memory in which to set up messages");
    return memory;
}

static void look_for_deadlock(const transfers *self, const ab_message *messages, size_t count, ab_wait *wait)
{
    int rank_count;
    MPI_Comm_size(ranks, &rank_count);
    ab_dealings *with = room_for((size_t)rank_count, sizeof *with);
    for (size_t m = 0; m < count; m++)
        with[messages[m].peer].sends |= messages[m].is_sent;
    size_t pending = 0;
    for (int r = 0; r < self->count; r++) {
        int is_done;
        MPI_Request_get_status(self->requests[r], &is_done, MPI_STATUS_IGNORE);
        with[self->peers[r]].is_awaited |= !is_done;
        pending += !is_done;
    }
    ab_deadlock_check(wait, pending, with);
    free(with);
}

static bool await(const transfers *self, const ab_message *messages, size_t count, unsigned tag, bool is_idle,
                  size_t *gone)
{
    ab_wait wait = {.tag = tag};
    uint64_t probed = 0, vain_probes = 0;
    for (const uint64_t begin = ab_nanoseconds(); !test(self);) {
        const uint64_t waited = ab_nanoseconds() - begin;
        if (waited > probed + PROBE_AFTER) {
            probed = waited;
            vain_probes = waits_for_one_gone(self, gone) ? vain_probes + 1 : 0;
            if (vain_probes > PROBES_OF_GRACE)
                return false;
            look_for_deadlock(self, messages, count, &wait);
        }
        rest(waited, is_idle);
        stop_if_leaving();
    }
    return true;
}

bool ab_messages_pass(const ab_message *messages, size_t count, unsigned tag, bool is_idle, size_t *gone)
{
    size_t pieces = 0;
    for (size_t m = 0; m < count; m++)
        pieces += (messages[m].bytes + LARGEST_PIECE - 1) / LARGEST_PIECE;
    MPI_Request requests[FEW_REQUESTS];
    int peers[FEW_REQUESTS];
    transfers all = {0, requests, peers};
    if (pieces > FEW_REQUESTS)
        all = (transfers){0, room_for(pieces, sizeof(MPI_Request)), room_for(pieces, sizeof *peers)};

    inside++;
    stop_if_leaving();
    for (size_t m = 0; m < count; m++)
        start(&all, &messages[m], (int)tag);
    const bool is_done = await(&all, messages, count, tag, is_idle, gone);
    inside--;
    if (pieces > FEW_REQUESTS) {
        free(all.requests);
        free(all.peers);
    }
    return is_done;
}

bool ab_messages_leave(void *all, size_t bytes, double patience)
{
    is_leaving = true;
    const uint64_t begin = ab_nanoseconds();
    while (inside > 0)
        rest(ab_nanoseconds() - begin, false);

    int own, count;
    MPI_Comm_rank(ranks, &own);
    MPI_Comm_size(ranks, &count);
    transfers farewells = {0, room_for(2 * (size_t)count, sizeof(MPI_Request)),
                           room_for(2 * (size_t)count, sizeof(int))};
    for (size_t peer = 0; peer < (size_t)count; peer++)
        if (peer != (size_t)own) {
            start(&farewells, &(ab_message){peer, false, (char *)all + peer * bytes, bytes}, AB_FAREWELL_TAG);
            start(&farewells, &(ab_message){peer, true, (char *)all + (size_t)own * bytes, bytes},
                  AB_FAREWELL_TAG);
        }
    bool have_all_come;
    while (!(have_all_come = test(&farewells)) &&
           (patience == 0 || (double)(ab_nanoseconds() - begin) < patience * 1e9))
        rest(ab_nanoseconds() - begin, true);
    free(farewells.requests);
    free(farewells.peers);
    if (have_all_come) {
        ab_deadlock_stop();
        PMPI_Finalize();
    }
    return have_all_come;
}
