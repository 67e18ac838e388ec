/* The cluster back end's life. Requests are only noted until `prepare`, when all are known. */
#include "cluster/cluster.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/pages.h"
#include "cluster/backend.h"
#include "cluster/fingerprint.h"
#include "host/host.h"
#include "optimise/optimise.h"
#include "runtime/stopwatch.h"

#include <string.h>

bool ab_cluster_is_launched(void)
{
    return ab_world_get() != NULL;
}

void ab_cluster_warn_if_not_launched(void)
{
    ab_world_warn_if_not_launched();
}

size_t ab_cluster_ranks(void)
{
    return ab_world_get() ? ab_world_get()->ranks : 1;
}

size_t ab_cluster_rank(void)
{
    return ab_world_get() ? ab_world_get()->rank : 0;
}

size_t ab_cluster_threads(void)
{
    return ab_world_get() ? ab_world_get()->threads : 0;
}

static bool prepare(ab_backend *backend)
{
    ab_cluster *self = (ab_cluster *)backend;
    const uint64_t start = ab_nanoseconds();
    ab_cluster_schedule_works(self);
    ab_log(AB_LOG_INFO, "rank %zu of %zu planned its part and its messages in %.3f s", self->world->rank,
           self->world->ranks, (double)(ab_nanoseconds() - start) * 1e-9);

    if (self->options.timer)
        ab_timer_trace_steps(self->options.timer, self->local.origins.items);
    self->host = ab_host_create(&self->local.executable, &self->options);
    const bool is_prepared = self->host && ab_cluster_bind_works(self) && ab_cluster_bind_accesses(self) &&
                             self->host->prepare(self->host);
    if (self->options.timer)
        ab_timer_trace_steps(self->options.timer, NULL);
    return ab_world_agree_on(is_prepared && (!self->options.is_partial ||
                                             ab_local_commit(&self->local, ab_host_storage(self->host))));
}

static bool reset(ab_backend *backend)
{
    const ab_cluster *self = (ab_cluster *)backend;
    ab_world_enter("reset engine %zu", self->number);
    if (!self->host->reset(self->host))
        ab_world_fail();
    ab_storage_number_replicas(ab_host_storage(self->host), self->replicas.first);
    ab_world_leave();
    return true;
}

/* The clock is read when all ranks have got here. It is then written to a tensor, so rank 0's counts. */
static uint64_t cycles(ab_backend *backend, ab_access *access, size_t replica)
{
    (void)access, (void)replica;
    const ab_cluster *self = (ab_cluster *)backend;
    self->world->position++;
    self->world->transport->combine(&(uint32_t){0}, 1, sizeof(uint32_t), AB_SUM);
    return self->host->cycles(self->host, NULL, 0);
}

static void destroy(ab_backend *backend)
{
    ab_cluster *self = (ab_cluster *)backend;
    ab_cluster_free_works(self);
    if (self->host)
        self->host->destroy(self->host);
    ab_relay_close(&self->relay);
    ab_pages_release(self->fragment, self->fragment_bytes);
    ab_local_free(&self->local);
    for (size_t size = 0; size < AB_COUNT_OF(self->owners); size++)
        ab_owners_free(&self->owners[size]);
    ab_copy_shapes_free(&self->shapes);
    free(self->accesses.items);
    ab_arena_free(&self->arena);
    free(self);
}

static bool check_ipus(const abele_executable *executable, size_t ranks)
{
    const size_t ipus = executable->target.values[ABELE_TARGET_IPUS];
    return ranks <= ipus ||
           ab_fail(
               ABELE_ERROR_TARGET,
               "there are %zu ranks, but the graph has %zu IPU%s and each rank needs one; start at most %zu "
               "(mpirun -n %zu), or build the graph for more IPUs",
               ranks, ipus, ipus == 1 ? "" : "s", ipus, ipus);
}

static void divide(ab_cluster *self)
{
    const size_t replicas = self->executable->replica_count, ranks = self->world->ranks;
    self->replicas = ab_replicas_of(self->world->rank, replicas, ranks);
    self->team = ab_cluster_team(self, self->replicas.first);
    self->smallest_team = AB_MAX(ranks / replicas, 1);
    ab_owners_init(&self->owners[0], self->executable, self->smallest_team);
    if (ranks > replicas && ranks % replicas)
        ab_owners_init(&self->owners[1], self->executable, self->smallest_team + 1);
    ab_local_init(&self->local, &self->owners[self->team.count - self->smallest_team],
                  self->world->rank - self->team.first, self->replicas.count);
    self->options.is_partial = self->team.count > 1;
    self->options.skipped_passes = AB_ALL_PASSES; /* they would not see what other ranks read */
    self->options.printed_passes = 0;
}

ab_backend *ab_cluster_create(const abele_executable *executable, const ab_backend_options *options)
{
    ab_world *world = ab_world_get();
    ab_world_enter("made engine %zu", world->engines);
    const size_t number = world->engines++;
    const bool fits = ab_check_same_executable(world, executable) && check_ipus(executable, world->ranks);
    ab_world_leave();
    if (!fits)
        return NULL;

    ab_cluster *self = AB_NEW(ab_cluster, 1);
    *self = (ab_cluster){.backend = {.plan_work = ab_cluster_plan_work,
                                     .plan_access = ab_cluster_plan_access,
                                     .prepare = prepare,
                                     .reset = reset,
                                     .run = ab_cluster_run,
                                     .read = ab_cluster_read,
                                     .write = ab_cluster_write,
                                     .cycles = cycles,
                                     .destroy = destroy,
                                     .collect = ab_cluster_collect},
                         .world = world,
                         .number = number,
                         .executable = executable,
                         .options = *options};
    divide(self);
    return &self->backend;
}

void ab_cluster_begin_run(ab_backend *cluster, size_t program)
{
    if (cluster)
        ab_world_enter("ran program %zu of engine %zu", program, ((ab_cluster *)cluster)->number);
}

void ab_cluster_end_run(ab_backend *cluster, bool succeeded)
{
    if (!cluster)
        return;
    ab_world_agree_on(succeeded);
    ab_world_leave();
}
