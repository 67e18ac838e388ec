/* What libabele asks of abele-ir, the program that does all the work on LLVM's IR, and what that answers.
 * Both are built from this header, so the format needs no history. The program's passes are in ir/passes.h.
 */
#ifndef AB_CODELET_ANALYSIS_IR_TASK_H
#define AB_CODELET_ANALYSIS_IR_TASK_H

#include "codelet/analysis/ir_gang.h"
#include "codelet/toolchain/workspace.h"
#include "codelet/types/layout.h"
#include "codelet/worker_code.h"

/* The symbols of a usable type. With no suffix, it is the general entry point. */
#define AB_SYMBOL_CALL "_call"       /* bool (void *object, uint32_t worker): runs compute() */
#define AB_SYMBOL_INITIAL "_initial" /* see ir/initial.c; C has none */
#define AB_SYMBOL_NEEDS "_needs"     /* a constant that abele-ir defines, as one of the following or 0 */
enum { AB_NEEDS_CONTEXT = 1, AB_NEEDS_TURNS };

const char *ab_type_symbol(ab_arena *arena, const ab_codelet_type *type, const char *suffix);

/* A library's ab_services. */
#define AB_SERVICES_SYMBOL "abele_services"

/* Those of the C++ library. */
#define AB_CPP_SYMBOLS "_Z* __cxa_* __gxx_* __dynamic_cast"

/* The symbols by which a module may be tied to others. */
typedef struct ab_symbols {
    ab_words defined, undefined;
    ab_words
        shared; /* inline variables and statics of inline functions: all who define one mean the same one */
} ab_symbols;

void ab_symbols_archive(ab_archive *archive, ab_symbols *symbols);

typedef enum ab_ir_effort { AB_IR_OPTIMISED, AB_IR_UNOPTIMISED, AB_IR_CHECKED } ab_ir_effort;
typedef enum ab_ir_output {
    AB_IR_OBJECT,
    AB_IR_ASSEMBLY,
    AB_IR_BITCODE,
    AB_IR_TEXT,
    AB_IR_NOTHING
} ab_ir_output;
typedef AB_ARRAY(ab_bytes) ab_bitcodes;

typedef struct ab_ir_task {
    ab_bitcodes inputs, alternatives; /* to link; see ir/link.c. Alternative i, unless empty, is of input i */
    ab_ir_effort effort;
    ab_ir_output output;
    ab_words exports;  /* if there are none, the types are analysed, and those that can run are exported */
    ab_ir_gangs gangs; /* exported functions to widen */
    bool is_priced;    /* the `types` are to be priced for an IPU's worker, and any output is to be metered */
    ab_worker_code prices;

    /* For the analysis, which adds its findings to the types. */
    ab_codelet_types types;
    ab_words files; /* the user's, whose lines messages name */
    bool has_assembly, saturates;
    bool may_overflow_halves;
    ab_symbols symbols;
    const char *warnings; /* lines, or NULL */
    ab_bytes bitcode;     /* the inputs, linked and ready for other entry points, but not optimised */

    ab_bytes code; /* as `output` says */
    bool needs_cpp_library;
} ab_ir_task;

ab_bytes ab_ir_task_write(ab_arena *arena, ab_ir_task *task);
bool ab_ir_task_read(ab_arena *arena, ab_bytes bytes, ab_ir_task *task);

ab_job *ab_ir_start(ab_workspace *workspace);

/* Replaces the task with the answer, in `arena`. If it asks for an object, `code` is then a shared object.
 * Fails with ABELE_ERROR_LINK. */
bool ab_ir_finish(ab_workspace *workspace, ab_job *job, ab_arena *arena, ab_ir_task *task);

#endif
