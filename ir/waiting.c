/* Workers that wait for each other.
 *
 * A worker can see another's store in a loop only by a *poll*: a volatile or atomic read, or any read beside
 * a barrier, as the compiler takes all others out of the loop. So a MultiVertex may wait if a poll decides a
 * branch that leads back to it. Its entry point then runs the workers as coroutines, which change at the
 * polls. */
#include "passes.h"

static bool is_barrier(LLVMValueRef instruction)
{
    return LLVMIsAFenceInst(instruction) ||
           (ir_is_call(instruction) && LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)));
}

static bool reads_shared_memory(LLVMValueRef instruction)
{
    return (LLVMIsALoadInst(instruction) || LLVMIsAAtomicRMWInst(instruction) ||
            LLVMIsAAtomicCmpXchgInst(instruction)) &&
           !LLVMIsAAllocaInst(ir_base(LLVMGetOperand(instruction, 0)));
}

static bool is_poll(LLVMValueRef instruction)
{
    return reads_shared_memory(instruction) &&
           (!LLVMIsALoadInst(instruction) || LLVMGetVolatile(instruction) ||
            LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic);
}

static bool has_polls(const ir_reach *reach)
{
    for (size_t i = 0; i < reach->count; i++)
        if (LLVMIsAFunction(reach->items[i].global))
            IR_EACH_INSTRUCTION (instruction, reach->items[i].global)
                if (is_poll(instruction) || is_barrier(instruction))
                    return true;
    return false;
}

/* Whether control can go from the end of one instruction's block to the start of another's. */
static bool leads_to(LLVMValueRef from, LLVMValueRef to)
{
    AB_ARRAY(LLVMBasicBlockRef) waiting = {0};
    ab_table seen = {0};
    AB_PUSH(&waiting, LLVMGetInstructionParent(from));
    bool is_found = false;
    while (waiting.count && !is_found) {
        LLVMValueRef end = LLVMGetBasicBlockTerminator(waiting.items[--waiting.count]);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++) {
            is_found |= LLVMGetSuccessor(end, i) == LLVMGetInstructionParent(to);
            if (ir_visit(&seen, LLVMGetSuccessor(end, i)))
                AB_PUSH(&waiting, LLVMGetSuccessor(end, i));
        }
    }
    ab_table_free(&seen);
    free(waiting.items);
    return is_found;
}

/* Whether the value flows, perhaps through locals, to a branch after which it can be read again. */
static bool decides_loop(LLVMValueRef read)
{
    ir_values waiting = {0};
    ab_table seen = {0};
    AB_PUSH(&waiting, read);
    bool decides = false;
    while (waiting.count && !decides) {
        LLVMValueRef value = waiting.items[--waiting.count];
        IR_EACH_USE (use, value) {
            LLVMValueRef user = LLVMGetUser(use);
            if (LLVMIsAStoreInst(user))
                user = LLVMIsAAllocaInst(ir_base(LLVMGetOperand(user, 1)));
            if (!user || !ir_visit(&seen, user))
                continue;
            decides |= (LLVMIsABranchInst(user) || LLVMIsASwitchInst(user)) && leads_to(user, read);
            AB_PUSH(&waiting, user);
        }
    }
    ab_table_free(&seen);
    free(waiting.items);
    return decides;
}

static bool reaches(const ir_reach *reach, LLVMValueRef function)
{
    for (size_t i = 0; i < reach->count; i++)
        if (reach->items[i].global == function)
            return true;
    return false;
}

/* `constant` is a pointer to memory that no worker changes, or NULL. */
static bool function_waits(const ir_program *program, LLVMValueRef function, LLVMValueRef constant)
{
    bool has_barrier_in_loop = false;
    IR_EACH_INSTRUCTION (instruction, function)
        has_barrier_in_loop |= is_barrier(instruction) && leads_to(instruction, instruction);
    IR_EACH_INSTRUCTION (instruction, function) {
        LLVMValueRef callee = ir_callee(instruction);
        if (callee && !LLVMIsDeclaration(callee)) {
            const ir_reach called = ir_reach_from(program, callee);
            if (has_polls(&called) && (leads_to(instruction, instruction) || reaches(&called, function)))
                return true;
        } else if (ir_is_call(instruction) && !callee && !is_barrier(instruction)) {
            if (leads_to(instruction, instruction)) /* the pointer may lead to any of the type's polls */
                return true;
        } else if (is_poll(instruction) || (has_barrier_in_loop && reads_shared_memory(instruction) &&
                                            ir_base(LLVMGetOperand(instruction, 0)) != constant)) {
            if (decides_loop(instruction))
                return true;
        }
    }
    return false;
}

bool ir_may_wait(const ir_program *program, const ab_codelet_type *type, const ir_reach *reach)
{
    if (!has_polls(reach))
        return false;
    LLVMValueRef constant = type->has_mutable_state ? NULL : LLVMGetParam(reach->items[0].global, 0);
    for (size_t i = 0; i < reach->count; i++)
        if (LLVMIsAFunction(reach->items[i].global) &&
            function_waits(program, reach->items[i].global, constant))
            return true;
    return false;
}

void ir_insert_polls(const ir_program *program, const ir_reach *reach)
{
    for (size_t i = 0; i < reach->count; i++) {
        LLVMValueRef function = LLVMIsAFunction(reach->items[i].global);
        if (!function || ab_same(ir_name(function), "abele_poll"))
            continue;
        IR_EACH_INSTRUCTION (instruction, function) {
            LLVMValueRef before = LLVMGetPreviousInstruction(instruction);
            if ((is_poll(instruction) || is_barrier(instruction)) &&
                !(before && ir_calls(before, "abele_poll")))
                ir_insert_call(program, instruction, "abele_poll", 0, NULL);
        }
    }
}
