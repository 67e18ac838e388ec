/* The text of a poplar::constraint, such as "elem(*a) != elem(**b)". */
#ifndef AB_CODELET_TYPES_CONSTRAINT_H
#define AB_CODELET_TYPES_CONSTRAINT_H

#include "codelet/vertex_type.h"

/* Parses `text` as a constraint on the fields of `type`. Fails with ABELE_ERROR_CODELET. */
bool ab_constraint_parse(const ab_vertex_type *type, const char *text, ab_constraint *constraint);

#endif
