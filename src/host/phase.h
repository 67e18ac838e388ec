/* A phase: items that are all over before anything else begins. */
#ifndef AB_HOST_PHASE_H
#define AB_HOST_PHASE_H

#include "host/batch.h"
#include "host/pace.h"

typedef struct ab_phase {
    ab_batches whole;
    size_t chunk_count; /* 0 if it always runs on the calling thread */
    const ab_batches *chunks;
    ab_pace pace;
} ab_phase;

/* Plans items[order[0]], items[order[1]]...; a NULL `order` takes them as they are. Unless they are
 * independent they run in that order, on the calling thread. */
ab_phase *ab_phase_plan(ab_host *host, ab_arena *arena, const ab_item *items, const uint32_t *order,
                        size_t count, bool are_independent);

void ab_phase_run(ab_phase *phase, const ab_frame *frame);

/* The phase that copies a view to or from row-major memory at the frame's other base. Its time goes to
 * `step`, unless that is AB_ABSENT. */
ab_phase *ab_phase_plan_view(ab_host *host, size_t step, const ab_view *view, bool to_view);

#endif
