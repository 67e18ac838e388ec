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

/* Returns the value once it is no longer `seen`. */
unsigned ab_signal_wait(ab_signal *signal, unsigned seen);

/* Call this after changing the value, with sequential consistency, in a way that someone may be waiting for.
 */
void ab_signal_wake(ab_signal *signal);

#endif
