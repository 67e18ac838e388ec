/* Plans stay small whatever the size of a view, and keep a vertex apart from itself. */
#include "support/small_graph.h"

#include "host/backend.h"
#include "host/host.h"
#include "runtime/flow.h"

#include <time.h>

typedef struct planned {
    abele_executable *executable;
    ab_host_io *io;
    ab_backend *backend;
    ab_flow *flow;
    ab_access *read; /* of the first host read */
} planned;

/* Takes over the graph and the program. A NULL `tuning` is the real one. */
static planned plan(abele_graph *graph, abele_program *program, const ab_tuning *tuning)
{
    planned self = {.executable = abele_compile(graph, 1, &program, NULL)};
    abele_graph_release(graph);
    assert_ok(self.executable);
    self.io = ab_host_io_create(self.executable, true);
    self.backend = ab_host_create_tuned(self.executable, &(ab_backend_options){.threads = 3}, tuning, NULL);
    assert_ok(self.backend);
    self.flow = ab_flow_create(self.executable, self.backend, self.io);
    self.read = self.backend->plan_access(self.backend, &self.executable->host_reads.items->view);
    assert_ok(self.flow && self.backend->prepare(self.backend) && self.backend->reset(self.backend));
    return self;
}

static void discard(planned *self)
{
    ab_flow_destroy(self->flow);
    self->backend->destroy(self->backend);
    ab_host_io_destroy(self->io);
    abele_executable_release(self->executable);
}

static size_t plan_bytes(const planned *self)
{
    return ((const ab_host *)self->backend)->arena.total;
}

typedef struct {
    ABELE_INOUT_ROWS(int) rows;
} Number;

/* Adds 1, 2, 3... to the elements, or nothing if a row is not aligned. */
ABELE_VERTEX(Number)
{
    int next = 1;
    for (unsigned y = 0; y < self->rows.size; y++)
        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->rows, y); x++)
            ABELE_ROW(self->rows, y)[x] += (uintptr_t)ABELE_ROW(self->rows, y) % 16 ? 0 : next++;
    return true;
}

static void padded_rows_cost_nothing_per_element(void **state)
{
    enum { SIDE = 501, COUNT = SIDE * SIDE };
    abele_field field = ABELE_FIELD(Number, rows);
    field.alignment = 16;
    assert_ok(abele_vertex_type_register(&(abele_vertex_type){
        sizeof(abele_vertex_type), "Number", 0, sizeof(Number), 1, &field, abele_compute_Number, false}));
    for (int is_ragged = 0; is_ragged < 2; is_ragged++) {
        abele_graph *graph = small_graph(1);
        const abele_tensor *columns = abele_tensor_transpose(
            abele_tensor_reshape(add_ramp(graph, "x", COUNT, 3, 0), ABELE_DIMS(SIDE, SIDE)));
        abele_compute_set *set = abele_graph_add_compute_set(graph, "number");
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Number");
        const size_t cuts[] = {0, 7, 7, 1000, 100001, COUNT, COUNT};
        for (size_t row = 0; is_ragged && row + 1 < AB_COUNT_OF(cuts); row++)
            assert_ok(abele_vertex_connect_row(
                vertex, "rows", row,
                abele_tensor_slice(abele_tensor_flatten(columns), 0, cuts[row], cuts[row + 1])));
        assert_ok(is_ragged || abele_vertex_connect(vertex, "rows", columns));

        planned self = plan(graph, abele_program_execute(set), NULL);
        assert_in_range(plan_bytes(&self), 1, 64 << 10);
        assert_ok(ab_flow_run(self.flow, 0));
        int *x = AB_NEW(int, COUNT);
        self.backend->read(self.backend, NULL, self.read, 0, x);
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(x[i], 3 * i + 1 + i % SIDE * SIDE + i / SIDE);
        free(x);
        discard(&self);
    }
}

static void a_view_larger_than_memory_has_a_small_plan(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *one = abele_graph_add_variable(graph, "one", ABELE_INT32, ABELE_DIMS(1));
    assert_ok(abele_graph_map(graph, one, 0) &&
              abele_graph_add_host_read(graph, "many", abele_tensor_broadcast(one, 0, (size_t)1 << 44)));
    planned self = plan(graph, abele_program_sequence(0, NULL), NULL);
    assert_in_range(plan_bytes(&self), 1, 4 << 20);
    discard(&self);
}

typedef struct {
    ABELE_INPUT_SCALAR(int) in;
    int is_running;
} Watch;

static atomic_int meetings;

/* It writes no tensor, and dawdles to give another thread time to enter it too. */
ABELE_VERTEX(Watch)
{
    meetings += __atomic_exchange_n(&self->is_running, 1, __ATOMIC_SEQ_CST);
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    __atomic_store_n(&self->is_running, 0, __ATOMIC_SEQ_CST);
    return true;
}

static void a_vertex_that_writes_nothing_never_meets_itself(void **state)
{
    assert_ok(ABELE_REGISTER(Watch, ABELE_FIELD(Watch, in), ABELE_STATE_FIELD(Watch, is_running)));
    abele_graph *graph = small_graph(1);
    const abele_tensor *x = add_ramp(graph, "x", 1, 0, 0);
    abele_compute_set *watch = abele_graph_add_compute_set(graph, "watch");
    assert_ok(abele_vertex_connect(abele_graph_add_vertex(graph, watch, "Watch"), "in", x));
    abele_program *twice =
        abele_program_sequence(ABELE_PROGRAMS(abele_program_execute(watch), abele_program_execute(watch)));
    const ab_tuning eager = {.private_cache = 64, .shared_cache = 2048, .largest_move = 64, .task_ns = 0.01};
    planned self = plan(graph, abele_program_repeat(20, twice), &eager);
    assert_ok(ab_flow_run(self.flow, 0));
    assert_int_equal(meetings, 0);
    discard(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padded_rows_cost_nothing_per_element),
        cmocka_unit_test(a_view_larger_than_memory_has_a_small_plan),
        cmocka_unit_test(a_vertex_that_writes_nothing_never_meets_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
