#include "runtime/stopwatch.h"

#include "base/clock.h"

enum {
    WORK_PER_CLOCK_TIME = 200,
    /* A first run is cold and slow, so intervals start short, and the next sample comes soon. */
    INTERVAL_GROWTH = 8,
    LONGEST_INTERVAL = 1 << 16,
    /* A sample that was interrupted must not be multiplied up. Beyond this many times the one before, it
     * stands for itself alone. */
    OUTLIER_RATIO = 4,
    MOST_SPANS = 20000,
    /* A run is noted after its steps, which must not take all the room. */
    MOST_SPANS_OF_STEPS = MOST_SPANS - 1000
};

#define LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define STORE(atomic, value) atomic_store_explicit(&(atomic), (value), memory_order_relaxed)

typedef struct ab_lap {
    _Atomic uint64_t total, latest;
} ab_lap;

typedef struct share {
    const ab_lap *lap;
    size_t step, vertex_type;
    double weight;
} share;

struct ab_timer {
    const abele_executable *executable;
    uint64_t clock_cost;
    bool is_paused;
    ab_timings timings;
    AB_ARRAY(ab_stopwatch *) watches;
    AB_ARRAY(share) shares; /* those of one lap are adjacent */
    ab_arena arena;
};

uint32_t ab_thread_number(void)
{
    static _Atomic uint32_t threads;
    static _Thread_local uint32_t number;
    if (number == 0)
        number = ++threads;
    return number;
}

/* ---- Stopwatches ---- */

ab_stopwatch *ab_timer_add_stopwatch(ab_timer *timer, size_t lap_count)
{
    /* Different threads count down different stopwatches, so each has its own cache lines. */
    ab_stopwatch *watch = ab_arena_alloc_aligned(
        &timer->arena, ab_round_up(sizeof *watch + lap_count * sizeof(ab_lap), AB_CACHE_LINE), AB_CACHE_LINE);
    watch->clock_cost = timer->clock_cost;
    watch->lap_count = lap_count;
    watch->laps = (ab_lap *)(watch + 1);
    AB_PUSH(&timer->watches, watch);
    return watch;
}

void ab_timer_assign_lap(ab_timer *timer, size_t lap, size_t step, size_t vertex_type, double weight)
{
    const share next = {&timer->watches.items[timer->watches.count - 1]->laps[lap], step, vertex_type,
                        AB_MAX(weight, 1)};
    const size_t count = timer->shares.count;
    if (count > 0 && timer->shares.items[count - 1].lap == next.lap &&
        timer->shares.items[count - 1].step == step)
        timer->shares.items[count - 1].weight += next.weight;
    else
        AB_PUSH(&timer->shares, next);
    timer->timings.steps[step].is_measured = true;
    if (vertex_type != AB_ABSENT)
        timer->timings.vertex_types[vertex_type].is_measured = true;
}

static uint64_t without_clock(const ab_stopwatch *watch, uint64_t nanoseconds, size_t readings)
{
    return nanoseconds - AB_MIN(nanoseconds, readings * watch->clock_cost);
}

void ab_stopwatch_lap(ab_stopwatch *watch, size_t index, uint64_t nanoseconds)
{
    ab_lap *lap = &watch->laps[index];
    const uint64_t time = without_clock(watch, nanoseconds, 1);
    const uint64_t likely = OUTLIER_RATIO * (LOAD(lap->latest) + watch->clock_cost);
    const uint64_t skipped = LOAD(watch->interval), typical = skipped ? AB_MIN(time, likely) : time;
    STORE(lap->total, LOAD(lap->total) + time + skipped * typical);
    STORE(lap->latest, typical);
}

void ab_stopwatch_stop(ab_stopwatch *watch, uint64_t nanoseconds)
{
    const uint64_t work = AB_MAX(without_clock(watch, nanoseconds, AB_MAX(watch->lap_count, 1)), 1);
    const uint64_t wanted = (watch->lap_count + 1) * watch->clock_cost * WORK_PER_CLOCK_TIME / work;
    const uint64_t most = AB_MIN(INTERVAL_GROWTH * ((uint64_t)LOAD(watch->interval) + 1), LONGEST_INTERVAL);
    /* The clock's last digits keep the samples from falling in step with the data. */
    const uint32_t interval = (uint32_t)(AB_MIN(wanted, most) - (wanted > 1 ? nanoseconds % 2 : 0));
    STORE(watch->interval, interval);
    STORE(watch->countdown, interval);
}

/* ---- Timers ---- */

/* The mean of the quickest few readings in a row, since one reading may be below the clock's resolution. */
static uint64_t measure_clock(void)
{
    enum { ROUNDS = 8, READINGS = 16 };
    uint64_t least = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t start = ab_nanoseconds();
        uint64_t end = start;
        for (int reading = 0; reading < READINGS; reading++)
            end = ab_nanoseconds();
        least = AB_MIN(least, (end - start) / READINGS);
    }
    return AB_MAX(least, 1);
}

ab_timer *ab_timer_create(const abele_executable *executable)
{
    ab_timer *timer = AB_NEW(ab_timer, 1);
    timer->executable = executable;
    timer->clock_cost = measure_clock();
    timer->timings.steps = AB_ARENA_NEW(&timer->arena, ab_timing, executable->steps.count);
    timer->timings.vertex_types = AB_ARENA_NEW(&timer->arena, ab_timing, executable->vertex_types.count);
    AB_RESERVE(&timer->timings.spans, MOST_SPANS); /* a run allocates nothing */
    return timer;
}

void ab_timer_destroy(ab_timer *timer)
{
    if (!timer)
        return;
    free(timer->timings.spans.items);
    free(timer->watches.items);
    free(timer->shares.items);
    ab_arena_free(&timer->arena);
    free(timer);
}

void ab_timer_note(ab_timer *timer, ab_span span)
{
    if (timer->is_paused)
        return;
    if (timer->timings.spans.count >= (span.kind == AB_SPAN_STEPS ? MOST_SPANS_OF_STEPS : MOST_SPANS)) {
        timer->timings.omitted_spans++;
        return;
    }
    span.thread = ab_thread_number();
    AB_PUSH(&timer->timings.spans, span);
}

/* The runs since a stopwatch's last sample are taken to be like it. Returns whether it skips any. */
static bool settle(ab_stopwatch *watch)
{
    const uint32_t countdown = LOAD(watch->countdown), interval = LOAD(watch->interval);
    const uint64_t skipped = interval - AB_MIN(countdown, interval);
    for (ab_lap *lap = watch->laps; lap < watch->laps + watch->lap_count; lap++)
        STORE(lap->total, LOAD(lap->total) + skipped * LOAD(lap->latest));
    STORE(watch->countdown, 0);
    STORE(watch->interval, 0);
    return watch->lap_count > 0 && (skipped > 0 || interval > INTERVAL_GROWTH);
}

static void add_laps(ab_timer *timer)
{
    const share *shares = timer->shares.items;
    for (size_t first = 0, end = 0; first < timer->shares.count; first = end) {
        double weight = 0;
        for (; end < timer->shares.count && shares[end].lap == shares[first].lap; end++)
            weight += shares[end].weight;
        const double total = (double)LOAD(shares[first].lap->total);
        for (size_t s = first; s < end; s++)
            timer->timings.steps[shares[s].step].nanoseconds += total * shares[s].weight / weight;
        if (shares[first].vertex_type != AB_ABSENT)
            timer->timings.vertex_types[shares[first].vertex_type].nanoseconds += total;
    }
}

const ab_timings *ab_timer_collect(ab_timer *timer)
{
    for (size_t w = 0; w < timer->watches.count; w++)
        timer->timings.is_sampled |= settle(timer->watches.items[w]) && !timer->is_paused;
    if (!timer->is_paused)
        add_laps(timer);
    for (size_t w = 0; w < timer->watches.count; w++)
        for (size_t l = 0; l < timer->watches.items[w]->lap_count; l++)
            STORE(timer->watches.items[w]->laps[l].total, 0);
    return &timer->timings;
}

void ab_timer_add(ab_timer *timer, const ab_measurement *measurement)
{
    ab_timings *timings = &timer->timings;
    ab_timing *timing = measurement->step != AB_ABSENT ? &timings->steps[measurement->step]
                                                       : &timings->vertex_types[measurement->vertex_type];
    timing->is_measured = true;
    timing->nanoseconds += timer->is_paused ? 0 : measurement->nanoseconds;
    timings->is_sampled |= measurement->is_sampled && !timer->is_paused;
}

void ab_timer_pause(ab_timer *timer, bool is_paused)
{
    ab_timer_collect(timer);
    timer->is_paused = is_paused;
}

void ab_timer_clear(ab_timer *timer)
{
    ab_timer_collect(timer);
    ab_timings *timings = &timer->timings;
    for (size_t s = 0; s < timer->executable->steps.count; s++)
        timings->steps[s].nanoseconds = 0;
    for (size_t t = 0; t < timer->executable->vertex_types.count; t++)
        timings->vertex_types[t].nanoseconds = 0;
    timings->is_sampled = false;
    timings->spans.count = timings->omitted_spans = 0;
}
