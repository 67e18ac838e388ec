#include "runtime/signal.h"

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Waking a sleeper takes some 50 us, so spinning for about as long at most doubles the cost of a wait. */
    SPIN_NANOSECONDS = 100000,
    /* Between bursts the core is offered to others, since the awaited thread may be waiting for it. */
    SPINS_PER_BURST = 256
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

unsigned ab_signal_wait(ab_signal *signal, unsigned seen)
{
    unsigned value;
    for (uint64_t deadline = 0;; sched_yield()) {
        for (int spin = 0; spin < SPINS_PER_BURST; spin++) {
            value = atomic_load_explicit(&signal->value, memory_order_acquire);
            if (value != seen)
                return value;
            relax();
        }
        const uint64_t now = ab_nanoseconds();
        deadline = deadline ? deadline : now + SPIN_NANOSECONDS;
        if (now >= deadline)
            break;
    }

    signal->sleepers++;
    while ((value = signal->value) == seen)
        syscall(SYS_futex, &signal->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    signal->sleepers--;
    return value;
}

void ab_signal_wake(ab_signal *signal)
{
    if (signal->sleepers)
        syscall(SYS_futex, &signal->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
