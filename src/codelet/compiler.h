/* The system's compilers, and the flags that each step of a build gives them. */
#ifndef AB_CODELET_COMPILER_H
#define AB_CODELET_COMPILER_H

#include "codelet/source.h"

/* Graphcore's compiler is a clang with a built-in half and a 32-bit size_t. Most sources do not depend on
 * that, and run fastest in the plain dialect, 0. The others need some of these. */
enum { AB_DIALECT_EXACT_TYPES = 1 << 0, AB_DIALECT_CLANG = 1 << 1, AB_ALL_DIALECTS = (1 << 2) - 1 };

/* The path of the compiler, or NULL with no error if it is not installed. */
const char *ab_compiler_find(ab_arena *arena, bool is_c, unsigned dialect);

/* The same, but fails with ABELE_ERROR_CODELET. */
const char *ab_compiler_require(ab_arena *arena, bool is_c, unsigned dialect);

/* Adds what tells this compiler from another, without running it. */
void ab_compiler_digest(ab_arena *arena, const char *compiler, ab_digest *digest);

/* Equal wherever built code can be loaded as it is: it covers the CPU, the C library, this version of Abele
 * and ABELE_CODELET_FLAGS. */
ab_digest ab_machine_digest(void);

/* One source on its way through one compiler. */
typedef struct ab_compilation {
    ab_workspace *workspace;
    const ab_source *source;
    unsigned dialect;
    const char *compiler;
    bool is_checked;      /* it is preprocessed for AB_COMPILE_WITH_HOOKS */
    bool is_clang;        /* known once the source is preprocessed */
    const char *messages; /* from the latest step */
} ab_compilation;

/* The steps below return NULL or false in two ways. If the compiler refuses the source, `messages` says why
 * and no error is recorded; after any other failure, `messages` is NULL and one is. */

const char *ab_preprocess(ab_compilation *compilation, size_t workers);

typedef enum ab_compile_purpose {
    AB_COMPILE_TO_REFLECT, /* full debug information, and the user's warnings */
    AB_COMPILE_TO_CHECK,   /* quickly, and casting away const is an error */
    AB_COMPILE_TO_TRY,     /* quickly */
    AB_COMPILE_TO_FOLD, /* optimised whatever the flags, and a constructor leaves alone what it does not set
                         */
    AB_COMPILE_WITH_HOOKS, /* to run, with a call before each memory access */
    AB_COMPILE_TO_RUN,
    AB_COMPILE_TO_ASSEMBLY, /* as to run, but giving text */
    AB_COMPILE_TO_IR        /* likewise, with clang */
} ab_compile_purpose;

/* Compiles preprocessed text to a relocatable object, in two halves so that another step can run meanwhile.
 */
bool ab_compile_start(ab_compilation *compilation, ab_compile_purpose purpose, const char *text, ab_job *job);
bool ab_compile_finish(ab_compilation *compilation, const ab_job *job);

/* Both halves. Returns the object's path. */
const char *ab_compile(ab_compilation *compilation, ab_compile_purpose purpose, const char *text);

/* Links objects into a shared object, in `arena`, that holds only what `exports` reach. Records its errors.
 */
bool ab_link(ab_workspace *workspace, bool is_c, const ab_words *objects, const ab_words *exports,
             ab_arena *arena, ab_bytes *shared_object);

#endif
