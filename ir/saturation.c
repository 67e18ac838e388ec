/* The code that saturates a half.
 *
 * Clamping each operation, as mode.c does, nearly doubles the time of a formula. But an overflow in a
 * sum, a product or a dividend shows in the result. So each tree of those is first worked out with no clamps,
 * and again with them only if a lane of the half that it makes is not finite. This comes after vectorising,
 * which the branch would prevent. */
#include "passes.h"

#include "base/saturation.h"

#include <float.h>
#include <math.h>

enum { MOST_NODES = 128 };

static LLVMValueRef number_like(LLVMValueRef like, double number)
{
    LLVMValueRef lane = LLVMConstReal(ir_lane_type(LLVMTypeOf(like)), number);
    if (LLVMTypeOf(like) == LLVMTypeOf(lane))
        return lane;
    const unsigned count = LLVMGetVectorSize(LLVMTypeOf(like));
    return LLVMConstShuffleVector(LLVMConstVector(&lane, 1), LLVMConstVector(&lane, 1),
                                  LLVMConstNull(LLVMVectorType(LLVMInt32Type(), count)));
}

static LLVMValueRef bounded(LLVMBuilderRef builder, LLVMValueRef x, LLVMRealPredicate within, double bound)
{
    LLVMValueRef limit = number_like(x, bound);
    return LLVMBuildSelect(builder, LLVMBuildFCmp(builder, within, x, limit, ""), x, limit, "");
}

/* Adding so small a multiple brings back an infinity or a NaN, and changes no other
 * half, whether or not it is fused. */
LLVMValueRef ir_build_saturation(LLVMBuilderRef builder, LLVMValueRef x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef clamped =
        bounded(builder, bounded(builder, x, LLVMRealOLT, AB_HALF_MAX), LLVMRealOGT, -AB_HALF_MAX);
    LLVMValueRef tiny = number_like(x, ir_lane_type(type) == LLVMFloatType() ? FLT_MIN : DBL_MIN);
    return ir_build_intrinsic(builder, "llvm.fmuladd", 1, &type, ABELE_LIST(LLVMValueRef, x, tiny, clamped));
}

/* ---- Clamping only where it is needed ---- */

/* Equal constants are one value. */
static bool is_number(LLVMValueRef value, double number)
{
    return ir_lane_type(LLVMTypeOf(value)) == LLVMFloatType() && value == number_like(value, number);
}

/* What a choice between that and `bound` chooses from, or NULL. */
static LLVMValueRef unbounded(LLVMValueRef choice, double bound)
{
    if (!choice || !LLVMIsASelectInst(choice) || !is_number(LLVMGetOperand(choice, 2), bound))
        return NULL;
    LLVMValueRef test = LLVMGetOperand(choice, 0), x = LLVMGetOperand(choice, 1);
    return LLVMIsAFCmpInst(test) && LLVMGetFCmpPredicate(test) == (bound > 0 ? LLVMRealOLT : LLVMRealOGT) &&
                   LLVMGetOperand(test, 0) == x && is_number(LLVMGetOperand(test, 1), bound)
               ? x
               : NULL;
}

/* The floats of which `value` is the saturation, or NULL. */
static LLVMValueRef before_saturation(LLVMValueRef value)
{
    if (!ir_calls(value, "llvm.fmuladd.*") || !is_number(LLVMGetOperand(value, 1), FLT_MIN))
        return NULL;
    LLVMValueRef x = LLVMGetOperand(value, 0);
    return unbounded(unbounded(LLVMGetOperand(value, 2), -AB_HALF_MAX), AB_HALF_MAX) == x ? x : NULL;
}

/* Whether its result is not finite whenever an operand is not, other than a divisor. */
static bool passes_overflow_on(LLVMValueRef value)
{
    const LLVMOpcode opcode = LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : LLVMRet;
    return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
           opcode == LLVMFNeg || opcode == LLVMFPExt || opcode == LLVMFPTrunc;
}

typedef struct tree {
    LLVMBasicBlockRef block;
    LLVMValueRef nodes[MOST_NODES], leaves[MOST_NODES + 1]; /* each in the order in which `copy` meets them */
    unsigned node_count, leaf_count;
} tree;

/* A saturation uses its operand three times. */
static bool is_used_only_by(LLVMValueRef value, LLVMValueRef parent)
{
    unsigned uses = 0;
    IR_EACH_USE (use, value)
        uses++;
    return uses == (before_saturation(parent) ? 3 : 1);
}

static unsigned child_count(LLVMValueRef node)
{
    return before_saturation(node) ? 1 : ir_operand_count(node);
}

static void gather(tree *self, LLVMValueRef node)
{
    self->nodes[self->node_count++] = node;
    for (unsigned c = 0; c < child_count(node); c++) {
        LLVMValueRef child = LLVMGetOperand(node, c);
        const bool is_divisor = c == 1 && LLVMGetInstructionOpcode(node) == LLVMFDiv;
        if (!is_divisor && (before_saturation(child) || passes_overflow_on(child)) &&
            LLVMGetInstructionParent(child) == self->block && is_used_only_by(child, node) &&
            self->node_count < MOST_NODES)
            gather(self, child);
        else
            self->leaves[self->leaf_count++] = child;
    }
}

/* Where a copy of a tree has got to, in the function that takes the leaves. */
typedef struct copier {
    const tree *tree;
    LLVMBuilderRef builder;
    LLVMValueRef function;
    bool saturates;
    unsigned node, leaf;
} copier;

static LLVMValueRef copy(copier *self, LLVMValueRef value)
{
    if (self->node == self->tree->node_count || self->tree->nodes[self->node] != value)
        return LLVMGetParam(self->function, self->leaf++);
    self->node++;
    LLVMValueRef x = copy(self, LLVMGetOperand(value, 0));
    if (before_saturation(value))
        return self->saturates ? ir_build_saturation(self->builder, x) : x;
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode == LLVMFNeg)
        return LLVMBuildFNeg(self->builder, x, "");
    return LLVMIsACastInst(value)
               ? LLVMBuildCast(self->builder, opcode, x, LLVMTypeOf(value), "")
               : LLVMBuildBinOp(self->builder, opcode, x, copy(self, LLVMGetOperand(value, 1)), "");
}

static LLVMTypeRef shaped_like(LLVMValueRef like, LLVMTypeRef lane)
{
    LLVMTypeRef type = LLVMTypeOf(like);
    return type == ir_lane_type(type) ? lane : LLVMVectorType(lane, LLVMGetVectorSize(type));
}

/* Halves are tested as integers, of which a register holds twice as many as of floats. */
static LLVMValueRef is_any_not_finite(LLVMBuilderRef builder, LLVMValueRef x)
{
    LLVMValueRef halves = LLVMBuildFPCast(builder, x, shaped_like(x, LLVMHalfType()), "");
    LLVMTypeRef words = shaped_like(x, LLVMInt16Type()),
                mask = LLVMIntType(words == LLVMInt16Type() ? 1 : LLVMGetVectorSize(words));
    LLVMValueRef exponent = LLVMConstBitCast(number_like(halves, INFINITY), words);
    LLVMValueRef lanes = LLVMBuildICmp(
        builder, LLVMIntEQ, LLVMBuildAnd(builder, LLVMBuildBitCast(builder, halves, words, ""), exponent, ""),
        exponent, "");
    LLVMValueRef any = LLVMBuildIsNotNull(builder, LLVMBuildBitCast(builder, lanes, mask, ""), "");
    LLVMTypeRef flag = LLVMInt1Type();
    return ir_build_intrinsic(builder, "llvm.expect", 1, &flag,
                              ABELE_LIST(LLVMValueRef, any, LLVMConstNull(flag)));
}

/* Inlining this is what splits the block. */
static LLVMValueRef outline(const ir_program *program, LLVMBuilderRef builder, const tree *from)
{
    LLVMTypeRef types[MOST_NODES + 1];
    for (unsigned l = 0; l < from->leaf_count; l++)
        types[l] = LLVMTypeOf(from->leaves[l]);
    LLVMValueRef root = from->nodes[0],
                 function = LLVMAddFunction(
                     program->module, "", LLVMFunctionType(LLVMTypeOf(root), types, from->leaf_count, false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMAddAttributeAtIndex(function, IR_WHOLE_FUNCTION,
                            LLVMCreateEnumAttribute(LLVMGetGlobalContext(), ir_attribute("alwaysinline"), 0));
    LLVMBasicBlockRef entry = LLVMAppendBasicBlock(function, ""), done = LLVMAppendBasicBlock(function, ""),
                      again = LLVMAppendBasicBlock(function, "");
    LLVMPositionBuilderAtEnd(builder, entry);
    LLVMSetCurrentDebugLocation2(builder, NULL);
    LLVMValueRef plain = copy(&(copier){from, builder, function, .saturates = false}, root);
    LLVMBuildCondBr(builder, is_any_not_finite(builder, plain), again, done);
    LLVMPositionBuilderAtEnd(builder, done);
    LLVMBuildRet(builder, plain);
    LLVMPositionBuilderAtEnd(builder, again);
    LLVMBuildRet(builder, copy(&(copier){from, builder, function, .saturates = true}, root));
    return function;
}

/* A saturation, or the narrowing that is its only use. */
static bool may_be_root(LLVMValueRef value)
{
    if (!LLVMIsAFPTruncInst(value))
        return before_saturation(value) != NULL;
    LLVMValueRef floats = LLVMGetOperand(value, 0);
    return before_saturation(floats) && is_used_only_by(floats, value) &&
           LLVMGetInstructionParent(floats) == LLVMGetInstructionParent(value);
}

/* Roots come after the rest of their trees. */
static bool rewrite_block(const ir_program *program, LLVMBuilderRef builder, LLVMBasicBlockRef block)
{
    ab_table taken = {0};
    bool is_changed = false;
    IR_EACH (LLVMValueRef, root, LLVMGetLastInstruction(block), LLVMGetPreviousInstruction) {
        if (!may_be_root(root) || !ir_visit(&taken, root))
            continue;
        tree found = {.block = block};
        gather(&found, root);
        for (unsigned n = 0; n < found.node_count; n++)
            ir_visit(&taken, found.nodes[n]);
        LLVMValueRef function = outline(program, builder, &found);
        LLVMPositionBuilderBefore(builder, root);
        LLVMReplaceAllUsesWith(root, LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function,
                                                    found.leaves, found.leaf_count, ""));
        is_changed = true;
    }
    ab_table_free(&taken);
    return is_changed;
}

void ir_saturate_lazily(const ir_program *program)
{
    LLVMBuilderRef builder = LLVMCreateBuilder();
    bool is_changed = false;
    IR_EACH_FUNCTION (function, program->module)
        if (*ir_name(function)) /* those that this makes have no name */
            IR_EACH (LLVMBasicBlockRef, block, LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock)
                is_changed |= rewrite_block(program, builder, block);
    LLVMDisposeBuilder(builder);
    if (is_changed)
        ir_run(program, "function(lower-expect,dce),always-inline,globaldce");
}
