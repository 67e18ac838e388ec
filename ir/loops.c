#include "loops.h"

static ir_node *visit(ab_arena *arena, ir_graph *self, LLVMBasicBlockRef block)
{
    size_t *index = ab_table_slot(&self->indices, &block, sizeof block);
    if (*index != AB_ABSENT)
        return self->nodes.items[*index];
    ir_node *own = AB_ARENA_NEW(arena, ir_node, 1);
    *own = (ir_node){.block = block, .index = *index = self->nodes.count, .is_open = true};
    AB_APPEND(arena, &self->nodes, own);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
        ir_node *next = visit(arena, self, LLVMGetSuccessor(branch, i));
        if (next->is_open) {
            next->latch = own;
        } else {
            AB_APPEND(arena, &own->successors, next);
            AB_APPEND(arena, &next->predecessors, own);
        }
    }
    own->is_open = false;
    AB_APPEND(arena, &self->finished, own);
    return own;
}

/* Gives a loop all that leads to `member`. The loops within it have been found already. */
static void claim(ir_node *header, ir_node *member)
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

ir_graph ir_graph_of(ab_arena *arena, LLVMValueRef function)
{
    ir_graph self = {0};
    visit(arena, &self, LLVMGetEntryBasicBlock(function));
    for (size_t i = 0; i < self.finished.count; i++) {
        ir_node *header = self.finished.items[i];
        if (header->latch) {
            header->loop = header;
            claim(header, header->latch);
        }
    }
    return self;
}

ir_node *ir_node_of(const ir_graph *graph, LLVMBasicBlockRef block)
{
    const size_t index = ab_table_get(&graph->indices, &block, sizeof block);
    return index == AB_ABSENT ? NULL : graph->nodes.items[index];
}

bool ir_is_within(const ir_node *node, const ir_node *header)
{
    for (const ir_node *loop = node ? node->loop : NULL; loop; loop = loop->outer)
        if (loop == header)
            return true;
    return false;
}
