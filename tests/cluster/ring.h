/* A ring of tiles. In each turn a tile's row takes in the last cell of the row before it. */
#ifndef TESTS_CLUSTER_RING_H
#define TESTS_CLUSTER_RING_H

#include <abele/abele.h>

enum { IPUS = 4, TILES = 2 * IPUS };

/* What the tiles do besides; after the first nine, only the last tile. */
typedef enum quirk {
    PLAIN,
    PRINTS,
    COUNTS,
    READS_GLOBAL,
    READS_THREAD_LOCAL,
    READS_ENVIRONMENT,
    DRAWS,         /* from `rand`, in a codelet */
    KEEPS_ADDRESS, /* that `multiplier` holds, in a field */
    KEEPS_HALVES,  /* of it, in two */
    RETURNS_FALSE,
    IS_KILLED,
    CRASHES
} quirk;

typedef struct ring {
    abele_graph *graph;
    const abele_tensor *cells, *firsts; /* the first cell of each row, which the host reads and writes */
    abele_program *turn;                /* three times */
} ring;

/* Vertices may read the first, which points to 3 until it is changed, and those that count change the second.
 */
extern uint32_t *multiplier, turns_counted;
extern _Thread_local uint32_t thread_multiplier;

/* Exits with any error. */
void check(bool succeeded);

ring ring_of(size_t replicas, size_t length, quirk how);
abele_engine *engine_of(ring made, abele_program *program);
abele_engine *plain_engine(size_t replicas, size_t length, quirk how);
uint32_t sum_of(abele_engine *engine);

/* Makes an engine, runs it once, and returns its sum. */
uint32_t run_plainly(size_t replicas, size_t length, quirk how);

#endif
