/* Loops with a counter, and calls. */
#include "ops/fixture.h"

/* digits = 10 * digits + counter */
static abele_program *write_digit(const abele_tensor *digits, const abele_tensor *counter)
{
    const abele_expr *shifted = ABELE_APPLY(MULTIPLY, ABELE_TENSOR(digits), ABELE_NUMBER(10));
    return abele_op_assign(digits, ABELE_APPLY(ADD, shifted, ABELE_CAST(ABELE_INT32, ABELE_TENSOR(counter))));
}

static void loops_show_the_body_each_count(void **state)
{
    const abele_tensor *digits = add_counting(*state, "digits", ABELE_INT32, 0, NULL);
    const abele_tensor *counter = add_counting(*state, "counter", ABELE_UINT8, 0, NULL);
    const abele_tensor *two =
        abele_tensor_index(add_counting(*state, "limits", ABELE_UINT8, ABELE_DIMS(3)), 2);
    assert_leaves(*state, abele_op_counted_loop(counter, 1, 8, 3, write_digit(digits, counter)), digits, 147);
    assert_leaves(
        *state,
        abele_program_repeat(2, abele_op_counted_loop(counter, 1, 7, 3, write_digit(digits, counter))),
        digits, 1414);
    assert_leaves(*state,
                  abele_op_loop_until(*state, NULL, counter, 8, two, -2, write_digit(digits, counter)),
                  digits, 864);
    assert_leaves(*state, abele_op_loop_until(*state, NULL, counter, 2, two, 1, write_digit(digits, counter)),
                  digits, 0);

    assert_fails(abele_op_counted_loop(counter, 3, 3, 1, write_digit(digits, counter)), ABELE_ERROR_ARGUMENT,
                 "from 3 to 3");
    assert_fails(abele_op_counted_loop(counter, 0, 300, 1, write_digit(digits, counter)),
                 ABELE_ERROR_OVERFLOW, "'counter'", "299");
    assert_fails(abele_op_loop_until(*state, NULL, counter, 0, two, 0, write_digit(digits, counter)),
                 ABELE_ERROR_ARGUMENT, "step of 0");
    assert_fails(abele_op_loop_until(*state, NULL, counter, 0, digits, 1, write_digit(digits, counter)),
                 ABELE_ERROR_TYPE, "'counter'", "'digits'");

    const abele_tensor *limits = abele_graph_add_constant(*state, "ends", ABELE_UINT8, ABELE_DIMS(2),
                                                          (abele_values){ABELE_INT32, 2, (int[]){9, 10}});
    assert_ok(abele_graph_map(*state, limits, 0));
    const abele_tensor *ten = abele_tensor_index(limits, 1);
    assert_leaves(*state, abele_op_loop_until(*state, NULL, counter, 1, ten, 3, write_digit(digits, counter)),
                  digits, 147);
    assert_fails(abele_op_loop_until(*state, NULL, counter, 0, ten, 3, write_digit(digits, counter)),
                 ABELE_ERROR_ARGUMENT, "from 0 to 10 by 3", "'ends'");
    assert_fails(abele_op_loop_until(*state, NULL, counter, 0, ten, -2, write_digit(digits, counter)),
                 ABELE_ERROR_ARGUMENT, "from 0 to 10 by -2");
}

static void each_call_has_its_own_arguments(void **state)
{
    const abele_tensor *locals = add_counting(*state, "locals", ABELE_INT32, ABELE_DIMS(2));
    const abele_tensor *data = add_counting(*state, "data", ABELE_INT32, ABELE_DIMS(5));
    const abele_tensor *digits = abele_tensor_index(locals, 0), *digit = abele_tensor_index(locals, 1);
    const abele_parameter parameters[] = {{digits, ABELE_PASS_IN_OUT},
                                          {digit, ABELE_PASS_IN},
                                          {digit, ABELE_PASS_OUT},
                                          {digits, ABELE_PASS_NEW}};
    const abele_tensor *first[] = {abele_tensor_index(data, 1), abele_tensor_index(data, 2),
                                   abele_tensor_index(data, 0), NULL};
    const abele_tensor *second[] = {abele_tensor_index(data, 3), abele_tensor_index(data, 4),
                                    abele_tensor_index(data, 2), NULL};

    abele_program *body = write_digit(digits, digit);
    abele_program *calls = abele_op_call(*state, "f", abele_program_retain(body), 4, parameters, first);
    calls = abele_program_append(
        calls, abele_op_call(*state, "f", abele_program_retain(body), 4, parameters, second));
    assert_leaves(*state, calls,
                  abele_tensor_concat(0, ABELE_TENSORS(data, abele_tensor_flatten(first[3]),
                                                       abele_tensor_flatten(second[3]))),
                  2, 12, 4, 34, 4, 12, 34);
    assert_fails(abele_op_call(*state, "f", body, 1, parameters, &data), ABELE_ERROR_SHAPE, "argument 0",
                 "'data'", "'locals'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {graph_test(loops_show_the_body_each_count),
                                       graph_test(each_call_has_its_own_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
