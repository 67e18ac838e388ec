/* A module's code, loaded into this process. Each library has globals of its own, however many are loaded. */
#ifndef AB_CODELET_LIBRARY_H
#define AB_CODELET_LIBRARY_H

#include "codelet/vertex_type.h"

typedef struct ab_library ab_library;

/* Uses the module's own object if it suits this CPU, and otherwise builds it again, through the cache. */
ab_library *ab_library_load(ab_module *module);

/* NULL is ignored. */
void ab_library_unload(ab_library *library);

/* The entry point of the module's type `index`, for any vertices of that type. */
ab_vertex_entry *ab_library_entry(const ab_library *library, size_t index);

/* The `*bytes` bytes that hold the codelets' mutable globals and statics, with their constructors run.
 * Saving and restoring them gives each tile its own. They may point into this library, and into no other. */
void *ab_library_globals(const ab_library *library, size_t *bytes);

/* ---- Generated code ---- */

/* Compiles C, which may include the C library's headers and call libm, for this CPU: fully optimised, with
 * no contraction or fast maths, through the cache. Fails with ABELE_ERROR_CODELET if there is no compiler. */
ab_library *ab_library_build(const char *c_source);

/* The address of a function or variable that is not static. Fails with ABELE_ERROR_LINK. */
void *ab_library_symbol(const ab_library *library, const char *name);

/* ---- Entry points for vertices whose shapes are known ---- */

typedef struct ab_field_shape {
    uint32_t size;     /* of a vector, or the number of rows; a scalar has 1 */
    uint32_t row_size; /* for rows: the length of each, or 0 if they differ */
    int64_t stride;    /* for rows without a table */
    uint32_t has_table;
    uint32_t size_varies; /* the vertices differ in this field, so only `has_table` is known */
    uint32_t has_value;   /* a scalar Input of 32 bits that holds `value`, and is not read */
    uint32_t value;
} ab_field_shape;

typedef struct ab_specialisation {
    size_t type_index;
    const ab_field_shape *fields; /* one for each field of the type */
    bool fields_are_disjoint;     /* no element that is written is reached through two fields */
} ab_specialisation;

/* Builds an entry point for each of `count` specialisations, with its shapes as compile-time constants;
 * ab_library_entry numbers them in order. They give the same bits as the general ones, and share no globals
 * with them. */
ab_library *ab_library_specialise(ab_module *module, size_t count, const ab_specialisation *specialisations);

#endif
