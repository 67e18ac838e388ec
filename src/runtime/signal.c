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

unsigned ab_word_wait(atomic_uint *word, unsigned seen, atomic_uint *sleepers)
{
    unsigned value;
    for (uint64_t deadline = 0;; sched_yield()) {
        for (int spin = 0; spin < SPINS_PER_BURST; spin++) {
            value = atomic_load_explicit(word, memory_order_acquire);
            if (value != seen)
                return value;
            relax();
        }
        const uint64_t now = ab_nanoseconds();
        deadline = deadline ? deadline : now + SPIN_NANOSECONDS;
        if (now >= deadline)
            break;
    }

    ++*sleepers;
    while ((value = *word) == seen)
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    --*sleepers;
    return value;
}

void ab_word_wake(atomic_uint *word, const atomic_uint *sleepers)
{
    if (*sleepers)
        syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
