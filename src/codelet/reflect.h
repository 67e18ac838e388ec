/* Reads vertex types from the debug information of a compiled source. */
#ifndef AB_CODELET_REFLECT_H
#define AB_CODELET_REFLECT_H

#include "codelet/layout.h"

/* Appends to `types`, in `arena`, each class derived from a vertex base and each ABELE_VERTEX in the object
 * file. One with a member that cannot be a field is listed with that problem. `constraints` are those of
 * rewrite.h. */
bool ab_reflect(ab_arena *arena, const char *object_path, const ab_words *constraints,
                ab_codelet_types *types);

#endif
