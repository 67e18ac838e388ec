/* Vertex types that need no compiler at run time: registered C functions, and .gp files built beforehand. */
#ifndef ABELE_CODELET_H
#define ABELE_CODELET_H

#include <abele/type.h>
#include <abele/vertex.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_field {
    const char *name;
    abele_field_role role;
    abele_field_form form;
    abele_type type;
    size_t offset;    /* in the vertex's struct */
    size_t alignment; /* of each row, in bytes, at most 64; 0 is the element's own */
} abele_field;

typedef struct abele_vertex_type {
    size_t struct_size; /* sizeof(abele_vertex_type) */
    const char *name;
    uint32_t version; /* saved executables name it; raise it when the fields or their meaning change */
    size_t size;      /* of the vertex's struct */
    size_t field_count;
    const abele_field *fields;
    bool (*compute)(void *vertex); /* called on any thread, unless `in_order` */
    bool in_order; /* it prints or changes globals: run it in program order, on the calling thread */
} abele_vertex_type;

/* Makes a vertex type known to every graph and engine in this process. The description is copied.
 * It must list every member of the struct.
 * Registering it again does nothing; another type of the same name and version is an error. */
ABELE_API bool abele_vertex_type_register(const abele_vertex_type *type);

/* Does what popc does: compiles sources and links .gp files into the .gp file `output`.
 * Each of the flags is one argument of popc's. With -S or --emit-llvm, `output` is a listing instead. */
ABELE_API bool abele_codelets_build(const char *output, size_t input_count, const char *const *inputs,
                                    size_t flag_count, const char *const *flags);

#ifndef __cplusplus

/* The abele_type of a C expression. */
/* clang-format off */
#define ABELE_TYPE_OF(value)                                                                                 \
    _Generic((value), bool: ABELE_BOOL, char: ABELE_CHAR, signed char: ABELE_INT8,                           \
             unsigned char: ABELE_UINT8, short: ABELE_INT16, unsigned short: ABELE_UINT16, int: ABELE_INT32, \
             unsigned: ABELE_UINT32, long: ABELE_INT64, unsigned long: ABELE_UINT64, long long: ABELE_INT64, \
             unsigned long long: ABELE_UINT64, float: ABELE_FLOAT, double: ABELE_DOUBLE)
/* clang-format on */

/* The abele_field for a member declared with one of the macros of vertex.h, and for a plain number. */
#define ABELE_FIELD(vertex, member)                                                                          \
    {                                                                                                        \
        .name = #member, .role = (abele_field_role)((sizeof *((vertex *)0)->member.abele_tag - 1) % 4),      \
        .form = (abele_field_form)((sizeof *((vertex *)0)->member.abele_tag - 1) / 4),                       \
        .type = ABELE_TYPE_OF(*((vertex *)0)->member.data), .offset = offsetof(vertex, member)               \
    }
#define ABELE_STATE_FIELD(vertex, member)                                                                    \
    {                                                                                                        \
        .name = #member, .type = ABELE_TYPE_OF(((vertex *)0)->member), .offset = offsetof(vertex, member)    \
    }

/* Registers, as version 0, a vertex written with ABELE_VERTEX:
 *     ABELE_REGISTER(Scale, ABELE_FIELD(Scale, in), ABELE_FIELD(Scale, out),
 *                    ABELE_STATE_FIELD(Scale, factor)) */
#define ABELE_REGISTER(vertex, ...)                                                                          \
    abele_vertex_type_register(&(const abele_vertex_type){                                                   \
        .struct_size = sizeof(abele_vertex_type),                                                            \
        .name = #vertex,                                                                                     \
        .size = sizeof(vertex),                                                                              \
        .field_count = sizeof((abele_field[]){__VA_ARGS__}) / sizeof(abele_field),                           \
        .fields = (abele_field[]){__VA_ARGS__},                                                              \
        .compute = abele_compute_##vertex})

#endif

ABELE_END_DECLARATIONS

#endif
