#include "support/rig.h"

#include <abele/binding.h>
#include <pthread.h>

static abele_engine *counter(size_t replicas)
{
    abele_graph *graph = rig_graph(replicas);
    const abele_tensor *count = rig_vector(graph, "count", ABELE_INT32, 2);
    assert_ok(abele_graph_set_initial(graph, count, ABELE_SCALAR(100)) &&
              abele_graph_add_host_read(graph, "only read", count));
    return rig_engine(graph, abele_program_named(rig_affine(count, 1, 1), "increment"), RIG_NOTHING);
}

static void data_lasts_until_a_reset(void **state)
{
    abele_engine *engine = counter(2);
    assert_holds(engine, "count", 100, 100, 100, 100);
    rig_write(engine, "count", 1, 2, 3, 4);
    assert_ok(abele_engine_run(engine, 0) && abele_engine_run(engine, 1) && abele_engine_run(engine, 0));
    assert_holds(engine, "count", 3, 4, 5, 6);
    assert_ok(abele_engine_reset(engine));
    assert_holds(engine, "count", 100, 100, 100, 100);
    abele_engine_destroy(engine);
}

static void mistakes_name_the_object_and_the_numbers(void **state)
{
    abele_engine *engine = counter(2);
    int32_t data[4] = {0};
    assert_fails(abele_engine_run(engine, 2), ABELE_ERROR_INDEX, "program 2", "has 2");
    assert_fails(abele_engine_read(engine, "cuont", data, 16), ABELE_ERROR_STREAM, "'cuont'",
                 "did you mean 'count'");
    assert_fails(abele_engine_write(engine, "only read", data, 16), ABELE_ERROR_STREAM, "no host write",
                 "name of a host read");
    assert_fails(abele_engine_read(engine, "count", data, 8), ABELE_ERROR_STREAM, "16 bytes", "2 replicas",
                 "has 8");
    assert_fails(abele_engine_read(engine, "count", NULL, 16), ABELE_ERROR_ARGUMENT, "'count'", "null");
    assert_fails(abele_engine_read(engine, NULL, data, 16), ABELE_ERROR_ARGUMENT, "null");
    assert_fails(abele_engine_connect_buffer(engine, "in", data, 16), ABELE_ERROR_STREAM, "no stream 'in'");
    assert_fails(abele_engine_run(NULL, 0), ABELE_ERROR_ARGUMENT, "engine is null");

    const abele_settings bad = {
        .struct_size = sizeof bad, .option_count = 1, .options = &(abele_option){"abele.specialise", "2"}};
    unsetenv("ABELE_SPECIALISE");
    assert_fails(abele_engine_create(abele_executable_retain(abele_engine_executable(engine)), &bad),
                 ABELE_ERROR_OPTION, "abele.specialise");
    assert_holds(engine, "count", 100, 100, 100, 100);
    abele_engine_destroy(engine);
}

static void an_executable_fits_only_its_own_size_of_device(void **state)
{
    abele_engine *engine = counter(2);
    const abele_executable *executable = abele_engine_executable(engine);
    abele_target *other = abele_target_create("ipu2", 1);
    assert_ok(abele_executable_fits(executable, abele_executable_target(executable)));
    assert_fails(abele_executable_fits(executable, other), ABELE_ERROR_TARGET, "2 x 4", "1 x 1472");
    abele_target_destroy(other);
    abele_engine_destroy(engine);
}

static void *count_up(void *executable)
{
    abele_engine *engine = abele_engine_create(executable, NULL);
    for (int i = 0; i < 1000; i++)
        abele_engine_run(engine, 0);
    return engine;
}

static void engines_of_one_executable_run_apart_on_two_threads(void **state)
{
    abele_engine *original = counter(1);
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_up,
                                        abele_executable_retain(abele_engine_executable(original))),
                         0);
    abele_engine_destroy(original);
    for (size_t i = 0; i < 2; i++) {
        void *engine;
        assert_int_equal(pthread_join(threads[i], &engine), 0);
        assert_holds(engine, "count", 1100, 1100);
        abele_engine_destroy(engine);
    }
}

static void squeeze_spaces(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++)
        if (from[0] != ' ' || from[1] != ' ')
            *to++ = *from;
    *to = '\0';
}

static void the_summary_counts_what_the_graph_holds(void **state)
{
    abele_graph *graph = rig_graph(2);
    const abele_tensor *large = rig_vector(graph, "large", ABELE_FLOAT, 200000),
                       *x = rig_vector(graph, "x", ABELE_INT32, 1);
    assert_ok(abele_graph_map(graph, abele_tensor_slice(large, 0, 0, 160000), 3));
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(rig_mark(x, 1), rig_mark(x, 2)));
    assert_ok(abele_engine_run(engine, 0) && abele_engine_run(engine, 0) && abele_engine_run(engine, 0));

    char *summary = abele_engine_summary(engine);
    squeeze_spaces(summary);
    const char *const lines[] = {"Target:\n",
                                 " Total Tiles: 8\n",
                                 " Memory Per-Tile: 624.0 kB\n",
                                 " Clock Speed (approx): 1,330.0 MHz\n",
                                 "\nGraph:\n",
                                 " Number of vertices: 2\n",
                                 " Number of edges: 2\n",
                                 "\nMemory Usage:\n",
                                 " Variables: 800,004 B\n",
                                 " Vertex Data (32 B):\n By Category:\n Internal vertex state: 16 B\n",
                                 " By Type:\n RigAffine (2 instances): 32 B\n",
                                 " Maximum (Excluding Gaps, tile 3): 643,868 B\n",
                                 " 1 tile(s) out of memory\n",
                                 "\nExecution:\n",
                                 " Programs executed: 3\n",
                                 " Total cycles: 864 (approx 0.6 microseconds)\n",
                                 " Tile average compute cycles (including idle threads): 216 (25.0%)\n",
                                 " Tile average compute cycles (excluding idle threads): 36 (4.2%)\n",
                                 " RigAffine (2 instances): * 48\n"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        if (!strstr(summary, lines[i]))
            fail_msg("no \"%s\" in\n%s", lines[i], summary);
    abele_free(summary);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_lasts_until_a_reset),
        cmocka_unit_test(mistakes_name_the_object_and_the_numbers),
        cmocka_unit_test(an_executable_fits_only_its_own_size_of_device),
        cmocka_unit_test(engines_of_one_executable_run_apart_on_two_threads),
        cmocka_unit_test(the_summary_counts_what_the_graph_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
