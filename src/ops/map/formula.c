/* See formula.h. Types are found in two passes: upwards from the tensors, and then down to the numbers. */
#include "ops/map/formula.h"

#include "base/stack.h"

#include <math.h>

/* What a node's own subtree says about its type. */
typedef struct typing {
    abele_type type; /* ABELE_NO_TYPE after an error */
    bool is_firm;    /* if not, it is made of numbers, and takes any type that its context has */
} typing;

ab_phrase ab_expr_phrase(const abele_expr *expr, abele_type type)
{
    if (expr->operation == ABELE_OP_TENSOR)
        return ab_operand_phrase(expr->tensor);
    if (expr->operation == ABELE_OP_NUMBER)
        return ab_phrase_of("a number of %s", abele_type_name(type));
    return ab_phrase_of("the %s result of %s", abele_type_name(type), ab_operation(expr->operation)->word);
}

/* ---- Types ---- */

static bool is_too_deep(size_t depth)
{
    if (depth > ABELE_MAX_EXPR_DEPTH)
        abele_error_raise(ABELE_ERROR_OVERFLOW, "an expression is nested more than %d deep; split it in two",
                          ABELE_MAX_EXPR_DEPTH);
    return depth > ABELE_MAX_EXPR_DEPTH || !ab_stack_allows_deeper(depth, "an expression");
}

static bool check_arithmetic(const abele_expr *expr, abele_type type)
{
    return ab_is_arithmetic(type) ||
           ab_fail(type == ABELE_QUARTER ? ABELE_ERROR_UNSUPPORTED : ABELE_ERROR_TYPE,
                   "%s cannot be computed with%s", ab_expr_phrase(expr, type).text,
                   type == ABELE_QUARTER
                       ? ": cast quarter values to or from another type in a step of their own"
                       : "");
}

bool ab_check_expr_node(const abele_expr *expr, size_t depth)
{
    if (is_too_deep(depth))
        return false;
    if (!expr)
        return ab_fail(ABELE_ERROR_ARGUMENT, "an expression is null");
    if ((unsigned)expr->operation >= AB_OPERATION_COUNT)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%d is not an element-wise operation", (int)expr->operation);
    const ab_operation_facts *facts = ab_operation(expr->operation);
    for (size_t i = 0; i < AB_COUNT_OF(expr->arguments); i++)
        if ((expr->arguments[i] != NULL) != (i < facts->arity))
            return ab_fail(ABELE_ERROR_ARGUMENT, "%s takes %zu arguments, but argument %zu is %s",
                           facts->word, facts->arity, i + 1, i < facts->arity ? "missing" : "given");
    if (expr->operation == ABELE_OP_NUMBER && (expr->number.count != 1 || !expr->number.data))
        return ab_fail(ABELE_ERROR_ARGUMENT, "a number in an expression must be exactly one value");
    return expr->operation != ABELE_OP_TENSOR || ab_given(expr->tensor);
}

/* How many of the arguments share one type. */
static size_t alike_count(abele_operation operation)
{
    return operation == ABELE_OP_SELECT ? 2 : ab_operation(operation)->arity;
}

/* Among numbers, floating types win over integers, and wide ones over narrow. */
static size_t precedence(typing candidate)
{
    return candidate.is_firm ? SIZE_MAX
                             : 16 * (size_t)ab_is_floating(candidate.type) + abele_type_size(candidate.type);
}

static typing find_type(ab_formula *formula, const abele_expr *expr, size_t depth);

static typing find_argument_type(ab_formula *formula, const abele_expr *expr, size_t depth)
{
    typing shared = {0};
    const abele_expr *decider = NULL;
    for (size_t i = 0; i < alike_count(expr->operation); i++) {
        const typing own = find_type(formula, expr->arguments[i], depth + 1);
        if (!own.type)
            return own;
        if (shared.is_firm && own.is_firm && own.type != shared.type) {
            abele_error_raise(ABELE_ERROR_TYPE, "%s: %s and %s differ in type; cast one of them",
                              ab_operation(expr->operation)->word, ab_expr_phrase(decider, shared.type).text,
                              ab_expr_phrase(expr->arguments[i], own.type).text);
            return (typing){0};
        }
        if (precedence(own) > precedence(shared)) {
            shared = own;
            decider = expr->arguments[i];
        }
    }
    return shared;
}

static typing find_new_type(ab_formula *formula, const abele_expr *expr, size_t depth)
{
    if (expr->operation == ABELE_OP_TENSOR)
        return (typing){abele_tensor_type(expr->tensor), true};
    if (expr->operation == ABELE_OP_NUMBER) {
        const abele_type given = expr->number.type;
        return (typing){expr->type ? expr->type : given == ABELE_DOUBLE ? ABELE_FLOAT : given, false};
    }
    const typing shared = find_argument_type(formula, expr, depth);
    if (shared.type && expr->operation == ABELE_OP_CAST)
        return (typing){expr->type, true};
    return shared.type && ab_gives_bool(expr->operation) ? (typing){ABELE_BOOL, true} : shared;
}

static typing find_type(ab_formula *formula, const abele_expr *expr, size_t depth)
{
    if (!ab_check_expr_node(expr, depth))
        return (typing){0};
    size_t *known = ab_table_slot(&formula->node_types, &expr, sizeof expr);
    if (*known == AB_ABSENT) {
        const typing found = find_new_type(formula, expr, depth);
        if (!check_arithmetic(expr, found.type))
            return (typing){0};
        *known = 2 * (size_t)found.type + found.is_firm;
    }
    return (typing){(abele_type)(*known / 2), *known % 2};
}

/* ---- Values ---- */

static size_t add_value(ab_formula *formula, ab_value value)
{
    size_t *index = ab_table_slot(&formula->by_value, &value, sizeof value);
    if (*index == AB_ABSENT) {
        *index = formula->values.count;
        AB_PUSH(&formula->values, value);
    }
    return *index;
}

static size_t add_input(ab_formula *formula, const abele_tensor *tensor)
{
    size_t *index = ab_table_slot(&formula->by_input, &tensor, sizeof tensor);
    if (*index == AB_ABSENT) {
        *index = formula->inputs.count;
        AB_PUSH(&formula->inputs, tensor);
    }
    return add_value(
        formula,
        (ab_value){.operation = ABELE_OP_TENSOR, .type = (uint8_t)abele_tensor_type(tensor), .bits = *index});
}

static size_t add_number(ab_formula *formula, abele_values number, abele_type type)
{
    ab_value value = {.operation = ABELE_OP_NUMBER, .type = (uint8_t)type};
    const bool ok = (formula->saturates ? abele_type_convert_saturating
                                        : abele_type_convert)(type, &value.bits, number.type, number.data, 1);
    return ok ? add_value(formula, value) : AB_ABSENT;
}

/* Cutting a fraction off unasked would turn `counts * 0.5` into zeros, and saturating would make
 * `counts + -1.0` do nothing to unsigned counts. A number of an integer type wraps, as in C. */
static size_t add_plain_number(ab_formula *formula, abele_values number, abele_type type)
{
    double value = 0;
    if (!abele_type_convert(ABELE_DOUBLE, &value, number.type, number.data, 1))
        return AB_ABSENT;
    if (ab_is_floating(type) || !ab_is_floating(number.type) || ab_rounded_to(type, value) == value)
        return add_number(formula, number, type);
    const ab_phrase fault = ab_phrase_of(
        "the number %g is combined with elements of %s, which cannot hold it", value, abele_type_name(type));
    if (formula->numbers == AB_NUMBERS_ARE_CAST) {
        abele_warn_once("%s; it is taken as %g", fault.text, ab_rounded_to(type, value));
        return add_number(formula, number, type);
    }
    abele_error_raise(ABELE_ERROR_TYPE, "%s; cast them first", fault.text);
    return AB_ABSENT;
}

static bool is_widened_half(const ab_formula *formula, size_t index)
{
    const ab_value *value = &formula->values.items[index];
    return value->operation == ABELE_OP_CAST && value->argument_type == ABELE_HALF;
}

/* NaN unless the value is a number. */
static double size_of_number(const ab_formula *formula, size_t index)
{
    const ab_value *value = &formula->values.items[index];
    double number = NAN;
    if (value->operation == ABELE_OP_NUMBER)
        abele_type_convert(ABELE_DOUBLE, &number, value->type, &value->bits, 1);
    return fabs(number);
}

/* Whether a value may be finite and too large for a half. If not, it need not pay for saturation. */
static bool may_exceed_half(const ab_formula *formula, const ab_value *value)
{
    const uint32_t x = value->arguments[0], y = value->arguments[1];
    switch (value->operation) {
    case ABELE_OP_ABS:
    case ABELE_OP_NEGATE:
    case ABELE_OP_RELU:
    case ABELE_OP_SQRT:
        return !is_widened_half(formula, x);
    case ABELE_OP_MIN:
    case ABELE_OP_MAX:
        return !is_widened_half(formula, x) || !is_widened_half(formula, y);
    case ABELE_OP_MULTIPLY:
        return !(is_widened_half(formula, x) && size_of_number(formula, y) <= 1) &&
               !(is_widened_half(formula, y) && size_of_number(formula, x) <= 1);
    case ABELE_OP_DIVIDE:
        return !(is_widened_half(formula, x) && size_of_number(formula, y) >= 1);
    default:
        return true;
    }
}

static size_t add_step(ab_formula *formula, abele_operation operation, abele_type type,
                       const size_t *arguments)
{
    ab_value value = {.operation = (uint16_t)operation,
                      .argument_type = formula->values.items[arguments[0]].type,
                      .type = (uint8_t)type};
    for (size_t i = 0; i < AB_COUNT_OF(value.arguments); i++)
        value.arguments[i] = (uint32_t)arguments[i < ab_operation(operation)->arity ? i : 0];
    value.bits = formula->saturates && operation == ABELE_OP_CAST && type == ABELE_HALF &&
                 may_exceed_half(formula, &formula->values.items[arguments[0]]);
    return add_value(formula, value);
}

static size_t add_cast(ab_formula *formula, size_t index, abele_type type)
{
    const ab_value from = formula->values.items[index];
    if (from.type == type)
        return index;
    if (from.operation == ABELE_OP_NUMBER)
        return add_number(formula, (abele_values){from.type, 1, &from.bits}, type);
    /* Only floats are quick to and from half. A double would be rounded twice on the way. */
    const abele_type other = from.type == ABELE_HALF ? type : type == ABELE_HALF ? from.type : ABELE_FLOAT;
    if (other != ABELE_FLOAT && other != ABELE_DOUBLE)
        index = add_cast(formula, index, ABELE_FLOAT);
    return add_step(formula, ABELE_OP_CAST, type, (size_t[3]){index});
}

/* Whether the operation would give another result if the sign were extended. */
static bool sees_high_bits(abele_operation operation)
{
    return operation == ABELE_OP_POPCOUNT || operation == ABELE_OP_LEADING_ZEROS ||
           operation == ABELE_OP_SHIFT_RIGHT;
}

static size_t add_guard(ab_formula *formula, abele_operation operation, size_t x, size_t y, size_t z)
{
    const uint8_t type = formula->values.items[x].type;
    return add_value(formula, (ab_value){1,
                                         {(uint32_t)x, (uint32_t)y, (uint32_t)z},
                                         (uint16_t)operation,
                                         type,
                                         ab_gives_bool(operation) ? ABELE_BOOL : type});
}

/* A power of halves may overflow even the float that it is worked out in. That is made a finite float, still
 * too large for a half, so that the cast can tell it from a true infinity. */
static size_t keep_power_finite(ab_formula *formula, abele_operation operation, size_t power, size_t x,
                                size_t y)
{
    if (operation != ABELE_OP_EXP && operation != ABELE_OP_EXP2 && operation != ABELE_OP_EXPM1 &&
        operation != ABELE_OP_POWER)
        return power;
    size_t is_finite = add_guard(formula, ABELE_OP_IS_FINITE, x, x, x);
    if (operation == ABELE_OP_POWER) {
        const size_t zero = add_number(formula, ABELE_SCALAR(0.0), ABELE_FLOAT);
        const size_t others[] = {add_guard(formula, ABELE_OP_NOT_EQUAL, x, zero, x),
                                 add_guard(formula, ABELE_OP_IS_FINITE, y, y, y)};
        for (size_t o = 0; o < AB_COUNT_OF(others); o++)
            is_finite = add_guard(formula, ABELE_OP_AND, is_finite, others[o], is_finite);
    }
    const size_t least = add_number(formula, ABELE_SCALAR(-0x1p20), ABELE_FLOAT),
                 most = add_number(formula, ABELE_SCALAR(0x1p20), ABELE_FLOAT);
    return add_guard(formula, ABELE_OP_SELECT, add_guard(formula, ABELE_OP_CLAMP, power, least, most), power,
                     is_finite);
}

/* An operation on a type that has no primitive, done in its working type. */
static size_t add_widened(ab_formula *formula, abele_operation operation, abele_type type, size_t *arguments)
{
    const abele_type working = ab_working_type(type);
    const size_t bytes = abele_type_size(type);
    if (sees_high_bits(operation))
        arguments[0] = add_cast(formula, arguments[0], bytes == 1 ? ABELE_UINT8 : ABELE_UINT16);
    for (size_t i = 0; i < ab_operation(operation)->arity; i++)
        arguments[i] = add_cast(formula, arguments[i], working);
    if (ab_gives_bool(operation))
        return add_step(formula, operation, ABELE_BOOL, arguments);

    size_t result = add_step(formula, operation, working, arguments);
    if (type == ABELE_HALF)
        result = keep_power_finite(formula, operation, result, arguments[0], arguments[1]);
    if (operation == ABELE_OP_LEADING_ZEROS) {
        const size_t padding = add_number(formula, ABELE_SCALAR((double)(32 - 8 * bytes)), working);
        result = add_step(formula, ABELE_OP_SUBTRACT, working, (size_t[3]){result, padding});
    }
    return add_cast(formula, result, type);
}

static bool check_defined(const abele_expr *expr, abele_type type)
{
    const abele_operation operation = expr->operation;
    const bool needs_width = operation == ABELE_OP_BIT_NOT || operation == ABELE_OP_LEADING_ZEROS ||
                             (operation >= ABELE_OP_BIT_XNOR && operation <= ABELE_OP_SHIFT_RIGHT_SIGNED);
    if (ab_primitive_for(operation, type) ||
        (ab_primitive_for(operation, ab_working_type(type)) && !(type == ABELE_BOOL && needs_width)))
        return true;
    return ab_fail(ABELE_ERROR_TYPE, "%s takes %s, but was given %s; cast it first",
                   ab_operation(operation)->word,
                   ab_primitive_for(operation, ABELE_FLOAT)   ? "floating types"
                   : ab_primitive_for(operation, ABELE_INT32) ? "integers"
                                                              : "bools",
                   ab_expr_phrase(expr->arguments[0], type).text);
}

static size_t add_node(ab_formula *formula, const abele_expr *expr, abele_type preferred, size_t depth);

static size_t add_operation(ab_formula *formula, const abele_expr *expr, abele_type result_type, size_t depth)
{
    const abele_operation operation = expr->operation;
    const abele_type type =
        ab_gives_bool(operation) ? find_argument_type(formula, expr, depth).type : result_type;
    if (!type || !check_defined(expr, type))
        return AB_ABSENT;

    size_t arguments[3] = {0};
    for (size_t i = 0; i < ab_operation(operation)->arity; i++) {
        const bool is_condition = i == alike_count(operation);
        arguments[i] = add_node(formula, expr->arguments[i], is_condition ? ABELE_BOOL : type, depth + 1);
        if (arguments[i] == AB_ABSENT)
            return AB_ABSENT;
        const abele_type found = formula->values.items[arguments[i]].type;
        if (is_condition && found != ABELE_BOOL) {
            abele_error_raise(ABELE_ERROR_TYPE,
                              "select: the condition, its last argument, must be bool, but is %s",
                              ab_expr_phrase(expr->arguments[i], found).text);
            return AB_ABSENT;
        }
    }
    return ab_primitive_for(operation, type) ? add_step(formula, operation, result_type, arguments)
                                             : add_widened(formula, operation, type, arguments);
}

static size_t add_new_node(ab_formula *formula, const abele_expr *expr, abele_type type, size_t depth)
{
    if (expr->operation == ABELE_OP_TENSOR)
        return add_input(formula, expr->tensor);
    if (expr->operation == ABELE_OP_NUMBER)
        return add_plain_number(formula, expr->number, type);
    if (expr->operation != ABELE_OP_CAST)
        return add_operation(formula, expr, type, depth);
    if (expr->arguments[0]->operation == ABELE_OP_NUMBER)
        return add_number(formula, expr->arguments[0]->number, type);
    const size_t from = add_node(formula, expr->arguments[0], ABELE_NO_TYPE, depth + 1);
    return from == AB_ABSENT ? from : add_cast(formula, from, type);
}

static size_t add_node(ab_formula *formula, const abele_expr *expr, abele_type preferred, size_t depth)
{
    const typing own = find_type(formula, expr, depth);
    if (!own.type)
        return AB_ABSENT;
    const abele_type type = own.is_firm || !ab_is_arithmetic(preferred) ? own.type : preferred;
    const uintptr_t key[] = {(uintptr_t)expr, type};
    size_t *index = ab_table_slot(&formula->by_node, key, sizeof key);
    if (*index == AB_ABSENT)
        *index = add_new_node(formula, expr, type, depth);
    return *index;
}

size_t ab_formula_add(ab_formula *formula, const abele_expr *expr, abele_type preferred)
{
    return add_node(formula, expr, preferred, 1);
}

void ab_formula_free(ab_formula *formula)
{
    free(formula->values.items);
    free(formula->inputs.items);
    ab_table_free(&formula->by_value);
    ab_table_free(&formula->by_input);
    ab_table_free(&formula->by_node);
    ab_table_free(&formula->node_types);
}
