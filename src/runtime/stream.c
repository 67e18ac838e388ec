#include "runtime/stream.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/text.h"

typedef struct channel_end {
    enum { UNCONNECTED, RING, CALLBACK } kind;

    char *ring;                  /* this end's part of the first entry */
    size_t ring_bytes, position; /* `position` is that of the next entry, in bytes */

    abele_stream_callback callback;
    void *buffer;       /* one transfer; kept from the first callback on */
    bool is_prefetched; /* the buffer holds the next transfer */
} channel_end;

struct ab_channel {
    const ab_stream *stream;
    size_t transfer_bytes; /* for one end */
    bool prefetches;
    bool is_busy; /* one of its callbacks may be running, so none may be replaced */
    size_t end_count;
    channel_end ends[];
};

ab_channel *ab_channel_create(const ab_stream *stream, size_t replica_count, bool prefetches)
{
    const size_t end_count = stream->kind == ABELE_STREAM_BROADCAST ? 1 : replica_count;
    ab_channel *channel = ab_alloc(1, sizeof *channel + end_count * sizeof *channel->ends);
    channel->stream = stream;
    channel->transfer_bytes = stream->count * abele_type_size(stream->type);
    channel->prefetches = prefetches;
    channel->end_count = end_count;
    return channel;
}

static void disconnect(channel_end *end)
{
    if (end->callback.destroy)
        end->callback.destroy(end->callback.context);
    *end = (channel_end){.buffer = end->buffer};
}

void ab_channel_destroy(ab_channel *channel)
{
    for (size_t i = 0; i < channel->end_count; i++) {
        disconnect(&channel->ends[i]);
        ab_pages_release(channel->ends[i].buffer, channel->transfer_bytes);
    }
    free(channel);
}

/* "stream 'x'", with the replica if the stream has several ends. */
static ab_phrase end_phrase(const ab_channel *channel, const channel_end *end)
{
    return channel->end_count == 1
               ? ab_phrase_of("stream '%s'", channel->stream->name)
               : ab_phrase_of("replica %td of stream '%s'", end - channel->ends, channel->stream->name);
}

__attribute__((cold)) static bool fail_callback(const ab_channel *channel, const channel_end *end,
                                                const char *which)
{
    return ab_fail(ABELE_ERROR_CALLBACK, "the %s callback of %s failed", which,
                   end_phrase(channel, end).text);
}

/* ---- Connecting ---- */

static bool check_idle(const ab_channel *channel)
{
    return !channel->is_busy ||
           ab_fail(ABELE_ERROR_RUNTIME,
                   "stream '%s' cannot be connected from its own callback; wait until the run has ended",
                   channel->stream->name);
}

static bool invalidate(const ab_channel *channel, channel_end *end)
{
    if (!end->is_prefetched)
        return true;
    end->is_prefetched = false;
    return !end->callback.invalidate || end->callback.invalidate(end->callback.context) ||
           fail_callback(channel, end, "invalidate");
}

bool ab_channel_invalidate(ab_channel *channel)
{
    bool ok = true;
    channel->is_busy = true;
    for (size_t i = 0; i < channel->end_count; i++)
        ok &= invalidate(channel, &channel->ends[i]);
    channel->is_busy = false;
    return ok;
}

bool ab_channel_connect_ring(ab_channel *channel, void *data, size_t bytes)
{
    const ab_stream *stream = channel->stream;
    const size_t entry_bytes = channel->end_count * channel->transfer_bytes;
    if (bytes == ABELE_UNKNOWN_SIZE)
        bytes = entry_bytes;
    if (entry_bytes && (bytes == 0 || bytes % entry_bytes != 0))
        return ab_fail(
            ABELE_ERROR_STREAM,
            "stream '%s' cannot be connected to %zu bytes; give it one or more whole transfers of %zu bytes "
            "(%zu x %s%s)",
            stream->name, bytes, entry_bytes, stream->count, abele_type_name(stream->type),
            channel->end_count > 1 ? ab_phrase_of(" for each of %zu replicas", channel->end_count).text : "");
    if (entry_bytes && !data)
        return ab_fail(ABELE_ERROR_ARGUMENT, "stream '%s' cannot be connected to a null pointer",
                       stream->name);
    if (!check_idle(channel) || !ab_channel_invalidate(channel))
        return false;

    static char nothing;
    channel->is_busy = true;
    for (size_t i = 0; i < channel->end_count; i++) {
        channel_end *end = &channel->ends[i];
        disconnect(end);
        end->kind = RING;
        end->ring = entry_bytes ? (char *)data + i * channel->transfer_bytes : &nothing;
        end->ring_bytes = bytes;
    }
    channel->is_busy = false;
    return true;
}

bool ab_channel_connect_callback(ab_channel *channel, size_t replica, abele_stream_callback callback)
{
    const ab_stream *stream = channel->stream;
    if (replica >= channel->end_count)
        return ab_fail(ABELE_ERROR_INDEX, "stream '%s' has no replica %zu; %s", stream->name, replica,
                       stream->kind == ABELE_STREAM_BROADCAST
                           ? "it is broadcast, so connect replica 0 alone"
                           : ab_phrase_of("there are %zu", channel->end_count).text);
    if (!callback.fetch)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the callback for stream '%s' has no fetch function",
                       stream->name);
    if (!check_idle(channel))
        return false;

    channel_end *end = &channel->ends[replica];
    if (!end->buffer)
        end->buffer =
            ab_pages_reserve(channel->transfer_bytes, AB_PAGES_DENSE, end_phrase(channel, end).text);
    channel->is_busy = true;
    const bool ok = end->buffer && invalidate(channel, end);
    if (ok) {
        disconnect(end);
        end->kind = CALLBACK;
        end->callback = callback;
    }
    channel->is_busy = false;
    return ok;
}

bool ab_channel_check_connected(const ab_channel *channel)
{
    for (size_t i = 0; i < channel->end_count; i++)
        if (channel->ends[i].kind == UNCONNECTED)
            return ab_fail(ABELE_ERROR_STREAM,
                           "%s is not connected; connect it to a buffer or a callback before the run",
                           end_phrase(channel, &channel->ends[i]).text);
    return true;
}

/* ---- Transfers ---- */

static void *next_entry(const ab_channel *channel, channel_end *end)
{
    char *entry = end->ring + end->position;
    end->position += channel->end_count * channel->transfer_bytes;
    if (end->position == end->ring_bytes)
        end->position = 0;
    return entry;
}

static bool fetch(const ab_channel *channel, const channel_end *end)
{
    return end->callback.fetch(end->callback.context, end->buffer) || fail_callback(channel, end, "fetch");
}

static bool complete(const ab_channel *channel, const channel_end *end)
{
    return !end->callback.complete || end->callback.complete(end->callback.context) ||
           fail_callback(channel, end, "complete");
}

static bool prefetch(const ab_channel *channel, channel_end *end)
{
    if (!channel->prefetches || !end->callback.prefetch)
        return true;
    const abele_prefetch_result result = end->callback.prefetch(end->callback.context, end->buffer);
    end->is_prefetched = result == ABELE_PREFETCH_DONE;
    return result != ABELE_PREFETCH_FAILED || fail_callback(channel, end, "prefetch");
}

/* Gives one transfer from `end` to all of `replicas`. */
static bool receive(const ab_channel *channel, channel_end *end, const ab_port *port, ab_replicas replicas)
{
    const bool is_ring = end->kind == RING;
    if (!is_ring && !end->is_prefetched && !fetch(channel, end))
        return false;
    end->is_prefetched = false;
    const void *data = is_ring ? next_entry(channel, end) : end->buffer;
    AB_EACH_REPLICA (replica, replicas)
        ab_port_write(port, replica, data);
    return is_ring || (complete(channel, end) && prefetch(channel, end));
}

static bool send(const ab_channel *channel, channel_end *end, const ab_port *port, size_t replica)
{
    const bool is_ring = end->kind == RING;
    ab_port_read(port, replica, is_ring ? next_entry(channel, end) : end->buffer);
    return is_ring || (fetch(channel, end) && complete(channel, end));
}

static bool transfer(ab_channel *channel, const ab_port *port, ab_replicas replicas)
{
    if (channel->stream->kind == ABELE_STREAM_BROADCAST)
        return receive(channel, &channel->ends[0], port, replicas);
    AB_EACH_REPLICA (replica, replicas) {
        channel_end *end = &channel->ends[replica];
        if (!(channel->stream->kind == ABELE_STREAM_OUT
                  ? send(channel, end, port, replica)
                  : receive(channel, end, port, ab_replica_bit(replica))))
            return false;
    }
    return true;
}

bool ab_channel_transfer(ab_channel *channel, const ab_port *port, ab_replicas replicas)
{
    channel->is_busy = true;
    const bool ok = transfer(channel, port, replicas);
    channel->is_busy = false;
    return ok;
}
