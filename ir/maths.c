/* Makes the result of a call of libm depend on its arguments alone, and not on what the optimiser knows of
 * them.
 *
 * LLVM works out sin(x) with other code than libm's when it finds that x is constant, and turns sin and cos
 * into sincos, or pow into exp2. Each may change the last bit. What it finds depends on the entry point, and
 * a vertex must give the same bits through all of them. So these calls are marked as not built in, before the
 * bitcode is kept. The powers that programs expect to be cheap are made so by testing the exponent, constant
 * or not. */
#include "passes.h"

#include <math.h>

/* Without the f of their versions for float. */
static const char inexact[] =
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 "
    "log log2 log10 log1p pow cbrt erf erfc";

static LLVMAttributeRef flag(const char *name)
{
    return LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute(name), 0);
}

/* The name in libm of what a declaration stands for, if that is inexact; or NULL. */
static const char *name_in_libm(const ir_program *program, LLVMValueRef function)
{
    LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    const char *name = ir_name(function), *suffix = result == LLVMFloatType() ? "f" : "";
    if (!LLVMIsDeclaration(function) || (result != LLVMFloatType() && result != LLVMDoubleType()))
        return NULL;
    if (!ab_starts_with(name, "llvm."))
        return ab_is_among(name, strlen(name) - strlen(suffix), inexact) ? name : NULL;
    name += strlen("llvm.");
    const size_t length = strcspn(name, ".");
    return ab_is_among(name, length, inexact)
               ? ab_arena_format(program->arena, "%.*s%s", (int)length, name, suffix)
               : NULL;
}

/* NULL if the program has something else of that name. */
static LLVMValueRef declare(const ir_program *program, const char *name, LLVMTypeRef type)
{
    static const char *const properties[] = {"nobuiltin", "nounwind", "willreturn", "memory"};
    LLVMValueRef function = LLVMGetNamedFunction(program->module, name);
    if (!function && !LLVMGetNamedGlobal(program->module, name))
        function = LLVMAddFunction(program->module, name, type);
    if (!function || !LLVMIsDeclaration(function) || LLVMGlobalGetValueType(function) != type)
        return NULL;
    for (size_t i = 0; i < AB_COUNT_OF(properties); i++) /* 0 is no memory at all */
        LLVMAddAttributeAtIndex(function, IR_WHOLE_FUNCTION, flag(properties[i]));
    return function;
}

static void return_if(LLVMBuilderRef builder, LLVMValueRef condition, LLVMValueRef result)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder));
    LLVMBasicBlockRef then = LLVMAppendBasicBlock(function, ""),
                      otherwise = LLVMAppendBasicBlock(function, "");
    LLVMBuildCondBr(builder, condition, then, otherwise);
    LLVMPositionBuilderAtEnd(builder, then);
    LLVMBuildRet(builder, result);
    LLVMPositionBuilderAtEnd(builder, otherwise);
}

static LLVMValueRef equals(LLVMBuilderRef builder, LLVMValueRef value, double number)
{
    return LLVMBuildFCmp(builder, LLVMRealOEQ, value, LLVMConstReal(LLVMTypeOf(value), number), "");
}

/* pow, but with the correctly rounded result for the exponents 1, 2, -1 and 0.5. */
static LLVMValueRef define_power(const ir_program *program, LLVMValueRef general)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(general), real = LLVMGetReturnType(type);
    LLVMValueRef power = LLVMAddFunction(program->module, "abele_power", type), x = LLVMGetParam(power, 0),
                 y = LLVMGetParam(power, 1);
    LLVMSetLinkage(power, LLVMInternalLinkage);
    LLVMAddAttributeAtIndex(power, IR_WHOLE_FUNCTION, flag("alwaysinline"));
    LLVMBuilderRef builder = LLVMCreateBuilder();
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlock(power, ""));
    return_if(builder, equals(builder, y, 1), x);
    return_if(builder, equals(builder, y, 2), LLVMBuildFMul(builder, x, x, ""));
    return_if(builder, equals(builder, y, -1), LLVMBuildFDiv(builder, LLVMConstReal(real, 1), x, ""));

    /* Unlike sqrt, pow drops the signs of zero and of infinity. */
    LLVMValueRef base = LLVMBuildSelect(builder, equals(builder, x, -INFINITY), LLVMConstReal(real, INFINITY),
                                        LLVMBuildFAdd(builder, x, LLVMConstNull(real), ""), "");
    return_if(builder, equals(builder, y, 0.5), ir_build_intrinsic(builder, "llvm.sqrt", 1, &real, 1, &base));
    LLVMBuildRet(builder, LLVMBuildCall2(builder, type, general, (LLVMValueRef[]){x, y}, 2, ""));
    LLVMDisposeBuilder(builder);
    return power;
}

void ir_pin_maths(const ir_program *program)
{
    /* All calls are listed first, so that those which define_power adds are left alone. */
    ir_values calls = {0};
    IR_EACH_FUNCTION (function, program->module)
        if (name_in_libm(program, function))
            IR_EACH_USE (use, function)
                if (ir_callee(LLVMGetUser(use)) == function)
                    AB_APPEND(program->arena, &calls, LLVMGetUser(use));

    LLVMValueRef old = NULL, pinned = NULL;
    for (size_t i = 0; i < calls.count; i++) {
        if (ir_callee(calls.items[i]) != old) {
            old = ir_callee(calls.items[i]);
            const char *name = name_in_libm(program, old);
            pinned = declare(program, name, LLVMGlobalGetValueType(old));
            if (pinned && ab_is_listed(name, "pow powf") && LLVMCountParams(pinned) == 2)
                pinned = define_power(program, pinned);
        }
        if (pinned)
            LLVMSetOperand(calls.items[i], ir_operand_count(calls.items[i]) - 1, pinned);
    }
}
