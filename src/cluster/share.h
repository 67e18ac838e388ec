/* Each member's share of one step of work, and the traffic that the step causes.
 *
 * A move is done by the owner of its destination; a source that is elsewhere is first sent to a variable of
 * its own. A vertex runs on the owner of its tile. What it touches of other members' is fetched into ghosts
 * before the step, and what it writes of that is returned afterwards. So it is with kernels. No member
 * goes past one that may fail until it has heard that it did not. */
#ifndef AB_CLUSTER_SHARE_H
#define AB_CLUSTER_SHARE_H

#include "cluster/traffic.h"

typedef struct ab_piece {
    size_t member, step; /* in the member's draft */
    bool prints;         /* such pieces run in order */
} ab_piece;

/* Most steps are one wave. A kernel's stages may be several. */
typedef struct ab_share {
    size_t fetch_count, piece_count, return_count;
    const ab_transfer *fetches, *returns;
    const ab_piece *pieces;
    struct ab_share *next_wave;
    size_t fetched_in; /* the latest round, counted from 1, whose exchange has the fetches */
    size_t stood_in;   /* likewise the latest work, for those of standing.h */
} ab_share;

/* It is made once, in the team's arena. Fails if a kernel is missing or refuses the step. */
ab_share *ab_share_of(ab_team *team, size_t step);

#endif
