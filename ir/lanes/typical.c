/* The integers and offsets of a typical call.
 *
 * In: the order, and the typical values of the parameters. Out: what a value is at the start of its loops,
 * worked out from those. Nothing is changed, and only choices between correct versions rest on the answers.
 */
#include "lanes.h"

#include <math.h>

enum { MOST_STEPS = 200 };

/* The second iteration of `loop`, or the first if that is AB_ABSENT; and the first of every other loop. */
typedef struct moment {
    lanes_function *function;
    size_t loop;
    bool counts_unknown_as_zero;
    int steps;
} moment;

static double typical(moment *at, LLVMValueRef value);

static double typical_operand(moment *at, LLVMValueRef value, unsigned index)
{
    return typical(at, LLVMGetOperand(value, index));
}

static double typical_comparison(LLVMIntPredicate predicate, double difference)
{
    const bool if_less = predicate == LLVMIntNE || predicate == LLVMIntULT || predicate == LLVMIntULE ||
                         predicate == LLVMIntSLT || predicate == LLVMIntSLE,
               if_equal = predicate == LLVMIntEQ || predicate == LLVMIntULE || predicate == LLVMIntUGE ||
                          predicate == LLVMIntSLE || predicate == LLVMIntSGE,
               if_greater = predicate == LLVMIntNE || (!if_less && predicate != LLVMIntEQ);
    return isnan(difference) ? difference : difference < 0 ? if_less : difference > 0 ? if_greater : if_equal;
}

static double typical_binary(LLVMValueRef operation, double left, double right)
{
    if (!(fabs(left) < 0x1p62 && fabs(right) < 0x1p62))
        return NAN;
    switch (LLVMGetInstructionOpcode(operation)) {
    case LLVMAdd:
        return left + right;
    case LLVMSub:
        return left - right;
    case LLVMMul:
        return left * right;
    case LLVMSDiv:
    case LLVMUDiv:
        return trunc(left / right);
    case LLVMSRem:
    case LLVMURem:
        return fmod(left, right);
    case LLVMShl:
        return left * exp2(right);
    case LLVMLShr:
    case LLVMAShr:
        return floor(left / exp2(right));
    case LLVMAnd:
        return (double)((int64_t)left & (int64_t)right);
    case LLVMOr:
        return (double)((int64_t)left | (int64_t)right);
    case LLVMXor:
        return (double)((int64_t)left ^ (int64_t)right);
    case LLVMICmp:
        return typical_comparison(LLVMGetICmpPredicate(operation), left - right);
    default:
        return ir_calls(operation, "llvm.smin.* llvm.umin.*")   ? fmin(left, right)
               : ir_calls(operation, "llvm.smax.* llvm.umax.*") ? fmax(left, right)
                                                                : NAN;
    }
}

static double typical_phi(moment *at, LLVMValueRef phi)
{
    const size_t home = lanes_home_of(at->function, phi), loop = at->loop;
    if (at->function->blocks[home].loop != home)
        return typical_operand(at, phi, 0);
    at->loop = home == loop ? AB_ABSENT : loop;
    const double value = typical(at, lanes_carried(at->function, phi, home == loop));
    at->loop = loop;
    return value;
}

static double typical_or_unknown(moment *at, LLVMValueRef value)
{
    if (LLVMIsAConstantInt(value) && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64)
        return LLVMTypeOf(value) == LLVMInt1Type() ? !LLVMIsNull(value)
                                                   : (double)LLVMConstIntGetSExtValue(value);
    const bool is_load = LLVMIsALoadInst(value);
    const ab_ir_parameter *given =
        lanes_parameter(at->function, is_load ? ir_base(lanes_address(value)) : value);
    if (lanes_has_kind(value, LLVMPointerTypeKind) &&
        (given || LLVMIsAAllocaInst(value) || LLVMIsConstant(value)))
        return 0;
    /* The rows of a table are taken to follow each other. */
    if (is_load && given && given->has_typical && !given->granule && LLVMTypeOf(value) == LLVMInt64Type())
        return typical(at, lanes_address(value)) / sizeof(abele_row_entry) * (double)given->typical;
    if (given || is_load)
        return given && given->has_typical ? (double)given->typical : NAN;
    if (!LLVMIsAInstruction(value) || at->steps++ > MOST_STEPS)
        return NAN;
    if (LLVMIsAPHINode(value))
        return typical_phi(at, value);
    if (LLVMIsACastInst(value) || LLVMIsAFreezeInst(value))
        return typical_operand(at, value, 0);
    if (LLVMIsASelectInst(value))
        return typical_operand(at, value, typical_operand(at, value, 0) == 0 ? 2 : 1);
    if (!LLVMIsAGetElementPtrInst(value))
        return ir_operand_count(value) < 2
                   ? NAN
                   : typical_binary(value, typical_operand(at, value, 0), typical_operand(at, value, 1));
    const lanes_terms terms = lanes_terms_of(at->function, value);
    double offset = typical_operand(at, value, 0);
    for (size_t i = 0; i < terms.count; i++)
        offset += typical(at, terms.items[i].index) * (double)terms.items[i].bytes;
    return offset;
}

/* An integer, or a pointer's offset; NaN if it depends on data. */
static double typical(moment *at, LLVMValueRef value)
{
    const double found = typical_or_unknown(at, value);
    const bool is_outside =
        at->counts_unknown_as_zero && isnan(found) &&
        (!LLVMIsAInstruction(value) ||
         at->function->blocks[lanes_home_of(at->function, value)].loop == AB_ABSENT ||
         !lanes_is_innermost(at->function, at->function->blocks[lanes_home_of(at->function, value)].loop));
    return is_outside ? 0 : found;
}

double lanes_first_value(lanes_function *self, LLVMValueRef value)
{
    return typical(&(moment){self, AB_ABSENT, false, 0}, value);
}

double lanes_first_offset(lanes_function *self, LLVMValueRef value)
{
    return typical(&(moment){self, AB_ABSENT, true, 0}, value);
}

double lanes_step_of(lanes_function *self, size_t loop, LLVMValueRef value)
{
    return typical(&(moment){self, loop, true, 0}, value) - lanes_first_offset(self, value);
}
