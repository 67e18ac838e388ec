#include <abele/instances.h>

#include "base/error.h"
#include "base/pages.h"
#include "cluster/division.h"
#include "cluster/letters.h"
#include "runtime/collective.h"

#include <assert.h>
#include <string.h>

/* NULL if this is the only instance. */
static const ab_world *company(void)
{
    const ab_world *world = ab_world_get();
    return world && world->has_all_hosts && world->ranks > 1 ? world : NULL;
}

bool abele_instance_describe(abele_instance *instance)
{
    if (!ab_given(instance))
        return false;
    if (instance->struct_size != sizeof *instance)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "an instance's struct_size is %zu; set it to sizeof(abele_instance)",
                       instance->struct_size);
    const ab_world *world = ab_world_get() ? ab_world_get() : &(ab_world){0};
    const size_t count = company() ? world->ranks : 1, replicas = world->replicas ? world->replicas : count;
    assert(count > 0);
    if (replicas < count)
        return ab_fail(ABELE_ERROR_REPLICATION,
                       "there are %zu instances, but --replicas is %zu; give each at least one", count,
                       replicas);
    const ab_range own = ab_dealt_to(world->rank, replicas, count);
    *instance = (abele_instance){sizeof *instance,
                                 world->has_all_hosts,
                                 world->rank,
                                 count,
                                 world->local_rank,
                                 replicas,
                                 own.first,
                                 own.count,
                                 AB_MAX(world->ipus_per_replica, 1)};
    return true;
}

bool abele_instances_wait(const char *name)
{
    return abele_instances_gather(name, NULL, NULL, 0);
}

static bool check_call(const char *name, const void *data, size_t bytes)
{
    return ab_given(name) && (bytes == 0 || ab_given(data));
}

bool abele_instances_broadcast(const char *name, void *data, size_t bytes, size_t root)
{
    const size_t count = company() ? company()->ranks : 1;
    if (!check_call(name, data, bytes))
        return false;
    if (root >= count)
        return ab_fail(ABELE_ERROR_INDEX,
                       "cannot broadcast from instance %td: they are numbered from 0 to %zu", (ptrdiff_t)root,
                       count - 1);
    if (company())
        ab_letters_broadcast(name, data, bytes, root);
    return true;
}

bool abele_instances_gather(const char *name, const void *own, void *all, size_t bytes)
{
    if (!check_call(name, all, bytes))
        return false;
    if (own && bytes)
        memmove((char *)all + (company() ? company()->rank * bytes : 0), own, bytes);
    if (company())
        ab_letters_gather(name, bytes ? all : &(char){0}, bytes);
    return true;
}

bool abele_instances_sum(const char *name, void *data, abele_type type, size_t count)
{
    if (type <= ABELE_BOOL || type > ABELE_DOUBLE || type == ABELE_QUARTER)
        return ab_fail(ABELE_ERROR_TYPE,
                       "instances cannot add up values of type %s; use integers, half, float or double",
                       abele_type_name(type));
    const ab_world *world = company();
    const size_t bytes = count * abele_type_size(type);
    if (!check_call(name, data, bytes))
        return false;
    if (!world || bytes == 0)
        return true;
    if (world->rank == 0) {
        char *terms =
            ab_pages_reserve(world->ranks * bytes, AB_PAGES_DENSE, "the terms of a sum over instances");
        if (!terms)
            return false;
        memcpy(terms, data, bytes);
        for (size_t rank = 1; rank < world->ranks; rank++)
            ab_letter_take(rank, name, terms + rank * bytes, bytes);
        ab_collective_reduce(&(abele_collective){.reduction = ABELE_REDUCE_ADD, .members = world->ranks},
                             type, count, terms, bytes, data);
        ab_pages_release(terms, world->ranks * bytes);
    } else {
        ab_letter_send(0, name, data, bytes);
    }
    ab_letters_broadcast(name, data, bytes, 0);
    return true;
}
