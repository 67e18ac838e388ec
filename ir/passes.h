/* The passes of abele-ir, in the order in which main.c runs them. Each file opens with what its pass does. */
#ifndef AB_IR_PASSES_H
#define AB_IR_PASSES_H

#include "ir.h"

/* ---- link.c ---- */

/* Sets the program's module to the task's inputs, linked. */
void ir_link(ir_program *program, ab_ir_task *task);

ab_symbols ir_symbols(const ir_program *program);

/* ---- mode.c ---- */

/* Sets the task's `may_overflow_halves`. */
void ir_obey_mode(const ir_program *program, ab_ir_task *task);

/* Undoes that, for pricing: an IPU obeys the mode in no time. */
void ir_forget_mode(const ir_program *program);

/* ---- saturation.c ---- */

/* What to narrow to half in place of `x`, which is of floats or doubles. */
LLVMValueRef ir_build_saturation(LLVMBuilderRef builder, LLVMValueRef x);

/* For code that has been vectorised or widened. */
void ir_saturate_lazily(const ir_program *program);

/* ---- reach.c ---- */

/* A global that some code can get to, and how. */
typedef struct ir_reached {
    LLVMValueRef global;
    LLVMValueRef instruction; /* that names it; NULL if an initialiser does */
    size_t from;              /* the index of the global that holds this; AB_ABSENT for the root */
} ir_reached;

typedef AB_ARRAY(ir_reached) ir_reach;

/* All that `root` names, directly or not, nearest first. Taking a function's address counts as calling it. */
ir_reach ir_reach_from(const ir_program *program, LLVMValueRef root);

/* The innermost line in `files` of a location and those that it was inlined into. */
ab_code_line ir_users_line(ab_arena *arena, const ab_words *files, LLVMMetadataRef location);

/* "at heat.cpp:12, " for the innermost line in `files` on the way to an instruction of reached item `from`,
 * or "". */
const char *ir_place(const ir_program *program, const ab_words *files, const ir_reach *reach, size_t from,
                     LLVMValueRef instruction);

/* ---- effects.c, which asks pointers.c and waiting.c ---- */

/* Gives each of the task's types its traits, its `writes` and its problem. The program is simplified. */
void ir_find_effects(const ir_program *program, ab_ir_task *task);

/* Whether loading will find a symbol that the program only declares. */
bool ir_is_provided(LLVMValueRef declaration);

typedef struct ir_writes {
    bool *fields;
    const uint64_t *deciders;
    bool elsewhere;      /* than in fields and locals */
    bool keeps_pointers; /* as ab_vertex_type has it */
    bool sees_addresses; /* of fields' data, as numbers, or lets them escape */

    /* An instruction, and its function's index in the reach, that makes a pointer from 32 bits of one. */
    LLVMValueRef truncated;
    size_t truncated_in;
} ir_writes;

/* `reach` is that of the type's AB_SYMBOL_CALL. */
ir_writes ir_find_writes(const ir_program *program, const ab_vertex_type *type, const ir_reach *reach);
bool ir_may_wait(const ir_program *program, const ab_codelet_type *type, const ir_reach *reach);

/* Lets the other workers run wherever one of the reached functions may be waiting for them. */
void ir_insert_polls(const ir_program *program, const ir_reach *reach);

/* ---- initial.c ---- */

/* Sets the types' `initial`, and adds to the task's warnings. It uses up the simplified program. */
void ir_find_initial_state(const ir_program *program, ab_ir_task *task);

/* ---- alignment.c ---- */

void ir_lower_alignments(const ir_program *program);

/* ---- maths.c ---- */

void ir_pin_maths(const ir_program *program);

/* ---- instrument.c ---- */

void ir_instrument(const ir_program *program);

/* ---- reroll.c, narrow.c and half_casts.c, which optimise.c runs ahead of the vectoriser ---- */

/* The program's loops are rotated, in LCSSA form, and not yet unrolled. */
void ir_reroll_loops(const ir_program *program);

void ir_narrow_through_floats(const ir_program *program);

bool ir_narrows_to_half(LLVMValueRef instruction);
void ir_hide_half_casts(const ir_program *program);

/* Undoes that, if it was done, once the vectoriser has run. */
void ir_reveal_half_casts(const ir_program *program);

/* ---- lanes/widen.c, which takes the place of ir_optimise ---- */

void ir_widen(const ir_program *program, ab_ir_task *task);

/* ---- worker/pass.c, which does too ---- */

/* Sets the task's `prices`: with the outline if it wants no output, and otherwise for metered code. */
void ir_price(const ir_program *program, ab_ir_task *task);

/* ---- optimise.c ---- */

/* Removes all that the exports do not need. */
void ir_keep_only(const ir_program *program, const ab_words *exports);

void ir_optimise(const ir_program *program, ab_ir_effort effort);
ab_bytes ir_emit(const ir_program *program, ab_ir_output output);

#endif
