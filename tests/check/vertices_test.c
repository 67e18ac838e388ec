/* Each kind of fault, planted in a vertex and named with its field, element and line. */
#include "check/planted.h"
#include "executable/executable.h"

/* Tests that have a codelet file as their state run once for each language. */
#define LINE(mark) line_of(*state, mark).text

typedef struct bench {
    abele_graph *graph;
    abele_compute_set *set;
    const abele_tensor *x, *y; /* {4, 8} on tiles 1 and 2, and defined */
} bench;

static bench bench_with(const char *codelets)
{
    abele_graph *graph = rig_graph(1);
    assert_ok(abele_graph_add_codelets(graph, NULL, ABELE_PATHS(codelets)));
    return (bench){graph, abele_graph_add_compute_set(graph, "work"),
                   add_defined(graph, "x", ABELE_FLOAT, 1, ABELE_DIMS(4, 8)),
                   add_defined(graph, "y", ABELE_FLOAT, 2, ABELE_DIMS(4, 8))};
}

static const abele_tensor *row(const abele_tensor *matrix, size_t number, size_t length)
{
    return abele_tensor_slice(abele_tensor_index(matrix, number), 0, 0, length);
}

/* One vertex on tile 1, from the start of row 2 of x to that of row 1 of y. */
static abele_engine *one_vertex(const char *codelets, const char *type, size_t inputs, size_t outputs, int at,
                                const char *ignored)
{
    const bench b = bench_with(codelets);
    abele_vertex_set(add_vertex(b.graph, b.set, type, 1, row(b.x, 2, inputs), row(b.y, 1, outputs)), "at",
                     ABELE_SCALAR(at));
    abele_graph_add_host_read(b.graph, "x", b.x);
    return checked_with(b.graph, abele_program_execute(b.set), "abele.check.ignore", ignored);
}

static void a_subscript_outside_a_vector(void **state)
{
    assert_clean(one_vertex(*state, "Pick", 6, 1, 5, ""));
    assert_finds(one_vertex(*state, "Pick", 6, 1, 6, ""), "1 fault\n", "out-of-bounds", LINE("pick"),
                 "Vertex Pick on tile 1 in compute set 'work' reads in[6]",
                 "but the field has 6 elements (x[2][0] to x[2][5])", ".size or ABELE_ROW_SIZE in C");
    assert_finds(one_vertex(*state, "Pick", 6, 1, 5000, ""), LINE("pick"), "in[5000]");
    assert_finds(one_vertex(*state, "Pick", 6, 1, -1, ""), LINE("pick"), "in[-1]", "the run stops");
    assert_clean(one_vertex(*state, "Pick", 6, 1, 6, "out-of-bounds"));
}

static void a_raw_pointer_outside_a_field_harms_nothing(void **state)
{
    const bench b = bench_with(*state);
    abele_vertex_set(add_vertex(b.graph, b.set, "Poke", 2, row(b.x, 0, 1), row(b.y, 1, 4)), "at",
                     ABELE_SCALAR(4));
    abele_graph_add_host_read(b.graph, "next", abele_tensor_index(abele_tensor_index(b.y, 1), 4));
    abele_engine *engine = checked(b.graph, abele_program_execute(b.set));
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, LINE("poke"), "writes out[4]", "y[1][3]");
    assert_holds(engine, "next", 0);
    abele_engine_destroy(engine);

    assert_finds(one_vertex(*state, "Poke", 1, 4, -3, ""), LINE("poke"), "writes out[-3]");
    assert_finds(one_vertex(*state, "Poke", 1, 4, 1 << 30, ""), LINE("poke"), "near none of its fields");
    assert_finds(one_vertex(*state, "Wild", 1, 1, 16, "out-of-bounds"), LINE("wild"), "writes address 0x10");
}

static abele_engine *pick_row(const char *codelets, int number, int at, bool is_ragged)
{
    const bench b = bench_with(codelets);
    abele_vertex *vertex = abele_graph_add_vertex(b.graph, b.set, "PickRow");
    abele_graph_map_vertex(b.graph, vertex, 1);
    for (size_t r = 0; r < 3; r++)
        abele_vertex_connect_row(vertex, "in", r, row(b.x, r, is_ragged && r == 1 ? 3 : 8));
    abele_vertex_connect(vertex, "out", row(b.y, 0, 1));
    abele_vertex_set(vertex, "row", ABELE_SCALAR(number));
    abele_vertex_set(vertex, "at", ABELE_SCALAR(at));
    return checked(b.graph, abele_program_execute(b.set));
}

static void the_end_of_a_row_and_a_row_number(void **state)
{
    assert_clean(pick_row(*state, 2, 7, false));
    assert_clean(pick_row(*state, 1, 2, true));
    assert_finds(pick_row(*state, 1, 8, false), LINE("pick row"),
                 "reads in[1][8], but the row has 8 elements (x[1][0] to x[1][7])");
    assert_finds(pick_row(*state, 1, -1, false), LINE("pick row"), "reads in[1][-1]");
    assert_finds(pick_row(*state, 1, 3, true), LINE("pick row"),
                 "reads in[1][3], but the row has 3 elements");
    assert_finds(pick_row(*state, 3, 0, false), LINE("pick row"), "row in[3], but the field has 3 rows");
    assert_finds(pick_row(*state, -1, 0, true), LINE("pick row"), "row in[-1]");
}

/* However far apart the checker puts the rows, some of these land in another. */
static void a_subscript_that_lands_in_another_row(void **state)
{
    for (int at = 9; at < 100; at += 7) {
        char expected[32];
        snprintf(expected, sizeof expected, "in[0][%d]", at);
        assert_finds(pick_row(*state, 0, at, false), LINE("pick row"), expected);
    }
}

static void block_moves_and_vector_types(void **state)
{
    assert_clean(one_vertex(*state, "Move", 5, 5, 5, ""));
    assert_finds(one_vertex(*state, "Move", 4, 5, 5, ""), LINE("move"), "reads in[4]");
    assert_finds(one_vertex(*state, "Move", 5, 3, 5, ""), LINE("move"), "writes out[3]");
    assert_finds(one_vertex(*state, "Move", 5, 5, -1, ""), LINE("move"), "reads in[5]");
    assert_clean(one_vertex(*state, "Clear", 1, 8, 0, ""));
    assert_finds(one_vertex(*state, "Clear", 1, 7, 0, ""), LINE("clear"), "writes out[7]");
    assert_clean(one_vertex(*state, "Wide", 7, 4, 3, ""));
    assert_finds(one_vertex(*state, "Wide", 7, 4, 4, ""), LINE("wide"), "reads in[7]");
}

static void halves(void **state)
{
    for (int at = 0; at < 2; at++) {
        const bench b = bench_with(*state);
        abele_vertex_set(add_vertex(b.graph, b.set, "Halves", 0,
                                    add_defined(b.graph, "h", ABELE_HALF, 0, ABELE_DIMS(3)),
                                    add_defined(b.graph, "g", ABELE_HALF, 0, ABELE_DIMS(3))),
                         "at", ABELE_SCALAR(at));
        abele_engine *engine = checked(b.graph, abele_program_execute(b.set));
        if (at)
            assert_finds(engine, LINE("halves"), "reads in[3]", "h[0] to h[2]");
        else
            assert_clean(engine);
    }
}

static void a_value_passed_to_a_function_that_is_not_inlined(void **state)
{
    assert_clean(one_vertex(*state, "Called", 7, 4, 3, ""));
    assert_finds(one_vertex(*state, "Called", 7, 4, 4, ""), LINE("called"), "reads in[7]");
}

static void what_the_c_library_writes(void **state)
{
    assert_clean(one_vertex(*state, "Library", 1, 5, 0, ""));
    assert_finds(one_vertex(*state, "Library", 1, 5, 5, ""), LINE("library"), "writes out[5]");
}

static void each_branch_keeps_its_line(void **state)
{
    assert_finds(one_vertex(*state, "Branch", 4, 4, 1, ""), LINE("branch"), "writes out[4]");
}

static void each_run_reports_its_own_faults(void **state)
{
    abele_engine *engine = one_vertex(*state, "Pick", 6, 1, -1, "");
    char once[300];
    snprintf(once, sizeof once, "%s:\n", LINE("pick"));
    for (int run = 0; run < 3; run++) {
        assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "1 fault\n", "in[-1]", once);
        assert_ok(run == 0 || abele_engine_reset(engine));
    }
    abele_engine_destroy(engine);
}

static void a_write_through_an_input(void **state)
{
    assert_finds(one_vertex(*state, "Scribble", 8, 0, 5, ""), "input-write", LINE("scribble"),
                 "writes in[5], which is x[2][5]", "InOut");
    assert_clean(one_vertex(*state, "Scribble", 8, 0, 5, "worker-race, input-write"));
}

static void an_allowed_write_through_an_input_lasts(void **state)
{
    abele_engine *engine = one_vertex(*state, "Scribble", 8, 0, 5, "input-write");
    float x[4][8] = {0};
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "x", x, sizeof x));
    assert_true(x[2][5] == 1);
    abele_engine_destroy(engine);
}

/* Eight vertices on four tiles read a variable that is defined but for the end of each row. */
static void memory_that_nothing_wrote_is_one_finding(void **state)
{
    const bench b = bench_with(*state);
    const abele_tensor *fresh =
        abele_graph_add_variable(b.graph, "fresh", ABELE_FLOAT, ABELE_DIMS(2, 4, 600));
    const abele_tensor *rows = abele_tensor_flatten_dims(fresh, 0, 2),
                       *out = add_defined(b.graph, "out", ABELE_FLOAT, 0, ABELE_DIMS(8, 600));
    abele_graph_map(b.graph, fresh, 0);
    abele_graph_set_initial(b.graph, abele_tensor_slice(fresh, 2, 0, 598), ABELE_SCALAR(1));
    for (size_t v = 8; v-- > 0;)
        add_vertex(b.graph, b.set, "Double", v % 4, abele_tensor_index(rows, v), abele_tensor_index(out, v));
    assert_finds(
        checked_with(b.graph, abele_program_repeat(3, abele_program_execute(b.set)), "abele.threads", "3"),
        "1 fault\n", "uninitialised", LINE("double"), "48 times", "Double on tile 3",
        "reads in[598], which is fresh[1][3][598], but nothing wrote its value",
        "Other elements of the field are defined");
}

static abele_engine *after_discarding(const char *codelets, const char *ignored)
{
    const bench b = bench_with(codelets);
    add_vertex(b.graph, b.set, "Double", 0, row(b.y, 3, 8), row(b.y, 0, 8));
    return checked_with(b.graph,
                        RIG_SEQUENCE(abele_program_write_undef(abele_tensor_slice(b.x, 1, 6, 7)),
                                     abele_program_copy(abele_tensor_reverse(b.x, 1), b.y),
                                     abele_program_execute(b.set)),
                        "abele.check.ignore", ignored);
}

static void a_discarded_value_after_a_copy(void **state)
{
    assert_finds(after_discarding(*state, ""), "discarded", LINE("double"), "in[1], which is y[3][1]",
                 "element of 'x' that WriteUndef discarded");
    assert_clean(after_discarding(*state, "discarded"));
}

/* The first vertex writes five of six elements. */
static abele_engine *after_skipping(const char *codelets, size_t read, const char *ignored)
{
    const bench b = bench_with(codelets);
    abele_compute_set *next = abele_graph_add_compute_set(b.graph, "next");
    add_vertex(b.graph, b.set, "Double", 0, row(b.x, 0, 5), row(b.y, 2, 6));
    add_vertex(b.graph, next, "Double", 3, row(b.y, 2, read), row(b.x, 0, read));
    return checked_with(b.graph, RIG_SEQUENCE(abele_program_execute(b.set), abele_program_execute(next)),
                        "abele.check.ignore", ignored);
}

static void reliance_on_an_output(void **state)
{
    assert_clean(after_skipping(*state, 5, ""));
    assert_finds(after_skipping(*state, 6, ""), "unwritten-output", LINE("double"),
                 "tile 3 in compute set 'next'", "in[5], which is y[2][5]",
                 "Output 'out' that a vertex Double in compute set 'work' did not write");
    assert_clean(after_skipping(*state, 6, "unwritten-output"));
    assert_finds(one_vertex(*state, "Accumulate", 4, 1, 0, ""), LINE("accumulate"),
                 "reads out[0], which is y[1][0], before writing it");
    assert_clean(one_vertex(*state, "Accumulate", 4, 1, 0, "unwritten-output"));
}

/* One vertex is given all of a row, and reads one element. Another is given its first six, and writes four.
 */
static abele_engine *racing_for(const char *codelets, int at, const char *ignored)
{
    const bench b = bench_with(codelets);
    abele_vertex_set(add_vertex(b.graph, b.set, "Pick", 0, row(b.y, 3, 8), row(b.y, 0, 1)), "at",
                     ABELE_SCALAR(at));
    add_vertex(b.graph, b.set, "Double", 2, row(b.x, 0, 4), row(b.y, 3, 6));
    return checked_with(b.graph, abele_program_execute(b.set), "abele.check.ignore", ignored);
}

static void a_race_between_vertices(void **state)
{
    assert_finds(racing_for(*state, 3, ""), "vertex-race", LINE("pick"), "Pick on tile 0",
                 "reads in[3], which is y[3][3]", "Double on tile 2 writes");
    assert_clean(racing_for(*state, 4, ""));
    assert_clean(racing_for(*state, 7, ""));
    assert_clean(racing_for(*state, 3, "vertex-race"));
}

/* So many vertices are given so much that they share one snapshot. Each writes one of the last elements. */
static abele_engine *crowd_racing_for(const char *codelets, int at)
{
    const bench b = bench_with(codelets);
    const abele_tensor *z = add_defined(b.graph, "z", ABELE_FLOAT, 0, ABELE_DIMS(10010));
    for (size_t v = 0; v < 10; v++)
        abele_vertex_set(add_vertex(b.graph, b.set, "Pick", v % 4, abele_tensor_slice(z, 0, v, 10010),
                                    abele_tensor_slice(z, 0, 10000 + v, 10001 + v)),
                         "at", ABELE_SCALAR(v == 2 ? at : 0));
    return checked_with(b.graph, abele_program_execute(b.set), "abele.check.ignore", "");
}

static void a_race_through_a_shared_snapshot(void **state)
{
    assert_finds(crowd_racing_for(*state, 10003), "vertex-race", "Pick on tile 2",
                 "reads in[10003], which is z[10005]", "Pick on tile 1 writes");
    assert_clean(crowd_racing_for(*state, 9997));
}

static void assert_has_variable(abele_engine *engine, const char *name)
{
    const abele_executable *executable = abele_engine_executable(engine);
    size_t found = 0;
    for (size_t v = 0; v < executable->variables.count; v++)
        found += strcmp(executable->variables.items[v].name, name) == 0;
    abele_engine_destroy(engine);
    assert_int_equal(found, 1);
}

static void a_snapshot_is_named_after_what_it_holds(void **state)
{
    assert_has_variable(racing_for(*state, 4, ""), "snapshot of Pick.in");
    assert_has_variable(crowd_racing_for(*state, 0), "snapshot of z");
}

static void a_vertex_may_update_its_own_input(void **state)
{
    for (size_t tile = 0; tile < 2; tile++) {
        const bench b = bench_with(*state);
        abele_graph_set_initial(b.graph, b.x, ABELE_SCALAR(1));
        add_vertex(b.graph, b.set, "Double", tile, row(b.x, 0, 3),
                   abele_tensor_slice(row(b.x, 0, 4), 0, 1, 4));
        abele_graph_add_host_read(b.graph, "x", row(b.x, 0, 4));
        abele_engine *engine = checked(b.graph, abele_program_execute(b.set));
        float x[4] = {0};
        assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "x", x, sizeof x));
        assert_true(x[3] == (tile == 1 ? 8 : 2)); /* in place, it sees its own writes */
        abele_engine_destroy(engine);
    }
}

static void a_race_between_workers(void **state)
{
    assert_clean(one_vertex(*state, "Share", 1, 7, 0, ""));
    assert_finds(one_vertex(*state, "Share", 1, 7, 1, ""), "worker-race", LINE("share"), "3 times",
                 "Worker 1 of vertex Share on tile 1",
                 "writes out[2], which is y[1][2], and so does worker 0");
    assert_clean(one_vertex(*state, "Share", 1, 7, 1, "worker-race"));
}

static void a_race_between_workers_for_state(void **state)
{
    assert_clean(one_vertex(*state, "Count", 1, 0, 1, ""));
    assert_finds(one_vertex(*state, "Count", 1, 0, 3, ""), "1 fault\n", "worker-race", LINE("count"),
                 "2 times", "Worker 1 of vertex Count", "writes row, and so does worker 0");
    assert_clean(one_vertex(*state, "Count", 1, 0, 3, "worker-race"));
}

static void a_worker_reads_what_another_writes(void **state)
{
    assert_clean(one_vertex(*state, "Peek", 1, 3, 2, ""));
    assert_finds(one_vertex(*state, "Peek", 1, 3, 4, ""), "1 fault\n", "worker-read", LINE("peek"),
                 "Worker 4", "reads out[2], which is y[1][2], and worker 2 writes it");
    assert_finds(one_vertex(*state, "Peek", 1, 3, 1, "worker-race"), "1 fault\n", "worker-read",
                 LINE("peeked"), "Worker 2", "writes out[2], which is y[1][2], and worker 1 reads it");
    assert_clean(one_vertex(*state, "Peek", 1, 3, 4, "worker-read"));
    assert_clean(one_vertex(*state, "Peek", 1, 3, 1, "worker-read"));
    assert_finds(one_vertex(*state, "Total", 1, 1, 0, ""), "1 fault\n", "worker-race", "5 times");
}

static abele_engine *dealing_halves(const char *codelets, int at, const char *ignored)
{
    const bench b = bench_with(codelets);
    abele_vertex_set(add_vertex(b.graph, b.set, "Deal", 0,
                                add_defined(b.graph, "h", ABELE_HALF, 0, ABELE_DIMS(15)),
                                add_defined(b.graph, "g", ABELE_HALF, 0, ABELE_DIMS(15))),
                     "at", ABELE_SCALAR(at));
    return checked_with(b.graph, abele_program_execute(b.set), "abele.check.ignore", ignored);
}

static void workers_store_to_parts_of_one_word(void **state)
{
    assert_clean(dealing_halves(*state, 2, ""));
    assert_finds(dealing_halves(*state, 1, ""), "1 fault\n", "subword-race", LINE("deal"), "7 times",
                 "Worker 1",
                 "writes out[1], which is g[1], and worker 0 writes another element of the same 4-byte word");
    assert_finds(dealing_halves(*state, 3, "worker-race"), "subword-race", "2 times", "writes out[3]");
    assert_clean(dealing_halves(*state, 1, "subword-race"));
}

static void workers_that_wait_for_each_other_are_checked_from_outside(void **state)
{
    for (size_t outputs = 5; outputs <= 6; outputs++) {
        const bench b = bench_with(*state);
        add_vertex(b.graph, b.set, "Relay", 1, row(b.x, 0, 1), row(b.y, 0, outputs));
        abele_engine *engine =
            checked_with(b.graph, abele_program_execute(b.set), "abele.threadedWorkers", "true");
        if (outputs == 5)
            assert_finds(engine, "Vertex Relay on tile 1", "writes out[5]");
        else
            assert_clean(engine);
    }
}

static abele_engine *dividing_by_zero(const char *codelets, const char *seeks)
{
    const bench b = bench_with(codelets);
    abele_compute_set *next = abele_graph_add_compute_set(b.graph, "next");
    abele_graph_set_initial(b.graph, row(b.x, 0, 5), ABELE_SCALAR(1));
    add_vertex(b.graph, b.set, "Invert", 0, row(b.x, 0, 8), row(b.y, 2, 8));
    add_vertex(b.graph, next, "Double", 0, row(b.y, 2, 8), row(b.y, 3, 8));
    return checked_with(b.graph, RIG_SEQUENCE(abele_program_execute(b.set), abele_program_execute(next)),
                        "abele.check.nonFinite", seeks);
}

static void the_first_infinity_on_request(void **state)
{
    assert_clean(dividing_by_zero(*state, "false"));
    assert_finds(dividing_by_zero(*state, "true"), "1 fault\n", "non-finite", LINE("invert"),
                 "writes infinity to out[5], which is y[2][5]");
}

static void locals_globals_state_and_random_numbers_are_no_fault(void **state)
{
    float results[2][4][8];
    for (int is_checked = 0; is_checked < 2; is_checked++) {
        const bench b = bench_with(*state);
        for (size_t tile = 0; tile < 4; tile++)
            abele_vertex_set(add_vertex(b.graph, b.set, "Busy", tile, row(b.x, 0, 0), row(b.y, tile, 8)),
                             "kept", (abele_values){ABELE_FLOAT, 2, (float[]){1, 2}});
        abele_graph_add_host_read(b.graph, "y", b.y);
        abele_engine *engine = checked_with(b.graph, abele_program_repeat(3, abele_program_execute(b.set)),
                                            "abele.mode", is_checked ? "check" : "fast");
        assert_ok(abele_engine_run(engine, 0) &&
                  abele_engine_read(engine, "y", results[is_checked], sizeof *results));
        abele_engine_destroy(engine);
    }
    assert_memory_equal(results[0], results[1], sizeof *results);
}

static void from_a_package_and_a_saved_executable(void **state)
{
    const scratch_path package = scratch_file("faults.gp");
    assert_ok(abele_codelets_build(package.text, 1, (const char *[]){*state}, 0, NULL));
    abele_engine *first = one_vertex(package.text, "Pick", 6, 1, 6, "");
    size_t size;
    void *file = abele_executable_encode(abele_engine_executable(first), &size);
    assert_finds(first, LINE("pick"), "reads in[6]");
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.mode", "check"}};
    assert_finds(abele_engine_create(abele_executable_decode(file, size, NULL), &settings), LINE("pick"),
                 "reads in[6]", "x[2][5]");
    abele_free(file);
}

#define IN_CXX(test)                                                                                         \
    {                                                                                                        \
#test " in C++", test, NULL, NULL, CODELETS("faults.cpp")                                            \
    }
#define IN_BOTH(test) {#test " in C", test, NULL, NULL, CODELETS("faults.c")}, IN_CXX(test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_BOTH(a_subscript_outside_a_vector),
        IN_BOTH(a_raw_pointer_outside_a_field_harms_nothing),
        IN_BOTH(the_end_of_a_row_and_a_row_number),
        IN_CXX(a_subscript_that_lands_in_another_row),
        IN_BOTH(block_moves_and_vector_types),
        IN_CXX(halves),
        IN_CXX(a_value_passed_to_a_function_that_is_not_inlined),
        IN_CXX(what_the_c_library_writes),
        IN_CXX(each_branch_keeps_its_line),
        IN_BOTH(each_run_reports_its_own_faults),
        IN_BOTH(a_write_through_an_input),
        IN_CXX(an_allowed_write_through_an_input_lasts),
        IN_BOTH(memory_that_nothing_wrote_is_one_finding),
        IN_BOTH(a_discarded_value_after_a_copy),
        IN_BOTH(reliance_on_an_output),
        IN_BOTH(a_race_between_vertices),
        IN_BOTH(a_race_through_a_shared_snapshot),
        IN_CXX(a_snapshot_is_named_after_what_it_holds),
        IN_BOTH(a_vertex_may_update_its_own_input),
        IN_CXX(a_race_between_workers),
        IN_CXX(a_race_between_workers_for_state),
        IN_CXX(a_worker_reads_what_another_writes),
        IN_CXX(workers_store_to_parts_of_one_word),
        IN_CXX(workers_that_wait_for_each_other_are_checked_from_outside),
        IN_BOTH(the_first_infinity_on_request),
        IN_CXX(locals_globals_state_and_random_numbers_are_no_fault),
        IN_BOTH(from_a_package_and_a_saved_executable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
