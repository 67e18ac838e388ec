/* A module: compiled codelets, with the sources to build them again on another machine.
 * It is immutable and reference-counted, and may be shared between threads. */
#ifndef AB_CODELET_MODULE_H
#define AB_CODELET_MODULE_H

#include "base/archive.h"
#include "codelet/vertex_type.h"

/* Retain returns its argument; both ignore NULL. */
ab_module *ab_module_retain(ab_module *module);
void ab_module_release(ab_module *module);

size_t ab_module_type_count(const ab_module *module);
const ab_vertex_type *ab_module_type(const ab_module *module, size_t index);

/* Writes `module` and returns it, or reads one. Reading compiles and runs nothing, checks that every field
 * lies inside its object, and returns NULL after noting a fault in the archive. */
ab_module *ab_module_archive(ab_archive *archive, ab_module *module);

#endif
