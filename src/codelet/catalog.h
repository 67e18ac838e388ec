/* The vertex types that one graph can use: those of the codelets added to it, and all registered ones. */
#ifndef AB_CODELET_CATALOG_H
#define AB_CODELET_CATALOG_H

#include "codelet/vertex_type.h"

typedef struct ab_catalog ab_catalog;

/* `workers` is what MultiVertex::numWorkers() returns in this catalog's codelets. */
ab_catalog *ab_catalog_create(size_t workers);
void ab_catalog_destroy(ab_catalog *catalog);

/* Makes the halves of its codelets saturate. It returns false, with no error, if it has any already. */
bool ab_catalog_saturate(ab_catalog *catalog);
bool ab_catalog_saturates(const ab_catalog *catalog);

/* As abele_graph_add_codelets and abele_graph_add_codelet_text. Adding the same again does nothing. */
bool ab_catalog_add_files(ab_catalog *catalog, const char *flags, size_t count, const char *const *paths);
bool ab_catalog_add_text(ab_catalog *catalog, const char *flags, const char *file_name, const char *text);

/* The type of this name, however it is spelt, or NULL with no error. A name that was found before costs one
 * hash look-up. The type lives as long as the catalog. */
const ab_vertex_type *ab_catalog_lookup(ab_catalog *catalog, const char *name);

/* The same, but fails with ABELE_ERROR_UNKNOWN_VERTEX and the nearest name, or, for a type that cannot run on
 * a CPU or has a field that cannot be connected, with the reason. */
const ab_vertex_type *ab_catalog_find(ab_catalog *catalog, const char *name);

/* Replaces each of `count` types by one with the same fields that is ready to run, linking the catalog's
 * codelets together if one calls another. Fails with ABELE_ERROR_LINK, naming the type and the symbol. */
bool ab_catalog_link(ab_catalog *catalog, size_t count, const ab_vertex_type **types);

#endif
