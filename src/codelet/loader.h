/* Loads a shared object from memory, each time with globals of its own. */
#ifndef AB_CODELET_LOADER_H
#define AB_CODELET_LOADER_H

#include "codelet/library.h"
#include "codelet/words.h"

/* The library's entry points are `symbols`, in order. For a NULL symbol, every call of a vertex fails. */
ab_library *ab_library_open(ab_bytes shared_object, const ab_words *symbols);

#endif
