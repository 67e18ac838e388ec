/* The model back end. It runs the IPU plan from a memory for each tile, on one thread, and no word of a copy
 * or a vertex passes between tiles unless a checked schedule moves it. So a run that agrees with the host
 * back end is evidence that the plan's addresses, lives and exchanges are those of a working program. */
#ifndef AB_IPU_REPLAY_H
#define AB_IPU_REPLAY_H

#include "ipu/clock.h"
#include "ipu/replay_observer.h"
#include "runtime/backend.h"

/* The executable must outlive the back end. */
ab_backend *ab_replay_create(const abele_executable *executable, const ab_backend_options *options);

/* A back end that loads no code itself. It takes over the observer. */
ab_backend *ab_replay_create_observed(const abele_executable *executable, ab_replay_observer *observer);
ab_replay_observer *ab_replay_observer_of(const ab_backend *backend);

const ab_ipu_plan *ab_replay_plan(const ab_backend *backend);

/* Lets every tile of every replica finish. Returns the time since the last call, as the first replica spent
 * it.
 */
ab_ipu_time ab_replay_end_run(ab_backend *backend);

#endif
