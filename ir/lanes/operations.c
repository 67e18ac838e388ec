/* Widens one instruction.
 *
 * In: a scalar instruction, and the mask. Out: the same operation on vectors, which LLVM defines to be the
 * scalar one in each element, or failing that a copy of it for each lane. A lane that is off computes on
 * whatever it holds, and nothing uses the result. The two things that could fault there do not: its divisor
 * is one, and it calls no function. */
#include "emit.h"

/* Those whose results are exactly defined. In the second list, only the first argument is an operand. */
static const char elementwise[] =
    "llvm.sqrt.* llvm.fabs.* llvm.floor.* llvm.ceil.* llvm.trunc.* llvm.rint.* llvm.nearbyint.* llvm.round.* "
    "llvm.roundeven.* llvm.copysign.* llvm.minnum.* llvm.maxnum.* llvm.minimum.* llvm.maximum.* llvm.fma.* "
    "llvm.smin.* llvm.smax.* llvm.umin.* llvm.umax.* llvm.ctpop.* llvm.bswap.* llvm.bitreverse.* llvm.fshl.* "
    "llvm.fshr.* llvm.sadd.sat.* llvm.uadd.sat.* llvm.ssub.sat.* llvm.usub.sat.* llvm.fptosi.sat.* "
    "llvm.fptoui.sat.* llvm.fmuladd.*";
static const char elementwise_with_option[] = "llvm.abs.* llvm.ctlz.* llvm.cttz.* llvm.is.fpclass.*";

static LLVMValueRef emit_for_each_lane(lanes_emitter *self, LLVMValueRef instruction)
{
    LLVMValueRef result = LLVMGetPoison(lanes_wide_type(self, LLVMTypeOf(instruction)));
    LLVMValueRef *operands = lanes_new_operands(self, instruction);
    for (unsigned lane = 0; lane < self->width; lane++) {
        for (unsigned i = 0; i < ir_operand_count(instruction); i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i), copy = lanes_get(self, operand);
            operands[i] = lanes_is_varying(self->function, operand) ? lanes_extract(self, copy, lane) : copy;
        }
        result = lanes_insert(self, result, lane, lanes_copy_with(self, instruction, operands));
    }
    return result;
}

/* A loop over the lanes that are on, with arguments and results in memory. */
static LLVMValueRef emit_calls(lanes_emitter *self, LLVMValueRef call)
{
    LLVMBuilderRef builder = self->builder;
    LLVMValueRef *operands = lanes_new_operands(self, call), *arrays = lanes_new_operands(self, call);
    const unsigned count = ir_operand_count(call);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef operand = LLVMGetOperand(call, i), wide = operands[i] = lanes_get(self, operand);
        if (lanes_is_interleaved(self->function, operand))
            wide = lanes_addresses(self, wide, lanes_space_of(self->function, operand)->granule);
        else if (!lanes_is_varying(self->function, operand))
            continue;
        LLVMBuildStore(builder, wide, arrays[i] = lanes_new_variable(self, LLVMTypeOf(wide), NULL));
    }
    LLVMTypeRef type = LLVMTypeOf(call);
    LLVMValueRef results =
        type == LLVMVoidType() ? NULL : lanes_new_variable(self, lanes_wide_type(self, type), NULL);
    LLVMValueRef all = lanes_bits_of(self, self->mask);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder), loop = lanes_new_block(self),
                      after = lanes_new_block(self);
    LLVMBuildBr(builder, loop);

    LLVMPositionBuilderAtEnd(builder, loop);
    LLVMValueRef left = LLVMBuildPhi(builder, LLVMTypeOf(all), ""), lane = lanes_lowest(self, left);
    for (unsigned i = 0; i < count; i++) {
        LLVMTypeRef each = LLVMTypeOf(LLVMGetOperand(call, i));
        if (arrays[i])
            operands[i] =
                LLVMBuildLoad2(builder, each, LLVMBuildGEP2(builder, each, arrays[i], &lane, 1, ""), "");
    }
    LLVMValueRef result = lanes_copy_with(self, call, operands);
    if (results)
        LLVMBuildStore(builder, result, LLVMBuildGEP2(builder, type, results, &lane, 1, ""));
    LLVMValueRef rest =
        LLVMBuildAnd(builder, left, LLVMBuildAdd(builder, left, LLVMConstAllOnes(LLVMTypeOf(all)), ""), "");
    LLVMAddIncoming(left, (LLVMValueRef[]){all, rest}, (LLVMBasicBlockRef[]){before, loop}, 2);
    LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, rest, ""), loop, after);

    LLVMPositionBuilderAtEnd(builder, after);
    return results ? LLVMBuildLoad2(builder, LLVMGetAllocatedType(results), results, "") : NULL;
}

static LLVMValueRef emit_elementwise(lanes_emitter *self, LLVMValueRef call)
{
    const unsigned count = LLVMGetNumArgOperands(call);
    LLVMValueRef *arguments = lanes_new_operands(self, call);
    for (unsigned i = 0; i < count; i++)
        arguments[i] = i > 0 && ir_calls(call, elementwise_with_option)
                           ? LLVMGetOperand(call, i)
                           : lanes_get_wide(self, LLVMGetOperand(call, i));
    const LLVMTypeRef types[] = {lanes_wide_type(self, LLVMTypeOf(call)), LLVMTypeOf(arguments[0])};
    const bool converts = ir_calls(call, "llvm.fpto*");
    return ir_build_intrinsic(self->builder, ir_name(ir_callee(call)), converts ? 2 : 1,
                              converts ? types : types + 1, count, arguments);
}

/* A quotient of 32-bit integers, if it is not whole, is further from a whole number than a double's rounding
 * moves it. */
static LLVMValueRef divide_as_doubles(const lanes_emitter *self, LLVMOpcode opcode, LLVMValueRef dividend,
                                      LLVMValueRef divisor)
{
    LLVMBuilderRef builder = self->builder;
    const bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
    const LLVMOpcode to_real = is_signed ? LLVMSIToFP : LLVMUIToFP;
    LLVMTypeRef doubles = lanes_wide_type(self, LLVMDoubleType());
    LLVMValueRef ratio = LLVMBuildCast(builder, to_real, dividend, doubles, "");
    ratio = LLVMBuildFDiv(builder, ratio, LLVMBuildCast(builder, to_real, divisor, doubles, ""), "");
    LLVMValueRef quotient =
        LLVMBuildCast(builder, is_signed ? LLVMFPToSI : LLVMFPToUI, ratio, LLVMTypeOf(dividend), "");
    return opcode == LLVMSDiv || opcode == LLVMUDiv
               ? quotient
               : LLVMBuildSub(builder, dividend, LLVMBuildMul(builder, quotient, divisor, ""), "");
}

static LLVMValueRef divide_one_by_one(const lanes_emitter *self, LLVMValueRef division, LLVMValueRef dividend,
                                      LLVMValueRef divisor)
{
    LLVMValueRef one = lanes_splat(self, LLVMConstInt(LLVMTypeOf(division), 1, false));
    return LLVMBuildBinOp(self->builder, LLVMGetInstructionOpcode(division), dividend,
                          lanes_blend(self, self->mask, divisor, one), "");
}

/* Vectors divide only reals. A lane that does divide by zero crashes, as its vertex would. */
static LLVMValueRef emit_division(lanes_emitter *self, LLVMValueRef division)
{
    LLVMBuilderRef builder = self->builder;
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(division);
    LLVMValueRef scalar_divisor = LLVMGetOperand(division, 1);
    LLVMValueRef dividend = lanes_get_wide(self, LLVMGetOperand(division, 0)),
                 divisor = lanes_get_wide(self, scalar_divisor);
    if (LLVMIsAConstantInt(scalar_divisor) && !LLVMIsNull(scalar_divisor) &&
        scalar_divisor != LLVMConstAllOnes(LLVMTypeOf(division)))
        return LLVMBuildBinOp(builder, opcode, dividend, divisor, "");
    if (LLVMGetIntTypeWidth(LLVMTypeOf(division)) > 32)
        return divide_one_by_one(self, division, dividend, divisor);

    LLVMBasicBlockRef ways[2] = {lanes_new_block(self), lanes_new_block(self)}, after = lanes_new_block(self);
    LLVMValueRef by_zero = lanes_where(self, self->mask, LLVMBuildIsNull(builder, divisor, ""));
    lanes_mark_unlikely(LLVMBuildCondBr(builder, lanes_any(self, by_zero), ways[0], ways[1]));
    LLVMValueRef results[2];
    for (size_t i = 0; i < 2; i++) {
        LLVMPositionBuilderAtEnd(builder, ways[i]);
        results[i] = i ? divide_as_doubles(self, opcode, dividend, divisor)
                       : divide_one_by_one(self, division, dividend, divisor);
        LLVMBuildBr(builder, after);
    }
    LLVMPositionBuilderAtEnd(builder, after);
    LLVMValueRef result = LLVMBuildPhi(builder, LLVMTypeOf(dividend), "");
    LLVMAddIncoming(result, results, ways, 2);
    return result;
}

static bool has_only_elements(LLVMValueRef instruction)
{
    for (unsigned i = 0; i < ir_operand_count(instruction); i++)
        if (!lanes_is_element(LLVMTypeOf(LLVMGetOperand(instruction, i))))
            return false;
    return lanes_is_element(LLVMTypeOf(instruction));
}

static LLVMValueRef emit_arithmetic(lanes_emitter *self, LLVMValueRef instruction)
{
    LLVMBuilderRef builder = self->builder;
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMSelect) {
        LLVMValueRef condition = lanes_get(self, LLVMGetOperand(instruction, 0)),
                     chosen = lanes_get_wide(self, LLVMGetOperand(instruction, 1));
        return LLVMBuildSelect(builder, condition, chosen,
                               lanes_get_wide(self, LLVMGetOperand(instruction, 2)), "");
    }
    LLVMValueRef left = lanes_get_wide(self, LLVMGetOperand(instruction, 0));
    if (LLVMIsACastInst(instruction))
        return LLVMBuildCast(builder, opcode, left, lanes_wide_type(self, LLVMTypeOf(instruction)), "");
    if (opcode == LLVMFNeg || opcode == LLVMFreeze)
        return (opcode == LLVMFNeg ? LLVMBuildFNeg : LLVMBuildFreeze)(builder, left, "");
    LLVMValueRef right = lanes_get_wide(self, LLVMGetOperand(instruction, 1));
    return opcode == LLVMICmp   ? LLVMBuildICmp(builder, LLVMGetICmpPredicate(instruction), left, right, "")
           : opcode == LLVMFCmp ? LLVMBuildFCmp(builder, LLVMGetFCmpPredicate(instruction), left, right, "")
                                : LLVMBuildBinOp(builder, opcode, left, right, "");
}

LLVMValueRef lanes_emit_operation(lanes_emitter *self, LLVMValueRef instruction)
{
    if (LLVMIsAAllocaInst(instruction))
        return lanes_emit_local(self, instruction);
    if (ir_calls(instruction, LANES_AGREED "*"))
        return lanes_first_of(self, lanes_get_wide(self, LLVMGetOperand(instruction, 0)));
    if (!lanes_is_varying(self->function, instruction) || LLVMIsAGetElementPtrInst(instruction) ||
        (LLVMIsAPtrToIntInst(instruction) &&
         lanes_is_interleaved(self->function, LLVMGetOperand(instruction, 0))))
        return lanes_emit_once(self, instruction, lanes_get);
    if (lanes_address(instruction))
        return lanes_emit_access(self, instruction);
    if (ir_is_call(instruction) &&
        (!LLVMIsAIntrinsicInst(instruction) || LLVMTypeOf(instruction) == LLVMVoidType()))
        return emit_calls(self, instruction);
    if (!has_only_elements(instruction))
        return emit_for_each_lane(self, instruction);
    if (ir_is_call(instruction))
        return ir_calls(instruction, elementwise) || ir_calls(instruction, elementwise_with_option)
                   ? emit_elementwise(self, instruction)
                   : emit_for_each_lane(self, instruction);
    return lanes_is_division(instruction) ? emit_division(self, instruction)
                                          : emit_arithmetic(self, instruction);
}
