/* Each value has the set of fields whose data may have gone into it, and the sets grow until nothing changes.
 * A store to a field is decided by those of its address, and of the branches that it depends on.
 *
 * A branch reaches as far as its *join*, the first block that every way from it to the function's end passes.
 * A store within that does not depend on the branch if every way to the join stores at the same address. Ways
 * that end the process do not count. */
#include "deciders.h"

#include "loops.h"

enum { MOST_BLOCKS = 1024, WORDS = MOST_BLOCKS / 64, MOST_PAIRS = 1 << 14, DEEPEST_ADDRESS = 16 };

typedef struct block_set {
    uint64_t words[WORDS];
} block_set;

typedef struct body {
    LLVMValueRef function;
    ir_graph graph;
    block_set *later; /* by node: those that every way from it to a return passes, itself included */
} body;

typedef struct analysis {
    const ir_program *program;
    ir_pointee_finder *find;
    const void *context;

    /* By value, the complement of its set, so that an absent one has none. A block stands for the branches
     * that it depends on, and a function for what it returns. */
    ab_table unrelated;
    uint64_t in_fields[64], in_locals[64], *deciders;
    size_t pairs; /* of values that have been compared */
    bool has_changed, is_lost;
} analysis;

static bool holds(const block_set *set, size_t index)
{
    return set->words[index / 64] >> index % 64 & 1;
}

static void put(block_set *set, size_t index)
{
    set->words[index / 64] |= UINT64_C(1) << index % 64;
}

static uint64_t sources_of(const analysis *self, const void *value)
{
    return ~ab_table_get(&self->unrelated, &value, sizeof value);
}

/* Returns whether the value's set has grown. */
static bool taint(analysis *self, const void *value, uint64_t more)
{
    if (!(more & ~sources_of(self, value)))
        return false;
    *ab_table_slot(&self->unrelated, &value, sizeof value) &= ~more;
    return self->has_changed = true;
}

static void taint_each(analysis *self, uint64_t *sets, uint64_t which, uint64_t more)
{
    for (; which; which &= which - 1) {
        self->has_changed |= (more & ~sets[__builtin_ctzll(which)]) != 0;
        sets[__builtin_ctzll(which)] |= more;
    }
}

/* A key that no value has, for what decides whether the function is called. */
static const void *calls_of(LLVMValueRef function)
{
    return (const char *)function + 1;
}

/* ---- Branches ---- */

static unsigned successor_count(const ir_node *node)
{
    return LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(node->block));
}

static const ir_node *successor(const body *in, const ir_node *node, unsigned index)
{
    return ir_node_of(&in->graph, LLVMGetSuccessor(LLVMGetBasicBlockTerminator(node->block), index));
}

static void find_later_blocks(ab_arena *arena, body *in)
{
    in->later = AB_ARENA_NEW(arena, block_set, in->graph.nodes.count);
    memset(in->later, 0xFF, in->graph.nodes.count * sizeof *in->later);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t n = 0; n < in->graph.finished.count; n++) {
            const ir_node *node = in->graph.finished.items[n];
            block_set found;
            memset(&found, LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(node->block)) ? 0 : 0xFF,
                   sizeof found);
            for (unsigned s = 0; s < successor_count(node); s++)
                for (size_t w = 0, next = successor(in, node, s)->index; w < WORDS; w++)
                    found.words[w] &= in->later[next].words[w];
            put(&found, node->index);
            has_changed |= memcmp(&found, &in->later[node->index], sizeof found) != 0;
            in->later[node->index] = found;
        }
    }
}

static bool is_join(const body *in, const ir_node *branch, const ir_node *node)
{
    return node != branch && holds(&in->later[branch->index], node->index);
}

/* Adds the blocks after `node` up to the branch's join, and with it, going no further than those of `stops`.
 * Returns whether it came to the join, or to a return. */
static bool spread(const body *in, const ir_node *branch, const ir_node *node, const block_set *stops,
                   block_set *reached)
{
    bool is_out = LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(node->block)) != NULL;
    for (unsigned s = 0; s < successor_count(node); s++) {
        const ir_node *next = successor(in, node, s);
        if (holds(reached, next->index) || holds(stops, next->index))
            continue;
        put(reached, next->index);
        is_out |= is_join(in, branch, next) || spread(in, branch, next, stops, reached);
    }
    return is_out;
}

/* The block that a side of an `if` is entered from, if it is one block with one way on; or else itself. */
static LLVMBasicBlockRef fork_before(LLVMBasicBlockRef side)
{
    LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(side));
    const bool is_side = use && !LLVMGetNextUse(use) && LLVMIsABranchInst(LLVMGetUser(use)) &&
                         LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(side)) == 1;
    return is_side ? LLVMGetInstructionParent(LLVMGetUser(use)) : side;
}

/* Whether the value is a phi that ends a simple `if`, as the address of a row does. It is then like a select,
 * and `parts` receives the operands of that. */
static bool is_choice(LLVMValueRef value, LLVMValueRef parts[3])
{
    if (!LLVMIsAPHINode(value) || LLVMCountIncoming(value) != 2)
        return false;
    LLVMBasicBlockRef first = LLVMGetIncomingBlock(value, 0), second = LLVMGetIncomingBlock(value, 1),
                      fork = fork_before(first);
    LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(fork));
    if (first == second || fork != fork_before(second) || !branch || !LLVMIsConditional(branch))
        return false;
    const bool is_first_true =
        LLVMGetSuccessor(branch, 0) == (first == fork ? LLVMGetInstructionParent(value) : first);
    parts[0] = LLVMGetCondition(branch);
    parts[1] = LLVMGetIncomingValue(value, !is_first_true);
    parts[2] = LLVMGetIncomingValue(value, is_first_true);
    return true;
}

static bool are_equal(analysis *self, LLVMValueRef a, LLVMValueRef b, unsigned depth)
{
    if (a == b)
        return true;
    if (depth == 0 || ++self->pairs > MOST_PAIRS || !LLVMIsAInstruction(a) || !LLVMIsAInstruction(b) ||
        LLVMGetInstructionOpcode(a) != LLVMGetInstructionOpcode(b) || LLVMTypeOf(a) != LLVMTypeOf(b) ||
        ir_operand_count(a) != ir_operand_count(b))
        return false;
    LLVMValueRef x[3], y[3];
    if (is_choice(a, x) && is_choice(b, y))
        return are_equal(self, x[0], y[0], depth - 1) && are_equal(self, x[1], y[1], depth - 1) &&
               are_equal(self, x[2], y[2], depth - 1);
    bool is_equal =
        LLVMIsABinaryOperator(a) || LLVMIsACastInst(a) || LLVMIsASelectInst(a) ||
        (LLVMIsAICmpInst(a) && LLVMGetICmpPredicate(a) == LLVMGetICmpPredicate(b)) ||
        (LLVMIsALoadInst(a) && self->find(self->context, LLVMGetOperand(a, 0)).is_fixed) ||
        (LLVMIsAGetElementPtrInst(a) && LLVMGetGEPSourceElementType(a) == LLVMGetGEPSourceElementType(b));
    for (unsigned i = 0; is_equal && i < ir_operand_count(a); i++)
        is_equal = are_equal(self, LLVMGetOperand(a, i), LLVMGetOperand(b, i), depth - 1);
    return is_equal;
}

/* Whether every way from the branch to its join has one of `stores` that writes what `store` does. */
static bool is_on_every_way(analysis *self, const body *in, const ir_node *branch, const ir_values *stores,
                            LLVMValueRef store)
{
    block_set stops = {0};
    for (size_t s = 0; s < stores->count && self->pairs <= MOST_PAIRS; s++, self->pairs++)
        if (LLVMTypeOf(LLVMGetOperand(store, 0)) == LLVMTypeOf(LLVMGetOperand(stores->items[s], 0)) &&
            are_equal(self, LLVMGetOperand(store, 1), LLVMGetOperand(stores->items[s], 1), DEEPEST_ADDRESS))
            put(&stops, ir_node_of(&in->graph, LLVMGetInstructionParent(stores->items[s]))->index);
    return self->pairs <= MOST_PAIRS && !spread(in, branch, branch, &stops, &(block_set){0});
}

static void follow_branch(analysis *self, const body *in, const ir_node *branch, uint64_t sources)
{
    block_set reached = {0};
    spread(in, branch, branch, &(block_set){0}, &reached);
    ir_values stores = {0};
    for (size_t n = 0; n < in->graph.nodes.count; n++) {
        const ir_node *node = in->graph.nodes.items[n];
        if (!holds(&reached, n))
            continue;
        const bool is_within = !is_join(in, branch, node);
        taint(self, node->block, is_within ? sources : 0);
        IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(node->block), LLVMGetNextInstruction) {
            if (LLVMIsAPHINode(instruction) && !(is_within && is_choice(instruction, (LLVMValueRef[3]){0})))
                taint(self, instruction, sources);
            if (is_within && LLVMIsAStoreInst(instruction) &&
                self->find(self->context, LLVMGetOperand(instruction, 1)).fields)
                AB_APPEND(self->program->arena, &stores, instruction);
        }
    }
    for (size_t s = 0; s < stores.count; s++)
        if (!is_on_every_way(self, in, branch, &stores, stores.items[s]))
            taint_each(self, self->deciders,
                       self->find(self->context, LLVMGetOperand(stores.items[s], 1)).fields, sources);
}

/* ---- Instructions ---- */

static uint64_t load(analysis *self, LLVMValueRef pointer)
{
    const ir_pointees place = self->find(self->context, pointer);
    uint64_t found = sources_of(self, pointer) | place.fields;
    for (unsigned i = 0; i < 64; i++) {
        found |= (place.fields >> i & 1 ? self->in_fields[i] : 0) |
                 (place.locals >> i & 1 ? self->in_locals[i] : 0);
        taint_each(self, self->deciders, place.fields & UINT64_C(1) << i, UINT64_C(1) << i);
    }
    return found;
}

/* `deciders` are the sources of whether it happens and of its size, and `value` those of what is stored. */
static void store(analysis *self, LLVMValueRef pointer, uint64_t deciders, uint64_t value)
{
    const ir_pointees place = self->find(self->context, pointer);
    deciders |= sources_of(self, pointer);
    self->is_lost |= !place.fields && !place.locals;
    taint_each(self, self->deciders, place.fields, deciders);
    taint_each(self, self->in_fields, place.fields, deciders | value);
    taint_each(self, self->in_locals, place.locals, deciders | value);
}

static uint64_t sources_of_operands(const analysis *self, LLVMValueRef instruction)
{
    uint64_t all = 0;
    for (unsigned i = 0; i < ir_operand_count(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        all |= LLVMIsAInstruction(operand) || LLVMIsAArgument(operand) ? sources_of(self, operand) : 0;
    }
    return all;
}

static void follow_call(analysis *self, LLVMValueRef call, uint64_t control)
{
    LLVMValueRef callee = ir_callee(call);
    if (ir_calls(call, "llvm.lifetime.* llvm.invariant.* llvm.assume llvm.prefetch* llvm.stackrestore*"))
        return;
    if (ir_calls(call, "llvm.memcpy.* llvm.memmove.* llvm.memset.*")) {
        LLVMValueRef from = LLVMGetOperand(call, 1);
        store(self, LLVMGetOperand(call, 0), control | sources_of(self, LLVMGetOperand(call, 2)),
              ir_calls(call, "llvm.memset.*") ? sources_of(self, from) : load(self, from));
        return;
    }
    if (!callee || ir_is_hook(callee)) {
        self->is_lost = true;
        return;
    }
    const bool is_seen = !LLVMIsDeclaration(callee);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = LLVMGetOperand(call, i);
        if (is_seen && i < LLVMCountParams(callee))
            taint(self, LLVMGetParam(callee, i), sources_of(self, argument));
        else
            self->is_lost |=
                is_seen || (!LLVMIsConstant(argument) &&
                            LLVMGetTypeKind(ir_lane_type(LLVMTypeOf(argument))) == LLVMPointerTypeKind);
    }
    taint(self, calls_of(callee), control);
    const bool is_pure = LLVMGetIntrinsicID(callee) && !ir_calls(call, "llvm.read* llvm.x86.rd*");
    taint(self, call,
          is_seen   ? sources_of(self, callee)
          : is_pure ? sources_of_operands(self, call)
                    : AB_DECIDED_ELSEWHERE);
}

static void follow(analysis *self, const body *in, const ir_node *node, LLVMValueRef instruction)
{
    const uint64_t called = sources_of(self, calls_of(in->function)),
                   branches = sources_of(self, node->block);
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMLoad:
        taint(self, instruction, load(self, LLVMGetOperand(instruction, 0)));
        return;
    case LLVMStore: /* follow_branch says which of the branches decide it */
        store(self, LLVMGetOperand(instruction, 1), called,
              branches | sources_of_operands(self, instruction));
        return;
    case LLVMCall:
        follow_call(self, instruction, called | branches);
        return;
    case LLVMRet:
        taint(self, in->function, branches | sources_of_operands(self, instruction));
        return;
    case LLVMBr:
    case LLVMSwitch:
        if (taint(self, instruction, sources_of_operands(self, instruction)))
            follow_branch(self, in, node, sources_of(self, instruction));
        return;
    case LLVMInvoke:
    case LLVMCallBr:
    case LLVMIndirectBr:
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
    case LLVMVAArg:
        self->is_lost = true;
        return;
    default:
        taint(self, instruction, sources_of_operands(self, instruction));
    }
}

static void follow_body(analysis *self, const body *in)
{
    for (size_t n = in->graph.finished.count; n-- > 0;) {
        const ir_node *node = in->graph.finished.items[n];
        IR_EACH (LLVMValueRef, instruction, LLVMGetFirstInstruction(node->block), LLVMGetNextInstruction)
            follow(self, in, node, instruction);
    }
}

const uint64_t *ir_find_deciders(const ir_program *program, const ab_vertex_type *type, const ir_reach *reach,
                                 ir_pointee_finder *find, const void *context)
{
    analysis self = {program,
                     find,
                     context,
                     .deciders = AB_ARENA_NEW(program->arena, uint64_t, 64),
                     .has_changed = true,
                     .is_lost = type->field_count > AB_MOST_DECIDERS};
    AB_ARRAY(body) bodies = {0};
    for (size_t i = 0; i < reach->count && !self.is_lost; i++) {
        LLVMValueRef function = LLVMIsAFunction(reach->items[i].global);
        if (!function || LLVMIsDeclaration(function))
            continue;
        self.is_lost = LLVMCountBasicBlocks(function) > MOST_BLOCKS;
        if (self.is_lost)
            break;
        AB_APPEND(program->arena, &bodies, (body){function, .graph = ir_graph_of(program->arena, function)});
        find_later_blocks(program->arena, &bodies.items[bodies.count - 1]);
    }
    while (self.has_changed && !self.is_lost) {
        self.has_changed = false;
        for (size_t b = 0; b < bodies.count; b++)
            follow_body(&self, &bodies.items[b]);
    }
    ab_table_free(&self.unrelated);
    for (size_t b = 0; b < bodies.count; b++)
        ab_table_free(&bodies.items[b].graph.indices);
    return self.is_lost ? NULL : self.deciders;
}
