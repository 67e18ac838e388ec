/* Makes code rely on no more alignment than its elements have, whatever its fields and types declare. A back
 * end may then hand it a row wherever that lies. The optimiser finds the alignment of locals and globals
 * again. */
#include "passes.h"

static void lower_access(const ir_program *program, LLVMValueRef access)
{
    LLVMTypeRef type = LLVMTypeOf(LLVMIsALoadInst(access) ? access : LLVMGetOperand(access, 0));
    while (LLVMGetTypeKind(type) == LLVMVectorTypeKind || LLVMGetTypeKind(type) == LLVMArrayTypeKind)
        type = LLVMGetElementType(type);
    const size_t bytes = ir_bytes(program, type), own = AB_MIN(bytes & -bytes, sizeof(void *));
    if (LLVMGetOrdering(access) == LLVMAtomicOrderingNotAtomic && own > 0 && own < LLVMGetAlignment(access))
        LLVMSetAlignment(access, (unsigned)own);
}

/* On a copy that is passed by value, the attribute is part of the calling convention. */
static void lower_call(LLVMValueRef call)
{
    if (ir_calls(call, "llvm.assume") && LLVMGetNumOperandBundles(call)) {
        LLVMInstructionEraseFromParent(call);
        return;
    }
    for (unsigned i = 0; i <= LLVMGetNumArgOperands(call); i++)
        if (!LLVMGetCallSiteEnumAttribute(call, i, ir_attribute("byval")))
            LLVMRemoveCallSiteEnumAttribute(call, i, ir_attribute("align"));
}

void ir_lower_alignments(const ir_program *program)
{
    IR_EACH_FUNCTION (function, program->module) {
        for (unsigned i = 0; i <= LLVMCountParams(function); i++)
            if (!LLVMGetEnumAttributeAtIndex(function, i, ir_attribute("byval")))
                LLVMRemoveEnumAttributeAtIndex(function, i, ir_attribute("align"));
        IR_EACH_INSTRUCTION (instruction, function)
            if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
                lower_access(program, instruction);
            else if (ir_is_call(instruction) && !ir_calls(instruction, "llvm.threadlocal.*"))
                lower_call(instruction);
    }
}
