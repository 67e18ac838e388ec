/* Lowers variables, and adds temporaries. */
#ifndef AB_COMPILE_VARIABLES_H
#define AB_COMPILE_VARIABLES_H

#include "compile/compiler.h"

/* Lowers every variable with its mapping, which must be complete, and its values at load. */
bool ab_compile_variables(ab_compiler *compiler);

/* Adds a flat variable, with the given placements or else all on `tile`, and returns its number. */
uint32_t ab_add_temporary(ab_compiler *compiler, const char *purpose, abele_type type, size_t count,
                          size_t placement_count, const ab_placement *placements, uint32_t tile);

/* Visits the pieces of a view of the graph's variables with their tiles. Returns false if it was stopped. */
bool ab_compile_find_tiles(ab_compiler *compiler, const ab_view *view, ab_placement_visitor *visit,
                           void *context);

#endif
