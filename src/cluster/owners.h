/* Which member of a team has each tile and each element. Members are numbered from 0 within the team.
 *
 * The owner of an element holds its true value between steps. Other members may hold a ghost of it,
 * which is stale until it is fetched again. */
#ifndef AB_CLUSTER_OWNERS_H
#define AB_CLUSTER_OWNERS_H

#include "base/table.h"
#include "executable/executable.h"
#include "tensor/region.h"

typedef struct ab_owners {
    const abele_executable *executable;
    size_t members;
    AB_ARRAY(ab_variable) variables; /* the executable's, and then those that dividing it has added */
    AB_ARRAY(size_t) sole;           /* for each variable, the member that has all of it, or AB_ABSENT */
    ab_regions regions;              /* of the other variables, in order; each one's `owner` is a member */
    ab_region_index *index;
    ab_arena arena;
} ab_owners;

void ab_owners_init(ab_owners *owners, const abele_executable *executable, size_t members);

void ab_owners_free(ab_owners *owners);

/* Adds a variable, with no placement, that is wholly one member's. */
uint32_t ab_owners_add_variable(ab_owners *owners, const char *name, abele_type type, size_t count,
                                size_t member);

/* Members get equal numbers of units: whole IPUs if there are enough, and otherwise one run of tiles each. */
size_t ab_owners_units(const ab_owners *owners);
size_t ab_owner_of_tile(const ab_owners *owners, size_t tile);

/* Whether each member has what it needs of the variable from the start, so that it is never sent. */
bool ab_is_everywhere(const ab_owners *owners, uint32_t variable);

/* Receives a piece, with its places, that lasts only for the call. */
typedef void ab_owned_visitor(void *context, const ab_block *piece, size_t member);

/* Cuts a block into pieces with one owner each. */
void ab_owners_divide(const ab_owners *owners, const ab_block *block, ab_owned_visitor *visit, void *context);

#endif
