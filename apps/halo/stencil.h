/* The graph of the nine-point average, for any of the strategies. */
#ifndef HALO_STENCIL_H
#define HALO_STENCIL_H

#include "strategies.h"

/* An iteration goes from one grid to the other and back. */
enum { STEPS_PER_ITERATION = 2 };

/* The executable's programs. The first fills block b with b + 1, and the others iterate. */
enum { PROGRAM_FILL, PROGRAM_LAP, PROGRAM_REST };

/* PROGRAM_LAP has `lap` iterations. PROGRAM_REST has `rest`, and is left out if that is 0. The host reads
 * and writes the grid as "cells". */
abele_executable *stencil_compile(const abele_target *target, const tiling *grid, const strategy *way,
                                  size_t lap, size_t rest);

/* The estimated tile cycles that averaging takes in one step, which are the same for every strategy. */
uint64_t stencil_compute_cycles(const abele_target *target, const tiling *grid);

#endif
