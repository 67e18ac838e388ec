/* A unit: one build of one source, as bitcode with the entry points of its vertex types. */
#ifndef AB_CODELET_BUILDING_UNIT_H
#define AB_CODELET_BUILDING_UNIT_H

#include "codelet/building/manifest.h"
#include "codelet/toolchain/compiler.h"
#include "codelet/types/layout.h"

typedef struct ab_unit {
    ab_digest key; /* covers all that went into it */
    bool is_alternative, depends_on_workers;
    ab_bytes warnings, outer_assembly;
    ab_codelet_types types; /* as reflection finds them */
    ab_bytes bitcode;
    size_t source; /* among the module's; it is not cached */
} ab_unit;

typedef AB_ARRAY(ab_unit) ab_units;

/* Compiles the source portably and, if that may differ, with __IPU__ defined. Appends each build that
 * compiles, or fails with ABELE_ERROR_CODELET if neither does. Each comes through the cache, into the
 * workspace's arena.
 *
 * The user's headers are captured in `captured`, from `arena`, and the system's are noted in `manifest`. */
bool ab_units_build(ab_compilation compilation, ab_units *units, ab_arena *arena, ab_source *captured,
                    ab_manifest *manifest);

#endif
