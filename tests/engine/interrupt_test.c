/* Each program here would run for centuries, so a test ends only if the interruption is honoured. */
#include "support/rig.h"

#include <signal.h>
#include <sys/time.h>

#define FOR_AGES ((uint64_t)1 << 60)

static abele_engine *_Atomic victim;

static void interrupt_victim(int signal_number)
{
    abele_engine_interrupt(victim); /* NOLINT(bugprone-signal-handler): it is made for this */
}

/* The signal comes again and again, since the first may come before the run. */
static void assert_interrupted(abele_engine *engine, size_t program)
{
    victim = engine;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_victim, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 30000}, {0, 30000}}, NULL);
    assert_fails(abele_engine_run(engine, program), ABELE_ERROR_RUNTIME, "interrupted");
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    victim = NULL;
}

static void every_kind_of_loop_stops_in_every_mode_and_the_engine_goes_on(void **state)
{
    const char *const modes[] = {"fast", "model", "check"};
    for (size_t m = 0; m < sizeof modes / sizeof *modes; m++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 2),
                           *go = rig_vector(graph, "go", ABELE_INT32, 1);
        abele_program *branch = abele_program_if(go, rig_affine(x, 3, 1), RIG_NOTHING);
        const abele_settings settings = {sizeof settings, 1, &(abele_option){"abele.mode", modes[m]}, NULL,
                                         NULL};
        abele_engine *engine = rig_engine_with(
            graph, &settings,
            ABELE_PROGRAMS(rig_mark(x, 7), abele_program_repeat(FOR_AGES, rig_affine(x, 3, 1)),
                           abele_program_repeat(FOR_AGES, branch),
                           abele_program_while(RIG_NOTHING, go, true, RIG_NOTHING)));
        rig_write(engine, "go", 1);
        for (size_t program = 1; program < 4; program++) {
            rig_write(engine, "x", 0, 0);
            assert_interrupted(engine, program);
            rig_write(engine, "x", 1, 2);
            assert_ok(abele_engine_run(engine, 0));
            assert_holds(engine, "x", 17, 27);
        }
        abele_engine_destroy(engine);
    }
}

static void an_interruption_between_runs_does_nothing(void **state)
{
    abele_graph *graph = rig_graph(1);
    abele_engine *engine = rig_engine(graph, rig_mark(rig_vector(graph, "x", ABELE_INT32, 1), 7));
    abele_engine_interrupt(engine);
    abele_engine_interrupt(NULL);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", 7);
    abele_engine_destroy(engine);
}

/* The optimiser has the two arrays exchange their memory, and with it their ends. */
static void what_a_loop_does_not_write_outlasts_an_interruption(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *old = rig_vector(graph, "old", ABELE_INT32, 6),
                       *inner = abele_tensor_slice(rig_vector(graph, "new", ABELE_INT32, 6), 0, 1, 5);
    abele_program *sweep =
        abele_op_assign(inner, ABELE_APPLY(MAX, ABELE_TENSOR(abele_tensor_slice(old, 0, 0, 4)),
                                           ABELE_TENSOR(abele_tensor_slice(old, 0, 2, 6))));
    abele_engine *engine = rig_engine(
        graph, abele_program_repeat(
                   FOR_AGES,
                   abele_program_append(sweep, abele_program_copy(inner, abele_tensor_slice(old, 0, 1, 5)))));
    rig_write(engine, "old", 1, 9, 9, 9, 9, 2);
    rig_write(engine, "new", 3, 9, 9, 9, 9, 4);
    assert_interrupted(engine, 0);
    assert_holds(engine, "old", 1, 9, 9, 9, 9, 2);
    assert_holds(engine, "new", 3, 9, 9, 9, 9, 4);
    abele_engine_destroy(engine);
}

enum { ROWS = 128, COLUMNS = 2048 };

static abele_program *add_one(const abele_grid *from, const abele_grid *to, abele_graph *graph)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "add");
    for (size_t b = 0; b < abele_grid_block_count(from); b++) {
        const abele_grid_block block = abele_grid_block_at(to, b);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "AboveAndOne");
        abele_vertex_connect(vertex, "in", abele_grid_block_at(from, b).with_halo);
        abele_vertex_connect(vertex, "out", block.interior);
        abele_graph_map_vertex(graph, vertex, block.tile);
    }
    return abele_program_append(abele_grid_exchange(from), abele_program_execute(set));
}

typedef struct {
    ABELE_INPUT_ROWS(uint32_t) in;
    ABELE_OUTPUT_ROWS(uint32_t) out;
} AboveAndOne;

ABELE_VERTEX(AboveAndOne)
{
    for (unsigned y = 0; y < self->out.size; y++)
        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->out, y); x++)
            ABELE_ROW(self->out, y)[x] = ABELE_ROW(self->in, y)[x + 1] + 1;
    return true;
}

/* It is large enough for several iterations to be run at once, as a graph of tasks. */
static void a_tiled_loop_stops_and_the_engine_goes_on(void **state)
{
    assert_ok(ABELE_REGISTER(AboveAndOne, ABELE_FIELD(AboveAndOne, in), ABELE_FIELD(AboveAndOne, out)));
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    const abele_grid_layout layout = {2, {ROWS, COLUMNS}, 1, .periodic = {true}, .blocks = {32, 1}};
    abele_grid *even = abele_grid_create(graph, "even", ABELE_UINT32, layout),
               *odd = abele_grid_create(graph, "odd", ABELE_UINT32, layout);
    abele_graph_add_host_write(graph, "cells", abele_grid_cells(even));
    abele_graph_add_host_read(graph, "cells", abele_grid_cells(even));
    abele_program *two = RIG_SEQUENCE(add_one(even, odd, graph), add_one(odd, even, graph));
    abele_program *few = abele_program_repeat(3, abele_program_retain(two));
    abele_grid_destroy(even);
    abele_grid_destroy(odd);
    abele_target_destroy(target);
    const abele_settings settings = {sizeof settings, 1, &(abele_option){"abele.threads", "2"}, NULL, NULL};
    abele_engine *engine =
        rig_engine_with(graph, &settings, ABELE_PROGRAMS(few, abele_program_repeat(FOR_AGES, two)));
    assert_interrupted(engine, 1);
    assert_interrupted(engine, 1);

    static uint32_t cells[ROWS][COLUMNS];
    for (uint32_t y = 0; y < ROWS; y++)
        for (uint32_t x = 0; x < COLUMNS; x++)
            cells[y][x] = 100 * y;
    assert_ok(abele_engine_write(engine, "cells", cells, sizeof cells) && abele_engine_run(engine, 0) &&
              abele_engine_read(engine, "cells", cells, sizeof cells));
    for (uint32_t y = 0; y < ROWS; y++)
        for (uint32_t x = 0; x < COLUMNS; x++)
            assert_int_equal(cells[y][x], 100 * ((y + ROWS - 6) % ROWS) + 6);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_loop_stops_in_every_mode_and_the_engine_goes_on),
        cmocka_unit_test(what_a_loop_does_not_write_outlasts_an_interruption),
        cmocka_unit_test(an_interruption_between_runs_does_nothing),
        cmocka_unit_test(a_tiled_loop_stops_and_the_engine_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
