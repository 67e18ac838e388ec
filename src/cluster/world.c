#include "cluster/world.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/process.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static ab_world world;
static const ab_transport *transport;
static atomic_bool is_member;
static _Thread_local bool is_exiting;
static bool is_worker;
static ab_sent sent; /* under the process's lock */

void ab_world_enter(ab_world joined, const ab_transport *by, bool as_worker)
{
    world = joined;
    transport = by;
    is_worker = as_worker;
    is_member = true;
}

void ab_world_leave(void)
{
    is_member = false;
}

void ab_world_exit(void)
{
    is_exiting = true;
}

const ab_world *ab_world_get(void)
{
    return is_member && !is_exiting ? &world : NULL;
}

size_t ab_world_threads(size_t chosen)
{
    return chosen == 0 && is_member ? world.threads : chosen;
}

/* `abele launch` sees the status and passes it on, and mpirun then ends the other ranks. */
_Noreturn void ab_world_end(const char *format, ...)
{
    char text[sizeof(abele_error) + 1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "abele: error: %s\n", text);
    _exit(EXIT_FAILURE);
}

void ab_world_count(ab_sent exchange)
{
    ab_process_lock();
    sent = (ab_sent){sent.exchanges + exchange.exchanges,
                     sent.messages + exchange.messages,
                     sent.bytes + exchange.bytes,
                     AB_MAX(sent.largest_message, exchange.largest_message),
                     AB_MAX(sent.most_neighbours, exchange.most_neighbours),
                     sent.waiting_ns + exchange.waiting_ns,
                     sent.bytes_received + exchange.bytes_received};
    ab_process_unlock();
}

ab_sent ab_world_sent(void)
{
    ab_process_lock();
    const ab_sent so_far = sent;
    ab_process_unlock();
    return so_far;
}

/* ---- Messages ---- */

static void pass(const ab_message *messages, size_t count, unsigned tag, bool is_idle)
{
    if (!ab_world_get())
        ab_world_end("a process that rank %zu forked, or that rank after its exit, used an engine that is "
                     "divided among the ranks; make a new engine there",
                     world.rank);
    size_t gone;
    if (transport->pass(messages, count, tag, is_idle, &gone))
        return;
    while (is_worker) /* it has been dismissed, and its main thread is on the way out */
        pause();
    ab_world_end("rank %zu exited while rank %zu was waiting for it; every rank must make the same calls on "
                 "its engines, and the same collective calls",
                 gone, world.rank);
}

void ab_pass(const ab_message *messages, size_t count, unsigned tag)
{
    pass(messages, count, tag, false);
}

void ab_send(size_t peer, unsigned tag, const void *data, size_t bytes)
{
    pass(&(ab_message){peer, true, (void *)data, bytes}, 1, tag, false);
}

void ab_receive(size_t peer, unsigned tag, void *data, size_t bytes)
{
    pass(&(ab_message){peer, false, data, bytes}, 1, tag, false);
}

void ab_receive_idly(size_t peer, unsigned tag, void *data, size_t bytes)
{
    pass(&(ab_message){peer, false, data, bytes}, 1, tag, true);
}

void ab_send_sized(size_t peer, unsigned tag, const void *data, size_t bytes)
{
    ab_pass((ab_message[]){{peer, true, &bytes, sizeof bytes}, {peer, true, (void *)data, bytes}}, 2, tag);
}

void *ab_receive_sized(size_t peer, unsigned tag, size_t *bytes)
{
    ab_receive(peer, tag, bytes, sizeof *bytes);
    void *data = ab_alloc(*bytes + 1, 1);
    if (*bytes)
        ab_receive(peer, tag, data, *bytes);
    return data;
}
