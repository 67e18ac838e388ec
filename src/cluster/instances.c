#include <abele/instances.h>

#include "base/error.h"
#include "cluster/world.h"

#include <string.h>

static bool is_alone(void)
{
    return !ab_world_get() || ab_world_get()->ranks == 1 ||
           ab_fail(ABELE_ERROR_UNSUPPORTED, "instances cannot talk to each other");
}

bool abele_instance_describe(abele_instance *instance)
{
    if (!ab_given(instance))
        return false;
    *instance = (abele_instance){sizeof *instance, .count = 1, .replicas = 1, .local_replicas = 1,
                                 .ipus_per_replica = 1};
    return true;
}

bool abele_instances_wait(const char *name)
{
    return ab_given(name) && is_alone();
}

bool abele_instances_broadcast(const char *name, void *data, size_t bytes, size_t root)
{
    if (root != 0)
        return ab_fail(ABELE_ERROR_INDEX, "cannot broadcast from instance %zu; there is 1", root);
    return ab_given(name) && (bytes == 0 || ab_given(data)) && is_alone();
}

bool abele_instances_gather(const char *name, const void *own, void *all, size_t bytes)
{
    if (own && all)
        memmove(all, own, bytes);
    return ab_given(name) && (bytes == 0 || ab_given(all)) && is_alone();
}

bool abele_instances_sum(const char *name, void *data, abele_type type, size_t count)
{
    return ab_given(name) && (count * abele_type_size(type) == 0 || ab_given(data)) && is_alone();
}
