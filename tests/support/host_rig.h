/* A program on the host back end, with no engine, for tests of what the planner and the passes decide. */
#ifndef TESTS_HOST_RIG_H
#define TESTS_HOST_RIG_H

#include "support/support.h"

#include "host/backend.h"
#include "host/host.h"
#include "runtime/flow.h"

typedef struct host_rig {
    abele_executable *executable;
    ab_host_io *io;
    ab_backend *backend;
    const ab_host *host; /* the same */
    ab_flow *flow;
    ab_access **reads, **writes; /* for each host read and host write */
} host_rig;

/* Plans and loads. Takes over the executable. A NULL `tuning` is the real one. */
host_rig host_rig_create(abele_executable *executable, ab_backend_options options, const ab_tuning *tuning);

/* The same for any back end, which it takes over too. `host` is then NULL. */
host_rig host_rig_around(abele_executable *executable, ab_backend *backend);

void host_rig_destroy(host_rig *rig);

/* Compiles one program. Takes over the graph too. */
abele_executable *compile_program(abele_graph *graph, abele_program *program);

/* The elements behind a host read, for the caller to free. */
void *host_rig_read(const host_rig *rig, size_t number);

/* Fails the test, naming `what`, unless the elements have the same bits or are both NaNs. */
void expect_same_elements(const char *what, abele_type type, size_t count, const void *found,
                          const void *expected);

/* The same for every host read of two rigs of one executable. */
void expect_same_reads(const host_rig *rig, const host_rig *reference);

#endif
