/* Stretches of work in, rounds out. In a round, a member
 *
 *     packs all that it sends, and starts one message to and from each neighbour;
 *     does the early work, which needs none of the messages;
 *     waits for them;
 *     does the late work: unpacking, and all that has to follow it.
 *
 * A round takes in steps until one would send something that the round itself writes. So ten thousand little
 * copies of a halo exchange, and the compute set after them, are one round. That depends only on the
 * executable, so all members cut a stretch alike; what is early or late is each one's own affair. */
#ifndef AB_CLUSTER_SCHEDULE_H
#define AB_CLUSTER_SCHEDULE_H

#include "cluster/local.h"
#include "runtime/backend.h"

/* Indices of the local executable's steps. */
typedef AB_ARRAY(size_t) ab_step_list;

/* A message before it has memory: bytes of the outbox or the inbox that go to, or come from, a member. */
typedef struct ab_envelope {
    size_t member;
    bool is_sent;
    size_t offset, bytes;
} ab_envelope;

enum { AB_PACKING, AB_EARLY, AB_LATE, AB_ROUND_PARTS };

typedef struct ab_round {
    ab_step_list steps[AB_ROUND_PARTS];
    AB_ARRAY(ab_envelope) envelopes;
    bool prints; /* it ends with a compute set that may */
} ab_round;

typedef AB_ARRAY(ab_round) ab_rounds;

typedef struct ab_scheduler ab_scheduler;

/* It adds steps to `local`, and makes its boxes large enough. */
ab_scheduler *ab_scheduler_create(ab_local *local);
void ab_scheduler_destroy(ab_scheduler *scheduler);

/* The rounds of one pass through the stretch. A compute set is split to suit the first stretch that has it,
 * so the commonest should come first. */
ab_rounds ab_schedule(ab_scheduler *scheduler, const ab_stretch *stretch);
void ab_rounds_free(ab_rounds *rounds);

/* Whether the step is a compute set with a vertex, on any tile, that may print. */
bool ab_step_prints(const abele_executable *executable, const ab_step *step);

#endif
