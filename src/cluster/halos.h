/* Blocking a loop in time across ranks.
 *
 * Each member also runs those vertices and moves of the others on which its own depend within a few
 * iterations. It then needs one exchange for all those iterations, and between exchanges it has a plain loop,
 * which the host back end blocks in time as usual. Every iteration runs the same work, so towards the end the
 * outermost vertices make values, from stale ones, that nothing uses. Hence this is only for vertices that
 * keep no state, and stale values of floating point, which address nothing. */
#ifndef AB_CLUSTER_HALOS_H
#define AB_CLUSTER_HALOS_H

#include "cluster/team.h"
#include "runtime/backend.h"

/* For a stretch in which members write only what they own, and exchange so often in each iteration. Appends a
 * step to the `works` of each draft, unless that cannot be done or would not pay. Returns whether it has. */
bool ab_add_deep_loop(ab_team *team, const ab_stretch *stretch, size_t exchanges);

#endif
