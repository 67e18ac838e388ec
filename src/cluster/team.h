/* The ranks of one replica, while an executable is being divided among them. */
#ifndef AB_CLUSTER_TEAM_H
#define AB_CLUSTER_TEAM_H

#include "cluster/costs.h"
#include "cluster/draft.h"
#include "cluster/owners.h"

struct ab_port_map;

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

/* Divides the executable, which must outlive the team. Works and ports are numbered in the order in which the
 * flow hands them to a back end, and the ports of the host's reads and then its writes come last. `*maps`
 * receives one for each port, in `arena`. Fails if a kernel is missing or refuses its step. */
ab_team *ab_team_create(const abele_executable *whole, size_t members, ab_division_aim aim,
                        const struct ab_port_map **maps, ab_arena *arena);

/* NULL is ignored. */
void ab_team_destroy(ab_team *team);

#endif
