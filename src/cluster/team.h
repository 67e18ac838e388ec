/* The ranks of one replica, while an executable is being divided among them. */
#ifndef AB_CLUSTER_TEAM_H
#define AB_CLUSTER_TEAM_H

#include "cluster/costs.h"
#include "cluster/draft.h"
#include "cluster/owners.h"

typedef struct ab_team {
    const abele_executable *whole;
    size_t members;
    ab_division_aim aim;
    ab_owners owners;
    ab_draft drafts[ABELE_MAX_IPUS];
    ab_arena arena; /* for what the drafts' steps refer to */

    /* Those that have been found, by step and by compute set; see share.h. */
    struct ab_share **shares, **set_shares;
    size_t rounds; /* so far */
} ab_team;

#endif
