/* The values of the wide function: their types, the variables that carry them between blocks, and masks.
 *
 * Unless the processor has registers for masks, a mask has 32 bits in each lane, as comparisons of floats
 * make them and blends take them. LLVM would pack a vector of single bits, and unpack it, at every block's
 * end. */
#include "emit.h"

lanes_copy *lanes_copy_of(lanes_emitter *self, LLVMValueRef instruction)
{
    lanes_fact *fact = lanes_fact_of(self->function, instruction);
    return fact->copy ? fact->copy : (fact->copy = AB_ARENA_NEW(self->function->arena, lanes_copy, 1));
}

LLVMTypeRef lanes_wide_type(const lanes_emitter *self, LLVMTypeRef type)
{
    return lanes_is_element(type) ? LLVMVectorType(type, self->width) : LLVMArrayType2(type, self->width);
}

LLVMBasicBlockRef lanes_new_block(const lanes_emitter *self)
{
    return LLVMAppendBasicBlock(self->function->function, "");
}

void lanes_mark_unlikely(LLVMValueRef branch)
{
    static const char name[] = "branch_weights";
    LLVMValueRef parts[] = {LLVMMDString(name, sizeof name - 1), LLVMConstInt(LLVMInt32Type(), 1, false),
                            LLVMConstInt(LLVMInt32Type(), 30, false)};
    LLVMSetMetadata(branch, lanes_profile_kind(), LLVMMDNode(parts, AB_COUNT_OF(parts)));
}

LLVMValueRef lanes_new_variable(const lanes_emitter *self, LLVMTypeRef type, LLVMValueRef initial)
{
    LLVMBuilderRef builder = LLVMCreateBuilder();
    LLVMPositionBuilderAtEnd(builder, self->entry);
    LLVMValueRef variable = LLVMBuildAlloca(builder, type, "");
    if (initial)
        LLVMBuildStore(builder, initial, variable);
    LLVMDisposeBuilder(builder);
    return variable;
}

static bool is_kept_as_mask(lanes_emitter *self, LLVMValueRef instruction)
{
    return LLVMTypeOf(instruction) == LLVMInt1Type() && lanes_is_varying(self->function, instruction);
}

LLVMValueRef lanes_variable_for(lanes_emitter *self, LLVMValueRef instruction)
{
    LLVMTypeRef type = LLVMTypeOf(instruction);
    if (lanes_is_varying(self->function, instruction))
        type = is_kept_as_mask(self, instruction) ? self->mask_type : lanes_wide_type(self, type);
    return lanes_new_variable(self, type, LLVMGetPoison(type));
}

LLVMValueRef lanes_read(lanes_emitter *self, LLVMValueRef instruction, LLVMValueRef variable)
{
    LLVMValueRef kept = LLVMBuildLoad2(self->builder, LLVMGetAllocatedType(variable), variable, "");
    return is_kept_as_mask(self, instruction) ? lanes_truths_of(self, kept) : kept;
}

void lanes_write(lanes_emitter *self, LLVMValueRef variable, LLVMValueRef value, LLVMValueRef mask)
{
    LLVMTypeRef type = LLVMGetAllocatedType(variable);
    if (LLVMTypeOf(value) != type)
        value = lanes_mask_of(self, value);
    if (mask)
        value = lanes_blend(self, mask, value, LLVMBuildLoad2(self->builder, type, variable, ""));
    LLVMBuildStore(self->builder, value, variable);
}

LLVMValueRef lanes_get(lanes_emitter *self, LLVMValueRef value)
{
    if (!LLVMIsAInstruction(value))
        return value;
    const lanes_copy *copy = lanes_copy_of(self, value);
    return copy->stretch == self->stretch || LLVMIsAAllocaInst(value)
               ? copy->value
               : lanes_read(self, value, copy->variable);
}

LLVMValueRef lanes_get_wide(lanes_emitter *self, LLVMValueRef value)
{
    LLVMValueRef copy = lanes_get(self, value);
    return lanes_is_varying(self->function, value) ? copy : lanes_splat(self, copy);
}

LLVMValueRef lanes_splat(const lanes_emitter *self, LLVMValueRef value)
{
    LLVMValueRef nothing = LLVMGetPoison(lanes_wide_type(self, LLVMTypeOf(value)));
    LLVMValueRef wide = lanes_insert(self, nothing, 0, value);
    if (lanes_has_kind(wide, LLVMVectorTypeKind))
        return LLVMBuildShuffleVector(self->builder, wide, nothing,
                                      LLVMConstNull(LLVMVectorType(LLVMInt32Type(), self->width)), "");
    for (unsigned lane = 1; lane < self->width; lane++)
        wide = lanes_insert(self, wide, lane, value);
    return wide;
}

LLVMValueRef lanes_extract(const lanes_emitter *self, LLVMValueRef wide, unsigned lane)
{
    return lanes_has_kind(wide, LLVMVectorTypeKind)
               ? LLVMBuildExtractElement(self->builder, wide, ir_i64(lane), "")
               : LLVMBuildExtractValue(self->builder, wide, lane, "");
}

LLVMValueRef lanes_insert(const lanes_emitter *self, LLVMValueRef wide, unsigned lane, LLVMValueRef value)
{
    return lanes_has_kind(wide, LLVMVectorTypeKind)
               ? LLVMBuildInsertElement(self->builder, wide, value, ir_i64(lane), "")
               : LLVMBuildInsertValue(self->builder, wide, value, lane, "");
}

LLVMValueRef lanes_mask_of(const lanes_emitter *self, LLVMValueRef truths)
{
    return LLVMBuildSExtOrBitCast(self->builder, truths, self->mask_type, "");
}

LLVMValueRef lanes_truths_of(const lanes_emitter *self, LLVMValueRef mask)
{
    return self->has_mask_registers
               ? mask
               : LLVMBuildICmp(self->builder, LLVMIntSLT, mask, LLVMConstNull(self->mask_type), "");
}

LLVMValueRef lanes_bits_of(const lanes_emitter *self, LLVMValueRef mask)
{
    return LLVMBuildBitCast(self->builder, lanes_truths_of(self, mask), LLVMIntType(self->width), "");
}

LLVMValueRef lanes_any(const lanes_emitter *self, LLVMValueRef mask)
{
    return LLVMBuildIsNotNull(self->builder, lanes_bits_of(self, mask), "");
}

LLVMValueRef lanes_all(const lanes_emitter *self, LLVMValueRef mask)
{
    LLVMValueRef bits = lanes_bits_of(self, mask);
    return LLVMBuildICmp(self->builder, LLVMIntEQ, bits, LLVMConstAllOnes(LLVMTypeOf(bits)), "");
}

LLVMValueRef lanes_where(const lanes_emitter *self, LLVMValueRef mask, LLVMValueRef truths)
{
    LLVMValueRef holds = lanes_mask_of(self, truths);
    return mask == LLVMConstAllOnes(self->mask_type)
               ? holds
               : LLVMBuildAnd(self->builder, mask, LLVMBuildFreeze(self->builder, holds, ""), "");
}

LLVMValueRef lanes_lowest(const lanes_emitter *self, LLVMValueRef bits)
{
    LLVMTypeRef word = LLVMInt32Type();
    return ir_build_intrinsic(self->builder, "llvm.cttz", 1, &word,
                              ABELE_LIST(LLVMValueRef, LLVMBuildZExt(self->builder, bits, word, ""),
                                         LLVMConstAllOnes(LLVMInt1Type())));
}

LLVMValueRef lanes_first_of(const lanes_emitter *self, LLVMValueRef vector)
{
    return LLVMBuildExtractElement(self->builder, vector, lanes_lowest(self, lanes_bits_of(self, self->mask)),
                                   "");
}

LLVMValueRef lanes_blend(const lanes_emitter *self, LLVMValueRef mask, LLVMValueRef on, LLVMValueRef off)
{
    if (mask == LLVMConstAllOnes(self->mask_type))
        return on;
    LLVMValueRef truths = lanes_truths_of(self, mask);
    if (lanes_has_kind(on, LLVMVectorTypeKind))
        return LLVMBuildSelect(self->builder, truths, on, off, "");
    for (unsigned lane = 0; lane < self->width; lane++)
        off =
            lanes_insert(self, off, lane,
                         LLVMBuildSelect(self->builder, lanes_extract(self, truths, lane),
                                         lanes_extract(self, on, lane), lanes_extract(self, off, lane), ""));
    return off;
}
