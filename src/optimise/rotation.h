/* A chain of variables that a loop hands values down: each iteration copies the same elements of each to the
 * next, as `Copy(now, before); Copy(after, now)` does from `after`, which is the head. rotate.c lets the two
 * sides of such a copy exchange their memory instead, and this is what that takes. */
#ifndef AB_OPTIMISE_ROTATION_H
#define AB_OPTIMISE_ROTATION_H

#include "executable/footprint.h"
#include "optimise/element_sets.h"

enum { AB_MOST_LINKS = 3 };

/* Times are places in the loop's body. */
typedef struct ab_chain_access {
    ab_block block;
    uint32_t level, time; /* the head's level is 0 */

    /* It is AB_USE_OUTPUT only if the same elements are written in every iteration, and none is read. */
    ab_use use;
} ab_chain_access;

typedef struct ab_chain {
    size_t link_count;
    uint32_t variables[AB_MOST_LINKS + 1];
    size_t count; /* of elements in each */
    struct ab_link {
        uint32_t first, last; /* the times of its moves */
        ab_element_set copied;
    } links[AB_MOST_LINKS];
    AB_ARRAY(ab_chain_access) accesses; /* all but the links' moves, in order */

    /* What ab_chain_examine finds. The rim is what the links do not copy. */
    ab_element_set still_copied, rim, written_rim;
    size_t rim_count, saved_count; /* the second is of the elements that a link need no longer copy */
    uint32_t rim_reader;           /* the one level whose rim may be read */
    uint32_t
        bypass_end; /* from the head's link until this time, those who read the head read the next level */
} ab_chain;

/* Returns why the chain's links must stay copies, as a clause for the log, or NULL. */
const char *ab_chain_examine(ab_chain *chain, size_t step_count, ab_cutter *cutter);

void ab_chain_free(ab_chain *chain);

#endif
