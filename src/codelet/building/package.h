/* Modules from the files that users name: sources, and .gp files, each of which holds one module. */
#ifndef AB_CODELET_BUILDING_PACKAGE_H
#define AB_CODELET_BUILDING_PACKAGE_H

#include "codelet/building/build.h"

extern const ab_archive_format ab_package_format;

/* A .gp file as it is. Reading one compiles and runs nothing. */
ab_module *ab_package_read(const char *path);
bool ab_package_write(const char *path, ab_module *module);

/* Builds the source `name`, from `text` unless that is NULL, or reads the .gp file `name`, which is built
 * again if it was for another number of workers or the other treatment of halves, and that matters. */
ab_module *ab_module_open(const char *name, const char *text, size_t flag_count, const char *const *flags,
                          size_t workers, bool saturates);

#endif
