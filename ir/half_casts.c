/* LLVM's vectoriser takes a cast between halves and floats to cost more for each lane than it does for a
 * whole vector, and so gives a loop that has one four lanes at most. While it runs, those casts are calls of
 * functions that have a version for every width, and thus one price. */
#include "passes.h"

enum { WIDEST = 64, WIDTHS = 7 /* the powers of two up to that */ };

static const char prefix[] = "abele_half_cast.", keeper[] = "abele_half_casts";

bool ir_narrows_to_half(LLVMValueRef instruction)
{
    return LLVMIsAFPTruncInst(instruction) && LLVMTypeOf(instruction) == LLVMHalfType();
}

static LLVMTypeRef of_width(LLVMTypeRef lane, unsigned width)
{
    return width == 1 ? lane : LLVMVectorType(lane, width);
}

/* Sets `versions`, narrowest first, and returns the attribute that lists them for the vectoriser. */
static LLVMAttributeRef declare(const ir_program *program, LLVMTypeRef to, LLVMTypeRef from,
                                LLVMValueRef *versions)
{
    static const char *const properties[] = {"nounwind", "willreturn", "speculatable", "memory"};
    static const char key[] = "vector-function-abi-variant";
    const char *list = "";
    for (unsigned w = 0, width = 1; width <= WIDEST; w++, width *= 2) {
        const char *name =
            ab_arena_format(program->arena, "%s%s%u", prefix, to == LLVMHalfType() ? "to" : "from", width);
        LLVMTypeRef argument = of_width(from, width);
        versions[w] = LLVMAddFunction(program->module, name,
                                      LLVMFunctionType(of_width(to, width), &argument, 1, false));
        for (size_t i = 0; i < AB_COUNT_OF(properties); i++) /* 0 is no memory at all */
            LLVMAddAttributeAtIndex(
                versions[w], IR_WHOLE_FUNCTION,
                LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute(properties[i]), 0));
        if (width > 1)
            list = ab_arena_format(program->arena, "%s%s_ZGV_LLVM_N%uv_%s(%s)", list, *list ? "," : "", width,
                                   ir_name(*versions), name);
    }
    return LLVMCreateStringAttribute(LLVMGetGlobalContext(), key, (unsigned)strlen(key), list,
                                     (unsigned)strlen(list));
}

static void replace(LLVMValueRef instruction, LLVMValueRef other)
{
    LLVMReplaceAllUsesWith(instruction, other);
    LLVMInstructionEraseFromParent(instruction);
}

static void hide(const ir_program *program, LLVMTypeRef to, LLVMTypeRef from, LLVMValueRef *versions)
{
    LLVMAttributeRef variants = declare(program, to, from, versions);
    LLVMBuilderRef builder = LLVMCreateBuilder();
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH_INSTRUCTION (instruction, function) {
            LLVMValueRef operand = LLVMIsACastInst(instruction) ? LLVMGetOperand(instruction, 0) : NULL;
            if (!operand || LLVMTypeOf(operand) != from || LLVMTypeOf(instruction) != to)
                continue;
            LLVMPositionBuilderBefore(builder, instruction);
            LLVMValueRef call =
                LLVMBuildCall2(builder, LLVMGlobalGetValueType(*versions), *versions, &operand, 1, "");
            LLVMAddCallSiteAttribute(call, IR_WHOLE_FUNCTION, variants);
            replace(instruction, call);
        }
    LLVMDisposeBuilder(builder);
}

static bool narrows_any(const ir_program *program)
{
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH_INSTRUCTION (instruction, function)
            if (ir_narrows_to_half(instruction))
                return true;
    return false;
}

void ir_hide_half_casts(const ir_program *program)
{
    if (!narrows_any(program))
        return;
    LLVMValueRef versions[2 * WIDTHS];
    hide(program, LLVMHalfType(), LLVMFloatType(), versions);
    hide(program, LLVMFloatType(), LLVMHalfType(), versions + WIDTHS);
    /* A declaration that nothing names would be dropped. */
    LLVMValueRef all = LLVMConstArray2(LLVMTypeOf(*versions), versions, AB_COUNT_OF(versions));
    LLVMSetInitializer(LLVMAddGlobal(program->module, LLVMTypeOf(all), keeper), all);
}

void ir_reveal_half_casts(const ir_program *program)
{
    LLVMValueRef kept = LLVMGetNamedGlobal(program->module, keeper);
    if (!kept)
        return;
    LLVMDeleteGlobal(kept);
    LLVMBuilderRef builder = LLVMCreateBuilder();
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH_INSTRUCTION (instruction, function)
            if (ir_callee(instruction) && ab_starts_with(ir_name(ir_callee(instruction)), prefix)) {
                LLVMPositionBuilderBefore(builder, instruction);
                replace(instruction, LLVMBuildFPCast(builder, LLVMGetOperand(instruction, 0),
                                                     LLVMTypeOf(instruction), ""));
            }
    LLVMDisposeBuilder(builder);
    ir_run(program, "function(instcombine<no-verify-fixpoint>),globaldce");
}
