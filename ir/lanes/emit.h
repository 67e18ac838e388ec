/* Making the wide function: control.c writes its blocks and masks, operations.c, memory.c and copies.c its
 * instructions, and values.c keeps what they make. Each calls only those after it in that list.
 *
 * A varying value becomes a vector with an element for each lane, or an array if its type has no vectors. No
 * instruction runs unless some lane is on, so a uniform one is simply copied. Values pass between blocks
 * through variables, which LLVM later turns into phis. */
#ifndef AB_IR_LANES_EMIT_H
#define AB_IR_LANES_EMIT_H

#include "lanes.h"

/* What stands for a scalar instruction in the wide function. */
typedef struct lanes_copy {
    LLVMValueRef value; /* in the stretch of code `stretch` */
    size_t stretch;
    LLVMValueRef in_group; /* its one value in the group of the stretch `group_stretch` */
    size_t group_stretch;
    LLVMValueRef variable; /* if other blocks need it */
    LLVMValueRef arriving; /* for a phi: the variable that edges write */
    bool depends_on_mask;  /* known only in a block that runs by groups */
} lanes_copy;

typedef struct lanes_emitter {
    lanes_function *function;
    LLVMBuilderRef builder;
    unsigned width;
    bool has_mask_registers;
    LLVMTypeRef mask_type;
    LLVMBasicBlockRef entry; /* has the variables */
    LLVMValueRef mask;       /* the lanes that are on */
    size_t stretch;          /* counts the stretches of code within which values need no variable */
    LLVMValueRef spare;      /* a place for the accesses of lanes that are off */
} lanes_emitter;

/* ---- values.c ---- */

lanes_copy *lanes_copy_of(lanes_emitter *self, LLVMValueRef instruction);
LLVMTypeRef lanes_wide_type(const lanes_emitter *self, LLVMTypeRef type);
LLVMBasicBlockRef lanes_new_block(const lanes_emitter *self);

/* Tells LLVM that a branch seldom takes its first edge, so that registers are kept for the other. */
void lanes_mark_unlikely(LLVMValueRef branch);

/* Stack memory, which starts with `initial` unless that is NULL. */
LLVMValueRef lanes_new_variable(const lanes_emitter *self, LLVMTypeRef type, LLVMValueRef initial);

/* A variable for the values of a scalar instruction; and its use. A write may change only the lanes of
 * `mask`, or if that is NULL all. */
LLVMValueRef lanes_variable_for(lanes_emitter *self, LLVMValueRef instruction);
LLVMValueRef lanes_read(lanes_emitter *self, LLVMValueRef instruction, LLVMValueRef variable);
void lanes_write(lanes_emitter *self, LLVMValueRef variable, LLVMValueRef value, LLVMValueRef mask);

/* What stands for a value of the scalar function: wide only if it varies, or wide in any case. */
LLVMValueRef lanes_get(lanes_emitter *self, LLVMValueRef value);
LLVMValueRef lanes_get_wide(lanes_emitter *self, LLVMValueRef value);

LLVMValueRef lanes_splat(const lanes_emitter *self, LLVMValueRef value);
LLVMValueRef lanes_extract(const lanes_emitter *self, LLVMValueRef wide, unsigned lane);
LLVMValueRef lanes_insert(const lanes_emitter *self, LLVMValueRef wide, unsigned lane, LLVMValueRef value);

/* Masks, to and from vectors of truth values; and a mask as an integer with a bit for each lane. */
LLVMValueRef lanes_mask_of(const lanes_emitter *self, LLVMValueRef truths);
LLVMValueRef lanes_truths_of(const lanes_emitter *self, LLVMValueRef mask);
LLVMValueRef lanes_bits_of(const lanes_emitter *self, LLVMValueRef mask);

/* Whether any lane of a mask is on, and whether all are. */
LLVMValueRef lanes_any(const lanes_emitter *self, LLVMValueRef mask);
LLVMValueRef lanes_all(const lanes_emitter *self, LLVMValueRef mask);

/* The lanes of a mask in which `truths` holds. In the others it may have no value. */
LLVMValueRef lanes_where(const lanes_emitter *self, LLVMValueRef mask, LLVMValueRef truths);

/* The number of the lowest bit that is set. */
LLVMValueRef lanes_lowest(const lanes_emitter *self, LLVMValueRef bits);

/* The element of the first lane that is on. */
LLVMValueRef lanes_first_of(const lanes_emitter *self, LLVMValueRef vector);

static inline bool lanes_are_all_on(const lanes_emitter *self)
{
    return self->mask == LLVMConstAllOnes(self->mask_type);
}

/* `on` in the lanes of the mask, and `off` in the others. */
LLVMValueRef lanes_blend(const lanes_emitter *self, LLVMValueRef mask, LLVMValueRef on, LLVMValueRef off);

/* ---- copies.c ---- */

LLVMValueRef lanes_offset_by(const lanes_emitter *self, LLVMValueRef pointer, LLVMValueRef index,
                             uint64_t bytes);

/* Room for an instruction's operands, and a copy of it that has those. */
LLVMValueRef *lanes_new_operands(const lanes_emitter *self, LLVMValueRef instruction);
LLVMValueRef lanes_copy_with(const lanes_emitter *self, LLVMValueRef instruction,
                             const LLVMValueRef *operands);

/* For instructions whose operands, as `get` gives them, are uniform; and for those on interleaved addresses.
 */
typedef LLVMValueRef lanes_getter(lanes_emitter *self, LLVMValueRef value);
LLVMValueRef lanes_emit_once(lanes_emitter *self, LLVMValueRef instruction, lanes_getter *get);

/* The one value that a varying one has in the running group, worked out from the group's keys. */
LLVMValueRef lanes_get_in_group(lanes_emitter *self, LLVMValueRef value);

/* ---- memory.c ---- */

LLVMValueRef lanes_emit_local(lanes_emitter *self, LLVMValueRef local);

/* A load or store that varies. */
LLVMValueRef lanes_emit_access(lanes_emitter *self, LLVMValueRef access);

/* Where each lane's own granule is, for a pointer to the start of one. */
LLVMValueRef lanes_addresses(lanes_emitter *self, LLVMValueRef pointer, unsigned granule);

/* ---- operations.c ---- */

/* Emits any instruction but a phi or a terminator, and returns its value. */
LLVMValueRef lanes_emit_operation(lanes_emitter *self, LLVMValueRef instruction);

#endif
