/* The vertex types that the program has registered, as catalogs see them. */
#ifndef AB_CODELET_TYPES_REGISTRY_H
#define AB_CODELET_TYPES_REGISTRY_H

#include "base/text.h"
#include "codelet/vertex_type.h"

/* The highest version of the type with this canonical name, or NULL with no error. */
const ab_vertex_type *ab_registry_newest(const char *name);

/* Offers every registered name. */
void ab_registry_suggest(ab_suggestion *suggestion);

#endif
