#include "runtime/engine_lock.h"

#include <string.h>

static bool is_held_here(ab_engine_lock *lock)
{
    return pthread_equal(atomic_load_explicit(&lock->holder, memory_order_relaxed), pthread_self());
}

static void hold(ab_engine_lock *lock)
{
    atomic_store_explicit(&lock->holder, pthread_self(), memory_order_relaxed);
    lock->depth++;
}

void ab_engine_lock_take(ab_engine_lock *lock)
{
    if (!is_held_here(lock)) {
        const unsigned ticket = lock->next_ticket++;
        for (unsigned serving = lock->serving.value; serving != ticket;)
            serving = ab_signal_wait(&lock->serving, serving);
    }
    hold(lock);
}

bool ab_engine_lock_try(ab_engine_lock *lock)
{
    unsigned ticket = lock->serving.value;
    if (!is_held_here(lock) && !atomic_compare_exchange_strong(&lock->next_ticket, &ticket, ticket + 1))
        return false;
    hold(lock);
    return true;
}

void ab_engine_lock_release(ab_engine_lock *lock)
{
    if (--lock->depth > 0)
        return;
    atomic_store_explicit(&lock->holder, 0, memory_order_relaxed);
    lock->serving.value++;
    ab_signal_wake(&lock->serving);
}

bool ab_engine_lock_take_idle(ab_engine_lock *lock)
{
    if (lock->is_running || is_held_here(lock))
        return false;
    ab_engine_lock_take(lock);
    if (!lock->is_running)
        return true;
    ab_engine_lock_release(lock); /* a run got in first, and is now in a callback */
    return false;
}

/* Setting the mode and putting it back takes as long as a small step, and the caller's is nearly always the
 * default. Its bytes may include the sticky flags, so they are noted afresh whenever they are not recognised.
 */
static void use_default_mode(ab_engine_lock *lock)
{
    fegetmode(&lock->callers_mode);
    lock->has_set_mode =
        !lock->knows_default || memcmp(&lock->callers_mode, &lock->default_mode, sizeof(femode_t)) != 0;
    if (!lock->has_set_mode)
        return;
    fesetmode(FE_DFL_MODE);
    fegetmode(&lock->default_mode);
    lock->knows_default = true;
}

static void restore_mode(const ab_engine_lock *lock)
{
    if (lock->has_set_mode)
        fesetmode(&lock->callers_mode);
}

void ab_engine_lock_begin_run(ab_engine_lock *lock)
{
    atomic_store_explicit(&lock->is_running, true, memory_order_relaxed);
    use_default_mode(lock);
}

void ab_engine_lock_end_run(ab_engine_lock *lock)
{
    restore_mode(lock);
    atomic_store_explicit(&lock->is_running, false, memory_order_relaxed);
}

void ab_engine_lock_pause_run(ab_engine_lock *lock)
{
    if (!lock)
        return;
    restore_mode(lock);
    ab_engine_lock_release(lock);
}

void ab_engine_lock_resume_run(ab_engine_lock *lock)
{
    if (!lock)
        return;
    ab_engine_lock_take(lock);
    use_default_mode(lock);
}
