#include "runtime/engine_lock.h"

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

static void use_default_mode(ab_engine_lock *lock)
{
    fegetmode(&lock->callers_mode);
    fesetmode(FE_DFL_MODE);
}

void ab_engine_lock_begin_run(ab_engine_lock *lock)
{
    atomic_store_explicit(&lock->is_running, true, memory_order_relaxed);
    use_default_mode(lock);
}

void ab_engine_lock_end_run(ab_engine_lock *lock)
{
    fesetmode(&lock->callers_mode);
    atomic_store_explicit(&lock->is_running, false, memory_order_relaxed);
}

void ab_engine_lock_pause_run(ab_engine_lock *lock)
{
    if (!lock)
        return;
    fesetmode(&lock->callers_mode);
    ab_engine_lock_release(lock);
}

void ab_engine_lock_resume_run(ab_engine_lock *lock)
{
    if (!lock)
        return;
    ab_engine_lock_take(lock);
    use_default_mode(lock);
}
