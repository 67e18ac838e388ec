/* One rank's part of an engine, on a host back end. Replicas go by the whole engine's numbers. */
#ifndef AB_CLUSTER_RUNNER_H
#define AB_CLUSTER_RUNNER_H

#include "cluster/division.h"
#include "cluster/part.h"
#include "runtime/remote_buffer.h"
#include "runtime/stopwatch.h"

/* What all the ranks of an engine are told alike. */
typedef struct ab_terms {
    size_t replicas, ranks;     /* ranks beyond these have no part */
    ab_backend_options options; /* with no timer, and no threads unless the user chose their number */
    bool times_steps;
} ab_terms;

typedef struct ab_runner {
    ab_backend whole; /* only reads and writes, for a rank that has whole replicas; see ab_runner_port */
    ab_part part;
    ab_terms terms;
    unsigned tag;
    ab_range replicas, team;
    size_t member;

    ab_backend *host;
    ab_timer *timer;
    ab_remote_memory *remote_buffers; /* reserved for all rows of all replicas, of which it uses its own */
    struct ab_script *script;
    char *staging;
    size_t staging_bytes;
} ab_runner;

/* Takes over the part, even if it fails. The runner must then be reset. */
ab_runner *ab_runner_create(ab_part part, const ab_terms *terms, unsigned tag);

/* NULL is ignored. */
void ab_runner_destroy(ab_runner *runner);

bool ab_runner_reset(ab_runner *runner);

/* Runs the work in those of the replicas that are this rank's, together with the rest of their teams. If it
 * `relays`, what vertices print goes to member 0, and from there to rank 0. A rank that hears of another's
 * failure stops computing, but does not fail itself. */
bool ab_runner_run(ab_runner *runner, size_t work, ab_replicas replicas, bool relays);

/* This rank's fragments of a port (ports.h). */
size_t ab_runner_fragment_count(const ab_runner *runner, size_t port);
size_t ab_runner_fragment_bytes(const ab_runner *runner, size_t port, size_t fragment);
void ab_runner_copy_fragment(const ab_runner *runner, size_t port, size_t fragment, size_t replica,
                             void *data, bool is_write);

/* For a rank that has whole replicas. `view` need have only a type and a count. */
ab_port ab_runner_port(ab_runner *runner, size_t port, const ab_step *step, const ab_view *view);

/* Room that lasts until the next call. Ends the job if there is none. */
char *ab_runner_staging(ab_runner *runner, size_t bytes);

/* The times since the last call, by the whole executable's steps, for the caller to free. */
ab_measurement *ab_runner_take_times(ab_runner *runner, size_t *count);

#endif
