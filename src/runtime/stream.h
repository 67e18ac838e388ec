/* The host's side of a stream. Each replica has an end of its own, which is a ring or a callback; a broadcast
 * stream has one end for all. */
#ifndef AB_RUNTIME_STREAM_H
#define AB_RUNTIME_STREAM_H

#include "runtime/port.h"

#include <abele/engine.h>

typedef struct ab_channel ab_channel;

/* With `prefetches`, a callback is offered each transfer as soon as the one before it is complete. */
ab_channel *ab_channel_create(const ab_stream *stream, size_t replica_count, bool prefetches);
void ab_channel_destroy(ab_channel *channel);

/* See abele_engine_connect_buffer and abele_engine_connect_callback. If connecting fails, the callback's
 * context still belongs to the caller. */
bool ab_channel_connect_ring(ab_channel *channel, void *data, size_t bytes);
bool ab_channel_connect_callback(ab_channel *channel, size_t replica, abele_stream_callback callback);

/* Fails with ABELE_ERROR_STREAM unless every end is connected. An end that is connected stays so. */
bool ab_channel_check_connected(const ab_channel *channel);

/* Throws away what has been prefetched, telling the callbacks. */
bool ab_channel_invalidate(ab_channel *channel);

/* One transfer between the connected stream and the port, for each of the replicas. */
bool ab_channel_transfer(ab_channel *channel, const ab_port *port, ab_replicas replicas);

#endif
