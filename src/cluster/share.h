/* One member's share of a step, and the traffic that the step causes.
 *
 * A move is done by the owner of its destination; if the source is elsewhere, it is sent straight there. A
 * vertex runs on the owner of its tile. What it touches of other members' is fetched before the step, to the
 * same address, and what it writes of that is sent back afterwards. So it is with kernels. */
#ifndef AB_CLUSTER_SHARE_H
#define AB_CLUSTER_SHARE_H

#include "cluster/owners.h"

/* A move whose source is on one member and whose destination is on another. */
typedef struct ab_remote_move {
    ab_move move;
    size_t from, to;
} ab_remote_move;

typedef struct ab_crossing {
    ab_blocks sources;                  /* of the whole team's transfers */
    AB_ARRAY(ab_remote_move) transfers; /* from and to this member; both ends list theirs in the same order */
} ab_crossing;

typedef struct ab_share {
    ab_crossing before, after;
    AB_ARRAY(ab_move) moves;
    AB_ARRAY(const ab_kernel_step *) kernels;
} ab_share;

/* Axes and kernels go to `arena`. */
ab_share ab_share_of(const ab_step *step, const ab_owners *owners, size_t member, ab_arena *arena);

void ab_share_free(ab_share *share);

#endif
