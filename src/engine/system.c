/* The machine and the cache, as the user sees them. */
#include <abele/system.h>

#include "base/error.h"
#include "base/headroom.h"
#include "codelet/toolchain/cache_directory.h"
#include "runtime/machine.h"

#include <stdio.h>

bool abele_system_describe(abele_system *system)
{
    if (!ab_given(system))
        return false;
    if (system->struct_size != sizeof *system)
        return ab_fail(ABELE_ERROR_ARGUMENT, "a system's struct_size is %zu; set it to sizeof(abele_system)",
                       system->struct_size);
    char *directory = ab_cache_directory();
    ab_headroom memory;
    ab_cache_usage usage = {0};
    size_t limit;
    const bool is_known = ab_headroom_here(&memory) && ab_cache_limit(&limit) &&
                          (!directory || ab_cache_measure(directory, &usage));
    if (is_known) {
        *system = (abele_system){.struct_size = sizeof *system,
                                 .cores = ab_machine_here().cores,
                                 .memory_bytes = memory.total,
                                 .free_memory_bytes = memory.free,
                                 .cache_entries = usage.entries,
                                 .cache_bytes = usage.bytes,
                                 .cache_limit_bytes = limit};
        snprintf(system->cache_directory, sizeof system->cache_directory, "%s", directory ? directory : "");
    }
    free(directory);
    return is_known;
}

bool abele_system_clear_cache(void)
{
    char *directory = ab_cache_directory();
    const bool is_clear = !directory || ab_cache_trim(directory, 0);
    free(directory);
    return is_clear;
}
