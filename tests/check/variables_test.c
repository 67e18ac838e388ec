/* Faults in a codelet's own variables, and code that the checker cannot see into. */
#include "check/planted.h"

#include <stdatomic.h>
#include <unistd.h>

#define SOURCE CODELETS("variables.cpp")
#define LINE(mark) line_of(SOURCE, mark).text

static abele_engine *one_vertex(const char *type, size_t outputs, int at, const char *ignored)
{
    abele_graph *graph = rig_graph(1);
    assert_ok(abele_graph_add_codelets(graph, "-w", ABELE_PATHS(SOURCE)));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "work");
    abele_vertex *vertex =
        add_vertex(graph, set, type, 1, add_defined(graph, "x", ABELE_FLOAT, 1, ABELE_DIMS(6)),
                   add_defined(graph, "y", ABELE_FLOAT, 1, ABELE_DIMS(outputs)));
    abele_vertex_set(vertex, "at", ABELE_SCALAR(at));
    return checked_with(graph, abele_program_execute(set), "abele.check.ignore", ignored);
}

static void a_local_is_read_before_it_is_set(void **state)
{
    assert_clean(one_vertex("Sums", 6, 1, ""));
    assert_finds(one_vertex("Sums", 6, 0, ""), "1 fault\n", "uninitialised", LINE("sum"),
                 "reads the local variable 'sum' before setting it");
    assert_clean(one_vertex("Sums", 6, 0, "uninitialised"));
    assert_clean(one_vertex("Tables", 2, 2, ""));
    assert_finds(one_vertex("Tables", 2, 3, ""), LINE("element"), "'table'");
    assert_clean(one_vertex("Innocent", 1, 0xfb, ""));
}

static void workers_race_on_a_static(void **state)
{
    assert_clean(one_vertex("Scratch", 6, 2, ""));
    assert_finds(one_vertex("Scratch", 6, 0, ""), "1 fault\n", "worker-race", LINE("scratch"),
                 "Worker 1 of vertex Scratch", "writes the variable 'scratch', and worker 0 also writes it");
    assert_clean(one_vertex("Scratch", 6, 0, "worker-race"));
    assert_clean(one_vertex("Totals", 6, 6, ""));
    assert_finds(one_vertex("Totals", 6, 0, ""), "1 fault\n", "worker-read", LINE("share"),
                 "reads the variable 'total'");
    assert_finds(one_vertex("Totals", 6, 5, ""), LINE("total"), "and worker 0 reads it");
}

static void each_store_is_seen_at_its_own_size(void **state)
{
    assert_clean(one_vertex("Parts", 2, 1, ""));
    assert_finds(one_vertex("Parts", 2, 2, ""), "1 fault\n", LINE("lane"), "writes out[2]");
    assert_finds(one_vertex("Parts", 2, 0, ""), "1 fault\n", LINE("triple"), "writes out[2]");
}

static void workers_that_wait_need_no_option(void **state)
{
    assert_clean(one_vertex("Meets", 6, 0, ""));
    assert_finds(one_vertex("Meets", 5, 0, ""), "writes out[5]");
}

static void a_kept_pointer_still_leads_to_its_tensor(void **state)
{
    abele_graph *graph = rig_graph(1);
    assert_ok(abele_graph_add_codelets(graph, "-w", ABELE_PATHS(SOURCE)));
    const abele_tensor *x = add_defined(graph, "x", ABELE_FLOAT, 1, ABELE_DIMS(2)),
                       *y = add_defined(graph, "y", ABELE_FLOAT, 1, ABELE_DIMS(2)),
                       *z = add_defined(graph, "z", ABELE_FLOAT, 1, ABELE_DIMS(1));
    abele_graph_set_initial(graph, x, ABELE_SCALAR(7));
    abele_graph_add_host_read(graph, "z", z);
    abele_compute_set *first = abele_graph_add_compute_set(graph, "first"),
                      *second = abele_graph_add_compute_set(graph, "second");
    add_vertex(graph, first, "Keeps", 1, x, z);
    add_vertex(graph, second, "Follows", 1, y, z);
    abele_engine *engine =
        checked(graph, RIG_SEQUENCE(abele_program_execute(first), abele_program_execute(second)));
    assert_ok(abele_engine_run(engine, 0));
    float result = 0;
    assert_ok(abele_engine_read(engine, "z", &result, sizeof result));
    assert_true(result == 7);
    abele_engine_destroy(engine);
}

typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_OUTPUT_VECTOR(float) out;
} Lingers;

static atomic_int running, overlaps;

ABELE_VERTEX(Lingers)
{
    overlaps += running++;
    usleep(5000);
    running--;
    return true;
}

static void registered_functions_run_one_at_a_time(void **state)
{
    assert_ok(ABELE_REGISTER(Lingers, ABELE_FIELD(Lingers, in), ABELE_FIELD(Lingers, out)));
    abele_graph *graph = rig_graph(1);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "work");
    for (size_t i = 0; i < 8; i++)
        add_vertex(graph, set, "Lingers", i % 2,
                   add_defined(graph, "x", ABELE_FLOAT, i % 2, ABELE_DIMS(2000)),
                   add_defined(graph, "y", ABELE_FLOAT, i % 2, ABELE_DIMS(1)));
    assert_clean(checked_with(graph, abele_program_execute(set), "abele.threads", "2"));
    assert_int_equal(overlaps, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_local_is_read_before_it_is_set),
        cmocka_unit_test(workers_race_on_a_static),
        cmocka_unit_test(each_store_is_seen_at_its_own_size),
        cmocka_unit_test(workers_that_wait_need_no_option),
        cmocka_unit_test(a_kept_pointer_still_leads_to_its_tensor),
        cmocka_unit_test(registered_functions_run_one_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
