/* Makes the second form of the types (codelet/mode_forms.h), if the module has abele_codelet/mode.h. What
 * would be rounded to half is worked out in double, where it is exact or harmlessly rounded, and passed
 * through that header's rounding. If the header looks for faults, it is also shown each operation.
 *
 * In either form, if the graph saturates halves, what would be rounded to half is clamped first. */
#include "passes.h"

#include <llvm-c/DebugInfo.h>
#include <math.h>

static const char exact_functions[] =
    "llvm.fabs.* llvm.copysign.* llvm.minnum.* llvm.maxnum.* fmin* fmax* nan*";
static const char logarithms[] = "llvm.log* log logf log2 log2f log10 log10f llvm.pow.* pow powf";

/* Marks a choice that always takes the result that obeys the mode, and has the plain one as its other. */
static const char choice_mark[] = "abele.mode";

static unsigned choice_kind(void)
{
    return LLVMGetMDKindID(choice_mark, (unsigned)strlen(choice_mark));
}

typedef struct pass {
    const ir_program *program;
    const ab_words *files;
    LLVMBuilderRef builder;
    bool traps, saturates;
} pass;

static bool is_floating(LLVMValueRef value)
{
    LLVMTypeRef type = ir_lane_type(LLVMTypeOf(value));
    return type == LLVMHalfType() || type == LLVMFloatType() || type == LLVMDoubleType();
}

static bool is_vector(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
}

static bool is_arithmetic(LLVMOpcode opcode)
{
    return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv;
}

static bool is_conversion(LLVMOpcode opcode)
{
    return opcode == LLVMFPTrunc || opcode == LLVMSIToFP || opcode == LLVMUIToFP;
}

/* Whether it is a function of the maths library, of one or two numbers. */
static bool is_maths(LLVMValueRef instruction)
{
    LLVMValueRef callee = LLVMIsACallInst(instruction) ? ir_callee(instruction) : NULL;
    const unsigned count = callee ? LLVMGetNumArgOperands(instruction) : 0;
    return (count == 1 || count == 2) && LLVMIsDeclaration(callee) &&
           !ir_calls(instruction, exact_functions) &&
           LLVMTypeOf(LLVMGetOperand(instruction, 0)) == LLVMTypeOf(instruction) &&
           LLVMTypeOf(LLVMGetOperand(instruction, count - 1)) == LLVMTypeOf(instruction);
}

/* A lane as a double. `opcode` says how to read an integer. */
static LLVMValueRef widen(const pass *p, LLVMValueRef value, unsigned lane, LLVMOpcode opcode)
{
    if (is_vector(value))
        value = LLVMBuildExtractElement(p->builder, value, ir_i64(lane), "");
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind
               ? LLVMBuildCast(p->builder, opcode, value, LLVMDoubleType(), "")
               : LLVMBuildFPCast(p->builder, value, LLVMDoubleType(), "");
}

static LLVMValueRef call(const pass *p, const char *name, size_t count, const LLVMValueRef *arguments)
{
    LLVMValueRef callee = LLVMGetNamedFunction(p->program->module, name);
    return LLVMBuildCall2(p->builder, LLVMGlobalGetValueType(callee), callee, (LLVMValueRef *)arguments,
                          (unsigned)count, "");
}

static void watch(const pass *p, LLVMValueRef instruction, LLVMValueRef result, LLVMValueRef a,
                  LLVMValueRef b)
{
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
    const uint32_t line = location ? ir_users_line(p->program->arena, p->files, location).number : 0;
    LLVMValueRef divisor = LLVMGetInstructionOpcode(instruction) == LLVMFDiv ? b
                           : ir_calls(instruction, logarithms)               ? a
                                                               : LLVMConstReal(LLVMDoubleType(), 1);
    call(p, "abele_mode_watch",
         ABELE_LIST(LLVMValueRef, widen(p, result, 0, LLVMFPExt), a, b, divisor,
                    LLVMConstInt(LLVMInt32Type(), line, false)));
}

static bool rounds_to_half(LLVMValueRef instruction)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    return (is_arithmetic(opcode) || is_conversion(opcode)) &&
           ir_lane_type(LLVMTypeOf(instruction)) == LLVMHalfType();
}

static void build_after(const pass *p, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(p->builder, LLVMGetNextInstruction(instruction));
    LLVMSetCurrentDebugLocation2(p->builder, LLVMInstructionGetDebugLoc(instruction));
}

/* The builder would fold a choice between constants. */
static void replace(const pass *p, LLVMValueRef plain, LLVMValueRef result)
{
    LLVMValueRef unfolded = LLVMBuildFreeze(p->builder, result, "");
    LLVMValueRef choice =
        LLVMBuildSelect(p->builder, LLVMConstAllOnes(LLVMInt1Type()), unfolded, unfolded, "");
    LLVMSetMetadata(choice, choice_kind(), LLVMMDNode(NULL, 0));
    LLVMReplaceAllUsesWith(plain, choice);
    LLVMSetOperand(choice, 1, result);
    LLVMSetOperand(choice, 2, plain);
    LLVMInstructionEraseFromParent(unfolded);
}

/* NaN unless it is a constant scalar. */
static double size_of(LLVMValueRef value)
{
    return LLVMIsAConstantFP(value) ? fabs(LLVMConstRealGetDouble(value, &(LLVMBool){0})) : NAN;
}

static bool only_shrinks(LLVMValueRef instruction)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMFDiv)
        return size_of(LLVMGetOperand(instruction, 1)) >= 1;
    return opcode == LLVMFMul &&
           (size_of(LLVMGetOperand(instruction, 0)) <= 1 || size_of(LLVMGetOperand(instruction, 1)) <= 1);
}

/* A float has bits enough for rounding twice to do no harm. */
static void saturate(const pass *p, LLVMValueRef instruction)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    LLVMTypeRef halves = LLVMTypeOf(instruction),
                floats = is_vector(instruction) ? LLVMVectorType(LLVMFloatType(), LLVMGetVectorSize(halves))
                                                : LLVMFloatType();
    build_after(p, instruction);
    LLVMValueRef x = LLVMGetOperand(instruction, 0);
    if (is_arithmetic(opcode)) {
        x = LLVMBuildFPExt(p->builder, x, floats, "");
        x = LLVMBuildBinOp(p->builder, opcode, x,
                           LLVMBuildFPExt(p->builder, LLVMGetOperand(instruction, 1), floats, ""), "");
    } else if (opcode != LLVMFPTrunc) {
        x = LLVMBuildCast(p->builder, opcode, x, floats, "");
    } else if (!is_floating(x)) {
        x = LLVMBuildFPTrunc(p->builder, x, LLVMDoubleType(), "");
    }
    replace(p, instruction, LLVMBuildFPTrunc(p->builder, ir_build_saturation(p->builder, x), halves, ""));
}

static void rewrite(const pass *p, LLVMValueRef instruction)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    const bool is_basic = is_arithmetic(opcode) || is_conversion(opcode),
               rounds = rounds_to_half(instruction);
    if (!rounds && !(p->traps && (is_basic || opcode == LLVMFRem || is_maths(instruction))))
        return;
    build_after(p, instruction);
    const unsigned last =
        (opcode == LLVMCall ? LLVMGetNumArgOperands(instruction) : ir_operand_count(instruction)) - 1;
    const unsigned lanes = is_vector(instruction) ? LLVMGetVectorSize(LLVMTypeOf(instruction)) : 1;
    LLVMValueRef whole = LLVMGetUndef(LLVMTypeOf(instruction));
    for (unsigned lane = 0; lane < lanes; lane++) {
        LLVMValueRef a = widen(p, LLVMGetOperand(instruction, 0), lane, opcode);
        LLVMValueRef b = widen(p, LLVMGetOperand(instruction, last), lane, opcode);
        if (!rounds) {
            watch(p, instruction, widen(p, instruction, lane, opcode), a, b);
            continue;
        }
        LLVMValueRef exact = is_arithmetic(opcode) ? LLVMBuildBinOp(p->builder, opcode, a, b, "") : a;
        LLVMValueRef rounded = call(p, "abele_mode_round", 1, &exact);
        if (p->traps)
            watch(p, instruction, LLVMBuildFPTrunc(p->builder, rounded, LLVMHalfType(), ""), a, b);
        LLVMValueRef limited = call(p, "abele_mode_limit", 1, &rounded);
        LLVMValueRef half =
            LLVMBuildFPTrunc(p->builder, p->saturates ? ir_build_saturation(p->builder, limited) : limited,
                             LLVMHalfType(), "");
        whole =
            is_vector(instruction) ? LLVMBuildInsertElement(p->builder, whole, half, ir_i64(lane), "") : half;
    }
    if (rounds)
        replace(p, instruction, whole);
}

/* A pragma may have joined a product and a sum of halves, which each have to obey. */
static void split_contractions(LLVMBuilderRef builder, LLVMValueRef function)
{
    IR_EACH_INSTRUCTION (joined, function) {
        if (!ir_calls(joined, "llvm.fmuladd.*") || ir_lane_type(LLVMTypeOf(joined)) != LLVMHalfType())
            continue;
        LLVMPositionBuilderBefore(builder, joined);
        LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(joined));
        LLVMValueRef product =
            LLVMBuildFMul(builder, LLVMGetOperand(joined, 0), LLVMGetOperand(joined, 1), "");
        LLVMReplaceAllUsesWith(joined, LLVMBuildFAdd(builder, product, LLVMGetOperand(joined, 2), ""));
        LLVMInstructionEraseFromParent(joined);
    }
}

void ir_obey_mode(const ir_program *program, ab_ir_task *task)
{
    const bool is_second_form = LLVMGetNamedFunction(program->module, "abele_mode_round") != NULL;
    const pass p = {program, &task->files, LLVMCreateBuilder(),
                    LLVMGetNamedFunction(program->module, "abele_mode_watch") != NULL, task->saturates};
    IR_EACH_FUNCTION (function, program->module)
        split_contractions(p.builder, function);
    IR_EACH_FUNCTION (function, program->module)
        if (!ab_starts_with(ir_name(function), "abele_mode_"))
            IR_EACH_INSTRUCTION (instruction, function) {
                const bool rounds = rounds_to_half(instruction);
                task->may_overflow_halves |= rounds;
                if (is_second_form && is_floating(instruction))
                    rewrite(&p, instruction);
                else if (rounds && p.saturates && !only_shrinks(instruction))
                    saturate(&p, instruction);
            }
    LLVMDisposeBuilder(p.builder);
}

void ir_forget_mode(const ir_program *program)
{
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH_INSTRUCTION (instruction, function)
            if (ir_calls(instruction, "abele_mode_round abele_mode_limit")) {
                LLVMReplaceAllUsesWith(instruction, LLVMGetOperand(instruction, 0));
                LLVMInstructionEraseFromParent(instruction);
            } else if (ir_calls(instruction, "abele_mode_watch")) {
                LLVMInstructionEraseFromParent(instruction);
            } else if (LLVMIsASelectInst(instruction) && LLVMGetMetadata(instruction, choice_kind())) {
                LLVMSetOperand(instruction, 0, LLVMConstNull(LLVMInt1Type()));
            }
}
