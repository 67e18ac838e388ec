/* mpirun gives its standard input to rank 0 alone. A thread there broadcasts it, and on every rank a thread
 * feeds it to a pipe that stands in for the real one.
 *
 * Rank 0 reads no faster than its program does. The others keep what theirs have not read, since they may
 * never. */
#include "mpi_library.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { LONGEST_PAUSE_MS = 16 };

typedef struct chunk {
    size_t length; /* 0 at the end */
    char text[(16 << 10) - sizeof(size_t)];
} chunk;

typedef struct queued {
    struct queued *next;
    size_t fed;
    chunk chunk;
} queued;

static struct {
    bool is_running, is_source;
    pthread_t thread;
    MPI_Comm ranks;
    int real;
    atomic_int pipe;
    int stop; /* becomes readable when the program has ended */
    queued *first, **end;
} input;

/* Waits for a descriptor, which may be -1. Returns false if the program has ended. */
static bool await(int descriptor, short events, int milliseconds)
{
    struct pollfd watched[] = {{input.stop, POLLIN, 0}, {descriptor, events, 0}};
    while (poll(watched, 2, milliseconds) < 0 && errno == EINTR)
        continue;
    return !watched->revents;
}

static void drop_first(void)
{
    queued *first = input.first;
    input.first = first->next;
    if (!input.first)
        input.end = &input.first;
    free(first);
}

/* Writes as much of the queue as the pipe takes. */
static void feed(void)
{
    while (input.first) {
        queued *first = input.first;
        const ssize_t written =
            write(input.pipe, first->chunk.text + first->fed, first->chunk.length - first->fed);
        if (written < 0 && errno == EAGAIN)
            return;
        first->fed = written < 0 ? first->chunk.length : first->fed + (size_t)written;
        if (first->fed == first->chunk.length)
            drop_first();
    }
}

static void feed_all(void)
{
    while (input.first && await(input.pipe, POLLOUT, -1))
        feed();
}

static size_t read_real(chunk *next)
{
    feed_all();
    for (;;) {
        if (!await(input.real, POLLIN, -1))
            return 0;
        const ssize_t length = read(input.real, next->text, sizeof next->text);
        if (length >= 0 || (errno != EAGAIN && errno != EINTR))
            return length > 0 ? (size_t)length : 0;
    }
}

static void broadcast(chunk *next)
{
    MPI_Request request;
    MPI_Ibcast(next, sizeof *next, MPI_BYTE, 0, input.ranks, &request);
    for (int tries = 0, is_done = false; !is_done; tries += tries < 2 * LONGEST_PAUSE_MS) {
        feed();
        if (!await(input.first ? input.pipe : -1, POLLOUT, tries / 2))
            usleep(200);
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
}

/* A forked child does this too, or else nobody would see the end of the input. */
static void close_pipe(void)
{
    const int descriptor = atomic_exchange(&input.pipe, -1);
    if (descriptor >= 0)
        close(descriptor);
}

static void *forward(void *unused)
{
    for (bool has_ended = false; !has_ended;) {
        queued *next = calloc(1, sizeof *next);
        if (!next)
            ab_give_up("keep the standard input that the program has not read");
        if (input.is_source && input.real >= 0)
            next->chunk.length = read_real(&next->chunk);
        broadcast(&next->chunk);
        has_ended = next->chunk.length == 0;
        *input.end = next;
        input.end = &next->next;
    }
    feed_all();
    while (input.first)
        drop_first();
    close_pipe();
    return unused;
}

void ab_input_begin(int rank)
{
    int ends[2];
    input.is_source = rank == 0;
    input.end = &input.first;
    input.real = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    input.stop = eventfd(0, EFD_CLOEXEC);
    if (input.stop < 0 || pipe2(ends, O_CLOEXEC) != 0 || dup2(ends[0], STDIN_FILENO) < 0 ||
        fcntl(ends[1], F_SETFL, O_NONBLOCK) != 0)
        ab_give_up("make a pipe for the standard input");
    close(ends[0]);
    input.pipe = ends[1];
    pthread_atfork(NULL, NULL, close_pipe);
    MPI_Comm_dup(MPI_COMM_WORLD, &input.ranks);

    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    errno = pthread_create(&input.thread, NULL, forward, NULL);
    if (errno)
        ab_give_up("start a thread for the standard input");
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    input.is_running = true;
}

void ab_input_end(void)
{
    if (input.is_running && eventfd_write(input.stop, 1) == 0)
        pthread_join(input.thread, NULL);
}
