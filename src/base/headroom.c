#include "base/headroom.h"

#include "base/cgroup.h"
#include "base/size.h"

#include <string.h>

/* Beyond any machine, and far from overflow. */
static const size_t no_limit = (size_t)1 << 60;

/* The names that one version of control groups uses. */
typedef struct hierarchy {
    const char *controller;
    const char *limit, *usage, *swap_limit, *swap_usage;
    bool swap_includes_memory;
    const char *cached[3]; /* in memory.stat: what the kernel can drop. The last may be NULL. */
} hierarchy;

static const hierarchy hierarchies[] = {
    {"",
     "memory.max",
     "memory.current",
     "memory.swap.max",
     "memory.swap.current",
     false,
     {"active_file ", "inactive_file ", "slab_reclaimable "}},
    {"memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     "memory.memsw.limit_in_bytes",
     "memory.memsw.usage_in_bytes",
     true,
     {"total_active_file ", "total_inactive_file "}},
};

static size_t less(size_t value, size_t taken)
{
    return value > taken ? value - taken : 0;
}

static size_t read_bytes(const char *directory, const char *name, const char *key, size_t otherwise)
{
    char *text = ab_kernel_file_line(directory, name, key), *unit = text;
    const size_t number = text ? strtoull(text, &unit, 10) : 0;
    const size_t bytes = unit == text ? otherwise : strstr(unit, "kB") ? number * 1024 : number;
    free(text);
    return AB_MIN(bytes, no_limit);
}

typedef struct measurement {
    ab_headroom *headroom;
    const hierarchy *names;
    ab_headroom swap; /* of the machine */
} measurement;

static void apply_group(void *context, const char *group)
{
    const measurement *self = context;
    ab_headroom *headroom = self->headroom;
    const hierarchy *names = self->names;
    const size_t limit = read_bytes(group, names->limit, "", no_limit);
    if (limit == no_limit)
        return;
    size_t usage = read_bytes(group, names->usage, "", 0),
           swap_limit = read_bytes(group, names->swap_limit, "", no_limit),
           swap_usage = read_bytes(group, names->swap_usage, "", 0);
    if (names->swap_includes_memory) {
        swap_limit = less(swap_limit, limit);
        swap_usage = less(swap_usage, usage);
    }
    for (size_t i = 0; i < AB_COUNT_OF(names->cached) && names->cached[i]; i++)
        usage = less(usage, read_bytes(group, "memory.stat", names->cached[i], 0));

    const size_t total = limit + AB_MIN(swap_limit, self->swap.total),
                 unused = less(limit, usage) + AB_MIN(less(swap_limit, swap_usage), self->swap.free);
    if (total < headroom->total)
        headroom->source = "its container or control group";
    headroom->total = AB_MIN(headroom->total, total);
    headroom->free = AB_MIN(headroom->free, unused);
}

ab_headroom ab_headroom_measure(const char *root)
{
    const ab_headroom swap = {.total = read_bytes(root, "proc/meminfo", "SwapTotal:", 0),
                              .free = read_bytes(root, "proc/meminfo", "SwapFree:", 0)};
    ab_headroom headroom = {read_bytes(root, "proc/meminfo", "MemTotal:", no_limit) + swap.total,
                            read_bytes(root, "proc/meminfo", "MemAvailable:", no_limit) + swap.free,
                            "this machine"};
    for (size_t i = 0; i < AB_COUNT_OF(hierarchies); i++)
        ab_cgroup_each(root, hierarchies[i].controller, apply_group,
                       &(measurement){&headroom, &hierarchies[i], swap});
    return headroom;
}

bool ab_headroom_here(ab_headroom *headroom)
{
    size_t limit = SIZE_MAX;
    if (!ab_size_from_environment("ABELE_MEMORY_LIMIT", &limit))
        return false;
    *headroom =
        limit == SIZE_MAX ? ab_headroom_measure("") : (ab_headroom){limit, limit, "ABELE_MEMORY_LIMIT"};
    return true;
}

void *ab_alloc_if_room(size_t bytes)
{
    ab_headroom headroom;
    return bytes < AB_HEADROOM_FROM || (ab_headroom_here(&headroom) && bytes <= headroom.free) ? malloc(bytes)
                                                                                               : NULL;
}

bool ab_has_room(size_t bytes)
{
    void *volatile trial = ab_alloc_if_room(bytes); /* a compiler may assume that an unused block was had */
    const bool has_room = trial != NULL;
    free(trial);
    return has_room;
}
