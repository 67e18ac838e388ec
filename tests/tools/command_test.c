/* The `abele` command, run as a user runs it, in the scratch directory. */
#include "support/commands.h"
#include "support/small_graph.h"

static const char program[] = BUILD_DIR "/bin/abele";
#define abele(...) command(program, __VA_ARGS__)

static void assert_array(const char *path, size_t rank, const size_t *shape, size_t count, const int *values)
{
    abele_npy array;
    assert_ok(abele_npy_load(path, &array));
    assert_int_equal(array.type, ABELE_INT32);
    assert_int_equal(array.rank, rank);
    assert_memory_equal(array.shape, shape, rank * sizeof *shape);
    assert_int_equal(array.count, count);
    assert_memory_equal(array.data, values, count * sizeof *values);
    abele_free(array.data);
    unlink(path);
}

static void save(const char *path, abele_graph *graph, size_t count, abele_program *const *programs)
{
    abele_executable *executable = abele_compile(graph, count, programs, NULL);
    assert_ok(abele_executable_save(executable, path));
    abele_executable_release(executable);
    abele_graph_release(graph);
}

/* Program 0 transposes "x" into "y". Program 1 streams three pairs from "in" to "out", reversed. */
static void save_shuffles(const char *path, size_t replicas)
{
    abele_target *target = abele_target_create("ipu2", replicas);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, 4);
    abele_graph *graph = abele_graph_create_replicated(target, replicas);
    abele_target_destroy(target);
    const abele_tensor *x = abele_graph_add_variable(graph, "x", ABELE_INT32, ABELE_DIMS(2, 3)),
                       *y = abele_graph_add_variable(graph, "y", ABELE_INT32, ABELE_DIMS(3, 2)),
                       *pair = abele_tensor_index(y, 0);
    assert_ok(abele_graph_map(graph, x, 0) && abele_graph_map(graph, y, 1) &&
              abele_graph_add_host_write(graph, "x", x) && abele_graph_add_host_read(graph, "y", y));
    abele_program *swap = abele_program_sequence(ABELE_PROGRAMS(
        abele_program_receive(abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_INT32, 2), pair),
        abele_program_send(abele_tensor_reverse(pair, 0),
                           abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32, 2))));
    save(path, graph,
         ABELE_PROGRAMS(abele_program_copy(abele_tensor_transpose(x), y), abele_program_repeat(3, swap)));
}

static const char odd_name[] = "\"</script>\x1b[2J\xff";

/* `words` go from tile 0 to tiles 2 and 3. */
static void save_multicast(const char *path, size_t words)
{
    abele_graph *graph = small_graph(6);
    const abele_tensor *from =
                           abele_graph_add_variable(graph, odd_name, ABELE_INT64, ABELE_DIMS(1, words / 2)),
                       *to = abele_graph_add_variable(graph, "to", ABELE_INT64, ABELE_DIMS(2, words / 2));
    assert_ok(abele_graph_map(graph, from, 0) && abele_graph_map(graph, abele_tensor_index(to, 0), 2) &&
              abele_graph_map(graph, abele_tensor_index(to, 1), 3) &&
              abele_graph_add_host_read(graph, "to", to));
    save(path, graph, ABELE_PROGRAMS(abele_program_copy(abele_tensor_broadcast(from, 0, 2), to)));
}

static int set_up(void **state)
{
    static const int numbers[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    assert_int_equal(chdir(scratch_file("").text), 0);
    save_shuffles("one.abele", 1);
    save_shuffles("two.abele", 2);
    save_multicast("cast.abele", 256);
    assert_ok(abele_npy_save("2x3 é=.npy", ABELE_INT32, ABELE_DIMS(2, 3), numbers) &&
              abele_npy_save("3x2.npy", ABELE_INT32, ABELE_DIMS(3, 2), numbers) &&
              abele_npy_save("12.npy", ABELE_INT32, ABELE_DIMS(12), numbers) &&
              abele_npy_save("5.npy", ABELE_INT32, ABELE_DIMS(5), numbers) &&
              abele_npy_save("4.npy", ABELE_INT32, ABELE_DIMS(4), numbers) &&
              abele_npy_save("double.npy", ABELE_DOUBLE, ABELE_DIMS(6), (double[]){1, 2, 3, 4, 5, 6}));
    return 0;
}

static void help_and_mistakes_have_their_exit_codes(void **state)
{
    assert_int_equal(abele("--version"), 0);
    assert_string_equal(out, "abele " ABELE_VERSION "\n");
    assert_int_equal(abele("--help"), 0);
    assert_holds(out, "inspect");
    assert_int_equal(abele("run", "--help"), 0);
    assert_holds(out, "-i, --input NAME=FILE");

    assert_refused(abele(NULL), 2, "usage");
    assert_refused(abele("inspekt"), 2, "no command 'inspekt'");
    assert_refused(abele("inspect"), 2, "needs FILE");
    assert_refused(abele("inspect", "one.abele", "two.abele"), 2, "'two.abele'");
    assert_refused(abele("inspect", "one.abele", "--yaml"), 2, "no option '--yaml'");
    assert_refused(abele("inspect", "one.abele", "-qz"), 2, "no option '-q'");
    assert_refused(abele("inspect", "one.abele", "--tile"), 2, "--tile needs a value");
    assert_refused(abele("inspect", "one.abele", "--tile", "-1"), 2, "not '-1'");
    assert_refused(abele("inspect", "one.abele", "--tile", "4"), 1, "tiles 0 to 3");
    assert_refused(abele("inspect", "absent.abele"), 1, "absent.abele");
    assert_refused(abele("run", "12.npy"), 1, "12.npy");
}

static void inspect_shows_memory_and_transfers(void **state)
{
    assert_int_equal(abele("inspect", "cast.abele", "--check"), 0);
    assert_holds(out, "'to': long long {2, 128}");
    assert_holds(out, "\"</script>?[2J?\n");
    assert_holds(out, "       0      128      256    64  0 at 0x");
    assert_holds(out, " 2-3 at 0x");
    assert_int_equal(abele("inspect", "cast.abele", "--tile", "5"), 0);
    assert_holds(out, "Tile 5:");
    assert_null(strstr(out, "Tile 0:"));
    assert_null(strstr(out, "receivers"));

    save_multicast("big.abele", 200000);
    assert_int_equal(abele("inspect", "big.abele"), 0);
    assert_int_equal(abele("inspect", "big.abele", "--check"), 3);
    assert_holds(out, "OVERFULL");
}

static json_t *find(json_t *list, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(list, i), key)), value) == 0)
            return json_array_get(list, i);
    fail_msg("no item has '%s' as its %s", value, key);
    return NULL;
}

static void in_json_a_transfer_goes_to_the_address_in_the_map(void **state)
{
    assert_int_equal(abele("inspect", "--json", "cast.abele"), 0);
    json_t *all = json_loads(out, JSON_REJECT_DUPLICATES, NULL), *tiles, *phases, *receivers;
    assert_int_equal(json_unpack(all, "{sos[{so}]}", "tiles", &tiles, "stages", "phases", &phases), 0);
    assert_int_equal(json_array_size(tiles), 6);
    find(json_object_get(json_array_get(tiles, 0), "allocations"), "name", "\"</script>\x1b[2J?");

    int source, width, start, cycles, words, tile, address;
    assert_int_equal(json_unpack(find(phases, "kind", "exchange"), "{s[{sisisisisiso}!]}", "transfers",
                                 "source", &source, "width", &width, "start", &start, "cycles", &cycles,
                                 "words", &words, "receivers", &receivers),
                     0);
    assert_memory_equal(((int[]){source, width, start, cycles, words}), ((int[]){0, 64, 0, 128, 256}),
                        5 * sizeof(int));
    assert_int_equal(json_unpack(receivers, "[{}{sisi}!]", "tile", &tile, "address", &address), 0);
    json_t *to = find(json_object_get(json_array_get(tiles, (size_t)tile), "allocations"), "name", "to");
    assert_int_equal(json_integer_value(json_object_get(to, "address")), address);
    json_decref(all);
}

/* The codelet leaves a file behind as soon as it is loaded. */
static void inspect_runs_none_of_the_files_code(void **state)
{
    abele_graph *graph = small_graph(2);
    assert_ok(abele_graph_add_codelet_text(
        graph, NULL, "mark.c",
        "#include <abele/vertex.h>\n#include <stdio.h>\n"
        "__attribute__((constructor)) static void mark(void) { fclose(fopen(\"loaded\", \"w\")); }\n"
        "typedef struct { ABELE_OUTPUT_SCALAR(int) out; } Seven;\n"
        "ABELE_VERTEX(Seven) { *self->out.data = 7; return true; }\n"));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "seven");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Seven");
    assert_ok(abele_vertex_connect(vertex, "out", abele_tensor_index(add_ramp(graph, "n", 1, 0, 0), 0)) &&
              abele_graph_map_vertex(graph, vertex, 1));
    save("mark.abele", graph, ABELE_PROGRAMS(abele_program_execute(set)));
    unlink("loaded");

    assert_int_equal(abele("inspect", "mark.abele"), 0);
    assert_holds(out, "compute set 'seven'");
    assert_int_equal(abele("report", "mark.abele", "-o", "-"), 0);
    assert_holds(out, "\"seven\"");
    assert_int_equal(access("loaded", F_OK), -1);
    assert_int_equal(abele("run", "mark.abele", "-o", "n=n.npy"), 0);
    assert_int_equal(access("loaded", F_OK), 0);
    assert_array("n.npy", ABELE_DIMS(1), INTS(7));
}

static void report_makes_one_page_of_an_executable_a_profile_or_its_folder(void **state)
{
    abele_profile *profile = abele_profile_load("cast.abele");
    assert_ok(abele_profile_save(profile, ABELE_PROFILE_JSON, "profile.json"));
    abele_profile_destroy(profile);

    assert_int_equal(abele("report", "cast.abele"), 0);
    assert_holds(out, "Wrote report.html");
    char *page = ab_file_read("report.html", &(size_t){0});
    assert_holds(page, "\\\"\\u003c/script>");
    assert_int_equal(abele("report", "profile.json", "-o", "-"), 0);
    assert_string_equal(out, page);
    assert_int_equal(abele("report", ".", "-o", "-"), 0);
    assert_string_equal(out, page);
    free(page);

    assert_refused(abele("report", "profile.json", "-o", "./profile.json"), 2, "would replace");
    assert_refused(abele("report", "12.npy", "-o", "none.html"), 1, "12.npy");
    assert_int_equal(access("none.html", F_OK), -1);
}

static void run_moves_tensors_and_streams_through_files(void **state)
{
    assert_int_equal(abele("run", "one.abele", "--input", "x=2x3 é=.npy", "--output=y=y.npy"), 0);
    assert_string_equal(err, "");
    assert_array("y.npy", ABELE_DIMS(3, 2), INTS(1, 4, 2, 5, 3, 6));

    assert_int_equal(abele("run", "one.abele", "-p0", "-p1", "-ix=double.npy", "-iin=3x2.npy", "-oy=y.npy",
                           "-oout=out.npy", "--convert"),
                     0);
    assert_array("y.npy", ABELE_DIMS(3, 2), INTS(5, 6, 2, 5, 3, 6));
    assert_array("out.npy", ABELE_DIMS(3, 2), INTS(2, 1, 4, 3, 6, 5));

    assert_int_equal(abele("run", "one.abele", "-p1", "-iin=12.npy"), 0);
    assert_holds(err, "took only 3 of the 6 transfers");
    assert_holds(err, "'out' was thrown away");
}

static void an_output_goes_through_a_symbolic_link(void **state)
{
    assert_int_equal(symlink(write_scratch_file("real.npy", "old").text, "link.npy"), 0);
    assert_int_equal(abele("run", "one.abele", "-oy=link.npy"), 0);
    assert_array("real.npy", ABELE_DIMS(3, 2), INTS(0, 0, 0, 0, 0, 0));
}

static void replicas_add_a_dimension(void **state)
{
    assert_int_equal(abele("run", "two.abele", "-ix=12.npy", "-oy=y.npy"), 0);
    assert_array("y.npy", ABELE_DIMS(2, 3, 2), INTS(1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12));
    assert_int_equal(abele("run", "two.abele", "-p1", "-iin=12.npy", "-oout=out.npy"), 0);
    assert_array("out.npy", ABELE_DIMS(3, 2, 2), INTS(2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11));
}

static void a_refused_run_says_why_and_writes_nothing(void **state)
{
    assert_refused(abele("run", "one.abele", "-iz=4.npy"), 2, "no input 'z'; it has 'x', 'in'");
    assert_refused(abele("run", "one.abele", "-i", "4.npy"), 2, "NAME=FILE");
    assert_refused(abele("run", "one.abele", "-ix=4.npy", "-ix=5.npy"), 2, "twice");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-oout=y.npy"), 2, "two outputs");
    assert_refused(abele("run", "one.abele", "-oy=one.abele"), 2, "replace the executable");
    assert_refused(abele("run", "one.abele", "-p2"), 2, "no program '2'");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-ix=3x2.npy"), 1,
                   "shape (3, 2), but host write 'x' needs (2, 3)");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-ix=5.npy"), 1, "shape (5,)");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-ix=double.npy"), 1, "--convert");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-oout=absent/out.npy"), 1, "absent/out.npy");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-p1"), 1, "--input in=FILE.npy");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-p1", "-iin=5.npy"), 1, "whole transfers of 2");
    assert_refused(abele("run", "one.abele", "-oy=y.npy", "-p1", "-iin=4.npy"), 1,
                   "than the 2 transfers in '4.npy'");
    assert_int_equal(access("y.npy", F_OK), -1);
}

static void diff_compares_two_files_as_text_or_json(void **state)
{
    static const char profile[] = SOURCE_DIR "/tests/fixtures/profile-1.json";
    assert_int_equal(abele("diff", profile, "one.abele"), 0);
    assert_holds(out, "Findings that have gone\n  These 5 copies need 5 exchanges");
    assert_int_equal(abele("diff", "--json", "one.abele", profile), 0);
    assert_holds(out, "\"after\": 132000");
    assert_refused(abele("diff", profile, "absent.json"), 1, "absent.json");
    assert_refused(abele("diff", profile), 2, "BEFORE AFTER");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_and_mistakes_have_their_exit_codes),
        cmocka_unit_test(inspect_shows_memory_and_transfers),
        cmocka_unit_test(in_json_a_transfer_goes_to_the_address_in_the_map),
        cmocka_unit_test(inspect_runs_none_of_the_files_code),
        cmocka_unit_test(report_makes_one_page_of_an_executable_a_profile_or_its_folder),
        cmocka_unit_test(run_moves_tensors_and_streams_through_files),
        cmocka_unit_test(an_output_goes_through_a_symbolic_link),
        cmocka_unit_test(diff_compares_two_files_as_text_or_json),
        cmocka_unit_test(replicas_add_a_dimension),
        cmocka_unit_test(a_refused_run_says_why_and_writes_nothing),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
