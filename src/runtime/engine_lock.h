/* Whose turn it is to use an engine, and in which floating-point mode.
 *
 * Every call on an engine holds its lock. A run gives the lock up whenever it is in a callback of the user's,
 * so other threads see what a callback would see, and a callback may wait for them. Turns go in the order in
 * which they were asked for; a run that came straight back for a mutex would starve the others.
 *
 * A run computes in the default floating-point mode, as the pool's threads do, whatever rounding, flushing
 * and trapping its caller has chosen. The caller's mode is back in callbacks and afterwards. */
#ifndef AB_RUNTIME_ENGINE_LOCK_H
#define AB_RUNTIME_ENGINE_LOCK_H

#include "runtime/signal.h"

#include <fenv.h>
#include <pthread.h>

/* Zeroed, it is free. */
typedef struct ab_engine_lock {
    ab_signal serving; /* the ticket whose turn it is */
    atomic_uint next_ticket;
    _Atomic pthread_t holder; /* or 0 */
    atomic_bool is_running;   /* a run has begun and not ended, though it may be in a callback */

    /* Only the holder touches these. */
    unsigned depth;
    femode_t callers_mode, default_mode;
    bool has_set_mode, knows_default;
} ab_engine_lock;

/* The holder may take it again. The second does not wait, and returns whether it has the lock. */
void ab_engine_lock_take(ab_engine_lock *lock);
bool ab_engine_lock_try(ab_engine_lock *lock);
void ab_engine_lock_release(ab_engine_lock *lock);

/* Takes it unless a run is under way, or this thread is already inside a call on the engine. */
bool ab_engine_lock_take_idle(ab_engine_lock *lock);

/* These bracket a run, for a thread that has taken the lock idle. */
void ab_engine_lock_begin_run(ab_engine_lock *lock);
void ab_engine_lock_end_run(ab_engine_lock *lock);

/* These bracket the callbacks of a run, and its waits for them. A null lock is ignored. */
void ab_engine_lock_pause_run(ab_engine_lock *lock);
void ab_engine_lock_resume_run(ab_engine_lock *lock);

#endif
