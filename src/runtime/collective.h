/* Collectives: steps that exchange data within groups of replicas. */
#ifndef AB_RUNTIME_COLLECTIVE_H
#define AB_RUNTIME_COLLECTIVE_H

#include "runtime/port.h"

size_t ab_collective_staging_bytes(const ab_step *step);

/* Reduces `count` elements of each of the collective's members, whose inputs are `distance` bytes apart. */
void ab_collective_reduce(const abele_collective *collective, abele_type type, size_t count,
                          const char *inputs, size_t distance, char *result);

/* The same for the elements of an AB_STEP_COLLECTIVE, whose halves saturate if its `number` is 1. */
void ab_collective_reduce_step(const ab_step *step, size_t count, const char *inputs, size_t distance,
                               char *result);

/* Where a member's output is, once the staging holds the inputs and, after them, any reduction of those. It
 * lasts until the next call. */
const char *ab_collective_output(const abele_collective *collective, const ab_view *input, size_t member,
                                 char *staging);

/* Runs an AB_STEP_COLLECTIVE in every group of `replicas`. Fails with ABELE_ERROR_REPLICATION, and changes
 * nothing, if they hold only part of some group. */
bool ab_collective_run(const ab_step *step, const ab_port *ports, ab_replicas replicas, char *staging);

#endif
