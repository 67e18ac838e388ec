#include "runtime/machine.h"

#include "base/cgroup.h"
#include "base/memory.h"

#include <hwloc.h>
#include <pthread.h>
#include <sched.h>

/* Some virtual machines describe no caches; these sizes are then modest guesses. */
static ab_machine caches = {.private_cache = 512 << 10, .shared_cache = 8 << 20, .shared_cache_cores = 4};

static void read_caches(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_obj_t at =
        hwloc_topology_load(topology) == 0 ? hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0) : NULL;
    for (; at; at = at->parent) {
        if (!hwloc_obj_type_is_dcache(at->type) || at->attr->cache.size == 0 || at->attr->cache.depth < 2)
            continue;
        caches.shared_cache = at->attr->cache.size;
        caches.shared_cache_cores = (size_t)AB_MAX(hwloc_bitmap_weight(at->cpuset), 1);
        if (at->attr->cache.depth == 2)
            caches.private_cache = caches.shared_cache / caches.shared_cache_cores;
    }
    hwloc_topology_destroy(topology);
}

ab_machine ab_machine_here(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_caches);
    ab_machine machine = caches;
    cpu_set_t allowed;
    machine.cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : CPU_SETSIZE;
    /* A container may see every core of its machine and yet be allowed the time of only a few. */
    const size_t quota = ab_cgroup_cores("");
    machine.cores = AB_MIN(machine.cores, quota);
    return machine;
}
