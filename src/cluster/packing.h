/* Packing a round's transfers into one message for each neighbour. Both ends meet the transfers between them
 * in the same order, and so lay the message out alike.
 *
 * Measure all the round's crossings, lay out, add them all in the same order, and finish. */
#ifndef AB_CLUSTER_PACKING_H
#define AB_CLUSTER_PACKING_H

#include "cluster/schedule.h"
#include "cluster/share.h"

enum { AB_ELEMENT_SIZES = 4 }; /* 1, 2, 4 and 8 bytes */

typedef AB_ARRAY(ab_move) ab_move_list;

/* Set the first two members, and zero the rest. */
typedef struct ab_packing {
    ab_local *local;
    ab_round *round;
    size_t ends[2][ABELE_MAX_IPUS]; /* in the inbox and the outbox, of each member's message so far */
    ab_move_list packs[AB_ELEMENT_SIZES];
} ab_packing;

void ab_packing_measure(ab_packing *packing, const ab_crossing *crossing);

/* Gives the round its envelopes. */
void ab_packing_lay_out(ab_packing *packing);

/* Returns the steps that unpack what this member receives. */
ab_step_list ab_packing_add(ab_packing *packing, const ab_step *origin, const ab_crossing *crossing);

/* Gives the round the steps that pack. */
void ab_packing_finish(ab_packing *packing, const ab_step *origin);

#endif
