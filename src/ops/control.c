/* Loops with a counter, and calls. */
#include "ops/indices.h"

#include <inttypes.h>

/* Lets a failing function that was given `program` end with `return discard(program)`. */
static abele_program *discard(abele_program *program)
{
    abele_program_release(program);
    return NULL;
}

static bool check_counter(const abele_tensor *counter, int64_t step)
{
    if (!ab_given(counter))
        return false;
    const bool is_integer = ab_is_index_type(abele_tensor_type(counter));
    if (!is_integer || abele_tensor_count(counter) != 1)
        return ab_fail(is_integer ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "the counter of a loop must be one integer, not %s", ab_operand_phrase(counter).text);
    return step != 0 ||
           ab_fail(ABELE_ERROR_ARGUMENT, "a loop over %s has a step of 0", ab_operand_phrase(counter).text);
}

static bool check_holds(const abele_tensor *counter, int64_t value)
{
    const abele_type type = abele_tensor_type(counter);
    int64_t narrow, wide;
    abele_type_convert(type, &narrow, ABELE_INT64, &value, 1);
    abele_type_convert(ABELE_INT64, &wide, type, &narrow, 1);
    return wide == value || ab_fail(ABELE_ERROR_OVERFLOW, "the counter of a loop, %s, cannot hold %" PRId64,
                                    ab_operand_phrase(counter).text, value);
}

static abele_program *start(const abele_tensor *counter, int64_t begin)
{
    return abele_op_fill(counter, (abele_values){ABELE_INT64, 1, &begin});
}

/* In an unsigned type a negative step wraps, and so subtracts. */
static abele_program *advance(const abele_tensor *counter, int64_t step)
{
    const abele_type type = abele_tensor_type(counter);
    int64_t bits;
    abele_type_convert(type, &bits, ABELE_INT64, &step, 1);
    const abele_expr number = {.operation = ABELE_OP_NUMBER, .number = {type, 1, &bits}};
    return abele_op_assign(counter, ABELE_APPLY(ADD, ABELE_TENSOR(counter), &number));
}

abele_program *abele_op_counted_loop(const abele_tensor *counter, int64_t begin, int64_t end, int64_t step,
                                     abele_program *body)
{
    if (!ab_given(body) || !check_counter(counter, step))
        return discard(body);
    if (begin >= end || step < 0) {
        abele_error_raise(ABELE_ERROR_ARGUMENT,
                          "a counted loop from %" PRId64 " to %" PRId64 " by %" PRId64
                          " must count up, and make at least one pass",
                          begin, end, step);
        return discard(body);
    }
    if (!check_holds(counter, begin) || !check_holds(counter, end - 1))
        return discard(body);
    const uint64_t passes = ((uint64_t)end - (uint64_t)begin - 1) / (uint64_t)step + 1;
    return abele_program_sequence(ABELE_PROGRAMS(
        start(counter, begin),
        abele_program_repeat(passes, abele_program_sequence(ABELE_PROGRAMS(body, advance(counter, step))))));
}

/* A counter that steps over its limit, or away from it, would go on until it wrapped, or for ever. */
static bool check_reaches(const abele_tensor *limit, int64_t begin, int64_t step)
{
    const void *constant = abele_tensor_constant_value(limit);
    if (!constant)
        return true;
    const abele_type type = abele_tensor_type(limit);
    int64_t end;
    if (type == ABELE_UINT64)
        end = *(const int64_t *)constant;
    else
        abele_type_convert(ABELE_INT64, &end, type, constant, 1);
    const bool rises = type == ABELE_UINT64 ? (uint64_t)begin < (uint64_t)end : begin < end;
    const uint64_t distance = rises ? (uint64_t)end - (uint64_t)begin : (uint64_t)begin - (uint64_t)end;
    const uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
    return distance == 0 || (rises == (step > 0) && distance % stride == 0) ||
           ab_fail(ABELE_ERROR_ARGUMENT,
                   "a loop from %" PRId64 " to %" PRId64 " by %" PRId64
                   " ends only when its counter equals the limit, %s; "
                   "make that the start plus a whole number of steps",
                   begin, end, step, ab_operand_phrase(limit).text);
}

abele_program *abele_op_loop_until(abele_graph *graph, const char *name, const abele_tensor *counter,
                                   int64_t begin, const abele_tensor *limit, int64_t step,
                                   abele_program *body)
{
    if (!ab_given(body) || !ab_given(limit) || !check_counter(counter, step))
        return discard(body);
    const bool types_agree = abele_tensor_type(limit) == abele_tensor_type(counter);
    if (!types_agree || abele_tensor_count(limit) != 1) {
        abele_error_raise(types_agree ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                          "the limit of a loop over %s must be one element of its type, not %s",
                          ab_operand_phrase(counter).text, ab_operand_phrase(limit).text);
        return discard(body);
    }
    if (!check_reaches(limit, begin, step))
        return discard(body);
    abele_program *test = abele_program_sequence(0, NULL);
    const abele_tensor *goes_on =
        abele_op_map(graph, name, ABELE_APPLY(NOT_EQUAL, ABELE_TENSOR(counter), ABELE_TENSOR(limit)), &test);
    return abele_program_sequence(ABELE_PROGRAMS(
        start(counter, begin),
        abele_program_while(test, goes_on, true,
                            abele_program_sequence(ABELE_PROGRAMS(body, advance(counter, step))))));
}

static bool check_argument(size_t number, abele_parameter parameter, const abele_tensor *argument)
{
    const abele_tensor *wanted = parameter.tensor;
    if (!ab_given(parameter.tensor))
        return false;
    if ((size_t)parameter.passing >= ABELE_PASS_NEW)
        return parameter.passing == ABELE_PASS_NEW ||
               ab_fail(ABELE_ERROR_ARGUMENT, "call: %d is not an abele_passing", (int)parameter.passing);
    if (!ab_given(argument))
        return false;
    const bool types_agree = abele_tensor_type(argument) == abele_tensor_type(wanted);
    return (types_agree && ab_has_shape(argument, abele_tensor_rank(wanted), abele_tensor_shape(wanted))) ||
           ab_fail(types_agree ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                   "call: argument %zu, %s, does not match its parameter, %s", number,
                   ab_operand_phrase(argument).text, ab_operand_phrase(wanted).text);
}

abele_program *abele_op_call(abele_graph *graph, const char *name, abele_program *body, size_t count,
                             const abele_parameter *parameters, const abele_tensor **arguments)
{
    if (count > 0 && (!ab_given(parameters) || !ab_given(arguments)))
        return discard(body);
    for (size_t i = 0; i < count; i++)
        if (!check_argument(i, parameters[i], arguments[i]))
            return discard(body);

    abele_program *call = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < count; i++)
        if (parameters[i].passing == ABELE_PASS_IN || parameters[i].passing == ABELE_PASS_IN_OUT)
            call = abele_program_append(call, abele_program_copy(arguments[i], parameters[i].tensor));
    call = abele_program_append(call, body);
    for (size_t i = 0; i < count; i++)
        if (parameters[i].passing == ABELE_PASS_OUT || parameters[i].passing == ABELE_PASS_IN_OUT)
            call = abele_program_append(call, abele_program_copy(parameters[i].tensor, arguments[i]));
    for (size_t i = 0; i < count; i++)
        if (parameters[i].passing == ABELE_PASS_NEW) {
            const abele_tensor *result =
                abele_op_duplicate(graph, name, parameters[i].tensor, ABELE_CLONE_DEFAULT, &call);
            if (!result)
                return discard(call);
            arguments[i] = result;
        }
    return call;
}
