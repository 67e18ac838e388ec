/* The integer arithmetic that an innermost loop does not pay for.
 *
 * A worker's access adds a base, an offset and a constant. So addresses that move by the same step share one
 * offset, which is all that advances, and each needs only a register for its base. A base that is accessed
 * once advances by itself. A loop whose count is known on entry needs no comparison, and if it is one block
 * and surely short, the hardware repeats it for nothing.
 *
 * To see which addresses have a step or a base in common, each is worked out with arbitrary numbers for what
 * it depends on. */
#include "worker.h"

enum { MAX_DEPTH = 16, BASE_REGISTERS = 7, REPEAT_COUNT_BITS = 16 };

typedef struct loop {
    const ir_graph *graph;
    const ir_node *header;
} loop;

/* A value at three trials: with all that it depends on zero, at the first iteration, and at the second. */
typedef struct trials {
    uint64_t constant, first, second;
} trials;

static bool is_inside(const loop *self, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) &&
           ir_is_within(ir_node_of(self->graph, LLVMGetInstructionParent(value)), self->header);
}

static uint64_t arbitrary(LLVMValueRef value)
{
    const uint64_t mixed = (uintptr_t)value * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
}

static bool evaluate(const loop *self, LLVMValueRef value, unsigned depth, trials *result);

/* A phi of the header to which each iteration adds the same. */
static bool evaluate_induction(const loop *self, LLVMValueRef phi, trials *result)
{
    if (LLVMGetInstructionParent(phi) != self->header->block || LLVMCountIncoming(phi) != 2)
        return false;
    LLVMValueRef next = LLVMGetIncomingValue(phi, LLVMGetIncomingBlock(phi, 1) == self->header->latch->block);
    if (!LLVMIsAInstruction(next) || ir_operand_count(next) != 2 || LLVMGetOperand(next, 0) != phi ||
        is_inside(self, LLVMGetOperand(next, 1)) ||
        !(LLVMIsAGetElementPtrInst(next) || LLVMGetInstructionOpcode(next) == LLVMAdd))
        return false;
    trials step;
    evaluate(self, LLVMGetOperand(next, 1), 0, &step);
    *result = (trials){0, arbitrary(phi), arbitrary(phi) + step.first};
    return true;
}

static trials add(trials a, trials b, uint64_t factor)
{
    return (trials){a.constant + factor * b.constant, a.first + factor * b.first,
                    a.second + factor * b.second};
}

static bool evaluate_address(const loop *self, LLVMValueRef address, unsigned depth, trials *result)
{
    LLVMTargetDataRef layout =
        LLVMGetModuleDataLayout(LLVMGetGlobalParent(LLVMGetBasicBlockParent(self->header->block)));
    ir_address_walk walk = ir_address_begin(layout, address);
    if (!evaluate(self, LLVMGetOperand(address, 0), depth, result))
        return false;
    for (trials index; ir_address_next(&walk); *result = add(*result, index, walk.scale))
        if (!evaluate(self, walk.index, depth, &index))
            return false;
    return true;
}

static bool evaluate_operation(const loop *self, LLVMValueRef value, unsigned depth, trials *result)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    trials a, b;
    if (opcode == LLVMGetElementPtr)
        return evaluate_address(self, value, depth, result);
    if (opcode == LLVMZExt || opcode == LLVMSExt || opcode == LLVMTrunc)
        return evaluate(self, LLVMGetOperand(value, 0), depth, result);
    if (!LLVMIsABinaryOperator(value) || !evaluate(self, LLVMGetOperand(value, 0), depth, &a) ||
        !evaluate(self, LLVMGetOperand(value, 1), depth, &b))
        return false;
    const bool is_by_constant = LLVMIsAConstantInt(LLVMGetOperand(value, 1));
    if (opcode == LLVMAdd || opcode == LLVMSub || (opcode == LLVMOr && LLVMGetIsDisjoint(value)))
        *result = add(a, b, opcode == LLVMSub ? UINT64_MAX : 1);
    else if (opcode == LLVMShl && is_by_constant)
        *result = add((trials){0}, a, (uint64_t)1 << b.constant % 64);
    else if (opcode == LLVMMul && (a.first == a.second || b.first == b.second))
        *result = (trials){a.constant * b.constant, a.first * b.first, a.second * b.second};
    else if (opcode == LLVMAnd && is_by_constant && (uint32_t)b.constant >= UINT32_MAX - 7)
        *result = a; /* the host's wrapping of an index to 32 bits */
    else
        return false;
    return true;
}

/* False unless the value changes by the same at each iteration. */
static bool evaluate(const loop *self, LLVMValueRef value, unsigned depth, trials *result)
{
    if (LLVMIsAConstantInt(value) && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64) {
        const uint64_t number = (uint64_t)LLVMConstIntGetSExtValue(value);
        *result = (trials){number, number, number};
        return true;
    }
    if (LLVMIsAPHINode(value) && is_inside(self, value))
        return evaluate_induction(self, value, result);
    if (LLVMIsAInstruction(value) && depth < MAX_DEPTH && evaluate_operation(self, value, depth + 1, result))
        return true;
    *result = (trials){0, arbitrary(value), arbitrary(value)};
    return !is_inside(self, value);
}

static bool is_surely_short(LLVMValueRef bound)
{
    if (LLVMIsAConstantInt(bound))
        return LLVMGetIntTypeWidth(LLVMTypeOf(bound)) <= 64 &&
               LLVMConstIntGetZExtValue(bound) >> REPEAT_COUNT_BITS == 0;
    LLVMTypeRef type = LLVMTypeOf(LLVMIsAZExtInst(bound) ? LLVMGetOperand(bound, 0) : bound);
    return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= REPEAT_COUNT_BITS;
}

static void free_the_test(const loop *self, ab_table *free)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(self->header->latch->block);
    LLVMValueRef test = LLVMIsABranchInst(branch) && LLVMIsConditional(branch)
                            ? LLVMIsAICmpInst(LLVMGetCondition(branch))
                            : NULL;
    trials counter;
    if (!test || is_inside(self, LLVMGetOperand(test, 1)) ||
        !evaluate(self, LLVMGetOperand(test, 0), 0, &counter))
        return;
    ir_visit(free, test);
    if (self->header->latch == self->header && is_surely_short(LLVMGetOperand(test, 1)))
        ir_visit(free, branch);
}

typedef struct streams {
    ab_table bases, steps;
    unsigned base_count, step_count;
} streams;

/* Notes a value that is used for more than to make other addresses. */
static void note_stream(streams *self, trials value, bool is_accessed)
{
    const uint64_t base = value.first - value.constant, step = value.second - value.first;
    size_t *of_base = ab_table_slot(&self->bases, &base, sizeof base);
    const bool is_first = *of_base == AB_ABSENT;
    *of_base = 0;
    self->base_count += is_first;
    if (step == 0 || (is_first && is_accessed))
        return;
    size_t *of_step = ab_table_slot(&self->steps, &step, sizeof step);
    self->step_count += *of_step == AB_ABSENT;
    *of_step = 0;
}

static void note_operands(const loop *self, LLVMValueRef instruction, streams *found)
{
    for (unsigned i = 0; i < ir_operand_count(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        trials value;
        if (LLVMIsAInstruction(operand) && ir_bits_of(operand) && evaluate(self, operand, 0, &value))
            note_stream(found, value,
                        LLVMIsALoadInst(instruction) || (LLVMIsAStoreInst(instruction) && i == 1));
    }
}

worker_addressing worker_address_loop(const worker_function *function, const ir_node *header)
{
    const loop self = {&function->graph, header};
    worker_addressing result = {0};
    streams found = {0};
    free_the_test(&self, &result.free);
    for (size_t n = 0; n < function->graph.nodes.count; n++) {
        const ir_node *node = function->graph.nodes.items[n];
        if (node->loop != header)
            continue;
        IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(node->block), LLVMGetNextInstruction) {
            if (evaluate(&self, instruction, 0, &(trials){0}))
                ir_visit(&result.free, instruction);
            if (ab_table_get(&result.free, &instruction, sizeof instruction) == AB_ABSENT &&
                !LLVMIsAPHINode(instruction))
                note_operands(&self, instruction, &found);
        }
    }
    result.overheads = found.step_count + found.base_count - AB_MIN(found.base_count, BASE_REGISTERS);
    ab_table_free(&found.steps);
    ab_table_free(&found.bases);
    return result;
}
