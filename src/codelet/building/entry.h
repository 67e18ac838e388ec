/* Generates entry points (ab_vertex_entry), as text in C or C++ that needs only abele_codelet/entry.h.
 *
 * An entry point runs compute() on a copy of the vertex in local variables. A store through a field can then
 * not change a field's pointer or size, so these stay in registers and the user's loops vectorise. */
#ifndef AB_CODELET_BUILDING_ENTRY_H
#define AB_CODELET_BUILDING_ENTRY_H

#include "codelet/library.h"
#include "codelet/types/layout.h"

#include <stdio.h>

typedef struct ab_entry_options {
    bool is_c;
    bool constructs; /* write the function of AB_SYMBOL_INITIAL too */
    size_t workers;
} ab_entry_options;

/* Writes all the symbols of a type that analysis/ir_task.h lists, to follow its source. */
void ab_entry_write(FILE *out, ab_arena *arena, const ab_codelet_type *type, ab_entry_options options);

/* Writes, in C, an entry point to be linked with the type's module. */
void ab_entry_write_specialised(FILE *out, ab_arena *arena, const ab_codelet_type *type, size_t workers,
                                const ab_specialisation *specialisation, const char *symbol);

#endif
