/* Meters: what work really costs, against what it was guessed to. batch.c feeds them with samples. */
#ifndef AB_HOST_METER_H
#define AB_HOST_METER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Sums over the same samples. Any thread may add to them or read them. */
typedef struct ab_meter {
    _Atomic uint64_t measured_ns, guessed_ns;
} ab_meter;

static inline void ab_meter_add(ab_meter *meter, uint64_t measured_ns, uint64_t guessed_ns)
{
    atomic_fetch_add_explicit(&meter->measured_ns, measured_ns, memory_order_relaxed);
    atomic_fetch_add_explicit(&meter->guessed_ns, guessed_ns, memory_order_relaxed);
}

static inline bool ab_meter_is_set(const ab_meter *meter)
{
    return meter->guessed_ns > 0;
}

/* A guess at some of that work, corrected by what has been measured so far. */
static inline double ab_meter_correct(const ab_meter *meter, double guessed_ns)
{
    return ab_meter_is_set(meter) ? guessed_ns * (double)meter->measured_ns / (double)meter->guessed_ns
                                  : guessed_ns;
}

#endif
