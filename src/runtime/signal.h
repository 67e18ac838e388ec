/* A word that threads wait on: they spin for a moment, and then sleep until it changes. */
#ifndef AB_RUNTIME_SIGNAL_H
#define AB_RUNTIME_SIGNAL_H

#include "base/memory.h"

#include <stdatomic.h>

typedef struct ab_signal {
    _Alignas(AB_CACHE_LINE) atomic_uint value;
    atomic_uint sleepers;
} ab_signal;

_Static_assert(sizeof(ab_signal) == AB_CACHE_LINE, "a signal has a cache line to itself");

/* Returns the word once it is no longer `seen`. Many words may share one count of sleepers. */
unsigned ab_word_wait(atomic_uint *word, unsigned seen, atomic_uint *sleepers);

/* Call this after changing the word, with sequential consistency, in a way that someone may be waiting for.
 */
void ab_word_wake(atomic_uint *word, const atomic_uint *sleepers);

static inline unsigned ab_signal_wait(ab_signal *signal, unsigned seen)
{
    return ab_word_wait(&signal->value, seen, &signal->sleepers);
}

static inline void ab_signal_wake(ab_signal *signal)
{
    ab_word_wake(&signal->value, &signal->sleepers);
}

#endif
