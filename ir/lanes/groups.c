/* Finds the accesses whose addresses vary only because the vertices' sizes do.
 *
 * In: the divergence. Out: the blocks' `keys`, and `is_grouped`. Nothing is changed.
 *
 * The last element of a row, or a row of a flat array whose width varies, is at different offsets in
 * different lanes. But sizes take few values, so rather than gather, a block runs once for each group of
 * lanes that agree in the numbers that its addresses come from. Within a group those addresses are uniform.
 * Lanes do not see each other, so it does not matter which run together. */
#include "lanes.h"

enum { MOST_KEYS = 4, MOST_DEPTH = 24, MOST_STEPS = 256 };

typedef struct search {
    lanes_function *function;
    size_t block;
    ir_values keys;
    ab_table seen;
    size_t steps;
} search;

/* A size, a state scalar or the integer of a scalar field, read once. */
static bool is_given_number(lanes_function *self, LLVMValueRef value)
{
    return LLVMIsALoadInst(value) && lanes_has_kind(value, LLVMIntegerTypeKind) &&
           lanes_parameter(self, lanes_address(value)) &&
           lanes_parameter(self, lanes_address(value))->is_single;
}

static bool can_be_repeated(lanes_function *self, LLVMValueRef instruction)
{
    if (LLVMIsALoadInst(instruction))
        return !lanes_is_interleaved(self, lanes_address(instruction));
    return LLVMIsABinaryOperator(instruction) || LLVMIsACastInst(instruction) ||
           LLVMIsACmpInst(instruction) || LLVMIsASelectInst(instruction) ||
           LLVMIsAGetElementPtrInst(instruction) || LLVMIsAFreezeInst(instruction) ||
           ir_calls(instruction,
                    "llvm.smin.* llvm.smax.* llvm.umin.* llvm.umax.* llvm.abs.* llvm.usub.sat.*");
}

static bool add_key(search *self, LLVMValueRef key)
{
    for (size_t i = 0; i < self->keys.count; i++)
        if (self->keys.items[i] == key)
            return true;
    AB_APPEND(self->function->arena, &self->keys, key);
    return self->keys.count <= MOST_KEYS &&
           (LLVMIsAPHINode(key) || lanes_home_of(self->function, key) != self->block);
}

/* Whether a value comes from given numbers and counters alone. If `is_needed`, it will be worked out again
 * from keys; the values behind a key need not be. */
static bool trace(search *self, LLVMValueRef value, bool is_needed, int depth)
{
    lanes_function *function = self->function;
    if (!lanes_is_varying(function, value)) {
        if (is_needed && LLVMIsAInstruction(value))
            lanes_fact_of(function, value)->outlives_block = true;
        return true;
    }
    if (!is_needed && !ir_visit(&self->seen, value))
        return true;
    if (depth > MOST_DEPTH || self->steps++ > MOST_STEPS)
        return false;
    const bool is_given = is_given_number(function, value);
    if (is_given || lanes_is_induction(function, value)) {
        lanes_fact_of(function, value)->outlives_block = true;
        lanes_fact_of(function, value)->moves_addresses = is_given;
        if (is_needed && !add_key(self, value))
            return false;
        is_needed = false;
    } else if (!can_be_repeated(function, value)) {
        return false;
    }
    for (unsigned i = 0; !is_given && i < ir_operand_count(value); i++)
        if (!trace(self, LLVMGetOperand(value, i), is_needed, depth + 1))
            return false;
    return true;
}

void lanes_find_groups(lanes_function *self)
{
    for (size_t b = 0; b < self->block_count; b++)
        LANES_EACH_IN_BLOCK (access, self->blocks[b].scalar) {
            if (!lanes_address(access) || !lanes_is_varying(self, lanes_address(access)))
                continue;
            search found = {.function = self, .block = b, .keys = self->blocks[b].keys};
            if (trace(&found, lanes_address(access), true, 0)) {
                self->blocks[b].keys = found.keys;
                lanes_fact_of(self, access)->is_grouped = true;
            }
            ab_table_free(&found.seen);
        }
}
