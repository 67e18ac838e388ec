/* Writing the object that a vertex's code is called with, wherever a back end has put the fields' data. */
#ifndef AB_RUNTIME_VERTEX_OBJECT_H
#define AB_RUNTIME_VERTEX_OBJECT_H

#include "executable/executable.h"

/* Writes the header, which is just before the object. `random_state` is the tile's, or NULL if there is none.
 */
void ab_vertex_object_write_header(void *object, const abele_executable *executable, const ab_vertex *vertex,
                                   uint32_t *random_state, const struct ab_backend *backend);

/* Writes one member of a zeroed object, and gives a state field its value at load. */
void ab_vertex_object_write_field(void *object, const abele_field *described, const ab_field *field,
                                  abele_rows_layout layout);

/* A field's layout with only its sizes filled in. */
abele_rows_layout ab_vertex_object_sizes(const abele_field *described, const ab_field *field);

#endif
