#include "host/tuning.h"

#include "base/memory.h"
#include "runtime/machine.h"

/* More threads than this would queue for one list of tasks, and find too little to do in one front. */
enum { LARGEST_TEAM = 8 };

ab_tuning ab_tuning_for(size_t threads)
{
    const ab_machine machine = ab_machine_here();
    /* Half of each cache is left to conflicts, prefetches and other programs. */
    return (ab_tuning){
        .private_cache = machine.private_cache / 2,
        .shared_cache = machine.shared_cache / 2 / AB_MIN(threads, machine.shared_cache_cores),
        .team_threads = AB_MIN(machine.shared_cache_cores, LARGEST_TEAM),
        .share_above_ns = 6000,
        .largest_move = 64 << 10,
        .largest_job = machine.private_cache / 4,
        .stream_above = machine.shared_cache,
        .least_steered = 1024,
        .fuse_above_ns = 20000,
        .task_ns = 500,
        .search_share = 0.02,
        .trial_ns = 2e6,
        .specialise_above_ns = 1e6,
        .compile_after_ns = 30000000,
        .speculate_above_ns = 50,
    };
}
