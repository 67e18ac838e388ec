/* A vertex type as the rest of Abele sees it, whether it came from source or was registered. */
#ifndef AB_CODELET_VERTEX_TYPE_H
#define AB_CODELET_VERTEX_TYPE_H

#include <abele/codelet.h>

typedef struct ab_module ab_module;

/* What a type's code may do besides reading inputs and writing outputs. Each trait limits what a back end may
 * reorder, and is set unless there is evidence against it. */
enum {
    AB_TRAIT_WRITES_INPUTS = 1 << 0, /* it may write through an Input */
    AB_TRAIT_IN_ORDER = 1 << 1,      /* it prints, or has other effects outside the graph */
    AB_TRAIT_GLOBALS = 1 << 2,       /* it reaches mutable globals, of which each tile has its own */
    AB_TRAIT_RANDOM = 1 << 3,        /* it draws from its tile's random state */
    AB_TRAIT_MULTI = 1 << 4,         /* a MultiVertex: it runs once for each worker */
    AB_TRAIT_SUPERVISOR = 1 << 5,    /* a SupervisorVertex */
    AB_TRAIT_WAITS = 1 << 6,         /* its workers may wait for each other, so one call must run them all */
    AB_TRAIT_PROCESS = 1 << 7,       /* besides printing, it uses the state of its process, as `rand` does */
    AB_ALL_TRAITS = (1 << 8) - 1
};

/* A poplar::constraint: the data of two fields lie in different memory elements, or regions, of the tile. */
typedef struct ab_constraint {
    size_t first, second; /* indices of fields */
    bool is_region;
} ab_constraint;

/* Among a type's `deciders`, the bit after the last that a field can have stands for a library's results. */
#define AB_MOST_DECIDERS 63
#define AB_DECIDED_ELSEWHERE (UINT64_C(1) << AB_MOST_DECIDERS)

typedef struct ab_vertex_type {
    const char *name; /* in canonical spelling */
    uint32_t version; /* of a registered type */
    unsigned traits;
    size_t size; /* of the object, which needs at most 64-byte alignment */
    size_t alignment;
    size_t field_count;
    const abele_field *fields;    /* each `alignment` is a power of two from the element's size to 64 */
    const unsigned char *initial; /* an object whose state scalars hold their defaults; NULL for all zero */
    const bool *writes; /* for each field, whether the code may write it; NULL if the code was not examined */

    /* For each field, a bit for each field whose data may decide which of the first one's elements a call
     * writes, and its own bit if the code may read it. Sizes, state, globals and the worker's number may
     * decide too. NULL if that is not known. */
    const uint64_t *deciders;

    bool ignores_alignment; /* the code is known to do the same if rows have only their elements' alignment */
    bool keeps_pointers; /* it stores the address of a field's data in a global, in its state or in a field */
    size_t constraint_count;
    const ab_constraint *constraints;

    ab_module *module; /* which owns this description; NULL for a registered type, which lives for ever */
    size_t index;      /* among the module's types */
    bool (*compute)(void *vertex); /* of a registered type */
} ab_vertex_type;

/* Whether the code may write a field. Any but an Input counts as written, whatever the code does. */
static inline bool ab_type_may_write(const ab_vertex_type *type, size_t field)
{
    return type->fields[field].role != ABELE_INPUT ||
           (type->writes ? type->writes[field] : type->traits & AB_TRAIT_WRITES_INPUTS);
}

/* The bytes to which the code needs a field's rows aligned, which may be fewer than it declares. */
static inline size_t ab_type_alignment_needed(const ab_vertex_type *type, size_t field)
{
    return type->ignores_alignment ? abele_type_size(type->fields[field].type)
                                   : type->fields[field].alignment;
}

/* Whether a field is an Input of one 32-bit integer that is always used where it lies. A back end can watch
 * those while a program runs, and compile the type again for their values. */
static inline bool ab_type_can_watch(const ab_vertex_type *type, size_t index)
{
    const abele_field *field = &type->fields[index];
    return field->role == ABELE_INPUT && field->form == ABELE_FORM_SCALAR &&
           (field->type == ABELE_INT32 || field->type == ABELE_UINT32) &&
           !(type->traits & AB_TRAIT_WRITES_INPUTS) &&
           ab_type_alignment_needed(type, index) == sizeof(uint32_t);
}

/* The bytes just before each vertex object. Stored code of the first release finds the members from `origin`
 * on where they are, so any new one goes first. */
typedef struct ab_vertex_header {
    const struct ab_backend *backend; /* for the cycle counter */
    const struct ab_vertex *origin;   /* in the executable */
    uint32_t *random_state;           /* the tile's, [workers][4]; NULL without AB_TRAIT_RANDOM */
    uint32_t tile;                    /* within the replica */
    uint32_t tiles_per_ipu;
} ab_vertex_header;

/* Runs `count` vertex objects in order, and returns how many of the calls returned false. For a MultiVertex
 * it runs workers [first_worker, end_worker) of each in order, or in turns if they wait; other types ignore
 * the two. It changes nothing in an object but its state fields. Before each vertex it points `*running` at
 * the header. */
typedef size_t ab_vertex_entry(void *const *vertices, size_t count, uint32_t first_worker,
                               uint32_t end_worker, const ab_vertex_header *volatile *running);

/* The registered type with this name and version. Fails with ABELE_ERROR_UNKNOWN_VERTEX. */
const ab_vertex_type *ab_registry_find(const char *name, uint32_t version);

#endif
