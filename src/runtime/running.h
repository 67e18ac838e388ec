/* What a thread is running, for the report of a crash. */
#ifndef AB_RUNTIME_RUNNING_H
#define AB_RUNTIME_RUNNING_H

#include "codelet/gang.h"
#include "executable/executable.h"

/* Vertices that run in the lanes of one call. */
typedef struct ab_running_gang {
    unsigned width;
    const ab_vertex *members[AB_MAX_LANES]; /* NULL in a lane that is absent */
    const ab_gang_field *fields;
} ab_running_gang;

/* Only its own thread, and signal handlers on it, touch this. docs/debugging.md shows it in gdb. */
typedef struct ab_running_code {
    /* Of the running vertex, or NULL. Entry points set it, which is all that a vertex pays. */
    const ab_vertex_header *volatile vertex;
    const abele_executable *volatile executable;
    volatile size_t replica;

    const abele_kernel *volatile kernel; /* or NULL */
    const abele_kernel_call *volatile call;
    volatile size_t stage, chunk; /* the second is also where a box begins in the first dimension */

    const ab_running_gang *volatile gang; /* of which `vertex` is the first member, or NULL */
} ab_running_code;

#endif
