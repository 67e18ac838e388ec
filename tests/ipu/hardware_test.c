/* The cycles that are counted from code, beside those that others measured on hardware for the same
 * arithmetic. docs/ipu-calibration.md has the sources. Each case is one tile's share of the work, on all its
 * workers. */
#include "ipu/model_rig.h"

static const char source[] =
    "#include <abele/vertex.h>\n"
    "#define VERTEX(name) typedef struct { ABELE_INPUT_VECTOR(float) in; ABELE_INOUT_VECTOR(float) out; "
    "unsigned pitch; } name; ABELE_VERTEX(name)\n"
    "VERTEX(Dot) {\n"
    "    float total = 0;\n"
    "    for (unsigned i = 0; i < self->out.size; i++) total += self->in.data[i] * self->out.data[i];\n"
    "    *self->out.data = total;\n"
    "    return true;\n"
    "}\n"
    "typedef float pair __attribute__((ext_vector_type(2)));\n"
    "VERTEX(Blur) {\n"
    "    const pair *up = (const pair *)self->in.data, *at = up + self->pitch, *down = at + self->pitch;\n"
    "    for (unsigned i = 0; i < self->out.size / 2; i++)\n"
    "        ((pair *)self->out.data)[i] = 0.0625f * (up[i] + up[i + 4] + down[i] + down[i + 4]) + 0.25f * "
    "at[i + 2] +\n"
    "                                      0.125f * (up[i + 2] + down[i + 2] + at[i] + at[i + 4]);\n"
    "    return true;\n"
    "}\n";

enum { WORKERS = 6 };

static double tile_cycles(const char *type, size_t floats)
{
    const size_t share = floats / WORKERS / 2 * 2;
    abele_graph *graph = small_graph(1);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "published.c", source));
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    for (size_t worker = 0; worker < WORKERS; worker++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
        assert_ok(abele_graph_map_vertex(graph, vertex, 0) &&
                  abele_vertex_connect(vertex, "in", vector_on(graph, NULL, ABELE_FLOAT, share + 8, 0)) &&
                  abele_vertex_connect(vertex, "out", vector_on(graph, NULL, ABELE_FLOAT, share, 0)));
    }
    ab_ipu_plan *plan = plan_of(graph, abele_program_execute(set));
    const ab_ipu_time time = ab_ipu_estimate(plan, 0);
    free_plan(plan);
    assert_false(time.is_fallback);
    return (double)time.cycles;
}

static void counted_cycles_are_within_a_quarter_of_those_on_hardware(void **state)
{
    static const struct {
        const char *type;
        size_t floats;
        double published;
    } cases[] = {{"Dot", 10000 * 1000 / 1472, 28300}, {"Blur", 2200 * 1122 * 4 / 1176, 100257}};
    for (size_t i = 0; i < AB_COUNT_OF(cases); i++) {
        const double ratio = tile_cycles(cases[i].type, cases[i].floats) / cases[i].published;
        print_message("%s: %.2f of the published cycles\n", cases[i].type, ratio);
        assert_true(ratio >= 0.75 && ratio <= 1.25);
    }
}

int main(void)
{
    unsetenv("ABELE_CODELET_FLAGS"); /* sanitizers would add to what is counted */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counted_cycles_are_within_a_quarter_of_those_on_hardware)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
