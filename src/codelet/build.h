/* What a module is made of, and making one. */
#ifndef AB_CODELET_BUILD_H
#define AB_CODELET_BUILD_H

#include "codelet/layout.h"
#include "codelet/module.h"
#include "codelet/reach.h"
#include "codelet/source.h"

#include <stdatomic.h>

/* What compiling and linking gives; the cache keeps it whole. */
typedef struct ab_linked {
    ab_digest machine;
    bool depends_on_workers;
    AB_ARRAY(unsigned) dialects; /* one for each source */
    ab_codelet_types types;
    ab_symbols symbols;
    ab_bytes shared_object; /* with the entry points of the usable types; empty if there are none */
} ab_linked;

struct ab_module {
    atomic_size_t references;
    ab_arena arena;
    size_t workers;
    ab_sources sources;
    ab_linked linked;
};

/* An empty module, with one reference. Add sources from its arena, and then build it. */
ab_module *ab_module_create(size_t workers);

/* Adds copies of the sources of `other`, except those that `module` has already. */
void ab_module_add_sources(ab_module *module, const ab_module *other);

/* Compiles and links the sources, through the cache. Returns `module`, or releases it and returns NULL. */
ab_module *ab_module_build(ab_module *module);

/* A new module from the same sources, for this machine and this many workers. */
ab_module *ab_module_rebuild(const ab_module *module, size_t workers);

/* Covers the sources, their flags and the number of workers. */
ab_digest ab_module_digest(const ab_module *module);

/* Whether all the sources are C, so that no C++ compiler is needed. */
bool ab_module_is_c(const ab_module *module);

/* Writes or reads an ab_linked, and gives a module's types their owner. */
void ab_linked_archive(ab_archive *archive, void *linked);
void ab_module_adopt_types(ab_module *module);

#endif
