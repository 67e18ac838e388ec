/* In: a loop that does the same to a few neighbouring elements at each iteration, as one over float2 does.
 * LLVM's vectoriser leaves any loop that has vectors, so that would run at a quarter of the CPU's width.
 *
 * Out: the loop that does one element at each iteration, which the vectoriser then treats as any other.
 *
 * Each element gets the same operations, so no bit changes. Only the order of accesses within one of the old
 * iterations does. A test before the loop finds whether that could matter, and then runs the old loop
 * instead. */
#include "bundles.h"
#include "passes.h"

#include <llvm-c/DebugInfo.h>

enum { MAX_RESULTS = 8 };

typedef struct rewriter {
    LLVMBuilderRef builder;
    ir_loop loop;
    ir_bundles bundles;
    ir_affine results[MAX_RESULTS]; /* the values of the loop that the phis of its exit take, in order */

    LLVMValueRef starts[IR_MAX_BUNDLES]; /* the first address of each load and store */
    LLVMValueRef values[IR_MAX_BUNDLES]; /* each bundle's scalar in the new loop */
} rewriter;

/* What is used after the loop must be a counter or an address, which the new loop need not compute. */
static bool find_results(rewriter *r)
{
    for (LLVMValueRef at = LLVMGetFirstInstruction(r->loop.body); at; at = LLVMGetNextInstruction(at))
        for (LLVMUseRef use = LLVMGetFirstUse(at); use; use = LLVMGetNextUse(use)) {
            LLVMValueRef user = LLVMGetUser(use);
            if (!ir_loop_holds(&r->loop, user) &&
                !(LLVMIsAPHINode(user) && LLVMGetInstructionParent(user) == r->loop.exit))
                return false;
        }
    size_t count = 0;
    for (LLVMValueRef phi = LLVMGetFirstInstruction(r->loop.exit); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi)) {
        LLVMValueRef value = ir_incoming(phi, r->loop.body);
        if (ir_loop_holds(&r->loop, value) &&
            (count == MAX_RESULTS || !ir_affine_of(&r->loop, value, &r->results[count++])))
            return false;
    }
    return true;
}

/* ---- The test ---- */

static bool is_access(const ir_bundle *bundle)
{
    return bundle->kind == IR_LOAD || bundle->kind == IR_STORE;
}

static bool has_instruction(const rewriter *r, const ir_bundle *bundle, LLVMValueRef instruction)
{
    for (unsigned e = 0; e < r->bundles.width; e++)
        if (bundle->lanes[e].value == instruction)
            return true;
    return false;
}

static bool all_precede(const rewriter *r, const ir_bundle *early, const ir_bundle *late)
{
    bool has_begun = false;
    for (LLVMValueRef at = LLVMGetFirstInstruction(r->loop.body); at; at = LLVMGetNextInstruction(at)) {
        has_begun |= has_instruction(r, late, at);
        if (has_begun && has_instruction(r, early, at))
            return false;
    }
    return true;
}

static bool is_restrict(LLVMValueRef argument)
{
    LLVMValueRef function = LLVMGetParamParent(argument);
    unsigned i = 0;
    while (LLVMGetParam(function, i) != argument)
        i++;
    return LLVMGetEnumAttributeAtIndex(function, i + 1, ir_attribute("noalias"));
}

static bool are_known_apart(LLVMValueRef a, LLVMValueRef b)
{
    return a != b && LLVMIsAArgument(a) && LLVMIsAArgument(b) && (is_restrict(a) || is_restrict(b));
}

/* The bytes that an access covers in `count` iterations. */
static LLVMValueRef build_extent(const rewriter *r, const ir_bundle *access, LLVMValueRef count)
{
    if (access->address.step == 0)
        return ir_i64(LLVMABISizeOfType(r->loop.layout, access->type));
    return LLVMBuildMul(r->builder, count, ir_i64(access->address.step), "");
}

/* Whether a store and another access may change places within each iteration. */
static LLVMValueRef build_is_independent(const rewriter *r, size_t store_number, size_t other_number,
                                         LLVMValueRef count)
{
    LLVMBuilderRef b = r->builder;
    const ir_bundle *store = &r->bundles.items[store_number], *other = &r->bundles.items[other_number];
    LLVMTypeRef i64 = LLVMInt64Type();
    LLVMValueRef ahead = LLVMBuildSub(b, LLVMBuildPtrToInt(b, r->starts[store_number], i64, ""),
                                      LLVMBuildPtrToInt(b, r->starts[other_number], i64, ""), "");

    /* Two that move together meet in some iteration only if they do in the first. */
    const bool move_together = store->address.step == other->address.step;
    count = move_together ? ir_i64(1) : count;
    LLVMValueRef are_apart = LLVMBuildAnd(
        b, LLVMBuildICmp(b, LLVMIntUGE, ahead, build_extent(r, other, count), ""),
        LLVMBuildICmp(b, LLVMIntUGE, LLVMBuildNeg(b, ahead, ""), build_extent(r, store, count), ""), "");
    if (!move_together || other->kind != IR_LOAD || !all_precede(r, other, store))
        return are_apart;
    return LLVMBuildOr(b, are_apart, LLVMBuildIsNull(b, ahead, ""), ""); /* an update in place */
}

static LLVMValueRef build_test(rewriter *r, LLVMValueRef count, LLVMValueRef test)
{
    const ir_bundle *bundles = r->bundles.items;
    for (size_t i = 0; i < r->bundles.count; i++)
        if (is_access(&bundles[i]))
            r->starts[i] = ir_affine_build(r->builder, &bundles[i].address, NULL);
    for (size_t store = 0; store < r->bundles.count; store++)
        for (size_t other = 0; bundles[store].kind == IR_STORE && other < r->bundles.count; other++)
            if ((bundles[other].kind == IR_LOAD || (bundles[other].kind == IR_STORE && other < store)) &&
                !are_known_apart(bundles[store].address.base, bundles[other].address.base))
                test = LLVMBuildAnd(r->builder, test, build_is_independent(r, store, other, count), "");
    return test;
}

/* ---- The new loop ---- */

static LLVMValueRef build_lane(const rewriter *r, ir_lane lane)
{
    if (LLVMGetTypeKind(LLVMTypeOf(lane.value)) != LLVMVectorTypeKind)
        return lane.value;
    return LLVMBuildExtractElement(r->builder, lane.value, ir_i64(lane.index), "");
}

/* Lanes that differ take turns. */
static LLVMValueRef build_invariant(const rewriter *r, const ir_bundle *bundle, LLVMValueRef element)
{
    LLVMBuilderRef b = r->builder;
    LLVMTypeRef i32 = LLVMInt32Type();
    const ir_lane *lanes = bundle->lanes;
    LLVMValueRef value = build_lane(r, lanes[0]);
    for (unsigned e = 1; e < r->bundles.width; e++) {
        if (lanes[e].value == lanes[0].value && lanes[e].index == lanes[0].index)
            continue;
        LLVMValueRef turn = LLVMBuildURem(b, element, ir_i64(r->bundles.width), "");
        LLVMValueRef is_turn =
            LLVMBuildICmp(b, LLVMIntEQ, LLVMBuildTrunc(b, turn, i32, ""), LLVMConstInt(i32, e, false), "");
        value = LLVMBuildSelect(b, is_turn, build_lane(r, lanes[e]), value, "");
    }
    return value;
}

static LLVMValueRef build_operation(const rewriter *r, const ir_bundle *bundle)
{
    LLVMBuilderRef b = r->builder;
    LLVMValueRef model = bundle->lanes[0].value, operands[IR_MAX_OPERANDS] = {0};
    for (size_t i = 0; i < bundle->operand_count; i++)
        operands[i] = r->values[bundle->operands[i]];
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(model);
    switch (opcode) {
    case LLVMFNeg:
        return LLVMBuildFNeg(b, operands[0], "");
    case LLVMICmp:
        return LLVMBuildICmp(b, LLVMGetICmpPredicate(model), operands[0], operands[1], "");
    case LLVMFCmp:
        return LLVMBuildFCmp(b, LLVMGetFCmpPredicate(model), operands[0], operands[1], "");
    case LLVMSelect:
        return LLVMBuildSelect(b, operands[0], operands[1], operands[2], "");
    case LLVMCall: {
        LLVMValueRef called = LLVMGetCalledValue(model);
        LLVMTypeRef type = bundle->type;
        called =
            LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(called), LLVMGetIntrinsicID(called), &type, 1);
        return LLVMBuildCall2(b, LLVMGlobalGetValueType(called), called, operands,
                              (unsigned)bundle->operand_count, "");
    }
    default:
        return LLVMIsACastInst(model) ? LLVMBuildCast(b, opcode, operands[0], bundle->type, "")
                                      : LLVMBuildBinOp(b, opcode, operands[0], operands[1], "");
    }
}

static LLVMValueRef build_access(const rewriter *r, size_t number, LLVMValueRef element)
{
    const ir_bundle *bundle = &r->bundles.items[number];
    LLVMValueRef address = r->starts[number];
    if (bundle->address.step)
        address = LLVMBuildInBoundsGEP2(r->builder, bundle->type, address, &element, 1, "");
    LLVMValueRef access = bundle->kind == IR_LOAD
                              ? LLVMBuildLoad2(r->builder, bundle->type, address, "")
                              : LLVMBuildStore(r->builder, r->values[bundle->operands[0]], address);
    if (LLVMGetAlignment(bundle->lanes[0].value) < LLVMGetAlignment(access))
        LLVMSetAlignment(access, LLVMGetAlignment(bundle->lanes[0].value));
    return access;
}

/* Every load comes before every store. */
static void build_element(rewriter *r, LLVMValueRef element)
{
    for (int are_stores = 0; are_stores < 2; are_stores++)
        for (size_t i = 0; i < r->bundles.count; i++) {
            const ir_bundle *bundle = &r->bundles.items[i];
            if ((bundle->kind == IR_STORE) != are_stores)
                continue;
            if (bundle->kind != IR_INVARIANT)
                LLVMSetCurrentDebugLocation2(r->builder, LLVMInstructionGetDebugLoc(bundle->lanes[0].value));
            r->values[i] = is_access(bundle)              ? build_access(r, i, element)
                           : bundle->kind == IR_OPERATION ? build_operation(r, bundle)
                                                          : build_invariant(r, bundle, element);
        }
}

static void join_results(const rewriter *r, LLVMValueRef count, LLVMBasicBlockRef from)
{
    LLVMValueRef last = LLVMBuildSub(r->builder, count, ir_i64(1), "");
    const ir_affine *result = r->results;
    for (LLVMValueRef phi = LLVMGetFirstInstruction(r->loop.exit); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi)) {
        LLVMValueRef value = ir_incoming(phi, r->loop.body);
        if (ir_loop_holds(&r->loop, value))
            value = LLVMBuildTruncOrBitCast(r->builder, ir_affine_build(r->builder, result++, last),
                                            LLVMTypeOf(phi), "");
        LLVMAddIncoming(phi, &value, &from, 1);
    }
}

static void reroll(rewriter *r)
{
    LLVMBuilderRef b = r->builder;
    ir_loop *loop = &r->loop;
    LLVMTypeRef i64 = LLVMInt64Type();
    LLVMBasicBlockRef body = LLVMInsertBasicBlock(loop->body, "rerolled");
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(loop->preheader));
    LLVMPositionBuilderAtEnd(b, loop->preheader);
    LLVMSetCurrentDebugLocation2(b, LLVMInstructionGetDebugLoc(LLVMGetBasicBlockTerminator(loop->body)));
    LLVMValueRef is_valid, count = ir_loop_build_count(loop, b, &is_valid);
    LLVMValueRef elements = LLVMBuildMul(b, count, ir_i64(r->bundles.width), "");
    join_results(r, count, body);
    LLVMBuildCondBr(b, build_test(r, count, is_valid), body, loop->body);

    LLVMPositionBuilderAtEnd(b, body);
    LLVMValueRef element = LLVMBuildPhi(b, i64, "element");
    build_element(r, element);
    LLVMValueRef next = LLVMBuildNUWAdd(b, element, ir_i64(1), "");
    LLVMAddIncoming(element, (LLVMValueRef[]){ir_i64(0), next}, (LLVMBasicBlockRef[]){loop->preheader, body},
                    2);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntEQ, next, elements, ""), loop->exit, body);
}

void ir_reroll_loops(const ir_program *program)
{
    rewriter *r = AB_ARENA_NEW(program->arena, rewriter, 1);
    r->builder = LLVMCreateBuilder();
    IR_EACH_FUNCTION (function, program->module)
        IR_EACH (LLVMBasicBlockRef, block, LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock)
            if (ir_loop_open(block, &r->loop) && ir_bundles_find(&r->loop, &r->bundles) && find_results(r))
                reroll(r);
    LLVMDisposeBuilder(r->builder);
}
