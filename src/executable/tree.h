/* The tree of steps: how it grows, and the one walk that says in which orders its steps can run.
 *
 * A child's index is below its parent's. So whatever is worked out once for each step, however often the step
 * is shared, needs no walk: a loop over the indices meets children first, or backwards parents first. */
#ifndef AB_EXECUTABLE_TREE_H
#define AB_EXECUTABLE_TREE_H

#include "executable/executable.h"

/* Appends a step, whose arrays last as long as the executable, and returns its index. Works out its depth. */
size_t ab_step_add(abele_executable *executable, ab_step step);

/* Likewise, but these two copy the children and the moves. No move may write what another touches. */
size_t ab_step_add_sequence(abele_executable *executable, const char *name, size_t count,
                            const size_t *children);
size_t ab_step_add_copy(abele_executable *executable, const char *name, abele_type type, size_t count,
                        const ab_move *moves);

/* Whether the step is one that back ends run: a copy, a compute set, a kernel, a write-undef or a sync. */
bool ab_step_is_work(const ab_step *step);

/* Whether the host has control during the step, before the step writes anything. A callback may then use any
 * host read or host write, and the run may end there. */
bool ab_step_yields_to_host(const ab_step *step);

/* Whether a run may end at the step, which is no kernel: it yields to the host, or the flow may refuse it. */
bool ab_step_may_end_run(const ab_step *step);

/* The walk spells all control flow with these. */
typedef enum ab_scope_kind {
    AB_SCOPE_LOOP,   /* what it holds runs once or more */
    AB_SCOPE_CHOICE, /* it holds only branches, of which exactly one runs */
    AB_SCOPE_BRANCH
} ab_scope_kind;

/* Any of the functions may be NULL. */
typedef struct ab_walker {
    bool (*enter)(void *context, size_t step); /* returns false to pass over the step, without leaving it */
    void (*act)(void *context, size_t step);   /* the step does its own part, that of ab_step_footprint */
    void (*leave)(void *context, size_t step);
    void (*open)(void *context, ab_scope_kind kind);
    void (*close)(void *context); /* the innermost scope */
} ab_walker;

/* Goes through a step and all beneath it in the order of running. Sequences and repeats do not act, and the
 * body of a repeat of no turns is left out. A while loop is walked as
 *     condition; act; choice { branch { } branch { loop { body; condition; act } } }
 * A shared step is met at each of its places, so a walk that passes over nothing can take exponential time.
 */
void ab_walk_steps(const abele_executable *executable, size_t step, const ab_walker *walker, void *context);

/* Where the counts below stop growing. */
#define AB_MANY_PLACES (UINT64_C(1) << 31)

/* For each step, how often the walks of all programs enter it: 0 if it can never run. The caller frees it. */
uint64_t *ab_count_places(const abele_executable *executable);

#endif
