/* The control-flow graph of a function, with its loops. LLVM's C API has none. */
#ifndef AB_IR_LOOPS_H
#define AB_IR_LOOPS_H

#include "ir.h"

typedef AB_ARRAY(struct ir_node *) ir_nodes;

typedef struct ir_node {
    LLVMBasicBlockRef block;
    size_t index;                      /* in `nodes` */
    ir_nodes predecessors, successors; /* but for edges back */
    struct ir_node *loop;              /* the header of the innermost loop that holds it, or NULL */
    struct ir_node *outer, *latch;     /* of a header: that of the loop round it, and the end of its own */
    bool is_open;                      /* the search is within it */
} ir_node;

typedef struct ir_graph {
    ir_nodes nodes;    /* the blocks that can be reached, with the entry first */
    ir_nodes finished; /* the same, each after all its successors */
    ab_table indices;
} ir_graph;

/* Loops are right if the function is in LLVM's simplified form, with one entry and one edge back for each. */
ir_graph ir_graph_of(ab_arena *arena, LLVMValueRef function);

/* NULL if the block cannot be reached. */
ir_node *ir_node_of(const ir_graph *graph, LLVMBasicBlockRef block);

/* Whether the loop with this header holds the node, at any depth. A NULL node is in no loop. */
bool ir_is_within(const ir_node *node, const ir_node *header);

#endif
