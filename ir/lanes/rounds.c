/* Makes the sizes that most addresses depend on uniform, by running the gang in rounds.
 *
 * In: the analysed function. Out: where that is estimated to be faster, the same inside a loop:
 *
 *     do { agreed = AGREED(size); if (size == agreed) the old body, with `agreed` for `size`; } while (size
 * != agreed);
 *
 * AGREED gives the value of the first lane that is on, so each lane runs the body once, with its own size, in
 * the round of those that have the same. groups.c does likewise for one block, which suits an access at the
 * end of a row. This suits a flat array whose width varies, and costs nothing in a gang whose lanes happen to
 * agree. */
#include "lanes.h"

enum { MOST_SIZES = 6 };

/* For each size: neighbours mostly take one value or two, and then stores must blend. */
static const double extra_rounds = 0.7;

/* Whether a load would give the same at the start of the function. */
static bool can_be_first(lanes_function *self, LLVMValueRef load)
{
    const size_t home = lanes_home_of(self, load);
    for (size_t b = 0; b <= home && self->blocks[home].loop == AB_ABSENT; b++)
        LANES_EACH_IN_BLOCK (earlier, self->blocks[b].scalar) {
            if (earlier == load)
                return true;
            if (lanes_result_bytes(self, earlier) ||
                (LLVMIsAStoreInst(earlier) && lanes_space_of(self, lanes_address(earlier))->has_fields))
                return false;
        }
    return false;
}

static ir_values sizes_behind_groups(lanes_function *self)
{
    ir_values sizes = {0};
    IR_EACH_INSTRUCTION (load, self->function)
        if (lanes_fact_of(self, load)->moves_addresses && sizes.count < MOST_SIZES &&
            can_be_first(self, load))
            AB_APPEND(self->arena, &sizes, load);
    return sizes;
}

/* The gang as it would be with rounds for the sizes whose bits are set in `chosen`. */
static ab_ir_gang try_rounds(const lanes_function *self, const ir_values *sizes, unsigned chosen)
{
    ab_ir_gang gang = *self->gang;
    lanes_function trial = {
        .program = self->program, .arena = self->arena, .gang = &gang, .function = self->function};
    for (size_t i = 0; i < sizes->count; i++)
        lanes_fact_of(&trial, sizes->items[i])->is_agreed = chosen >> i & 1;
    lanes_analyse(&trial);
    gang.gathers = false;
    lanes_estimate_costs(&trial);
    gang.gang_cycles = (uint64_t)((double)gang.gang_cycles * (1 + extra_rounds * __builtin_popcount(chosen)));
    ab_table_free(&trial.numbers);
    return gang;
}

static LLVMValueRef build_agreed(lanes_function *self, LLVMValueRef size)
{
    LLVMTypeRef type = LLVMTypeOf(size), signature = LLVMFunctionType(type, &type, 1, false);
    LLVMValueRef mark = LLVMAddFunction(self->program->module, LANES_AGREED, signature);
    LLVMValueRef agreed = LLVMBuildCall2(self->builder, signature, mark, &size, 1, "");
    LLVMReplaceAllUsesWith(size, agreed);
    LLVMSetOperand(agreed, 0, size);
    return agreed;
}

static void add_rounds(lanes_function *self, const ir_values *sizes, unsigned chosen)
{
    LLVMBuilderRef builder = self->builder;
    LLVMBasicBlockRef body = LLVMGetEntryBasicBlock(self->function), entry = LLVMInsertBasicBlock(body, ""),
                      header = LLVMInsertBasicBlock(body, ""),
                      latch = LLVMAppendBasicBlock(self->function, ""),
                      end = LLVMAppendBasicBlock(self->function, "");
    LLVMValueRef is_in_round = NULL;
    for (size_t i = 0; i < sizes->count; i++) {
        if (!(chosen >> i & 1))
            continue;
        LLVMPositionBuilderAtEnd(builder, entry);
        LLVMInstructionRemoveFromParent(sizes->items[i]);
        LLVMInsertIntoBuilder(builder, sizes->items[i]);
        LLVMPositionBuilderAtEnd(builder, header);
        LLVMValueRef agrees =
            LLVMBuildICmp(builder, LLVMIntEQ, build_agreed(self, sizes->items[i]), sizes->items[i], "");
        is_in_round = is_in_round ? LLVMBuildAnd(builder, is_in_round, agrees, "") : agrees;
    }
    LLVMBuildCondBr(builder, is_in_round, body, latch);
    LLVMPositionBuilderAtEnd(builder, entry);
    LLVMBuildBr(builder, header);

    LLVMBasicBlockRef last = self->blocks[self->block_count - 1].scalar;
    if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(last))) {
        LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(last));
        LLVMPositionBuilderAtEnd(builder, last);
        LLVMBuildBr(builder, latch);
    }
    LLVMPositionBuilderAtEnd(builder, latch);
    LLVMBuildCondBr(builder, is_in_round, end, header);
    LLVMPositionBuilderAtEnd(builder, end);
    LLVMBuildRetVoid(builder);
}

/* An address may need several sizes at once, so the search begins with all and drops those that do not pay.
 */
void lanes_consider_rounds(lanes_function *self)
{
    const ir_values sizes = sizes_behind_groups(self);
    if (sizes.count == 0)
        return;
    unsigned chosen = (1U << sizes.count) - 1;
    ab_ir_gang best = try_rounds(self, &sizes, chosen);
    for (unsigned bit = 1; bit < chosen; bit *= 2) {
        const ab_ir_gang fewer = try_rounds(self, &sizes, chosen & ~bit);
        if (fewer.gang_cycles < best.gang_cycles) {
            best = fewer;
            chosen &= ~bit;
        }
    }
    if (best.gang_cycles >= self->gang->gang_cycles)
        return;
    self->gang->gang_cycles = best.gang_cycles;
    self->gang->gathers = best.gathers;
    add_rounds(self, &sizes, chosen);
}
