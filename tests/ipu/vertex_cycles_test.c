/* Cycles that are counted from a vertex's code: by its outline, and by metering it in model mode. */
#include "ipu/model_rig.h"
#include "ipu/vertex_cycles.h"
#include "support/profile_rig.h"

#include <abele/binding.h>
#include <abele/float_mode.h>

/* Each type has the same fields. The tests name lines by their numbers. */
static const char source[] =
    "#include <abele/vertex.h>\n"
    "#include <math.h>\n"
    "#include <stdlib.h>\n"
    "#include <string.h>\n"
    "#define VERTEX(name) typedef struct { ABELE_INPUT_ROWS(int) in; ABELE_INOUT_VECTOR(float) out; "
    "unsigned n; } name; ABELE_VERTEX(name)\n"
    "#define EACH for (unsigned i = 0; i < self->out.size; i++)\n"
    "#define OUT self->out.data[i]\n"
    "VERTEX(Add) { EACH OUT += 1.5f; return true; }\n"
    "VERTEX(Divide) { EACH OUT = 1.5f / OUT; return true; }\n"
    "VERTEX(Two) {\n"
    "    EACH OUT += 2;\n"
    "    EACH OUT = logf(OUT * OUT + 2);\n"
    "    return true;\n"
    "}\n"
    "VERTEX(Long) { float x = 0; for (unsigned i = 0; i < self->n; i++) x = x * x + 1;"
    " *self->out.data = x; return true; }\n"
    "VERTEX(Endless) { while (self->n != 7) *(volatile float *)self->out.data = 1; return true; }\n"
    "VERTEX(Double) { EACH OUT = OUT * 0.1; return true; }\n"
    "static int depth(int n) { return n < 2 ? n : depth(n - 1) + depth(n - 2); }\n"
    "VERTEX(Tangled) {\n"
    "    for (unsigned y = 0; y < self->in.size; y++)\n"
    "        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->in, y); x++) {\n"
    "            const int value = ABELE_ROW(self->in, y)[x];\n"
    "            for (int k = value; k > -3; k -= 2) self->out.data[x] = self->out.data[x] / 3 + k;\n"
    "            switch (value % 5) {\n"
    "            case 0: self->out.data[0] += depth(value); break;\n"
    "            case 1: memmove(self->out.data, self->out.data + 1, (value / 2 + 1) * sizeof(float)); "
    "break;\n"
    "            case -2: continue;\n"
    "            case 3: if (abs(value - 9) < (int)self->n) goto next_row;\n"
    "            }\n"
    "            self->out.data[y] = sqrtf(fabsf(self->out.data[x]));\n"
    "            if (0) { next_row: break; }\n"
    "        }\n"
    "    return true;\n"
    "}\n"
    "static void slow(float *x, unsigned n) { while (n--) *x = *x * *x + 1; }\n"
    "static void idle(float *x, unsigned n) {}\n"
    "static void (*const ways[])(float *, unsigned) = {idle, slow};\n"
    "VERTEX(Pointer) { ways[self->n % 2](self->out.data, self->n); return true; }\n"
    "VERTEX(Once) { if (self->n) { slow(self->out.data, self->n); self->n = 0; } return true; }\n"
    "VERTEX(First) { if (*ABELE_ROW(self->in, 0)) *self->out.data /= 3; return true; }\n"
    "#define NEXT ((volatile int *)ABELE_ROW(self->in, 0))[i++]\n"
    "VERTEX(Scan) { for (unsigned i = 0;;) switch (NEXT) { case 0: case 10: case 32: return true;"
    " case 5: OUT /= 3; } }\n"
    "VERTEX(Skip) { for (unsigned i = 0;;) if (NEXT) OUT = logf(OUT); else if (NEXT) return true; }\n"
    "VERTEX(Knot) { unsigned i = 0; if (NEXT) goto b; a: OUT += 1; b: OUT /= 3; if (NEXT) goto a;"
    " return true; }\n"
    "VERTEX(Jump) { static void *to[] = {&&a, &&b}; unsigned i = 0; a: OUT += 1; goto *to[!NEXT];"
    " b: return true; }\n"
    "VERTEX(Halves) { typedef _Float16 four __attribute__((vector_size(8), aligned(4)));"
    " four *x = (four *)self->out.data;"
    " for (unsigned i = 0; i < self->out.size / 2; i++) x[i] = x[i] * x[i] + (_Float16)0.1f; return true; "
    "}\n";

static const char builtins[] = "#include <poplar/Vertex.hpp>\n"
                               "using namespace poplar;\n"
                               "#define VERTEX(name, value) struct name : Vertex { Input<VectorList<int, "
                               "VectorListLayout::DELTANELEMENTS>>"
                               " in; InOut<Vector<float>> out; unsigned n; bool compute() { for (float &x : "
                               "out) x = value; return true; } };\n"
                               "const quarter_metadata format = {quarter_metadata::f143, 0};\n"
                               "VERTEX(Draw, __builtin_ipu_urand_f32())\n"
                               "VERTEX(Narrow, toFloat(toQuarter(x, format), format))\n";

enum { ROWS = 3, COLUMNS = 5, MOST_VALUE = 14 };

typedef struct rig {
    abele_graph *graph;
    abele_vertex *vertex;
    abele_program *program;
} rig;

/* One vertex, whose input is a constant if `values` is not NULL. */
static rig rig_of(const char *type, size_t count, unsigned n, const int32_t *values)
{
    abele_graph *graph = small_graph(2);
    const bool is_c = !strstr(builtins, type);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, is_c ? "counted.c" : "builtins.cpp",
                                           is_c ? source : builtins));
    const abele_tensor *in =
        values ? abele_graph_add_constant(graph, "in", ABELE_INT32, ABELE_DIMS(ROWS, COLUMNS),
                                          (abele_values){ABELE_INT32, (size_t)ROWS * COLUMNS, values})
               : abele_graph_add_variable(graph, "in", ABELE_INT32, ABELE_DIMS(ROWS, COLUMNS));
    const abele_tensor *out = vector_on(graph, "out", ABELE_FLOAT, count, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "set");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    assert_ok(abele_graph_map(graph, in, 0) && abele_graph_map_vertex(graph, vertex, 0) &&
              abele_vertex_connect(vertex, "in", in) && abele_vertex_connect(vertex, "out", out) &&
              abele_vertex_set(vertex, "n", (abele_values){ABELE_UINT32, 1, &n}) &&
              abele_graph_add_host_read(graph, "out", out) &&
              (values || abele_graph_add_host_write(graph, "in", in)));
    return (rig){graph, vertex, abele_program_execute(set)};
}

static ab_vertex_count count_of(const char *type, size_t count, unsigned n, const int32_t *values)
{
    const rig made = rig_of(type, count, n, values);
    ab_ipu_plan *plan = plan_of(made.graph, made.program);
    const ab_vertex_count counted =
        *ab_count_set(plan->vertex_counts, plan->executable->sets.items)->vertices;
    const ab_ipu_time time = ab_ipu_estimate(plan, 0);
    assert_int_equal(time.cycles, 6 * (uint64_t)(counted.cycles + 0.5));
    assert_int_equal(time.is_fallback, counted.kind == AB_COUNT_GUESSED);
    free_plan(plan);
    return counted;
}

static double cycles_per_element(const char *type)
{
    const ab_vertex_count few = count_of(type, 100, 0, NULL), many = count_of(type, 1100, 0, NULL);
    assert_int_equal(many.kind, AB_COUNT_EXACT);
    return (many.cycles - few.cycles) / 1000;
}

/* A load, an addition, a store, a step and a branch, of which at best one pair issues together. */
static void a_loop_costs_its_instructions(void **state)
{
    const double adding = cycles_per_element("Add");
    assert_true(adding >= 4 && adding <= 5);
    const double more = cycles_per_element("Divide") - adding;
    assert_true(more >= 1 && more <= 3);
    assert_true(cycles_per_element("Double") > 20 * adding);
}

/* Each takes tens of instructions here, and quarters pass through doubles. */
static void a_builtin_costs_an_instruction(void **state)
{
    assert_in_range(cycles_per_element("Draw"), 2, 6);
    assert_in_range(count_of("Narrow", 1000, 0, NULL).cycles, 3000, 20000);
}

static void a_long_loop_is_counted_at_once_and_an_endless_one_is_given_up(void **state)
{
    const ab_vertex_count counted = count_of("Long", 1, 4000000000, NULL);
    assert_int_equal(counted.kind, AB_COUNT_EXACT);
    assert_true(counted.cycles >= 2 * 4e9 && counted.cycles <= 3.01 * 4e9);
    assert_int_equal(count_of("Endless", 1, 7, NULL).kind, AB_COUNT_EXACT);
    assert_int_equal(count_of("Endless", 1, 0, NULL).kind, AB_COUNT_GUESSED);
}

static abele_engine *run_tangled(const char *mode, unsigned n, const int32_t *values, float *out)
{
    const rig made = rig_of("Tangled", MOST_VALUE, n, NULL);
    abele_engine *engine = engine_in(mode, compile_one(made.graph, made.program));
    assert_ok(abele_engine_write(engine, "in", values, sizeof(int32_t[ROWS][COLUMNS])) &&
              abele_engine_run(engine, 0) &&
              abele_engine_read(engine, "out", out, sizeof(float[MOST_VALUE])));
    return engine;
}

/* The metered code is the reference for the outline, and the fast mode is that for its results. */
static void the_outline_counts_what_the_run_does(void **state)
{
    assert_int_equal(count_of("Tangled", MOST_VALUE, 0, NULL).kind, AB_COUNT_GUESSED);
    for (unsigned seed = 0; seed < 12; seed++) {
        unsigned random = seed;
        int32_t values[ROWS * COLUMNS];
        for (size_t i = 0; i < AB_COUNT_OF(values); i++)
            values[i] = rand_r(&random) % (2 * MOST_VALUE) - MOST_VALUE;
        const ab_vertex_count followed = count_of("Tangled", MOST_VALUE, seed, values);
        assert_int_equal(followed.kind, AB_COUNT_EXACT);

        float fast[MOST_VALUE], modelled[MOST_VALUE];
        abele_engine_destroy(run_tangled("fast", seed, values, fast));
        abele_engine *engine = run_tangled("model", seed, values, modelled);
        assert_memory_equal(fast, modelled, sizeof fast);
        abele_profile *profile = profile_of_engine(engine);
        assert_string_equal(text_at(profile, "vertexTypes/0/basis"), "run");
        assert_int_equal(number_at(profile, "vertexTypes/0/cycles"), (uint64_t)(followed.cycles + 0.5));
        assert_int_equal(number_at(profile, "programs/0/time/cycles"), 6 * (uint64_t)(followed.cycles + 0.5));
        abele_profile_destroy(profile);
        abele_engine_destroy(engine);
    }
}

/* Of the last of some runs in model mode, by the clock. */
static uint64_t cycles_of_run(const char *type, unsigned n, size_t runs)
{
    const rig made = rig_of(type, MOST_VALUE, n, NULL);
    const abele_tensor *counter = vector_on(made.graph, "counter", ABELE_UINT32, 2, 0);
    assert_ok(abele_graph_add_host_read(made.graph, "counter", counter));
    abele_engine *engine =
        engine_in("model", compile_one(made.graph, abele_program_count_cycles(made.program, counter)));
    uint64_t cycles = 0;
    while (runs--)
        assert_ok(abele_engine_run(engine, 0) &&
                  abele_engine_read(engine, "counter", &cycles, sizeof cycles));
    abele_engine_destroy(engine);
    return cycles;
}

/* Each iteration of `slow` is two operations at least, and a worker has one cycle in six. */
static void what_the_outline_cannot_follow_is_metered(void **state)
{
    assert_in_range(cycles_of_run("Pointer", 1001, 1), 12 * 1001, 30 * 1001);
    assert_in_range(cycles_of_run("Once", 1001, 1), 12 * 1001, 30 * 1001);
    assert_in_range(cycles_of_run("Once", 1001, 2), 1, 1000);
}

static void a_loop_that_data_ends_is_guessed_to_end(void **state)
{
    static const char *const types[] = {"Scan", "Skip", "Knot", "Jump"};
    for (size_t t = 0; t < AB_COUNT_OF(types); t++) {
        const ab_vertex_count counted = count_of(types[t], MOST_VALUE, 0, NULL);
        assert_int_equal(counted.kind, AB_COUNT_GUESSED);
        assert_in_range(counted.cycles, 15, 5000);
    }
}

static void a_constant_that_many_vertices_share_is_not_read_for_ever(void **state)
{
    enum { VERTICES = 1100, WORDS = 1 << 18 };
    abele_graph *graph = small_graph(2);
    const abele_tensor *in = abele_graph_add_constant(graph, "in", ABELE_INT32, ABELE_DIMS(1, WORDS),
                                                      (abele_values){ABELE_INT32, 1, &(int32_t){1}});
    const abele_tensor *out = vector_on(graph, "out", ABELE_FLOAT, VERTICES, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "set");
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "counted.c", source) &&
              abele_graph_map(graph, in, 0));
    for (size_t v = 0; v < VERTICES; v++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "First");
        assert_ok(abele_graph_map_vertex(graph, vertex, 0) && abele_vertex_connect(vertex, "in", in) &&
                  abele_vertex_connect(vertex, "out", abele_tensor_slice(out, 0, v, v + 1)) &&
                  abele_vertex_set(vertex, "n", (abele_values){ABELE_UINT32, 1, &(unsigned){0}}));
    }
    ab_ipu_plan *plan = plan_of(graph, abele_program_execute(set));
    const ab_vertex_count *counts = ab_count_set(plan->vertex_counts, plan->executable->sets.items)->vertices;
    assert_int_equal(counts[0].kind, AB_COUNT_EXACT);
    assert_int_equal(counts[VERTICES - 1].kind, AB_COUNT_GUESSED);
    free_plan(plan);
}

/* An IPU rounds stochastically, and looks for faults, in no time. */
static void the_floating_point_mode_costs_nothing(void **state)
{
    double cycles[2];
    float results[2][2][200];
    for (size_t i = 0; i < 4; i++) {
        const size_t obeys = i / 2;
        const rig made = rig_of("Halves", AB_COUNT_OF(**results), 0, NULL);
        abele_program *set_mode =
            abele_program_change_float_mode(0, obeys ? ABELE_ROUND_STOCHASTICALLY | ABELE_TRAP_ALL : 0);
        abele_engine *engine = engine_in(
            i % 2 ? "model" : "fast",
            compile_one(made.graph, abele_program_sequence(ABELE_PROGRAMS(set_mode, made.program))));
        assert_ok(abele_engine_run(engine, 0) && abele_engine_run(engine, 0) &&
                  abele_engine_read(engine, "out", results[obeys][i % 2], sizeof **results));
        abele_profile *profile = profile_of_engine(engine);
        char *text = abele_profile_render(profile, ABELE_PROFILE_TEXT);
        assert_null(strstr(text, "doubles"));
        assert_string_equal(text_at(profile, "vertexTypes/0/basis"), "code");
        cycles[obeys] = number_at(profile, "vertexTypes/0/cycles");
        abele_free(text);
        abele_profile_destroy(profile);
        abele_engine_destroy(engine);
    }
    assert_float_equal(cycles[0], cycles[1], 20);
    assert_memory_equal(results[1][0], results[1][1], sizeof **results);
    assert_memory_not_equal(results[0][0], results[1][0], sizeof **results);
}

/* A saved executable runs where there is no compiler, which metering needs. */
static void code_that_cannot_be_metered_runs_as_it_is(void **state)
{
    const rig made = rig_of("Once", 1, 2, NULL);
    abele_executable *executable = compile_one(made.graph, made.program);
    setenv("ABELE_CLANG", "/nowhere/clang", 1);
    setenv("ABELE_CACHE_DIR", "/dev/null", 1);
    abele_engine *engine = engine_in("model", executable);
    float out = 0;
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "out", &out, sizeof out));
    assert_true(out == 2);
    abele_profile *profile = profile_of_engine(engine);
    assert_string_equal(text_at(profile, "vertexTypes/0/basis"), "code");
    abele_profile_destroy(profile);
    abele_engine_destroy(engine);
}

static void cycles_go_to_their_lines(void **state)
{
    const rig made = rig_of("Two", 1000, 0, NULL);
    abele_profile *profile = profile_of(made.graph, made.program);
    assert_says(text_at(profile, "vertexTypes/0/lines/0/file"), "counted.c");
    assert_int_equal(number_at(profile, "vertexTypes/0/lines/0/line"), 12);
    assert_int_equal(number_at(profile, "vertexTypes/0/lines/1/line"), 11);
    const double lines = number_at(profile, "vertexTypes/0/lines/0/cycles") +
                         number_at(profile, "vertexTypes/0/lines/1/cycles");
    assert_float_equal(lines, number_at(profile, "vertexTypes/0/cycles"), 20);
    abele_profile_destroy(profile);
}

static char *findings_of(const char *type, uint64_t estimate, bool is_advisory, double *cycles)
{
    const rig made = rig_of(type, 10000, 0, NULL);
    assert_ok(abele_vertex_set_estimate(made.vertex, (abele_estimate){.cycles = estimate}) &&
              (!is_advisory || abele_graph_make_estimates_advisory(made.graph)));
    abele_profile *profile = profile_of(made.graph, made.program);
    *cycles = number_at(profile, "vertexTypes/0/cycles");
    char *text = abele_profile_render(profile, ABELE_PROFILE_TEXT);
    abele_profile_destroy(profile);
    return text;
}

static void an_estimate_that_is_far_off_is_named(void **state)
{
    for (int is_advisory = 0; is_advisory < 2; is_advisory++) {
        double cycles;
        char *text = findings_of("Add", 100, is_advisory, &cycles);
        assert_says(text, "The estimates for Add are", "times too low");
        assert_true(is_advisory ? cycles >= 40000 : cycles == 100);
        abele_free(text);
    }
    char *text = findings_of("Add", 45000, false, &(double){0});
    assert_null(strstr(text, "The estimates"));
    assert_null(strstr(text, "doubles"));
    abele_free(text);
}

static void a_huge_estimate_does_not_wrap_round(void **state)
{
    const rig made = rig_of("Add", 1, 0, NULL);
    assert_ok(abele_vertex_set_estimate(made.vertex, (abele_estimate){.cycles = (uint64_t)1 << 63}));
    ab_ipu_plan *plan = plan_of(made.graph, made.program);
    assert_int_equal(ab_ipu_estimate(plan, 0).cycles, UINT64_MAX);
    free_plan(plan);
}

static void doubles_are_named(void **state)
{
    char *text = findings_of("Double", 1, false, &(double){0});
    assert_says(text, "Double uses doubles", "counted.c:17");
    abele_free(text);

    abele_graph *graph = small_graph(2);
    abele_profile *profile =
        profile_of(graph, abele_program_copy(vector_on(graph, "exact", ABELE_DOUBLE, 4, 0),
                                             vector_on(graph, NULL, ABELE_DOUBLE, 4, 1)));
    assert_string_equal(text_at(profile, "findings/0/title"), "2 variables hold doubles");
    abele_profile_destroy(profile);
}

static void code_takes_memory_by_its_length(void **state)
{
    uint64_t bytes[2];
    for (size_t i = 0; i < 2; i++) {
        const rig made = rig_of(i ? "Tangled" : "Add", MOST_VALUE, 0, NULL);
        ab_ipu_plan *plan = plan_of(made.graph, made.program);
        bytes[i] =
            plan->tiles[0].category_bytes[AB_MEMORY_CODE] - plan->tiles[1].category_bytes[AB_MEMORY_CODE];
        free_plan(plan);
    }
    assert_in_range(bytes[0], 24, 100);
    assert_in_range(bytes[1], 5 * bytes[0], 4000);
}

int main(void)
{
    unsetenv("ABELE_CODELET_FLAGS"); /* sanitizers would add to what is counted */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_costs_its_instructions),
        cmocka_unit_test(a_builtin_costs_an_instruction),
        cmocka_unit_test(a_long_loop_is_counted_at_once_and_an_endless_one_is_given_up),
        cmocka_unit_test(the_outline_counts_what_the_run_does),
        cmocka_unit_test(what_the_outline_cannot_follow_is_metered),
        cmocka_unit_test(a_loop_that_data_ends_is_guessed_to_end),
        cmocka_unit_test(a_constant_that_many_vertices_share_is_not_read_for_ever),
        cmocka_unit_test(the_floating_point_mode_costs_nothing),
        cmocka_unit_test(cycles_go_to_their_lines),
        cmocka_unit_test(an_estimate_that_is_far_off_is_named),
        cmocka_unit_test(a_huge_estimate_does_not_wrap_round),
        cmocka_unit_test(doubles_are_named),
        cmocka_unit_test(code_takes_memory_by_its_length),
        cmocka_unit_test(code_that_cannot_be_metered_runs_as_it_is), /* last, as it hides the compiler */
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
