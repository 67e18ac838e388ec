/* Following an executable's tree, to make a draft of it for each member of a team. */
#ifndef AB_CLUSTER_MIRROR_H
#define AB_CLUSTER_MIRROR_H

#include "cluster/ports.h"

/* Divides the executable, which must outlive the team. Works and ports are numbered in the order in which the
 * flow hands them to a back end, and the ports of the host's reads and then its writes come last. `*maps`
 * receives one for each port, in `arena`. Fails if a kernel is missing or refuses its step. */
ab_team *ab_team_create(const abele_executable *whole, size_t members, ab_division_aim aim,
                        const ab_port_map **maps, ab_arena *arena);

/* NULL is ignored. */
void ab_team_destroy(ab_team *team);

#endif
