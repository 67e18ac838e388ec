/* Deciding whether a step is worth sharing among threads.
 *
 * What a vertex or a kernel costs cannot be known from its sizes, so a step is shared the first time, and
 * from then on according to how long it was last measured to take. Both ways are planned beforehand. */
#ifndef AB_HOST_PACE_H
#define AB_HOST_PACE_H

#include "base/clock.h"
#include "host/backend.h"

typedef struct ab_pace {
    bool is_small;      /* zeroed, a step is taken to be large */
    uint32_t countdown; /* executions until the next measurement */
    uint32_t interval;
} ab_pace;

/* Call before the step. Returns the time if this execution is measured, and otherwise 0. */
static inline uint64_t ab_pace_begin(ab_pace *pace)
{
    return pace->countdown-- ? 0 : ab_nanoseconds();
}

/* Call after the step, with what ab_pace_begin returned. */
static inline void ab_pace_end(ab_pace *pace, const ab_tuning *tuning, uint64_t start)
{
    enum { LONGEST_INTERVAL = 60 }; /* reading the clock twice takes about 50 ns */
    if (!start)
        return;
    const uint64_t elapsed = ab_nanoseconds() - start;
    /* A step that is quick only because it is shared gets tried alone, found slow, and shared for a good
     * while. An interruption can make a small step look slow too, so that takes two measurements in a row. */
    const bool is_quick = elapsed < tuning->share_above_ns;
    const bool is_small = is_quick || (pace->is_small && pace->interval > 0);
    if (pace->is_small && is_quick)
        pace->interval = AB_MIN(2 * pace->interval + 1, LONGEST_INTERVAL);
    else
        pace->interval = pace->is_small && !is_small ? LONGEST_INTERVAL : 0;
    pace->countdown = pace->interval;
    pace->is_small = is_small;
}

#endif
