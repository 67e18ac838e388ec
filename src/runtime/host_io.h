/* Everything of one engine that lives on the host's side: its streams, remote buffers and host functions. */
#ifndef AB_RUNTIME_HOST_IO_H
#define AB_RUNTIME_HOST_IO_H

#include "runtime/host_function.h"
#include "runtime/remote_buffer.h"
#include "runtime/stream.h"

/* The arrays are parallel to the executable's. */
typedef struct ab_host_io {
    const abele_executable *executable;
    ab_channel **streams;
    ab_remote_memory *remote_buffers;
    ab_host_caller **functions;
} ab_host_io;

/* Nothing is connected at first. The executable must outlive the result. */
ab_host_io *ab_host_io_create(const abele_executable *executable, bool prefetches);

/* NULL is ignored. */
void ab_host_io_destroy(ab_host_io *io);

/* Zeroes the remote buffers and throws away prefetched data, even if a callback fails. Connections stay. */
bool ab_host_io_reset(ab_host_io *io);

#endif
