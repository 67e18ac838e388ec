/* Modelled time: a clock for each tile of one replica.
 *
 * Tiles run ahead until an exchange makes them meet. Those whose last work was a host transfer stay out of
 * any exchange that they have no part in, which is how IO tiles overlap their transfers with compute. */
#ifndef AB_IPU_CLOCK_H
#define AB_IPU_CLOCK_H

#include "ipu/plan.h"

typedef enum ab_ipu_activity {
    AB_ACTIVITY_COMPUTE,
    AB_ACTIVITY_COPY,
    AB_ACTIVITY_EXCHANGE,
    AB_ACTIVITY_GLOBAL_EXCHANGE,
    AB_ACTIVITY_HOST,
    AB_ACTIVITIES
} ab_ipu_activity;

typedef struct ab_ipu_time {
    uint64_t cycles;
    double busy[AB_ACTIVITIES]; /* the mean over tiles; the rest of `cycles` is sync and waiting */
    double idle_workers;        /* the part of compute that is the turns of workers with nothing to do */
    bool is_fallback;           /* some phase's cycles were a guess */
    bool has_guessed_flow;      /* see ab_ipu_estimate */
} ab_ipu_time;

/* Adds `part` so many times. */
void ab_ipu_time_add(ab_ipu_time *total, const ab_ipu_time *part, uint64_t times);

ab_ipu_time ab_ipu_time_since(const ab_ipu_time *now, const ab_ipu_time *before);

/* Time stops at the largest cycle rather than wrapping round. */
static inline uint64_t ab_ipu_after(uint64_t cycle, uint64_t delay)
{
    return cycle + AB_MIN(delay, UINT64_MAX - cycle);
}

struct ab_ipu_clock;

/* Zeroed, it is told nothing. */
typedef struct ab_ipu_observer {
    /* A phase has had its sync, and each tile with a load is about to begin it. */
    void (*note_phase)(void *context, const struct ab_ipu_clock *clock, const ab_ipu_stage *stage,
                       const ab_ipu_phase *phase);
    /* So many runs of a loop or a shared subtree are extrapolated. */
    void (*note_skip)(void *context, uint64_t begin, uint64_t end, uint64_t times);
    void *context;
} ab_ipu_observer;

typedef struct ab_ipu_clock {
    const ab_ipu_plan *plan;
    uint64_t *tiles;                 /* the cycle at which each is next free */
    bool *is_with_host;              /* for each tile */
    uint64_t host_free;              /* the cycle at which the host link is */
    const ab_ipu_stage *last_stream; /* the stage before, if it was a stream copy */
    uint64_t batch;                  /* counts the runs of stream copies that have merged */
    uint64_t *batches;               /* for each stage: the last that it was in */
    ab_ipu_time time;                /* so far; `cycles` is the latest of the tiles' */
    ab_ipu_observer observer;
} ab_ipu_clock;

/* At cycle 0. */
ab_ipu_clock ab_ipu_clock_create(const ab_ipu_plan *plan);
void ab_ipu_clock_free(ab_ipu_clock *clock);

void ab_ipu_clock_run(ab_ipu_clock *clock, const ab_ipu_stage *stage);

/* Makes all tiles wait for each other, and until `cycle`. */
void ab_ipu_clock_meet(ab_ipu_clock *clock, uint64_t cycle);

/* One run of a program, without its data. So a while loop is taken to run once and a branch to take its
 * longest way, and `has_guessed_flow` says if there were any. Long loops are extrapolated. */
ab_ipu_time ab_ipu_estimate(const ab_ipu_plan *plan, size_t program);
ab_ipu_time ab_ipu_estimate_observed(const ab_ipu_plan *plan, size_t program, ab_ipu_observer observer);

/* Whether it is an if or a switch; and whether it is that or a while loop. */
bool ab_ipu_is_choice(const ab_ipu_node *node);
bool ab_ipu_follows_data(const ab_ipu_node *node);

/* Runs whose way is known. All tiles meet at a predicate, so a run falls into pieces there, and this is their
 * sum: each node `starts[node]` times, without the children of any node that follows data. */
ab_ipu_time ab_ipu_estimate_counted(const ab_ipu_plan *plan, const uint64_t *starts);

#endif
