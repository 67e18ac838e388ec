/* Engines that come and go leave nothing behind. */
#include "faults/rig.h"

#include <errno.h>
#include <malloc.h>

typedef struct holdings {
    size_t heap_bytes, mapped_bytes, mappings, threads, descriptors;
} holdings;

static holdings take_stock(void)
{
    holdings held = {0};
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    char line[4400], *end;
    while (fgets(line, sizeof line, maps)) {
        const size_t begin = strtoull(line, &end, 16);
        held.mappings++;
        held.mapped_bytes += strstr(line, "[heap]") ? 0 : strtoull(end + 1, NULL, 16) - begin;
    }
    fclose(maps);
    /* A thread is listed for a moment after it has been joined. */
    for (int tries = 0; (held.threads = count_files("/proc/self/task")) > 1 && tries < 1000; tries++)
        usleep(1000);
    held.descriptors = count_files("/proc/self/fd");
    held.heap_bytes = mallinfo2().uordblks;
    return held;
}

/* The first turns fill the C library's caches. Those vary, but by less than a byte or so for each of 10,000
 * turns. The sanitizer holds on to memory, and looks for leaks itself. */
static void expect_no_growth(void (*turn)(size_t number, void *context), void *context, size_t turns)
{
    for (size_t i = 0; i < turns / 20 + 1; i++)
        turn(i, context);
    const holdings before = take_stock();
    for (size_t i = 0; i < turns; i++)
        turn(i, context);
    const holdings after = take_stock();
    assert_int_equal(after.threads, 1);
    assert_int_equal(after.descriptors, before.descriptors);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    if (IS_SANITIZED)
        return;
    assert_in_range(after.mappings, 0, before.mappings);
    assert_in_range(after.mapped_bytes, 0, before.mapped_bytes);
    assert_in_range(after.heap_bytes, 0, before.heap_bytes + 32768);
}

/* One engine in ten is for one of the modes in turn. */
static void make_and_destroy(size_t number, void *executable)
{
    const abele_option options[] = {
        {"abele.mode", all_modes[number % 10 ? 0 : number / 10 % AB_COUNT_OF(all_modes)]},
        {"abele.threads", "2"}};
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = AB_COUNT_OF(options), .options = options};
    abele_engine *engine = abele_engine_create(abele_executable_retain(executable), &settings);
    assert_int_equal(run_for_result(engine), 1);
    abele_engine_destroy(engine);
}

enum { ENGINES = IS_SANITIZED ? 500 : 10000 };

static void engines_with_registered_vertices(void **state)
{
    abele_graph *graph = small_graph(2);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "set");
    add_one(graph, set, add_ramp(graph, "in", 1, 0, 0), add_ramp(graph, "out", 1, 0, 1), 1);
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL);
    abele_graph_release(graph);
    expect_no_growth(make_and_destroy, executable, ENGINES);
    abele_executable_release(executable);
}

/* Globals make each thread load a copy of the code. */
static void engines_with_compiled_codelets(void **state)
{
    abele_executable *executable =
        compile_vertex("v.c", "#include <abele/vertex.h>\n"
                              "typedef struct { ABELE_OUTPUT_SCALAR(int) out; } V;\n"
                              "static int runs;\n"
                              "ABELE_VERTEX(V) { *self->out.data = ++runs; return true; }\n");
    expect_no_growth(make_and_destroy, executable, ENGINES);
    abele_executable_release(executable);
}

static void compile_well_and_badly(size_t number, void *unused)
{
    expect_working_codelet(1);
    assert_fails(compile_vertex("v.c", "#error on purpose\n"), ABELE_ERROR_CODELET, "on purpose");
}

static void compilations(void **state)
{
    expect_no_growth(compile_well_and_badly, NULL, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(engines_with_registered_vertices),
        cmocka_unit_test(engines_with_compiled_codelets),
        cmocka_unit_test(compilations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
