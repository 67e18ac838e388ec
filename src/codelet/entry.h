/* Generates entry points (ab_vertex_entry), as text to append to a preprocessed source in C or C++.
 *
 * An entry point runs compute() on a copy of the vertex in local variables. A store through a field can then
 * not change a field's pointer or size, so these stay in registers and the user's loops vectorise. */
#ifndef AB_CODELET_ENTRY_H
#define AB_CODELET_ENTRY_H

#include "codelet/layout.h"
#include "codelet/library.h"

#include <stdio.h>

/* The symbol of a type's general entry point. */
const char *ab_entry_symbol(ab_arena *arena, const ab_codelet_type *type);

/* The symbol to call for an entry point: its own, or that of a wrapper if the type uses its context. */
const char *ab_entry_export(ab_arena *arena, const ab_codelet_type *type, const char *symbol);

typedef struct ab_entry_request {
    const ab_codelet_type *type;
    const char *symbol;
    bool is_c;
    size_t workers;
    const ab_specialisation *specialisation; /* or NULL */
    bool is_probe;                           /* it is only to be examined, and need only call compute() */
} ab_entry_request;

void ab_entry_write(FILE *out, const ab_entry_request *request);

/* `text` followed by the general entry points, or probes, of all the usable `types`. */
const char *ab_entries_append(ab_arena *arena, const char *text, const ab_codelet_types *types,
                              ab_entry_request common);

#endif
