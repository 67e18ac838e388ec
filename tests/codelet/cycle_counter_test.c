/* The cycle counter that vertices read is the one that cycle stamps read. */
#include "codelet/rig.h"

enum { WAIT = 5000 };

/* clang-format off */
static const char codelet[] = "#include <abele/vertex.h>\n" CODE(
    typedef struct { ABELE_OUTPUT_VECTOR(unsigned) now; unsigned wait; } Read;
    ABELE_VERTEX(Read) {
        const unsigned start = __builtin_ipu_get_scount_l();
        do
            self->now.data[0] = __builtin_ipu_get_scount_l();
        while (self->now.data[0] - start < self->wait);
        self->now.data[1] = __builtin_ipu_get_scount_u();
        return true;
    });
/* clang-format on */

static abele_program *reading(abele_graph *graph, const abele_tensor *now, unsigned wait)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "read");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Read");
    abele_vertex_connect(vertex, "now", now);
    abele_vertex_set(vertex, "wait", ABELE_SCALAR(wait));
    abele_graph_map_vertex(graph, vertex, 1);
    return abele_program_execute(set);
}

static void readings_lie_between_stamps(void **state)
{
    setenv("ABELE_MODE", *state, 1);
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "counter.c", codelet));
    const abele_tensor *all = abele_graph_add_variable(graph, "times", ABELE_UINT32, ABELE_DIMS(4, 2));
    abele_graph_map(graph, all, 1);
    abele_graph_add_host_read(graph, "times", all);
    abele_program *program = abele_program_sequence(ABELE_PROGRAMS(
        abele_program_cycle_stamp(abele_tensor_index(all, 0)),
        reading(graph, abele_tensor_index(all, 1), WAIT), reading(graph, abele_tensor_index(all, 2), 0),
        abele_program_cycle_stamp(abele_tensor_index(all, 3))));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &program, NULL), NULL);
    abele_graph_release(graph);

    uint64_t times[4] = {0};
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "times", times, sizeof times));
    assert_in_range(times[1], times[0] + WAIT, times[2]);
    assert_in_range(times[2], times[1], times[3]);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(readings_lie_between_stamps, "fast"),
        cmocka_unit_test_prestate(readings_lie_between_stamps, "model"),
        cmocka_unit_test_prestate(readings_lie_between_stamps, "check"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
