#include "support/rig.h"

#include "tensor/type.h"

#include <math.h>

/* COUNT is more than the reduction takes at once, and divides among two or three members but not four. */
enum { REPLICAS = 12, COUNT = 522, MOST = REPLICAS * REPLICAS * COUNT };

static double inputs[REPLICAS][COUNT], outputs[MOST];

static size_t output_count(abele_collective collective)
{
    const size_t members = collective.members;
    return collective.kind == ABELE_ALL_GATHER       ? members * COUNT
           : collective.kind == ABELE_REDUCE_SCATTER ? (COUNT + members - 1) / members
                                                     : COUNT;
}

/* Runs the collective in `type`, from `inputs` to `outputs`. */
static void run(abele_collective collective, abele_type type)
{
    static double bytes[MOST];
    abele_graph *graph = rig_graph(REPLICAS);
    const abele_tensor *from = rig_vector(graph, "from", type, COUNT);
    const abele_tensor *to = rig_vector(graph, "to", type, output_count(collective));
    abele_engine *engine = rig_engine(graph, abele_program_collective(collective, from, to));
    assert_ok(abele_type_convert(type, bytes, ABELE_DOUBLE, inputs, REPLICAS * COUNT) &&
              abele_engine_write(engine, "from", bytes, ABELE_UNKNOWN_SIZE) && abele_engine_run(engine, 0) &&
              abele_engine_read(engine, "to", bytes, ABELE_UNKNOWN_SIZE) &&
              abele_type_convert(ABELE_DOUBLE, outputs, type, bytes, REPLICAS * output_count(collective)));
    abele_engine_destroy(engine);
}

static double reduce(abele_collective collective, size_t first, size_t element)
{
    double sum = 0, squares = 0, product = 1, least = INFINITY, most = -INFINITY;
    for (size_t member = 0; member < collective.members; member++) {
        const double x = inputs[first + member * collective.stride][element];
        sum += x, squares += x * x, product *= x, least = fmin(least, x), most = fmax(most, x);
    }
    return (double[]){
        [ABELE_REDUCE_ADD] = sum,          [ABELE_REDUCE_MEAN] = sum / (double)collective.members,
        [ABELE_REDUCE_MULTIPLY] = product, [ABELE_REDUCE_MIN] = least,
        [ABELE_REDUCE_MAX] = most,         [ABELE_REDUCE_AND] = product != 0,
        [ABELE_REDUCE_OR] = squares != 0,  [ABELE_REDUCE_SQUARE_ADD] = squares}[collective.reduction];
}

static double expected_output(abele_collective collective, size_t replica, size_t i)
{
    const size_t stride = collective.stride, member = replica / stride % collective.members,
                 first = replica - member * stride;
    const size_t share = (COUNT + collective.members - 1) / collective.members;
    switch (collective.kind) {
    case ABELE_ALL_GATHER:
        return inputs[first + i / COUNT * stride][i % COUNT];
    case ABELE_ALL_TO_ALL:
        return inputs[first + i / share * stride][member * share + i % share];
    case ABELE_REDUCE_SCATTER:
        return member * share + i < COUNT ? reduce(collective, first, member * share + i) : 0;
    default:
        return reduce(collective, first, i);
    }
}

/* The numbers are small enough for every type to hold every result but a mean. */
static void check(abele_collective collective, abele_type type)
{
    const bool is_unsigned =
        type == ABELE_UINT8 || type == ABELE_UINT16 || type == ABELE_UINT32 || type == ABELE_UINT64;
    generator random = {type};
    for (size_t replica = 0; replica < REPLICAS; replica++)
        for (size_t i = 0; i < COUNT; i++)
            inputs[replica][i] = type == ABELE_BOOL
                                     ? (double)random_below(&random, 2)
                                     : (double)random_below(&random, 4) - (is_unsigned ? 0 : 2);
    run(collective, type);

    const size_t count = output_count(collective);
    for (size_t i = 0; i < REPLICAS * count; i++) {
        double expected = expected_output(collective, i / count, i % count);
        if (ab_type_is_integral(type))
            expected = type == ABELE_BOOL ? trunc(expected) != 0 : trunc(expected);
        if (outputs[i] != expected)
            fail_msg("kind %d, reduction %d, %s: output %zu is %g, not %g", collective.kind,
                     collective.reduction, abele_type_name(type), i, outputs[i], expected);
    }
}

static void every_reduction_of_every_type_matches_a_plain_loop(void **state)
{
    for (abele_type type = ABELE_BOOL; type <= AB_LAST_TYPE; type++)
        for (abele_reduction reduction = 0; reduction <= ABELE_REDUCE_SQUARE_ADD && type != ABELE_QUARTER;
             reduction++)
            check((abele_collective){ABELE_ALL_REDUCE, reduction, 4, 3}, type);
}

static void every_kind_in_every_grouping_matches_a_plain_loop(void **state)
{
    const size_t groupings[][2] = {{12, 1}, {1, 1}, {4, 1}, {3, 4}, {2, 3}, {3, 2}};
    for (abele_collective_kind kind = ABELE_ALL_REDUCE; kind <= ABELE_ALL_TO_ALL; kind++)
        for (size_t i = 0; i < sizeof groupings / sizeof *groupings; i++)
            if (kind != ABELE_ALL_TO_ALL || COUNT % groupings[i][0] == 0)
                check((abele_collective){kind, ABELE_REDUCE_ADD, groupings[i][0], groupings[i][1]},
                      i % 2 ? ABELE_INT16 : ABELE_FLOAT);
}

static void floats_are_added_in_the_order_of_the_replicas(void **state)
{
    generator random = {0};
    float sums[COUNT] = {0};
    for (size_t replica = 0; replica < REPLICAS; replica++)
        for (size_t i = 0; i < COUNT; i++) {
            const float x = (float)random_below(&random, 1 << 24) / 3;
            inputs[replica][i] = x;
            sums[i] += x;
        }
    run((abele_collective){ABELE_ALL_REDUCE, ABELE_REDUCE_ADD, REPLICAS, 1}, ABELE_FLOAT);
    for (size_t i = 0; i < REPLICAS * COUNT; i++)
        assert_true(outputs[i] == sums[i % COUNT]);
}

static void the_output_may_be_the_input(void **state)
{
    abele_graph *graph = rig_graph(2);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 2);
    abele_engine *engine =
        rig_engine(graph, abele_program_collective((abele_collective){.kind = ABELE_ALL_TO_ALL}, x, x),
                   abele_program_collective((abele_collective){.kind = ABELE_ALL_REDUCE}, x, x));
    rig_write(engine, "x", 1, INT32_MAX, 3, 4);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", 1, 3, INT32_MAX, 4);
    assert_ok(abele_engine_run(engine, 1));
    assert_holds(engine, "x", INT32_MIN, 7, INT32_MIN, 7);
    abele_engine_destroy(engine);
}

static void a_group_has_to_arrive_whole(void **state)
{
    abele_graph *graph = rig_graph(4);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1);
    abele_program *sum =
        abele_program_named(abele_program_collective((abele_collective){.members = 2}, x, x), "pairs");
    abele_engine *engine = rig_engine(graph, abele_program_if(x, sum, RIG_NOTHING));
    rig_write(engine, "x", 1, 2, 0, 4);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_REPLICATION, "replica 3 reached", "'pairs'",
                 "replica 2");
    assert_holds(engine, "x", 1, 2, 0, 4);

    rig_write(engine, "x", 0, 0, 3, 4);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", 0, 0, 7, 7);
    abele_engine_destroy(engine);
}

static void members_that_differ_are_named(void **state)
{
    abele_graph *graph = rig_graph(3);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 2);
    abele_engine *engine =
        rig_engine(graph, abele_program_collective((abele_collective){.kind = ABELE_ASSERT_EQUAL}, x,
                                                   abele_tensor_slice(x, 0, 0, 0)));
    rig_write(engine, "x", 1, 2, 1, 2, 1, 2);
    assert_ok(abele_engine_run(engine, 0));
    rig_write(engine, "x", 1, 2, 1, 2, 1, 5);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_REPLICATION, "replicas 0 and 2", "element 1");
    abele_engine_destroy(engine);
}

static void quarters_cannot_be_reduced(void **state)
{
    abele_graph *graph = rig_graph(2);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_QUARTER, 2);
    assert_fails(abele_program_collective((abele_collective){.kind = ABELE_ALL_REDUCE}, x, x),
                 ABELE_ERROR_UNSUPPORTED, "quarter");
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reduction_of_every_type_matches_a_plain_loop),
        cmocka_unit_test(every_kind_in_every_grouping_matches_a_plain_loop),
        cmocka_unit_test(floats_are_added_in_the_order_of_the_replicas),
        cmocka_unit_test(the_output_may_be_the_input),
        cmocka_unit_test(a_group_has_to_arrive_whole),
        cmocka_unit_test(members_that_differ_are_named),
        cmocka_unit_test(quarters_cannot_be_reduced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
