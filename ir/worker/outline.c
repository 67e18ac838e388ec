/* Writes each function's outline: its branches, and the integers and addresses that they depend on.
 *
 * A branch that data decides is guessed to go the costlier way. */
#include "worker.h"

enum { UNKNOWN = 0, ASSUMED_ITERATIONS = 8 };

typedef struct writer {
    worker_program *program;
    const worker_function *function;
    ab_outline_function *out;
    ab_table slots;
    uint32_t *starts; /* for each node: its first instruction */
    double *weights;  /* for each node: of the costliest way from it to the end */
} writer;

/* ---- Values ---- */

static uint32_t emit(writer *self, ab_outline_instruction instruction)
{
    AB_APPEND(self->program->arena, &self->out->instructions, instruction);
    return instruction.to;
}

static uint32_t fresh_slot(writer *self)
{
    return self->out->slot_count++;
}

/* A value's own slot; or with `is_shadow`, that in which a phi is given its next value, or a loop keeps its
 * state. */
static uint32_t own_slot(writer *self, const void *owner, bool is_shadow)
{
    const uintptr_t key = (uintptr_t)owner + is_shadow;
    size_t *slot = ab_table_slot(&self->slots, &key, sizeof key);
    return (uint32_t)(*slot = *slot == AB_ABSENT ? fresh_slot(self) : *slot);
}

static uint32_t constant(writer *self, uint64_t number)
{
    return emit(self, (ab_outline_instruction){AB_OUTLINE_CONSTANT, 64, fresh_slot(self), .number = number});
}

static uint32_t slot_of(writer *self, LLVMValueRef value)
{
    if (ir_bits_of(value) && (LLVMIsAConstantInt(value) || LLVMIsAConstantPointerNull(value)))
        return constant(self, LLVMIsAConstantInt(value) ? LLVMConstIntGetZExtValue(value) : 0);
    return worker_needs(self->program, value) ? own_slot(self, value, false) : UNKNOWN;
}

static uint32_t operate(writer *self, ab_outline_kind kind, unsigned bits, uint32_t a, uint32_t b,
                        unsigned width)
{
    return emit(self, (ab_outline_instruction){kind, bits, fresh_slot(self), a, b, .number = width});
}

static uint32_t select_between(writer *self, uint32_t condition, uint32_t a, uint32_t b)
{
    return emit(self, (ab_outline_instruction){AB_OUTLINE_SELECT, 64, fresh_slot(self), condition, a, b, 0});
}

static void move(writer *self, uint32_t to, uint32_t from, unsigned bits)
{
    emit(self, (ab_outline_instruction){AB_OUTLINE_MOVE, bits, to, from, .number = 0});
}

static uint32_t compare(writer *self, LLVMIntPredicate predicate, uint32_t a, uint32_t b, unsigned width)
{
    const bool is_signed = predicate >= LLVMIntSGT;
    if (is_signed)
        predicate -= LLVMIntSGT - LLVMIntUGT;
    const bool is_swapped = predicate == LLVMIntUGT || predicate == LLVMIntULE;
    const ab_outline_kind kind = predicate <= LLVMIntNE ? AB_OUTLINE_EQUAL
                                 : is_signed            ? AB_OUTLINE_LESS_SIGNED
                                                        : AB_OUTLINE_LESS;
    const uint32_t result = operate(self, kind, 1, is_swapped ? b : a, is_swapped ? a : b, width);
    return predicate == LLVMIntNE || predicate == LLVMIntUGE || predicate == LLVMIntULE
               ? operate(self, AB_OUTLINE_XOR, 1, result, constant(self, 1), 1)
               : result;
}

static uint32_t write_address(writer *self, LLVMValueRef address)
{
    ir_address_walk walk = ir_address_begin(LLVMGetModuleDataLayout(self->program->program->module), address);
    uint32_t sum = slot_of(self, LLVMGetOperand(address, 0));
    while (ir_address_next(&walk)) {
        const uint32_t index = operate(self, AB_OUTLINE_EXTEND, 64, slot_of(self, walk.index), UNKNOWN,
                                       AB_MAX(ir_bits_of(walk.index), 1));
        sum = operate(self, AB_OUTLINE_ADD, 64, sum,
                      operate(self, AB_OUTLINE_MULTIPLY, 64, index, constant(self, walk.scale), 64), 64);
    }
    return sum;
}

static uint32_t write_intrinsic(writer *self, LLVMValueRef call, uint32_t a, uint32_t b)
{
    static const struct {
        const char *name;
        LLVMIntPredicate takes_first;
    } extremes[] = {{"llvm.umin.*", LLVMIntULT},
                    {"llvm.umax.*", LLVMIntUGT},
                    {"llvm.smin.*", LLVMIntSLT},
                    {"llvm.smax.*", LLVMIntSGT}};
    const unsigned bits = ir_bits_of(call);
    for (size_t i = 0; i < AB_COUNT_OF(extremes); i++)
        if (ir_calls(call, extremes[i].name))
            return select_between(self, compare(self, extremes[i].takes_first, a, b, bits), a, b);
    const bool is_absolute = ir_calls(call, "llvm.abs.*");
    if (!is_absolute && !ir_calls(call, "llvm.usub.sat.*"))
        return UNKNOWN;
    const uint32_t zero = constant(self, 0);
    const uint32_t difference =
        operate(self, AB_OUTLINE_SUBTRACT, bits, is_absolute ? zero : a, is_absolute ? a : b, bits);
    return is_absolute ? select_between(self, compare(self, LLVMIntSLT, a, zero, bits), difference, a)
                       : select_between(self, compare(self, LLVMIntULT, a, b, bits), zero, difference);
}

/* The outline has no stores, so it cannot tell what such an address holds, in this run or the next. */
static bool is_stored_to(LLVMValueRef address)
{
    IR_EACH_USE (use, address)
        if (LLVMIsAStoreInst(LLVMGetUser(use)) && LLVMGetOperand(LLVMGetUser(use), 1) == address)
            return true;
    return false;
}

static uint32_t write_value(writer *self, LLVMValueRef value)
{
    static const ab_outline_kind binary[] = {[LLVMAdd] = AB_OUTLINE_ADD,
                                             [LLVMSub] = AB_OUTLINE_SUBTRACT,
                                             [LLVMMul] = AB_OUTLINE_MULTIPLY,
                                             [LLVMUDiv] = AB_OUTLINE_DIVIDE,
                                             [LLVMSDiv] = AB_OUTLINE_DIVIDE_SIGNED,
                                             [LLVMURem] = AB_OUTLINE_REMAINDER,
                                             [LLVMSRem] = AB_OUTLINE_REMAINDER_SIGNED,
                                             [LLVMShl] = AB_OUTLINE_SHIFT_LEFT,
                                             [LLVMLShr] = AB_OUTLINE_SHIFT_RIGHT,
                                             [LLVMAShr] = AB_OUTLINE_SHIFT_RIGHT_SIGNED,
                                             [LLVMAnd] = AB_OUTLINE_AND,
                                             [LLVMOr] = AB_OUTLINE_OR,
                                             [LLVMXor] = AB_OUTLINE_XOR};
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode == LLVMPHI)
        return own_slot(self, value, true);
    if (opcode == LLVMGetElementPtr)
        return write_address(self, value);
    uint32_t operands[3] = {UNKNOWN};
    for (unsigned i = 0; i < AB_MIN(ir_operand_count(value), AB_COUNT_OF(operands)); i++)
        operands[i] = slot_of(self, LLVMGetOperand(value, i));
    const unsigned bits = ir_bits_of(value);
    const unsigned width = ir_operand_count(value) ? AB_MAX(ir_bits_of(LLVMGetOperand(value, 0)), 1) : 1;
    switch (opcode) {
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMFreeze:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
        return operands[0];
    case LLVMSExt:
        return operate(self, AB_OUTLINE_EXTEND, bits, operands[0], UNKNOWN, width);
    case LLVMLoad:
        return LLVMGetVolatile(value) || is_stored_to(LLVMGetOperand(value, 0))
                   ? UNKNOWN
                   : operate(self, AB_OUTLINE_LOAD, bits, operands[0], UNKNOWN, 0);
    case LLVMICmp:
        return compare(self, LLVMGetICmpPredicate(value), operands[0], operands[1], width);
    case LLVMSelect:
        return select_between(self, operands[0], operands[1], operands[2]);
    case LLVMCall:
        return write_intrinsic(self, value, operands[0], operands[1]);
    default:
        return opcode < AB_COUNT_OF(binary) && binary[opcode]
                   ? operate(self, binary[opcode], bits, operands[0], operands[1], width)
                   : UNKNOWN;
    }
}

static void write_call(writer *self, LLVMValueRef call, size_t callee)
{
    const uint32_t count = AB_MIN(LLVMGetNumArgOperands(call), LLVMCountParams(ir_callee(call)));
    const uint32_t first = self->out->slot_count;
    self->out->slot_count += count;
    for (uint32_t i = 0; i < count; i++)
        move(self, first + i, slot_of(self, LLVMGetOperand(call, i)), 64);
    emit(self, (ab_outline_instruction){AB_OUTLINE_CALL, 64, own_slot(self, call, false), first, count,
                                        .number = callee});
}

/* ---- Control. Until all blocks are written, a target is a node's index. ---- */

static uint32_t index_of(const writer *self, LLVMBasicBlockRef block)
{
    return (uint32_t)ir_node_of(&self->function->graph, block)->index;
}

static void give_to_phis(writer *self, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi))
        for (unsigned i = 0; worker_needs(self->program, phi) && i < LLVMCountIncoming(phi); i++)
            if (LLVMGetIncomingBlock(phi, i) == from)
                move(self, own_slot(self, phi, true), slot_of(self, LLVMGetIncomingValue(phi, i)), 64);
}

/* The target of a branch that goes on to the instruction after it. */
static const uint32_t onward = UINT32_MAX;

/* Makes the count a guess, since the code may go where the outline does not. */
static void write_doubt(writer *self, uint32_t target)
{
    emit(self, (ab_outline_instruction){AB_OUTLINE_BRANCH, .a = UNKNOWN, target, onward, false});
}

static void write_switch(writer *self, LLVMValueRef branch)
{
    unsigned costliest = 0;
    for (unsigned i = 1; i < LLVMGetNumSuccessors(branch); i++)
        if (self->weights[index_of(self, LLVMGetSuccessor(branch, i))] >
            self->weights[index_of(self, LLVMGetSuccessor(branch, costliest))])
            costliest = i;
    const uint32_t value = slot_of(self, worker_condition_of(branch));
    for (unsigned i = 1; i < LLVMGetNumSuccessors(branch); i++) {
        const uint32_t matches =
            compare(self, LLVMIntEQ, value, slot_of(self, LLVMGetOperand(branch, 2 * i)), 64);
        emit(self,
             (ab_outline_instruction){AB_OUTLINE_BRANCH, .a = matches,
                                      index_of(self, LLVMGetSuccessor(branch, i)), onward, i == costliest});
    }
    emit(self, (ab_outline_instruction){AB_OUTLINE_JUMP, .b = index_of(self, LLVMGetSuccessor(branch, 0))});
}

static void write_branch(writer *self, const ir_node *node, LLVMValueRef branch)
{
    const ir_graph *graph = &self->function->graph;
    const ir_node *yes = ir_node_of(graph, LLVMGetSuccessor(branch, 0)),
                  *no = ir_node_of(graph, LLVMGetSuccessor(branch, 1));
    const bool stays = ir_is_within(yes, node->loop), is_test = stays != ir_is_within(no, node->loop);
    const uint32_t condition = slot_of(self, worker_condition_of(branch));
    emit(self,
         (ab_outline_instruction){is_test ? AB_OUTLINE_TEST : AB_OUTLINE_BRANCH, 0,
                                  is_test ? own_slot(self, node->loop, true) : UNKNOWN, condition,
                                  (uint32_t)yes->index, (uint32_t)no->index,
                                  is_test ? stays : self->weights[yes->index] >= self->weights[no->index]});
}

static void write_shortcut(writer *self, const ir_node *loop, const worker_shortcut *way)
{
    const uint32_t is_valid = slot_of(self, way->is_valid);
    emit(self,
         (ab_outline_instruction){AB_OUTLINE_BRANCH, .a = is_valid, onward, (uint32_t)loop->index, false});
    const uint32_t count = slot_of(self, way->count);
    emit(self, (ab_outline_instruction){AB_OUTLINE_COUNT, .a = count,
                                        .number = self->function->first_site + loop->index});
    give_to_phis(self, loop->block, way->exit);
    emit(self, (ab_outline_instruction){AB_OUTLINE_JUMP, .b = index_of(self, way->exit)});
}

static void write_end(writer *self, const ir_node *node, const worker_shortcut *shortcuts)
{
    LLVMValueRef end = LLVMGetBasicBlockTerminator(node->block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++)
        give_to_phis(self, node->block, LLVMGetSuccessor(end, i));
    if (LLVMGetNumSuccessors(end) == 0) {
        const uint32_t result = ir_operand_count(end) ? slot_of(self, LLVMGetOperand(end, 0)) : UNKNOWN;
        emit(self, (ab_outline_instruction){AB_OUTLINE_RETURN, .a = result});
        return;
    }
    const uint32_t next = index_of(self, LLVMGetSuccessor(end, 0));
    for (unsigned i = 1; LLVMIsAIndirectBrInst(end) && i < LLVMGetNumSuccessors(end); i++)
        write_doubt(self, index_of(self, LLVMGetSuccessor(end, i)));
    if (LLVMIsASwitchInst(end))
        write_switch(self, end);
    else if (worker_condition_of(end))
        write_branch(self, node, end);
    else if (shortcuts[next].preheader == node->block)
        write_shortcut(self, self->function->graph.nodes.items[next], &shortcuts[next]);
    else
        emit(self, (ab_outline_instruction){AB_OUTLINE_JUMP, .b = next});
}

static void write_block(writer *self, const ir_node *node, const worker_shortcut *shortcuts)
{
    self->starts[node->index] = (uint32_t)self->out->instructions.count;
    emit(self,
         (ab_outline_instruction){AB_OUTLINE_VISIT, .number = self->function->first_site + node->index});
    IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(node->block), LLVMGetNextInstruction) {
        const size_t callee = worker_callee(self->program, instruction);
        const size_t bulk = worker_bulk_site(self->program, instruction);
        if (callee != AB_ABSENT) {
            write_call(self, instruction, callee);
        } else if (ir_is_call(instruction) && !ir_callee(instruction) &&
                   !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction))) {
            write_doubt(self, onward);
        } else if (bulk != AB_ABSENT) {
            const uint32_t bytes = slot_of(self, LLVMGetOperand(instruction, WORKER_LENGTH_OPERAND));
            const uint32_t words =
                operate(self, AB_OUTLINE_DIVIDE, 64, bytes, constant(self, WORKER_WORD_BYTES), 64);
            emit(self, (ab_outline_instruction){AB_OUTLINE_COUNT, .a = words, .number = bulk});
        } else if (worker_needs(self->program, instruction)) {
            move(self, own_slot(self, instruction, false), write_value(self, instruction),
                 ir_bits_of(instruction));
        }
    }
    write_end(self, node, shortcuts);
}

static void weigh_nodes(writer *self)
{
    const ir_nodes *finished = &self->function->graph.finished;
    for (size_t i = 0; i < finished->count; i++) {
        const ir_node *node = finished->items[i];
        double own = self->program->code->sites.items[self->function->first_site + node->index].ticks,
               rest = 0;
        for (const ir_node *loop = node->loop; loop; loop = loop->outer)
            own *= (double)ASSUMED_ITERATIONS;
        for (size_t s = 0; s < node->successors.count; s++)
            rest = AB_MAX(rest, self->weights[node->successors.items[s]->index]);
        /* A way that ends in a trap is never the usual one. */
        self->weights[node->index] =
            LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(node->block)) ? 0 : own + rest;
    }
}

static ab_outline_function write_function(writer *self, const worker_function *function,
                                          const worker_shortcut *shortcuts)
{
    const ir_nodes *nodes = &function->graph.nodes;
    ab_outline_function out = {.slot_count = 1};
    self->function = function;
    self->out = &out;
    self->starts = AB_ARENA_NEW(self->program->arena, uint32_t, nodes->count);
    self->weights = AB_ARENA_NEW(self->program->arena, double, nodes->count);
    for (unsigned i = 0; i < LLVMCountParams(function->function); i++)
        own_slot(self, LLVMGetParam(function->function, i), false);
    weigh_nodes(self);
    for (size_t n = 0; n < nodes->count; n++)
        write_block(self, nodes->items[n], shortcuts);
    for (uint32_t i = 0; i < out.instructions.count; i++) {
        ab_outline_instruction *at = &out.instructions.items[i];
        if (at->kind == AB_OUTLINE_JUMP || at->kind == AB_OUTLINE_BRANCH || at->kind == AB_OUTLINE_TEST) {
            at->b = at->b == onward ? i + 1 : self->starts[at->b];
            at->c = at->c == onward ? i + 1 : self->starts[at->c];
        }
    }
    ab_table_free(&self->slots);
    self->slots = (ab_table){0};
    self->out = NULL;
    return out;
}

void worker_write_outline(worker_program *program)
{
    writer self = {.program = program};
    for (size_t f = 0; f < program->functions.count; f++)
        worker_find_needs(program, &program->functions.items[f]);
    for (size_t f = 0; f < program->functions.count; f++) {
        const worker_function *function = &program->functions.items[f];
        worker_shortcut *shortcuts =
            AB_ARENA_NEW(program->arena, worker_shortcut, function->graph.nodes.count);
        for (size_t n = 0; n < function->graph.nodes.count; n++)
            shortcuts[n] = worker_find_shortcut(program, function->graph.nodes.items[n]);
        const ab_outline_function written = write_function(&self, function, shortcuts);
        AB_APPEND(program->arena, &program->code->functions, written);
    }
}
