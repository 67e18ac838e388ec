/* Turns an access through a choice of pointers into a choice of accesses.
 *
 * In: `*(c ? p : q)`, as C++ and LLVM both like to write `c ? *p : *q`. Out: a branch on c, with the access
 * made through p on one side and through q on the other. Exactly one of them runs, at the address that the
 * old one had. Each may then be a plain vector access in a space of its own, where the old one was a gather
 * from two. */
#include "lanes.h"

/* Nested choices multiply. What is left after this many is gathered. */
enum { MOST_SPLITS = 512, MOST_ARMS = 4 };

enum { NONE = 255 };

/* The index of an operand that an instruction accesses memory through, and whose base is `is_wanted`; or
 * NONE. */
static unsigned chosen_operand(LLVMValueRef instruction, LLVMValueRef (*is_wanted)(LLVMValueRef))
{
    if (!lanes_address(instruction) && !LLVMIsAMemIntrinsic(instruction))
        return NONE;
    for (unsigned i = LLVMIsAStoreInst(instruction) ? 1 : 0; i < ir_operand_count(instruction); i++)
        if (lanes_has_kind(LLVMGetOperand(instruction, i), LLVMPointerTypeKind) &&
            is_wanted(ir_base(LLVMGetOperand(instruction, i))))
            return i;
    return NONE;
}

/* A phi that is `taken` when control comes from the block of `model`'s arm, and `otherwise` from the others.
 */
static LLVMValueRef phi_of_arm(lanes_function *self, LLVMValueRef model, unsigned arm, LLVMValueRef taken,
                               LLVMValueRef otherwise)
{
    LLVMPositionBuilderBefore(self->builder, model);
    LLVMValueRef phi = LLVMBuildPhi(self->builder, LLVMTypeOf(taken), "");
    for (unsigned i = 0; i < LLVMCountIncoming(model); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(model, i);
        LLVMAddIncoming(phi, from == LLVMGetIncomingBlock(model, arm) ? &taken : &otherwise, &from, 1);
    }
    return phi;
}

static void turn_into_selects(lanes_function *self, LLVMValueRef phi)
{
    LLVMValueRef body = phi, result = NULL;
    while (LLVMIsAPHINode(body))
        body = LLVMGetNextInstruction(body);
    for (unsigned arm = 0; arm < LLVMCountIncoming(phi); arm++) {
        LLVMValueRef pointer =
            phi_of_arm(self, phi, arm, LLVMGetIncomingValue(phi, arm), LLVMGetPoison(LLVMTypeOf(phi)));
        if (result) {
            LLVMValueRef is_taken =
                phi_of_arm(self, phi, arm, LLVMConstAllOnes(LLVMInt1Type()), LLVMConstNull(LLVMInt1Type()));
            LLVMPositionBuilderBefore(self->builder, body);
            pointer = LLVMBuildSelect(self->builder, is_taken, pointer, result, "");
        }
        result = pointer;
    }
    LLVMReplaceAllUsesWith(phi, result);
    LLVMInstructionEraseFromParent(phi);
}

/* A copy of the user, and of the offsets under its operand, on another base. */
static LLVMValueRef rebased(lanes_function *self, LLVMValueRef user, unsigned operand, LLVMValueRef base)
{
    LLVMValueRef pointer = LLVMGetOperand(user, operand), copy = LLVMInstructionClone(user);
    LLVMSetOperand(copy, operand, LLVMIsAGetElementPtrInst(pointer) ? rebased(self, pointer, 0, base) : base);
    LLVMInsertIntoBuilder(self->builder, copy);
    return copy;
}

static void split(lanes_function *self, LLVMValueRef access, unsigned operand, ir_values *copies)
{
    LLVMValueRef choice = ir_base(LLVMGetOperand(access, operand)), results[2];
    LLVMBasicBlockRef tail = LLVMGetInstructionParent(access);
    lanes_split_before(self, access);
    LLVMBasicBlockRef arms[2] = {LLVMInsertBasicBlock(tail, ""), LLVMInsertBasicBlock(tail, "")};
    LLVMBuildCondBr(self->builder, LLVMBuildFreeze(self->builder, LLVMGetOperand(choice, 0), ""), arms[0],
                    arms[1]);
    for (unsigned i = 0; i < 2; i++) {
        LLVMPositionBuilderAtEnd(self->builder, arms[i]);
        results[i] = rebased(self, access, operand, LLVMGetOperand(choice, 1 + i));
        AB_APPEND(self->arena, copies, results[i]);
        LLVMBuildBr(self->builder, tail);
    }
    if (LLVMIsALoadInst(access)) {
        LLVMPositionBuilderBefore(self->builder, access);
        LLVMValueRef phi = LLVMBuildPhi(self->builder, LLVMTypeOf(access), "");
        LLVMAddIncoming(phi, results, arms, 2);
        LLVMReplaceAllUsesWith(access, phi);
    }
    LLVMInstructionEraseFromParent(access);
}

void lanes_split_choices(lanes_function *self)
{
    ir_values accesses = {0};
    IR_EACH_INSTRUCTION (instruction, self->function)
        if (lanes_address(instruction) || LLVMIsAMemIntrinsic(instruction))
            AB_APPEND(self->arena, &accesses, instruction);

    for (size_t i = 0; i < accesses.count; i++) {
        const unsigned operand = chosen_operand(accesses.items[i], LLVMIsAPHINode);
        if (operand == NONE)
            continue;
        LLVMValueRef phi = ir_base(LLVMGetOperand(accesses.items[i], operand));
        const size_t home = lanes_home_of(self, phi);
        if (self->blocks[home].loop != home && LLVMCountIncoming(phi) > 1 &&
            LLVMCountIncoming(phi) <= MOST_ARMS)
            turn_into_selects(self, phi);
    }
    for (size_t i = 0, splits = 0; i < accesses.count && splits < MOST_SPLITS; i++) {
        const unsigned operand = chosen_operand(accesses.items[i], LLVMIsASelectInst);
        if (operand != NONE) {
            split(self, accesses.items[i], operand, &accesses);
            splits++;
        }
    }
}
