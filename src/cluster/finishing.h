/* From a member's draft to a rank's part. */
#ifndef AB_CLUSTER_FINISHING_H
#define AB_CLUSTER_FINISHING_H

#include "cluster/team.h"

/* The part has `replicas` replicas. It borrows from the whole executable, but not from the team. */
ab_part ab_finish_part(const ab_team *team, size_t member, size_t replicas);

#endif
