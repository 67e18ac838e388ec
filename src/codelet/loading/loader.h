/* Loads a shared object from memory, each time with globals of its own. */
#ifndef AB_CODELET_LOADING_LOADER_H
#define AB_CODELET_LOADING_LOADER_H

#include "codelet/library.h"
#include "codelet/words.h"

/* The library's entry points are `symbols`, in order. For a NULL symbol, every call of a vertex fails. */
ab_library *ab_library_open(ab_bytes shared_object, const ab_words *symbols);

/* Opens code that was made from `built`, with the entry points of the types of `module`, for which vertices
 * were laid out. */
ab_library *ab_library_open_as(const ab_module *module, const ab_module *built, ab_bytes code);

#endif
