#include "affine.h"

enum {
    MAX_DEPTH = 12, /* of an expression; a deeper part is a term if it is from outside the loop */
    MAX_STEP =
        1 << 20, /* of the counter and of ranges. With MAX_COUNT_BITS, it keeps products from wrapping */
    MAX_COUNT_BITS = 32
};

/* One value while it is taken apart. */
typedef struct walk {
    ir_loop *loop;
    ir_affine *sum;
    LLVMValueRef open_phi; /* counts as a term, while its own step is being found */
    bool is_signed;        /* the widening that the walk is under */
    unsigned depth;
} walk;

bool ir_loop_holds(const ir_loop *loop, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == loop->body;
}

static bool is_pointer(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}

static uint64_t magnitude(uint64_t step)
{
    return (int64_t)step < 0 ? -step : step;
}

/* ---- Taking values apart ---- */

static bool add_term(ir_affine *sum, ir_term term)
{
    size_t i = 0;
    while (i < sum->term_count &&
           (sum->terms[i].value != term.value || sum->terms[i].is_signed != term.is_signed))
        i++;
    if (i == IR_MAX_TERMS)
        return false;
    if (i == sum->term_count)
        sum->terms[sum->term_count++] = term;
    else if ((sum->terms[i].factor += term.factor) == 0)
        sum->terms[i] = sum->terms[--sum->term_count];
    return true;
}

static bool add_multiple(ir_affine *sum, const ir_affine *part, uint64_t factor)
{
    sum->constant += factor * part->constant;
    sum->step += factor * part->step;
    for (const ir_term *term = part->terms; term < part->terms + part->term_count; term++)
        if (!add_term(sum, (ir_term){term->value, term->is_signed, term->factor * factor}))
            return false;
    return true;
}

static bool add_value(walk w, LLVMValueRef value, uint64_t factor);

static bool add_leaf(walk w, LLVMValueRef value, uint64_t factor)
{
    if (ir_loop_holds(w.loop, value) && value != w.open_phi)
        return false;
    if (!is_pointer(value))
        return add_term(w.sum, (ir_term){value, w.is_signed && ir_bits_of(value) < 64, factor});
    w.sum->base = value;
    return true;
}

static bool add_phi(walk w, LLVMValueRef phi, uint64_t factor)
{
    if (w.open_phi)
        return false;
    const unsigned latch = LLVMGetIncomingBlock(phi, 1) == w.loop->body;
    ir_affine now = {0}, next = {0};
    int64_t step;
    if (!add_leaf((walk){w.loop, &now, phi, false, 0}, phi, 1) ||
        !add_value((walk){w.loop, &next, phi, false, 0}, LLVMGetIncomingValue(phi, latch), 1) ||
        !ir_affine_distance(&now, &next, &step))
        return false;
    w.sum->step += factor * (uint64_t)step;
    return add_value(w, LLVMGetIncomingValue(phi, !latch), factor);
}

static bool add_address(walk w, LLVMValueRef address)
{
    for (ir_address_walk term = ir_address_begin(w.loop->layout, address); ir_address_next(&term);)
        if ((ir_bits_of(term.index) != 64 && !LLVMIsAConstantInt(term.index)) ||
            !add_value(w, term.index, term.scale))
            return false;
    return add_value(w, LLVMGetOperand(address, 0), 1);
}

/* Adds the low `bits` of a value that changes in the loop, widened. */
static bool add_widened(walk w, LLVMValueRef value, unsigned bits, bool is_signed, uint64_t factor)
{
    ir_range range = {.bits = bits, .is_signed = is_signed};
    if (w.open_phi || bits > MAX_COUNT_BITS ||
        !add_value((walk){w.loop, &range.value, NULL, is_signed, w.depth}, value, 1) ||
        magnitude(range.value.step) > MAX_STEP || w.loop->range_count == IR_MAX_RANGES)
        return false;
    w.loop->ranges[w.loop->range_count++] = range;
    return add_multiple(w.sum, &range.value, factor);
}

static bool add_value(walk w, LLVMValueRef value, uint64_t factor)
{
    if (!ir_bits_of(value))
        return false;
    if (LLVMIsAConstantInt(value)) {
        w.sum->constant += factor * (uint64_t)LLVMConstIntGetSExtValue(value);
        return true;
    }
    if (!LLVMIsAInstruction(value) || value == w.open_phi || ++w.depth > MAX_DEPTH)
        return add_leaf(w, value, factor);

    const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (opcode == LLVMGetElementPtr)
        return add_address(w, value);
    LLVMValueRef left = LLVMGetNumOperands(value) > 0 ? LLVMGetOperand(value, 0) : NULL,
                 right = LLVMIsABinaryOperator(value) ? LLVMGetOperand(value, 1) : NULL;
    if (opcode == LLVMAdd || opcode == LLVMSub || (opcode == LLVMOr && LLVMGetIsDisjoint(value)))
        return add_value(w, left, factor) && add_value(w, right, opcode == LLVMSub ? -factor : factor);
    const uint64_t constant = right && LLVMIsAConstantInt(right) ? LLVMConstIntGetZExtValue(right) : 0;
    if (opcode == LLVMMul && constant)
        return add_value(w, left, factor * (uint64_t)LLVMConstIntGetSExtValue(right));
    if (opcode == LLVMShl && constant && constant < 64)
        return add_value(w, left, factor << constant);
    if (!ir_loop_holds(w.loop, value))
        return add_leaf(w, value, factor);

    switch (opcode) {
    case LLVMPHI:
        return add_phi(w, value, factor);
    case LLVMTrunc:
        return add_value(w, left, factor);
    case LLVMZExt:
    case LLVMSExt:
        return add_widened(w, left, ir_bits_of(left), opcode == LLVMSExt, factor);
    case LLVMAnd:
        return constant && (constant & (constant + 1)) == 0 &&
               add_widened(w, left, (unsigned)__builtin_popcountll(constant), false, factor);
    default:
        return false;
    }
}

bool ir_affine_of(ir_loop *loop, LLVMValueRef value, ir_affine *result)
{
    *result = (ir_affine){0};
    return add_value((walk){.loop = loop, .sum = result}, value, 1);
}

bool ir_affine_distance(const ir_affine *from, const ir_affine *to, int64_t *distance)
{
    ir_affine difference = *to;
    if (from->base != to->base || !add_multiple(&difference, from, -(uint64_t)1))
        return false;
    *distance = (int64_t)difference.constant;
    return difference.term_count == 0 && difference.step == 0;
}

/* ---- The loop's count ---- */

typedef struct comparison {
    LLVMIntPredicate predicate, negated, swapped;
    int direction; /* that a counter must move in for the comparison to become false; 0 for either */
    bool is_inclusive;
} comparison;

static const comparison *comparison_of(LLVMIntPredicate predicate)
{
    static const comparison comparisons[] = {
        {LLVMIntEQ, LLVMIntNE, LLVMIntEQ, 0, false},     {LLVMIntNE, LLVMIntEQ, LLVMIntNE, 0, false},
        {LLVMIntUGT, LLVMIntULE, LLVMIntULT, -1, false}, {LLVMIntUGE, LLVMIntULT, LLVMIntULE, -1, true},
        {LLVMIntULT, LLVMIntUGE, LLVMIntUGT, 1, false},  {LLVMIntULE, LLVMIntUGT, LLVMIntUGE, 1, true},
        {LLVMIntSGT, LLVMIntSLE, LLVMIntSLT, -1, false}, {LLVMIntSGE, LLVMIntSLT, LLVMIntSLE, -1, true},
        {LLVMIntSLT, LLVMIntSGE, LLVMIntSGT, 1, false},  {LLVMIntSLE, LLVMIntSGT, LLVMIntSGE, 1, true}};
    return &comparisons[predicate - LLVMIntEQ];
}

static bool find_counter(ir_loop *loop, LLVMValueRef test, bool goes_on_if_true)
{
    const unsigned side = ir_loop_holds(loop, LLVMGetOperand(test, 1));
    loop->bound = LLVMGetOperand(test, !side);
    loop->predicate = LLVMGetICmpPredicate(test);
    loop->predicate = side ? comparison_of(loop->predicate)->swapped : loop->predicate;
    loop->predicate = goes_on_if_true ? loop->predicate : comparison_of(loop->predicate)->negated;
    if (ir_loop_holds(loop, loop->bound) || loop->predicate == LLVMIntEQ ||
        !ir_affine_of(loop, LLVMGetOperand(test, side), &loop->counter))
        return false;
    const uint64_t size = magnitude(loop->counter.step);
    return size > 0 && size <= MAX_STEP && ir_bits_of(loop->bound) > 1 &&
           (ir_bits_of(loop->bound) > MAX_COUNT_BITS || size >> (ir_bits_of(loop->bound) - 1) == 0) &&
           comparison_of(loop->predicate)->direction * (int64_t)loop->counter.step >= 0;
}

bool ir_loop_open(LLVMBasicBlockRef block, ir_loop *loop)
{
    LLVMValueRef phi = LLVMGetFirstInstruction(block), branch = LLVMGetBasicBlockTerminator(block);
    if (!LLVMIsAPHINode(phi) || LLVMCountIncoming(phi) != 2 || !LLVMIsABranchInst(branch) ||
        !LLVMIsConditional(branch) || !LLVMIsAICmpInst(LLVMGetCondition(branch)))
        return false;
    const bool goes_on_if_true = LLVMGetSuccessor(branch, 0) == block;
    if (goes_on_if_true == (LLVMGetSuccessor(branch, 1) == block))
        return false;
    loop->layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(LLVMGetBasicBlockParent(block)));
    loop->preheader = LLVMGetIncomingBlock(phi, LLVMGetIncomingBlock(phi, 0) == block);
    loop->body = block;
    loop->exit = LLVMGetSuccessor(branch, goes_on_if_true);
    loop->range_count = 0;
    LLVMValueRef entry = LLVMGetBasicBlockTerminator(loop->preheader);
    return LLVMIsABranchInst(entry) && !LLVMIsConditional(entry) &&
           find_counter(loop, LLVMGetCondition(branch), goes_on_if_true);
}

LLVMValueRef ir_affine_build(LLVMBuilderRef builder, const ir_affine *value, LLVMValueRef iteration)
{
    LLVMValueRef sum = ir_i64(value->constant);
    for (const ir_term *term = value->terms; term < value->terms + value->term_count; term++) {
        LLVMValueRef wide = LLVMBuildIntCast2(builder, term->value, LLVMInt64Type(), term->is_signed, "");
        sum = LLVMBuildAdd(builder, sum, LLVMBuildMul(builder, wide, ir_i64(term->factor), ""), "");
    }
    if (iteration)
        sum = LLVMBuildAdd(builder, sum, LLVMBuildMul(builder, iteration, ir_i64(value->step), ""), "");
    return value->base ? LLVMBuildGEP2(builder, LLVMInt8Type(), value->base, &sum, 1, "") : sum;
}

static LLVMValueRef as_integer(LLVMBuilderRef builder, LLVMValueRef value)
{
    return is_pointer(value) ? LLVMBuildPtrToInt(builder, value, LLVMInt64Type(), "") : value;
}

static LLVMValueRef build_counter(const ir_loop *loop, LLVMBuilderRef builder, LLVMTypeRef type,
                                  LLVMValueRef iteration)
{
    LLVMValueRef wide = as_integer(builder, ir_affine_build(builder, &loop->counter, iteration));
    return LLVMBuildIntCast2(builder, wide, type, false, "");
}

static LLVMValueRef build_fits(LLVMBuilderRef builder, const ir_range *range, LLVMValueRef iteration)
{
    const uint64_t size = (uint64_t)1 << range->bits;
    LLVMValueRef above_least = LLVMBuildAdd(builder, ir_affine_build(builder, &range->value, iteration),
                                            ir_i64(range->is_signed ? size / 2 : 0), "");
    return LLVMBuildICmp(builder, LLVMIntULT, above_least, ir_i64(size), "");
}

LLVMValueRef ir_loop_build_count(const ir_loop *loop, LLVMBuilderRef builder, LLVMValueRef *is_valid)
{
    LLVMValueRef bound = as_integer(builder, loop->bound);
    LLVMTypeRef type = LLVMTypeOf(bound);
    LLVMValueRef first = build_counter(loop, builder, type, NULL), one = LLVMConstInt(type, 1, false);
    LLVMValueRef gap = (int64_t)loop->counter.step > 0 ? LLVMBuildSub(builder, bound, first, "")
                                                       : LLVMBuildSub(builder, first, bound, "");
    gap = comparison_of(loop->predicate)->is_inclusive ? gap : LLVMBuildSub(builder, gap, one, "");
    LLVMValueRef steps =
        LLVMBuildUDiv(builder, gap, LLVMConstInt(type, magnitude(loop->counter.step), false), "");
    LLVMValueRef last = LLVMBuildSelect(builder, LLVMBuildICmp(builder, loop->predicate, first, bound, ""),
                                        LLVMBuildAdd(builder, steps, one, ""), LLVMConstNull(type), "");
    last = LLVMBuildIntCast2(builder, last, LLVMInt64Type(), false, "");

    /* A counter that steps over its bound, or wraps, does not stop where it was expected to. */
    LLVMValueRef stops = LLVMBuildICmp(builder, comparison_of(loop->predicate)->negated,
                                       build_counter(loop, builder, type, last), bound, "");
    LLVMValueRef is_small =
        LLVMBuildICmp(builder, LLVMIntULT, last, ir_i64((uint64_t)1 << MAX_COUNT_BITS), "");
    *is_valid = LLVMBuildAnd(builder, stops, is_small, "");
    for (const ir_range *range = loop->ranges; range < loop->ranges + loop->range_count; range++) {
        *is_valid = LLVMBuildAnd(builder, *is_valid, build_fits(builder, range, NULL), "");
        *is_valid = LLVMBuildAnd(builder, *is_valid, build_fits(builder, range, last), "");
    }
    return LLVMBuildAdd(builder, last, ir_i64(1), "");
}
