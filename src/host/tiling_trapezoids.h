/* Trapezoids: a tiling for any conflict graph, in which each thread works by itself. It is made in rounds:
 *
 *   time ^      ___  1  ______  1  ___
 *        |     /   \   /      \   /   \
 *        |    /  0  \ /   0    \ /  0  \
 *        +-----------------------------> items
 *
 * Each round cuts the items that have instances left into parts. A part's task takes every instance that
 * needs nothing left of another part, so the tasks of a round are independent. The next round cuts up the
 * gaps between them, and so on. A round's tasks go to the threads in order of tile, as a phase's chunks do.
 *
 * Within a task, each instance goes to the cell of its item, or to the latest cell of anything that it
 * follows. Running cell after cell then sweeps a leaning wave through the part, with the data still in cache.
 */
#ifndef AB_HOST_TILING_TRAPEZOIDS_H
#define AB_HOST_TILING_TRAPEZOIDS_H

#include "host/tiling.h"

typedef struct ab_trapezoids {
    uint32_t iterations;
    uint32_t parts;    /* the most in a round */
    size_t cell_bytes; /* of data */
} ab_trapezoids;

ab_tiling ab_tile_trapezoids(const ab_host *host, const ab_conflicts *conflicts, ab_trapezoids shape);

/* Plays several shapes through a model of the caches and the threads, for a loop of `repeats` iterations.
 * Gives the fastest, and returns whether it should beat running level by level with barriers. */
bool ab_trapezoids_choose(ab_trapezoids *shape, const ab_host *host, const ab_conflicts *conflicts,
                          uint64_t repeats, uint32_t most_iterations);

#endif
