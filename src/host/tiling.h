/* Tiling a loop in space and time.
 *
 * An instance is one item in one iteration. It must follow the instances that it conflicts with and that come
 * before it in program order; any order that keeps to that gives the same bits. A tiling puts the instances
 * of several iterations in such an order, and cuts that into tasks. There are two ways to find one:
 * trapezoids (tiling_trapezoids.h) and wavefronts (tiling_wavefronts.h).
 *
 * No instance needs one of a later iteration, so a tiling can also run fewer iterations than it has. */
#ifndef AB_HOST_TILING_H
#define AB_HOST_TILING_H

#include "host/conflicts.h"

/* A task waits for another of the same repetition of the tiling, or of the one before. */
typedef struct ab_wait {
    uint32_t task;
    bool is_previous;
} ab_wait;

typedef struct ab_instance {
    uint32_t item, iteration;
} ab_instance;

typedef struct ab_tiled_task {
    uint32_t begin, end; /* in `instances` */
    uint32_t first_wait, end_wait;
    uint32_t queue;
} ab_tiled_task;

/* How threads come by the queues of tasks. */
typedef enum ab_dealing {
    AB_DEAL_TO_TEAMS, /* the threads are cut into as many teams, whose members share a queue */
    AB_DEAL_IN_TURN   /* a queue is a range of tasks, and a thread that is free takes all of the next one */
} ab_dealing;

typedef struct ab_tiling {
    uint32_t iterations;
    uint32_t queues;
    ab_dealing dealing;
    ab_instance *instances;        /* in the order of running */
    AB_ARRAY(ab_tiled_task) tasks; /* each after those that it waits for */
    AB_ARRAY(ab_wait) waits;       /* a task's first is for itself, in the repetition before */
} ab_tiling;

/* Where a way of tiling has put the instances. Cells run in order of number, and the instances of one cell by
 * iteration and level, so no instance may be in an earlier cell than one that it must follow. */
typedef struct ab_cells {
    uint32_t iterations;
    uint32_t *of;             /* each instance, by iteration and then item */
    AB_ARRAY(uint32_t) tasks; /* a label for each cell; neighbours with the same one are one task */
} ab_cells;

/* Takes over the cells. Each task's `queue` is its label, for the caller to replace. */
ab_tiling ab_tiling_of_cells(ab_cells *cells, const ab_conflicts *conflicts);

void ab_tiling_free(ab_tiling *tiling);

/* The most iterations that a tiling of a loop may have, which bounds its memory and its planning time. */
uint32_t ab_tiling_deepest(const ab_conflicts *conflicts, uint64_t repeats, size_t most);

/* The iterations, up to `most`, that cut the loop into the fewest passes, as equal as may be. */
static inline uint32_t ab_even_iterations(uint64_t repeats, uint32_t most)
{
    return (uint32_t)((repeats - 1) / ((repeats - 1) / AB_MAX(most, 1) + 1) + 1);
}

#endif
