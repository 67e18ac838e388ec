#include "support/small_graph.h"

typedef struct {
    ABELE_INPUT_VECTOR(int) in;
    ABELE_OUTPUT_VECTOR(int) out;
    int unused;
} AddOne;

ABELE_VERTEX(AddOne)
{
    for (unsigned i = 0; i < self->out.size; i++)
        self->out.data[i] = self->in.data[i] + 1;
    return true;
}

abele_graph *small_graph(size_t tiles)
{
    assert_ok(ABELE_REGISTER(AddOne, ABELE_FIELD(AddOne, in), ABELE_FIELD(AddOne, out),
                             ABELE_STATE_FIELD(AddOne, unused)));
    abele_target *target = abele_target_create("ipu2", 1);
    assert_ok(abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, tiles));
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    return graph;
}

const abele_tensor *add_ramp(abele_graph *graph, const char *name, size_t count, int step, size_t tile)
{
    int *values = test_calloc(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int)i * step;
    const abele_tensor *ramp = abele_graph_add_variable(graph, name, ABELE_INT32, 1, &count);
    assert_ok(abele_graph_set_initial(graph, ramp, (abele_values){ABELE_INT32, count, values}) &&
              abele_graph_map(graph, ramp, tile) && abele_graph_add_host_read(graph, name, ramp));
    test_free(values);
    return ramp;
}

abele_vertex *add_one(abele_graph *graph, abele_compute_set *set, const abele_tensor *in,
                      const abele_tensor *out, size_t tile)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "AddOne");
    assert_ok(abele_vertex_connect(vertex, "in", in) && abele_vertex_connect(vertex, "out", out) &&
              abele_graph_map_vertex(graph, vertex, tile));
    return vertex;
}

void expect_ints(abele_graph *graph, abele_program *program, const char *name, size_t count,
                 const int *expected)
{
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &program, NULL), NULL);
    int *values = test_calloc(count, sizeof *values);
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, name, values, count * sizeof *values));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(values[i], expected[i]);
    test_free(values);
    abele_engine_destroy(engine);
}
