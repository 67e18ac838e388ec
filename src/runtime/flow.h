/* Control flow, for every back end: runs an executable's programs, giving the work to the back end and doing
 * the rest itself, on the calling thread.
 *
 * Replicas run in lock step: each step is finished by all that reach it before the next begins. Where their
 * predicates differ, the branches run one after another, each for its own replicas, and then they meet again.
 * So a collective never waits; either its whole group is there or the program is wrong. */
#ifndef AB_RUNTIME_FLOW_H
#define AB_RUNTIME_FLOW_H

#include "runtime/host_io.h"

typedef struct ab_flow ab_flow;

/* Plans all programs with `backend`, which the caller then prepares. All three must outlive the flow. */
ab_flow *ab_flow_create(const abele_executable *executable, ab_backend *backend, ab_host_io *io);

/* NULL is ignored. */
void ab_flow_destroy(ab_flow *flow);

/* Runs a program, unless it contains something unconnected. Only printing allocates. A run that fails stops
 * where it is, and any program can be run after it. The caller sees to it that runs never nest. */
bool ab_flow_run(ab_flow *flow, size_t program);

#endif
