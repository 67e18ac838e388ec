/* What cannot be widened, each with its reason. Whatever passes here is widened without fail. */
#include "lanes.h"

/* More would take seconds to compile; and a thread's stack must hold the locals of all lanes. */
enum { MOST_INSTRUCTIONS = 30000, MOST_BLOCKS = 4000, MOST_LOCAL_BYTES = 512 << 10 };

static const char *call_fault(lanes_function *self, LLVMValueRef call)
{
    LLVMValueRef callee = ir_callee(call);
    if (!callee)
        return "it calls through a pointer, or has assembly";
    if (!LLVMIsDeclaration(callee))
        return ab_arena_format(self->arena, "it calls '%s', which is recursive or cannot be inlined",
                               ir_readable_name(self->arena, callee));
    return NULL;
}

static bool holds_pointers(LLVMTypeRef type)
{
    bool found = LLVMGetTypeKind(type) == LLVMPointerTypeKind;
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            found |= holds_pointers(LLVMStructGetTypeAtIndex(type, i));
    else if (LLVMGetTypeKind(type) == LLVMArrayTypeKind || LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        found = holds_pointers(LLVMGetElementType(type));
    return found;
}

static const char *instruction_fault(lanes_function *self, LLVMValueRef instruction)
{
    const LLVMFastMathFlags inexact = LLVMFastMathAllowReassoc | LLVMFastMathAllowReciprocal |
                                      LLVMFastMathAllowContract | LLVMFastMathApproxFunc;
    if (LLVMCanValueUseFastMathFlags(instruction) && LLVMGetFastMathFlags(instruction) & inexact)
        return "it asks for fast maths, whose results depend on how it is compiled";
    if (!lanes_has_kind(instruction, LLVMPointerTypeKind) && holds_pointers(LLVMTypeOf(instruction)))
        return "it moves several pointers as one value";
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMCall:
        return call_fault(self, instruction);
    case LLVMAlloca:
        return LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) ? NULL
                                                                  : "it has a local array of variable length";
    case LLVMLoad:
    case LLVMStore:
        return lanes_is_element(lanes_accessed_type(instruction))
                   ? NULL
                   : "it keeps a type in memory that vectors cannot hold";
    case LLVMIntToPtr:
    case LLVMAddrSpaceCast:
        return "it makes a pointer from an integer";
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
    case LLVMFence:
        return "it has an atomic operation";
    case LLVMVAArg:
        return "it takes a variable number of arguments";
    case LLVMBr:
    case LLVMRet:
    case LLVMUnreachable:
        return NULL;
    default:
        return LLVMIsATerminatorInst(instruction) ? "it has a computed jump or handles exceptions" : NULL;
    }
}

bool lanes_check_instructions(lanes_function *self)
{
    size_t count = 0;
    IR_EACH_INSTRUCTION (instruction, self->function) {
        const char *fault = instruction_fault(self, instruction);
        if (fault)
            return lanes_refuse(self, instruction, fault);
        count++;
    }
    return (count <= MOST_INSTRUCTIONS && LLVMCountBasicBlocks(self->function) <= MOST_BLOCKS) ||
           lanes_refuse(self, NULL, "its code is too long");
}

/* The distances between addresses are kept, but not the addresses. */
static bool is_only_subtracted(LLVMValueRef address, int depth)
{
    IR_EACH_USE (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        const LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
        const bool passes_on =
            opcode == LLVMAdd || opcode == LLVMXor || opcode == LLVMTrunc || opcode == LLVMPHI;
        const bool is_sum_with_other = opcode == LLVMAdd && !LLVMIsConstant(LLVMGetOperand(user, 1));
        if (opcode != LLVMSub && opcode != LLVMICmp && !is_sum_with_other &&
            !(passes_on && depth > 0 && is_only_subtracted(user, depth - 1)))
            return false;
    }
    return true;
}

static const char *access_fault(lanes_function *self, LLVMValueRef access)
{
    const lanes_space *space = lanes_space_of(self, lanes_address(access));
    if (!space->granule)
        return LLVMIsAStoreInst(access) ? "it writes to data that the lanes share" : NULL;
    if (!space->origin && space->has_fields && lanes_piece_bytes(self, access) < space->granule)
        return "it reaches parts of elements through a pointer that may lead to several fields";
    return NULL;
}

static const char *argument_fault(lanes_function *self, LLVMValueRef call)
{
    const size_t written = lanes_result_bytes(self, call);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = LLVMGetOperand(call, i);
        if (lanes_has_kind(argument, LLVMPointerTypeKind) &&
            lanes_space_of(self, argument)->granule != written)
            return ab_arena_format(self->arena, "it gives '%s' a pointer to its data",
                                   ir_readable_name(self->arena, ir_callee(call)));
    }
    return NULL;
}

bool lanes_check_memory(lanes_function *self)
{
    uint64_t local_bytes = 0;
    IR_EACH_INSTRUCTION (instruction, self->function) {
        const char *fault = NULL;
        if (lanes_address(instruction))
            fault = access_fault(self, instruction);
        else if (ir_is_call(instruction))
            fault = argument_fault(self, instruction);
        else if (LLVMIsAPtrToIntInst(instruction) &&
                 lanes_is_interleaved(self, LLVMGetOperand(instruction, 0)))
            fault = is_only_subtracted(instruction, 3) ? NULL : "it uses an address as a number";
        else if (LLVMIsAAllocaInst(instruction))
            local_bytes += lanes_local_bytes(self, instruction);
        if (fault)
            return lanes_refuse(self, instruction, fault);
    }
    const unsigned most = MOST_LOCAL_BYTES / self->gang->width;
    return local_bytes <= most ||
           lanes_refuse(self, NULL, ab_arena_format(self->arena, "its locals take more than %u bytes", most));
}
