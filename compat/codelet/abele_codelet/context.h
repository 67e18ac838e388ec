/* What the builtins know of the running worker. Abele sets each of these only for the vertex types that reach
 * it, and knows them by name. */
#ifndef ABELE_CODELET_CONTEXT_H
#define ABELE_CODELET_CONTEXT_H

#include <abele_codelet/types.h>
#include <stdint.h>

/* How ab_backend begins. */
typedef struct abele_backend {
    uint64_t (*read_cycles)(const void *backend, uint32_t tile);
} abele_backend;

/* The bytes just before each vertex object, as ab_vertex_header lays them out. */
typedef struct abele_vertex_header {
    const abele_backend *backend;
    const void *origin;
    uint32_t *random_state;
    uint32_t tile, tiles_per_ipu;
} abele_vertex_header;

/* The accumulators are read two at a time, along a chain of pairs. */
enum { ABELE_ACCUMULATOR_CHAINS = 2, ABELE_ACCUMULATOR_PAIRS = 4 };

typedef struct abele_accumulator_unit {
    abele_float2 pairs[ABELE_ACCUMULATOR_CHAINS][ABELE_ACCUMULATOR_PAIRS];
    float scale;             /* the register TAS */
    uint32_t quarter_config; /* a byte of FP8 metadata */
} abele_accumulator_unit;

#define ABELE_CONTEXT __attribute__((weak, visibility("hidden"))) __thread

ABELE_CONTEXT abele_vertex_header abele_tile_context;

/* The worker's number. A type that reads it is taken to draw random numbers, and is given their state. */
ABELE_CONTEXT uint32_t abele_worker_context;

/* Zero when each worker starts, so that no result depends on what the thread ran before. */
ABELE_CONTEXT abele_accumulator_unit abele_accumulators;

/* The last reading of the cycle counter. A type that reaches it keeps its place in the program. */
ABELE_CONTEXT uint64_t abele_clock_context;

#undef ABELE_CONTEXT

#endif
