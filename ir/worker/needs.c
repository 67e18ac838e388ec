/* Finds the values that decide how often each block runs, which are all that the outline has. A loop of one
 * block whose count is known on entry is counted at once, so that following an outline takes far less time
 * than the code would. */
#include "../affine.h"
#include "worker.h"

bool worker_needs(const worker_program *self, LLVMValueRef value)
{
    return ab_table_get(&self->needed, &value, sizeof value) != AB_ABSENT;
}

static void need(worker_program *self, LLVMValueRef wanted)
{
    ir_values waiting = {0};
    for (AB_PUSH(&waiting, wanted); waiting.count;) {
        LLVMValueRef value = waiting.items[--waiting.count];
        if (!ir_bits_of(value) || LLVMIsAConstant(value) || !ir_visit(&self->needed, value))
            continue;
        if (LLVMIsAArgument(value)) {
            LLVMValueRef function = LLVMGetParamParent(value);
            IR_EACH_USE (use, function)
                for (unsigned i = 0; ir_callee(LLVMGetUser(use)) == function && i < LLVMCountParams(function);
                     i++)
                    if (LLVMGetParam(function, i) == value && i < LLVMGetNumArgOperands(LLVMGetUser(use)))
                        AB_PUSH(&waiting, LLVMGetOperand(LLVMGetUser(use), i));
        } else if (worker_callee(self, value) != AB_ABSENT) {
            IR_EACH_INSTRUCTION (instruction, ir_callee(value))
                if (LLVMIsAReturnInst(instruction) && ir_operand_count(instruction))
                    AB_PUSH(&waiting, LLVMGetOperand(instruction, 0));
        } else if (LLVMIsAInstruction(value)) {
            for (unsigned i = 0; i < ir_operand_count(value); i++)
                AB_PUSH(&waiting, LLVMGetOperand(value, i));
        }
    }
    free(waiting.items);
}

LLVMValueRef worker_condition_of(LLVMValueRef instruction)
{
    if (LLVMIsASwitchInst(instruction))
        return LLVMGetOperand(instruction, 0);
    return LLVMIsABranchInst(instruction) && LLVMIsConditional(instruction) ? LLVMGetCondition(instruction)
                                                                            : NULL;
}

void worker_find_needs(worker_program *self, const worker_function *function)
{
    IR_EACH_INSTRUCTION (instruction, function->function) {
        if (worker_condition_of(instruction))
            need(self, worker_condition_of(instruction));
        if (worker_bulk_site(self, instruction) != AB_ABSENT)
            need(self, LLVMGetOperand(instruction, WORKER_LENGTH_OPERAND));
    }
}

static bool matters_outside(const worker_program *self, LLVMValueRef instruction)
{
    if (worker_callee(self, instruction) != AB_ABSENT || worker_bulk_site(self, instruction) != AB_ABSENT)
        return true;
    IR_EACH_USE (use, instruction)
        if (worker_needs(self, instruction) &&
            LLVMGetInstructionParent(LLVMGetUser(use)) != LLVMGetInstructionParent(instruction))
            return true;
    return false;
}

worker_shortcut worker_find_shortcut(worker_program *self, const ir_node *node)
{
    ir_loop loop;
    if (node->latch != node || !ir_loop_open(node->block, &loop))
        return (worker_shortcut){0};
    IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(node->block), LLVMGetNextInstruction)
        if (matters_outside(self, instruction))
            return (worker_shortcut){0};
    worker_shortcut found = {.preheader = loop.preheader, .exit = loop.exit};
    LLVMBuilderRef builder = LLVMCreateBuilder();
    LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(loop.preheader));
    found.count = ir_loop_build_count(&loop, builder, &found.is_valid);
    LLVMDisposeBuilder(builder);
    need(self, found.count);
    need(self, found.is_valid);
    return found;
}
