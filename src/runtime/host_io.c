#include "runtime/host_io.h"

#include "base/pages.h"

ab_host_io *ab_host_io_create(const abele_executable *executable, bool prefetches)
{
    const size_t replicas = executable->replica_count;
    ab_host_io *io = AB_NEW(ab_host_io, 1);
    io->executable = executable;
    io->streams = AB_NEW(ab_channel *, executable->streams.count);
    io->remote_buffers = AB_NEW(ab_remote_memory, executable->remote_buffers.count);
    io->functions = AB_NEW(ab_host_caller *, executable->host_functions.count);

    for (size_t i = 0; i < executable->streams.count; i++)
        io->streams[i] = ab_channel_create(&executable->streams.items[i], replicas, prefetches);
    for (size_t i = 0; i < executable->host_functions.count; i++)
        io->functions[i] = ab_host_caller_create(&executable->host_functions.items[i], replicas);
    for (size_t i = 0; i < executable->remote_buffers.count; i++)
        if (!ab_remote_reserve(&io->remote_buffers[i], &executable->remote_buffers.items[i], replicas)) {
            ab_host_io_destroy(io);
            return NULL;
        }
    return io;
}

void ab_host_io_destroy(ab_host_io *io)
{
    if (!io)
        return;
    for (size_t i = 0; i < io->executable->streams.count; i++)
        ab_channel_destroy(io->streams[i]);
    for (size_t i = 0; i < io->executable->host_functions.count; i++)
        ab_host_caller_destroy(io->functions[i]);
    for (size_t i = 0; i < io->executable->remote_buffers.count; i++)
        ab_remote_release(&io->remote_buffers[i]);
    free(io->streams);
    free(io->remote_buffers);
    free(io->functions);
    free(io);
}

bool ab_host_io_reset(ab_host_io *io)
{
    bool ok = true;
    for (size_t i = 0; i < io->executable->streams.count; i++)
        ok &= ab_channel_invalidate(io->streams[i]);
    for (size_t i = 0; i < io->executable->remote_buffers.count; i++)
        ab_pages_clear(io->remote_buffers[i].pages, io->remote_buffers[i].bytes);
    return ok;
}
