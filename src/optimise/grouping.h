/* Putting the steps of a stretch into groups that are to run as one, without changing what any step reads.
 *
 * Steps arrive in order. Each starts a group at the end, or joins an earlier one. A step depends on the
 * groups that write a variable which it touches, or touch one which it writes, and must not come before them.
 * Steps that may fail are ordered in the same way against those whose results last (failures.h).
 */
#ifndef AB_OPTIMISE_GROUPING_H
#define AB_OPTIMISE_GROUPING_H

#include "optimise/program.h"

typedef struct ab_group {
    ab_step_list steps; /* none once it has been absorbed */
    size_t turn;        /* groups run in the order of these */
    size_t absorber;    /* the group that has taken its steps, or itself */
    bool has_dependents;
} ab_group;

typedef struct ab_grouping {
    ab_optimised *program;
    AB_ARRAY(ab_group) groups;
    AB_ARRAY(size_t) needed; /* by the step in hand; each group once */
    size_t latest_needed;    /* the last of their turns, or 0 */

    size_t step, turns;
    struct ab_variable_users *users; /* by variable, and for the outcome */
    ab_variable_use outcome;         /* how the step in hand uses that */
    AB_ARRAY(uint32_t) used_variables;
} ab_grouping;

ab_grouping ab_grouping_create(ab_optimised *program);
void ab_grouping_destroy(ab_grouping *grouping);

/* Takes the next step in hand, and finds the groups that it needs. */
void ab_grouping_consider(ab_grouping *grouping, size_t step);

/* The group that last wrote a variable, and the last to read it since; or AB_ABSENT. */
size_t ab_grouping_writer(ab_grouping *grouping, uint32_t variable);
size_t ab_grouping_reader(ab_grouping *grouping, uint32_t variable);

/* Whether the step in hand can run right after a group's steps, if need be by putting the group off. */
bool ab_grouping_may_join(const ab_grouping *grouping, size_t group);

/* Puts the steps of a group that has no dependents before those of one with a later turn. */
void ab_grouping_absorb(ab_grouping *grouping, size_t group, size_t earlier);

/* Adds the step in hand to a group that it may join, or to a new one for AB_ABSENT. Returns the group. */
size_t ab_grouping_place(ab_grouping *grouping, size_t group);

/* Appends to `result` what is to run for a group of several steps. */
typedef void ab_group_merger(ab_optimised *program, const ab_step_list *steps, ab_step_list *result);

/* Appends all groups in turn, and makes the grouping ready for another stretch. */
void ab_grouping_finish(ab_grouping *grouping, ab_group_merger *merge, ab_step_list *result);

#endif
