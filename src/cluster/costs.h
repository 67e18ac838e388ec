/* Guesses that steer the division of work among ranks. None of them changes a result. */
#ifndef AB_CLUSTER_COSTS_H
#define AB_CLUSTER_COSTS_H

#include "cluster/host_code.h"

/* One exchange, with the wait for the slower rank; and each byte that a rank sends or receives in it. */
#define AB_EXCHANGE_NS 1e4
#define AB_NS_PER_BYTE_SENT 0.5

/* For each byte that a vertex or a move touches: the work, and what it adds to bring the byte from memory. */
#define AB_NS_PER_BYTE_USED 0.03
#define AB_NS_PER_BYTE_MISSED 0.03

typedef struct ab_division_aim {
    size_t threads;     /* of a member */
    size_t cache_bytes; /* likewise */
    bool may_deepen;    /* members may repeat each other's vertices, to exchange less often */

    ab_host_code host_code; /* it runs on member 0 */

    /* For tests, unless it is 0: loops go this deep, and kernels are divided, whatever it costs. */
    size_t forced_depth;
} ab_division_aim;

#endif
