/* Which member of a team has each tile and each element. Members are numbered from 0 within the team.
 *
 * The owner of an element holds its true value between steps. Other members may hold a stale one, at the same
 * address, from when they last needed it. */
#ifndef AB_CLUSTER_OWNERS_H
#define AB_CLUSTER_OWNERS_H

#include "executable/executable.h"
#include "tensor/region.h"

typedef struct ab_owners {
    const abele_executable *executable;
    size_t members;
    size_t *sole;       /* for each variable, the member that has all of it, or AB_ABSENT */
    ab_regions regions; /* of the other variables, in order; each one's `owner` is a member */
    ab_region_index *index;
    ab_arena arena;
} ab_owners;

void ab_owners_init(ab_owners *owners, const abele_executable *executable, size_t members);

/* Zeroed owners may be freed too. */
void ab_owners_free(ab_owners *owners);

size_t ab_owner_of_tile(const ab_owners *owners, size_t tile);

/* Whether every member has the variable's values from the start, so that they are never sent. */
bool ab_is_everywhere(const ab_variable *variable);

/* Receives a piece, with its places, that lasts only for the call. */
typedef void ab_owned_visitor(void *context, const ab_block *piece, size_t member);

/* Cuts a block into pieces with one owner each. */
void ab_owners_divide(const ab_owners *owners, const ab_block *block, ab_owned_visitor *visit, void *context);

#endif
