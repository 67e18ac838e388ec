#include "bundles.h"

#include <string.h>

enum {
    MAX_STORED = 8 * IR_MAX_WIDTH, /* elements in an iteration */
    MAX_COMPARISONS =
        20000 /* of lanes, in a loop: trying both orders of operands can take exponential time */
};

typedef struct search {
    ir_loop *loop;
    ir_bundles *bundles;
    unsigned comparisons;
} search;

/* ---- Lanes ---- */

static unsigned lane_count(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 0;
}

static LLVMTypeRef lane_type(LLVMValueRef value)
{
    return ir_lane_type(LLVMTypeOf(value));
}

/* Whether an operand is a constant that numbers a lane of the instruction's first. */
static bool is_lane_number(LLVMValueRef instruction, unsigned operand, unsigned *number)
{
    LLVMValueRef index = LLVMGetOperand(instruction, operand);
    if (!LLVMIsAConstantInt(index) ||
        LLVMConstIntGetZExtValue(index) >= lane_count(LLVMGetOperand(instruction, 0)))
        return false;
    *number = (unsigned)LLVMConstIntGetZExtValue(index);
    return true;
}

/* Follows a lane back to where it is made. A scalar stands for every lane. */
static ir_lane lane_of(LLVMValueRef value, unsigned index)
{
    unsigned number;
    if (LLVMIsAExtractElementInst(value) && is_lane_number(value, 1, &number))
        return lane_of(LLVMGetOperand(value, 0), number);
    if (!lane_count(value))
        return (ir_lane){value, 0};
    if (LLVMIsAInsertElementInst(value) && is_lane_number(value, 2, &number))
        return lane_of(LLVMGetOperand(value, number == index), index);
    if (LLVMIsAShuffleVectorInst(value) && LLVMGetMaskValue(value, index) != LLVMGetUndefMaskElem()) {
        const unsigned from = (unsigned)LLVMGetMaskValue(value, index),
                       size = lane_count(LLVMGetOperand(value, 0));
        return lane_of(LLVMGetOperand(value, from >= size), from >= size ? from - size : from);
    }
    LLVMValueRef constant = LLVMIsAConstant(value) ? LLVMGetAggregateElement(value, index) : NULL;
    return constant ? (ir_lane){constant, 0} : (ir_lane){value, index};
}

static ir_lane operand_of(ir_lane lane, unsigned operand)
{
    return lane_of(LLVMGetOperand(lane.value, operand), lane.index);
}

/* The bytes of a number that fills them, or 0 for any other type. */
static uint64_t element_bytes(const ir_loop *loop, LLVMTypeRef type)
{
    const LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (kind != LLVMIntegerTypeKind && kind != LLVMHalfTypeKind && kind != LLVMFloatTypeKind &&
        kind != LLVMDoubleTypeKind)
        return 0;
    const uint64_t bytes = LLVMABISizeOfType(loop->layout, type);
    return LLVMSizeOfTypeInBits(loop->layout, type) == 8 * bytes ? bytes : 0;
}

static LLVMTypeRef accessed_type(LLVMValueRef access)
{
    return lane_type(LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 0) : access);
}

/* Of a lane of a load or a store. */
static bool address_of(ir_loop *loop, ir_lane lane, ir_affine *address)
{
    const uint64_t bytes = element_bytes(loop, accessed_type(lane.value));
    if (!bytes ||
        !ir_affine_of(loop, LLVMGetOperand(lane.value, LLVMIsAStoreInst(lane.value) != NULL), address))
        return false;
    address->constant += lane.index * bytes;
    return true;
}

/* ---- Operations ---- */

static unsigned intrinsic_of(LLVMValueRef value)
{
    return ir_callee(value) ? LLVMGetIntrinsicID(ir_callee(value)) : 0;
}

/* How many operands an instruction has, if each lane of its result depends only on that lane of them; else 0.
 */
static unsigned arity(LLVMValueRef value)
{
    static const char lanewise[] =
        "llvm.fabs.* llvm.sqrt.* llvm.floor.* llvm.ceil.* llvm.trunc.* llvm.rint.* "
        "llvm.nearbyint.* llvm.round.* llvm.minnum.* llvm.maxnum.* llvm.copysign.* "
        "llvm.fma.* llvm.fmuladd.* llvm.smin.* llvm.smax.* llvm.umin.* llvm.umax.*";
    if (LLVMIsACallInst(value))
        return ir_calls(value, lanewise) ? LLVMGetNumArgOperands(value) : 0;
    if (LLVMIsACastInst(value))
        return lane_count(value) == lane_count(LLVMGetOperand(value, 0));
    const bool is_lanewise = LLVMIsABinaryOperator(value) || LLVMIsAUnaryOperator(value) ||
                             LLVMIsACmpInst(value) || LLVMIsASelectInst(value);
    return is_lanewise ? (unsigned)LLVMGetNumOperands(value) : 0;
}

static bool is_same_operation(LLVMValueRef a, LLVMValueRef b)
{
    return arity(a) && arity(a) == arity(b) && LLVMGetInstructionOpcode(a) == LLVMGetInstructionOpcode(b) &&
           intrinsic_of(a) == intrinsic_of(b) &&
           (!LLVMIsAICmpInst(a) || LLVMGetICmpPredicate(a) == LLVMGetICmpPredicate(b)) &&
           (!LLVMIsAFCmpInst(a) || LLVMGetFCmpPredicate(a) == LLVMGetFCmpPredicate(b));
}

static bool commutes(LLVMValueRef value)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    return opcode == LLVMFAdd || opcode == LLVMFMul || opcode == LLVMAdd || opcode == LLVMMul ||
           opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor;
}

/* ---- Bundles ---- */

static bool is_like(search *s, ir_lane first, ir_lane other, unsigned element);

static bool has_like_operands(search *s, ir_lane first, ir_lane other, unsigned element, bool is_swapped)
{
    for (unsigned i = 0; i < arity(first.value); i++)
        if (!is_like(s, operand_of(first, i), operand_of(other, i ^ is_swapped), element))
            return false;
    return true;
}

static bool is_like_load(search *s, ir_lane first, ir_lane other, unsigned element)
{
    const uint64_t bytes = element_bytes(s->loop, lane_type(first.value));
    const size_t range_count = s->loop->range_count;
    ir_affine from, to;
    int64_t distance;
    const bool is_fixed = address_of(s->loop, first, &from) && address_of(s->loop, other, &to) &&
                          ir_affine_distance(&from, &to, &distance);
    s->loop->range_count = range_count; /* add_bundle notes the assumptions of those that it keeps */
    return is_fixed &&
           (from.step == 0 ? distance == 0
                           : from.step == s->bundles->width * bytes && (uint64_t)distance == element * bytes);
}

/* Whether `other` is for element `element` of an iteration what `first` is for element 0. */
static bool is_like(search *s, ir_lane first, ir_lane other, unsigned element)
{
    const bool is_inside = ir_loop_holds(s->loop, first.value);
    if (++s->comparisons > MAX_COMPARISONS || lane_type(first.value) != lane_type(other.value) ||
        is_inside != ir_loop_holds(s->loop, other.value))
        return false;
    if (!is_inside)
        return true;
    if (LLVMIsALoadInst(first.value))
        return LLVMIsALoadInst(other.value) && is_like_load(s, first, other, element);
    return is_same_operation(first.value, other.value) &&
           (has_like_operands(s, first, other, element, false) ||
            (commutes(first.value) && has_like_operands(s, first, other, element, true)));
}

static bool is_same_bundle(const search *s, const ir_lane *a, const ir_lane *b)
{
    for (unsigned e = 0; e < s->bundles->width; e++)
        if (a[e].value != b[e].value || a[e].index != b[e].index)
            return false;
    return true;
}

/* Notes the assumptions about every lane's address, and keeps the first's. */
static bool find_address(search *s, ir_bundle *bundle)
{
    for (unsigned e = s->bundles->width; e-- > 0;)
        if ((e == 0 || bundle->lanes[e].value != bundle->lanes[e - 1].value) &&
            !address_of(s->loop, bundle->lanes[e], &bundle->address))
            return false;
    return true;
}

static bool append(search *s, const ir_bundle *bundle, size_t *number)
{
    if (s->bundles->count == IR_MAX_BUNDLES)
        return false;
    *number = s->bundles->count++;
    s->bundles->items[*number] = *bundle;
    return true;
}

static bool add_bundle(search *s, const ir_lane *lanes, size_t *number);

static bool add_operands(search *s, ir_bundle *bundle)
{
    const ir_lane *lanes = bundle->lanes;
    ir_lane operands[IR_MAX_OPERANDS][IR_MAX_WIDTH] = {0};
    bundle->operand_count = arity(lanes[0].value);
    for (unsigned e = 0; e < s->bundles->width; e++) {
        const bool is_swapped = e > 0 && commutes(lanes[0].value) && lanes[e].value != lanes[0].value &&
                                !has_like_operands(s, lanes[0], lanes[e], e, false);
        for (unsigned i = 0; i < bundle->operand_count; i++)
            operands[i][e] = operand_of(lanes[e], i ^ is_swapped);
    }
    for (unsigned i = 0; i < bundle->operand_count; i++)
        if (!add_bundle(s, operands[i], &bundle->operands[i]))
            return false;
    return true;
}

static bool add_bundle(search *s, const ir_lane *lanes, size_t *number)
{
    for (*number = 0; *number < s->bundles->count; ++*number)
        if (is_same_bundle(s, s->bundles->items[*number].lanes, lanes))
            return true;
    LLVMValueRef first = lanes[0].value;
    ir_bundle bundle = {.type = lane_type(first)};
    bundle.kind = !ir_loop_holds(s->loop, first) ? IR_INVARIANT
                  : LLVMIsALoadInst(first)       ? IR_LOAD
                                                 : IR_OPERATION;
    memcpy(bundle.lanes, lanes, s->bundles->width * sizeof *lanes);
    for (unsigned e = 1; e < s->bundles->width; e++) {
        LLVMValueRef other = lanes[e].value;
        const bool fits = bundle.kind != IR_OPERATION
                              ? is_like(s, lanes[0], lanes[e], e)
                              : ir_loop_holds(s->loop, other) && lane_type(other) == bundle.type &&
                                    is_same_operation(first, other) && ++s->comparisons <= MAX_COMPARISONS;
        if (!fits)
            return false;
    }
    return (bundle.kind != IR_LOAD || find_address(s, &bundle)) &&
           (bundle.kind != IR_OPERATION || add_operands(s, &bundle)) && append(s, &bundle, number);
}

/* ---- Stores ---- */

typedef struct stored {
    ir_lane lane;
    ir_affine address;
    bool is_taken;
} stored;

typedef struct stores {
    stored items[MAX_STORED];
    size_t count;
} stores;

static bool has_no_effect(LLVMValueRef instruction)
{
    return arity(instruction) || LLVMIsAPHINode(instruction) || LLVMIsAGetElementPtrInst(instruction) ||
           LLVMIsACastInst(instruction) || LLVMIsAExtractElementInst(instruction) ||
           LLVMIsAInsertElementInst(instruction) || LLVMIsAShuffleVectorInst(instruction) ||
           LLVMIsABranchInst(instruction) ||
           ir_calls(instruction, "llvm.assume llvm.experimental.noalias.scope.decl");
}

static bool list_stores(ir_loop *loop, stores *all)
{
    bool has_vectors = false;
    for (LLVMValueRef at = LLVMGetFirstInstruction(loop->body); at; at = LLVMGetNextInstruction(at)) {
        const bool is_store = LLVMIsAStoreInst(at), is_access = is_store || LLVMIsALoadInst(at);
        if (is_access ? LLVMGetVolatile(at) || LLVMGetOrdering(at) != LLVMAtomicOrderingNotAtomic
                      : !has_no_effect(at))
            return false;
        const unsigned lanes = lane_count(is_store ? LLVMGetOperand(at, 0) : at);
        has_vectors |= lanes > 0;
        for (unsigned i = 0; is_store && (i == 0 || i < lanes); i++) {
            if (all->count == MAX_STORED)
                return false;
            stored *element = &all->items[all->count++];
            *element = (stored){.lane = {at, i}};
            const size_t range_count = loop->range_count;
            if (!address_of(loop, element->lane, &element->address))
                return false;
            loop->range_count = range_count;
        }
    }
    return has_vectors && all->count > 0;
}

/* The stored element of the same type that is `bytes` after `from`, if one is not yet in a bundle. */
static stored *find_stored(stores *all, const stored *from, int64_t bytes)
{
    int64_t distance;
    for (stored *to = all->items; to < all->items + all->count; to++)
        if (!to->is_taken && accessed_type(to->lane.value) == accessed_type(from->lane.value) &&
            ir_affine_distance(&from->address, &to->address, &distance) && distance == bytes)
            return to;
    return NULL;
}

/* Bundles one element with those around it. */
static bool add_store(search *s, stores *all, stored *first)
{
    ir_bundle bundle = {.kind = IR_STORE, .type = accessed_type(first->lane.value), .operand_count = 1};
    const int64_t bytes = (int64_t)element_bytes(s->loop, bundle.type);
    for (stored *before = first; before; before = find_stored(all, before, -bytes))
        first = before;
    if (first->address.step != s->bundles->width * (uint64_t)bytes)
        return false;
    ir_lane values[IR_MAX_WIDTH] = {0};
    for (unsigned e = 0; e < s->bundles->width; e++) {
        stored *element = find_stored(all, first, e * bytes);
        if (!element)
            return false;
        element->is_taken = true;
        bundle.lanes[e] = element->lane;
        values[e] = operand_of(element->lane, 0);
    }
    size_t number;
    return find_address(s, &bundle) && add_bundle(s, values, &bundle.operands[0]) &&
           append(s, &bundle, &number);
}

bool ir_bundles_find(ir_loop *loop, ir_bundles *bundles)
{
    stores all;
    all.count = 0;
    if (!list_stores(loop, &all))
        return false;
    const uint64_t width =
        all.items->address.step / LLVMABISizeOfType(loop->layout, accessed_type(all.items->lane.value));
    if (width < 2 || width > IR_MAX_WIDTH)
        return false;
    bundles->width = (unsigned)width;
    bundles->count = 0;
    search s = {loop, bundles, 0};
    for (stored *element = all.items; element < all.items + all.count; element++)
        while (!element->is_taken)
            if (!add_store(&s, &all, element))
                return false;
    return true;
}
