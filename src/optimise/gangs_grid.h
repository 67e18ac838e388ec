/* A family whose gangs are being formed, and the tickets that its members get from their places in a grid. */
#ifndef AB_OPTIMISE_GANGS_GRID_H
#define AB_OPTIMISE_GANGS_GRID_H

#include "optimise/family_plan.h"

typedef struct ab_ticket {
    size_t team;
    uint32_t lane, member;
} ab_ticket;

typedef struct ab_gang_former {
    ab_optimised *program;
    ab_family_plan *plan;
    size_t count, anchor; /* the members; the field that stands for each one's share of the work */
    ab_part *looks;       /* by member */
    ab_ticket *tickets;
    bool *is_ragged; /* by field, in any member */
    uint32_t rank;   /* the greatest of the anchors' */
} ab_gang_former;

static inline uint64_t ab_mix_kind(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
}

/* Gives each member a ticket. Returns false unless the members, or with `of_tiles` their tiles, cut an array
 * along its dimensions. */
bool ab_queue_by_grid(const ab_gang_former *former, bool of_tiles);

#endif
