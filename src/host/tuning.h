/* The numbers that steer the host planner. None of them changes a result; tests set them so that small graphs
 * reach every path. Times are the planner's guesses unless they are said to be measured. */
#ifndef AB_HOST_TUNING_H
#define AB_HOST_TUNING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ab_tuning {
    size_t private_cache; /* bytes that one thread can count on in each level */
    size_t shared_cache;

    /* How many threads share the last level, and may work on one wavefront. */
    size_t team_threads;

    /* Handing a step to the pool and collecting it costs 1 to 2 us, so it is shared out once it has been
     * measured to take several times that. */
    uint64_t share_above_ns;

    /* A large copy is cut into pieces of this many bytes, so that threads can share it and tiles can follow
     * it. */
    size_t largest_move;

    /* Likewise a kernel's work, by the bytes that it touches. */
    size_t largest_job;

    /* A result of more bytes than this is in no cache when it is next needed. */
    size_t stream_above;

    /* An operand of more elements than this is copied only where a kernel's indices steer it. */
    size_t least_steered;

    /* Steps are fused into a task graph only if one pass through them takes this long. */
    double fuse_above_ns;

    /* What starting a task costs, with the cache misses on its counters. */
    double task_ns;

    /* The part of a window's time that may go to looking for a better schedule; 0 for none. */
    double search_share;

    /* Schedules are compared by stretches of at least this long, measured. */
    double trial_ns;

    /* Specialising runs the compiler for about half a second, once for all later processes. Shapes that get
     * this much work in one run are worth it. */
    double specialise_above_ns;

    /* Any other code is compiled on a spare thread once its work has been measured to take this long, in all
     * runs together. That is less than compiling takes, since it is often in the cache. 0 means never. */
    uint64_t compile_after_ns;

    /* Checking a vertex's Inputs before each call takes a few nanoseconds, so it must be measured to take
     * this. */
    uint64_t speculate_above_ns;

    /* For tests: whichever way of running some gangs is tried, wins. */
    bool races_are_fickle;

    /* For tests: unless it is 0, gangs have this width, and they and layouts are made at any cost. */
    unsigned forced_lanes;
} ab_tuning;

ab_tuning ab_tuning_for(size_t threads);

/* Chunks per thread in a shared step: enough to even out vertices of unknown cost, at 20 ns each. */
#define AB_CHUNKS_PER_THREAD 16

/* What analysing an item and tiling it take, roughly. */
#define AB_ANALYSIS_NS 2000

/* The most compute sets that trapezoids go through at first; the reuse of data levels off before this. */
#define AB_DEEPEST_BLOCKING 24

#endif
