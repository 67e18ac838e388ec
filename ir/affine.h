/* Integers and addresses that change by a constant at each iteration of a loop of one block. It is the little
 * of LLVM's scalar evolution that reroll.c needs, as the C API has none.
 *
 * All arithmetic is modulo 2^64. A narrow value that the loop widens is taken not to wrap, and the loop notes
 * that assumption, which ir_loop_build_count tests at run time. */
#ifndef AB_IR_AFFINE_H
#define AB_IR_AFFINE_H

#include "ir.h"

enum { IR_MAX_TERMS = 8, IR_MAX_RANGES = 32 };

typedef struct ir_term {
    LLVMValueRef value; /* an integer from outside the loop */
    bool is_signed;     /* how it is widened to 64 bits */
    uint64_t factor;
} ir_term;

/* base + the terms + constant + step * iteration. */
typedef struct ir_affine {
    LLVMValueRef base; /* a pointer from outside the loop, or NULL for an integer */
    ir_term terms[IR_MAX_TERMS];
    size_t term_count;
    uint64_t constant, step;
} ir_affine;

/* An integer that is assumed to fit in `bits` at every iteration. */
typedef struct ir_range {
    ir_affine value;
    unsigned bits;
    bool is_signed;
} ir_range;

typedef struct ir_loop {
    LLVMTargetDataRef layout;
    LLVMBasicBlockRef preheader, body, exit;

    /* The loop goes round again while `counter predicate bound`. */
    ir_affine counter;
    LLVMIntPredicate predicate;
    LLVMValueRef bound;

    ir_range ranges[IR_MAX_RANGES];
    size_t range_count;
} ir_loop;

/* False unless `block` is a whole loop, with a preheader, whose count is known on entry. */
bool ir_loop_open(LLVMBasicBlockRef block, ir_loop *loop);

bool ir_loop_holds(const ir_loop *loop, LLVMValueRef value);

/* Builds the number of iterations, as an i64. It and all that ir_affine_of has found so far are right if
 * `*is_valid`, an i1, is true. */
LLVMValueRef ir_loop_build_count(const ir_loop *loop, LLVMBuilderRef builder, LLVMValueRef *is_valid);

bool ir_affine_of(ir_loop *loop, LLVMValueRef value, ir_affine *result);

/* Whether `to` is always the same distance after `from`, and if so that distance. */
bool ir_affine_distance(const ir_affine *from, const ir_affine *to, int64_t *distance);

/* Builds the pointer or the i64 at an iteration, or at the first if that is NULL. */
LLVMValueRef ir_affine_build(LLVMBuilderRef builder, const ir_affine *value, LLVMValueRef iteration);

#endif
