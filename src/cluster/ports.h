/* How a view that the host reads or writes is divided among a team.
 *
 * Its places are cut into ranges, so that no rank needs much room for a message, and what one member owns of
 * one range is a fragment. */
#ifndef AB_CLUSTER_PORTS_H
#define AB_CLUSTER_PORTS_H

#include "cluster/team.h"

enum { AB_FRAGMENT_BYTES = 2 << 20 }; /* at most */

typedef struct ab_fragment {
    size_t member;
    size_t first, count; /* the first place of the range, and the fragment's elements */

    /* The view's places as elements, and the fragment's as places. None if it is the whole range, in order.
     */
    size_t block_count;
    const ab_block *blocks;
} ab_fragment;

typedef struct ab_port_map {
    uint64_t members; /* a bit for each that has a fragment */
    size_t fragment_count;
    const ab_fragment *fragments;
} ab_port_map;

/* Appends a step to the `ports` of each draft. The map is in `arena`. */
ab_port_map ab_add_port(ab_team *team, const ab_view *view, bool is_written, ab_arena *arena);

#endif
