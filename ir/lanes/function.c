/* What the steps of widening share: the table of facts, and small questions about instructions. */
#include "lanes.h"

#include <llvm-c/Target.h>
#include <math.h>

lanes_fact *lanes_fact_of(lanes_function *self, LLVMValueRef value)
{
    size_t *number = ab_table_slot(&self->numbers, &value, sizeof value);
    if (*number == AB_ABSENT) {
        *number = self->facts.count;
        AB_APPEND(self->arena, &self->facts, AB_ARENA_NEW(self->arena, lanes_fact, 1));
    }
    return self->facts.items[*number];
}

bool lanes_refuse(lanes_function *self, LLVMValueRef instruction, const char *reason)
{
    if (self->gang->refusal)
        return false;
    unsigned length = 0;
    const unsigned line =
        instruction && LLVMIsAInstruction(instruction) ? LLVMGetDebugLocLine(instruction) : 0;
    const char *path = line ? LLVMGetDebugLocFilename(instruction, &length) : NULL;
    const char *file = length ? ab_arena_slice(self->arena, path, length) : "<abele>",
               *slash = strrchr(file, '/');
    self->gang->refusal = strstr(file, "<abele>") ? reason
                                                  : ab_arena_format(self->arena, "at %s:%u, %s",
                                                                    slash ? slash + 1 : file, line, reason);
    return false;
}

const ab_ir_parameter *lanes_parameter(const lanes_function *self, LLVMValueRef value)
{
    for (unsigned i = 0; LLVMIsAArgument(value) && i < self->gang->parameters.count; i++)
        if (LLVMGetParam(self->function, i) == value)
            return &self->gang->parameters.items[i];
    return NULL;
}

bool lanes_is_element(LLVMTypeRef type)
{
    const LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMIntegerTypeKind || kind == LLVMPointerTypeKind || kind == LLVMHalfTypeKind ||
           kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
}

LLVMValueRef lanes_address(LLVMValueRef instruction)
{
    return LLVMIsALoadInst(instruction)    ? LLVMGetOperand(instruction, 0)
           : LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 1)
                                           : NULL;
}

LLVMTypeRef lanes_accessed_type(LLVMValueRef access)
{
    return LLVMTypeOf(LLVMIsALoadInst(access) ? access : LLVMGetOperand(access, 0));
}

bool lanes_is_division(LLVMValueRef instruction)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    return opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem || opcode == LLVMURem;
}

size_t lanes_result_bytes(const lanes_function *self, LLVMValueRef call)
{
    if (ir_calls(call, "frexp frexpf remquo remquof lgamma_r lgammaf_r"))
        return sizeof(int);
    return ir_calls(call, "sincos sincosf modf modff")
               ? ir_bytes(self->program, LLVMTypeOf(LLVMGetOperand(call, 0)))
               : 0;
}

double lanes_expected_share(LLVMValueRef branch)
{
    LLVMValueRef profile = LLVMGetMetadata(branch, lanes_profile_kind()), parts[4];
    const unsigned count = profile ? LLVMGetMDNodeNumOperands(profile) : 0;
    if (count < 3 || count > AB_COUNT_OF(parts))
        return 0.5;
    LLVMGetMDNodeOperands(profile, parts);
    const double first = (double)LLVMConstIntGetZExtValue(parts[count - 2]);
    return first / fmax(first + (double)LLVMConstIntGetZExtValue(parts[count - 1]), 1);
}

bool lanes_has_feature(const lanes_function *self, const char *feature)
{
    static const char key[] = "target-features";
    LLVMAttributeRef features =
        LLVMGetStringAttributeAtIndex(self->function, IR_WHOLE_FUNCTION, key, sizeof key - 1);
    unsigned length = 0;
    const char *text = features ? LLVMGetStringAttributeValue(features, &length) : "";
    return memmem(text, length, feature, strlen(feature)) != NULL;
}

lanes_terms lanes_terms_of(const lanes_function *self, LLVMValueRef offsetting)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(self->program->module);
    lanes_terms terms = {0};
    for (ir_address_walk term = ir_address_begin(layout, offsetting); ir_address_next(&term);)
        AB_APPEND(self->arena, &terms, (lanes_term){term.index, term.scale});
    return terms;
}

static unsigned factor_within(LLVMValueRef integer, int depth)
{
    if (LLVMIsAConstantInt(integer) && LLVMGetIntTypeWidth(LLVMTypeOf(integer)) <= 64)
        return 1U << __builtin_ctzll(LLVMConstIntGetZExtValue(integer) | 8);
    if (depth == 0 ||
        !(LLVMIsABinaryOperator(integer) || LLVMIsAZExtInst(integer) || LLVMIsASExtInst(integer)))
        return 1;
    const unsigned left = factor_within(LLVMGetOperand(integer, 0), depth - 1);
    if (LLVMIsACastInst(integer))
        return left;
    LLVMValueRef second = LLVMGetOperand(integer, 1);
    const unsigned right = factor_within(second, depth - 1);
    switch (LLVMGetInstructionOpcode(integer)) {
    case LLVMShl:
        return LLVMIsAConstantInt(second) ? AB_MIN(8, left << AB_MIN(3, LLVMConstIntGetZExtValue(second)))
                                          : left;
    case LLVMMul:
        return AB_MIN(8, left * right);
    case LLVMAnd:
        return AB_MAX(left, right);
    case LLVMAdd:
    case LLVMSub:
    case LLVMOr:
        return AB_MIN(left, right);
    default:
        return 1;
    }
}

unsigned lanes_known_factor(LLVMValueRef integer)
{
    return factor_within(integer, 6);
}

/* The old block keeps the end, as the C API cannot change the blocks that later phis name. */
LLVMBasicBlockRef lanes_split_before(lanes_function *self, LLVMValueRef instruction)
{
    LLVMBasicBlockRef tail = LLVMGetInstructionParent(instruction), head = LLVMInsertBasicBlock(tail, "");
    IR_EACH_USE (use, LLVMBasicBlockAsValue(tail)) {
        LLVMValueRef branch = LLVMGetUser(use);
        for (unsigned i = 0; i < ir_operand_count(branch); i++)
            if (LLVMGetOperandUse(branch, i) == use)
                LLVMSetOperand(branch, i, LLVMBasicBlockAsValue(head));
    }
    LLVMPositionBuilderAtEnd(self->builder, head);
    LLVMSetCurrentDebugLocation2(self->builder, NULL);
    for (LLVMValueRef first; (first = LLVMGetFirstInstruction(tail)) != instruction;) {
        LLVMInstructionRemoveFromParent(first);
        LLVMInsertIntoBuilder(self->builder, first);
    }
    return head;
}
