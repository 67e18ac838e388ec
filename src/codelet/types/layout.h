/* The description of a vertex type that came from source, and the rules that any type's fields obey. */
#ifndef AB_CODELET_TYPES_LAYOUT_H
#define AB_CODELET_TYPES_LAYOUT_H

#include "codelet/vertex_type.h"
#include "codelet/words.h"

#include <abele/error.h>

/* Ends the name of the Input that follows a field of quarters, and is connected to its metadata. */
#define AB_METADATA_SUFFIX ".metadata"

/* Entry points copy the object to the stack, which bounds its size. */
enum { AB_MAX_FIELDS = 1024, AB_MAX_VERTEX_BYTES = 1 << 16 };

typedef struct ab_codelet_type {
    ab_vertex_type public; /* first, so that a type with a module can be cast to this */
    const char *spelling;  /* its name in generated code */
    size_t source;         /* among the module's */
    bool is_base;          /* of another vertex type */
    bool is_alternative;   /* it is from the build with __IPU__ defined, of a source that has another */
    bool is_external;      /* it says that assembly implements it */
    bool is_idle;          /* it has Outputs or InOuts, and its code does nothing */
    bool has_mutable_state;
    bool uses_context; /* it reaches a builtin that reads the ab_vertex_header */

    /* For each field, whether its initial value is not known, and must come from the graph. NULL for none.
     * Until abele-ir has looked, that is so of each with an initialiser. */
    const bool *needs_value;

    /* Why it cannot run, unless the code is ABELE_OK. Linking may cure an ABELE_ERROR_LINK. */
    abele_error_code problem_code;
    const char *problem;
} ab_codelet_type;

typedef AB_ARRAY(ab_codelet_type) ab_codelet_types;

/* How the problem of a type ends if it only waits to be linked with another file. */
#define AB_LINK_ADVICE "add the codelet file that defines it"

/* Notes why the type cannot run, unless a reason is known already. */
void ab_type_refuse(ab_codelet_type *type, abele_error_code code, const char *problem);

/* Whether the field is a number in the object itself, rather than a pointer to data. */
static inline bool ab_field_is_inline(const abele_field *field)
{
    return field->role == ABELE_STATE && field->form == ABELE_FORM_SCALAR;
}

/* The greatest alignment that a struct of this size can need. */
size_t ab_alignment_for_size(size_t size);

/* What is wrong with the type's fields, or NULL. */
const char *ab_layout_fault(ab_arena *arena, const ab_vertex_type *type);

/* The offset of the first aligned word, as wide as a pointer, that is in no field; or the type's size. */
size_t ab_layout_gap(const ab_vertex_type *type);

/* Whether an object filled in for one type suits the other. */
bool ab_same_layout(const ab_vertex_type *a, const ab_vertex_type *b);

/* The first of `types` with this name, or NULL. */
ab_codelet_type *ab_types_find(const ab_codelet_types *types, const char *name);

/* The type of the same name from the other build, or NULL. */
ab_codelet_type *ab_types_find_twin(const ab_codelet_types *types, const ab_codelet_type *type);

/* Whether the type is an alternative to one that runs and does something, and so is not needed. */
bool ab_type_is_surplus(const ab_codelet_types *types, const ab_codelet_type *type);

/* All of a type but its code. Reading checks its fields and constraints. */
void ab_layout_archive(ab_archive *archive, ab_vertex_type *type);

/* `is_first` is for reading the layout of the first release. */
void ab_types_archive(ab_archive *archive, ab_codelet_types *types, bool is_first);

#endif
