#include "ir.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void ir_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    _exit(1);
}

const char *ir_name(LLVMValueRef value)
{
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name + (*name == '\1') : ""; /* that byte begins a name given with asm() */
}

const char *ir_readable_name(ab_arena *arena, LLVMValueRef value)
{
    char *(*demangle)(const char *, char *, size_t *, int *);
    *(void **)&demangle = dlsym(RTLD_DEFAULT, "__cxa_demangle"); /* LLVM has brought the C++ library */
    const char *name = ir_name(value);
    char *spelt = demangle && ab_starts_with(name, "_Z") ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    return spelt ? ab_arena_adopt(arena, spelt) : ab_arena_strdup(arena, name);
}

ir_values ir_globals(const ir_program *program)
{
    ir_values all = {0};
    IR_EACH_FUNCTION (function, program->module)
        AB_APPEND(program->arena, &all, function);
    IR_EACH_VARIABLE (variable, program->module)
        AB_APPEND(program->arena, &all, variable);
    IR_EACH (LLVMValueRef, alias, LLVMGetFirstGlobalAlias(program->module), LLVMGetNextGlobalAlias)
        AB_APPEND(program->arena, &all, alias);
    return all;
}

LLVMValueRef ir_function_of(const ir_program *program, const ab_codelet_type *type, const char *suffix)
{
    return LLVMGetNamedFunction(program->module, ab_type_symbol(program->arena, type, suffix));
}

bool ir_visit(ab_table *set, const void *value)
{
    size_t *slot = ab_table_slot(set, &value, sizeof value);
    const bool is_new = *slot == AB_ABSENT;
    *slot = 0;
    return is_new;
}

LLVMValueRef ir_incoming(LLVMValueRef phi, LLVMBasicBlockRef from)
{
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from)
        i++;
    return LLVMGetIncomingValue(phi, i);
}

bool ir_is_call(LLVMValueRef value)
{
    return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value);
}

LLVMValueRef ir_callee(LLVMValueRef value)
{
    return ir_is_call(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
}

bool ir_calls(LLVMValueRef value, const char *names)
{
    LLVMValueRef callee = ir_callee(value);
    return callee && ab_is_listed(ir_name(callee), names);
}

LLVMValueRef ir_base(LLVMValueRef pointer)
{
    while (LLVMIsAGetElementPtrInst(pointer) || ir_calls(pointer, "llvm.threadlocal.address*") ||
           (LLVMIsAConstantExpr(pointer) && LLVMGetConstOpcode(pointer) == LLVMGetElementPtr))
        pointer = LLVMGetOperand(pointer, 0);
    return pointer;
}

ir_address_walk ir_address_begin(LLVMTargetDataRef layout, LLVMValueRef address)
{
    return (ir_address_walk){
        .layout = layout, .address = address, .type = LLVMGetGEPSourceElementType(address)};
}

bool ir_address_next(ir_address_walk *walk)
{
    if (++walk->operand >= ir_operand_count(walk->address))
        return false;
    walk->index = LLVMGetOperand(walk->address, walk->operand);
    if (walk->operand > 1 && LLVMGetTypeKind(walk->type) == LLVMStructTypeKind) {
        const unsigned member = (unsigned)LLVMConstIntGetZExtValue(walk->index);
        walk->index = ir_i64(LLVMOffsetOfElement(walk->layout, walk->type, member));
        walk->scale = 1;
        walk->type = LLVMStructGetTypeAtIndex(walk->type, member);
    } else {
        walk->type = walk->operand > 1 ? LLVMGetElementType(walk->type) : walk->type;
        walk->scale = LLVMABISizeOfType(walk->layout, walk->type);
    }
    return true;
}

unsigned ir_bits_of(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    const unsigned bits = LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0;
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind ? 64 : bits <= 64 ? bits : 0;
}

size_t ir_bytes(const ir_program *program, LLVMTypeRef type)
{
    return LLVMStoreSizeOfType(LLVMGetModuleDataLayout(program->module), type);
}

unsigned ir_attribute(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

LLVMValueRef ir_insert_call(const ir_program *program, LLVMValueRef before, const char *name, size_t count,
                            const LLVMValueRef *arguments)
{
    LLVMValueRef callee = LLVMGetNamedFunction(program->module, name);
    if (!callee)
        ir_fail("the codelet headers do not define %s", name);
    LLVMBuilderRef builder = LLVMCreateBuilder();
    LLVMPositionBuilderBefore(builder, before);
    /* A function with debug information may have no call that lacks it. */
    LLVMMetadataRef scope = LLVMGetSubprogram(LLVMGetBasicBlockParent(LLVMGetInstructionParent(before)));
    if (scope && !LLVMGetCurrentDebugLocation2(builder))
        LLVMSetCurrentDebugLocation2(
            builder, LLVMDIBuilderCreateDebugLocation(LLVMGetGlobalContext(), 0, 0, scope, NULL));
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee,
                                       (LLVMValueRef *)arguments, (unsigned)count, "");
    LLVMDisposeBuilder(builder);
    return call;
}

LLVMValueRef ir_build_intrinsic(LLVMBuilderRef builder, const char *name, size_t overload_count,
                                const LLVMTypeRef *overloads, size_t count, const LLVMValueRef *arguments)
{
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)),
                                                      (LLVMTypeRef *)overloads, overload_count);
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, (LLVMValueRef *)arguments,
                          (unsigned)count, "");
}

bool ir_is_hook(LLVMValueRef function)
{
    return ab_starts_with(ir_name(function), "abele_hook") || strstr(ir_name(function), "abele_read_cycles");
}

void ir_make_internal(LLVMValueRef global)
{
    if (LLVMIsDeclaration(global) || ab_starts_with(ir_name(global), "llvm."))
        return;
    /* The body of an extern template, say, is a copy that may be used in place of the library's. */
    if (LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage && !LLVMIsAFunction(global))
        return;
    LLVMSetLinkage(global, LLVMInternalLinkage);
    if (!LLVMIsAGlobalAlias(global))
        LLVMSetComdat(global, NULL);
}

static void run(const ir_program *program, const char *passes, bool unrolls)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetSLPVectorization(options, true);
    LLVMPassBuilderOptionsSetLoopUnrolling(options, unrolls);
    LLVMErrorRef error = LLVMRunPasses(program->module, passes, program->machine, options);
    if (error)
        ir_fail("LLVM cannot run '%s': %s", passes, LLVMGetErrorMessage(error));
    LLVMDisposePassBuilderOptions(options);
}

void ir_run(const ir_program *program, const char *passes)
{
    run(program, passes, true);
}

void ir_run_keeping_loops(const ir_program *program, const char *passes)
{
    run(program, passes, false);
}

void ir_remove_sanitizers(const ir_program *program)
{
    bool any = false;
    IR_EACH_FUNCTION (function, program->module)
        if (ab_is_listed(ir_name(function), AB_SANITIZER_SYMBOLS))
            IR_EACH_USE (use, function)
                if (LLVMIsACallInst(LLVMGetUser(use)) && !LLVMGetFirstUse(LLVMGetUser(use))) {
                    LLVMInstructionEraseFromParent(LLVMGetUser(use));
                    any = true;
                }
    if (any)
        ir_run(program, "function(simplifycfg,adce)");
}

void ir_simplify(const ir_program *program)
{
    IR_EACH_FUNCTION (function, program->module)
        if (!ir_is_hook(function)) {
            LLVMRemoveEnumAttributeAtIndex(function, IR_WHOLE_FUNCTION, ir_attribute("optnone"));
            LLVMRemoveEnumAttributeAtIndex(function, IR_WHOLE_FUNCTION, ir_attribute("noinline"));
        }
    ir_run(program, "globaldce,inferattrs,cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce,"
                    "function(lower-constant-intrinsics,instsimplify,simplifycfg,adce)");
}
