#include "runtime/stream.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"
#include "base/text.h"

#include <abele/binding.h>

/* How long connecting, resetting and destroying wait for a prefetch that may never return. */
enum { PATIENCE_SECONDS = 5 };

/* A prefetch that goes to the callback threads. */
typedef struct offer {
    ab_background_call call;
    bool is_open;       /* it has been made, and its result has not been collected */
    bool has_outlasted; /* some run ended before it returned */

    /* The call writes these. */
    abele_prefetch_result result;
    ab_error_relay failure;
} offer;

typedef struct stream_end {
    enum { UNCONNECTED, RING, CALLBACK } kind;

    char *ring;                  /* this end's part of the first entry */
    size_t ring_bytes, position; /* `position` is that of the next entry, in bytes */

    abele_stream_callback callback;
    void *buffer;       /* one transfer; kept from the first callback on */
    bool is_prefetched; /* the buffer holds the next transfer */
    bool owes_prefetch; /* the next transfer begins with the prefetch that would have followed the last */
    offer *offer;       /* NULL until there has been one */
} stream_end;

struct ab_host_stream {
    const ab_stream *stream;
    size_t transfer_bytes; /* for one end */
    const ab_callback_setup *setup;
    bool is_feed; /* see ab_host_stream_mark_feed */
    bool is_busy; /* one of its callbacks may be running, so none may be replaced */
    size_t end_count;
    stream_end ends[];
};

ab_host_stream *ab_host_stream_create(const ab_stream *stream, size_t replica_count,
                                      const ab_callback_setup *setup)
{
    const size_t end_count = stream->kind == ABELE_STREAM_BROADCAST ? 1 : replica_count;
    ab_host_stream *self = ab_alloc(1, sizeof *self + end_count * sizeof *self->ends);
    self->stream = stream;
    self->transfer_bytes = stream->count * abele_type_size(stream->type);
    self->setup = setup;
    self->end_count = end_count;
    return self;
}

void ab_host_stream_mark_feed(ab_host_stream *self)
{
    self->is_feed = true;
}

static void disconnect(stream_end *end)
{
    if (end->callback.destroy)
        end->callback.destroy(end->callback.context);
    *end = (stream_end){.buffer = end->buffer, .offer = end->offer};
}

/* "stream 'x'", with the replica if the stream has several ends. */
static ab_phrase end_phrase(const ab_host_stream *self, const stream_end *end)
{
    return self->end_count == 1
               ? ab_phrase_of("stream '%s'", self->stream->name)
               : ab_phrase_of("replica %td of stream '%s'", end - self->ends, self->stream->name);
}

__attribute__((cold)) static bool fail_callback(const ab_host_stream *self, const stream_end *end,
                                                const char *which)
{
    return ab_fail(ABELE_ERROR_CALLBACK, "the %s callback of %s failed", which, end_phrase(self, end).text);
}

/* ---- Prefetching ---- */

static bool note_prefetch(const ab_host_stream *self, stream_end *end, abele_prefetch_result result)
{
    end->is_prefetched = result == ABELE_PREFETCH_DONE;
    return result != ABELE_PREFETCH_FAILED || fail_callback(self, end, "prefetch");
}

static void call_offered_prefetch(void *context)
{
    const stream_end *end = context;
    end->offer->result = end->callback.prefetch(end->callback.context, end->buffer);
    ab_error_relay_send(&end->offer->failure);
}

/* The host may change its data between runs, so what is taken early can go stale. The call is therefore put
 * off until its transfer, unless another thread can overlap it with the run and the stream is a feed. */
static bool prefetch(const ab_host_stream *self, stream_end *end)
{
    if (!self->setup->prefetches || !end->callback.prefetch)
        return true;
    if (!self->setup->threads || !self->is_feed) {
        end->owes_prefetch = true;
        return true;
    }
    if (!end->offer) {
        end->offer = AB_NEW(offer, 1);
        end->offer->call = (ab_background_call){.function = call_offered_prefetch, .context = end};
    }
    end->offer->is_open = true;
    end->offer->result = ABELE_PREFETCH_NOT_READY;
    ab_error_relay_reset(&end->offer->failure);
    ab_callback_threads_start(self->setup->threads, &end->offer->call);
    return true;
}

static bool has_open_offer(const stream_end *end)
{
    return end->offer && end->offer->is_open;
}

/* Takes the result of an offer whose call is idle. */
static bool collect(const ab_host_stream *self, stream_end *end)
{
    end->offer->is_open = false;
    if (end->offer->result == ABELE_PREFETCH_FAILED)
        ab_error_relay_receive(&end->offer->failure);
    return note_prefetch(self, end, end->offer->result);
}

/* For the transfer that needs it, and may therefore make the call itself. */
static bool finish_prefetch(const ab_host_stream *self, stream_end *end)
{
    if (end->owes_prefetch) {
        end->owes_prefetch = false;
        return note_prefetch(self, end, end->callback.prefetch(end->callback.context, end->buffer));
    }
    if (!has_open_offer(end))
        return true;
    if (ab_callback_threads_withdraw(self->setup->threads, &end->offer->call))
        call_offered_prefetch(end);
    else
        ab_callback_threads_await(self->setup->threads, &end->offer->call, AB_NO_DEADLINE);
    return collect(self, end);
}

bool ab_host_stream_end_run(ab_host_stream *self, uint64_t deadline)
{
    bool ok = true;
    for (stream_end *end = self->ends; end < self->ends + self->end_count; end++) {
        if (!has_open_offer(end))
            continue;
        self->is_busy = true;
        ab_engine_lock_pause_run(self->setup->lock);
        if (ab_callback_threads_await(self->setup->threads, &end->offer->call,
                                      end->offer->has_outlasted ? 0 : deadline))
            ok &= collect(self, end);
        else
            end->offer->has_outlasted = true;
        ab_engine_lock_resume_run(self->setup->lock);
        self->is_busy = false;
    }
    return ok;
}

/* Ends a prefetch that is no longer wanted, if it can. The call may need the lock, so that is given up. */
static bool cancel_prefetch(const ab_host_stream *self, const stream_end *end)
{
    ab_background_call *call = &end->offer->call;
    if (ab_callback_threads_withdraw(self->setup->threads, call))
        return true;
    const uint64_t deadline = ab_nanoseconds() + PATIENCE_SECONDS * UINT64_C(1000000000);
    ab_engine_lock_release(self->setup->lock);
    const bool has_returned = ab_callback_threads_await(self->setup->threads, call, deadline);
    ab_engine_lock_take(self->setup->lock);
    return has_returned;
}

/* ---- Connecting ---- */

void ab_host_stream_destroy(ab_host_stream *self)
{
    bool is_in_use = false;
    for (stream_end *end = self->ends; end < self->ends + self->end_count; end++) {
        if (has_open_offer(end) && !cancel_prefetch(self, end)) {
            abele_warn_once("the prefetch callback of %s is left behind: it had not returned %d s after its "
                            "engine was destroyed",
                            end_phrase(self, end).text, PATIENCE_SECONDS);
            is_in_use = true;
            continue;
        }
        disconnect(end);
        ab_pages_release(end->buffer, self->transfer_bytes);
        free(end->offer);
    }
    if (!is_in_use)
        free(self);
}

/* Makes sure that no run is in one of the stream's callbacks, and that this end is not prefetching. */
static bool make_idle(const ab_host_stream *self, stream_end *end)
{
    while (!self->is_busy && has_open_offer(end)) {
        if (ab_callback_threads_await(self->setup->threads, &end->offer->call, 0))
            return collect(self, end);
        if (!cancel_prefetch(self, end))
            return ab_fail(
                ABELE_ERROR_RUNTIME,
                "the prefetch callback of %s has not returned after %d s; let it return before the "
                "stream is connected again or the engine is reset",
                end_phrase(self, end).text, PATIENCE_SECONDS);
    }
    return !self->is_busy ||
           ab_fail(
               ABELE_ERROR_RUNTIME,
               "stream '%s' cannot be connected while its own callback runs; wait until the run has ended",
               self->stream->name);
}

/* The same for every end. A run may offer an earlier one a transfer while this waits for a later one. */
static bool make_all_idle(ab_host_stream *self)
{
    for (size_t i = 0; i < self->end_count;) {
        const bool may_wait = !self->is_busy && has_open_offer(&self->ends[i]);
        if (!make_idle(self, &self->ends[i]))
            return false;
        i = may_wait ? 0 : i + 1;
    }
    return true;
}

static bool invalidate(const ab_host_stream *self, stream_end *end)
{
    end->owes_prefetch = false;
    if (!end->is_prefetched)
        return true;
    end->is_prefetched = false;
    return !end->callback.invalidate || end->callback.invalidate(end->callback.context) ||
           fail_callback(self, end, "invalidate");
}

bool ab_host_stream_invalidate(ab_host_stream *self)
{
    if (!make_all_idle(self))
        return false;
    bool ok = true;
    self->is_busy = true;
    for (size_t i = 0; i < self->end_count; i++)
        ok &= invalidate(self, &self->ends[i]);
    self->is_busy = false;
    return ok;
}

bool ab_host_stream_connect_ring(ab_host_stream *self, void *data, size_t bytes)
{
    const ab_stream *stream = self->stream;
    const size_t entry_bytes = self->end_count * self->transfer_bytes;
    if (bytes == ABELE_UNKNOWN_SIZE)
        bytes = entry_bytes;
    if (entry_bytes && (bytes == 0 || bytes % entry_bytes != 0))
        return ab_fail(
            ABELE_ERROR_STREAM,
            "stream '%s' cannot be connected to %zu bytes; give it one or more whole transfers of %zu bytes "
            "(%zu x %s%s)",
            stream->name, bytes, entry_bytes, stream->count, abele_type_name(stream->type),
            self->end_count > 1 ? ab_phrase_of(" for each of %zu replicas", self->end_count).text : "");
    if (entry_bytes && !data)
        return ab_fail(ABELE_ERROR_ARGUMENT, "stream '%s' cannot be connected to a null pointer",
                       stream->name);
    if (!ab_host_stream_invalidate(self))
        return false;

    static char nothing;
    self->is_busy = true;
    for (size_t i = 0; i < self->end_count; i++) {
        stream_end *end = &self->ends[i];
        disconnect(end);
        end->kind = RING;
        end->ring = entry_bytes ? (char *)data + i * self->transfer_bytes : &nothing;
        end->ring_bytes = bytes;
    }
    self->is_busy = false;
    return true;
}

bool ab_host_stream_connect_callback(ab_host_stream *self, size_t replica, abele_stream_callback callback)
{
    const ab_stream *stream = self->stream;
    if (replica >= self->end_count)
        return ab_fail(ABELE_ERROR_INDEX, "stream '%s' has no replica %zu; %s", stream->name, replica,
                       stream->kind == ABELE_STREAM_BROADCAST
                           ? "it is broadcast, so connect replica 0 alone"
                           : ab_phrase_of("there are %zu", self->end_count).text);
    if (!callback.fetch)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the callback for stream '%s' has no fetch function",
                       stream->name);
    stream_end *end = &self->ends[replica];
    if (!make_idle(self, end))
        return false;

    if (!end->buffer)
        end->buffer = ab_pages_reserve(self->transfer_bytes, AB_PAGES_DENSE, end_phrase(self, end).text);
    self->is_busy = true;
    const bool ok = end->buffer && invalidate(self, end);
    if (ok) {
        disconnect(end);
        end->kind = CALLBACK;
        end->callback = callback;
    }
    self->is_busy = false;
    return ok;
}

bool ab_host_stream_check_connected(const ab_host_stream *self)
{
    for (size_t i = 0; i < self->end_count; i++)
        if (self->ends[i].kind == UNCONNECTED)
            return ab_fail(ABELE_ERROR_STREAM,
                           "%s is not connected; connect it to a buffer or a callback before the run",
                           end_phrase(self, &self->ends[i]).text);
    return true;
}

/* ---- Transfers ---- */

static void *next_entry(const ab_host_stream *self, stream_end *end)
{
    char *entry = end->ring + end->position;
    end->position += self->end_count * self->transfer_bytes;
    if (end->position == end->ring_bytes)
        end->position = 0;
    return entry;
}

static bool fetch(const ab_host_stream *self, const stream_end *end)
{
    return end->callback.fetch(end->callback.context, end->buffer) || fail_callback(self, end, "fetch");
}

static bool complete(const ab_host_stream *self, const stream_end *end)
{
    return !end->callback.complete || end->callback.complete(end->callback.context) ||
           fail_callback(self, end, "complete");
}

static bool obtain(const ab_host_stream *self, stream_end *end)
{
    return finish_prefetch(self, end) && (end->is_prefetched || fetch(self, end));
}

static bool ask_for_next(const ab_host_stream *self, stream_end *end)
{
    return complete(self, end) && prefetch(self, end);
}

static bool deliver(const ab_host_stream *self, stream_end *end)
{
    return fetch(self, end) && complete(self, end);
}

/* Does one of those three with the run paused. While the stream is busy, no other thread touches its ends. */
static bool call_back(const ab_host_stream *self, stream_end *end,
                      bool (*action)(const ab_host_stream *, stream_end *))
{
    ab_engine_lock_pause_run(self->setup->lock);
    const bool ok = action(self, end);
    ab_engine_lock_resume_run(self->setup->lock);
    return ok;
}

/* Gives one transfer from `end` to all of `replicas`. */
static bool receive(const ab_host_stream *self, stream_end *end, const ab_port *port, ab_replicas replicas)
{
    const bool is_ring = end->kind == RING;
    if (!is_ring && !end->is_prefetched && !call_back(self, end, obtain))
        return false;
    end->is_prefetched = false;
    const void *data = is_ring ? next_entry(self, end) : end->buffer;
    AB_EACH_REPLICA (replica, replicas)
        ab_port_write(port, replica, data);
    return is_ring || call_back(self, end, ask_for_next);
}

static bool send(const ab_host_stream *self, stream_end *end, const ab_port *port, size_t replica)
{
    const bool is_ring = end->kind == RING;
    ab_port_read(port, replica, is_ring ? next_entry(self, end) : end->buffer);
    return is_ring || call_back(self, end, deliver);
}

static bool transfer(ab_host_stream *self, const ab_port *port, ab_replicas replicas)
{
    if (self->stream->kind == ABELE_STREAM_BROADCAST)
        return receive(self, &self->ends[0], port, replicas);
    AB_EACH_REPLICA (replica, replicas) {
        stream_end *end = &self->ends[replica];
        if (!(self->stream->kind == ABELE_STREAM_OUT ? send(self, end, port, replica)
                                                     : receive(self, end, port, ab_replica_bit(replica))))
            return false;
    }
    return true;
}

bool ab_host_stream_transfer(ab_host_stream *self, const ab_port *port, ab_replicas replicas)
{
    self->is_busy = true;
    const bool ok = transfer(self, port, replicas);
    self->is_busy = false;
    return ok;
}
