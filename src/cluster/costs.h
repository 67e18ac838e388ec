/* Guesses that steer the division of work among ranks. None of them changes a result. */
#ifndef AB_CLUSTER_COSTS_H
#define AB_CLUSTER_COSTS_H

#include "cluster/host_code.h"

typedef struct ab_division_costs {
    double exchange_ns;      /* with the wait for the slower rank */
    double ns_per_byte_sent; /* or received */

    /* To exchange less often, a member may do this much more than its own work, and hold about that much more
     * data, for at most so many iterations. */
    double most_redundancy;
    size_t deepest;
} ab_division_costs;

ab_division_costs ab_division_costs_here(void);

/* For each byte that a vertex or a move touches: the work, and what it adds to bring the byte from memory. */
#define AB_NS_PER_BYTE_USED 0.03
#define AB_NS_PER_BYTE_MISSED 0.03

typedef struct ab_division_aim {
    size_t threads;     /* of a member */
    size_t cache_bytes; /* likewise */
    bool may_deepen;    /* members may repeat each other's vertices, to exchange less often */

    ab_host_code host_code; /* it runs on member 0 */
    ab_division_costs costs;
} ab_division_aim;

#endif
