/* Liveness: whether anything can still see the value that an element has at some point of a program.
 *
 * Programs run in any order and any number of times, and variables last between runs. The host may read, and
 * another run may begin, after any program and at any step that yields to the host. Each branch may be taken,
 * and each loop may go round again. A value is live if, in some such future, a step or a host read needs it
 * before a step overwrites or discards it.
 *
 * A run may also end at a step that may fail, before it writes. Replicas take turns, so the others are then
 * just before or just after that step, or one that holds it. That makes no difference to a variable that is
 * dead between runs.
 *
 * Answers are exact, element by element, except that they are "live" where exactness would be dear: finding
 * the analysis and asking about every block of every step takes time near linear in the executable. */
#ifndef AB_EXECUTABLE_LIVENESS_H
#define AB_EXECUTABLE_LIVENESS_H

#include "executable/history.h"

/* For one thread at a time, since questions change it. */
typedef struct ab_liveness ab_liveness;

/* It describes the steps that the programs now reach. The executable must outlive it. Steps may then be
 * changed, and steps and variables added, but it knows nothing of that and must not be asked about those.
 * `may_fail` is by step, or NULL if none does. */
ab_liveness *ab_liveness_find(const abele_executable *executable, ab_output_rule rule, const bool *may_fail);
void ab_liveness_destroy(ab_liveness *liveness);

/* Whether any of the elements is live just after the step, which may have children, at any of its places. */
bool ab_is_block_live_after(ab_liveness *liveness, size_t step, const ab_block *block);
bool ab_is_view_live_after(ab_liveness *liveness, size_t step, const ab_view *view);

/* Whether any element of the variable is live between runs, and so at load. */
bool ab_is_live_between_runs(ab_liveness *liveness, uint32_t variable);

/* The same just before one of its events. */
bool ab_is_live_before(ab_liveness *liveness, ab_event event);

const ab_history *ab_liveness_history(const ab_liveness *liveness);

#endif
