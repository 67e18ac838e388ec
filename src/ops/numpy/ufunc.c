/* NumPy's ufuncs as expressions. Most are one operation; the rest differ from C at zeros, signs and NaNs. */
#include "ops/common.h"

#include <abele/numpy.h>
#include <assert.h>
#include <string.h>

#define MOST_NODES 40

/* An expression that is being built. Its root will be the first of the nodes. */
typedef struct builder {
    abele_expr *nodes;
    size_t count;
    abele_type type; /* of the arguments */
    const abele_expr *a, *b;
} builder;

static const abele_expr *add_node(builder *self, abele_expr node)
{
    assert(self->count < MOST_NODES);
    self->nodes[self->count] = node;
    return &self->nodes[self->count++];
}

static const abele_expr *apply(builder *self, abele_operation operation, const abele_expr *a,
                               const abele_expr *b)
{
    return add_node(self, (abele_expr){.operation = operation, .arguments = {a, b}});
}

static const abele_expr *where(builder *self, const abele_expr *condition, const abele_expr *a,
                               const abele_expr *b)
{
    return add_node(self, (abele_expr){.operation = ABELE_OP_SELECT, .arguments = {a, b, condition}});
}

static const abele_expr *cast(builder *self, abele_type type, const abele_expr *a)
{
    return add_node(self, (abele_expr){.operation = ABELE_OP_CAST, .arguments = {a}, .type = type});
}

static const abele_expr *zero(builder *self)
{
    static const double value = 0;
    return add_node(
        self,
        (abele_expr){.operation = ABELE_OP_NUMBER, .number = {ABELE_DOUBLE, 1, &value}, .type = self->type});
}

static const abele_expr *against_zero(builder *self, abele_operation comparison, const abele_expr *a)
{
    return apply(self, comparison, a, zero(self));
}

/* ---- NaNs ---- */

static const abele_expr *unless_nan(builder *self, const abele_expr *argument, const abele_expr *result)
{
    return argument && ab_is_floating(self->type)
               ? where(self, apply(self, ABELE_OP_IS_NAN, argument, NULL), argument, result)
               : result;
}

static const abele_expr *keeping_nans(builder *self, abele_operation operation)
{
    return unless_nan(self, self->a, unless_nan(self, self->b, apply(self, operation, self->a, self->b)));
}

/* ---- Division ---- */

/* As in C, but an integer divided by zero leaves nothing. */
static const abele_expr *truncated_rest(builder *self, abele_operation operation)
{
    const abele_expr *rest = apply(self, operation, self->a, self->b);
    return ab_is_floating(self->type)
               ? rest
               : where(self, against_zero(self, ABELE_OP_EQUAL, self->b), zero(self), rest);
}

/* Whether the quotient that leaves `rest` is above the floor. */
static const abele_expr *is_above(builder *self, const abele_expr *rest)
{
    const abele_expr *signs_differ = apply(self, ABELE_OP_NOT_EQUAL, against_zero(self, ABELE_OP_LESS, rest),
                                           against_zero(self, ABELE_OP_LESS, self->b));
    return apply(self, ABELE_OP_AND, against_zero(self, ABELE_OP_NOT_EQUAL, rest), signs_differ);
}

static const abele_expr *floored_rest(builder *self, abele_operation operation)
{
    const abele_expr *rest = truncated_rest(self, operation);
    const abele_expr *result =
        where(self, is_above(self, rest), apply(self, ABELE_OP_ADD, rest, self->b), rest);
    if (!ab_is_floating(self->type))
        return result;
    const abele_expr *signed_zero = apply(self, ABELE_OP_DIVIDE, zero(self), self->b);
    return where(self, against_zero(self, ABELE_OP_EQUAL, rest), signed_zero, result);
}

static const abele_expr *floored_quotient(builder *self, abele_operation operation)
{
    const abele_type type = self->type;
    if (type == ABELE_HALF) {
        self->type = ABELE_FLOAT;
        self->a = cast(self, self->type, self->a);
        self->b = cast(self, self->type, self->b);
        return cast(self, type, floored_quotient(self, operation));
    }
    const abele_expr *quotient = apply(self, operation, self->a, self->b);
    const abele_expr *rest = truncated_rest(self, ABELE_OP_REMAINDER);
    const abele_expr *excess = cast(self, type, is_above(self, rest));
    if (!ab_is_floating(type))
        return apply(self, ABELE_OP_SUBTRACT, quotient, excess);

    /* The floor of the rounded quotient may be one too many. This is whole, but for rounding. */
    const abele_expr *truncated =
        apply(self, operation, apply(self, ABELE_OP_SUBTRACT, self->a, rest), self->b);
    const abele_expr *near = apply(self, ABELE_OP_SUBTRACT, truncated, excess);
    const abele_expr *below = apply(self, ABELE_OP_FLOOR, near, NULL);
    const abele_expr *above = apply(self, ABELE_OP_CEIL, near, NULL);
    const abele_expr *rounds_up = apply(self, ABELE_OP_GREATER, apply(self, ABELE_OP_SUBTRACT, near, below),
                                        apply(self, ABELE_OP_SUBTRACT, above, near));
    const abele_expr *signed_zero = apply(self, ABELE_OP_MULTIPLY, quotient, zero(self));
    const abele_expr *whole = where(self, against_zero(self, ABELE_OP_EQUAL, near), signed_zero,
                                    where(self, rounds_up, above, below));
    return where(self, against_zero(self, ABELE_OP_EQUAL, self->b), quotient, whole);
}

/* ---- Integers ---- */

static const abele_expr *rounded(builder *self, abele_operation operation)
{
    return ab_is_floating(self->type) ? apply(self, operation, self->a, NULL)
                                      : cast(self, self->type, self->a);
}

static const abele_expr *classified(builder *self, abele_operation operation)
{
    return apply(self, operation, ab_is_floating(self->type) ? self->a : cast(self, ABELE_FLOAT, self->a),
                 NULL);
}

static const abele_expr *logical(builder *self, abele_operation operation)
{
    return apply(self, operation, cast(self, ABELE_BOOL, self->a),
                 self->b ? cast(self, ABELE_BOOL, self->b) : NULL);
}

/* Of an int64 and a uint64, in either order, which no type holds both of. */
static const abele_expr *mixed_comparison(builder *self, abele_operation operation)
{
    const bool first_is_signed = self->type == ABELE_INT64;
    self->type = ABELE_INT64;
    const abele_expr *given = first_is_signed ? self->a : self->b;
    return where(
        self, against_zero(self, ABELE_OP_LESS, given),
        apply(self, operation, first_is_signed ? given : zero(self), first_is_signed ? zero(self) : given),
        apply(self, operation, cast(self, ABELE_UINT64, self->a), cast(self, ABELE_UINT64, self->b)));
}

/* ---- By name ---- */

typedef struct ufunc_rule {
    const char *name;
    abele_operation operation;
    abele_operation for_bools; /* if that is another */
    const abele_expr *(*build)(builder *self,
                               abele_operation operation); /* unless it is just the operation */
} ufunc_rule;

static const ufunc_rule rules[] = {
    {"absolute", .operation = ABELE_OP_ABS},
    {"add", ABELE_OP_ADD, .for_bools = ABELE_OP_OR},
    {"arcsin", .operation = ABELE_OP_ASIN},
    {"arctan2", .operation = ABELE_OP_ATAN2},
    {"bitwise_and", ABELE_OP_BIT_AND, .for_bools = ABELE_OP_AND},
    {"bitwise_or", ABELE_OP_BIT_OR, .for_bools = ABELE_OP_OR},
    {"bitwise_xor", ABELE_OP_BIT_XOR, .for_bools = ABELE_OP_NOT_EQUAL},
    {"cbrt", .operation = ABELE_OP_CBRT},
    {"ceil", ABELE_OP_CEIL, .build = rounded},
    {"cos", .operation = ABELE_OP_COS},
    {"divide", .operation = ABELE_OP_DIVIDE},
    {"equal", .operation = ABELE_OP_EQUAL},
    {"exp", .operation = ABELE_OP_EXP},
    {"exp2", .operation = ABELE_OP_EXP2},
    {"expm1", .operation = ABELE_OP_EXPM1},
    {"floor", ABELE_OP_FLOOR, .build = rounded},
    {"floor_divide", ABELE_OP_DIVIDE, .build = floored_quotient},
    {"fmax", .operation = ABELE_OP_MAX},
    {"fmin", .operation = ABELE_OP_MIN},
    {"fmod", ABELE_OP_REMAINDER, .build = truncated_rest},
    {"greater", .operation = ABELE_OP_GREATER},
    {"greater_equal", .operation = ABELE_OP_GREATER_EQUAL},
    {"invert", ABELE_OP_BIT_NOT, .for_bools = ABELE_OP_NOT},
    {"isfinite", ABELE_OP_IS_FINITE, .build = classified},
    {"isinf", ABELE_OP_IS_INF, .build = classified},
    {"isnan", ABELE_OP_IS_NAN, .build = classified},
    {"left_shift", .operation = ABELE_OP_SHIFT_LEFT},
    {"less", .operation = ABELE_OP_LESS},
    {"less_equal", .operation = ABELE_OP_LESS_EQUAL},
    {"log", .operation = ABELE_OP_LOG},
    {"log1p", .operation = ABELE_OP_LOG1P},
    {"logaddexp", .operation = ABELE_OP_LOG_ADD},
    {"logical_and", ABELE_OP_AND, .build = logical},
    {"logical_not", ABELE_OP_NOT, .build = logical},
    {"logical_or", ABELE_OP_OR, .build = logical},
    {"maximum", ABELE_OP_MAX, .build = keeping_nans},
    {"minimum", ABELE_OP_MIN, .build = keeping_nans},
    {"multiply", ABELE_OP_MULTIPLY, .for_bools = ABELE_OP_AND},
    {"negative", .operation = ABELE_OP_NEGATE},
    {"not_equal", .operation = ABELE_OP_NOT_EQUAL},
    {"power", .operation = ABELE_OP_POWER},
    {"remainder", ABELE_OP_REMAINDER, .build = floored_rest},
    {"right_shift", .operation = ABELE_OP_SHIFT_RIGHT_SIGNED},
    {"rint", .operation = ABELE_OP_ROUND_EVEN},
    {"sign", ABELE_OP_SIGN, .build = keeping_nans},
    {"sin", .operation = ABELE_OP_SIN},
    {"sqrt", .operation = ABELE_OP_SQRT},
    {"square", .operation = ABELE_OP_SQUARE},
    {"subtract", .operation = ABELE_OP_SUBTRACT},
    {"tan", .operation = ABELE_OP_TAN},
    {"tanh", .operation = ABELE_OP_TANH},
    {"trunc", ABELE_OP_TRUNC, .build = rounded},
};

static const ufunc_rule *find_rule(const char *name, size_t count)
{
    for (size_t i = 0; i < AB_COUNT_OF(rules); i++)
        if (strcmp(rules[i].name, name) == 0 && count == ab_operation(rules[i].operation)->arity)
            return &rules[i];
    return ab_fail(ABELE_ERROR_UNSUPPORTED, "Abele has no ufunc '%s' of %zu arguments", name, count);
}

abele_expr *abele_numpy_apply(const char *ufunc, size_t count, const abele_expr *const *arguments,
                              const abele_type *types)
{
    const ufunc_rule *rule = ab_given(ufunc) ? find_rule(ufunc, count) : NULL;
    if (!rule || !ab_given(arguments) || !ab_given(types))
        return NULL;
    const abele_type first = types[0], last = types[count - 1];
    const bool compares = rule->operation >= ABELE_OP_EQUAL && rule->operation <= ABELE_OP_GREATER_EQUAL;
    if (first != last &&
        !(compares && AB_MIN(first, last) == ABELE_INT64 && AB_MAX(first, last) == ABELE_UINT64))
        return ab_fail(ABELE_ERROR_TYPE, "%s has no loop for %s and %s; cast one of them", ufunc,
                       abele_type_name(first), abele_type_name(last));

    builder self = {AB_NEW(abele_expr, MOST_NODES), 1, first, arguments[0], count > 1 ? arguments[1] : NULL};
    const abele_operation operation =
        first == ABELE_BOOL && rule->for_bools ? rule->for_bools : rule->operation;
    self.nodes[0] = first != last ? *mixed_comparison(&self, operation)
                    : rule->build ? *rule->build(&self, operation)
                                  : *apply(&self, operation, self.a, self.b);
    return self.nodes;
}
