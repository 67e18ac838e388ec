/* The state of the cluster back end, and how its calls reach the other ranks. */
#ifndef AB_CLUSTER_BACKEND_H
#define AB_CLUSTER_BACKEND_H

#include "cluster/command.h"
#include "cluster/host_code.h"
#include "cluster/ports.h"
#include "cluster/world.h"

typedef struct ab_cluster {
    ab_backend backend;
    const abele_executable *executable;
    ab_world world;
    ab_terms terms;
    size_t number; /* among the process's engines */
    unsigned tag;
    ab_timer *timer; /* the engine's, or NULL */
    size_t work_count, port_count;
    ab_arena arena;

    ab_runner *runner; /* NULL until it is prepared, and on a host that has no part */

    /* Of rank 0. */
    const ab_port_map *maps[2]; /* by port, in the smallest team and in one of one more */
    ab_ranks workers;           /* that have a thread for this engine */
    ab_host_code host_code;
} ab_cluster;

/* What the back end makes of a view. */
typedef struct ab_cluster_port {
    size_t number;
    const ab_view *view;
} ab_cluster_port;

static inline ab_range ab_cluster_team(const ab_cluster *self, size_t replica)
{
    return ab_team_of(replica, self->terms.replicas, self->terms.ranks);
}

/* Which of `maps` is that of a team. */
static inline size_t ab_cluster_team_kind(const ab_cluster *self, ab_range team)
{
    return team.count - AB_MAX(self->terms.ranks / self->terms.replicas, 1);
}

/* ---- calls.c ---- */

static inline ab_ranks ab_cluster_ranks_of(const ab_cluster *self, const ab_command *command)
{
    return ab_command_ranks(command, &self->terms, self->executable->remote_buffers.items);
}

/* These bracket a call. On rank 0 the first gives the command to those of `ranks` that are workers, or to all
 * the other hosts, and returns true. Another host checks that rank 0 makes the same call, and serves it. */
bool ab_cluster_begin(ab_cluster *self, ab_command *command, ab_ranks ranks);
void ab_cluster_end(const ab_cluster *self);

/* Gives the other hosts, if there are any, the bytes of rank 0. */
void ab_cluster_share(const ab_cluster *self, void *data, size_t bytes);

/* On rank 0 takes the outcomes of `ranks`, and adds its own. Every host gets the first failure, which names
 * its rank if it is to be `named`. */
bool ab_cluster_conclude(const ab_cluster *self, ab_ranks ranks, bool succeeded, bool is_named);

/* All of a call whose command ab_command_do takes. */
bool ab_cluster_call(ab_cluster *self, ab_command command);

/* ---- access.c ---- */

void ab_cluster_read(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica, void *to);
void ab_cluster_write(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica,
                      const void *from);
bool ab_cluster_collect(const ab_port *ports, size_t first, char *staging);
bool ab_cluster_copy_rows(const ab_remote_memory *memory, const ab_port *ports, size_t replica,
                          char *staging);

#endif
