/* Joins the sources' modules into one.
 *
 * An alternative is a second build of a source, with __IPU__ defined. It keeps its own version of each
 * function that the program has already. It shares the mutable variables that start alike in both, so that a
 * tile has one of each, which is constructed once. For the others, see effects.c. */
#include "passes.h"
#include "rivals.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

/* A bool function that ends without a `return`, as compute() often does, gives true. clang returns whatever
 * is in the local that it keeps for the result, which is the only kind of one bit that it returns. */
static void default_to_true(LLVMValueRef function)
{
    IR_EACH_INSTRUCTION (instruction, function) {
        LLVMValueRef load = LLVMIsAReturnInst(instruction) && ir_operand_count(instruction)
                                ? LLVMIsALoadInst(LLVMGetOperand(instruction, 0))
                                : NULL;
        LLVMValueRef result = load ? LLVMIsAAllocaInst(LLVMGetOperand(load, 0)) : NULL;
        if (!result || LLVMGetAllocatedType(result) != LLVMInt1Type())
            continue;
        LLVMValueRef start = result;
        while (LLVMIsAAllocaInst(start))
            start = LLVMGetNextInstruction(start);
        LLVMBuilderRef builder = LLVMCreateBuilder();
        LLVMPositionBuilderBefore(builder, start);
        LLVMBuildStore(builder, LLVMConstAllOnes(LLVMInt1Type()), result);
        LLVMDisposeBuilder(builder);
    }
}

static LLVMModuleRef parse(ab_bytes bitcode)
{
    LLVMModuleRef module;
    if (LLVMParseBitcode2(LLVMCreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "codelet", false),
                          &module))
        ir_fail("the bitcode is damaged");

    /* What no vertex reaches is of no use, whatever its attributes say. */
    IR_EACH_VARIABLE (variable, module)
        if (ab_is_listed(ir_name(variable), "llvm.used llvm.compiler.used"))
            LLVMDeleteGlobal(variable);
    IR_EACH_FUNCTION (function, module)
        default_to_true(function);
    return module;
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
                ir_bytes(program, LLVMGlobalGetValueType(first)) &&
            ir_is_same_constant(LLVMGetInitializer(own), LLVMGetInitializer(first))) {
            LLVMSetInitializer(own, NULL);
            LLVMSetLinkage(own, LLVMExternalLinkage);
            if (ir_is_local(first))
                LLVMSetLinkage(first, LLVMExternalLinkage);
        } else if (is_mutable(own) && is_mutable(first)) {
            LLVMMetadataRef name =
                LLVMMDStringInContext2(LLVMGetGlobalContext(), ir_name(own), strlen(ir_name(own)));
            LLVMMetadataRef node = LLVMMDNodeInContext2(LLVMGetGlobalContext(), &name, 1);
            LLVMGlobalSetMetadata(own, ir_twin_kind(), node);
            LLVMGlobalSetMetadata(first, ir_twin_kind(), node);
        }
    }
}

/* Empties a constructor of an alternative, unless it has to do with a variable that is not shared. */
static void skip_if_repeated(const ir_program *program, LLVMValueRef constructor)
{
    const ir_reach reach = ir_reach_from(program, constructor);
    for (size_t i = 0; i < reach.count; i++)
        if (is_mutable(reach.items[i].global) && !LLVMIsDeclaration(reach.items[i].global) &&
            LLVMGetLinkage(reach.items[i].global) != LLVMPrivateLinkage) /* as a sanitizer's records are */
            return;
    LLVMBuilderRef builder = LLVMCreateBuilder();
    LLVMPositionBuilderAtEnd(builder, LLVMInsertBasicBlock(LLVMGetFirstBasicBlock(constructor), ""));
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
}

/* clang gives each variable a function, and lists one that calls them all beside the source's own. */
static void skip_repeated_constructors(const ir_program *program, LLVMModuleRef alternative)
{
    IR_EACH_FUNCTION (function, alternative)
        if (ab_starts_with(ir_name(function), "__cxx_global_var_init"))
            skip_if_repeated(program, function);
    LLVMValueRef list = LLVMGetNamedGlobal(alternative, "llvm.global_ctors");
    for (unsigned i = 0; list && i < ir_operand_count(LLVMGetInitializer(list)); i++) {
        LLVMValueRef function = LLVMGetOperand(LLVMGetOperand(LLVMGetInitializer(list), i), 1);
        if (find_definition(program->module, ir_name(function)))
            skip_if_repeated(program, function);
    }
}

/* While the modules are joined, a static's name begins with its source's number and this. */
#define SOURCE_MARK "#"

static LLVMModuleRef parse_marking_statics(const ir_program *program, ab_bytes bitcode, size_t source)
{
    LLVMModuleRef module = parse(bitcode);
    IR_EACH_VARIABLE (variable, module)
        if (LLVMGetLinkage(variable) == LLVMInternalLinkage && is_mutable(variable)) {
            const char *name =
                ab_arena_format(program->arena, "%zu" SOURCE_MARK "%s", source, ir_name(variable));
            LLVMSetValueName2(variable, name, strlen(name));
        }
    return module;
}

static void unmark_statics(const ir_program *program)
{
    IR_EACH_VARIABLE (variable, program->module) {
        const char *mark = strstr(ir_name(variable), SOURCE_MARK);
        if (mark) {
            ir_make_internal(variable);
            LLVMSetValueName2(variable, ab_arena_strdup(program->arena, mark + 1), strlen(mark + 1));
        }
    }
}

void ir_link(ir_program *program, ab_ir_task *task)
{
    program->module = parse_marking_statics(program, task->inputs.items[0], 0);
    for (size_t i = 1; i < task->inputs.count; i++) {
        LLVMModuleRef next = parse_marking_statics(program, task->inputs.items[i], i);
        if (task->exports.count == 0)
            ir_warn_of_rivals(program, next, task);
        LLVMLinkModules2(program->module, next);
    }
    for (size_t i = 0; i < task->alternatives.count; i++) {
        if (task->alternatives.items[i].size == 0)
            continue;
        LLVMModuleRef alternative = parse_marking_statics(program, task->alternatives.items[i], i);
        settle_clashes(program, alternative);
        skip_repeated_constructors(program, alternative);
        LLVMLinkModules2(program->module, alternative);
    }
    unmark_statics(program);
}

ab_symbols ir_symbols(const ir_program *program)
{
    ab_symbols symbols = {0};
    const ir_values globals = ir_globals(program);
    for (size_t i = 0; i < globals.count; i++) {
        LLVMValueRef global = globals.items[i];
        const char *name = ab_arena_strdup(program->arena, ir_name(global));
        if (ir_is_local(global) || ab_is_listed(name, "llvm.* abele_*"))
            continue;
        const bool is_defined = !LLVMIsDeclaration(global);
        AB_APPEND(program->arena, is_defined ? &symbols.defined : &symbols.undefined, name);
        if (is_defined && is_mutable(global) && LLVMGetLinkage(global) != LLVMExternalLinkage)
            AB_APPEND(program->arena, &symbols.shared, name);
    }
    return symbols;
}
