/* The back end of a launched process. Rank 0 divides the executable into parts, runs the flow, and has each
 * rank run its part on a host back end.
 *
 * Dividing:
 *   mirror.c        follows the executable's tree, and makes a draft for each rank of a replica
 *   owners.c        says which of them has each element
 *   share.c         finds each one's share of a step, and what must be sent
 *   kernel_parts.c  divides a kernel for it, by pointwise_parts.c, or box_kernel.c and crop.c
 *   rounds.c        groups steps round exchanges, and traffic.c makes those
 *   standing.c      takes out of those what a work never writes, and sends it only when it has changed
 *   halos.c         blocks a loop in time instead, with the work that cone.c finds
 *   ports.c         divides what the host reads and writes
 *   finishing.c     makes a part of a draft, with only the elements that holdings.c finds
 * Running:
 *   membership.c    joins the job, world.c passes its messages, and worker.c serves it
 *   shipping.c      sends a part, and with registered.c the whereabouts of registered code
 *   host_code.c     says which code must stay on rank 0, by code_reach.c and addresses.c
 *   runner.c        runs it, as script.c has planned; relay.c catches what it prints
 *   calls.c         gives the other ranks the commands of command.c; access.c moves data with them
 *   collective.c    runs collectives between replicas on different ranks
 * With a host on every rank:
 *   fingerprint.c       checks that they have built the same executable
 *   instance_backend.c  runs only some of its replicas, in place of all the above
 *   instances.c         is abele/instances.h, on the messages of letters.c
 *
 * Nothing here names MPI; see transport.h. */
#ifndef AB_CLUSTER_CLUSTER_H
#define AB_CLUSTER_CLUSTER_H

#include "runtime/backend.h"

/* Whether the process was launched with others. */
bool ab_cluster_has_ranks(void);

/* Says once, on rank 0, that mpirun alone divides nothing. Programs that use MPI themselves are left alone.
 */
void ab_cluster_warn_if_not_launched(void);

/* 0 in a process that was not launched. */
size_t ab_cluster_rank(void);

/* `chosen`, unless that is 0 in a launched process: then this rank's share of its cores. */
size_t ab_cluster_threads(size_t chosen);

/* For a process that has ranks. If they are all hosts, all must call it, and then the back end's functions,
 * alike. The executable must outlive the back end. */
ab_backend *ab_cluster_create(const abele_executable *executable, const ab_backend_options *options);

/* These bracket a run. Both ignore NULL. */
void ab_cluster_begin_run(ab_backend *cluster, size_t program);
void ab_cluster_end_run(ab_backend *cluster, bool succeeded);

/* Copies a row that exists, of a remote buffer. */
void ab_cluster_copy_row(ab_backend *cluster, size_t buffer, size_t replica, size_t row, void *data,
                         bool is_write);

#endif
