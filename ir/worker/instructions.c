/* What each of LLVM's instructions takes on a worker.
 *
 * The main pipeline does memory, integers and branches, on 32 bits. The auxiliary one does floating point, on
 * 64. Each instruction takes one of the worker's cycles, but for division and the elementary functions.
 * Integers of 64 bits are priced as 32, since nearly all are sizes and addresses, which have 32 there.
 *
 * The cycles of functions are the figures that PopLibs' estimators have. Those of doubles, which software
 * emulates, and of the routines marked so, are assumed. */
#include "worker.h"

enum {
    DATA_PATH_BYTES = 8,
    FLOAT_DIVISION = 3,
    INTEGER_DIVISION = 40,
    DIVISION_BY_CONSTANT = 6, /* assumed */
    PART_WORD_STORE = 8,      /* a routine that reads, merges and writes the word; assumed */
    DOUBLE_OPERATION = 60,
    DOUBLE_FUNCTION = 3000,
    OTHER_ROUTINE = 100, /* assumed */
    CALL = 4
};

static const struct {
    const char *names; /* without the f */
    unsigned cycles;   /* for a float */
    bool is_routine;
} functions[] = {
    {"fabs fmin fmax minnum maxnum minimum maximum floor ceil trunc round rint nearbyint roundeven", 1,
     false},
    {"copysign fma fmuladd", 2, false},
    {"exp exp2", 3, false},
    {"expm1 exp10", 4, false},
    {"sqrt", 5, false},
    {"log log2 log10 tanh", 6, false},
    {"log1p", 18, true},
    {"cbrt", 27, true},
    {"erf erfc", 41, true},
    {"asin acos atan atan2 sinh cosh asinh acosh atanh hypot fmod remainder ldexp frexp modf fdim powi "
     "lround "
     "lrint lgamma tgamma",
     102, true},
    {"pow", 200, true},
    {"sin cos sincos", 2300, true},
    {"tan", 5100, true},
};

static unsigned lanes_of(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

static bool is_double(LLVMTypeRef type)
{
    const LLVMTypeKind kind = LLVMGetTypeKind(ir_lane_type(type));
    return kind == LLVMDoubleTypeKind || kind == LLVMX86_FP80TypeKind || kind == LLVMFP128TypeKind;
}

bool worker_is_floating(LLVMTypeRef type)
{
    return ir_lane_type(type) == LLVMFloatType() || ir_lane_type(type) == LLVMHalfType();
}

/* The instructions that it takes to handle each part of a value once. */
static unsigned parts_of(const ir_program *program, LLVMTypeRef type)
{
    if (!LLVMTypeIsSized(type) || LLVMGetTypeKind(type) == LLVMIntegerTypeKind ||
        LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return 1;
    return (unsigned)ab_divide_up(ir_bytes(program, type),
                                  worker_is_floating(type) ? DATA_PATH_BYTES : WORKER_WORD_BYTES);
}

static worker_price on_main(unsigned cycles)
{
    return (worker_price){.main = cycles};
}

static worker_price on_auxiliary(unsigned cycles)
{
    return (worker_price){.auxiliary = cycles};
}

static worker_price emulated(unsigned cycles)
{
    return (worker_price){.routine = cycles, .lacks[AB_LACKS_DOUBLES] = true};
}

static worker_price price_division(LLVMValueRef instruction)
{
    LLVMValueRef divisor = LLVMGetOperand(instruction, 1);
    const unsigned lanes = lanes_of(LLVMTypeOf(instruction));
    return LLVMIsAConstant(divisor) ? on_main(DIVISION_BY_CONSTANT * lanes)
                                    : (worker_price){.routine = INTEGER_DIVISION * lanes};
}

static worker_price price_bulk(LLVMValueRef call)
{
    LLVMValueRef length = LLVMIsAConstantInt(LLVMGetOperand(call, WORKER_LENGTH_OPERAND));
    const unsigned per_word = ir_calls(call, "llvm.memset*") ? 1 : 2;
    if (!length)
        return (worker_price){.routine = 2 * CALL, .per_word = per_word};
    return on_main(per_word * (unsigned)ab_divide_up(AB_MIN(LLVMConstIntGetZExtValue(length), 1 << 24),
                                                     WORKER_WORD_BYTES));
}

/* The entry in `functions` for an intrinsic, or a function of libm; or -1. */
static int find_function(const char *name, LLVMTypeRef type)
{
    const bool is_intrinsic = ab_starts_with(name, "llvm.");
    name += is_intrinsic ? strlen("llvm.") : 0;
    const size_t length = strcspn(name, ".") - (!is_intrinsic && *name && !is_double(type));
    for (size_t i = 0; i < AB_COUNT_OF(functions); i++)
        if (ab_is_among(name, length, functions[i].names))
            return (int)i;
    return -1;
}

static worker_price price_call(const ir_program *program, LLVMValueRef call)
{
    LLVMValueRef callee = ir_callee(call);
    const unsigned arguments = LLVMGetNumArgOperands(call);
    if (!callee || !LLVMIsDeclaration(callee))
        return on_main(LLVMIsAInlineAsm(LLVMGetCalledValue(call)) ? 0 : CALL + arguments);
    const char *name = ir_name(callee);
    if (ab_is_listed(name, "llvm.memcpy* llvm.memmove* llvm.memset*"))
        return price_bulk(call);
    LLVMTypeRef type = LLVMTypeOf(arguments ? LLVMGetOperand(call, 0) : call);
    const int found = worker_is_floating(type) || is_double(type) ? find_function(name, type) : -1;
    if (found >= 0 && is_double(type))
        return emulated(lanes_of(type) * (functions[found].cycles > 2 ? DOUBLE_FUNCTION : DOUBLE_OPERATION));
    if (found >= 0) {
        const unsigned cycles = functions[found].cycles;
        return functions[found].is_routine
                   ? (worker_price){.routine = cycles * lanes_of(type)}
                   : on_auxiliary(cycles * (cycles > 2 ? lanes_of(type) : parts_of(program, type)));
    }
    if (ab_starts_with(name, "llvm."))
        return on_main(LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind ||
                               ab_starts_with(name, "llvm.threadlocal")
                           ? 0
                           : lanes_of(type));
    return (worker_price){.routine = OTHER_ROUTINE,
                          .lacks[AB_LACKS_C_LIBRARY] =
                              ab_is_listed(name, "fopen* fread fscanf scanf getenv time clock* rand "
                                                 "srand random drand48 sleep usleep pthread_* qsort")};
}

/* printf takes its floats as doubles, which an IPU's does without arithmetic. */
static bool is_only_printed(LLVMValueRef value)
{
    IR_EACH_USE (use, value)
        if (!ir_is_call(LLVMGetUser(use)) ||
            !LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(LLVMGetUser(use))))
            return false;
    return true;
}

/* A value passes from the main registers to the others through memory, and back in one instruction. */
static worker_price price_conversion(const ir_program *program, LLVMValueRef instruction, bool computes)
{
    LLVMTypeRef from = LLVMTypeOf(LLVMGetOperand(instruction, 0)), to = LLVMTypeOf(instruction);
    if (computes && (is_double(from) || is_double(to)))
        return is_only_printed(instruction) && is_double(to) ? on_auxiliary(1)
                                                             : emulated(DOUBLE_OPERATION * lanes_of(to));
    const unsigned parts = AB_MAX(parts_of(program, from), parts_of(program, to));
    return (worker_price){.main = worker_is_floating(from) == worker_is_floating(to) ? 0
                                  : worker_is_floating(to)                           ? 2 * parts
                                                                                     : parts,
                          .auxiliary = computes ? parts : 0};
}

static worker_price price_arithmetic(const ir_program *program, LLVMValueRef instruction)
{
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (is_double(type))
        return emulated(lanes_of(type) * DOUBLE_OPERATION * (opcode == LLVMFDiv ? FLOAT_DIVISION : 1));
    if (opcode == LLVMFDiv || opcode == LLVMFRem)
        return on_auxiliary(lanes_of(type) * (opcode == LLVMFDiv ? FLOAT_DIVISION : OTHER_ROUTINE));
    return (worker_price){.main = opcode == LLVMFCmp, .auxiliary = parts_of(program, type)};
}

/* An access adds a base, an offset and a scaled index by itself. */
static bool is_part_of_accesses(LLVMValueRef address)
{
    IR_EACH_USE (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsALoadInst(user) && !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == address))
            return false;
    }
    return true;
}

worker_price worker_price_of(const ir_program *program, LLVMValueRef instruction)
{
    LLVMTypeRef type = LLVMTypeOf(instruction);
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMPHI:
    case LLVMAlloca:
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
    case LLVMFreeze:
    case LLVMExtractValue:
    case LLVMInsertValue:
    case LLVMUnreachable:
    case LLVMFence:
        return on_main(0);
    case LLVMBr:
        return on_main(LLVMIsConditional(instruction) ? 1 : 0);
    case LLVMSwitch:
        return on_main(CALL);
    case LLVMGetElementPtr:
        return on_main(is_part_of_accesses(instruction) ? 0 : 1);
    case LLVMLoad:
        return on_main(parts_of(program, type));
    case LLVMStore:
        type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
        return on_main(ir_bytes(program, type) < WORKER_WORD_BYTES ? PART_WORD_STORE
                                                                   : parts_of(program, type));
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMURem:
    case LLVMSRem:
        return price_division(instruction);
    case LLVMFAdd:
    case LLVMFSub:
    case LLVMFMul:
    case LLVMFDiv:
    case LLVMFRem:
    case LLVMFNeg:
    case LLVMFCmp:
        return price_arithmetic(program, instruction);
    case LLVMFPExt:
    case LLVMFPTrunc:
    case LLVMFPToSI:
    case LLVMFPToUI:
    case LLVMSIToFP:
    case LLVMUIToFP:
        return price_conversion(program, instruction, true);
    case LLVMBitCast:
        return price_conversion(program, instruction, false);
    case LLVMExtractElement: /* a float of a pair is a register by itself */
    case LLVMInsertElement:
        return on_auxiliary(ir_lane_type(type) == LLVMHalfType());
    case LLVMShuffleVector:
        return on_auxiliary(parts_of(program, type));
    case LLVMSelect:
        return worker_is_floating(type) ? (worker_price){.main = 1, .auxiliary = parts_of(program, type)}
                                        : on_main(lanes_of(type));
    case LLVMCall:
    case LLVMInvoke:
        return price_call(program, instruction);
    default:
        return on_main(lanes_of(type));
    }
}
