#include "rivals.h"

#include <llvm-c/DebugInfo.h>

bool ir_is_same_constant(LLVMValueRef a, LLVMValueRef b)
{
    if (a == b || (LLVMIsNull(a) && LLVMIsNull(b)) || (LLVMIsUndef(a) && LLVMIsUndef(b)) ||
        (LLVMIsAGlobalValue(a) && LLVMIsAGlobalValue(b)))
        return true;
    bool is_same = !LLVMIsAGlobalValue(a) && !LLVMIsAGlobalValue(b) && ir_operand_count(a) > 0 &&
                   ir_operand_count(a) == ir_operand_count(b);
    for (unsigned i = 0; is_same && i < ir_operand_count(a); i++)
        is_same = ir_is_same_constant(LLVMGetOperand(a, i), LLVMGetOperand(b, i));
    return is_same;
}

static bool is_same_code(ab_arena *arena, ab_table *seen, LLVMValueRef a, LLVMValueRef b);

/* A static belongs to its source, so what it holds is compared, and not its name. */
static bool is_same_operand(ab_arena *arena, ab_table *seen, LLVMValueRef a, LLVMValueRef b)
{
    if (LLVMGetValueKind(a) != LLVMGetValueKind(b))
        return false;
    if (!LLVMIsAGlobalValue(a))
        return !LLVMIsAConstant(a) || ir_is_same_constant(a, b);
    if (!ir_is_local(a) || !ir_is_local(b))
        return ab_same(ir_name(a), ir_name(b));
    if (LLVMIsAFunction(a))
        return is_same_code(arena, seen, a, b);
    return !LLVMIsAGlobalVariable(a) || LLVMGetLinkage(a) == LLVMPrivateLinkage /* it may be __FILE__ */ ||
           ir_is_same_constant(LLVMGetInitializer(a), LLVMGetInitializer(b));
}

/* What only some flags add is left out. */
static ir_values work_of(ab_arena *arena, LLVMValueRef function)
{
    ir_values work = {0};
    IR_EACH_INSTRUCTION (instruction, function)
        if (!ir_calls(instruction, "llvm.lifetime.* llvm.dbg.*"))
            AB_APPEND(arena, &work, instruction);
    return work;
}

/* The same operations and constants, in the same order. */
static bool is_same_code(ab_arena *arena, ab_table *seen, LLVMValueRef a, LLVMValueRef b)
{
    if (!ir_visit(seen, a))
        return true;
    const ir_values first = work_of(arena, a), second = work_of(arena, b);
    bool is_same = first.count == second.count;
    for (size_t i = 0; is_same && i < first.count; i++) {
        LLVMValueRef x = first.items[i], y = second.items[i];
        is_same = LLVMGetInstructionOpcode(x) == LLVMGetInstructionOpcode(y) &&
                  ir_operand_count(x) == ir_operand_count(y) &&
                  LLVMGetICmpPredicate(x) == LLVMGetICmpPredicate(y) &&
                  LLVMGetFCmpPredicate(x) == LLVMGetFCmpPredicate(y);
        for (unsigned o = 0; is_same && o < ir_operand_count(x); o++)
            is_same = is_same_operand(arena, seen, LLVMGetOperand(x, o), LLVMGetOperand(y, o));
    }
    return is_same;
}

static const char *place_of(ab_arena *arena, LLVMValueRef function)
{
    unsigned length = 0;
    const char *file = LLVMGetSubprogram(function) ? LLVMGetDebugLocFilename(function, &length) : NULL;
    return file ? ab_arena_format(arena, "%.*s:%u", (int)length, file, LLVMGetDebugLocLine(function)) : "";
}

void ir_warn_of_rivals(const ir_program *program, LLVMModuleRef next, ab_ir_task *task)
{
    ab_arena *arena = program->arena;
    IR_EACH_FUNCTION (second, next) {
        LLVMValueRef first = LLVMGetNamedFunction(program->module, ir_name(second));
        if (!first || LLVMIsDeclaration(first) || LLVMIsDeclaration(second) || ir_is_local(first) ||
            ir_is_local(second) || ab_starts_with(ir_name(first), "abele_"))
            continue;
        const char *kept = place_of(arena, first), *lost = place_of(arena, second);
        ab_table seen = {0};
        if (!ab_same(kept, lost) && !is_same_code(arena, &seen, first, second))
            task->warnings = ab_arena_format(
                arena, "%s%s: '%s' is ignored, as %s defines it otherwise; rename one, or its class\n",
                task->warnings ? task->warnings : "", lost, ir_readable_name(arena, second), kept);
        ab_table_free(&seen);
    }
}
