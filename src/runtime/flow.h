/* Control flow, for every back end: runs an executable's programs, giving the work to the back end and doing
 * the rest itself, on the calling thread.
 *
 * Replicas run in lock step: each step is finished by all that reach it before the next begins. Where their
 * predicates differ, the branches run one after another, each for its own replicas, and then they meet again.
 * So a collective never waits; either its whole group is there or the program is wrong. */
#ifndef AB_RUNTIME_FLOW_H
#define AB_RUNTIME_FLOW_H

#include "runtime/host_io.h"
#include "runtime/stopwatch.h"

typedef struct ab_flow ab_flow;

/* Plans all programs with `backend`, which the caller then prepares. All three must outlive the flow. */
ab_flow *ab_flow_create(const abele_executable *executable, ab_backend *backend, ab_host_io *io);

/* NULL is ignored. */
void ab_flow_destroy(ab_flow *flow);

/* Runs a program, unless it contains something unconnected. Only printing allocates. A run that fails stops
 * where it is, and any program can be run after it. The caller sees to it that runs never nest. */
bool ab_flow_run(ab_flow *flow, size_t program);

/* Times the steps that the flow does itself, and notes spans for those and for the work. */
void ab_flow_time(ab_flow *flow, ab_timer *timer);

/* Adds to `runs`, unless it is NULL, how often each node has begun since the last call. The nodes are those
 * of ab_flow_plan_outline. One that several replicas run together counts once. */
size_t ab_flow_node_count(const ab_flow *flow);
void ab_flow_take_runs(ab_flow *flow, uint64_t *runs);

#endif
