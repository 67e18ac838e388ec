/* Makes code for check mode, by putting a call to abele_codelet/hooks.h before each access to memory.
 *
 * clang has marked where each local without a value begins to exist. Those stay in memory, where the checker
 * sees their reads and writes, and all others are turned into values first. */
#include "passes.h"

#include "base/text.h"
#include "codelet/checked.h"

#include <llvm-c/DebugInfo.h>

/* On a load whose value the source computes with, rather than merely carries along. */
static const char use_mark[] = "abele.use";

/* The C library's functions that give a result through a pointer. */
static const struct {
    const char *names;
    unsigned argument, bytes;
} results[] = {{"modff frexp frexpf sincosf", 1, 4},
               {"modf sincos", 1, 8},
               {"sincosf remquo remquof", 2, 4},
               {"sincos", 2, 8}};

static unsigned metadata_kind(const char *name)
{
    return LLVMGetMDKindID(name, (unsigned)strlen(name));
}

static LLVMValueRef number(uint64_t value)
{
    return LLVMConstInt(LLVMInt64Type(), value, false);
}

/* The checker finds the line from the return address, so each call must keep its own. */
static void call_hook(const ir_program *program, LLVMValueRef before, const char *name, LLVMValueRef pointer,
                      LLVMValueRef bytes, LLVMValueRef detail)
{
    LLVMValueRef call =
        ir_insert_call(program, before, name, ABELE_LIST(LLVMValueRef, pointer, bytes, detail));
    LLVMSetTailCallKind(call, LLVMTailCallKindNoTail);
    LLVMAddCallSiteAttribute(call, IR_WHOLE_FUNCTION,
                             LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute("nomerge"), 0));
}

/* ---- Before simplifying ---- */

/* A struct that is passed in registers, and a vector or a word of bit-fields of which one part is set, are
 * loaded whole. */
static bool is_use(LLVMValueRef load)
{
    IR_EACH_USE (use, load) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAShuffleVectorInst(user) || ab_starts_with(ir_name(user), "bf.clear") ||
            (LLVMIsAInsertElementInst(user) && LLVMGetOperand(user, 0) == load))
            return false;
        for (unsigned i = 0; ir_is_call(user) && !ir_calls(user, "llvm.*") && i < LLVMGetNumArgOperands(user);
             i++)
            if (LLVMGetOperand(user, i) == load &&
                !LLVMGetCallSiteEnumAttribute(user, i + 1, ir_attribute("noundef")))
                return false;
    }
    return true;
}

/* `v[1] = x` comes as a load and a store of all of v, which would count as touching every lane. */
static void store_lane_alone(LLVMValueRef store)
{
    LLVMValueRef insertion = LLVMIsAInsertElementInst(LLVMGetOperand(store, 0)),
                 pointer = LLVMGetOperand(store, 1);
    LLVMValueRef load = insertion ? LLVMIsALoadInst(LLVMGetOperand(insertion, 0)) : NULL;
    if (!load || LLVMGetOperand(load, 0) != pointer || LLVMGetNextInstruction(load) != insertion ||
        LLVMGetNextInstruction(insertion) != store)
        return;
    LLVMBuilderRef builder = LLVMCreateBuilder();
    LLVMPositionBuilderBefore(builder, store);
    LLVMValueRef lane = LLVMGetOperand(insertion, 1), index = LLVMGetOperand(insertion, 2);
    LLVMSetOperand(store, 0, lane);
    LLVMSetOperand(store, 1, LLVMBuildGEP2(builder, LLVMTypeOf(lane), pointer, &index, 1, ""));
    LLVMDisposeBuilder(builder);
}

static bool holds_pointer(LLVMTypeRef type)
{
    const LLVMTypeKind kind = LLVMGetTypeKind(type);
    for (unsigned i = 0; kind == LLVMStructTypeKind && i < LLVMCountStructElementTypes(type); i++) {
        LLVMTypeRef member = LLVMStructGetTypeAtIndex(type, i);
        if (LLVMGetTypeKind(member) == LLVMPointerTypeKind || holds_pointer(member))
            return true;
    }
    return false;
}

static bool is_abeles_own(LLVMValueRef function)
{
    unsigned length = 0;
    const char *file = LLVMGetSubprogram(function) ? LLVMGetDebugLocFilename(function, &length) : NULL;
    return !file || (length > 0 && *file == '<');
}

static LLVMValueRef constant_text(const ir_program *program, const char *text)
{
    LLVMValueRef value = LLVMConstString(text, (unsigned)strlen(text), false);
    LLVMValueRef variable = LLVMAddGlobal(program->module, LLVMTypeOf(value), "");
    LLVMSetInitializer(variable, value);
    LLVMSetGlobalConstant(variable, true);
    LLVMSetLinkage(variable, LLVMPrivateLinkage);
    return variable;
}

/* `filling` is what -ftrivial-auto-var-init has made. A struct with a pointer is most often a row of a field,
 * whose every subscript would be slow to check. */
static void declare_unset(const ir_program *program, LLVMValueRef function, LLVMValueRef filling)
{
    const bool is_store = LLVMIsAStoreInst(filling);
    LLVMValueRef pointer = LLVMGetOperand(filling, is_store), local = LLVMIsAAllocaInst(ir_base(pointer));
    if (local && !is_abeles_own(function) && !holds_pointer(LLVMGetAllocatedType(local))) {
        call_hook(program, filling, "abele_hook_unset", pointer,
                  is_store ? number(ir_bytes(program, LLVMTypeOf(LLVMGetOperand(filling, 0))))
                           : LLVMGetOperand(filling, 2),
                  constant_text(program, ir_name(local)));
    }
    LLVMInstructionEraseFromParent(filling);
}

static bool is_filling(LLVMValueRef instruction)
{
    return LLVMGetMetadata(instruction, metadata_kind("annotation")) &&
           (LLVMIsAStoreInst(instruction) || ir_calls(instruction, "llvm.memset.*"));
}

/* The checker names a variable by its symbol. One with a guard is made once, by whichever worker is first. */
static void name_variables(const ir_program *program)
{
    IR_EACH_VARIABLE (variable, program->module) {
        const char *symbol = ir_name(variable);
        if (LLVMGetLinkage(variable) != LLVMInternalLinkage || LLVMIsGlobalConstant(variable) ||
            ab_is_listed(symbol, "abele_* _ZGV*"))
            continue;
        const bool has_guard =
            ab_starts_with(symbol, "_Z") &&
            LLVMGetNamedGlobal(program->module, ab_arena_format(program->arena, "_ZGV%s", symbol + 2));
        const char *name = ir_readable_name(program->arena, variable);
        for (const char *at = name; *at; at++)
            if (*at == ':' || (*at == '.' && (at[1] < '0' || at[1] > '9')))
                name = at + 1;
        name = ab_arena_format(program->arena, "%s%s.", has_guard ? "" : AB_VARIABLE_PREFIX, name);
        LLVMSetValueName2(variable, name, strlen(name));
    }
}

/* ---- After it ---- */

static void hook_access(const ir_program *program, LLVMValueRef before, LLVMValueRef pointer,
                        LLVMValueRef bytes, ab_access_kind kind)
{
    LLVMValueRef base = ir_base(pointer);
    if (LLVMIsAGlobalVariable(base) && (LLVMIsGlobalConstant(base) || LLVMIsThreadLocal(base)))
        return;
    const bool is_local = LLVMIsAAllocaInst(base);
    if (is_local && kind == AB_ACCESS_COPY)
        return;
    const uint64_t size = LLVMIsAConstantInt(bytes) ? LLVMConstIntGetZExtValue(bytes) : 0;
    const bool is_sized = size > 0 && size <= 16 && (size & (size - 1)) == 0;
    const ab_phrase name =
        is_local && kind == AB_ACCESS_USE ? ab_phrase_of("abele_hook_local")
        : is_sized && !is_local
            ? ab_phrase_of("abele_hook_%s%u", kind == AB_ACCESS_WRITE ? "write" : "read", (unsigned)size)
            : ab_phrase_of("abele_hook_range");
    call_hook(program, before, name.text, pointer, bytes, number(kind));
}

static void hook_call(const ir_program *program, LLVMValueRef call)
{
    const bool copies = ir_calls(call, "llvm.memcpy.* llvm.memmove.* memcpy memmove");
    if (copies)
        hook_access(program, call, LLVMGetOperand(call, 1), LLVMGetOperand(call, 2), AB_ACCESS_COPY);
    if (copies || ir_calls(call, "llvm.memset.* memset"))
        hook_access(program, call, LLVMGetOperand(call, 0), LLVMGetOperand(call, 2), AB_ACCESS_WRITE);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMAttributeRef copy = LLVMGetCallSiteEnumAttribute(call, i + 1, ir_attribute("byval"));
        if (copy)
            hook_access(program, call, LLVMGetOperand(call, i),
                        number(ir_bytes(program, LLVMGetTypeAttributeValue(copy))), AB_ACCESS_COPY);
    }
    for (size_t i = 0; i < AB_COUNT_OF(results); i++)
        if (ir_calls(call, results[i].names) && LLVMIsDeclaration(ir_callee(call)))
            hook_access(program, call, LLVMGetOperand(call, results[i].argument), number(results[i].bytes),
                        AB_ACCESS_WRITE);
}

/* Atomic operations are done, but not checked. */
static void hook_instruction(const ir_program *program, LLVMValueRef instruction)
{
    const bool is_load = LLVMIsALoadInst(instruction);
    if (ir_is_call(instruction))
        hook_call(program, instruction);
    else if ((is_load || LLVMIsAStoreInst(instruction)) &&
             LLVMGetOrdering(instruction) == LLVMAtomicOrderingNotAtomic)
        hook_access(
            program, instruction, LLVMGetOperand(instruction, !is_load),
            number(ir_bytes(program, LLVMTypeOf(is_load ? instruction : LLVMGetOperand(instruction, 0)))),
            !is_load                                                ? AB_ACCESS_WRITE
            : LLVMGetMetadata(instruction, metadata_kind(use_mark)) ? AB_ACCESS_USE
                                                                    : AB_ACCESS_COPY);
}

void ir_instrument(const ir_program *program)
{
    LLVMValueRef mark =
        LLVMMetadataAsValue(LLVMGetGlobalContext(), LLVMMDNodeInContext2(LLVMGetGlobalContext(), NULL, 0));
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH_INSTRUCTION (instruction, function)
            if (is_filling(instruction))
                declare_unset(program, function, instruction);
            else if (LLVMIsAStoreInst(instruction))
                store_lane_alone(instruction);
            else if (LLVMIsALoadInst(instruction) && is_use(instruction))
                LLVMSetMetadata(instruction, metadata_kind(use_mark), mark);
    name_variables(program);
    ir_simplify(program);
    IR_EACH_FUNCTION (function, program->module)
        if (!ir_is_hook(function))
            IR_EACH_INSTRUCTION (instruction, function)
                hook_instruction(program, instruction);
}
