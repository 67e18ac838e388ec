/* Running stretches of work, round by round. A rank passes over the replicas of others, so all run at once.
 */
#include "base/clock.h"
#include "base/log.h"
#include "cluster/backend.h"
#include "cluster/schedule.h"
#include "host/host.h"

typedef struct bound_round {
    ab_work *parts[AB_ROUND_PARTS]; /* NULL where there is nothing to do */
    ab_messages *messages;          /* likewise */
    ab_sent sent;
    bool prints;
} bound_round;

typedef struct ab_shared_work {
    ab_stretch stretch;
    size_t number, printing_steps;
    ab_rounds scheduled; /* until it is bound */
    size_t round_count;
    bound_round *rounds;
    uint64_t repeats; /* of the rounds; 1 if the host back end has taken the loop over */
} shared_work;

ab_work *ab_cluster_plan_work(ab_backend *backend, const ab_stretch *stretch)
{
    ab_cluster *self = (ab_cluster *)backend;
    shared_work *work = AB_ARENA_NEW(&self->arena, shared_work, 1);
    work->stretch = *stretch;
    work->stretch.steps = AB_ARENA_COPY(&self->arena, stretch->steps, stretch->step_count);
    work->number = self->works.count;
    for (size_t s = 0; s < stretch->step_count; s++)
        work->printing_steps +=
            ab_step_prints(self->executable, &self->executable->steps.items[stretch->steps[s]]);
    AB_PUSH(&self->works, work);
    return (ab_work *)work;
}

static int compare_frequencies(const void *a, const void *b)
{
    const shared_work *x = *(shared_work *const *)a, *y = *(shared_work *const *)b;
    const double x_runs = x->stretch.frequency * (double)x->stretch.repeats,
                 y_runs = y->stretch.frequency * (double)y->stretch.repeats;
    return x_runs != y_runs ? AB_COMPARE(y_runs, x_runs) : AB_COMPARE(x->number, y->number);
}

void ab_cluster_schedule_works(ab_cluster *self)
{
    AB_SORT(self->works.items, self->works.count, compare_frequencies);
    ab_scheduler *scheduler = ab_scheduler_create(&self->local);
    for (size_t w = 0; w < self->works.count; w++)
        self->works.items[w]->scheduled = ab_schedule(scheduler, &self->works.items[w]->stretch);
    ab_scheduler_destroy(scheduler);
}

/* Only a rank with one replica has neighbours. */
static void bind_envelopes(const ab_cluster *self, const ab_round *round, bound_round *bound)
{
    const ab_storage *storage = ab_host_storage(self->host);
    ab_message messages[2 * ABELE_MAX_IPUS];
    for (size_t l = 0; l < round->envelopes.count; l++) {
        const ab_envelope *envelope = &round->envelopes.items[l];
        const ab_element first = {envelope->is_sent ? self->local.outbox : self->local.inbox,
                                  (int64_t)envelope->offset};
        messages[l] = (ab_message){self->team.first + envelope->member, envelope->is_sent,
                                   ab_storage_address(storage, 0, first), envelope->bytes};
        if (envelope->is_sent) {
            bound->sent.messages++;
            bound->sent.bytes += envelope->bytes;
            bound->sent.largest_message = AB_MAX(bound->sent.largest_message, envelope->bytes);
        }
        ab_log(AB_LOG_DEBUG, "rank %zu %s rank %zu a message of %zu bytes", self->world->rank,
               envelope->is_sent ? "will send" : "will get from", messages[l].peer, envelope->bytes);
    }
    if (round->envelopes.count)
        bound->messages = self->world->transport->prepare(messages, round->envelopes.count);
}

static bool bind_work(ab_cluster *self, shared_work *work)
{
    const ab_rounds *rounds = &work->scheduled;
    const bool is_alone = rounds->count == 1 && !rounds->items->envelopes.count && !rounds->items->prints;
    const ab_stretch *whole = &work->stretch;
    work->repeats = is_alone || rounds->count == 0 ? 1 : whole->repeats;
    work->rounds = AB_ARENA_NEW(&self->arena, bound_round, rounds->count);
    work->round_count = rounds->count;
    for (size_t r = 0; r < rounds->count; r++) {
        bound_round *bound = &work->rounds[r];
        bound->prints = rounds->items[r].prints;
        bind_envelopes(self, &rounds->items[r], bound);
        for (size_t part = 0; part < AB_ROUND_PARTS; part++) {
            const ab_step_list *steps = &rounds->items[r].steps[part];
            if (steps->count == 0)
                continue;
            bound->parts[part] = self->host->plan_work(
                self->host, &(ab_stretch){steps->count, steps->items, is_alone ? whole->repeats : 1,
                                          whole->frequency * (double)work->repeats});
            if (!bound->parts[part])
                return false;
        }
    }
    ab_rounds_free(&work->scheduled);
    work->scheduled = (ab_rounds){0};
    return !work->printing_steps || self->world->rank == 0 || self->relay.is_open ||
           ab_relay_open(&self->relay);
}

bool ab_cluster_bind_works(ab_cluster *self)
{
    for (size_t w = 0; w < self->works.count; w++)
        if (!bind_work(self, self->works.items[w]))
            return false;
    return true;
}

void ab_cluster_free_works(ab_cluster *self)
{
    for (size_t w = 0; w < self->works.count; w++) {
        shared_work *work = self->works.items[w];
        for (size_t r = 0; r < work->round_count; r++)
            self->world->transport->release(work->rounds[r].messages);
        ab_rounds_free(&work->scheduled);
    }
    free(self->works.items);
}

/* ---- Running ---- */

/* The others have gone on, or are waiting for this rank, so there is no way to recover from a failure. */
static void run_part(const ab_cluster *self, ab_work *part, size_t own_replica)
{
    if (part && !self->host->run(self->host, part, own_replica))
        ab_world_fail();
}

static void finish_messages(ab_world *world, const bound_round *round)
{
    const uint64_t start = ab_nanoseconds();
    world->transport->finish(round->messages);
    ab_sent *sent = &world->sent;
    sent->waiting_ns += ab_nanoseconds() - start;
    sent->exchanges++;
    sent->messages += round->sent.messages;
    sent->bytes += round->sent.bytes;
    sent->largest_message = AB_MAX(sent->largest_message, round->sent.largest_message);
    sent->most_neighbours = AB_MAX(sent->most_neighbours, round->sent.messages);
}

static void print_for(const ab_world *world, ab_range team)
{
    for (size_t rank = AB_MAX(team.first, 1); rank < team.first + team.count; rank++)
        ab_relay_print(world, rank);
}

static void run_round(ab_cluster *self, const bound_round *round, size_t own_replica)
{
    ab_world *world = self->world;
    if (round->prints && world->rank != 0)
        ab_relay_catch(&self->relay);
    run_part(self, round->parts[AB_PACKING], own_replica);
    if (round->messages)
        world->transport->start(round->messages);
    run_part(self, round->parts[AB_EARLY], own_replica);
    if (round->messages)
        finish_messages(world, round);
    run_part(self, round->parts[AB_LATE], own_replica);
    if (round->prints && world->rank != 0)
        ab_relay_send(&self->relay, world);
    else if (round->prints)
        print_for(world, self->team);
}

bool ab_cluster_run(ab_backend *backend, ab_work *planned, size_t replica)
{
    ab_cluster *self = (ab_cluster *)backend;
    const shared_work *work = (shared_work *)planned;
    self->world->position++;
    if (ab_range_holds(self->replicas, replica)) {
        for (uint64_t repeat = 0; repeat < work->repeats; repeat++)
            for (size_t r = 0; r < work->round_count; r++)
                run_round(self, &work->rounds[r], replica - self->replicas.first);
    } else if (self->world->rank == 0 && work->printing_steps) {
        for (uint64_t repeat = 0; repeat < work->stretch.repeats; repeat++)
            for (size_t s = 0; s < work->printing_steps; s++)
                print_for(self->world, ab_cluster_team(self, replica));
    }
    return true;
}
