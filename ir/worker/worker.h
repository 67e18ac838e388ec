/* Prices a program as an IPU's worker would run it; see codelet/worker_code.h.
 *
 *   prepare.c       optimises it as a compiler for that machine would
 *   instructions.c  says what each instruction takes of the two pipelines
 *   builtins.c      finds the instructions that are one there
 *   addresses.c     finds the arithmetic that a loop's addressing makes free
 *   registers.c     finds the loads and stores that a want of registers adds
 *   sites.c         prices each block, by line
 *   needs.c         finds the values that decide which blocks run
 *   outline.c       writes the outline
 *   meter.c         makes the code count its own blocks */
#ifndef AB_IR_WORKER_H
#define AB_IR_WORKER_H

#include "../loops.h"
#include "../passes.h"

typedef struct worker_function {
    LLVMValueRef function;
    ir_graph graph;
    size_t first_site; /* that of each node follows from its index */
    uint64_t code_bytes;
    size_t lacks[AB_LACK_KINDS];
} worker_function;

typedef struct worker_program {
    const ir_program *program;
    ab_arena *arena;
    const ab_words *files;
    ab_worker_code *code;
    AB_ARRAY(worker_function) functions; /* that some vertex can reach, numbered as in the outline */
    ab_table function_numbers;
    ab_table bulk_sites; /* from a memcpy or its kin, of a length that is not constant, to its site */
    ab_table line_numbers;
    ab_table needed; /* by the outline */
} worker_program;

/* AB_ABSENT unless the value calls a function that is priced. */
static inline size_t worker_callee(const worker_program *self, LLVMValueRef value)
{
    LLVMValueRef callee = ir_callee(value);
    return callee ? ab_table_get(&self->function_numbers, &callee, sizeof callee) : AB_ABSENT;
}

static inline size_t worker_bulk_site(const worker_program *self, LLVMValueRef value)
{
    return ab_table_get(&self->bulk_sites, &value, sizeof value);
}

/* A memcpy or its kin moves this many bytes at a time, and its length is this operand. */
enum { WORKER_WORD_BYTES = 4, WORKER_LENGTH_OPERAND = 2 };

/* ---- prepare.c ---- */

/* The function that runs a type's compute(), or NULL if the type cannot run. */
LLVMValueRef worker_root_of(const ir_program *program, const ab_codelet_type *type);

void worker_prepare(const ir_program *program, const ab_codelet_types *types);

/* ---- instructions.c ---- */

/* Cycles of each pipeline. */
typedef struct worker_price {
    unsigned main, auxiliary;
    unsigned routine;  /* of a library routine, beside which nothing else runs */
    unsigned per_word; /* of a memcpy or its kin, whose length is not constant */
    bool lacks[AB_LACK_KINDS];
} worker_price;

worker_price worker_price_of(const ir_program *program, LLVMValueRef instruction);

/* Whether values of this type live in the auxiliary pipeline's registers. */
bool worker_is_floating(LLVMTypeRef type);

/* ---- builtins.c ---- */

/* Before anything is inlined. */
void worker_mark_builtins(const ir_program *program);

/* The call of a builtin, or of a conversion of quarters, that the instruction is a part of; or NULL. */
LLVMMetadataRef worker_builtin_call_of(LLVMValueRef instruction);

/* ---- addresses.c ---- */

typedef struct worker_addressing {
    ab_table free;      /* instructions that cost nothing */
    unsigned overheads; /* main cycles in each iteration: to advance the offsets, and to reload bases */
} worker_addressing;

/* For a loop that holds no other. */
worker_addressing worker_address_loop(const worker_function *function, const ir_node *header);

/* ---- registers.c ---- */

/* The loads and stores that one run of a block needs besides its own. */
unsigned worker_count_spills(const ir_program *program, const ir_node *node);

/* ---- needs.c ---- */

/* Adds what a function's branches and lengths depend on, in any function. */
void worker_find_needs(worker_program *self, const worker_function *function);
bool worker_needs(const worker_program *self, LLVMValueRef value);

/* What a branch or a switch goes by, or NULL. */
LLVMValueRef worker_condition_of(LLVMValueRef instruction);

typedef struct worker_shortcut {
    LLVMValueRef count, is_valid; /* NULL if the node has none */
    LLVMBasicBlockRef preheader, exit;
} worker_shortcut;

/* Works out a loop's count before it, if nothing else depends on its iterations. All needs must be known. */
worker_shortcut worker_find_shortcut(worker_program *self, const ir_node *node);

/* ---- sites.c, outline.c, meter.c ---- */

void worker_price_function(worker_program *self, worker_function *function);
void worker_write_outline(worker_program *self);
void worker_insert_meter(const worker_program *self);

#endif
