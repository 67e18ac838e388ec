/* Activations and their gradients. Those that treat each element alone are expressions, run in one pass. */
#include "ops/common.h"
#include "ops/map/expressions.h"
#include "ops/neural/softmax.h"

#include <math.h>

#define ROOT_OF_TWO_OVER_PI (M_2_SQRTPI * M_SQRT1_2)
#define GELU_CUBIC 0.044715

static const char *const names[] = {[ABELE_SIGMOID] = "sigmoid",
                                    [ABELE_HARD_SIGMOID] = "hard sigmoid",
                                    [ABELE_RELU] = "relu",
                                    [ABELE_TANH] = "tanh",
                                    [ABELE_GELU_TANH] = "gelu",
                                    [ABELE_GELU] = "gelu",
                                    [ABELE_SWISH] = "swish",
                                    [ABELE_SOFTMAX] = "softmax",
                                    [ABELE_SCALED_SOFTMAX] = "softmax",
                                    [ABELE_LOG_SOFTMAX] = "log softmax"};

/* Writes the activation of `values` to `to`; or, given a `gradient`, that times the activation's slope. */
static abele_program *map_activation(abele_activation activation, const abele_tensor *to,
                                     const abele_tensor *values, const abele_tensor *gradient)
{
    const abele_type type = abele_tensor_type(values), wide = ab_working_type(type);
    const abele_expr *x = ABELE_CAST(wide, ABELE_TENSOR(values)), *square = ABELE_APPLY(SQUARE, x);
    const abele_expr *zero = ABELE_NUMBER(0), *half = ABELE_NUMBER(0.5), *one = ABELE_NUMBER(1);
    const abele_expr *sigmoid = ABELE_APPLY(SIGMOID, x), *ramp = AB_TIMES(x, ABELE_NUMBER(0.2));

    /* The normal distribution: its density and its integral, and approximations of both. */
    const abele_expr *density = AB_TIMES(ABELE_APPLY(EXP, AB_TIMES(square, ABELE_NUMBER(-0.5))),
                                         ABELE_NUMBER(ROOT_OF_TWO_OVER_PI / 2));
    const abele_expr *integral =
        AB_TIMES(AB_PLUS(ABELE_APPLY(ERF, AB_TIMES(x, ABELE_NUMBER(M_SQRT1_2))), one), half);
    const abele_expr *cubic = AB_TIMES(x, AB_PLUS(AB_TIMES(square, ABELE_NUMBER(GELU_CUBIC)), one));
    const abele_expr *rough_integral =
        ABELE_APPLY(SIGMOID, AB_TIMES(cubic, ABELE_NUMBER(2 * ROOT_OF_TWO_OVER_PI)));
    const abele_expr *rough_density =
        AB_TIMES(AB_TIMES(rough_integral, AB_MINUS(one, rough_integral)),
                 AB_TIMES(AB_PLUS(AB_TIMES(square, ABELE_NUMBER(3 * GELU_CUBIC)), one),
                          ABELE_NUMBER(2 * ROOT_OF_TWO_OVER_PI)));

    const abele_expr *on_ramp = ABELE_APPLY(LESS_EQUAL, ABELE_APPLY(ABS, x), ABELE_NUMBER(2.5));
    const struct {
        const abele_expr *value, *slope;
    } formulas[] = {[ABELE_SIGMOID] = {sigmoid, AB_TIMES(x, AB_MINUS(one, x))},
                    [ABELE_HARD_SIGMOID] = {ABELE_APPLY(CLAMP, AB_PLUS(ramp, half), zero, one),
                                            AB_TIMES(ABELE_CAST(wide, on_ramp), ABELE_NUMBER(0.2))},
                    [ABELE_RELU] = {ABELE_APPLY(RELU, x), ABELE_CAST(wide, ABELE_APPLY(GREATER, x, zero))},
                    [ABELE_TANH] = {ABELE_APPLY(TANH, x), AB_MINUS(one, square)},
                    [ABELE_GELU_TANH] = {AB_TIMES(x, rough_integral),
                                         AB_PLUS(rough_integral, AB_TIMES(x, rough_density))},
                    [ABELE_GELU] = {ABELE_APPLY(GELU, x), AB_PLUS(integral, AB_TIMES(x, density))},
                    [ABELE_SWISH] = {AB_TIMES(x, sigmoid),
                                     AB_TIMES(sigmoid, AB_PLUS(AB_TIMES(x, AB_MINUS(one, sigmoid)), one))}};

    const abele_expr *backward =
        AB_TIMES(formulas[activation].slope, ABELE_CAST(wide, ABELE_TENSOR(gradient)));
    return abele_op_assign(to, ABELE_CAST(type, gradient ? backward : formulas[activation].value));
}

static bool check_activation(abele_activation activation, const abele_tensor *tensor)
{
    if ((size_t)activation >= AB_COUNT_OF(names))
        return ab_fail(ABELE_ERROR_ARGUMENT, "there is no activation number %d", (int)activation);
    if (!ab_given(tensor))
        return false;
    return ab_is_floating(abele_tensor_type(tensor)) ||
           ab_fail(ABELE_ERROR_TYPE, "%s of %s: the type must be half, float or double", names[activation],
                   ab_operand_phrase(tensor).text);
}

static abele_program *activate(abele_activation activation, const abele_tensor *to, const abele_tensor *from)
{
    return activation >= ABELE_SOFTMAX ? ab_softmax(activation, to, from)
                                       : map_activation(activation, to, from, NULL);
}

const abele_tensor *abele_op_activate(abele_graph *graph, const char *name, abele_activation activation,
                                      const abele_tensor *tensor, abele_program **steps)
{
    if (!ab_given(steps) || !ab_given(*steps) || !check_activation(activation, tensor))
        return NULL;
    const abele_tensor *result =
        abele_graph_add_like(graph, name ? name : names[activation], abele_tensor_type(tensor), 1, &tensor);
    return result && ab_add_named(steps, name, activate(activation, result, tensor)) ? result : NULL;
}

abele_program *abele_op_activate_in_place(abele_activation activation, const abele_tensor *tensor)
{
    return check_activation(activation, tensor) ? activate(activation, tensor, tensor) : NULL;
}

const abele_tensor *abele_op_activation_gradient(abele_graph *graph, const char *name,
                                                 abele_activation activation, const abele_tensor *values,
                                                 const abele_tensor *gradient, abele_program **steps)
{
    if (!ab_given(steps) || !ab_given(*steps) || !check_activation(activation, values) || !ab_given(gradient))
        return NULL;
    const abele_type type = abele_tensor_type(values);
    const bool types_agree = abele_tensor_type(gradient) == type;
    if (!types_agree || !ab_has_shape(gradient, abele_tensor_rank(values), abele_tensor_shape(values)))
        return ab_fail(types_agree ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "gradient of %s: %s and %s must have one type and one shape", names[activation],
                       ab_operand_phrase(values).text, ab_operand_phrase(gradient).text);

    const abele_tensor *result =
        abele_graph_add_like(graph, name ? name : "gradient", type, ABELE_TENSORS(gradient, values));
    if (!result)
        return NULL;
    abele_program *step = activation >= ABELE_SOFTMAX
                              ? ab_softmax_gradient(activation, result, values, gradient)
                              : map_activation(activation, result, values, gradient);
    return ab_add_named(steps, name, step) ? result : NULL;
}
