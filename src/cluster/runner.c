#include "cluster/runner.h"

#include "base/clock.h"
#include "base/error.h"
#include "cluster/relay.h"
#include "cluster/standing.h"
#include "host/host.h"
#include "runtime/crash.h"

#include <stdio.h>

/* Huge pages are quicker to send from, but a collective touches little of the other members' staging. */
enum { MOST_DENSE_BYTES = 64 << 20 };

/* A loop runs this often for each round of messages that asks whether a rank has failed. */
enum { ITERATIONS_PER_ROUND = 128 };

/* ---- Work ---- */

typedef struct performance {
    ab_runner *runner;
    size_t replica; /* among the rank's */
    bool relays;
    bool has_failed;
    uint64_t has_stopped; /* it, or a rank that it has heard from, has failed */
} performance;

static void copy_parcel(const ab_runner *self, const ab_parcel *parcel, size_t replica, void *data,
                        bool is_write)
{
    if (is_write)
        self->host->write(self->host, parcel->step, parcel->access, replica, data);
    else
        self->host->read(self->host, parcel->step, parcel->access, replica, data);
}

static void copy_parcels(const performance *self, const ab_cue *cue, ab_step_kind kind)
{
    for (const ab_parcel *parcel = cue->parcels; parcel < cue->parcels + cue->count && !self->has_stopped;
         parcel++)
        if (parcel->step->kind == kind)
            copy_parcel(self->runner, parcel, self->replica, self->runner->script->room + parcel->offset,
                        kind == AB_STEP_RECEIVE);
}

/* A rank that has stopped still takes part, since others may not know yet. */
static void exchange(performance *self, const ab_cue *cue)
{
    copy_parcels(self, cue, AB_STEP_SEND);
    for (size_t m = 0; m < cue->message_count; m++)
        *(uint64_t *)cue->messages[m].data = self->has_stopped;
    const uint64_t start = ab_nanoseconds();
    ab_pass(cue->messages, cue->message_count, self->runner->tag);
    ab_sent sent = cue->sent;
    sent.waiting_ns = ab_nanoseconds() - start;
    ab_world_count(sent);
    for (size_t m = 0; m < cue->message_count; m++)
        self->has_stopped |= *(uint64_t *)cue->messages[m].data;
    copy_parcels(self, cue, AB_STEP_RECEIVE);
}

static void compute(performance *self, const ab_cue *cue)
{
    ab_backend *host = self->runner->host;
    if (!self->has_stopped && !host->run(host, cue->work, self->replica))
        self->has_stopped = self->has_failed = true;
}

/* Member 0 expects a text for each stretch, and rank 0 any number that are not empty. Frees the text. */
static void speak(const ab_runner *self, char *text, size_t bytes)
{
    if (self->member != 0)
        ab_send_sized(self->team.first, self->tag, text, bytes);
    else if (self->team.first == 0)
        fwrite(text, 1, bytes, stdout);
    else if (bytes)
        ab_send_sized(0, self->tag, text, bytes);
    free(text);
}

/* The members with which a loop exchanges, who all have the same loop. */
static ab_ranks neighbours_in(const ab_cue *loop)
{
    ab_ranks neighbours = 0;
    for (const ab_cue *cue = loop->cues; cue < loop->cues + loop->count; cue++)
        for (size_t m = 0; m < cue->message_count; m++)
            neighbours |= (ab_ranks)1 << cue->messages[m].peer;
    return neighbours;
}

/* Passes the news both ways, often enough to reach all who are connected, so that they give the same answer.
 */
static bool agree_to_stop(performance *self, const ab_cue *loop)
{
    ab_message messages[2 * ABELE_MAX_IPUS];
    uint64_t heard[ABELE_MAX_IPUS];
    size_t count = 0;
    AB_EACH_REPLICA (rank, neighbours_in(loop)) {
        messages[2 * count] = (ab_message){rank, true, &self->has_stopped, sizeof *heard};
        messages[2 * count + 1] = (ab_message){rank, false, &heard[count], sizeof *heard};
        count++;
    }
    for (size_t round = 1; count > 0 && round < self->runner->team.count; round++) {
        ab_pass(messages, 2 * count, self->runner->tag);
        for (size_t n = 0; n < count; n++)
            self->has_stopped |= heard[n];
    }
    return self->has_stopped;
}

/* Member 0 waits for the text of every iteration, even from those with which it exchanges nothing. */
static bool ends_early(performance *self, const ab_cue *loop, uint64_t done)
{
    const size_t members = self->runner->team.count;
    if (members == 1)
        return self->has_stopped;
    return !self->relays && done > 0 && done % (members * ITERATIONS_PER_ROUND) == 0 &&
           agree_to_stop(self, loop);
}

static void perform(performance *self, const ab_cue *cue)
{
    const ab_runner *runner = self->runner;
    size_t bytes;
    if (cue->role == AB_ROLE_PLAIN) {
        for (uint64_t repeat = 0; repeat < cue->number && !ends_early(self, cue, repeat); repeat++)
            for (size_t c = 0; c < cue->count; c++)
                perform(self, &cue->cues[c]);
    } else if (cue->role == AB_ROLE_EXCHANGE) {
        exchange(self, cue);
    } else if (cue->role == AB_ROLE_STANDING) {
        ab_standing_refresh(cue, runner->script->room, runner->host, runner->tag);
    } else if (cue->role == AB_ROLE_HEARING) {
        char *text =
            self->relays ? ab_receive_sized(runner->team.first + cue->number, runner->tag, &bytes) : NULL;
        if (text)
            speak(runner, text, bytes);
    } else if (cue->role == AB_ROLE_PRINTING && self->relays && runner->team.first + runner->member != 0) {
        ab_relay_catch();
        compute(self, cue);
        char *text = ab_relay_release(&bytes);
        speak(runner, text, bytes);
    } else {
        compute(self, cue);
    }
}

bool ab_runner_run(ab_runner *self, size_t work, ab_replicas replicas, bool relays)
{
    ab_crash_watch_thread();
    performance done = {self, .relays = relays};
    AB_EACH_REPLICA (replica, replicas & ab_range_bits(self->replicas)) {
        done.replica = replica - self->replicas.first;
        ab_standing_spoil(&self->script->works[work]);
        perform(&done, &self->script->works[work]);
    }
    return !done.has_failed;
}

/* ---- Ports ---- */

size_t ab_runner_fragment_count(const ab_runner *self, size_t port)
{
    return self->script->ports[port].count;
}

size_t ab_runner_fragment_bytes(const ab_runner *self, size_t port, size_t fragment)
{
    return ab_view_bytes(self->script->ports[port].parcels[fragment].step->views);
}

void ab_runner_copy_fragment(const ab_runner *self, size_t port, size_t fragment, size_t replica, void *data,
                             bool is_write)
{
    ab_standing_spoil(&self->script->ports[port]);
    copy_parcel(self, &self->script->ports[port].parcels[fragment], replica - self->replicas.first, data,
                is_write);
}

static void copy_whole(const ab_runner *self, const ab_cue *port, size_t replica, char *data, bool is_write)
{
    for (const ab_parcel *parcel = port->parcels; parcel < port->parcels + port->count; parcel++)
        copy_parcel(self, parcel, replica - self->replicas.first,
                    data + parcel->step->number * abele_type_size(parcel->step->views->type), is_write);
}

static void read_whole(ab_backend *self, const ab_step *step, ab_access *access, size_t replica, void *to)
{
    (void)step;
    copy_whole((ab_runner *)self, (ab_cue *)access, replica, to, false);
}

static void write_whole(ab_backend *self, const ab_step *step, ab_access *access, size_t replica,
                        const void *from)
{
    (void)step;
    copy_whole((ab_runner *)self, (ab_cue *)access, replica, (char *)from, true);
}

ab_port ab_runner_port(ab_runner *self, size_t port, const ab_step *step, const ab_view *view)
{
    return (ab_port){&self->whole, step, view, (ab_access *)&self->script->ports[port]};
}

char *ab_runner_staging(ab_runner *self, size_t bytes)
{
    if (self->staging && bytes <= self->staging_bytes)
        return self->staging;
    ab_pages_release(self->staging, self->staging_bytes);
    self->staging_bytes = bytes;
    self->staging = ab_pages_reserve(bytes, bytes < MOST_DENSE_BYTES ? AB_PAGES_DENSE : AB_PAGES_SPARSE,
                                     "data on its way between ranks");
    if (!self->staging)
        ab_world_end("rank %zu failed: %s", self->team.first + self->member, ab_error_message());
    return self->staging;
}

/* ---- Life ---- */

ab_measurement *ab_runner_take_times(ab_runner *self, size_t *count)
{
    const abele_executable *own = self->part.executable;
    const ab_timings *timings = ab_timer_collect(self->timer);
    ab_measurement *times = AB_NEW(ab_measurement, own->steps.count + own->vertex_types.count);
    *count = 0;
    for (size_t s = 0; s < own->steps.count; s++)
        if (timings->steps[s].is_measured && self->part.origins.items[s] != AB_ABSENT)
            times[(*count)++] = (ab_measurement){self->part.origins.items[s], AB_ABSENT,
                                                 timings->steps[s].nanoseconds, timings->is_sampled};
    for (size_t t = 0; t < own->vertex_types.count; t++)
        if (timings->vertex_types[t].is_measured)
            times[(*count)++] =
                (ab_measurement){AB_ABSENT, t, timings->vertex_types[t].nanoseconds, timings->is_sampled};
    ab_timer_clear(self->timer);
    return times;
}

bool ab_runner_reset(ab_runner *self)
{
    for (size_t b = 0; b < self->part.executable->remote_buffers.count; b++)
        ab_pages_clear(self->remote_buffers[b].pages, self->remote_buffers[b].bytes);
    ab_standing_reset(self->script);
    if (!self->host->reset(self->host))
        return false;
    ab_storage_number_replicas(ab_host_storage(self->host), self->replicas.first);
    return true;
}

static bool load(ab_runner *self)
{
    const abele_executable *own = self->part.executable;
    for (size_t b = 0; b < own->remote_buffers.count; b++)
        if (!ab_remote_reserve(&self->remote_buffers[b], &own->remote_buffers.items[b], self->terms.replicas))
            return false;
    ab_backend_options options = self->terms.options;
    options.threads = ab_world_threads(options.threads);
    options.timer = self->timer = self->terms.times_steps ? ab_timer_create(own) : NULL;
    self->host = ab_executable_fits_stack(own) ? ab_host_create(own, &options) : NULL;
    self->script = self->host ? ab_script_create(&self->part, self->host, self->team.first) : NULL;
    if (self->script)
        ab_standing_link(self->script, &self->part);
    return self->script && self->host->prepare(self->host);
}

ab_runner *ab_runner_create(ab_part part, const ab_terms *terms, unsigned tag)
{
    const size_t rank = ab_world_get()->rank;
    ab_runner *self = AB_NEW(ab_runner, 1);
    *self = (ab_runner){{.read = read_whole, .write = write_whole},
                        part,
                        *terms,
                        tag,
                        ab_replicas_of(rank, terms->replicas, terms->ranks),
                        .remote_buffers = AB_NEW(ab_remote_memory, part.executable->remote_buffers.count)};
    self->team = ab_team_of(self->replicas.first, terms->replicas, terms->ranks);
    self->member = rank - self->team.first;
    if (load(self))
        return self;
    ab_runner_destroy(self);
    return NULL;
}

void ab_runner_destroy(ab_runner *self)
{
    if (!self)
        return;
    if (self->host)
        self->host->destroy(self->host);
    ab_script_destroy(self->script);
    ab_timer_destroy(self->timer);
    for (size_t b = 0; b < self->part.executable->remote_buffers.count; b++)
        ab_remote_release(&self->remote_buffers[b]);
    free(self->remote_buffers);
    ab_pages_release(self->staging, self->staging_bytes);
    ab_part_free(&self->part);
    free(self);
}
