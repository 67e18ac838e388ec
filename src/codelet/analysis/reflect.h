/* Reads vertex types from the debug information of a compiled source. */
#ifndef AB_CODELET_ANALYSIS_REFLECT_H
#define AB_CODELET_ANALYSIS_REFLECT_H

#include "codelet/analysis/rewrite.h"
#include "codelet/types/layout.h"

/* Appends to `types`, in `arena`, each class derived from a vertex base and each ABELE_VERTEX in the object
 * file. One with a member that cannot be a field is listed with that problem. `*warnings` gets those of
 * overlays.h. */
bool ab_reflect(ab_arena *arena, ab_bytes object, const ab_rewritten *source, ab_codelet_types *types,
                const char **warnings);

#endif
