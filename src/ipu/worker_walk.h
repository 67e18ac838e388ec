/* Follows the outline of a vertex's code, to count its blocks without running it.
 *
 * Sizes, state and constants are known, and all other data is not. Where that decides a branch, the walk
 * takes the costlier way; and where it alone ends a loop, the loop runs AB_GUESSED_ITERATIONS times. The
 * costlier way may never lead out of a loop, so a walk that is stuck is made again with varied guesses. */
#ifndef AB_IPU_WORKER_WALK_H
#define AB_IPU_WORKER_WALK_H

#include "codelet/worker_code.h"
#include "executable/executable.h"

enum { AB_GUESSED_ITERATIONS = 8 };

typedef struct ab_walk {
    const ab_worker_code *code;
    const ab_vertex_type *type;
    const ab_field *fields;
    const void *const *values; /* for each field: its elements, or NULL if they are not known */

    uint64_t fuel;    /* the instructions of the outline that may still be followed */
    uint64_t *counts; /* for each site; they are added to */
    bool has_guessed; /* or has run out of fuel */
    bool varies;      /* a branch goes against its guess about once in AB_GUESSED_ITERATIONS */
    bool is_stuck;    /* it has given up, and should vary */
} ab_walk;

/* Returns the ticks of one worker. */
double ab_walk_worker(ab_walk *walk, uint32_t worker);

#endif
