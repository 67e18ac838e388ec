/* Turns an access at a choice of addresses into a choice of accesses.
 *
 * In: `*(c ? p : q)` or `p[c ? i : j]`, as C++ and LLVM both like to write `c ? p[i] : q[j]`. Out: a branch
 * on c, with the access on each side, and its address worked out for that value of c. Exactly one of them
 * runs, at the address that the old one had. Each may then be a plain vector access in a space of its own,
 * where the old one was a gather, perhaps from two. */
#include "lanes.h"

/* Nested choices multiply. What is left after this many is gathered. */
enum { MOST_SPLITS = 512, MOST_ARMS = 4, MOST_DEPTH = 8 };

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

static bool is_address_arithmetic(LLVMValueRef value)
{
    return LLVMIsAGetElementPtrInst(value) || LLVMIsASelectInst(value) || LLVMIsACastInst(value) ||
           LLVMIsABinaryOperator(value);
}

/* What a value is if `condition` is `truth`: itself, or a copy of the arithmetic that depends on that. */
static LLVMValueRef assuming(lanes_function *self, LLVMValueRef value, LLVMValueRef condition, bool truth,
                             int depth)
{
    if (value == condition)
        return LLVMConstInt(LLVMInt1Type(), truth, false);
    if (!is_address_arithmetic(value) || depth == MOST_DEPTH)
        return value;
    if (LLVMIsASelectInst(value) && LLVMGetOperand(value, 0) == condition)
        return assuming(self, LLVMGetOperand(value, truth ? 1 : 2), condition, truth, depth + 1);
    LLVMValueRef copy = NULL;
    for (unsigned i = 0; i < ir_operand_count(value); i++) {
        /* A chain of offsets is followed to its base, however long it is. */
        const bool is_base = i == 0 && LLVMIsAGetElementPtrInst(value);
        LLVMValueRef operand = assuming(self, LLVMGetOperand(value, i), condition, truth, depth + !is_base);
        if (operand != LLVMGetOperand(value, i))
            LLVMSetOperand(copy = copy ? copy : LLVMInstructionClone(value), i, operand);
    }
    if (copy)
        LLVMInsertIntoBuilder(self->builder, copy);
    return copy ? copy : value;
}

static void split(lanes_function *self, LLVMValueRef access, unsigned operand, LLVMValueRef condition,
                  ir_values *copies)
{
    LLVMValueRef results[2];
    LLVMBasicBlockRef tail = LLVMGetInstructionParent(access);
    lanes_split_before(self, access);
    LLVMBasicBlockRef arms[2] = {LLVMInsertBasicBlock(tail, ""), LLVMInsertBasicBlock(tail, "")};
    LLVMBuildCondBr(self->builder, LLVMBuildFreeze(self->builder, condition, ""), arms[0], arms[1]);
    for (unsigned i = 0; i < 2; i++) {
        LLVMPositionBuilderAtEnd(self->builder, arms[i]);
        results[i] = LLVMInstructionClone(access);
        LLVMSetOperand(results[i], operand,
                       assuming(self, LLVMGetOperand(access, operand), condition, i == 0, 0));
        LLVMInsertIntoBuilder(self->builder, results[i]);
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

void lanes_split_choices_of_pointers(lanes_function *self)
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
            LLVMValueRef choice = ir_base(LLVMGetOperand(accesses.items[i], operand));
            split(self, accesses.items[i], operand, LLVMGetOperand(choice, 0), &accesses);
            splits++;
        }
    }
}

/* Whether a value varies only with one truth value, which is left in `*condition`. */
static bool has_two_values(lanes_function *self, LLVMValueRef value, LLVMValueRef *condition, int depth)
{
    if (!lanes_is_varying(self, value))
        return true;
    if (LLVMTypeOf(value) == LLVMInt1Type())
        return (*condition = *condition ? *condition : value) == value;
    bool has_two = is_address_arithmetic(value) && depth < MOST_DEPTH;
    for (unsigned i = 0; has_two && i < ir_operand_count(value); i++)
        has_two = has_two_values(self, LLVMGetOperand(value, i), condition, depth + 1);
    return has_two;
}

void lanes_split_choices_of_indices(lanes_function *self)
{
    /* Splitting spoils the facts, so all is decided first. */
    ir_values accesses = {0}, conditions = {0};
    IR_EACH_INSTRUCTION (access, self->function) {
        LLVMValueRef condition = NULL;
        if (lanes_address(access) && has_two_values(self, lanes_address(access), &condition, 0) &&
            condition && !LLVMIsALoadInst(condition) && accesses.count < MOST_SPLITS) {
            AB_APPEND(self->arena, &accesses, access);
            AB_APPEND(self->arena, &conditions, condition);
        }
    }
    for (size_t i = 0; i < accesses.count; i++)
        split(self, accesses.items[i], LLVMIsAStoreInst(accesses.items[i]) ? 1 : 0, conditions.items[i],
              &(ir_values){0});
}
