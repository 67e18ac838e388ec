/* Whichever code runs a vertex, and whenever that changes, the bits are those of general calls one by one. */
#include "support/host_rig.h"
#include "support/rig.h"

#include "base/file.h"
#include "host/vertices.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char codelets[] =
    "#include <poplar/Vertex.hpp>\n"
    "using namespace poplar;\n"
    "struct Product : Vertex {\n"
    "    Input<unsigned> side; Input<int> is_on; Input<Vector<float>> matrix;\n"
    "    Vector<Input<Vector<float>>> rows; InOut<Vector<float>> x;\n"
    "    void compute() {\n"
    "        for (unsigned i = 0; is_on && i < side; i++) {\n"
    "            float sum = rows[i % rows.size()][i % 2];\n"
    "            for (unsigned j = 0; j < side; j++) sum += matrix[i * side + j] * x[j];\n"
    "            x[i] = sum / 4;\n"
    "        }\n"
    "    }\n"
    "};\n"
    "struct Tally : Vertex {\n"
    "    InOut<Vector<float>> x; Vector<float> history; unsigned turn;\n"
    "    void compute() {\n"
    "        for (unsigned i = 0; i < history.size(); i++) x[i] += history[i] = history[i] / 2 + x[i] + "
    "turn;\n"
    "        turn++;\n"
    "    }\n"
    "};\n"
    "struct Orbit : Vertex {\n"
    "    InOut<float> x; unsigned steps;\n"
    "    void compute() { for (unsigned i = 0; i < steps; i++) *x = 0.9f - *x * *x; }\n"
    "};\n"
    "struct Stray : Vertex {\n"
    "    InOut<Vector<float>> x; Input<int> at;\n"
    "    __attribute__((no_sanitize(\"address\", \"undefined\", \"thread\"))) void compute() { "
    "x.abele_data[*at.abele_data] = 1; }\n"
    "};\n"
    "struct Spread : Vertex {\n"
    "    InOut<float> x; Vector<Input<Vector<float>>> rows;\n"
    "    void compute() { for (const auto &row : rows) { *x += 1; for (float y : row) *x += y; } }\n"
    "};\n"
    "struct Halve : Vertex {\n"
    "    InOut<Vector<float>> x;\n"
    "    void compute() { for (float &y : x) y /= 2; }\n"
    "};\n"
    "static float *kept;\n"
    "struct Keep : Vertex { InOut<Vector<float>> x; void compute() { kept = &x[0]; } };\n"
    "struct Recall : Vertex { InOut<float> x; void compute() { *x += kept[1]; } };\n"
    "typedef Vector<Input<Vector<float, VectorLayout::SPAN, 8>>> Pairs;\n"
    "struct Sum : Vertex {\n"
    "    Pairs in; Output<float> out;\n"
    "    void compute() { *out = 0; for (const auto &row : in) for (float x : row) *out += x; }\n"
    "};\n"
    "struct Strict : Vertex {\n"
    "    Pairs in; Output<float> out;\n"
    "    void compute() { *out = 0; for (const auto &row : in) for (float x : row) *out += "
    "(uintptr_t)&row[0] % 8 ? 0 : x; }\n"
    "};\n";

enum { TILES = 4, SIDE = 5, POOL = 64, MOST_VERTICES = 21 };

/* A sanitizer's checks look at addresses, and keep code out of lanes. */
static bool is_sanitised(void)
{
    return getenv("ABELE_CODELET_FLAGS") != NULL;
}

static abele_graph *begin(size_t replicas)
{
    abele_graph *graph = rig_graph(replicas);
    assert_ok(abele_graph_add_codelet_text(graph, "", "calls.cpp", codelets));
    return graph;
}

static const abele_tensor *add_floats(abele_graph *graph, generator *random, const char *name, size_t count)
{
    const abele_tensor *tensor = rig_vector(graph, name, ABELE_FLOAT, count);
    float *values = AB_NEW(float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_below(random, 2000) / 1000 - 1;
    assert_ok(abele_graph_set_initial(graph, tensor, (abele_values){ABELE_FLOAT, count, values}));
    free(values);
    return tensor;
}

static const abele_tensor *run_of(const abele_tensor *vector, size_t first, size_t count)
{
    return abele_tensor_slice(vector, 0, first, first + count);
}

static abele_vertex *add_vertex(abele_graph *graph, abele_compute_set *set, const char *type, size_t number)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    assert_ok(abele_graph_map_vertex(graph, vertex, number % TILES));
    return vertex;
}

/* The first host handles, in this order. */
enum { X, SIDES, SWITCHES };

/* Each vertex has a matrix and rows from anywhere in a pool, as the edges of a graph have. */
static abele_executable *compile_products(generator *random, size_t count, size_t replicas, bool has_tallies)
{
    abele_graph *graph = begin(replicas);
    const abele_tensor *x = add_floats(graph, random, "x", count * SIDE),
                       *sides = rig_vector(graph, "sides", ABELE_UINT32, count),
                       *switches = rig_vector(graph, "switches", ABELE_INT32, count),
                       *pool = add_floats(graph, random, "pool", POOL);
    abele_compute_set *products = abele_graph_add_compute_set(graph, "products"),
                      *tallies = abele_graph_add_compute_set(graph, "tallies");
    const bool has_gaps = random_below(random, 2);
    for (size_t v = 0; v < count; v++) {
        abele_vertex *vertex = add_vertex(graph, products, "Product", v);
        const abele_tensor *rows =
            abele_tensor_reshape(run_of(pool, random_below(random, POOL - 9), 9), ABELE_DIMS(3, 3));
        assert_ok(abele_vertex_connect(vertex, "side", abele_tensor_index(sides, v)) &&
                  abele_vertex_connect(vertex, "is_on", abele_tensor_index(switches, v)) &&
                  abele_vertex_connect(vertex, "matrix",
                                       run_of(pool, random_below(random, POOL - SIDE * SIDE), SIDE * SIDE)) &&
                  abele_vertex_connect(vertex, "rows", has_gaps ? abele_tensor_slice(rows, 1, 0, 2) : rows) &&
                  abele_vertex_connect(vertex, "x", run_of(x, v * SIDE, SIDE)));
        if (!has_tallies)
            continue;
        vertex = add_vertex(graph, tallies, "Tally", v);
        const float history[SIDE] = {(float)v, 2, 3, 4, 5};
        assert_ok(abele_vertex_connect(vertex, "x", run_of(x, v * SIDE, SIDE)) &&
                  abele_vertex_set(vertex, "history", (abele_values){ABELE_FLOAT, SIDE - v % 2, history}) &&
                  abele_vertex_set(vertex, "turn", ABELE_SCALAR((int)v)));
    }
    return compile_program(graph,
                           RIG_SEQUENCE(abele_program_execute(products), abele_program_execute(tallies)));
}

/* One executable on a back end under test, and on one that compiles nothing. */
typedef struct pair {
    host_rig tested, plain;
    size_t count;
} pair;

static ab_tuning late_tuning(unsigned lanes)
{
    ab_tuning tuning = ab_tuning_for(2);
    tuning.specialise_above_ns = 1e15;
    tuning.compile_after_ns = 1;
    tuning.speculate_above_ns = 0;
    tuning.share_above_ns = 0;
    tuning.forced_lanes = lanes;
    return tuning;
}

static ab_backend_options without(const char *passes)
{
    ab_backend_options options = {.threads = 2, .specialise = true};
    assert_true(ab_passes_parse(passes, &options.skipped_passes));
    return options;
}

static pair pair_of(abele_executable *executable, size_t count, ab_backend_options options,
                    const ab_tuning *tuning)
{
    const ab_backend_options plain = {.threads = 1, .skipped_passes = AB_ALL_PASSES};
    return (pair){host_rig_create(abele_executable_retain(executable), options, tuning),
                  host_rig_create(executable, plain, NULL), count};
}

static void pair_destroy(pair *self)
{
    host_rig_destroy(&self->tested);
    host_rig_destroy(&self->plain);
}

/* All vertices get `side`, but for the last. Every third is switched off. */
static void set_sides(pair *self, uint32_t side, uint32_t last_side)
{
    uint32_t sides[MOST_VERTICES], switches[MOST_VERTICES];
    for (size_t v = 0; v < self->count; v++) {
        sides[v] = v + 1 < self->count ? side : last_side;
        switches[v] = v % 3 != 1 || v + 1 == self->count;
    }
    for (host_rig *rig = &self->tested; rig; rig = rig == &self->tested ? &self->plain : NULL)
        for (size_t replica = 0; replica < rig->executable->replica_count; replica++) {
            rig->backend->write(rig->backend, NULL, rig->writes[SIDES], replica, sides);
            rig->backend->write(rig->backend, NULL, rig->writes[SWITCHES], replica, switches);
        }
}

/* Every other run may have a build going on beside it. */
static void run_and_compare(pair *self, size_t runs)
{
    for (size_t run = 0; run < runs; run++) {
        assert_ok(ab_flow_run(self->tested.flow, 0) && ab_flow_run(self->plain.flow, 0));
        if (run % 2)
            ab_builds_wait(self->tested.host);
        for (size_t replica = 0; replica < self->plain.executable->replica_count; replica++) {
            const size_t count = self->plain.executable->host_reads.items[X].view.count;
            float *found = AB_NEW(float, 2 * count), *expected = found + count;
            self->tested.backend->read(self->tested.backend, NULL, self->tested.reads[X], replica, found);
            self->plain.backend->read(self->plain.backend, NULL, self->plain.reads[X], replica, expected);
            expect_same_elements("x", ABELE_FLOAT, count, found, expected);
            free(found);
        }
    }
}

static void values_are_compiled_in_and_checked_before_each_call(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(4); seed++) {
        generator random = {seed};
        const size_t count = 9 + random_below(&random, MOST_VERTICES - 8);
        ab_tuning tuning = late_tuning(seed % 2 ? 4U << seed / 2 % 2 : 0);
        tuning.races_are_fickle = true;
        pair self = pair_of(compile_products(&random, count, 1 + seed / 2 % 2, false), count,
                            without("layout"), &tuning);
        const ab_host_choices *choices = self.tested.host->choices;
        assert_int_equal(choices->speculations + choices->specialisations + choices->widenings, 0);
        assert_true(is_sanitised() || (choices->gathered_gangs > 0) == (seed % 2 == 1));

        set_sides(&self, SIDE - 1, SIDE - 1);
        run_and_compare(&self, 12);
        assert_true(is_sanitised() || choices->speculations > 0);
        set_sides(&self, SIDE - 1, SIDE);
        run_and_compare(&self, 8);
        set_sides(&self, 2, SIDE - 1);
        run_and_compare(&self, 8);
        pair_destroy(&self);
    }
}

static void values_that_differ_are_not_compiled_in(void **state)
{
    generator random = {0};
    const ab_tuning tuning = late_tuning(0);
    pair self = pair_of(compile_products(&random, 6, 1, false), 6,
                        (ab_backend_options){.threads = 1, .specialise = true}, &tuning);
    set_sides(&self, 3, 4);
    run_and_compare(&self, 4);
    assert_int_equal(self.tested.host->choices->speculations, 0);
    assert_int_equal(self.tested.host->choices->specialisations, 1);
    assert_true(ab_meter_is_set(&self.tested.host->sets->vertices->callee->meter));
    pair_destroy(&self);
}

/* Once the code is in the cache, much of a build is loading it. A sanitizer's own locks are not ready for a
 * fork beside a thread. */
static void the_child_of_a_fork_during_a_build_makes_its_own(void **state)
{
    generator random = {0};
    abele_executable *executable = compile_products(&random, 6, 1, false);
    const ab_tuning tuning = late_tuning(0);
    for (unsigned delay_us = 0; delay_us < 1500 && !is_sanitised(); delay_us += 150) {
        pair self = pair_of(abele_executable_retain(executable), 6,
                            (ab_backend_options){.threads = 1, .specialise = true}, &tuning);
        set_sides(&self, 3, 3);
        run_and_compare(&self, 1);
        usleep(delay_us);
        const pid_t child = fork();
        if (child == 0) {
            setenv("CMOCKA_TEST_ABORT", "1", true);
            alarm(60);
            run_and_compare(&self, 4);
            const bool is_built = self.tested.host->choices->speculations > 0;
            pair_destroy(&self);
            _exit(!is_built);
        }
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
        pair_destroy(&self);
    }
    abele_executable_release(executable);
}

static void gangs_keep_their_state_until_a_reset(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(2); seed++) {
        generator random = {seed};
        const size_t count = 9 + random_below(&random, MOST_VERTICES - 8);
        ab_tuning tuning = late_tuning(4);
        tuning.compile_after_ns = 0;
        pair self = pair_of(compile_products(&random, count, 2, true), count,
                            without(seed % 2 ? "layout" : "fuse"), &tuning);
        assert_true(is_sanitised() || self.tested.host->choices->widenings > 0);
        for (int load = 0; load < 2; load++) {
            set_sides(&self, SIDE, 3);
            run_and_compare(&self, 5);
            assert_ok(self.tested.backend->reset(self.tested.backend) &&
                      self.plain.backend->reset(self.plain.backend));
        }
        pair_destroy(&self);
    }
}

/* The rarest sorts of gang share one shape, so one with ragged rows may lend its code to one with none. */
static void a_gang_whose_rows_are_all_empty_has_a_table_if_its_code_reads_one(void **state)
{
    enum { ROWS = 3, COUNT = 8 + 8 + 3 + 3 };
    generator random = {0};
    abele_graph *graph = begin(1);
    const abele_tensor *x = add_floats(graph, &random, "x", COUNT),
                       *pool = add_floats(graph, &random, "pool", POOL);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "spread");
    for (size_t v = 0; v < COUNT; v++) {
        abele_vertex *vertex = add_vertex(graph, set, "Spread", v);
        assert_ok(abele_vertex_connect(vertex, "x", abele_tensor_index(x, v)) &&
                  abele_vertex_resize(vertex, "rows", ROWS));
        for (size_t row = 0; row < ROWS; row++)
            assert_ok(abele_vertex_connect_row(vertex, "rows", row, run_of(pool, v, v % 2 ? row + 1 : 0)));
    }
    ab_tuning tuning = late_tuning(4);
    tuning.specialise_above_ns = 0;
    pair self = pair_of(compile_program(graph, abele_program_execute(set)), COUNT, without("fuse"), &tuning);
    run_and_compare(&self, 6);
    assert_true(is_sanitised() || self.tested.host->choices->widenings == 3);
    pair_destroy(&self);
}

static void a_pointer_in_a_global_stays_good_when_others_would_interleave_its_data(void **state)
{
    generator random = {0};
    abele_graph *graph = begin(1);
    const abele_tensor *x = add_floats(graph, &random, "x", TILES),
                       *data = add_floats(graph, &random, "data", TILES * SIDE);
    const char *const types[] = {"Halve", "Keep", "Recall"};
    abele_program *steps[AB_COUNT_OF(types)];
    for (size_t t = 0; t < AB_COUNT_OF(types); t++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, types[t]);
        for (size_t v = 0; v < TILES; v++)
            assert_ok(abele_vertex_connect(add_vertex(graph, set, types[t], v), "x",
                                           t < 2 ? run_of(data, v * SIDE, SIDE) : abele_tensor_index(x, v)));
        steps[t] = abele_program_execute(set);
    }
    const ab_tuning tuning = late_tuning(TILES);
    pair self = pair_of(compile_program(graph, RIG_SEQUENCE(steps[0], steps[1], steps[2])), TILES,
                        without("fuse"), &tuning);
    run_and_compare(&self, 3);
    pair_destroy(&self);
}

static void a_profile_gives_gangs_time_to_their_step_and_type(void **state)
{
    generator random = {0};
    abele_executable *executable = compile_products(&random, 8, 1, true);
    ab_backend_options options = without("layout");
    options.timer = ab_timer_create(executable);
    ab_tuning tuning = late_tuning(4);
    tuning.compile_after_ns = 0;
    pair self = pair_of(executable, 8, options, &tuning);
    set_sides(&self, SIDE, SIDE);
    run_and_compare(&self, 20);
    const ab_timings *timings = ab_timer_collect(options.timer);
    for (size_t s = 0; s < executable->steps.count; s++)
        if (executable->steps.items[s].kind == AB_STEP_EXECUTE) {
            const ab_compute_set *set = &executable->sets.items[executable->steps.items[s].index];
            assert_true(timings->steps[s].nanoseconds > 0);
            assert_true(timings->steps[s].nanoseconds ==
                        timings->vertex_types[set->vertices->type].nanoseconds);
        }
    ab_timer_destroy(options.timer);
    pair_destroy(&self);
}

static void a_small_map_is_compiled_only_once_it_has_run_often(void **state)
{
    for (int is_often = 0; is_often < 2; is_often++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 100);
        const abele_expr *next = ABELE_APPLY(ADD, ABELE_TENSOR(x), ABELE_NUMBER(3));
        ab_tuning tuning = ab_tuning_for(1);
        tuning.compile_after_ns = is_often ? 20000 : UINT64_MAX;
        host_rig rig =
            host_rig_create(compile_program(graph, abele_op_assign(x, next)), without("layout"), &tuning);
        assert_int_equal(rig.host->choices->native_loops, 0);
        for (int run = 0; run < 20000; run++) {
            assert_ok(ab_flow_run(rig.flow, 0));
            if (run % 1000 == 0)
                ab_builds_wait(rig.host);
        }
        ab_builds_wait(rig.host);
        assert_int_equal(rig.host->choices->native_loops, is_often);
        int32_t *found = host_rig_read(&rig, 0);
        assert_true(found[0] == 60000 && found[99] == 60000);
        free(found);
        host_rig_destroy(&rig);
    }
}

/* With the real thresholds. Their sizes say that the vertices do next to nothing. */
static void lanes_are_built_at_once_only_for_much_work(void **state)
{
    enum { COUNT = 1024 };
    for (int is_long = 0; is_long < 2 && !is_sanitised(); is_long++) {
        generator random = {0};
        abele_graph *graph = begin(1);
        const abele_tensor *x = add_floats(graph, &random, "x", COUNT);
        abele_compute_set *set = abele_graph_add_compute_set(graph, "iterate");
        for (size_t v = 0; v < COUNT; v++) {
            abele_vertex *vertex = add_vertex(graph, set, "Orbit", v);
            assert_ok(abele_vertex_connect(vertex, "x", abele_tensor_index(x, v)) &&
                      abele_vertex_set(vertex, "steps", ABELE_SCALAR(is_long ? 20000 : 20)));
        }
        ab_tuning tuning = ab_tuning_for(2);
        tuning.compile_after_ns = 1;
        pair self =
            pair_of(compile_program(graph, abele_program_execute(set)), COUNT, without("fuse"), &tuning);
        assert_int_equal(self.tested.host->choices->widenings, is_long);
        run_and_compare(&self, 3);
        assert_int_equal(self.tested.host->choices->widenings, 1);
        pair_destroy(&self);
    }
}

/* Each vertex sums a box of a cube, whose rows have two strides and begin anywhere. */
static void check_boxes(const char *type, bool needs_alignment)
{
    enum { EDGE = 9, BOX = 3, BOXES = EDGE / BOX * EDGE / BOX * EDGE / BOX };
    generator random = {0};
    abele_graph *graph = begin(1);
    const abele_tensor *sums = rig_vector(graph, "sums", ABELE_FLOAT, BOXES),
                       *cube = abele_tensor_reshape(add_floats(graph, &random, "cube", EDGE * EDGE * EDGE),
                                                    ABELE_DIMS(EDGE, EDGE, EDGE));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sum");
    for (size_t b = 0; b < BOXES; b++) {
        const size_t corner[] = {b / 9 * BOX, b / 3 % 3 * BOX, b % 3 * BOX};
        const abele_tensor *box = cube;
        for (size_t d = 0; d < 3; d++)
            box = abele_tensor_slice(box, d, corner[d], corner[d] + BOX);
        abele_vertex *vertex = add_vertex(graph, set, type, b);
        assert_ok(abele_vertex_connect(vertex, "in", abele_tensor_reshape(box, ABELE_DIMS(BOX * BOX, BOX))) &&
                  abele_vertex_connect(vertex, "out", abele_tensor_index(sums, b)));
    }
    host_rig rig =
        host_rig_create(compile_program(graph, abele_program_execute(set)), without("layout"), NULL);
    assert_true(is_sanitised() || rig.host->choices->staged_vertices == (needs_alignment ? BOXES : 0));
    assert_in_range(rig.host->choices->patterns, 1, 2);

    assert_ok(ab_flow_run(rig.flow, 0));
    float *found = host_rig_read(&rig, 0), *cells = host_rig_read(&rig, 1), expected[BOXES] = {0};
    for (size_t i = 0; i < EDGE * EDGE * EDGE; i++)
        expected[i / EDGE / EDGE / BOX * 9 + i / EDGE % EDGE / BOX * 3 + i % EDGE / BOX] += cells[i];
    expect_same_elements(type, ABELE_FLOAT, BOXES, found, expected);
    free(found);
    free(cells);
    host_rig_destroy(&rig);
}

static void a_family_shares_its_tables_and_is_gathered_only_if_it_can_tell(void **state)
{
    check_boxes("Sum", false);
    check_boxes("Strict", true);
}

static void stray_in_lanes(const char *log)
{
    signal(SIGSEGV, SIG_DFL); /* not cmocka's, nor a sanitizer's */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(open(log, O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
    abele_graph *graph = begin(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_FLOAT, TILES * SIDE),
                       *at = rig_vector(graph, "at", ABELE_INT32, TILES);
    abele_graph_set_initial(graph, at, (abele_values){ABELE_INT32, TILES, (int32_t[]){0, 1, -2000000000, 3}});
    abele_compute_set *set = abele_graph_add_compute_set(graph, "wander");
    for (size_t v = 0; v < TILES; v++) {
        abele_vertex *vertex = add_vertex(graph, set, "Stray", v);
        abele_vertex_connect(vertex, "x", run_of(x, v * SIDE, SIDE));
        abele_vertex_connect(vertex, "at", abele_tensor_index(at, v));
    }
    const ab_tuning tuning = late_tuning(TILES);
    ab_flow_run(
        host_rig_create(compile_program(graph, abele_program_execute(set)), without("fuse"), &tuning).flow,
        0);
    _exit(0);
}

/* It comes first, as the child must be the one that installs the handlers. */
static void a_crash_in_a_gang_names_the_vertex(void **state)
{
    const scratch_path log = scratch_file("crash");
    const pid_t child = fork();
    if (child == 0)
        stray_in_lanes(log.text);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    char *text = ab_file_read(log.text, &(size_t){0});
    if (!WIFSIGNALED(status) || !strstr(text, "type 'Stray' in compute set 'wander' crashed") ||
        !strstr(text, is_sanitised() ? "element -2000000000 of field 'x'"
                                     : "element -2000000000 of field 'x' of the one on tile 2, which has 5"))
        fail_msg("the child ended with status %#x:\n%s", status, text);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_in_a_gang_names_the_vertex),
        cmocka_unit_test(values_are_compiled_in_and_checked_before_each_call),
        cmocka_unit_test(values_that_differ_are_not_compiled_in),
        cmocka_unit_test(the_child_of_a_fork_during_a_build_makes_its_own),
        cmocka_unit_test(gangs_keep_their_state_until_a_reset),
        cmocka_unit_test(a_gang_whose_rows_are_all_empty_has_a_table_if_its_code_reads_one),
        cmocka_unit_test(a_pointer_in_a_global_stays_good_when_others_would_interleave_its_data),
        cmocka_unit_test(a_profile_gives_gangs_time_to_their_step_and_type),
        cmocka_unit_test(a_small_map_is_compiled_only_once_it_has_run_often),
        cmocka_unit_test(lanes_are_built_at_once_only_for_much_work),
        cmocka_unit_test(a_family_shares_its_tables_and_is_gathered_only_if_it_can_tell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
