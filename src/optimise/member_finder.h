/* Finding the member of a family whose field lies where a view does. */
#ifndef AB_OPTIMISE_MEMBER_FINDER_H
#define AB_OPTIMISE_MEMBER_FINDER_H

#include "optimise/family_plan.h"

typedef struct ab_member_finder {
    ab_arena arena;
    ab_region_index *index;
    int64_t *middles; /* by member */
} ab_member_finder;

ab_member_finder ab_member_finder_create(const ab_optimised *program, const ab_family_plan *plan,
                                         size_t field);
void ab_member_finder_destroy(ab_member_finder *finder);

/* Returns AB_ABSENT if there is none. */
size_t ab_member_find(const ab_member_finder *finder, const ab_view *view);

#endif
