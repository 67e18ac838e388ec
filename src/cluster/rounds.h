/* A stretch of work, as each member runs it.
 *
 * Its steps are grouped into rounds, each as long as possible: one exchange, and then steps that need nothing
 * from other members which an earlier step of the round has written. So a halo exchange of thousands of
 * copies and the compute set after it are one. A member that has no part in an exchange runs on through it.
 */
#ifndef AB_CLUSTER_ROUNDS_H
#define AB_CLUSTER_ROUNDS_H

#include "cluster/team.h"
#include "runtime/backend.h"

/* Appends a step to the `works` of each draft. Fails if a kernel is missing or refuses its step. */
bool ab_add_work(ab_team *team, const ab_stretch *stretch);

#endif
