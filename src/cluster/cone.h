/* The work of other members on which a member's own depends, within some iterations of a loop. */
#ifndef AB_CLUSTER_CONE_H
#define AB_CLUSTER_CONE_H

#include "cluster/element_set.h"
#include "cluster/team.h"
#include "runtime/backend.h"

/* A vertex, or else a move or a piece of one. */
typedef struct ab_loop_item {
    const ab_vertex *vertex;
    ab_move move;
    size_t number;   /* in the body */
    size_t position; /* of its step in the stretch */
    size_t member;   /* that owns all that it writes */
    size_t depth;    /* in a cone, the least for which it is needed */
} ab_loop_item;

void ab_loop_item_footprint(const abele_executable *whole, const ab_loop_item *item, ab_use_visitor *visit,
                            void *context);

typedef struct ab_loop_body {
    ab_team *team;
    const ab_stretch *stretch;
    AB_ARRAY(ab_loop_item) items; /* in order of position */
    size_t set_count;
    double bytes[ABELE_MAX_IPUS]; /* that each member's items touch */
    ab_regions written;           /* each one's owner is an item */
    ab_region_index *writers;
} ab_loop_body;

/* Returns false, leaving nothing to free, unless any member could run any of the stretch's work. */
bool ab_loop_body_find(ab_loop_body *body, ab_team *team, const ab_stretch *stretch);
void ab_loop_body_free(ab_loop_body *body);

typedef struct ab_cone {
    const ab_loop_body *body;
    size_t member, depth;
    AB_ARRAY(ab_loop_item) borrowed; /* some of them already for the next depth */
    double bytes;                    /* that those of this depth and less touch */

    /* The cone's own. */
    ab_element_set needed;
    bool *is_borrowed;   /* by number, of vertices */
    ab_numbers *waiting; /* by position, those of `borrowed` whose own needs have yet to be followed */
    size_t position;
    bool is_refused;
} ab_cone;

/* Of depth 0. */
ab_cone ab_cone_of(const ab_loop_body *body, size_t member);
void ab_cone_free(ab_cone *cone);

/* Goes back one more iteration. Returns false, after which only the lesser depths are of use, if the items
 * would touch more than `most_bytes`, or would have to make anything but floating-point numbers. */
bool ab_cone_deepen(ab_cone *cone, double most_bytes);

#endif
