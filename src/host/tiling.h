/* Tiling a loop in space and time.
 *
 * An instance is one item in one iteration. It must follow the instances that it conflicts with and that come
 * before it in program order; any order that keeps to that gives the same bits. A tiling groups the instances
 * of several iterations into tasks, in rounds:
 *
 *   time ^      ___  1  ______  1  ___
 *        |     /   \   /      \   /   \
 *        |    /  0  \ /   0    \ /  0  \
 *        +-----------------------------> items
 *
 * Each round cuts the items that have instances left into parts. A part's task takes every instance that
 * needs nothing left of another part, so the tasks of a round are independent. The next round cuts up the
 * gaps between them, and so on.
 *
 * Within a task, each instance goes to the cell of its item, or to the latest cell of anything that it
 * follows. Running cell after cell then sweeps a leaning wave through the part, with the data still in cache.
 */
#ifndef AB_HOST_TILING_H
#define AB_HOST_TILING_H

#include "host/conflicts.h"

/* A task waits for another of the same repetition of the tiling, or of the one before. */
typedef struct ab_wait {
    uint32_t task;
    bool is_previous;
} ab_wait;

typedef struct ab_tiled_task {
    size_t begin, end; /* in `instances` */
    size_t first_wait, end_wait;
} ab_tiled_task;

typedef struct ab_tiling {
    uint32_t iterations, parts, rounds;
    uint32_t *instances;           /* their items, in the order of running */
    AB_ARRAY(ab_tiled_task) tasks; /* each after those that it waits for */
    AB_ARRAY(ab_wait) waits;
    double time_ns; /* a guess, for one iteration */
} ab_tiling;

/* Tiles `iterations` iterations, with up to `parts` tasks in a round. */
void ab_tiling_make(ab_tiling *tiling, const ab_host *host, const ab_conflicts *conflicts,
                    uint32_t iterations, uint32_t parts);

/* Tries several tilings of a loop of `repeats` iterations, each with `depth` compute sets, and keeps the one
 * that is guessed to be fastest. Returns false, with nothing to free and no error, if none beats running
 * level by level with barriers. */
bool ab_tiling_choose(ab_tiling *tiling, const ab_host *host, const ab_conflicts *conflicts, uint64_t repeats,
                      size_t depth);

void ab_tiling_free(ab_tiling *tiling);

#endif
