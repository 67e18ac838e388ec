/* Everything of one engine that lives on the host's side: its streams, remote buffers and host functions. */
#ifndef AB_RUNTIME_HOST_IO_H
#define AB_RUNTIME_HOST_IO_H

#include "runtime/host_function.h"
#include "runtime/remote_buffer.h"
#include "runtime/stream.h"

/* The arrays are parallel to the executable's. */
typedef struct ab_host_io {
    const abele_executable *executable;
    ab_callback_setup callbacks;
    ab_host_stream **streams;
    ab_remote_memory *remote_buffers;
    ab_host_caller **functions;
    bool (*write_print)(void *context, const char *text, size_t size); /* or NULL, for stderr */
    void *print_context;
} ab_host_io;

/* Nothing is connected at first. The executable must outlive the result. */
ab_host_io *ab_host_io_create(const abele_executable *executable, bool prefetches);

/* Makes runs give up `lock` in their callbacks, and prefetch on up to `threads` other threads, or on none. */
void ab_host_io_share(ab_host_io *io, ab_engine_lock *lock, size_t threads);

/* Gives prefetches on other threads a moment to return, so that only one that waits outlasts the run. Fails
 * if one of them has failed. */
bool ab_host_io_end_run(ab_host_io *io);

/* Writes the whole text of one print step, so that the prints of engines on other threads do not cut into it.
 */
bool ab_host_io_print(const ab_host_io *io, const char *text, size_t size);

/* NULL is ignored. */
void ab_host_io_destroy(ab_host_io *io);

/* Zeroes the remote buffers and throws away prefetched data, even if a callback fails. Connections stay. */
bool ab_host_io_reset(ab_host_io *io);

#endif
