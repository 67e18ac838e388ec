/* Five ways to bring each block the ring of cells around it. Beyond the grid's edge, cells are zero. */
#ifndef HALO_STRATEGIES_H
#define HALO_STRATEGIES_H

#include "tiling.h"

#include <abele/abele.h>

enum { STRATEGY_COUNT = 5 };

typedef struct strategy {
    const char *name;

    /* Adds and maps storage for the grid. Each entry of `blocks` receives a block with its halo. */
    void (*store)(abele_graph *graph, const char *name, const tiling *grid, const abele_tensor **blocks);

    /* The program that brings the halos of those blocks up to date. */
    abele_program *(*exchange)(const tiling *grid, const abele_tensor *const *blocks);
} strategy;

extern const strategy strategies[STRATEGY_COUNT];

/* A block without its halo. */
const abele_tensor *interior_of(const abele_tensor *block);

#endif
