/* Takes a vertex's own short vectors apart, so that each element can become a vector over the lanes.
 *
 * In: loads, stores and bitcasts of vectors. Out: the same element by element, with the vectors that are left
 * only being built and taken apart, for LLVM's scalarizer to remove along with their arithmetic. The same
 * bytes move, as the first element of a vector is its lowest in memory and in an integer. */
#include "lanes.h"

#include <llvm-c/Target.h>

static LLVMTypeRef integer_like(const lanes_function *self, LLVMTypeRef type)
{
    return LLVMIntType((unsigned)LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(self->program->module), type));
}

static LLVMValueRef to_integer(const lanes_function *self, LLVMValueRef value)
{
    LLVMBuilderRef builder = self->builder;
    LLVMTypeRef type = LLVMTypeOf(value), whole = integer_like(self, type);
    if (!lanes_has_kind(value, LLVMVectorTypeKind))
        return LLVMBuildBitCast(builder, value, whole, "");
    LLVMValueRef result = LLVMConstNull(whole);
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++) {
        LLVMValueRef part = to_integer(self, LLVMBuildExtractElement(builder, value, ir_i64(i), ""));
        LLVMValueRef place = LLVMConstInt(whole, i * LLVMGetIntTypeWidth(LLVMTypeOf(part)), false);
        /* An element that has no value must not spoil the others. */
        part = LLVMBuildZExtOrBitCast(builder, LLVMBuildFreeze(builder, part, ""), whole, "");
        result = LLVMBuildOr(builder, result, LLVMBuildShl(builder, part, place, ""), "");
    }
    return result;
}

static LLVMValueRef from_integer(const lanes_function *self, LLVMValueRef integer, LLVMTypeRef type)
{
    LLVMBuilderRef builder = self->builder;
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
        return LLVMBuildBitCast(builder, integer, type, "");
    LLVMTypeRef element = LLVMGetElementType(type), bits = integer_like(self, element);
    LLVMValueRef result = LLVMGetPoison(type);
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++) {
        LLVMValueRef place = LLVMConstInt(LLVMTypeOf(integer), i * LLVMGetIntTypeWidth(bits), false);
        LLVMValueRef part =
            LLVMBuildTruncOrBitCast(builder, LLVMBuildLShr(builder, integer, place, ""), bits, "");
        result = LLVMBuildInsertElement(builder, result, from_integer(self, part, element), ir_i64(i), "");
    }
    return result;
}

/* Returns what a load gives. */
static LLVMValueRef split_access(const lanes_function *self, LLVMValueRef access)
{
    LLVMBuilderRef builder = self->builder;
    LLVMTypeRef type = lanes_accessed_type(access), element = LLVMGetElementType(type);
    LLVMValueRef result = LLVMGetPoison(type);
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++) {
        LLVMValueRef index = ir_i64(i), part;
        LLVMValueRef address = LLVMBuildGEP2(builder, element, lanes_address(access), &index, 1, "");
        if (LLVMIsALoadInst(access)) {
            part = LLVMBuildLoad2(builder, element, address, "");
            result = LLVMBuildInsertElement(builder, result, part, index, "");
        } else {
            part = LLVMBuildStore(
                builder, LLVMBuildExtractElement(builder, LLVMGetOperand(access, 0), index, ""), address);
        }
        LLVMSetAlignment(part, AB_MIN(LLVMGetAlignment(access), (unsigned)ir_bytes(self->program, element)));
    }
    return result;
}

static bool is_vector_of_bytes(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind && LLVMGetElementType(type) != LLVMInt1Type();
}

void lanes_split_vectors(lanes_function *self)
{
    IR_EACH_INSTRUCTION (instruction, self->function) {
        const bool is_cast = LLVMIsABitCastInst(instruction) &&
                             (lanes_has_kind(instruction, LLVMVectorTypeKind) ||
                              lanes_has_kind(LLVMGetOperand(instruction, 0), LLVMVectorTypeKind));
        if (!is_cast && !(lanes_address(instruction) && is_vector_of_bytes(lanes_accessed_type(instruction))))
            continue;
        LLVMPositionBuilderBefore(self->builder, instruction);
        LLVMValueRef result = is_cast ? from_integer(self, to_integer(self, LLVMGetOperand(instruction, 0)),
                                                     LLVMTypeOf(instruction))
                                      : split_access(self, instruction);
        if (!LLVMIsAStoreInst(instruction))
            LLVMReplaceAllUsesWith(instruction, result);
        LLVMInstructionEraseFromParent(instruction);
    }
}
