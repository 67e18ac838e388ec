/* Instructions that are emitted once for all lanes: those whose operands are uniform, in the gang or in a
 * group of its lanes, and those on addresses, whose offsets are scaled as memory.c describes. */
#include "emit.h"

LLVMValueRef lanes_offset_by(const lanes_emitter *self, LLVMValueRef pointer, LLVMValueRef index,
                             uint64_t bytes)
{
    return LLVMBuildGEP2(self->builder, LLVMArrayType2(LLVMInt8Type(), bytes), pointer, &index, 1, "");
}

static LLVMValueRef emit_offset(lanes_emitter *self, LLVMValueRef offsetting, lanes_getter *get)
{
    const unsigned scale = lanes_is_interleaved(self->function, offsetting) ? self->width : 1;
    const lanes_terms terms = lanes_terms_of(self->function, offsetting);
    LLVMValueRef pointer = get(self, LLVMGetOperand(offsetting, 0));
    for (size_t i = 0; i < terms.count; i++)
        pointer =
            lanes_offset_by(self, pointer, get(self, terms.items[i].index), terms.items[i].bytes * scale);
    return pointer;
}

LLVMValueRef *lanes_new_operands(const lanes_emitter *self, LLVMValueRef instruction)
{
    return AB_ARENA_NEW(self->function->arena, LLVMValueRef, ir_operand_count(instruction));
}

LLVMValueRef lanes_copy_with(const lanes_emitter *self, LLVMValueRef instruction,
                             const LLVMValueRef *operands)
{
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    for (unsigned i = 0; i < ir_operand_count(instruction); i++)
        LLVMSetOperand(copy, i, operands[i]);
    LLVMInsertIntoBuilder(self->builder, copy);
    return copy;
}

/* Offsets into interleaved memory are scaled by the width, so an address as a number is scaled back. */
static LLVMValueRef emit_address_as_number(lanes_emitter *self, LLVMValueRef instruction, lanes_getter *get)
{
    LLVMValueRef pointer = get(self, LLVMGetOperand(instruction, 0)), width = ir_i64(self->width);
    LLVMTypeRef type = LLVMTypeOf(instruction);
    if (lanes_has_kind(pointer, LLVMVectorTypeKind)) {
        width = lanes_splat(self, width);
        type = lanes_wide_type(self, type);
    }
    LLVMValueRef address = LLVMBuildPtrToInt(self->builder, pointer, LLVMTypeOf(width), "");
    return LLVMBuildIntCast2(self->builder, LLVMBuildUDiv(self->builder, address, width, ""), type, false,
                             "");
}

LLVMValueRef lanes_emit_once(lanes_emitter *self, LLVMValueRef instruction, lanes_getter *get)
{
    if (LLVMIsAGetElementPtrInst(instruction))
        return emit_offset(self, instruction, get);
    if (LLVMIsAPtrToIntInst(instruction) &&
        lanes_is_interleaved(self->function, LLVMGetOperand(instruction, 0)))
        return emit_address_as_number(self, instruction, get);
    LLVMValueRef *operands = lanes_new_operands(self, instruction);
    for (unsigned i = 0; i < ir_operand_count(instruction); i++)
        operands[i] = get(self, LLVMGetOperand(instruction, i));
    return lanes_copy_with(self, instruction, operands);
}

LLVMValueRef lanes_get_in_group(lanes_emitter *self, LLVMValueRef value)
{
    if (!lanes_is_varying(self->function, value))
        return lanes_get(self, value);
    lanes_copy *copy = lanes_copy_of(self, value);
    if (copy->group_stretch != self->stretch) {
        copy->in_group = lanes_emit_once(self, value, lanes_get_in_group);
        copy->group_stretch = self->stretch;
    }
    return copy->in_group;
}
