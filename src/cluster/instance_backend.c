#include "cluster/instance_backend.h"

#include "base/error.h"
#include "cluster/cluster.h"
#include "cluster/collective.h"
#include "cluster/division.h"
#include "cluster/fingerprint.h"
#include "cluster/letters.h"
#include "cluster/part.h"
#include "host/host.h"
#include "runtime/peers.h"

#include <string.h>

typedef struct instance {
    ab_backend backend;
    ab_peers peers;
    ab_backend *host;
    size_t ranks[ABELE_MAX_IPUS]; /* by replica */
    unsigned tag;
} instance;

static ab_backend *host_of(ab_backend *backend)
{
    return ((instance *)backend)->host;
}

static ab_work *plan_work(ab_backend *self, const ab_stretch *stretch)
{
    return host_of(self)->plan_work(host_of(self), stretch);
}

static ab_access *plan_access(ab_backend *self, const ab_view *view)
{
    return host_of(self)->plan_access(host_of(self), view);
}

static bool prepare(ab_backend *self)
{
    return host_of(self)->prepare(host_of(self));
}

static bool reset(ab_backend *self)
{
    if (!host_of(self)->reset(host_of(self)))
        return false;
    ab_storage_number_replicas(ab_host_storage(host_of(self)), self->peers->first_replica);
    return true;
}

static bool run(ab_backend *self, ab_work *work, size_t replica)
{
    return host_of(self)->run(host_of(self), work, replica);
}

static void read_view(ab_backend *self, const ab_step *step, ab_access *access, size_t replica, void *to)
{
    host_of(self)->read(host_of(self), step, access, replica, to);
}

static void write_view(ab_backend *self, const ab_step *step, ab_access *access, size_t replica,
                       const void *from)
{
    host_of(self)->write(host_of(self), step, access, replica, from);
}

static uint64_t cycles(ab_backend *self, ab_access *access, size_t replica)
{
    return host_of(self)->cycles(host_of(self), access, replica);
}

static void destroy(ab_backend *self)
{
    if (host_of(self))
        host_of(self)->destroy(host_of(self));
    free(self);
}

static bool collect(const ab_port *ports, size_t first, char *staging)
{
    const instance *self = (instance *)ports->backend;
    ab_collect_among_ranks(ports, first, self->ranks, self->peers.first_replica, self->tag, staging);
    return true;
}

const abele_executable *ab_instance_narrow(abele_executable *narrowed, const abele_executable *whole,
                                           size_t first, size_t count)
{
    const size_t all = whole->replica_count;
    if (first == 0 && (count == 0 || count == all))
        return whole;
    if (count == 0 || first + count > all)
        return ab_fail(ABELE_ERROR_OPTION,
                       "target.firstRuntimeReplica and target.numberRuntimeReplica ask for %zu replicas from "
                       "%zu on, but the graph has %zu",
                       count, first, all);
    if (!ab_world_get() || !ab_world_get()->has_all_hosts)
        return ab_fail(
            ABELE_ERROR_OPTION,
            "target.numberRuntimeReplica leaves %zu of the %zu replicas to other instances; start those with "
            "'mpirun -n INSTANCES abele launch --all-ranks'",
            all - count, all);
    /* Other engines may be changing the count of references, which comes first. */
    const size_t skipped = offsetof(abele_executable, target);
    memcpy((char *)narrowed + skipped, (const char *)whole + skipped, sizeof *whole - skipped);
    ab_set_replica_count(narrowed, count);
    return narrowed;
}

static bool find_ranks(instance *self, ab_range own, size_t replicas)
{
    const ab_world *world = ab_world_get();
    ab_range *all = AB_NEW(ab_range, world->ranks);
    all[world->rank] = own;
    ab_letters_gather("\nreplicas", all, sizeof *all);
    size_t takers[ABELE_MAX_IPUS] = {0};
    for (size_t rank = 0; rank < world->ranks; rank++)
        AB_EACH_REPLICA (replica, ab_range_bits(all[rank])) {
            self->ranks[replica] = rank;
            takers[replica]++;
        }
    free(all);
    for (size_t replica = 0; replica < replicas; replica++)
        if (takers[replica] != 1)
            return ab_fail(
                ABELE_ERROR_OPTION,
                "%zu instances run replica %zu of %zu; let target.firstRuntimeReplica and "
                "target.numberRuntimeReplica give each replica to one, as popdist::setEngineOptions does",
                takers[replica], replica, replicas);
    return true;
}

ab_backend *ab_instance_create(const abele_executable *whole, const abele_executable *narrowed, size_t first,
                               const ab_backend_options *options)
{
    static atomic_uint engines;
    const ab_range own = {first, narrowed->replica_count};
    instance *self = AB_NEW(instance, 1);
    *self = (instance){{NULL, plan_work, plan_access, prepare, reset, run, read_view, write_view, cycles,
                        destroy, &self->peers, false},
                       {~ab_range_bits(own), first, .collect = collect},
                       .tag = AB_TAG_ENGINES + engines++ % (AB_TRANSPORT_TAGS - AB_TAG_ENGINES)};
    ab_backend_options own_options = *options;
    own_options.threads = ab_cluster_threads(options->threads);
    if (ab_check_same_executable(whole, false) && find_ranks(self, own, whole->replica_count))
        self->host = ab_host_create(narrowed, &own_options);
    if (self->host)
        return &self->backend;
    destroy(&self->backend);
    return NULL;
}
