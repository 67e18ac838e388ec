/* Measuring host time without changing what runs.
 *
 * Each piece of a plan gets a stopwatch, with a lap for each part of the piece and, for each lap, the steps
 * whose work it is. A piece that is long beside the cost of reading the clock is timed whenever it runs. A
 * shorter one is timed so seldom that the clock takes half a percent, and each sample stands for the runs
 * since the one before. A timer owns the stopwatches of one engine. */
#ifndef AB_RUNTIME_STOPWATCH_H
#define AB_RUNTIME_STOPWATCH_H

#include "base/table.h"
#include "executable/executable.h"

/* ---- What is measured ---- */

typedef struct ab_timing {
    bool is_measured;
    double nanoseconds; /* summed over threads */
} ab_timing;

/* Something that the thread which runs an engine did. */
typedef struct ab_span {
    enum { AB_SPAN_LOAD, AB_SPAN_RUN, AB_SPAN_STEPS } kind;
    uint32_t thread;
    size_t index; /* of the program, or of the first step */
    size_t step_count;
    uint64_t repeats;
    uint64_t begin, end; /* of ab_nanoseconds */
} ab_span;

typedef struct ab_timings {
    ab_timing *steps, *vertex_types; /* by the executable's index */
    bool is_sampled;
    AB_ARRAY(ab_span) spans; /* the first so many */
    uint64_t omitted_spans;
} ab_timings;

/* Counts the threads that ask from 1 on. */
uint32_t ab_thread_number(void);

/* ---- Timers: for the thread that runs the engine ---- */

typedef struct ab_timer ab_timer;

ab_timer *ab_timer_create(const abele_executable *executable);

/* NULL is ignored. */
void ab_timer_destroy(ab_timer *timer);

/* Keeps a span of this thread, if there is room. */
void ab_timer_note(ab_timer *timer, ab_span span);

/* Takes in what the stopwatches have measured, and returns the totals. No piece may be running. */
const ab_timings *ab_timer_collect(ab_timer *timer);

/* Time that another timer has measured, for a step or a vertex type. The other is AB_ABSENT. */
typedef struct ab_measurement {
    size_t step, vertex_type;
    double nanoseconds;
    bool is_sampled;
} ab_measurement;

void ab_timer_add(ab_timer *timer, const ab_measurement *measurement);

/* What is measured while a timer is paused is dropped. */
void ab_timer_pause(ab_timer *timer, bool is_paused);

/* Forgets all that has been measured. */
void ab_timer_clear(ab_timer *timer);

/* ---- Stopwatches ---- */

/* The atomics are relaxed: two runs of a piece that overlap may lose a sample, and no more. */
typedef struct ab_stopwatch {
    _Atomic uint32_t countdown; /* runs until the next that is timed */
    _Atomic uint32_t interval;  /* what that counted down from */
    uint64_t clock_cost;        /* of one reading, in nanoseconds */
    size_t lap_count;
    struct ab_lap *laps;
} ab_stopwatch;

/* A stopwatch with room for so many laps. It lives as long as the timer. */
ab_stopwatch *ab_timer_add_stopwatch(ab_timer *timer, size_t lap_count);

/* Gives a lap of the latest stopwatch to a step, and to a vertex type unless that is AB_ABSENT. Laps must not
 * descend. A lap's time is divided among its steps by `weight`, a guess at their cost. */
void ab_timer_assign_lap(ab_timer *timer, size_t lap, size_t step, size_t vertex_type, double weight);

/* Call for each run of the piece. Returns whether to time it. */
static inline bool ab_stopwatch_is_due(ab_stopwatch *watch)
{
    const uint32_t left = atomic_load_explicit(&watch->countdown, memory_order_relaxed);
    if (__builtin_expect(left == 0, false))
        return true;
    atomic_store_explicit(&watch->countdown, left - 1, memory_order_relaxed);
    return false;
}

/* In a run that is timed, call the first with each lap's time, and then the second with the whole's. Each
 * time is the difference between two readings of the clock. */
void ab_stopwatch_lap(ab_stopwatch *watch, size_t lap, uint64_t nanoseconds);
void ab_stopwatch_stop(ab_stopwatch *watch, uint64_t nanoseconds);

#endif
