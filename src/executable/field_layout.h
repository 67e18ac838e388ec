/* Whether a vertex can use a field's elements where they lie in their variables. */
#ifndef AB_EXECUTABLE_FIELD_LAYOUT_H
#define AB_EXECUTABLE_FIELD_LAYOUT_H

#include "executable/executable.h"

typedef enum ab_row_spacing {
    AB_ROWS_SCATTERED, /* some row is not contiguous, or not aligned */
    AB_ROWS_EVEN,      /* rows of one length, evenly spaced in one variable */
    AB_ROWS_LISTED     /* each row lies somewhere of its own */
} ab_row_spacing;

typedef struct ab_field_layout {
    ab_row_spacing spacing;
    ab_element first;   /* of even rows */
    int64_t stride;     /* of even rows */
    ab_element *starts; /* of listed rows, for the caller to free; an empty row's means nothing */
} ab_field_layout;

/* Variables are taken to begin at a multiple of `alignment`, in bytes. A field with no elements is even. */
ab_field_layout ab_field_layout_of(const ab_field *field, size_t alignment);

/* The place of a row's first element. Row `row_count` begins at the end. */
static inline size_t ab_field_row_begin(const ab_field *field, size_t row)
{
    if (row == 0)
        return 0;
    return field->row_ends ? field->row_ends[row - 1] : row * (field->view.count / field->row_count);
}

/* The row that holds a place. */
size_t ab_field_row_at(const ab_field *field, size_t place);

#endif
