/* The state that the parts of the cluster back end share. */
#ifndef AB_CLUSTER_BACKEND_H
#define AB_CLUSTER_BACKEND_H

#include "cluster/division.h"
#include "cluster/local.h"
#include "cluster/relay.h"
#include "runtime/backend.h"
#include "runtime/copy.h"

typedef struct ab_cluster {
    ab_backend backend;
    ab_world *world;
    size_t number; /* among the process's engines */
    const abele_executable *executable;
    ab_backend_options options;

    ab_range replicas, team; /* this rank's */
    size_t smallest_team;
    ab_owners owners[2]; /* in a team of that size, and in one of one more */

    ab_local local;
    ab_backend *host; /* made by `prepare`, when the local executable is complete */
    ab_relay relay;

    ab_arena arena; /* holds the plans */
    ab_copy_shapes shapes;
    AB_ARRAY(struct ab_shared_work *) works;
    AB_ARRAY(struct ab_shared_access *) accesses;
    char *fragment; /* room for the largest */
    size_t fragment_bytes;
} ab_cluster;

static inline ab_range ab_cluster_team(const ab_cluster *cluster, size_t replica)
{
    return ab_team_of(replica, cluster->executable->replica_count, cluster->world->ranks);
}

/* ---- work.c ---- */

ab_work *ab_cluster_plan_work(ab_backend *backend, const ab_stretch *stretch);

/* Completes the local executable. */
void ab_cluster_schedule_works(ab_cluster *cluster);

/* Has the host back end plan each round, and sets up the messages. */
bool ab_cluster_bind_works(ab_cluster *cluster);

bool ab_cluster_run(ab_backend *backend, ab_work *work, size_t replica);
void ab_cluster_free_works(ab_cluster *cluster);

/* ---- access.c ---- */

ab_access *ab_cluster_plan_access(ab_backend *backend, const ab_view *view);
bool ab_cluster_bind_accesses(ab_cluster *cluster);
void ab_cluster_read(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica, void *to);
void ab_cluster_write(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica,
                      const void *from);

/* For a replica that is wholly this rank's. No other rank takes part. */
void ab_cluster_read_own(const ab_cluster *cluster, ab_access *access, size_t replica, void *to);
void ab_cluster_write_own(const ab_cluster *cluster, ab_access *access, size_t replica, const void *from);

/* ---- collective.c ---- */

bool ab_cluster_collect(ab_backend *backend, const ab_step *step, ab_access *from, ab_access *to,
                        size_t first, char *staging);

#endif
