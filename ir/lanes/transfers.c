/* Writes memcpy, memmove and memset out as loads and stores, since a lane's bytes do not lie together.
 *
 * In: calls of the three intrinsics. Out: moves of one unit after another, in a loop unless they are few. The
 * unit divides the length, so the same bytes are written; it is the granule wherever that is known to. A
 * memmove reads all before it writes, or else runs in the direction that overwrites nothing unread. */
#include "lanes.h"

enum { MOST_IN_LINE = 16 };

typedef struct transfer {
    LLVMValueRef to, from; /* `from` is NULL for a memset */
    LLVMValueRef filling;
    LLVMTypeRef unit;
    unsigned alignments[2]; /* of `to` and `from` */
} transfer;

static unsigned alignment_of_argument(lanes_function *self, LLVMValueRef call, unsigned argument)
{
    LLVMAttributeRef declared = LLVMGetCallSiteEnumAttribute(call, argument + 1, ir_attribute("align"));
    return lanes_alignment(self, LLVMGetOperand(call, argument),
                           declared ? (unsigned)LLVMGetEnumAttributeValue(declared) : 1);
}

static LLVMValueRef read_unit(LLVMBuilderRef builder, const transfer *t, LLVMValueRef index)
{
    if (!t->from)
        return t->filling;
    LLVMValueRef load =
        LLVMBuildLoad2(builder, t->unit, LLVMBuildGEP2(builder, t->unit, t->from, &index, 1, ""), "");
    LLVMSetAlignment(load, t->alignments[1]);
    return load;
}

static void write_unit(LLVMBuilderRef builder, const transfer *t, LLVMValueRef index, LLVMValueRef value)
{
    LLVMSetAlignment(LLVMBuildStore(builder, value, LLVMBuildGEP2(builder, t->unit, t->to, &index, 1, "")),
                     t->alignments[0]);
}

static bool may_overlap(lanes_function *self, const transfer *t)
{
    const lanes_space *to = lanes_space_of(self, t->to), *from = lanes_space_of(self, t->from);
    return to == from || (to->has_fields && from->has_fields && !self->gang->fields_are_disjoint);
}

static void write_loop(lanes_function *self, const transfer *t, LLVMValueRef call, LLVMValueRef count)
{
    LLVMBuilderRef builder = self->builder;
    LLVMBasicBlockRef tail = LLVMGetInstructionParent(call), head = lanes_split_before(self, call),
                      loop = LLVMInsertBasicBlock(tail, "");
    LLVMValueRef zero = ir_i64(0), one = ir_i64(1);
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntNE, count, zero, ""), loop, tail);
    LLVMPositionBuilderAtEnd(builder, loop);
    LLVMValueRef done = LLVMBuildPhi(builder, LLVMInt64Type(), ""), index = done;
    LLVMValueRef next = LLVMBuildNUWAdd(builder, done, one, "");
    if (LLVMIsAMemMoveInst(call) && may_overlap(self, t))
        index = LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULE, t->to, t->from, ""), done,
                                LLVMBuildSub(builder, count, next, ""), "");
    write_unit(builder, t, index, read_unit(builder, t, index));
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, next, count, ""), loop, tail);
    LLVMAddIncoming(done, (LLVMValueRef[]){zero, next}, (LLVMBasicBlockRef[]){head, loop}, 2);
}

static void expand(lanes_function *self, LLVMValueRef call)
{
    LLVMBuilderRef builder = self->builder;
    LLVMValueRef length = LLVMGetOperand(call, 2);
    transfer t = {.to = LLVMGetOperand(call, 0),
                  .from = LLVMIsAMemSetInst(call) ? NULL : LLVMGetOperand(call, 1)};
    const unsigned bytes = AB_MIN(lanes_known_factor(length), AB_MAX(lanes_space_of(self, t.to)->granule, 1));
    t.unit = LLVMIntType(8 * bytes);
    for (unsigned i = 0; i < (t.from ? 2U : 1U); i++)
        t.alignments[i] = AB_MIN(bytes, alignment_of_argument(self, call, i));

    LLVMPositionBuilderBefore(builder, call);
    if (!t.from)
        t.filling =
            LLVMBuildMul(builder, LLVMBuildZExtOrBitCast(builder, LLVMGetOperand(call, 1), t.unit, ""),
                         LLVMConstInt(t.unit, 0x0101010101010101 >> (64 - 8 * bytes), false), "");
    LLVMValueRef count = LLVMBuildLShr(builder, LLVMBuildZExtOrBitCast(builder, length, LLVMInt64Type(), ""),
                                       ir_i64((unsigned)__builtin_ctz(bytes)), "");
    if (LLVMIsAConstantInt(count) && LLVMConstIntGetZExtValue(count) <= MOST_IN_LINE) {
        const size_t units = LLVMConstIntGetZExtValue(count);
        LLVMValueRef values[MOST_IN_LINE];
        for (size_t i = 0; i < units; i++)
            values[i] = read_unit(builder, &t, ir_i64(i));
        for (size_t i = 0; i < units; i++)
            write_unit(builder, &t, ir_i64(i), values[i]);
    } else {
        write_loop(self, &t, call, count);
    }
    LLVMInstructionEraseFromParent(call);
}

void lanes_expand_transfers(lanes_function *self)
{
    IR_EACH_INSTRUCTION (instruction, self->function)
        if (LLVMIsAMemIntrinsic(instruction))
            expand(self, instruction);
}
