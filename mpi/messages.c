/* The table that libabele calls. Everything is non-blocking, so that a rank that has to wait long can sleep.
 */
#include "mpi_library.h"

#include "base/clock.h"

#include <stdlib.h>

enum {
    LARGEST_PIECE = 1 << 30, /* MPI counts in an int */

    /* Nanoseconds. After spinning, each sleep is a small part of the wait so far. */
    SPIN_ALONE = 2000000,
    SPIN_CROWDED = 20000,
    LONGEST_SLEEP = 2000000,
    SLEEP_DIVISOR = 16
};

/* A rank that fails goes to agree while the others may be sharing data, and the two must never meet. */
static MPI_Comm ranks, agreeing;
static uint64_t spin_ns;

void ab_messages_begin(bool is_crowded)
{
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
    MPI_Comm_set_errhandler(ranks, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(ranks, &agreeing);
    spin_ns = is_crowded ? SPIN_CROWDED : SPIN_ALONE;
}

/* Returns false if `patience` seconds pass first, unless that is 0. */
static bool await(MPI_Request *requests, int count, double patience)
{
    for (const uint64_t start = ab_nanoseconds();;) {
        int is_done;
        MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE);
        if (is_done)
            return true;
        const uint64_t waited = ab_nanoseconds() - start, sleep = waited / SLEEP_DIVISOR;
        if (patience > 0 && (double)waited > patience * 1e9)
            return false;
        if (waited > spin_ns)
            nanosleep(&(struct timespec){.tv_nsec = sleep < LONGEST_SLEEP ? (long)sleep : LONGEST_SLEEP},
                      NULL);
    }
}

static int piece_at(size_t bytes, size_t done)
{
    return bytes - done < LARGEST_PIECE ? (int)(bytes - done) : LARGEST_PIECE;
}

static bool maximum(int64_t *values, size_t count, double patience)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, MPI_MAX, agreeing, &request);
    return await(&request, 1, patience);
}

static void combine(void *values, size_t count, size_t size, ab_combination how)
{
    MPI_Op operation = how == AB_SUM ? MPI_SUM : how == AB_SIGNED_MINIMUM ? MPI_MIN : MPI_MAX;
    MPI_Datatype narrow = how == AB_SUM ? MPI_UINT32_T : MPI_INT32_T,
                 wide = how == AB_SUM ? MPI_UINT64_T : MPI_INT64_T;
    for (size_t done = 0; done < count * size; done += LARGEST_PIECE) {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, (char *)values + done, piece_at(count * size, done) / (int)size,
                       size == sizeof(uint32_t) ? narrow : wide, operation, ranks, &request);
        await(&request, 1, 0);
    }
}

static void gather(void *all, size_t bytes)
{
    MPI_Request request;
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all, (int)bytes, MPI_BYTE, agreeing, &request);
    await(&request, 1, 0);
}

static void broadcast(void *data, size_t bytes, size_t root)
{
    for (size_t done = 0; done < bytes; done += LARGEST_PIECE) {
        MPI_Request request;
        MPI_Ibcast((char *)data + done, piece_at(bytes, done), MPI_BYTE, (int)root, ranks, &request);
        await(&request, 1, 0);
    }
}

static size_t count_pieces(const ab_message *messages, size_t count)
{
    size_t pieces = 0;
    for (size_t m = 0; m < count; m++)
        pieces += (messages[m].bytes + LARGEST_PIECE - 1) / LARGEST_PIECE;
    return pieces;
}

static void make_requests(const ab_message *messages, size_t count, bool is_persistent, MPI_Request *requests)
{
    for (const ab_message *at = messages; at < messages + count; at++)
        for (size_t done = 0; done < at->bytes; done += LARGEST_PIECE) {
            char *data = (char *)at->data + done;
            const int bytes = piece_at(at->bytes, done);
            /* MPI_Startall may take the pieces in any order. */
            const int tag = is_persistent ? 1 + (int)(done / LARGEST_PIECE) : 0;
            if (at->is_sent)
                (is_persistent ? MPI_Send_init : MPI_Isend)(data, bytes, MPI_BYTE, (int)at->peer, tag, ranks,
                                                            requests++);
            else
                (is_persistent ? MPI_Recv_init : MPI_Irecv)(data, bytes, MPI_BYTE, (int)at->peer, tag, ranks,
                                                            requests++);
        }
}

struct ab_messages {
    int count;
    MPI_Request requests[];
};

static ab_messages *make_messages(const ab_message *messages, size_t count, bool is_persistent)
{
    const size_t pieces = count_pieces(messages, count);
    ab_messages *made = malloc(sizeof *made + pieces * sizeof(MPI_Request));
    if (!made)
        ab_give_up("set up messages");
    made->count = (int)pieces;
    make_requests(messages, count, is_persistent, made->requests);
    return made;
}

static void finish(ab_messages *messages)
{
    await(messages->requests, messages->count, 0);
}

static void pass(const ab_message *messages, size_t count)
{
    ab_messages *made = make_messages(messages, count, false);
    finish(made);
    free(made);
}

static ab_messages *prepare(const ab_message *messages, size_t count)
{
    return make_messages(messages, count, true);
}

static void start(ab_messages *messages)
{
    MPI_Startall(messages->count, messages->requests);
}

static void release(ab_messages *messages)
{
    for (int r = 0; messages && r < messages->count && ab_is_joined(); r++)
        MPI_Request_free(&messages->requests[r]);
    free(messages);
}

AB_EXPORTED const ab_transport abele_mpi_transport = {.version = AB_TRANSPORT_VERSION,
                                                      .join = ab_join,
                                                      .maximum = maximum,
                                                      .gather = gather,
                                                      .combine = combine,
                                                      .broadcast = broadcast,
                                                      .pass = pass,
                                                      .prepare = prepare,
                                                      .start = start,
                                                      .finish = finish,
                                                      .release = release};
