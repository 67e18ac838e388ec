/* What the members of a team send each other in one exchange: one message for each pair and direction. */
#ifndef AB_CLUSTER_TRAFFIC_H
#define AB_CLUSTER_TRAFFIC_H

#include "cluster/team.h"

/* A move from one member to another. One to the same variable goes to the same elements, and its places mean
 * nothing; such transfers may overlap. Any other goes to consecutive elements, in the order of its axes. */
typedef struct ab_transfer {
    ab_move move;
    size_t from, to;
} ab_transfer;

typedef AB_ARRAY(ab_transfer) ab_transfers;

/* Sets `exchanges[member]` to the step in which the member does its part of the transfers, or to AB_ABSENT.
 * Empties the list. */
void ab_add_exchange(ab_team *team, ab_transfers *transfers, ab_part_role role, size_t *exchanges);

#endif
