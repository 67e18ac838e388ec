/* The global variables that registered vertices and kernels may read, on workers that never ran `main`.
 *
 * Before any work, the workers get the pages of static data that have changed, of each file that has such
 * code. A pointer into that file is moved. For any other, a worker keeps what its own constructors made; if
 * they made none, it gets an address that faults, so code that needs the host's heap crashes and is named. */
#ifndef AB_CLUSTER_GLOBALS_H
#define AB_CLUSTER_GLOBALS_H

#include "executable/executable.h"

/* Whether the type may change the host's globals, and so must run in its process. */
static inline bool ab_needs_host(const ab_vertex_type *type)
{
    return !type->module && type->traits & AB_TRAIT_IN_ORDER;
}

/* Zeroed, it has none. */
typedef AB_ARRAY(struct ab_static_data) ab_globals;

ab_globals ab_globals_of(const abele_executable *executable);
void ab_globals_free(ab_globals *globals);

/* What has changed since the last call, for the caller to send and free; or NULL. At first that is all. */
void *ab_globals_find_changes(ab_globals *globals, size_t *bytes);

/* On a worker. */
void ab_globals_receive(unsigned tag);

#endif
