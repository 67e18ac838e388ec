/* Running one strategy, and measuring it. */
#ifndef HALO_RUN_H
#define HALO_RUN_H

#include "field.h"
#include "stencil.h"

#include <stdio.h>

typedef struct job {
    abele_target *target;
    tiling grid;
    size_t iterations;
    field input;          /* if it has no values, the tiles number their own blocks */
    bool on_model;        /* run on the IPU model */
    bool wants_model;     /* fill in the outcome's modelled figures */
    FILE *summary_stream; /* for the engine's summary, or NULL */
} job;

typedef enum verdict { UNCHECKED, SAME, DIFFERENT } verdict;

typedef struct outcome {
    const char *strategy;
    double build_seconds, run_seconds;
    verdict verdict;

    /* On an IPU, if the job wants them. */
    double cycles;      /* of all iterations and channels */
    double halo_cycles; /* those in which the largest block is not being averaged */
    double exchanges_per_step;
    uint64_t tile_bytes; /* of the fullest tile */
} outcome;

/* Leaves the result in `output` if that has values; otherwise the grid never comes to the host. */
bool run_strategy(const job *work, const strategy *way, field *output, outcome *result);

#endif
