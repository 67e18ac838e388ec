#include "host/tuning.h"

#include "base/memory.h"
#include "runtime/machine.h"

ab_tuning ab_tuning_for(size_t threads)
{
    const ab_machine machine = ab_machine_here();
    /* Half of a core's own cache is left to conflicts and prefetches. More of the shared one is left to
     * others: a virtual machine that reported 32 MiB was measured to keep about 10. */
    return (ab_tuning){
        .private_cache = machine.private_cache / 2,
        .shared_cache = machine.shared_cache / 3 / AB_MIN(threads, machine.shared_cache_cores),
        .share_above_ns = 6000,
        .largest_move = 64 << 10,
        .largest_job = machine.private_cache / 4,
        .stream_above = machine.shared_cache,
        .least_steered = 1024,
        .fuse_above_ns = 20000,
        .task_ns = 500,
        .specialise_above_ns = 1e6,
        .compile_after_ns = 30000000,
        .speculate_above_ns = 50,
    };
}
