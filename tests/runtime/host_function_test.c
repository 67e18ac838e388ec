#include "support/rig.h"

typedef struct scaler {
    int32_t factor; /* 0 makes the call fail */
    int destroyed;
} scaler;

/* Takes a byte and three integers. Returns the first two integers, times the factor plus the byte. */
static bool scale(void *context, size_t input_count, const void *const *inputs, size_t output_count,
                  void *const *outputs)
{
    const scaler *self = context;
    assert_true(input_count == 2 && output_count == 1);
    for (size_t i = 0; i < 2; i++)
        ((int32_t *)outputs[0])[i] =
            ((const int32_t *)inputs[1])[i] * self->factor + *(const uint8_t *)inputs[0];
    return self->factor != 0;
}

static void destroy(void *context)
{
    ((scaler *)context)->destroyed++;
}

static bool attach(abele_engine *engine, size_t replica, scaler *self)
{
    return abele_engine_connect_function(engine, "scale", replica,
                                         (abele_host_callback){scale, destroy, self});
}

static abele_engine *caller(size_t replicas)
{
    abele_graph *graph = rig_graph(replicas);
    const abele_tensor *byte = rig_vector(graph, "byte", ABELE_UINT8, 1),
                       *x = rig_vector(graph, "x", ABELE_INT32, 3);
    const abele_host_argument arguments[] = {{ABELE_UINT8, 1}, {ABELE_INT32, 3}};
    const abele_host_function *function =
        abele_graph_add_host_function(graph, "scale", 2, arguments, 1, &arguments[1]);
    return rig_engine(
        graph,
        abele_program_call_host(function, ABELE_TENSORS(byte, abele_tensor_reverse(x, 0)), ABELE_TENSORS(x)));
}

static void each_replica_calls_its_own_callback(void **state)
{
    abele_engine *engine = caller(2);
    scaler first = {.factor = 10}, second = {.factor = 100}, third = {0};
    assert_ok(attach(engine, 0, &first));
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_STREAM, "replica 1 of host function 'scale'");
    assert_fails(attach(engine, 2, &third), ABELE_ERROR_INDEX, "'scale'", "replica 2");
    assert_ok(attach(engine, 1, &second) && abele_engine_write(engine, "byte", (uint8_t[]){7, 8}, 2));
    rig_write(engine, "x", 1, 2, 3, 4, 5, 6);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", 37, 27, 0, 608, 508, 0);
    abele_engine_destroy(engine);
    assert_true(first.destroyed == 1 && second.destroyed == 1 && third.destroyed == 1);
}

static void a_call_that_fails_writes_nothing(void **state)
{
    abele_engine *engine = caller(1);
    scaler failing = {0}, working = {.factor = 2};
    rig_write(engine, "x", 1, 2, 3);
    assert_fails(attach(engine, 0, &failing) && abele_engine_run(engine, 0), ABELE_ERROR_CALLBACK, "'scale'");
    assert_ok(attach(engine, 0, &working) && abele_engine_run(engine, 0));
    assert_int_equal(failing.destroyed, 1);
    assert_holds(engine, "x", 6, 4, 0);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_replica_calls_its_own_callback),
        cmocka_unit_test(a_call_that_fails_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
