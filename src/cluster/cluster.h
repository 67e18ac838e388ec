/* The back end of a launched process: this rank's part of an executable, run on the host back end.
 *
 *   world.c         joins the job, and sees to it that all ranks make the same calls
 *   fingerprint.c   checks that they have built the same executable
 *   owners.c        says which rank has each element
 *   footprint.c     says which elements a step touches
 *   share.c         finds this rank's share of a step, and what must be sent
 *   kernel_parts.c  divides a kernel step for it
 *   schedule.c      groups steps into rounds
 *   packing.c       lays out a round's one message for each neighbour
 *   local.c         holds the executable that the host back end is given
 *   work.c          runs the rounds
 *   relay.c         takes what vertices print to rank 0
 *   access.c        gives every rank what the host reads, and the owners what rank 0 writes
 *   fragments.c       cuts views into pieces for it
 *   collective.c    runs collectives between replicas on different ranks
 *
 * Nothing here names MPI; see transport.h. */
#ifndef AB_CLUSTER_CLUSTER_H
#define AB_CLUSTER_CLUSTER_H

#include "runtime/backend.h"

bool ab_cluster_is_launched(void);

/* Says once, on rank 0, that mpirun alone divides nothing. Programs that use MPI themselves are left alone.
 */
void ab_cluster_warn_if_not_launched(void);

/* 1 and 0 in a process that was not launched. */
size_t ab_cluster_ranks(void);
size_t ab_cluster_rank(void);

/* This rank's share of its cores, or 0 in a process that was not launched. */
size_t ab_cluster_threads(void);

/* For a launched process. All ranks must call it, and then the back end's functions, alike. The executable
 * must outlive the back end. */
ab_backend *ab_cluster_create(const abele_executable *executable, const ab_backend_options *options);

/* These bracket a run. A failure that is not every rank's ends the job. Both ignore NULL. */
void ab_cluster_begin_run(ab_backend *cluster, size_t program);
void ab_cluster_end_run(ab_backend *cluster, bool succeeded);

#endif
