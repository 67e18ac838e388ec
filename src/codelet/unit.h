/* A unit: one source, compiled with an entry point for each of its vertex types, but not yet linked. */
#ifndef AB_CODELET_UNIT_H
#define AB_CODELET_UNIT_H

#include "codelet/compiler.h"
#include "codelet/layout.h"

typedef struct ab_unit {
    ab_digest key; /* covers all that went into it */
    unsigned dialect;
    bool depends_on_workers;
    bool has_outer_assembly;
    const char *warnings;
    ab_codelet_types types; /* without the traits that depend on linking */
    ab_bytes object;
} ab_unit;

/* Compiles `source`, or finds it in the cache, and captures its headers. All is allocated from `arena`. */
bool ab_unit_build(ab_workspace *workspace, ab_arena *arena, ab_source *source, size_t workers,
                   ab_unit *unit);

/* The code that the unit would hold, as text in the workspace's arena. `purpose` is AB_COMPILE_TO_ASSEMBLY or
 * AB_COMPILE_TO_IR. */
bool ab_unit_list(ab_workspace *workspace, const ab_source *source, size_t workers,
                  ab_compile_purpose purpose, ab_bytes *listing);

#endif
