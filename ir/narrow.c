/* LLVM rounds a double to a half with a call, which would keep a loop that multiplies halves by 0.2 from
 * vectorising. This does it by way of a float instead. Rounding twice does no harm if the first is to odd:
 * the bits that a float lacks are dropped, and set its last bit unless they are all zero. */
#include "passes.h"

#include <float.h>

static LLVMValueRef round_to_odd(LLVMBuilderRef builder, LLVMValueRef wide)
{
    LLVMValueRef dropped =
        LLVMConstInt(LLVMInt64Type(), ((uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG)) - 1, false);
    LLVMValueRef bits = LLVMBuildBitCast(builder, wide, LLVMInt64Type(), "");
    LLVMValueRef carry = LLVMBuildAdd(builder, LLVMBuildAnd(builder, bits, dropped, ""), dropped, "");
    bits = LLVMBuildAnd(builder, LLVMBuildOr(builder, bits, carry, ""), LLVMConstNot(dropped), "");
    return LLVMBuildFPTrunc(builder, LLVMBuildBitCast(builder, bits, LLVMDoubleType(), ""), LLVMFloatType(),
                            "");
}

void ir_narrow_through_floats(const ir_program *program)
{
    LLVMBuilderRef builder = LLVMCreateBuilder();
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH_INSTRUCTION (instruction, function)
            if (ir_narrows_to_half(instruction) &&
                LLVMTypeOf(LLVMGetOperand(instruction, 0)) == LLVMDoubleType()) {
                LLVMPositionBuilderBefore(builder, instruction);
                LLVMSetOperand(instruction, 0, round_to_odd(builder, LLVMGetOperand(instruction, 0)));
            }
    LLVMDisposeBuilder(builder);
}
