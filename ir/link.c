/* Joins the sources' modules into one.
 *
 * An alternative is a second build of a source, with __IPU__ defined. It keeps its own version of each
 * function that the program has already, but shares its mutable variables, so that a tile has one of each. */
#include "passes.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

static LLVMModuleRef parse(ab_bytes bitcode)
{
    LLVMModuleRef module;
    if (LLVMParseBitcode2(LLVMCreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "codelet", false),
                          &module))
        ir_fail("what the compiler made is not bitcode");

    /* What no vertex reaches is of no use, whatever its attributes say. */
    IR_EACH_VARIABLE (variable, module)
        if (ab_is_listed(ir_name(variable), "llvm.used llvm.compiler.used"))
            LLVMDeleteGlobal(variable);
    return module;
}

static bool is_local(LLVMValueRef global)
{
    return LLVMGetLinkage(global) == LLVMInternalLinkage || LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

static bool is_mutable(LLVMValueRef global)
{
    return LLVMIsAGlobalVariable(global) && !LLVMIsGlobalConstant(global);
}

static LLVMValueRef find_definition(LLVMModuleRef module, const char *name)
{
    LLVMValueRef found = LLVMGetNamedFunction(module, name);
    found = found ? found : LLVMGetNamedGlobal(module, name);
    found = found ? found : LLVMGetNamedGlobalAlias(module, name, strlen(name));
    return found && !LLVMIsDeclaration(found) ? found : NULL;
}

static void settle_clashes(const ir_program *program, LLVMModuleRef alternative)
{
    const ir_values globals = ir_globals(&(ir_program){.arena = program->arena, .module = alternative});
    for (size_t i = 0; i < globals.count; i++) {
        LLVMValueRef own = globals.items[i], first = find_definition(program->module, ir_name(own));
        if (!first || LLVMIsDeclaration(own) || ab_starts_with(ir_name(own), "llvm."))
            continue;
        ir_make_internal(own);
        if (is_mutable(own) && is_mutable(first) &&
            ir_bytes(program, LLVMGlobalGetValueType(own)) ==
                ir_bytes(program, LLVMGlobalGetValueType(first))) {
            LLVMSetInitializer(own, NULL);
            LLVMSetLinkage(own, LLVMExternalLinkage);
            if (is_local(first))
                LLVMSetLinkage(first, LLVMExternalLinkage);
        }
    }
}

void ir_link(ir_program *program, const ab_ir_task *task)
{
    program->module = parse(task->inputs.items[0]);
    for (size_t i = 1; i < task->inputs.count; i++)
        LLVMLinkModules2(program->module, parse(task->inputs.items[i]));
    for (size_t i = 0; i < task->alternatives.count; i++) {
        LLVMModuleRef alternative = parse(task->alternatives.items[i]);
        settle_clashes(program, alternative);
        LLVMLinkModules2(program->module, alternative);
    }
}

ab_symbols ir_symbols(const ir_program *program)
{
    ab_symbols symbols = {0};
    const ir_values globals = ir_globals(program);
    for (size_t i = 0; i < globals.count; i++) {
        LLVMValueRef global = globals.items[i];
        const char *name = ab_arena_strdup(program->arena, ir_name(global));
        if (is_local(global) || ab_is_listed(name, "llvm.* abele_*"))
            continue;
        const bool is_defined = !LLVMIsDeclaration(global);
        AB_APPEND(program->arena, is_defined ? &symbols.defined : &symbols.undefined, name);
        if (is_defined && is_mutable(global) && LLVMGetLinkage(global) != LLVMExternalLinkage)
            AB_APPEND(program->arena, &symbols.shared, name);
    }
    return symbols;
}
