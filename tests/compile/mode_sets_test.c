/* The floating-point mode in codelets, and their quarters. */
#include "compile/mode_rig.h"

#include <abele/binding.h>

enum { COUNT = 4096 };

#define SCATTER (5 * 0.5 / 64)

static const char source[] =
    "#include <poplar/Vertex.hpp>\n"
    "using namespace poplar;\n"
    "struct Divide : Vertex { InOut<Vector<float>> x; Input<float> y; void compute() {\n"
    "    for (float &e : x) e /= *y; } };\n"
    "struct Nudge : MultiVertex { InOut<Vector<half, VectorLayout::SPAN, 4>> x; Output<Vector<half>> cast;\n"
    "    Input<float> y; void compute(unsigned worker) {\n"
    "    for (unsigned i = 2 * worker; i < x.size(); i += 2 * numWorkers()) {\n"
    "        *reinterpret_cast<half2 *>(&x[i]) += half2{0x1p-12_h, 0x1p-12_h};\n"
    "        cast[i] = *y; cast[i + 1] = *y; } } };\n"
    "struct Recode : Vertex { Vector<Input<Vector<quarter>>> in; Output<Vector<quarter>> out;\n"
    "    Output<Vector<half>> halves; void compute() {\n"
    "    const quarter_metadata from = unpackMetadata(in[0].getMetadata());\n"
    "    for (unsigned i = 0; i < out.size(); i++)\n"
    "        out[i] = toQuarter(toFloat(in[0][i], from), unpackMetadata(out.getMetadata()), false);\n"
    "    setQuarterConfig({from.fmt, (signed char)-from.scale});\n"
    "    const quarter2 pair = __builtin_ipu_f16v2tof8(half2{toHalf(in[0][0], from), 24});\n"
    "    setQuarterConfig(from);\n"
    "    const half2 back = __builtin_ipu_f8v2tof16(pair);\n"
    "    halves[0] = back.x; halves[1] = back.y; } };\n"
    "struct One : Vertex { Input<half> x, y; Output<half> z; void compute() {\n"
    "    *z = -half(float(*x + *y) * 3) / (*y + *y); } };\n"
    "struct Pairs : Vertex { Input<Vector<half, VectorLayout::SPAN, 4>> x, y;\n"
    "    Output<Vector<half, VectorLayout::SPAN, 4>> z; Output<half> whole, wide; void compute() {\n"
    "    auto *a = (const half2 *)&x[0], *b = (const half2 *)&y[0];\n"
    "    for (unsigned i = 0; i < z.size() / 2; i++)\n"
    "        ((half2 *)&z[0])[i] = -((a[i] + b[i]) * 3) / (b[i] + b[i]);\n"
    "    { _Pragma(\"STDC FP_CONTRACT ON\") half n = z.size() * 1000; *whole = n * n + n; }\n"
    "    *wide = half(z.size() * -1e300); } };\n";

typedef struct connection {
    const char *field;
    const abele_tensor *tensor;
} connection;

static abele_program *execute(abele_graph *graph, const char *type, size_t count,
                              const connection *connections)
{
    assert_ok(abele_graph_add_codelet_text(graph, "", "mode.cpp", source));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "work");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    assert_ok(abele_graph_map_vertex(graph, vertex, 1));
    for (size_t c = 0; c < count; c++)
        assert_ok(abele_vertex_connect(vertex, connections[c].field, connections[c].tensor));
    return abele_program_execute(set);
}

#define EXECUTE(graph, type, ...) execute(graph, type, ABELE_LIST(connection, __VA_ARGS__))

static void halves_round_stochastically_while_it_is_on(void **state)
{
    (void)state;
    static uint16_t bits[2][COUNT];
    for (int is_checked = 0; is_checked < 2; is_checked++) {
        abele_graph *graph = rig_graph(1);
        abele_program *nudge = EXECUTE(graph, "Nudge", {"x", filled(graph, "x", ABELE_HALF, COUNT, 1)},
                                       {"cast", rig_vector(graph, "cast", ABELE_HALF, COUNT)},
                                       {"y", filled(graph, "y", ABELE_FLOAT, 1, -1 - 0x1p-12)});
        abele_engine *engine = rig_engine_with(graph, OPTIONS({"abele.mode", is_checked ? "check" : "fast"}),
                                               ABELE_PROGRAMS(nudge, SWITCH_ON(ABELE_FLOAT_MODE_ALL)));
        assert_ok(abele_engine_run(engine, 0));
        assert_near(mean_of(engine, "x", ABELE_HALF, COUNT), 1, 0);
        assert_near(mean_of(engine, "cast", ABELE_HALF, COUNT), -1, 0);
        assert_ok(abele_engine_run(engine, 1) && abele_engine_run(engine, 0));
        assert_near(mean_of(engine, "x", ABELE_HALF, COUNT), 1 + 0x1p-12, SCATTER * 0x1p-10);
        assert_near(mean_of(engine, "cast", ABELE_HALF, COUNT), -1 - 0x1p-12, SCATTER * 0x1p-10);
        assert_ok(abele_engine_read(engine, "x", bits[is_checked], sizeof *bits));
        abele_engine_destroy(engine);
    }
    assert_memory_equal(bits[0], bits[1], sizeof *bits);
}

static void a_trap_names_the_vertex_and_the_line(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    abele_program *divide = EXECUTE(graph, "Divide", {"x", filled(graph, "x", ABELE_FLOAT, 5, 1)},
                                    {"y", filled(graph, "y", ABELE_FLOAT, 1, 2)});
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(SWITCH_ON(ABELE_TRAP_ALL), divide));
    assert_ok(abele_engine_run(engine, 0));
    assert_near(mean_of(engine, "x", ABELE_FLOAT, 5), 0.5, 0);
    assert_ok(abele_engine_write(engine, "y", &(float){0}, sizeof(float)));
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "division by zero at line 4",
                 "Divide on tile 1", "'work'");
    abele_engine_destroy(engine);
}

static void a_vertex_has_the_mode_of_its_tile(void **state)
{
    (void)state;
    for (size_t tile = 0; tile < 2; tile++) {
        abele_graph *graph = rig_graph(1), *part = abele_graph_create_tile_range(graph, tile, tile + 1);
        abele_program *divide = EXECUTE(graph, "Divide", {"x", filled(graph, "x", ABELE_FLOAT, 5, 1)},
                                        {"y", filled(graph, "y", ABELE_FLOAT, 1, 0)});
        abele_program *change = abele_program_confine_float_mode(SWITCH_ON(ABELE_TRAP_ALL), part);
        abele_graph_release(part);
        abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(change, divide));
        if (tile == 0)
            assert_ok(abele_engine_run(engine, 0));
        else
            assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "Divide on tile 1");
        abele_engine_destroy(engine);
    }
}

static void quarters_come_with_their_metadata(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    const abele_tensor *numbers = rig_vector(graph, "numbers", ABELE_INT32, 4),
                       *in = rig_vector(graph, "in", ABELE_QUARTER, 4),
                       *out = rig_vector(graph, "out", ABELE_QUARTER, 4);
    assert_ok(
        abele_graph_set_initial(graph, abele_tensor_metadata(in), ABELE_SCALAR(0x80 | 3)) &&
        abele_graph_set_initial(graph, abele_tensor_metadata(out), ABELE_SCALAR(0x38))); /* F152, / 256 */
    abele_program *recode = EXECUTE(graph, "Recode", {"in", abele_tensor_reshape(in, ABELE_DIMS(1, 4))},
                                    {"out", out}, {"halves", rig_vector(graph, "halves", ABELE_HALF, 2)});
    abele_engine *engine = rig_engine(
        graph, RIG_SEQUENCE(abele_op_convert(numbers, in), recode, abele_op_convert(out, numbers)));
    rig_write(engine, "numbers", 6, -15, 0, 1024);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "numbers", 6, -16, 0, 224);
    assert_near(mean_of(engine, "halves", ABELE_HALF, 2), (6 + 24) / 2.0, 0);
    abele_engine_destroy(engine);
}

static void the_parts_of_a_field_must_agree_in_metadata(void **state)
{
    (void)state;
    for (int second = 3; second <= 4; second++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *parts[2];
        for (int p = 0; p < 2; p++) {
            parts[p] = abele_graph_add_variable(graph, "part", ABELE_QUARTER, ABELE_DIMS(1, 2));
            assert_ok(abele_graph_map(graph, parts[p], 0));
            assert_ok(abele_graph_set_initial(graph, abele_tensor_metadata(parts[p]),
                                              ABELE_SCALAR(p ? second : 3)));
        }
        abele_program *recode = EXECUTE(graph, "Recode", {"in", abele_tensor_concat(1, 2, parts)},
                                        {"out", rig_vector(graph, "out", ABELE_QUARTER, 4)},
                                        {"halves", rig_vector(graph, "halves", ABELE_HALF, 2)});
        abele_engine *engine =
            rig_engine_with(graph, OPTIONS({"abele.mode", "fast"}), ABELE_PROGRAMS(recode));
        if (second == 3)
            assert_ok(abele_engine_run(engine, 0));
        else
            assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "0x03 and 0x04", "field 'in'");
        abele_engine_destroy(engine);
    }
}

enum { PAIRED = 202, SINGLE = 64, BOTH = PAIRED + SINGLE };

/* One vertex takes the first elements in pairs, and each of the rest has its own. */
static abele_program *combine_halves(abele_graph *graph)
{
    static const char *const names[] = {"x", "y", "z"};
    abele_compute_set *set = abele_graph_add_compute_set(graph, "work");
    const abele_tensor *tensors[3];
    for (size_t t = 0; t < 3; t++)
        tensors[t] = rig_vector(graph, names[t], ABELE_HALF, BOTH);
    for (size_t at = 0, length = PAIRED; at < BOTH; at += length, length = 1) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, at ? "One" : "Pairs");
        assert_ok(abele_graph_map_vertex(graph, vertex, 0));
        for (size_t t = 0; t < 3; t++)
            assert_ok(
                abele_vertex_connect(vertex, names[t], abele_tensor_slice(tensors[t], 0, at, at + length)));
        assert_ok(at || (abele_vertex_connect(vertex, "whole", rig_vector(graph, "whole", ABELE_HALF, 1)) &&
                         abele_vertex_connect(vertex, "wide", rig_vector(graph, "wide", ABELE_HALF, 1))));
    }
    return abele_program_execute(set);
}

/* Takes over the graph, which has the codelets. */
static void expect_saturation(abele_graph *graph, unsigned mode, abele_option option)
{
    abele_executable *executable =
        by_way_of_file(graph, RIG_SEQUENCE(SWITCH_ON(mode), combine_halves(graph)));
    abele_engine *engine = abele_engine_create(abele_executable_retain(executable), OPTIONS(option));
    double x[BOTH], y[BOTH], z[BOTH];
    write_odd_halves(engine, "x", BOTH, 3, x);
    write_odd_halves(engine, "y", BOTH, 4, y);
    assert_ok(abele_engine_run(engine, 0));
    read_as_doubles(engine, "z", ABELE_HALF, BOTH, z);
    for (size_t i = 0; i < BOTH; i++)
        assert_same_number(z[i], saturated(-saturated(saturated(x[i] + y[i]) * 3) / saturated(2 * y[i])));
    assert_near(mean_of(engine, "whole", ABELE_HALF, 1), 65504, 0);
    assert_near(mean_of(engine, "wide", ABELE_HALF, 1), -65504, 0);
    expect_same_when_specialised(executable, engine, BOTH);
    abele_engine_destroy(engine);
}

static void halves_saturate_on_every_path(void **state)
{
    (void)state;
    static const abele_option options[] = {{"abele.skipPasses", "all"}, {"abele.mode", "check"}};
    for (size_t o = 0; o <= sizeof options / sizeof *options; o++) {
        abele_graph *graph = o ? saturating_graph(1) : rig_graph(1);
        assert_ok(abele_graph_add_codelet_text(graph, "", "mode.cpp", source));
        expect_saturation(graph, o ? 0 : ABELE_SATURATE, options[o ? o - 1 : 0]);
    }
}

static void a_package_follows_the_graph(void **state)
{
    (void)state;
    static const char halves[] = "#include <ipudef.h>\n"
                                 "typedef struct { ABELE_INOUT_SCALAR(half) x; } Twice;\n"
                                 "ABELE_VERTEX(Twice) { *self->x.data *= 2; return true; }\n";
    const scratch_path written = write_scratch_file("twice.c", halves), package = scratch_file("twice.gp");
    for (unsigned both = 0; both < 4; both++) {
        const char *flag = both & 1 ? "-fsaturate-halves" : "-fno-saturate-halves";
        abele_graph *graph = both & 2 ? saturating_graph(1) : rig_graph(1);
        assert_ok(abele_codelets_build(package.text, 1, &(const char *){written.text}, 1, &flag) &&
                  abele_graph_add_codelets(graph, "", 1, &(const char *){package.text}));
        abele_compute_set *set = abele_graph_add_compute_set(graph, "work");
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Twice");
        assert_ok(abele_graph_map_vertex(graph, vertex, 0) &&
                  abele_vertex_connect(vertex, "x", filled(graph, "x", ABELE_HALF, 1, 40000)));
        abele_engine *engine = rig_engine(graph, abele_program_execute(set));
        assert_ok(abele_engine_run(engine, 0));
        assert_same_number(mean_of(engine, "x", ABELE_HALF, 1), both & 2 ? 65504 : INFINITY);
        abele_engine_destroy(engine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(halves_round_stochastically_while_it_is_on),
                                       cmocka_unit_test(halves_saturate_on_every_path),
                                       cmocka_unit_test(a_package_follows_the_graph),
                                       cmocka_unit_test(a_trap_names_the_vertex_and_the_line),
                                       cmocka_unit_test(the_parts_of_a_field_must_agree_in_metadata),
                                       cmocka_unit_test(a_vertex_has_the_mode_of_its_tile),
                                       cmocka_unit_test(quarters_come_with_their_metadata)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
