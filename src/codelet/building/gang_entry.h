/* Generates the entry point of a gang, as C to be linked with its type's module and then widened. */
#ifndef AB_CODELET_BUILDING_GANG_ENTRY_H
#define AB_CODELET_BUILDING_GANG_ENTRY_H

#include "codelet/analysis/ir_gang.h"
#include "codelet/gang.h"
#include "codelet/types/layout.h"

#include <stdio.h>

/* Writes the entry point `symbol`, and returns the function in it that abele-ir is to widen. */
ab_ir_gang ab_gang_entry_write(FILE *out, ab_arena *arena, const ab_codelet_type *type, size_t workers,
                               const ab_gang_shape *shape, const char *symbol);

#endif
