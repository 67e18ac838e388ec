/* What a module is made of, and making one. */
#ifndef AB_CODELET_BUILDING_BUILD_H
#define AB_CODELET_BUILDING_BUILD_H

#include "codelet/analysis/ir_task.h"
#include "codelet/module.h"
#include "codelet/toolchain/source.h"

#include <stdatomic.h>

/* What a module's code does with a result that is too large for a half. */
typedef enum ab_half_overflow {
    AB_NEVER_OVERFLOWS,
    AB_OVERFLOWS_TO_INFINITY,
    AB_OVERFLOW_SATURATES
} ab_half_overflow;

/* What compiling and linking gives; the cache keeps it whole. */
typedef struct ab_linked {
    ab_digest machine;
    unsigned level; /* see toolchain/programs.h */
    bool depends_on_workers;
    ab_half_overflow overflow;
    ab_codelet_types types;
    ab_symbols symbols;
    ab_bytes code;    /* a shared object with the entry points of the usable types; empty if there are none */
    ab_bytes bitcode; /* for making other entry points */
    ab_bytes assembly; /* the IPU assembly of all the sources, apart from that within functions */
    ab_bytes warnings;
} ab_linked;

struct ab_module {
    atomic_size_t references;
    ab_arena arena;
    size_t workers;
    bool saturates; /* its halves are to, when it is built */
    ab_sources sources;
    ab_linked linked;
    atomic_bool uses_first_code; /* see ab_module_fall_back */
};

/* Zeroed, it gives code to run, as the sources' flags ask. */
typedef struct ab_build_mode {
    bool is_for_this_cpu; /* whatever -march says */
    bool is_checked;      /* see checked.h */
    ab_ir_output output;  /* any but an object makes `code` a listing */
} ab_build_mode;

/* An empty module, with one reference. Add sources from its arena, and then build it. */
ab_module *ab_module_create(size_t workers);

/* Adds copies of the sources of `other`, except those that `module` has already. */
void ab_module_add_sources(ab_module *module, const ab_module *other);

/* Compiles and links the sources, through the cache. Returns `module`, or releases it and returns NULL. */
ab_module *ab_module_build(ab_module *module, ab_build_mode mode);

/* A new module from the same sources. */
ab_module *ab_module_rebuild(const ab_module *module, size_t workers, ab_build_mode mode);

/* Whether the module's code can be loaded here as it is. */
bool ab_module_suits(const ab_module *module);

/* A new reference to the module if it suits this machine, and otherwise to one built again for it. */
ab_module *ab_module_for_here(ab_module *module);

/* For when building a stored module again has failed. If the first release built its code, and would run that
 * on this machine, it turns the error into a warning, sets `uses_first_code` and returns true. */
bool ab_module_fall_back(ab_module *module);

/* Whether any source asks for -O0. */
bool ab_module_is_unoptimised(const ab_module *module);

/* Adds the paths of the user's files. */
void ab_module_list_files(const ab_module *module, ab_arena *arena, ab_words *paths);

/* Covers the sources, their flags and the number of workers. */
ab_digest ab_module_digest(const ab_module *module);

/* Refuses a type whose code does nothing, if it says that it is in assembly or if `assembly` names it. */
void ab_refuse_stand_in(ab_codelet_type *type, ab_bytes assembly);

/* Writes or reads an ab_linked, and gives a module's types their owner. */
void ab_linked_archive(ab_archive *archive, void *linked);
void ab_module_adopt_types(ab_module *module);

#endif
