/* Writes the blocks of the wide function, and the masks that say which lanes are in each.
 *
 * In: the scalar function and all that is known of it. Out: new blocks, in the same order. An edge adds its
 * lanes to its target's mask and gives them their values of its phis; control then goes to the lowest block
 * at which lanes may be (see divergence.c), and passes on if there are none. Each lane thus runs exactly the
 * blocks that its vertex would, in the same order.
 *
 * An innermost loop that may run with lanes off is written twice. The *full* version has no mask, and runs
 * for as long as all lanes are on; the other takes over at the start of an iteration. So where sizes differ
 * by one, only the last iteration pays for it. */
#include "emit.h"

#include <llvm-c/DebugInfo.h>

/* One version of a range of blocks. */
typedef struct version {
    lanes_set *waiting;
    LLVMBasicBlockRef *starts; /* of each block in the range */
    size_t header; /* of the loop that this is the full version of; AB_ABSENT for the whole function */
} version;

typedef struct control {
    lanes_emitter emitter;
    lanes_function *function;
    version whole;
    const version **full;   /* for each header, or NULL */
    LLVMValueRef *masks;    /* for each block, the variable of the lanes that have come to it */
    const version *version; /* that is being written */
    size_t block;           /* likewise */
} control;

/* ---- Edges ---- */

static size_t first_waiting(const control *self)
{
    return lanes_set_first(self->function, self->version->waiting[self->block]);
}

/* A full loop's edge back is written apart, so here that edge leads to the masked version. */
static LLVMBasicBlockRef start_of(const control *self, size_t target)
{
    const size_t header = self->version->header;
    const bool stays =
        header != AB_ABSENT && target != header && lanes_loop_has(self->function, header, target);
    return (stays ? self->version : &self->whole)->starts[target];
}

static void send_lanes(control *self, size_t target, LLVMValueRef mask)
{
    lanes_emitter *emitter = &self->emitter;
    const bool joins = lanes_set_has(self->version->waiting[self->block], target);
    LANES_EACH_PHI (phi, self->function->blocks[target].scalar) {
        LLVMValueRef incoming = ir_incoming(phi, self->function->blocks[self->block].scalar);
        const bool varies = lanes_is_varying(self->function, phi);
        if (!joins || !LLVMIsUndef(incoming))
            lanes_write(emitter, lanes_copy_of(emitter, phi)->arriving,
                        (varies ? lanes_get_wide : lanes_get)(emitter, incoming),
                        joins && varies ? mask : NULL);
    }
    if (joins)
        mask = LLVMBuildOr(emitter->builder, mask,
                           LLVMBuildLoad2(emitter->builder, emitter->mask_type, self->masks[target], ""), "");
    LLVMBuildStore(emitter->builder, mask, self->masks[target]);
}

/* All the block's lanes go one way. */
static void write_edge(control *self, size_t target)
{
    lanes_emitter *emitter = &self->emitter;
    send_lanes(self, target, emitter->mask);
    const size_t earliest = first_waiting(self);
    LLVMBasicBlockRef next = start_of(self, AB_MIN(earliest, target));
    const version *full = self->full[target];
    if (full && (target > self->block || self->version == full))
        LLVMBuildCondBr(emitter->builder, lanes_all(emitter, emitter->mask), full->starts[target], next);
    else
        LLVMBuildBr(emitter->builder, next);
}

/* A scalar test that implies that every lane takes an edge back, or NULL. A counter that is compared with
 * each lane's bound need only be compared with the least, which LLVM finds outside the loop. */
static LLVMValueRef counter_is_below_all(control *self, LLVMValueRef condition, bool is_negated)
{
    /* For each predicate from LLVMIntEQ on, its negation and its mirror image. */
    static const LLVMIntPredicate negations[] = {LLVMIntNE,  LLVMIntEQ,  LLVMIntULE, LLVMIntULT, LLVMIntUGE,
                                                 LLVMIntUGT, LLVMIntSLE, LLVMIntSLT, LLVMIntSGE, LLVMIntSGT},
                                  mirrors[] = {LLVMIntEQ,  LLVMIntNE,  LLVMIntULT, LLVMIntULE, LLVMIntUGT,
                                               LLVMIntUGE, LLVMIntSLT, LLVMIntSLE, LLVMIntSGT, LLVMIntSGE};
    lanes_emitter *emitter = &self->emitter;
    lanes_function *function = self->function;
    if (!LLVMIsAICmpInst(condition) || lanes_home_of(function, condition) != self->block)
        return NULL;
    const bool is_mirrored = lanes_is_varying(function, LLVMGetOperand(condition, 0));
    LLVMValueRef counter = LLVMGetOperand(condition, is_mirrored),
                 bound = LLVMGetOperand(condition, !is_mirrored);
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(condition);
    predicate = is_negated ? negations[predicate - LLVMIntEQ] : predicate;
    predicate = is_mirrored ? mirrors[predicate - LLVMIntEQ] : predicate;
    predicate = predicate == LLVMIntNE ? LLVMIntULT : predicate;
    const bool is_signed = predicate == LLVMIntSLT || predicate == LLVMIntSLE;
    if (lanes_is_varying(function, counter) ||
        lanes_loop_has(function, self->version->header, lanes_home_of(function, bound)) ||
        !(is_signed || predicate == LLVMIntULT || predicate == LLVMIntULE))
        return NULL;
    counter = lanes_get(emitter, counter);
    bound = lanes_get(emitter, bound);
    if (lanes_has_kind(counter, LLVMPointerTypeKind)) {
        counter = LLVMBuildPtrToInt(emitter->builder, counter, LLVMInt64Type(), "");
        bound = LLVMBuildPtrToInt(emitter->builder, bound, lanes_wide_type(emitter, LLVMInt64Type()), "");
    }
    LLVMValueRef least = ir_build_intrinsic(emitter->builder,
                                            is_signed ? "llvm.vector.reduce.smin" : "llvm.vector.reduce.umin",
                                            ABELE_LIST(LLVMTypeRef, LLVMTypeOf(bound)), 1, &bound);
    return LLVMBuildICmp(emitter->builder, predicate, counter, least, "");
}

/* The lanes that take one of a divergent branch's edges. */
static LLVMValueRef lanes_taking(control *self, LLVMValueRef condition, size_t edge)
{
    LLVMValueRef truths = lanes_get(&self->emitter, condition);
    return lanes_where(&self->emitter, self->emitter.mask,
                       edge ? LLVMBuildNot(self->emitter.builder, truths, "") : truths);
}

static void stay_in_full_loop(control *self, LLVMValueRef condition, size_t edge)
{
    lanes_emitter *emitter = &self->emitter;
    const size_t header = self->version->header;
    LLVMValueRef stays = lanes_are_all_on(emitter) ? counter_is_below_all(self, condition, edge == 1) : NULL;
    LLVMBasicBlockRef again = lanes_new_block(emitter), otherwise = lanes_new_block(emitter);
    LLVMBuildCondBr(emitter->builder, stays ? stays : lanes_all(emitter, lanes_taking(self, condition, edge)),
                    again, otherwise);
    LLVMPositionBuilderAtEnd(emitter->builder, again);
    send_lanes(self, header, LLVMConstAllOnes(emitter->mask_type));
    LLVMBuildBr(emitter->builder, self->version->starts[header]);
    LLVMPositionBuilderAtEnd(emitter->builder, otherwise);
}

static void write_divergent_branch(control *self, LLVMValueRef condition)
{
    lanes_emitter *emitter = &self->emitter;
    const size_t *targets = self->function->blocks[self->block].successors;
    const size_t lower = targets[1] < targets[0], earliest = first_waiting(self);
    if (targets[lower] == self->version->header)
        stay_in_full_loop(self, condition, lower);
    LLVMValueRef masks[2] = {lanes_taking(self, condition, 0)};
    masks[1] = LLVMBuildXor(emitter->builder, emitter->mask, masks[0], "");
    for (size_t i = 0; i < 2; i++)
        send_lanes(self, targets[i], masks[i]);
    if (targets[lower] <= self->block)
        LLVMBuildCondBr(emitter->builder, lanes_any(emitter, masks[lower]), start_of(self, targets[lower]),
                        start_of(self, AB_MIN(earliest, targets[!lower])));
    else
        LLVMBuildBr(emitter->builder, start_of(self, AB_MIN(earliest, targets[lower])));
}

static void write_terminator(control *self, LLVMValueRef terminator)
{
    lanes_emitter *emitter = &self->emitter;
    const lanes_block *block = &self->function->blocks[self->block];
    if (block->successor_count == 0) {
        LLVMInsertIntoBuilder(emitter->builder, LLVMInstructionClone(terminator));
    } else if (block->successor_count == 1) {
        write_edge(self, block->successors[0]);
    } else if (block->diverges) {
        write_divergent_branch(self, LLVMGetCondition(terminator));
    } else {
        LLVMBasicBlockRef edges[2] = {lanes_new_block(emitter), lanes_new_block(emitter)};
        LLVMBuildCondBr(emitter->builder, lanes_get(emitter, LLVMGetCondition(terminator)), edges[0],
                        edges[1]);
        for (size_t i = 0; i < 2; i++) {
            LLVMPositionBuilderAtEnd(emitter->builder, edges[i]);
            write_edge(self, block->successors[i]);
        }
    }
}

/* ---- Blocks ---- */

static void define(lanes_emitter *emitter, LLVMValueRef instruction, LLVMValueRef value, LLVMValueRef mask)
{
    lanes_copy *copy = lanes_copy_of(emitter, instruction);
    copy->value = value;
    copy->stretch = emitter->stretch;
    if (copy->variable)
        lanes_write(emitter, copy->variable, value, mask);
}

static void clear(const lanes_emitter *emitter, LLVMValueRef variable)
{
    LLVMBuildStore(emitter->builder, LLVMGetPoison(LLVMGetAllocatedType(variable)), variable);
}

/* Takes the lanes that have come, with their phis, and passes on if there are none. */
static void write_arrival(control *self)
{
    lanes_emitter *emitter = &self->emitter;
    const lanes_block *block = &self->function->blocks[self->block];
    const size_t earliest = first_waiting(self);
    emitter->mask = earliest == AB_ABSENT
                        ? LLVMConstAllOnes(emitter->mask_type)
                        : LLVMBuildLoad2(emitter->builder, emitter->mask_type, self->masks[self->block], "");
    LLVMBuildStore(emitter->builder, LLVMConstNull(emitter->mask_type), self->masks[self->block]);
    LANES_EACH_PHI (phi, block->scalar) {
        LLVMValueRef arriving = lanes_copy_of(emitter, phi)->arriving;
        define(emitter, phi, lanes_read(emitter, phi, arriving), NULL);
        clear(emitter, arriving);
    }
    if (earliest == AB_ABSENT || !block->is_awaited)
        return;
    LLVMBasicBlockRef body = lanes_new_block(emitter);
    LLVMValueRef guard =
        LLVMBuildCondBr(emitter->builder, lanes_any(emitter, emitter->mask), body, start_of(self, earliest));
    if (block->is_rare)
        lanes_mark_unlikely(guard);
    LLVMPositionBuilderAtEnd(emitter->builder, body);
}

/* Whether a value of the running block is right only in the lanes that are on. */
static bool depends_on_mask(lanes_emitter *emitter, LLVMValueRef instruction)
{
    bool depends = LLVMIsALoadInst(instruction) || ir_is_call(instruction) || lanes_is_division(instruction);
    for (unsigned i = 0; i < ir_operand_count(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        depends |= LLVMIsAInstruction(operand) &&
                   LLVMGetInstructionParent(operand) == LLVMGetInstructionParent(instruction) &&
                   lanes_copy_of(emitter, operand)->depends_on_mask;
    }
    return lanes_copy_of(emitter, instruction)->depends_on_mask =
               depends && lanes_is_varying(emitter->function, instruction);
}

/* One group must leave the results of the others as they are. */
static void write_operations(lanes_emitter *emitter, const lanes_block *block)
{
    LANES_EACH_IN_BLOCK (instruction, block->scalar)
        if (!LLVMIsAPHINode(instruction) && !LLVMIsATerminatorInst(instruction)) {
            LLVMSetCurrentDebugLocation2(emitter->builder, LLVMInstructionGetDebugLoc(instruction));
            LLVMValueRef value = lanes_emit_operation(emitter, instruction);
            define(emitter, instruction, value,
                   block->keys.count && depends_on_mask(emitter, instruction) ? emitter->mask : NULL);
        }
}

/* Runs the block for the first lane that is left and all that have its keys, until none is left. */
static void write_operations_by_group(lanes_emitter *emitter, const lanes_block *block)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef all = emitter->mask, variable = lanes_new_variable(emitter, emitter->mask_type, NULL);
    LANES_EACH_IN_BLOCK (instruction, block->scalar)
        if (!LLVMIsAPHINode(instruction) && lanes_copy_of(emitter, instruction)->variable)
            clear(emitter, lanes_copy_of(emitter, instruction)->variable);
    LLVMBuildStore(builder, all, variable);
    LLVMBasicBlockRef loop = lanes_new_block(emitter), after = lanes_new_block(emitter);
    LLVMBuildBr(builder, loop);

    LLVMPositionBuilderAtEnd(builder, loop);
    LLVMValueRef left = emitter->mask = LLVMBuildLoad2(builder, emitter->mask_type, variable, "");

    for (size_t i = 0; i < block->keys.count; i++) {
        LLVMValueRef key = lanes_get(emitter, block->keys.items[i]);
        lanes_copy *copy = lanes_copy_of(emitter, block->keys.items[i]);
        key = LLVMBuildFreeze(builder, key, "");
        copy->in_group = lanes_first_of(emitter, key);
        copy->group_stretch = emitter->stretch;
        emitter->mask =
            lanes_where(emitter, emitter->mask,
                        LLVMBuildICmp(builder, LLVMIntEQ, key, lanes_splat(emitter, copy->in_group), ""));
    }
    write_operations(emitter, block);
    left = LLVMBuildXor(builder, left, emitter->mask, "");
    LLVMBuildStore(builder, left, variable);
    LLVMBuildCondBr(builder, lanes_any(emitter, left), loop, after);

    LLVMPositionBuilderAtEnd(builder, after);
    emitter->mask = all;
    emitter->stretch++;
}

static void write_block(control *self, const version *chosen, size_t number)
{
    lanes_emitter *emitter = &self->emitter;
    const lanes_block *block = &self->function->blocks[number];
    self->version = chosen;
    self->block = number;
    emitter->stretch++;
    LLVMPositionBuilderAtEnd(emitter->builder, chosen->starts[number]);
    write_arrival(self);
    if (block->keys.count)
        write_operations_by_group(emitter, block);
    else
        write_operations(emitter, block);
    write_terminator(self, LLVMGetBasicBlockTerminator(block->scalar));
}

/* ---- The function ---- */

static bool needs_variable(lanes_function *function, LLVMValueRef instruction, const lanes_block *block)
{
    if (LLVMIsAAllocaInst(instruction) || LLVMTypeOf(instruction) == LLVMVoidType())
        return false;
    bool is_needed = block->keys.count || lanes_fact_of(function, instruction)->outlives_block;
    IR_EACH_USE (use, instruction)
        is_needed |=
            LLVMIsAPHINode(LLVMGetUser(use)) || LLVMGetInstructionParent(LLVMGetUser(use)) != block->scalar;
    return is_needed;
}

static void create_variables(control *self, size_t number)
{
    lanes_emitter *emitter = &self->emitter;
    const lanes_block *block = &self->function->blocks[number];
    self->masks[number] = lanes_new_variable(emitter, emitter->mask_type, LLVMConstNull(emitter->mask_type));
    LANES_EACH_IN_BLOCK (instruction, block->scalar) {
        lanes_copy *copy = lanes_copy_of(emitter, instruction);
        if (LLVMIsAPHINode(instruction))
            copy->arriving = lanes_variable_for(emitter, instruction);
        if (needs_variable(self->function, instruction, block))
            copy->variable = lanes_variable_for(emitter, instruction);
    }
}

static version create_version(const control *self, lanes_set *waiting, size_t header)
{
    const lanes_function *function = self->function;
    const version made = {waiting, AB_ARENA_NEW(function->arena, LLVMBasicBlockRef, function->block_count),
                          header};
    for (size_t b = 0; b < function->block_count; b++)
        if (header == AB_ABSENT || lanes_loop_has(function, header, b))
            made.starts[b] = lanes_new_block(&self->emitter);
    return made;
}

static bool gains_from_full_version(const lanes_function *function, size_t header)
{
    bool gains = function->blocks[header].loop == header && lanes_is_innermost(function, header) &&
                 lanes_set_first(function, function->waiting[header]) != AB_ABSENT;
    for (size_t b = header; gains && b <= function->blocks[header].latch; b++)
        gains = function->blocks[b].keys.count == 0;
    return gains;
}

LLVMBasicBlockRef lanes_emit(lanes_function *function)
{
    const size_t count = function->block_count;
    control self = {.emitter = {.function = function,
                                .builder = function->builder,
                                .width = function->gang->width,
                                .has_mask_registers = lanes_has_feature(function, "+avx512vl")},
                    .function = function,
                    .full = AB_ARENA_NEW(function->arena, const version *, count),
                    .masks = AB_ARENA_NEW(function->arena, LLVMValueRef, count)};
    lanes_emitter *emitter = &self.emitter;
    emitter->mask_type = lanes_wide_type(emitter, LLVMIntType(emitter->has_mask_registers ? 1 : 32));
    emitter->entry = lanes_new_block(emitter);
    LLVMSetCurrentDebugLocation2(emitter->builder, NULL);
    self.whole = create_version(&self, function->waiting, AB_ABSENT);
    for (size_t b = 0; b < count; b++) {
        create_variables(&self, b);
        if (gains_from_full_version(function, b)) {
            const version full = create_version(&self, lanes_waiting_in_full_loop(function, b), b);
            self.full[b] = AB_ARENA_COPY(function->arena, &full, 1);
        }
    }
    for (size_t b = 0; b < count; b++) {
        const size_t loop = function->blocks[b].loop;
        write_block(&self, &self.whole, b);
        if (loop != AB_ABSENT && self.full[loop])
            write_block(&self, self.full[loop], b);
    }
    LLVMPositionBuilderAtEnd(emitter->builder, emitter->entry);
    LLVMBuildBr(emitter->builder, self.whole.starts[0]);
    return emitter->entry;
}
