/* All programs laid out in one line, with a moment for each time that ab_walk_steps has a step act.
 *
 * The line is one choice, scope 0. Its first branch is a single moment at which the host reads all that it
 * can, and the others are the programs. An engine makes that choice any number of times.
 *
 * With several replicas, a step that holds one which may fail is between two stops: moments at which a
 * replica may be left when another fails. */
#ifndef AB_EXECUTABLE_LINEAR_ORDER_H
#define AB_EXECUTABLE_LINEAR_ORDER_H

#include "executable/tree.h"

/* Scopes are numbered as they open, so after all those that are around them. */
typedef struct ab_scope {
    ab_scope_kind kind;
    bool is_last;            /* among the branches of its choice */
    size_t begin, end;       /* its moments */
    size_t parent, previous; /* the scope around it, and the branch before it; either may be AB_ABSENT */
    size_t branch;           /* the innermost that holds it, or itself */
} ab_scope;

/* Just before a moment, or at the end of the scope. */
typedef struct ab_point {
    size_t moment, scope;
} ab_point;

typedef struct ab_moment {
    size_t step; /* for the host's reads, the number of steps; AB_ABSENT for an opaque step or a stop */
    size_t scope;
    size_t yields_before; /* how many earlier moments may yield to the host, or fail */
} ab_moment;

typedef struct ab_step_places {
    size_t act_count, exit_count;
    size_t *acts;    /* its moments, ascending */
    ab_point *exits; /* just after each of its places */

    /* Sharing can make the line exponentially long. If it would be too long, the steps with many places are
     * opaque: they have no acts and no exits, and nothing can be known of the variables that they use. */
    bool is_opaque;
} ab_step_places;

typedef struct ab_linear_order {
    AB_ARRAY(ab_moment) moments; /* followed by one that has only `yields_before` */
    AB_ARRAY(ab_scope) scopes;
    ab_step_places *steps; /* and one more, for the host's reads */
    ab_arena arena;
} ab_linear_order;

/* `places` is from ab_count_places. `weights` has what the caller will spend on each act of each step.
 * `may_fail` is by step, or NULL. */
ab_linear_order ab_linear_order_of(const abele_executable *executable, const uint64_t *places,
                                   const size_t *weights, const bool *may_fail);
void ab_linear_order_free(ab_linear_order *order);

#endif
