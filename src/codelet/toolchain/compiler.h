/* The commands of clang and of the linker, with the flags that each step of a build gives them. */
#ifndef AB_CODELET_TOOLCHAIN_COMPILER_H
#define AB_CODELET_TOOLCHAIN_COMPILER_H

#include "codelet/toolchain/source.h"

/* One way to compile one source. */
typedef struct ab_compilation {
    ab_workspace *workspace;
    const ab_source *source;
    size_t workers;
    unsigned level;  /* see programs.h */
    bool is_for_ipu; /* __IPU__ is defined */
    bool is_checked; /* see checked.h */
} ab_compilation;

typedef enum ab_step_of_compiling {
    AB_PREPROCESS,   /* the source's files to text; it takes no input */
    AB_TO_REFLECT,   /* preprocessed text to an object with full debug information, and the user's warnings */
    AB_TO_SYNTAX,    /* preprocessed text to a dump of its syntax tree */
    AB_TO_BITCODE,   /* preprocessed text to bitcode that no pass has touched */
    AB_C_TO_BITCODE, /* likewise, from C that may include the codelet headers */
    AB_C_TO_OBJECT   /* C to an optimised object */
} ab_step_of_compiling;

/* ab_job_finish takes the step's input. */
ab_job *ab_compile_start(const ab_compilation *compilation, ab_step_of_compiling step);

/* Runs one of the steps that take C. Fails with ABELE_ERROR_CODELET. */
bool ab_compile_generated(ab_workspace *workspace, ab_step_of_compiling step, const char *text,
                          ab_bytes *output);

/* Whether ab_link is to be given bitcode, as ABELE_CODELET_FLAGS may ask for passes that only clang runs. */
bool ab_link_wants_bitcode(void);

typedef struct ab_link_input {
    ab_bytes code;
    bool is_bitcode, is_unoptimised, needs_cpp_library;
} ab_link_input;

/* Makes a shared object, in the workspace's arena. Fails with ABELE_ERROR_LINK. */
bool ab_link(ab_workspace *workspace, ab_link_input input, ab_bytes *shared_object);

#endif
