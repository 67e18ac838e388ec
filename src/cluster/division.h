/* Which ranks have which replicas. The ranks of one replica are its team, and they divide its tiles.
 *
 * With no more ranks than replicas, each rank has some whole replicas. With more, each is in one team. Either
 * way neighbours stay together, and shares differ by at most one. */
#ifndef AB_CLUSTER_DIVISION_H
#define AB_CLUSTER_DIVISION_H

#include "base/memory.h"

/* Consecutive ranks, or replicas. */
typedef struct ab_range {
    size_t first, count;
} ab_range;

/* With `many` things dealt to `few`, thing t goes to t * few / many. These are the things of one taker. */
static inline ab_range ab_dealt_to(size_t taker, size_t many, size_t few)
{
    const size_t first = ab_divide_up(taker * many, few);
    return (ab_range){first, ab_divide_up((taker + 1) * many, few) - first};
}

static inline ab_range ab_team_of(size_t replica, size_t replicas, size_t ranks)
{
    return ranks > replicas ? ab_dealt_to(replica, ranks, replicas)
                            : (ab_range){replica * ranks / replicas, 1};
}

static inline ab_range ab_replicas_of(size_t rank, size_t replicas, size_t ranks)
{
    return ab_team_of(rank, ranks, replicas);
}

/* A set of the ranks that have parts, of which there are at most 64. */
typedef uint64_t ab_ranks;

static inline uint64_t ab_range_bits(ab_range range)
{
    return range.count ? UINT64_MAX >> (64 - range.count) << range.first : 0;
}

#endif
