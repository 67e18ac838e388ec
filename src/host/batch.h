/* Items in the form in which they run: neighbours that need the same routine become one call of it.
 *
 * A few of the runs are timed, to learn what vertices and maps cost (meter.h) and what is worth compiling
 * (builds.h). That takes about a five-hundredth of the time. */
#ifndef AB_HOST_BATCH_H
#define AB_HOST_BATCH_H

#include "host/items.h"

typedef struct ab_batch {
    enum { AB_BATCH_COPIES, AB_BATCH_VERTICES, AB_BATCH_STAGED, AB_BATCH_GANGS, AB_BATCH_JOBS } kind;
    uint32_t count;
    const void *key;      /* an ab_copy_shape, an ab_callee, for gangs an ab_race, or NULL */
    const void *operands; /* ab_copy_pairs, objects of replica 0, or pointers to bound vertices or jobs */
} ab_batch;

typedef struct ab_batches {
    size_t count;
    const ab_batch *items;
    struct ab_sampler *sampler; /* NULL if they are only copies */
    ab_stopwatch *watch;        /* with a lap for each, or NULL */
} ab_batches;

/* The batches that run items[order[0]], items[order[1]]...; a NULL `order` takes them as they are. They lie
 * in `arena`, and nothing else points at them. */
ab_batches ab_batches_make(ab_host *host, ab_arena *arena, const ab_item *items, const uint32_t *order,
                           size_t count);

void ab_batches_run(const ab_batches *batches, const ab_frame *frame, size_t thread);

#endif
