/* popops' operators on single elements. */
#include "ops/common.h"

#include <abele/popops.h>

#include <math.h>

const abele_tensor *abele_popops_advance(abele_graph *graph, const char *name, const abele_tensor *counter,
                                         const abele_tensor *limit, int64_t step, size_t tile,
                                         abele_program **steps)
{
    counter = abele_tensor_reshape(counter, 0, NULL);
    const abele_tensor *goes_on = abele_graph_add_variable(graph, name, ABELE_UINT32, 0, NULL);
    const abele_expr stride = {.operation = ABELE_OP_NUMBER, .number = {ABELE_INT64, 1, &step}};
    const abele_expr *next =
        ABELE_APPLY(ADD, ABELE_TENSOR(counter), ABELE_CAST(abele_tensor_type(counter), &stride));
    const abele_expr *differs =
        ABELE_APPLY(NOT_EQUAL, next, ABELE_TENSOR(abele_tensor_reshape(limit, 0, NULL)));
    const abele_expr *values[] = {next, ABELE_CAST(ABELE_UINT32, differs)};
    return abele_graph_map(graph, goes_on, tile) &&
                   ab_add_named(steps, name, abele_op_assign_all(ABELE_TENSORS(counter, goes_on), values))
               ? goes_on
               : NULL;
}

static bool check_types(abele_type from, abele_type to)
{
    return (from == ABELE_FLOAT && to == ABELE_HALF) || (from == ABELE_HALF && to == ABELE_FLOAT) ||
           ab_fail(ABELE_ERROR_TYPE,
                   "the accuracy of a cast is checked between half and float, not from %s to %s",
                   abele_type_name(from), abele_type_name(to));
}

const abele_tensor *abele_popops_cast_is_close(abele_graph *graph, const char *name,
                                               const abele_tensor *scalar, abele_type type, double tolerance,
                                               abele_program **steps)
{
    if (!ab_given(scalar) || !check_types(abele_tensor_type(scalar), type))
        return NULL;
    const abele_expr *exact = ABELE_CAST(ABELE_FLOAT, ABELE_TENSOR(abele_tensor_reshape(scalar, 0, NULL)));
    const abele_expr *error = ABELE_APPLY(SUBTRACT, ABELE_CAST(ABELE_FLOAT, ABELE_CAST(type, exact)), exact);
    const abele_expr *is_close =
        ABELE_APPLY(LESS, ABELE_APPLY(ABS, error),
                    ABELE_APPLY(MULTIPLY, ABELE_APPLY(ABS, exact), ABELE_NUMBER(tolerance)));
    return abele_op_map(graph, name, ABELE_APPLY(OR, is_close, ABELE_NUMBER((bool)(type == ABELE_FLOAT))),
                        steps);
}

bool abele_popops_number_cast_is_close(double number, abele_type from, abele_type to, double tolerance,
                                       bool *is_close)
{
    if (!ab_given(is_close) || !check_types(from, to))
        return false;
    const double exact = ab_rounded_to(ABELE_FLOAT, number);
    *is_close = to == ABELE_FLOAT || fabs(ab_rounded_to(to, exact) - exact) < fabs(exact) * tolerance;
    return true;
}
