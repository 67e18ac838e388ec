/* Building a graph: subgraphs, fields and programs, and what a mistake in each is told. */
#include "graph/program.h"
#include "support/small_graph.h"

static void subgraphs_renumber_tiles_and_keep_the_whole_alive(void **state)
{
    abele_graph *whole = small_graph(16);
    abele_graph *odd = abele_graph_create_subgraph(whole, ABELE_DIMS(9, 7, 5, 3)),
                *inner = abele_graph_create_subgraph(odd, ABELE_DIMS(2, 1));
    const abele_tensor *t = add_ramp(inner, "t", 3, 2, 0);
    assert_int_equal(abele_target_get(abele_graph_target(inner), ABELE_TARGET_TILES), 2);

    abele_graph *graphs[] = {whole, odd, inner};
    for (size_t g = 0; g < 3; g++) {
        abele_span *spans;
        assert_int_equal(abele_graph_mapping(graphs[g], t, &spans, NULL), 1);
        assert_int_equal(spans->group, ((size_t[]){5, 2, 0})[g]);
        abele_free(spans);
    }
    assert_fails(abele_graph_map(inner, t, 2), ABELE_ERROR_MAPPING, "tile number 2", "'t'", "0 to 1");
    assert_fails(abele_graph_create_subgraph(odd, ABELE_DIMS(1, 1)), ABELE_ERROR_MAPPING, "tile 1 twice");
    assert_ok(abele_graph_map(whole, t, 15));
    assert_fails(abele_graph_mapping(odd, t, &(abele_span *){0}, NULL) >= 0, ABELE_ERROR_MAPPING, "tile 15",
                 "outside");

    abele_graph_release(whole);
    abele_graph_release(odd);
    expect_ints(inner, abele_program_sequence(0, NULL), "t", INTS(0, 2, 4));
    abele_graph_release(inner);
}

static void field_mistakes_are_named_and_change_nothing(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *t = add_ramp(graph, "t", 4, 1, 0), *u = add_ramp(graph, "u", 4, 0, 1);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "step");
    assert_fails(abele_graph_add_vertex(graph, set, "AddOen"), ABELE_ERROR_UNKNOWN_VERTEX, "AddOen",
                 "'AddOne'");

    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "AddOne");
    assert_fails(abele_vertex_connect(vertex, "ouy", u), ABELE_ERROR_UNKNOWN_FIELD, "ouy",
                 "did you mean 'out'");
    assert_fails(abele_vertex_connect(vertex, "in", abele_tensor_reinterpret(t, ABELE_FLOAT)),
                 ABELE_ERROR_CONNECTION, "'in'", "holds int", "float");
    assert_fails(abele_vertex_connect(vertex, "in", abele_tensor_reshape(t, ABELE_DIMS(2, 2))),
                 ABELE_ERROR_CONNECTION, "rank 1", "{2, 2}");
    assert_fails(abele_vertex_connect(vertex, "unused", abele_tensor_index(t, 0)), ABELE_ERROR_CONNECTION,
                 "is state");
    assert_fails(abele_vertex_set(vertex, "out", ABELE_SCALAR(1)), ABELE_ERROR_CONNECTION, "needs a tensor");
    assert_fails(abele_vertex_connect(vertex, "in", abele_tensor_broadcast(t, 0, 1UL << 31)),
                 ABELE_ERROR_OVERFLOW, "'in'", "4294967295");
    assert_fails(abele_graph_map_vertex(graph, vertex, 2), ABELE_ERROR_MAPPING, "tile number 2", "AddOne",
                 "'step'");

    assert_ok(abele_vertex_connect(vertex, "in", t) && abele_vertex_connect(vertex, "out", u) &&
              abele_graph_map_vertex(graph, vertex, 1));
    assert_fails(abele_vertex_connect(vertex, "in", u), ABELE_ERROR_CONNECTION, "already connected");
    expect_ints(graph, abele_program_execute(set), "u", INTS(1, 2, 3, 4));
    abele_graph_release(graph);
}

static void a_vector_takes_values_or_an_element_at_a_time(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *u = add_ramp(graph, "u", 3, 0, 1);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "AddOne");
    assert_ok(abele_vertex_set(vertex, "in", (abele_values){ABELE_DOUBLE, 3, (double[]){10, 20, 30}}));
    for (size_t i = 3; i-- > 0;)
        assert_ok(abele_vertex_connect_row(vertex, "out", i, abele_tensor_index(u, (i + 1) % 3)));
    assert_ok(abele_graph_map_vertex(graph, vertex, 1) &&
              abele_vertex_set(vertex, "unused", ABELE_SCALAR(-5)));

    float value = 0;
    assert_ok(abele_vertex_get(vertex, "unused", ABELE_FLOAT, &value));
    assert_true(value == -5 && abele_vertex_size(vertex, "out") == 3);
    expect_ints(graph, abele_program_execute(set), "u", INTS(31, 11, 21));
    abele_graph_release(graph);
}

static void programs_are_values(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *t = add_ramp(graph, "t", 1, 0, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    add_one(graph, set, t, t, 0);

    abele_program *body = abele_program_sequence(ABELE_PROGRAMS(abele_program_execute(set)));
    abele_program *loop = abele_program_repeat(10, abele_program_retain(body));
    body = abele_program_append(body, abele_program_execute(set));
    expect_ints(graph, loop, "t", INTS(10));
    expect_ints(graph, body, "t", INTS(2));

    abele_program *choice = abele_program_switch(t, abele_program_sequence(0, NULL));
    abele_program *extended = abele_program_retain(choice);
    assert_ok(abele_program_add_case(&extended, 0, abele_program_execute(set)));
    expect_ints(graph, choice, "t", INTS(0));
    expect_ints(graph, abele_program_retain(extended), "t", INTS(1));
    assert_fails(abele_program_add_case(&extended, 0, abele_program_execute(set)), ABELE_ERROR_PROGRAM,
                 "case for 0");
    abele_program_release(extended);
    abele_graph_release(graph);
}

static void programs_nest_deeply_without_stack_or_blow_up(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *t = add_ramp(graph, "t", 1, 0, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    add_one(graph, set, t, t, 0);

    abele_program *chain = abele_program_execute(set), *doubled = abele_program_execute(set),
                  *nest = abele_program_execute(set);
    for (int i = 1; i < 100000; i++)
        chain = abele_program_sequence(ABELE_PROGRAMS(chain, abele_program_execute(set)));
    expect_ints(graph, chain, "t", INTS(100000));

    for (int i = 0; i < 50; i++)
        doubled = abele_program_sequence(ABELE_PROGRAMS(doubled, abele_program_retain(doubled)));
    expect_ints(graph, abele_program_if(t, doubled, abele_program_execute(set)), "t", INTS(1));

    for (int i = 0; i < ABELE_MAX_NESTING; i++)
        nest = abele_program_if(t, abele_program_sequence(0, NULL),
                                abele_program_append(nest, abele_program_execute(set)));
    expect_ints(graph, abele_program_retain(nest), "t", INTS(ABELE_MAX_NESTING + 1));
    assert_fails(abele_program_repeat(2, nest), ABELE_ERROR_OVERFLOW, "1000");
    abele_graph_release(graph);
}

static void program_mistakes_are_named(void **state)
{
    abele_graph *graph = small_graph(1), *other = small_graph(1);
    const abele_tensor *t = add_ramp(graph, "t", 4, 1, 0), *foreign = add_ramp(other, "foreign", 4, 1, 0);
    const abele_tensor *constant =
        abele_graph_add_constant(graph, "ones", ABELE_INT32, ABELE_DIMS(4), ABELE_SCALAR(1));
    const abele_stream *in = abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_INT32, 5);
    assert_fails(abele_program_copy(abele_tensor_slice(t, 0, 0, 3), t), ABELE_ERROR_SHAPE, "4 elements",
                 "which has 3");
    assert_fails(abele_program_copy(abele_tensor_reinterpret(t, ABELE_FLOAT), t), ABELE_ERROR_TYPE,
                 "type int, but was given float", "int");
    assert_fails(abele_program_copy(t, constant), ABELE_ERROR_WRITE_CONFLICT, "'ones'", "constant");
    assert_fails(abele_program_copy(t, abele_tensor_broadcast(abele_tensor_slice(t, 0, 2, 4), 0, 2)),
                 ABELE_ERROR_WRITE_CONFLICT, "element 2", "more than once");
    assert_fails(abele_program_copy(t, foreign), ABELE_ERROR_ARGUMENT, "different graphs");
    assert_fails(abele_program_receive(in, t), ABELE_ERROR_SHAPE, "stream 'in'", "5");
    assert_fails(abele_program_send(t, in), ABELE_ERROR_PROGRAM, "goes from the host");
    assert_fails(abele_graph_add_stream(graph, "in", ABELE_STREAM_OUT, ABELE_INT32, 1), ABELE_ERROR_STREAM,
                 "already", "'in'");
    assert_fails(abele_program_if(t, abele_program_sync(false), abele_program_sync(true)),
                 ABELE_ERROR_PROGRAM, "one integer");
    assert_fails(abele_program_kernel("no such kernel", 0, NULL, NULL, 0), ABELE_ERROR_UNKNOWN_VERTEX,
                 "no such kernel");
    assert_fails(abele_compile(graph, ABELE_PROGRAMS(abele_program_write_undef(foreign)), NULL),
                 ABELE_ERROR_ARGUMENT, "another graph");
    abele_graph_release(graph);
    abele_graph_release(other);
}

static void a_program_that_is_given_twice_is_refused(void **state)
{
    abele_graph *graph = small_graph(1);
    for (int mistake = 0; mistake < 7; mistake++) {
        abele_program *twice = abele_program_sequence(ABELE_PROGRAMS(abele_program_sync(false)));
        abele_program *loop = mistake >= 3 ? abele_program_repeat(2, twice) : NULL;
        const bool is_accepted =
            mistake == 0   ? abele_program_append(twice, twice) != NULL
            : mistake == 1 ? abele_program_sequence(ABELE_PROGRAMS(twice, twice)) != NULL
            : mistake == 2 ? abele_compile(graph, ABELE_PROGRAMS(twice, twice), NULL) != NULL
            : mistake == 3 ? abele_program_append(twice, abele_program_sync(true)) != NULL
            : mistake == 4 ? abele_program_add(&loop, twice)
            : mistake == 5 ? abele_program_named(twice, "again") != NULL
                           : abele_compile(graph, 1, &twice, NULL) != NULL;
        assert_fails(is_accepted, ABELE_ERROR_PROGRAM, "used again", "abele_program_retain");
        assert_int_equal(twice->children.count, 1);
        abele_program_release(loop);
        assert_int_equal(twice->references, 1); /* it is kept, so that further mistakes cannot crash */
        ab_program_drop(twice);
    }
    assert_int_equal(abele_tensor_shape(NULL)[1], 0);
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subgraphs_renumber_tiles_and_keep_the_whole_alive),
        cmocka_unit_test(field_mistakes_are_named_and_change_nothing),
        cmocka_unit_test(a_vector_takes_values_or_an_element_at_a_time),
        cmocka_unit_test(programs_are_values),
        cmocka_unit_test(programs_nest_deeply_without_stack_or_blow_up),
        cmocka_unit_test(program_mistakes_are_named),
        cmocka_unit_test(a_program_that_is_given_twice_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
