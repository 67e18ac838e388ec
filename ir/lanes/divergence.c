/* Which values differ between lanes, and where lanes may be left waiting.
 *
 * In: the order and the spaces. Out: `is_varying`, `waiting` and the blocks' flags. Nothing is changed.
 *
 * A gang always runs the lowest block that some lane has come to; the others wait at theirs. A uniform branch
 * thus stays a branch, unless lanes may be waiting at a lower block than its target. This is Moll and Hack's
 * partial linearisation (2018), with the sets carried round loops as well. The same sets say which phis vary:
 * those of a block that lanes may come to while others wait there. That covers the values that leave a loop
 * at different times, since in LCSSA form they do so through phis. And where nobody can be waiting, all lanes
 * are on. */
#include "lanes.h"

static size_t set_words(const lanes_function *self)
{
    return ab_divide_up(self->block_count, 64);
}

static lanes_set *empty_sets(const lanes_function *self)
{
    lanes_set *sets = AB_ARENA_NEW(self->arena, lanes_set, self->block_count);
    for (size_t b = 0; b < self->block_count; b++)
        sets[b] = AB_ARENA_NEW(self->arena, uint64_t, set_words(self));
    return sets;
}

size_t lanes_set_first(const lanes_function *self, const uint64_t *set)
{
    for (size_t w = 0; w < set_words(self); w++)
        if (set[w])
            return 64 * w + (size_t)__builtin_ctzll(set[w]);
    return AB_ABSENT;
}

typedef struct flow {
    lanes_function *function;
    lanes_set *waiting;
    size_t first; /* edges back to this block are not followed */
    bool has_changed;
} flow;

static uint64_t bit_in_word(size_t block, size_t word)
{
    return block / 64 == word ? UINT64_C(1) << block % 64 : 0;
}

/* Control leaves a block whose lanes have gone to `one` and `other`, either of which may be AB_ABSENT. */
static void leave(flow *self, size_t block, size_t one, size_t other)
{
    lanes_function *function = self->function;
    const size_t earliest = lanes_set_first(function, self->waiting[block]),
                 next = AB_MIN(earliest, AB_MIN(one, other));
    if (next == AB_ABSENT || next == self->first)
        return;
    for (size_t w = 0; w < set_words(function); w++) {
        const uint64_t rest =
            (self->waiting[block][w] | bit_in_word(one, w) | bit_in_word(other, w)) & ~bit_in_word(next, w);
        self->has_changed |= (rest & ~self->waiting[next][w]) != 0;
        self->waiting[next][w] |= rest;
    }
}

static void flow_through(flow *self, size_t b)
{
    lanes_block *blocks = self->function->blocks, *block = &blocks[b];
    const size_t earliest = lanes_set_first(self->function, self->waiting[b]);
    if (block->is_awaited)
        leave(self, b, AB_ABSENT, AB_ABSENT);
    if (block->diverges)
        leave(self, b, block->successors[0], block->successors[1]);
    for (size_t i = 0; i < block->successor_count; i++) {
        const size_t target = block->successors[i];
        /* A latch that diverges goes back only if a lane does. */
        if (!block->diverges || block->successors[1 - i] <= b)
            leave(self, b, target, AB_ABSENT);
        blocks[target].is_awaited |= target > b && (block->diverges || earliest < target);
        if (lanes_set_has(self->waiting[b], target) && !blocks[target].is_join)
            self->has_changed = blocks[target].is_join = true;
    }
}

/* Whether all lanes that have a value for a phi have the same one, however and whenever they came. */
static bool has_one_source(lanes_function *self, LLVMValueRef phi, size_t home)
{
    LLVMValueRef source = NULL;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef incoming = LLVMGetIncomingValue(phi, i);
        if (LLVMIsUndef(incoming))
            continue;
        if (source && source != incoming)
            return false;
        source = incoming;
    }
    const size_t loop =
        source && LLVMIsAInstruction(source) ? self->blocks[lanes_home_of(self, source)].loop : AB_ABSENT;
    return loop == AB_ABSENT || lanes_loop_has(self, loop, home);
}

static bool varies(lanes_function *self, LLVMValueRef instruction, size_t home)
{
    if (lanes_fact_of(self, instruction)->is_agreed || ir_calls(instruction, LANES_AGREED "*"))
        return false;
    if (LLVMIsAPHINode(instruction) && self->blocks[home].is_join && !has_one_source(self, instruction, home))
        return true;
    const bool accesses = lanes_address(instruction) || ir_is_call(instruction);
    for (unsigned i = 0; i < ir_operand_count(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        if (lanes_is_varying(self, operand) || (accesses && lanes_is_interleaved(self, operand)))
            return true;
    }
    return false;
}

void lanes_find_divergence(lanes_function *self)
{
    self->waiting = empty_sets(self);
    for (flow all = {self, self->waiting, AB_ABSENT, true}; all.has_changed;) {
        all.has_changed = false;
        for (size_t b = 0; b < self->block_count; b++) {
            lanes_block *block = &self->blocks[b];
            LANES_EACH_IN_BLOCK (instruction, block->scalar) {
                lanes_fact *fact = lanes_fact_of(self, instruction);
                if (!fact->is_varying && varies(self, instruction, b))
                    all.has_changed = fact->is_varying = true;
            }
            block->diverges = block->successor_count == 2 &&
                              lanes_is_varying(self, LLVMGetBasicBlockTerminator(block->scalar));
            flow_through(&all, b);
        }
    }
}

lanes_set *lanes_waiting_in_full_loop(lanes_function *self, size_t header)
{
    flow once = {self, empty_sets(self), header, false};
    for (size_t b = header; b <= self->blocks[header].latch; b++)
        flow_through(&once, b);
    return once.waiting;
}
