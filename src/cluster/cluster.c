/* The cluster back end's life. Requests are only numbered until `prepare`. */
#include "cluster/cluster.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "cluster/backend.h"
#include "cluster/box_kernel.h"
#include "cluster/fingerprint.h"
#include "cluster/finishing.h"
#include "cluster/membership.h"
#include "cluster/mirror.h"
#include "cluster/shipping.h"
#include "optimise/optimise.h"
#include "runtime/machine.h"
#include "runtime/peers.h"

bool ab_cluster_has_ranks(void)
{
    return ab_world_get() && ab_world_get()->ranks > 1;
}

void ab_cluster_warn_if_not_launched(void)
{
    ab_warn_if_not_launched();
}

size_t ab_cluster_rank(void)
{
    return ab_world_get() ? ab_world_get()->rank : 0;
}

size_t ab_cluster_threads(size_t chosen)
{
    return ab_world_threads(chosen);
}

/* ---- Running ---- */

typedef struct cluster_work {
    size_t number;
    bool prints;
} cluster_work;

static ab_work *plan_work(ab_backend *backend, const ab_stretch *stretch)
{
    ab_cluster *self = (ab_cluster *)backend;
    const abele_executable *whole = self->executable;
    cluster_work work = {self->work_count++, false};
    for (size_t s = 0; s < stretch->step_count; s++) {
        const ab_step *step = &whole->steps.items[stretch->steps[s]];
        const ab_compute_set *set = step->kind == AB_STEP_EXECUTE ? &whole->sets.items[step->index] : NULL;
        for (size_t v = 0; set && v < set->vertex_count; v++)
            work.prints |= (whole->vertex_types.items[set->vertices[v].type].traits & AB_TRAIT_IN_ORDER) != 0;
    }
    return AB_ARENA_COPY(&self->arena, &work, 1);
}

static ab_access *plan_access(ab_backend *backend, const ab_view *view)
{
    ab_cluster *self = (ab_cluster *)backend;
    const ab_cluster_port port = {self->port_count++, view};
    return AB_ARENA_COPY(&self->arena, &port, 1);
}

/* Replicas that print take turns, as in one process. A host prints for itself. */
static bool run_replicas(ab_backend *backend, ab_work *planned, ab_replicas replicas)
{
    ab_cluster *self = (ab_cluster *)backend;
    const cluster_work *work = (cluster_work *)planned;
    if (!work->prints || self->world.has_all_hosts)
        return ab_cluster_call(self,
                               (ab_command){AB_COMMAND_RUN, .index = work->number, .replicas = replicas});
    AB_EACH_REPLICA (replica, replicas)
        if (!ab_cluster_call(self, (ab_command){AB_COMMAND_RUN, .index = work->number, .flag = true,
                                                .replicas = ab_replica_bit(replica)}))
            return false;
    return true;
}

static bool run(ab_backend *backend, ab_work *work, size_t replica)
{
    return run_replicas(backend, work, ab_replica_bit(replica));
}

static bool reset(ab_backend *backend)
{
    return ab_cluster_call((ab_cluster *)backend, (ab_command){.kind = AB_COMMAND_RESET});
}

/* All ranks have finished the work before. The count is written to a tensor, so only rank 0's matters. */
static uint64_t cycles(ab_backend *backend, ab_access *access, size_t replica)
{
    (void)access, (void)replica;
    const ab_cluster *self = (ab_cluster *)backend;
    return self->world.rank == 0 ? self->runner->host->cycles(self->runner->host, NULL, 0) : 0;
}

static void announce(ab_cluster *self, ab_command command)
{
    ab_cluster_begin(self, &command, 0);
    ab_cluster_end(self);
}

void ab_cluster_begin_run(ab_backend *cluster, size_t program)
{
    ab_cluster *self = (ab_cluster *)cluster;
    if (self)
        announce(self, (ab_command){AB_COMMAND_BEGIN_RUN, .index = program});
}

static void gather_times(ab_cluster *self)
{
    ab_command command = {.kind = AB_COMMAND_SEND_TIMES};
    const bool leads = ab_cluster_begin(self, &command, ab_cluster_ranks_of(self, &command));
    for (size_t rank = 0; leads && rank < self->terms.ranks; rank++) {
        size_t size;
        ab_measurement *times =
            rank ? ab_receive_sized(rank, self->tag, &size) : ab_runner_take_times(self->runner, &size);
        for (size_t t = 0; t < (rank ? size / sizeof *times : size); t++)
            ab_timer_add(self->timer, &times[t]);
        free(times);
    }
    ab_cluster_end(self);
}

void ab_cluster_end_run(ab_backend *cluster, bool succeeded)
{
    ab_cluster *self = (ab_cluster *)cluster;
    if (self)
        announce(self, (ab_command){AB_COMMAND_END_RUN, .flag = succeeded});
    if (self && self->timer)
        gather_times(self);
}

/* ---- Loading ---- */

static ab_division_aim aim_of(const ab_cluster *self)
{
    const ab_backend_options *options = &self->terms.options;
    const ab_machine machine = ab_machine_here();
    const size_t threads = ab_cluster_threads(options->threads);
    return (ab_division_aim){threads, machine.shared_cache / AB_MAX(machine.shared_cache_cores, 1) * threads,
                             !options->false_is_error && options->skipped_passes != AB_ALL_PASSES,
                             self->host_code, ab_division_costs_here()};
}

/* Rank 0 keeps its own, and every other rank that waits for one hears from it. */
static bool hand_out_parts(ab_cluster *self, ab_part *own)
{
    const size_t replicas = self->terms.replicas, ranks = self->terms.ranks;
    const bool has_hosts = self->world.has_all_hosts;
    ab_team *teams[2] = {0};
    bool ok = true;
    for (size_t rank = 0; rank < (has_hosts ? self->world.ranks : ranks) && (ok || has_hosts); rank++) {
        ab_part part = {0};
        if (ok && rank < ranks) {
            const ab_range own_replicas = ab_replicas_of(rank, replicas, ranks),
                           team = ab_cluster_team(self, own_replicas.first);
            const size_t kind = ab_cluster_team_kind(self, team);
            if (!teams[kind])
                teams[kind] = ab_team_create(self->executable, team.count, aim_of(self), &self->maps[kind],
                                             &self->arena);
            ok = teams[kind] != NULL;
            part = ok ? ab_finish_part(teams[kind], rank - team.first, own_replicas.count) : part;
        }
        if (rank == 0) {
            *own = part;
            continue;
        }
        if (!has_hosts) {
            ab_send(rank, AB_TAG_JOB, &self->tag, sizeof self->tag);
            self->workers |= (ab_ranks)1 << rank;
        }
        ok &= ab_ship_part(rank, self->tag, part.executable ? &part : NULL, &self->terms);
        ab_part_free(&part);
    }
    ab_team_destroy(teams[0]);
    ab_team_destroy(teams[1]);
    return ok;
}

static bool load_own_part(ab_cluster *self)
{
    const uint64_t start = ab_nanoseconds();
    ab_part own = {0};
    if (!hand_out_parts(self, &own)) {
        ab_part_free(&own);
        return false;
    }
    ab_log(AB_LOG_INFO, "divided the executable among %zu ranks in %.3f s", self->terms.ranks,
           (double)(ab_nanoseconds() - start) * 1e-9);
    self->runner = ab_runner_create(own, &self->terms, self->tag);
    return self->runner != NULL;
}

static bool prepare(ab_backend *backend)
{
    ab_cluster *self = (ab_cluster *)backend;
    ab_command command = {.kind = AB_COMMAND_CREATE};
    const bool leads = ab_cluster_begin(self, &command, 0), has_hosts = self->world.has_all_hosts;
    bool ok = !has_hosts || ab_check_same_executable(self->executable, true);
    if (ok) {
        ok = leads ? load_own_part(self) : ab_receive_part(self->tag, &self->runner);
        if (!leads && self->world.rank < self->terms.ranks)
            ab_outcome_send(0, self->tag, ok);
        ok = ab_cluster_conclude(
            self, has_hosts ? ab_range_bits((ab_range){0, self->terms.ranks}) : self->workers, ok, true);
    }
    ab_cluster_end(self);
    return ok;
}

/* ---- Life ---- */

static bool is_tag_taken[AB_TRANSPORT_TAGS]; /* under the process's lock */

/* 0 if all are taken. */
static unsigned take_tag(void)
{
    ab_process_lock();
    unsigned tag = AB_TAG_ENGINES;
    while (tag < AB_TRANSPORT_TAGS && is_tag_taken[tag])
        tag++;
    tag %= AB_TRANSPORT_TAGS;
    is_tag_taken[tag] = true;
    ab_process_unlock();
    return tag;
}

/* A forked child, or a process that has left the job, only frees its own memory. */
static void destroy(ab_backend *backend)
{
    ab_cluster *self = (ab_cluster *)backend;
    const bool has_workers = self->workers && ab_world_get();
    if (has_workers)
        ab_cluster_begin(self, &(ab_command){.kind = AB_COMMAND_DESTROY}, self->workers);
    ab_runner_destroy(self->runner);
    if (has_workers)
        ab_cluster_conclude(self, self->workers, true, false);
    ab_process_lock();
    is_tag_taken[self->tag] = false;
    ab_process_unlock();
    ab_arena_free(&self->arena);
    free(self);
}

/* Each rank needs a tile, and a replica with code that needs the host cannot do without rank 0. */
static size_t count_ranks(const ab_cluster *self)
{
    if (self->host_code.is_any && self->terms.replicas > 1) {
        ab_log(AB_LOG_INFO, "all replicas run on rank 0, since some of their code must");
        return 1;
    }
    const size_t tiles = self->executable->target.values[ABELE_TARGET_TILES];
    return AB_MIN(AB_MIN(tiles, self->world.ranks), ABELE_MAX_IPUS);
}

ab_backend *ab_cluster_create(const abele_executable *executable, const ab_backend_options *options)
{
    static const ab_peers peers = {
        .run = run_replicas, .collect = ab_cluster_collect, .copy_rows = ab_cluster_copy_rows};
    static atomic_size_t engines;
    const ab_world *world = ab_world_get();
    const unsigned tag = world->has_all_hosts ? AB_TAG_CALLS : take_tag();
    if (tag == 0)
        return ab_fail(ABELE_ERROR_OVERFLOW, "a job cannot have more than %u engines at once; destroy some",
                       AB_TRANSPORT_TAGS - AB_TAG_ENGINES);
    ab_box_kernel_register();

    ab_cluster *self = AB_NEW(ab_cluster, 1);
    *self = (ab_cluster){{NULL, plan_work, plan_access, prepare, reset, run, ab_cluster_read,
                          ab_cluster_write, cycles, destroy, &peers, false},
                         executable,
                         *world,
                         {executable->replica_count, 0, *options, options->timer != NULL},
                         engines++,
                         tag,
                         .timer = options->timer};
    self->terms.options.timer = NULL;
    if (!world->has_all_hosts)
        self->host_code = ab_host_code_of(executable, &self->arena);
    self->terms.ranks = count_ranks(self);
    return &self->backend;
}
