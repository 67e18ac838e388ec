/* Collectives between replicas that are each wholly on one rank. */
#ifndef AB_CLUSTER_COLLECTIVE_H
#define AB_CLUSTER_COLLECTIVE_H

#include "runtime/port.h"

/* Every rank that has a member of the group calls this, and gets the bits of one process. `ranks` has the
 * rank of each replica; the ports number the replicas from `first_own`. It is what `collect` of
 * runtime/peers.h does. */
void ab_collect_among_ranks(const ab_port *ports, size_t first, const size_t *ranks, size_t first_own,
                            unsigned tag, char *staging);

#endif
