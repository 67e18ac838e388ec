/* Building one pattern at one size, running it, and reading its schedule. */
#ifndef PROBE_MEASURE_H
#define PROBE_MEASURE_H

#include "patterns.h"
#include "progress.h"

#include <jansson.h>

typedef struct probe {
    const pattern *pattern;
    size_t parameters[MOST_PARAMETERS];
    abele_target *target;
    size_t tile;      /* whose transfers are wanted, or ABELE_ALL_TILES */
    const char *path; /* for the executable, or NULL */
} probe;

typedef struct measurement {
    size_t size;
    size_t bytes; /* that arrive, on all tiles together */
    size_t wrong_words;
    json_int_t cycles;
    bool fits;      /* in the tiles' memory */
    json_t *phases; /* in order, as abele_executable_inspect describes them; the caller's to release */
} measurement;

enum { MEASURE_STAGES = 3 }; /* compiling, running, and reading the schedule */

/* The run is on the IPU model, so the data that is checked has been moved by the very schedule that is shown.
 * It moves `meter` on from `done` by MEASURE_STAGES. */
bool measure(const probe *request, progress *meter, size_t done, measurement *result);

#endif
