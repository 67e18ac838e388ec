/* Calling vertices and gangs with the best code that there is so far, and learning from timed calls. */
#ifndef AB_HOST_CALLS_H
#define AB_HOST_CALLS_H

#include "host/speculation.h"
#include "runtime/crash.h"

/* One thread's run of some batches. */
typedef struct ab_caller {
    const ab_frame *frame;
    size_t thread;
    ab_running_code *running;
} ab_caller;

/* Runs objects of the frame's replica with one of their callee's entry points. */
static inline void ab_call_entry(const ab_caller *caller, uint32_t type, ab_vertex_entry *entry,
                                 void *const *objects, size_t count)
{
    const ab_host *host = caller->frame->host;
    ab_running_code *running = caller->running;
    running->executable = host->executable;
    running->replica = caller->frame->replica;
    if (entry(objects, count, 0, (uint32_t)host->executable->target.values[ABELE_TARGET_WORKERS],
              &running->vertex))
        ab_vertex_code_note_false(host->code, type);
    running->vertex = NULL;
}

/* Runs plain vertices that need no staging, given their objects in replica 0. */
void ab_call_objects(const ab_caller *caller, const ab_callee *callee, void *const *objects, size_t count);

/* Runs any plain vertices. */
void ab_call_vertices(const ab_caller *caller, const ab_bound_vertex *const *vertices, size_t count);

/* Whether some gangs of one callee run in lanes or as plain vertices. Which is faster can depend on their
 * data, so now and then both ways are timed. The atomics are relaxed: runs that overlap may only choose
 * badly. */
typedef struct ab_race {
    _Alignas(AB_CACHE_LINE) _Atomic uint32_t
        countdown; /* runs until the loser is tried; the one before is timed */
    _Atomic uint64_t winner_ns;
    atomic_bool is_plain;
} ab_race;

/* NULL if the callee's gangs must run in lanes. */
ab_race *ab_race_create(ab_arena *arena, const ab_callee *callee);

void ab_call_gangs(const ab_caller *caller, ab_race *race, const ab_bound_vertex *const *gangs, size_t count);

/* A timed run of a batch. */
typedef struct ab_sample {
    uint64_t measured_ns, guessed_ns;
    uint64_t spent_ns; /* by all the runs that it stands for */
} ab_sample;

/* These follow the calls above, in the same thread and before anything else has run. They feed the callee's
 * meter, and charge the build that would do most for it. */
void ab_learn_from_objects(const ab_frame *frame, ab_callee *callee, void *const *objects, size_t count,
                           ab_sample sample);
void ab_learn_from_vertices(const ab_frame *frame, const ab_bound_vertex *const *vertices, size_t count,
                            ab_sample sample);
void ab_learn_from_gangs(const ab_frame *frame, const ab_race *race, const ab_bound_vertex *const *gangs,
                         size_t count, ab_sample sample);

#endif
