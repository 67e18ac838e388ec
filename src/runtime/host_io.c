#include "runtime/host_io.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"

#include <stdio.h>

/* Far longer than a thread takes to wake and copy a transfer. A prefetch that waits costs this only once. */
enum { GRACE_NANOSECONDS = 200000000 };

ab_host_io *ab_host_io_create(const abele_executable *executable, bool prefetches)
{
    const size_t replicas = executable->replica_count;
    ab_host_io *io = AB_NEW(ab_host_io, 1);
    io->executable = executable;
    io->callbacks.prefetches = prefetches;
    io->streams = AB_NEW(ab_host_stream *, executable->streams.count);
    io->remote_buffers = AB_NEW(ab_remote_memory, executable->remote_buffers.count);
    io->functions = AB_NEW(ab_host_caller *, executable->host_functions.count);

    for (size_t i = 0; i < executable->streams.count; i++)
        io->streams[i] = ab_host_stream_create(&executable->streams.items[i], replicas, &io->callbacks);
    for (size_t i = 0; i < executable->host_functions.count; i++)
        io->functions[i] =
            ab_host_caller_create(&executable->host_functions.items[i], replicas, &io->callbacks);
    for (size_t i = 0; i < executable->remote_buffers.count; i++)
        if (!ab_remote_reserve(&io->remote_buffers[i], &executable->remote_buffers.items[i], replicas)) {
            ab_host_io_destroy(io);
            return NULL;
        }
    return io;
}

/* Marks the streams that the program beginning with step `root` may receive from more than once. */
static void mark_feeds(const ab_host_io *io, size_t root)
{
    enum { MANY = 2 };
    unsigned *visits = AB_NEW(unsigned, root + 1),
             *transfers = AB_NEW(unsigned, io->executable->streams.count);
    visits[root] = 1;
    for (size_t i = root + 1; i-- > 0;) {
        if (visits[i] == 0)
            continue;
        const ab_step *step = &io->executable->steps.items[i];
        const bool loops = step->kind == AB_STEP_WHILE || (step->kind == AB_STEP_REPEAT && step->number > 1);
        for (size_t c = 0; c < step->child_count; c++) {
            unsigned *child = &visits[step->children[c]];
            *child = loops || *child > 0 ? MANY : visits[i];
        }
        if (step->kind == AB_STEP_RECEIVE) {
            transfers[step->index] += visits[i];
            if (transfers[step->index] >= MANY)
                ab_host_stream_mark_feed(io->streams[step->index]);
        }
    }
    free(visits);
    free(transfers);
}

void ab_host_io_share(ab_host_io *io, ab_engine_lock *lock, size_t threads)
{
    io->callbacks.lock = lock;
    io->callbacks.threads = threads > 0 ? ab_callback_threads_create(threads) : NULL;
    for (size_t i = 0; threads > 0 && i < io->executable->programs.count; i++)
        mark_feeds(io, io->executable->programs.items[i]);
}

bool ab_host_io_end_run(ab_host_io *io)
{
    if (!io->callbacks.threads)
        return true;
    const uint64_t deadline = ab_nanoseconds() + GRACE_NANOSECONDS;
    bool ok = true;
    for (size_t i = 0; i < io->executable->streams.count; i++)
        ok &= ab_host_stream_end_run(io->streams[i], deadline);
    return ok;
}

bool ab_host_io_print(const ab_host_io *io, const char *text, size_t size)
{
    if (!io->write_print) {
        fwrite(text, 1, size, stderr);
        return true;
    }
    const ab_host_io before = *io; /* another thread may redirect the prints during the pause */
    ab_engine_lock_pause_run(io->callbacks.lock);
    const bool ok = before.write_print(before.print_context, text, size);
    ab_engine_lock_resume_run(io->callbacks.lock);
    return ok || ab_fail(ABELE_ERROR_CALLBACK, "the callback for printed tensors failed");
}

void ab_host_io_destroy(ab_host_io *io)
{
    if (!io)
        return;
    for (size_t i = 0; i < io->executable->streams.count; i++)
        ab_host_stream_destroy(io->streams[i]);
    for (size_t i = 0; i < io->executable->host_functions.count; i++)
        ab_host_caller_destroy(io->functions[i]);
    for (size_t i = 0; i < io->executable->remote_buffers.count; i++)
        ab_remote_release(&io->remote_buffers[i]);
    ab_callback_threads_destroy(io->callbacks.threads);
    free(io->streams);
    free(io->remote_buffers);
    free(io->functions);
    free(io);
}

bool ab_host_io_reset(ab_host_io *io)
{
    bool ok = true;
    for (size_t i = 0; i < io->executable->streams.count; i++)
        ok &= ab_host_stream_invalidate(io->streams[i]);
    for (size_t i = 0; i < io->executable->remote_buffers.count; i++)
        ab_pages_clear(io->remote_buffers[i].pages, io->remote_buffers[i].bytes);
    return ok;
}
