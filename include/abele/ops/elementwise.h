/* Element-wise operators. An expression over tensors runs as one step, in one pass over memory:
 *
 *     const abele_expr *line = ABELE_APPLY(MULTIPLY, ABELE_TENSOR(x), ABELE_NUMBER(2));
 *     const abele_tensor *y = abele_op_map(graph, "y", ABELE_APPLY(TANH, line), &steps);
 *
 * Tensors are any views, broadcast together by NumPy's rules. The arguments of an operation have one type,
 * and a number takes the type of what it is combined with. Every operation rounds or wraps to its type, so
 * an expression gives the same bits as its operations one by one. */
#ifndef ABELE_OPS_ELEMENTWISE_H
#define ABELE_OPS_ELEMENTWISE_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* The arguments are a, b and c. Saved executables hold these numbers, so new ones go last. */
typedef enum abele_operation {
    ABELE_OP_TENSOR,
    ABELE_OP_NUMBER,
    ABELE_OP_CAST, /* as abele_type_convert */

    /* Arithmetic. Integers wrap, and dividing one by zero gives zero. */
    ABELE_OP_ABS,
    ABELE_OP_NEGATE,
    ABELE_OP_SIGN,
    ABELE_OP_SQUARE,
    ABELE_OP_SQRT, /* rounds integers down */
    ABELE_OP_RELU, /* a where it is positive, and 0 elsewhere, for a NaN too */
    ABELE_OP_ADD,
    ABELE_OP_SUBTRACT,
    ABELE_OP_MULTIPLY,
    ABELE_OP_DIVIDE,
    ABELE_OP_REMAINDER, /* with the sign of a */
    ABELE_OP_MIN,       /* like fmin, these two prefer a number to a NaN */
    ABELE_OP_MAX,
    ABELE_OP_CLAMP,  /* a, but at least b and at most c */
    ABELE_OP_SELECT, /* a where the bool c is true, and b elsewhere */

    /* Floating types. */
    ABELE_OP_CEIL,
    ABELE_OP_FLOOR,
    ABELE_OP_TRUNC,
    ABELE_OP_ROUND,      /* ties away from zero */
    ABELE_OP_ROUND_EVEN, /* ties to even */
    ABELE_OP_RECIPROCAL,
    ABELE_OP_RSQRT,
    ABELE_OP_CBRT,
    ABELE_OP_EXP,
    ABELE_OP_EXP2,
    ABELE_OP_EXPM1,
    ABELE_OP_LOG,
    ABELE_OP_LOG1P,
    ABELE_OP_SIN,
    ABELE_OP_COS,
    ABELE_OP_TAN,
    ABELE_OP_ASIN,
    ABELE_OP_TANH,
    ABELE_OP_ERF,
    ABELE_OP_SIGMOID,
    ABELE_OP_GELU,  /* a (1 + erf(a / sqrt 2)) / 2 */
    ABELE_OP_POWER, /* also of integers, for which a negative exponent gives 0 */
    ABELE_OP_ATAN2,
    ABELE_OP_LOG_ADD,                 /* log(exp a + exp b), without overflow */
    ABELE_OP_VARIANCE_TO_INV_STD_DEV, /* 1 / sqrt(a + b) */
    ABELE_OP_INV_STD_DEV_TO_VARIANCE, /* 1 / a^2 - b */

    /* Integer types. A shift by a negative number, or by the width or more, shifts every bit out. */
    ABELE_OP_BIT_NOT,
    ABELE_OP_POPCOUNT,
    ABELE_OP_LEADING_ZEROS,
    ABELE_OP_BIT_AND,
    ABELE_OP_BIT_OR,
    ABELE_OP_BIT_XOR,
    ABELE_OP_BIT_XNOR,
    ABELE_OP_SHIFT_LEFT,
    ABELE_OP_SHIFT_RIGHT,        /* shifts zeros in */
    ABELE_OP_SHIFT_RIGHT_SIGNED, /* shifts the sign in, if the type has one */

    /* These give bools: the first three from floating types, the last three from bools. */
    ABELE_OP_IS_FINITE,
    ABELE_OP_IS_INF,
    ABELE_OP_IS_NAN,
    ABELE_OP_EQUAL,
    ABELE_OP_NOT_EQUAL,
    ABELE_OP_LESS,
    ABELE_OP_LESS_EQUAL,
    ABELE_OP_GREATER,
    ABELE_OP_GREATER_EQUAL,
    ABELE_OP_NOT,
    ABELE_OP_AND,
    ABELE_OP_OR
} abele_operation;

/* One node of an expression. Operators only read it, and keep no pointer to it. A node that is used twice is
 * computed once. */
typedef struct abele_expr { /* NOLINT(clang-analyzer-optin.performance.Padding): nodes are few */
    abele_operation operation;
    const struct abele_expr *arguments[3];
    const abele_tensor *tensor; /* of ABELE_OP_TENSOR */
    abele_values number;        /* of ABELE_OP_NUMBER: one value */

    /* What a cast gives. For a number, the type that it has when nothing else decides; without one that is
     * the type of its value, or float for a double. */
    abele_type type;
} abele_expr;

#define ABELE_MAX_EXPR_DEPTH 1000

/* Nodes that live until the end of the enclosing block. */
#define ABELE_TENSOR(view) (&(const abele_expr){.operation = ABELE_OP_TENSOR, .tensor = (view)})
#define ABELE_NUMBER(value) (&(const abele_expr){.operation = ABELE_OP_NUMBER, .number = ABELE_SCALAR(value)})
#define ABELE_CAST(to, a) (&(const abele_expr){.operation = ABELE_OP_CAST, .arguments = {(a)}, .type = (to)})
#define ABELE_APPLY(name, ...) (&(const abele_expr){.operation = ABELE_OP_##name, .arguments = {__VA_ARGS__}})

/* A new tensor with the values of `expr`, laid out as by abele_graph_add_like. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_map(abele_graph *graph, const char *name,
                                                          const abele_expr *expr, abele_program **steps);

/* The same for `count` expressions in one pass. The `results` all have the shape of all the tensors together.
 */
ABELE_API bool abele_op_map_all(abele_graph *graph, const char *name, size_t count,
                                const abele_expr *const *exprs, const abele_tensor **results,
                                abele_program **steps);

/* Writes the values of `expr` to `to`, which has their type and a shape that they can be broadcast to.
 * Everything is read before anything is written, so `expr` may use `to`, or any view of it. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_assign(const abele_tensor *to, const abele_expr *expr);

/* The same for `count` tensors of one shape, all in one pass. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_assign_all(size_t count, const abele_tensor *const *to,
                                                            const abele_expr *const *exprs);

/* Like abele_program_copy, but the types may differ. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_convert(const abele_tensor *from, const abele_tensor *to);

/* a = scale_a * a + scale_b * b, or minus if `subtract` is set. `b` and the scales are cast to the type of
 * `a`, except that halves are computed as floats and rounded once. A NULL scale is 1. Integers refuse
 * a floating scale, unless it is a whole number given as ABELE_OP_NUMBER. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_scaled_add(const abele_tensor *a, const abele_expr *scale_a,
                                                            bool subtract, const abele_tensor *b,
                                                            const abele_expr *scale_b);

/* A new variable of the shape that `count` tensors broadcast to. It is laid out like the one of that shape
 * that is on the most tiles, or linearly if none is fit to follow. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_add_like(abele_graph *graph, const char *name,
                                                                  abele_type type, size_t count,
                                                                  const abele_tensor *const *tensors);

ABELE_END_DECLARATIONS

#endif
