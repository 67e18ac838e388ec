/* Writing vertices in C. This is the only header that a C codelet needs.
 *
 *     typedef struct {
 *         ABELE_INPUT_VECTOR(float) in;
 *         ABELE_OUTPUT_VECTOR(float) out;
 *         float factor;
 *     } Scale;
 *
 *     ABELE_VERTEX(Scale)
 *     {
 *         for (unsigned i = 0; i < self->out.size; i++)
 *             self->out.data[i] = self->factor * self->in.data[i];
 *         return true;
 *     }
 *
 * Give such a file to abele_graph_add_codelets, or compile it into the program and register it (codelet.h).
 * Plain numbers in the struct are the vertex's state. A registered vertex must not write through an input. */
#ifndef ABELE_VERTEX_H
#define ABELE_VERTEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum abele_field_role { ABELE_STATE, ABELE_INPUT, ABELE_OUTPUT, ABELE_INOUT } abele_field_role;

typedef enum abele_field_form {
    ABELE_FORM_SCALAR, /* a pointer to one element; for state, the element itself */
    ABELE_FORM_VECTOR, /* laid out as abele_vector_layout */
    ABELE_FORM_ROWS    /* laid out as abele_rows_layout */
} abele_field_form;

/* The layouts of fields, in C and C++ codelets alike. Sizes are 32 bits wide, as on the IPU; with wider ones,
 * loops over an `unsigned` index do not vectorise. */
typedef struct abele_vector_layout {
    void *data;
    uint32_t size;
} abele_vector_layout;

typedef struct abele_row_entry {
    ptrdiff_t offset; /* in elements from `data` */
    uint32_t size;
} abele_row_entry;

typedef struct abele_rows_layout {
    void *data;
    uint32_t size;                /* the number of rows */
    uint32_t row_size;            /* of every row, if there is no table */
    ptrdiff_t stride;             /* in elements from one row to the next, if there is no table */
    const abele_row_entry *table; /* NULL unless the rows are ragged or unevenly spaced */
} abele_rows_layout;

#ifndef __cplusplus

/* Declares a field. `abele_tag` takes no room; its type tells reflection the role and the form. */
#define ABELE_FIELD_TAG(role, form) char(*abele_tag)[1 + (role) + 4 * (form)]
#define ABELE_FIELD_OF(element, role, form, members)                                                         \
    struct {                                                                                                 \
        union {                                                                                              \
            __typeof__(element) *data;                                                                       \
            ABELE_FIELD_TAG(role, form);                                                                     \
        };                                                                                                   \
        members                                                                                              \
    }
#define ABELE_SCALAR_OF(element, role) ABELE_FIELD_OF(element, role, ABELE_FORM_SCALAR, )
#define ABELE_VECTOR_OF(element, role) ABELE_FIELD_OF(element, role, ABELE_FORM_VECTOR, uint32_t size;)
#define ABELE_ROWS_OF(element, role)                                                                         \
    ABELE_FIELD_OF(element, role, ABELE_FORM_ROWS, uint32_t size; uint32_t row_size; ptrdiff_t stride;       \
                   const abele_row_entry *table;)

/* One element: `*field.data`. */
#define ABELE_INPUT_SCALAR(type) ABELE_SCALAR_OF(const type, ABELE_INPUT)
#define ABELE_OUTPUT_SCALAR(type) ABELE_SCALAR_OF(type, ABELE_OUTPUT)
#define ABELE_INOUT_SCALAR(type) ABELE_SCALAR_OF(type, ABELE_INOUT)

/* Contiguous elements: `field.data[i]` for i below `field.size`. */
#define ABELE_INPUT_VECTOR(type) ABELE_VECTOR_OF(const type, ABELE_INPUT)
#define ABELE_OUTPUT_VECTOR(type) ABELE_VECTOR_OF(type, ABELE_OUTPUT)
#define ABELE_INOUT_VECTOR(type) ABELE_VECTOR_OF(type, ABELE_INOUT)
#define ABELE_STATE_VECTOR(type) ABELE_VECTOR_OF(type, ABELE_STATE)

/* Contiguous rows: `ABELE_ROW(field, y)[x]` for y below `field.size` and x below `ABELE_ROW_SIZE(field, y)`.
 */
#define ABELE_INPUT_ROWS(type) ABELE_ROWS_OF(const type, ABELE_INPUT)
#define ABELE_OUTPUT_ROWS(type) ABELE_ROWS_OF(type, ABELE_OUTPUT)
#define ABELE_INOUT_ROWS(type) ABELE_ROWS_OF(type, ABELE_INOUT)

#define ABELE_ROW(field, y)                                                                                  \
    ((field).data + ((field).table ? (field).table[y].offset : (ptrdiff_t)(y) * (field).stride))
#define ABELE_ROW_SIZE(field, y) ((field).table ? (field).table[y].size : (field).row_size)

/* Begins the function of the vertex type whose struct is `name`; the struct is `self`. Returning false
 * reports bad input: the run goes on, with a warning. */
#define ABELE_VERTEX(name)                                                                                   \
    static inline bool abele_vertex_##name(__typeof__(name) *self);                                          \
    __attribute__((used)) static bool abele_compute_##name(void *self)                                       \
    {                                                                                                        \
        return abele_vertex_##name(self);                                                                    \
    }                                                                                                        \
    static inline bool abele_vertex_##name(__attribute__((unused)) __typeof__(name) *self)

#endif

#endif
