/* How the code that all back ends share reaches tile data: one view at a time, one replica at a time. */
#ifndef AB_RUNTIME_PORT_H
#define AB_RUNTIME_PORT_H

#include "runtime/backend.h"

/* A set of replicas, one bit for each. */
typedef uint64_t ab_replicas;

_Static_assert(ABELE_MAX_IPUS <= 64, "a replica has at least one IPU, and one bit of ab_replicas");

static inline ab_replicas ab_replica_bit(size_t replica)
{
    return (ab_replicas)1 << replica;
}

/* The lowest of a set that is not empty. */
static inline size_t ab_first_replica(ab_replicas replicas)
{
    return (size_t)__builtin_ctzll(replicas);
}

/* A loop that sets a new variable `replica` to each member of the set, in ascending order. */
#define AB_EACH_REPLICA(replica, replicas)                                                                   \
    for (uint64_t replica##_rest = (replicas), replica;                                                      \
         replica##_rest && (replica = ab_first_replica(replica##_rest), true);                               \
         replica##_rest &= replica##_rest - 1)

/* A view with the back end's plan for copying it. */
typedef struct ab_port {
    ab_backend *backend;
    const ab_step *step; /* that the view belongs to; NULL for a host read or host write */
    const ab_view *view;
    ab_access *access;
} ab_port;

/* The size of the view in row-major memory. */
static inline size_t ab_view_bytes(const ab_view *view)
{
    return view->count * abele_type_size(view->type);
}

static inline bool ab_port_plan(ab_port *port, ab_backend *backend, const ab_step *step, const ab_view *view)
{
    *port = (ab_port){backend, step, view, backend->plan_access(backend, view)};
    return port->access != NULL;
}

static inline void ab_port_read(const ab_port *port, size_t replica, void *to)
{
    port->backend->read(port->backend, port->step, port->access, replica, to);
}

static inline void ab_port_write(const ab_port *port, size_t replica, const void *from)
{
    port->backend->write(port->backend, port->step, port->access, replica, from);
}

#endif
