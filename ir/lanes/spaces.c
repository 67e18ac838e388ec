/* Which memory each pointer leads to, and so how an offset from it becomes an address.
 *
 * In: the scalar function, and how each of its parameters is stored. Out: a space for every pointer, and what
 * is known of its alignment. Nothing is changed.
 *
 * Pointers that may be the same, through a phi, a select or a local that holds them, have one space, as in
 * Steensgaard's analysis. All of a space must be laid out alike. Locals are interleaved too, and as nothing
 * else sees them, their granule is the size that they are most often accessed in. */
#include "lanes.h"

#include <llvm-c/Target.h>

static lanes_space *first_space(lanes_function *self, LLVMValueRef pointer)
{
    lanes_space *space = AB_ARENA_NEW(self->arena, lanes_space, 1);
    const ab_ir_parameter *parameter = lanes_parameter(self, pointer);
    if (LLVMIsAAllocaInst(pointer))
        *space = (lanes_space){.has_locals = true, .origin = pointer};
    else if (parameter && parameter->granule)
        *space = (lanes_space){.has_fields = true, .granule = parameter->granule, .origin = pointer};
    else
        space->has_shared = parameter || ir_is_call(pointer) ||
                            (LLVMIsConstant(pointer) && !LLVMIsNull(pointer) && !LLVMIsUndef(pointer));
    return space;
}

static lanes_space *representative(lanes_space *space)
{
    for (; space->merged_into; space = space->merged_into)
        if (space->merged_into->merged_into)
            space->merged_into = space->merged_into->merged_into;
    return space;
}

lanes_space *lanes_space_of(lanes_function *self, LLVMValueRef pointer)
{
    if (LLVMIsConstant(pointer)) /* a null pointer joins no two spaces */
        return first_space(self, pointer);
    lanes_fact *fact = lanes_fact_of(self, pointer);
    return fact->space = fact->space ? representative(fact->space) : first_space(self, pointer);
}

static bool has_lanes(const lanes_space *space)
{
    return space->has_fields || space->has_locals;
}

static bool merge(lanes_function *self, LLVMValueRef cause, lanes_space *kept, lanes_space *other)
{
    if (kept == other)
        return true;
    if ((kept->has_shared && has_lanes(other)) || (other->has_shared && has_lanes(kept)))
        return lanes_refuse(self, cause, "one pointer leads both to a vertex's own data and to shared data");
    if (kept->granule && other->granule && kept->granule != other->granule)
        return lanes_refuse(self, cause, "one pointer leads to fields whose elements differ in size");
    kept->origin = !has_lanes(other) ? kept->origin : has_lanes(kept) ? NULL : other->origin;
    kept->granule |= other->granule;
    kept->has_shared |= other->has_shared;
    kept->has_fields |= other->has_fields;
    kept->has_locals |= other->has_locals;
    other->merged_into = kept;
    return true;
}

static bool is_pointer(LLVMValueRef value)
{
    return lanes_has_kind(value, LLVMPointerTypeKind);
}

static bool is_derived(LLVMValueRef instruction)
{
    return is_pointer(instruction) && (LLVMIsAGetElementPtrInst(instruction) || LLVMIsAPHINode(instruction) ||
                                       LLVMIsASelectInst(instruction) || LLVMIsAFreezeInst(instruction));
}

static bool merge_derived(lanes_function *self)
{
    IR_EACH_INSTRUCTION (instruction, self->function)
        for (unsigned i = 0; is_derived(instruction) && i < ir_operand_count(instruction); i++)
            if (is_pointer(LLVMGetOperand(instruction, i)) &&
                !merge(self, instruction, lanes_space_of(self, LLVMGetOperand(instruction, i)),
                       lanes_space_of(self, instruction)))
                return false;
    return true;
}

/* All the pointers that are kept in memory have one space. A copy of shared bytes may bring in shared ones.
 */
static bool merge_stored(lanes_function *self)
{
    lanes_space *stored = AB_ARENA_NEW(self->arena, lanes_space, 1);
    IR_EACH_INSTRUCTION (access, self->function) {
        LLVMValueRef held = LLVMIsALoadInst(access)    ? access
                            : LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 0)
                                                       : NULL;
        if (!held || !is_pointer(held))
            continue;
        const lanes_space *holder = lanes_space_of(self, lanes_address(access));
        if (holder->has_fields)
            return lanes_refuse(self, access, "it keeps a pointer in a field's data");
        lanes_space *source = holder->has_shared ? first_space(self, self->function) : representative(stored);
        if (!merge(self, access, source, lanes_space_of(self, held)))
            return false;
    }
    return true;
}

static void choose_granules(lanes_function *self)
{
    IR_EACH_INSTRUCTION (access, self->function)
        if (lanes_address(access))
            lanes_space_of(self, lanes_address(access))
                ->accesses[__builtin_ctzll(ir_bytes(self->program, lanes_accessed_type(access)) | 8)]++;
    IR_EACH_INSTRUCTION (local, self->function) {
        lanes_space *space = LLVMIsAAllocaInst(local) ? lanes_space_of(self, local) : NULL;
        if (!space || space->granule)
            continue;
        size_t commonest = 2;
        for (size_t i = 0; i < AB_COUNT_OF(space->accesses); i++)
            commonest = space->accesses[i] > space->accesses[commonest] ? i : commonest;
        space->granule = 1U << commonest;
    }
}

static unsigned misalignment_of(lanes_function *self, LLVMValueRef pointer)
{
    return LLVMIsAInstruction(pointer) ? lanes_fact_of(self, pointer)->misalignment
           : lanes_is_interleaved(self, pointer) || LLVMIsUndef(pointer) ? 0
                                                                         : 1;
}

static void find_alignments(lanes_function *self)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        IR_EACH_INSTRUCTION (pointer, self->function) {
            if (!is_pointer(pointer) || LLVMIsAAllocaInst(pointer))
                continue;
            unsigned bits = !is_derived(pointer);
            for (unsigned i = 0; i < ir_operand_count(pointer); i++)
                bits |= is_pointer(LLVMGetOperand(pointer, i))
                            ? misalignment_of(self, LLVMGetOperand(pointer, i))
                            : 0;
            const lanes_terms terms =
                LLVMIsAGetElementPtrInst(pointer) ? lanes_terms_of(self, pointer) : (lanes_terms){0};
            for (size_t i = 0; i < terms.count; i++)
                bits |= terms.items[i].bytes * lanes_known_factor(terms.items[i].index) % 8;
            lanes_fact *fact = lanes_fact_of(self, pointer);
            has_changed |= (bits & ~fact->misalignment) != 0;
            fact->misalignment |= bits;
        }
    }
}

bool lanes_find_spaces(lanes_function *self)
{
    if (!merge_derived(self) || !merge_stored(self))
        return false;
    choose_granules(self);
    find_alignments(self);
    return true;
}

unsigned lanes_alignment(lanes_function *self, LLVMValueRef pointer, unsigned declared)
{
    /* What is proved holds of the offset, and a field begins only at a multiple of its granule. */
    const unsigned granule = AB_MAX(lanes_space_of(self, pointer)->granule, 1);
    const unsigned proved = 1U << __builtin_ctz(misalignment_of(self, pointer) | granule);
    return AB_MIN(AB_MAX(proved, declared), 8);
}

unsigned lanes_piece_bytes(lanes_function *self, LLVMValueRef access)
{
    LLVMValueRef address = lanes_address(access);
    return 1U << __builtin_ctzll(ir_bytes(self->program, lanes_accessed_type(access)) |
                                 lanes_space_of(self, address)->granule |
                                 lanes_alignment(self, address, LLVMGetAlignment(access)));
}

uint64_t lanes_local_bytes(lanes_function *self, LLVMValueRef local)
{
    const unsigned granule = lanes_space_of(self, local)->granule;
    const uint64_t each =
        LLVMABISizeOfType(LLVMGetModuleDataLayout(self->program->module), LLVMGetAllocatedType(local));
    return ab_round_up(each * LLVMConstIntGetZExtValue(LLVMGetOperand(local, 0)), AB_MAX(granule, 1));
}
