/* Puts the blocks of a function in the order in which a gang visits them.
 *
 * In: a function with two-way branches and one return, in LLVM's simplified loop form: each loop has one
 * entry and one edge back. Out: `blocks`, in which every other edge leads forward, each loop is a range that
 * ends with its latch, and the return comes last. Nothing is changed. */
#include "../loops.h"
#include "lanes.h"

/* The latest that is ready, so that what a block dominates follows it. */
static ir_node *take_next(ir_nodes *ready, const ir_node *loop)
{
    size_t chosen = ready->count - 1;
    for (size_t i = 0; i < ready->count; i++) {
        const ir_node *candidate = ready->items[i];
        if ((candidate->latch ? candidate->outer : candidate->loop) == loop &&
            !LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(candidate->block)))
            chosen = i;
    }
    ir_node *next = ready->items[chosen];
    memmove(ready->items + chosen, ready->items + chosen + 1,
            (--ready->count - chosen) * sizeof *ready->items);
    return next;
}

/* Returns the place in the order of each node. */
static size_t *number_nodes(ab_arena *arena, const ir_nodes *nodes)
{
    size_t *numbers = AB_ARENA_NEW(arena, size_t, nodes->count);
    size_t *placed = AB_ARENA_NEW(arena, size_t, nodes->count); /* of each one's predecessors */
    ir_nodes ready = {0};
    AB_APPEND(arena, &ready, nodes->items[0]);
    const ir_node *loop = NULL;
    for (size_t number = 0; ready.count; number++) {
        ir_node *next = take_next(&ready, loop);
        numbers[next->index] = number;
        loop = next->loop && next->loop->latch == next ? next->loop->outer : next->loop;
        for (size_t i = next->successors.count; i-- > 0;) {
            ir_node *successor = next->successors.items[i];
            if (++placed[successor->index] == successor->predecessors.count)
                AB_APPEND(arena, &ready, successor);
        }
    }
    return numbers;
}

static size_t number_or_absent(const size_t *numbers, const ir_node *member)
{
    return member ? numbers[member->index] : AB_ABSENT;
}

void lanes_find_order(lanes_function *self)
{
    ir_graph found = ir_graph_of(self->arena, self->function);
    ab_table_free(&found.indices);
    const size_t *numbers = number_nodes(self->arena, &found.nodes);

    self->block_count = found.nodes.count;
    self->blocks = AB_ARENA_NEW(self->arena, lanes_block, self->block_count);
    for (size_t i = 0; i < found.nodes.count; i++) {
        const ir_node *own = found.nodes.items[i];
        *ab_table_slot(&self->numbers, &own->block, sizeof own->block) = numbers[i];
        self->blocks[numbers[i]] = (lanes_block){.scalar = own->block,
                                                 .loop = number_or_absent(numbers, own->loop),
                                                 .outer = number_or_absent(numbers, own->outer),
                                                 .latch = number_or_absent(numbers, own->latch)};
    }
    for (lanes_block *block = self->blocks; block < self->blocks + self->block_count; block++) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->scalar);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++)
            if (i == 0 || LLVMGetSuccessor(branch, i) != LLVMGetSuccessor(branch, 0))
                block->successors[block->successor_count++] =
                    lanes_number_of(self, LLVMGetSuccessor(branch, i));
        const double share = lanes_expected_share(branch);
        if (block->successor_count == 2 && (share < 0.02 || share > 0.98))
            self->blocks[block->successors[share > 0.5]].is_rare = true;
    }
}

size_t lanes_number_of(const lanes_function *self, LLVMBasicBlockRef block)
{
    return ab_table_get(&self->numbers, &block, sizeof block);
}

bool lanes_is_innermost(const lanes_function *self, size_t header)
{
    for (size_t b = header; b <= self->blocks[header].latch; b++)
        if (self->blocks[b].loop != header)
            return false;
    return true;
}

LLVMValueRef lanes_carried(const lanes_function *self, LLVMValueRef phi, bool is_from_latch)
{
    LLVMBasicBlockRef latch = self->blocks[self->blocks[lanes_home_of(self, phi)].latch].scalar;
    unsigned i = 0;
    while ((LLVMGetIncomingBlock(phi, i) == latch) != is_from_latch)
        i++;
    return LLVMGetIncomingValue(phi, i);
}

bool lanes_is_induction(const lanes_function *self, LLVMValueRef value)
{
    if (!LLVMIsAPHINode(value) || self->blocks[lanes_home_of(self, value)].latch == AB_ABSENT)
        return false;
    LLVMValueRef next = lanes_carried(self, value, true);
    const LLVMOpcode step = LLVMIsAInstruction(next) ? LLVMGetInstructionOpcode(next) : LLVMUnreachable;
    return (step == LLVMAdd || step == LLVMSub || step == LLVMGetElementPtr) &&
           (LLVMGetOperand(next, 0) == value || (step == LLVMAdd && LLVMGetOperand(next, 1) == value));
}
