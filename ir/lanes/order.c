/* Finds the loops of a function, and puts its blocks in the order in which a gang visits them.
 *
 * In: a function with two-way branches and one return, in LLVM's simplified loop form: each loop has one
 * entry and one edge back. Out: `blocks`, in which every other edge leads forward, each loop is a range that
 * ends with its latch, and the return comes last. Nothing is changed. */
#include "lanes.h"

typedef AB_ARRAY(struct node *) node_list;

typedef struct node {
    LLVMBasicBlockRef block;
    node_list predecessors, successors; /* but for edges back */
    struct node *loop, *outer, *latch;
    bool is_open;    /* the search is within it */
    size_t unplaced; /* predecessors */
    size_t number;
} node;

typedef struct search {
    ab_arena *arena;
    ab_table numbers;
    node_list nodes, finished;
} search;

static node *visit(search *self, LLVMBasicBlockRef block)
{
    size_t *number = ab_table_slot(&self->numbers, &block, sizeof block);
    if (*number != AB_ABSENT)
        return self->nodes.items[*number];
    node *own = AB_ARENA_NEW(self->arena, node, 1);
    *own = (node){.block = block, .is_open = true};
    *number = self->nodes.count;
    AB_APPEND(self->arena, &self->nodes, own);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
        node *next = visit(self, LLVMGetSuccessor(branch, i));
        if (next->is_open) {
            next->latch = own;
        } else {
            AB_APPEND(self->arena, &own->successors, next);
            AB_APPEND(self->arena, &next->predecessors, own);
            next->unplaced++;
        }
    }
    own->is_open = false;
    AB_APPEND(self->arena, &self->finished, own);
    return own;
}

/* Gives a loop all that leads to `member`. The loops within it have been found already. */
static void claim(node *header, node *member)
{
    if (member->loop) {
        for (member = member->loop; member->outer;)
            member = member->outer;
        if (member == header)
            return;
        member->outer = header;
    } else {
        member->loop = header;
    }
    for (size_t i = 0; i < member->predecessors.count; i++)
        claim(header, member->predecessors.items[i]);
}

/* The latest that is ready, so that what a block dominates follows it. */
static node *take_next(node_list *ready, const node *loop)
{
    size_t chosen = ready->count - 1;
    for (size_t i = 0; i < ready->count; i++) {
        const node *candidate = ready->items[i];
        if ((candidate->latch ? candidate->outer : candidate->loop) == loop &&
            !LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(candidate->block)))
            chosen = i;
    }
    node *next = ready->items[chosen];
    memmove(ready->items + chosen, ready->items + chosen + 1,
            (--ready->count - chosen) * sizeof *ready->items);
    return next;
}

static void number_nodes(ab_arena *arena, node *entry)
{
    node_list ready = {0};
    AB_APPEND(arena, &ready, entry);
    const node *loop = NULL;
    for (size_t number = 0; ready.count; number++) {
        node *next = take_next(&ready, loop);
        next->number = number;
        loop = next->loop && next->loop->latch == next ? next->loop->outer : next->loop;
        for (size_t i = next->successors.count; i-- > 0;)
            if (--next->successors.items[i]->unplaced == 0)
                AB_APPEND(arena, &ready, next->successors.items[i]);
    }
}

static size_t number_or_absent(const node *member)
{
    return member ? member->number : AB_ABSENT;
}

void lanes_find_order(lanes_function *self)
{
    search found = {.arena = self->arena};
    node *entry = visit(&found, LLVMGetEntryBasicBlock(self->function));
    ab_table_free(&found.numbers);
    for (size_t i = 0; i < found.finished.count; i++) {
        node *header = found.finished.items[i];
        if (header->latch) {
            header->loop = header;
            claim(header, header->latch);
        }
    }
    number_nodes(self->arena, entry);

    self->block_count = found.nodes.count;
    self->blocks = AB_ARENA_NEW(self->arena, lanes_block, self->block_count);
    for (size_t i = 0; i < found.nodes.count; i++) {
        const node *own = found.nodes.items[i];
        *ab_table_slot(&self->numbers, &own->block, sizeof own->block) = own->number;
        self->blocks[own->number] = (lanes_block){.scalar = own->block,
                                                  .loop = number_or_absent(own->loop),
                                                  .outer = number_or_absent(own->outer),
                                                  .latch = number_or_absent(own->latch)};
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

LLVMValueRef lanes_incoming(LLVMValueRef phi, LLVMBasicBlockRef from)
{
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from)
        i++;
    return LLVMGetIncomingValue(phi, i);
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
