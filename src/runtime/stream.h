/* The host's side of a stream. Each replica has an end of its own, which is a ring or a callback; a broadcast
 * stream has one end for all. */
#ifndef AB_RUNTIME_STREAM_H
#define AB_RUNTIME_STREAM_H

#include "runtime/callback_setup.h"
#include "runtime/port.h"

#include <abele/engine.h>

typedef struct ab_host_stream ab_host_stream;

/* The stream and the setup must outlive the result. */
ab_host_stream *ab_host_stream_create(const ab_stream *stream, size_t replica_count,
                                      const ab_callback_setup *setup);

/* Says that one run may make several transfers. Only such a stream is prefetched on the callback threads. */
void ab_host_stream_mark_feed(ab_host_stream *self);

/* If a prefetch on another thread does not return, this warns and leaves it what it may still use. */
void ab_host_stream_destroy(ab_host_stream *self);

/* See abele_engine_connect_buffer and abele_engine_connect_callback. If connecting fails, the callback's
 * context still belongs to the caller. */
bool ab_host_stream_connect_ring(ab_host_stream *self, void *data, size_t bytes);
bool ab_host_stream_connect_callback(ab_host_stream *self, size_t replica, abele_stream_callback callback);

/* Fails with ABELE_ERROR_STREAM unless every end is connected. An end that is connected stays so. */
bool ab_host_stream_check_connected(const ab_host_stream *self);

/* Throws away what has been prefetched, telling the callbacks. */
bool ab_host_stream_invalidate(ab_host_stream *self);

/* One transfer between the connected stream and the port, for each of the replicas. */
bool ab_host_stream_transfer(ab_host_stream *self, const ab_port *port, ab_replicas replicas);

/* Waits until `deadline` for prefetches on other threads, but not for one that has missed one before. */
bool ab_host_stream_end_run(ab_host_stream *self, uint64_t deadline);

#endif
