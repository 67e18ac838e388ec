/* The loads and stores that a block needs because a worker has only eight floating-point registers.
 *
 * The block's values pass through them in order, and the one that is wanted last gives way (Belady's rule). A
 * load waits until its first use, and like a constant or a value from elsewhere, it can be fetched again
 * without a store. A loop of one block is measured in its steady state. */
#include "worker.h"

enum { REGISTERS = 8 };

typedef struct reference {
    LLVMValueRef value;
    unsigned registers;
    enum { USE, RESULT, FETCH } kind; /* a fetch is a use whose miss is paid for already */
    size_t next;                      /* the next use of this value, or SIZE_MAX */
} reference;

typedef AB_ARRAY(reference) references;

static bool is_splat(LLVMValueRef value)
{
    if (LLVMIsAShuffleVectorInst(value))
        return LLVMGetMaskValue(value, 0) == LLVMGetMaskValue(value, LLVMGetNumMaskElements(value) - 1);
    return LLVMIsAConstantDataVector(value) &&
           LLVMGetAggregateElement(value, 0) == LLVMGetAggregateElement(value, 1);
}

/* 0 for what needs none: zero has a register of its own. An operand may be one number for all lanes. */
static unsigned registers_for(const ir_program *program, LLVMValueRef value)
{
    if (!worker_is_floating(LLVMTypeOf(value)) || LLVMIsUndef(value) || LLVMIsNull(value))
        return 0;
    const size_t words = ab_divide_up(ir_bytes(program, LLVMTypeOf(value)), WORKER_WORD_BYTES);
    return is_splat(value) ? 1 : (unsigned)AB_MIN(words, REGISTERS / 2);
}

static LLVMValueRef holder_of(LLVMValueRef value)
{
    return LLVMIsAExtractElementInst(value) ? LLVMGetOperand(value, 0) : value;
}

/* `seen` has the values that some earlier reference has brought. */
static void list_references(const ir_program *program, LLVMBasicBlockRef block, ab_table *seen,
                            references *all)
{
    ab_table fetched = {0};
    IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(block), LLVMGetNextInstruction) {
        if (LLVMIsAExtractElementInst(instruction))
            continue;
        for (unsigned i = 0; i < ir_operand_count(instruction) && !LLVMIsAPHINode(instruction); i++) {
            LLVMValueRef value = holder_of(LLVMGetOperand(instruction, i));
            const unsigned registers = registers_for(program, value);
            if (registers == 0)
                continue;
            const bool is_own = LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == block;
            const bool is_paid = is_own ? LLVMIsALoadInst(value) && ir_visit(&fetched, value)
                                        : ir_visit(seen, value) && !LLVMIsAConstant(value);
            AB_PUSH(all, (reference){value, registers, is_paid ? FETCH : USE, SIZE_MAX});
        }
        if (!LLVMIsALoadInst(instruction) && registers_for(program, instruction))
            AB_PUSH(all, (reference){instruction, registers_for(program, instruction), RESULT, SIZE_MAX});
    }
    ab_table_free(&fetched);
}

static void link_uses(references *all)
{
    ab_table later = {0};
    for (size_t i = all->count; i-- > 0;) {
        size_t *next = ab_table_slot(&later, &all->items[i].value, sizeof(LLVMValueRef));
        all->items[i].next = *next;
        *next = all->items[i].kind == USE ? i : SIZE_MAX;
    }
    ab_table_free(&later);
}

typedef struct register_file {
    reference held[REGISTERS];
    size_t count;
    unsigned used;
} register_file;

static reference take_out(register_file *file, size_t index)
{
    const reference taken = file->held[index];
    file->held[index] = file->held[--file->count];
    file->used -= taken.registers;
    return taken;
}

/* Returns the loads and stores that the reference adds. */
static unsigned refer(register_file *file, reference wanted)
{
    unsigned added = wanted.kind == USE;
    for (size_t i = 0; i < file->count; i++)
        if (file->held[i].value == wanted.value) {
            wanted.kind = take_out(file, i).kind;
            added = 0;
        }
    while (file->used + wanted.registers > REGISTERS) {
        size_t last = 0;
        for (size_t i = 1; i < file->count; i++)
            last = file->held[i].next > file->held[last].next ? i : last;
        const reference evicted = take_out(file, last);
        added += evicted.kind == RESULT && evicted.next != SIZE_MAX;
    }
    file->held[file->count++] = wanted;
    file->used += wanted.registers;
    return added;
}

unsigned worker_count_spills(const ir_program *program, const ir_node *node)
{
    references all = {0};
    ab_table seen = {0};
    const size_t rounds = node->latch == node ? 3 : 1;
    for (size_t round = 0; round < rounds; round++)
        list_references(program, node->block, &seen, &all);
    link_uses(&all);

    register_file file = {0};
    unsigned spills = 0;
    for (size_t i = 0; i < all.count; i++) {
        const unsigned added = refer(&file, all.items[i]);
        spills += i * rounds / all.count == rounds / 2 ? added : 0;
    }
    ab_table_free(&seen);
    free(all.items);
    return spills;
}
