/* What the host back end promises about vertices with effects, about failures, and about running. */
#include "support/host_rig.h"
#include "support/rig.h"

#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { TILES = 4, WORKERS = 6 };

static const char codelets[] =
    "#include <poplar/Vertex.hpp>\n"
    "#include <sched.h>\n"
    "#include <stdio.h>\n"
    "using namespace poplar;\n"
    "// Each worker waits for the one after it, so no order of running them one by one would end.\n"
    "struct Relay : MultiVertex {\n"
    "    InOut<Vector<int>> turn;\n"
    "    Output<Vector<int>> order;\n"
    "    void compute(unsigned worker) {\n"
    "        const int mine = int(numWorkers() - 1 - worker);\n"
    "        while (__atomic_load_n(&turn[0], __ATOMIC_ACQUIRE) != mine) sched_yield();\n"
    "        order[mine] = int(worker);\n"
    "        __atomic_store_n(&turn[0], worker ? mine + 1 : 0, __ATOMIC_RELEASE);\n"
    "    }\n"
    "};\n"
    "struct Say : Vertex {\n"
    "    int number;\n"
    "    void compute() { fprintf(stderr, \"%d \", number); }\n"
    "};\n"
    "static int total = 100;\n"
    "struct Total : Vertex {\n"
    "    Input<int> step;\n"
    "    Output<int> out;\n"
    "    void compute() { *out = total += *step; }\n"
    "};\n"
    "struct Draw : Vertex {\n"
    "    Output<int> out;\n"
    "    void compute() { *out = int(__builtin_ipu_urand32()); }\n"
    "};\n"
    "struct Positive : Vertex {\n"
    "    InOut<int> x;\n"
    "    bool compute() { return --*x > 0; }\n"
    "};\n";

static abele_graph *graph_with_codelets(size_t replicas)
{
    abele_graph *graph = rig_graph(replicas);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "effects.cpp", codelets));
    return graph;
}

static abele_vertex *add_vertex(abele_graph *graph, abele_compute_set *set, const char *type, size_t tile)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    assert_ok(abele_graph_map_vertex(graph, vertex, tile));
    return vertex;
}

/* Takes over the graph and the program. `flag` is an option to turn on, or NULL. */
static abele_engine *load(abele_graph *graph, abele_program *program, const char *threads, const char *flag)
{
    const abele_option options[] = {{"abele.threads", threads}, {"abele.mode", "fast"}, {flag, "true"}};
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = flag ? 3 : 2, .options = options};
    return rig_engine_with(graph, &settings, 1, &program);
}

static void threaded_workers_may_wait_for_each_other(void **state)
{
    for (int run = 0; run < 2; run++) {
        abele_graph *graph = graph_with_codelets(1);
        const abele_tensor *turns = rig_vector(graph, "turns", ABELE_INT32, 2);
        const abele_tensor *order = rig_vector(graph, "order", ABELE_INT32, 2 * WORKERS);
        abele_compute_set *set = abele_graph_add_compute_set(graph, "relay");
        for (size_t v = 0; v < 2; v++) {
            /* The orders interleave, so they are gathered and scattered around the whole team. */
            abele_vertex *vertex = add_vertex(graph, set, "Relay", v);
            const abele_tensor *own =
                abele_tensor_subsample(abele_tensor_slice(order, 0, v, 2 * WORKERS), 0, 2);
            assert_ok(abele_vertex_connect(vertex, "turn", abele_tensor_slice(turns, 0, v, v + 1)) &&
                      abele_vertex_connect(vertex, "order", own));
        }
        abele_engine *engine = load(graph, abele_program_repeat(3, abele_program_execute(set)),
                                    run ? "7" : "1", "abele.threadedWorkers");
        assert_ok(abele_engine_run(engine, 0));
        assert_holds(engine, "order", 5, 5, 4, 4, 3, 3, 2, 2, 1, 1, 0, 0);
        abele_engine_destroy(engine);
    }
}

static void vertices_print_in_program_order(void **state)
{
    enum { SETS = 2, VERTICES = 40, REPEATS = 3 };
    abele_graph *graph = graph_with_codelets(1);
    abele_program *body = RIG_NOTHING;
    for (int s = 0; s < SETS; s++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, "say");
        for (int v = 0; v < VERTICES; v++)
            assert_ok(abele_vertex_set(add_vertex(graph, set, "Say", (size_t)(3 * v + 1) % TILES), "number",
                                       ABELE_SCALAR(s * VERTICES + v)));
        body = abele_program_append(body, abele_program_execute(set));
    }
    abele_engine *engine = load(graph, abele_program_repeat(REPEATS, body), "7", NULL);
    rig_capture_stderr();
    const bool ran = abele_engine_run(engine, 0);
    const char *printed = rig_captured_stderr();
    assert_ok(ran);

    ab_text text;
    FILE *out = ab_text_open(&text);
    for (int i = 0; i < REPEATS * SETS * VERTICES; i++)
        fprintf(out, "%d ", i % (SETS * VERTICES));
    char *expected = ab_text_close(&text);
    assert_string_equal(printed, expected);
    free(expected);
    abele_engine_destroy(engine);
}

static void each_tile_of_each_replica_has_its_own_globals(void **state)
{
    const char *const threads[] = {"1", "3", "7"};
    for (size_t t = 0; t < AB_COUNT_OF(threads); t++) {
        abele_graph *graph = graph_with_codelets(2);
        const abele_tensor *steps = rig_vector(graph, "steps", ABELE_INT32, 5);
        const abele_tensor *totals = rig_vector(graph, "totals", ABELE_INT32, 5);
        abele_compute_set *set = abele_graph_add_compute_set(graph, "total");
        for (size_t v = 0; v < 5; v++) { /* the first and the last share a tile */
            abele_vertex *vertex = add_vertex(graph, set, "Total", v % TILES);
            assert_ok(abele_vertex_connect(vertex, "step", abele_tensor_index(steps, v)) &&
                      abele_vertex_connect(vertex, "out", abele_tensor_index(totals, v)));
        }
        abele_engine *engine = load(graph, abele_program_execute(set), threads[t], NULL);
        for (int life = 0; life < 2; life++) {
            rig_write(engine, "steps", 1, 2, 3, 4, 5, 10, 20, 30, 40, 50);
            assert_ok(abele_engine_run(engine, 0));
            assert_holds(engine, "totals", 101, 102, 103, 104, 106, 110, 120, 130, 140, 160);
            assert_ok(abele_engine_run(engine, 0));
            assert_holds(engine, "totals", 107, 104, 106, 108, 112, 170, 140, 160, 180, 220);
            assert_ok(abele_engine_reset(engine));
        }
        abele_engine_destroy(engine);
    }
}

static void random_numbers_do_not_depend_on_the_threads(void **state)
{
    enum { DRAWS = 64 };
    int32_t drawn[3][DRAWS]; /* on one thread, on seven, and on seven after a reset */
    for (size_t t = 0; t < 2; t++) {
        abele_graph *graph = graph_with_codelets(1);
        const abele_tensor *out = rig_vector(graph, "out", ABELE_INT32, DRAWS);
        abele_compute_set *set = abele_graph_add_compute_set(graph, "draw");
        for (size_t v = 0; v < DRAWS; v++)
            assert_ok(abele_vertex_connect(add_vertex(graph, set, "Draw", v % TILES), "out",
                                           abele_tensor_index(out, v)));
        abele_engine *engine =
            load(graph, abele_program_repeat(20, abele_program_execute(set)), t ? "7" : "1", NULL);
        for (size_t life = 0; life <= t; life++)
            assert_ok(abele_engine_run(engine, 0) &&
                      abele_engine_read(engine, "out", drawn[t + life], sizeof *drawn) &&
                      abele_engine_reset(engine));
        abele_engine_destroy(engine);
    }
    assert_memory_equal(drawn[0], drawn[1], sizeof *drawn);
    assert_memory_equal(drawn[0], drawn[2], sizeof *drawn);
    for (size_t i = 0; i < DRAWS; i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(drawn[0][i], drawn[0][j]);
}

/* Five times, counts each of four numbers down and then marks that it has. */
static abele_engine *load_countdown(const char *flag)
{
    abele_graph *graph = graph_with_codelets(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, TILES);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "count down");
    for (size_t v = 0; v < TILES; v++)
        assert_ok(abele_vertex_connect(add_vertex(graph, set, "Positive", v), "x", abele_tensor_index(x, v)));
    abele_program *mark = rig_mark(rig_vector(graph, "marks", ABELE_INT32, 1), 1);
    abele_engine *engine =
        load(graph, abele_program_repeat(5, RIG_SEQUENCE(abele_program_execute(set), mark)), "7", flag);
    rig_write(engine, "x", 20, 20, 3, 20);
    return engine;
}

static void returning_false_gives_one_warning(void **state)
{
    abele_engine *engine = load_countdown(NULL);
    rig_capture_stderr();
    bool ran = true;
    for (int run = 0; run < 2; run++)
        ran &= abele_engine_run(engine, 0);
    const char *warning = strstr(rig_captured_stderr(), "Positive returned false");
    assert_ok(ran);
    assert_true(warning && !strstr(warning + 1, "Positive"));
    assert_holds(engine, "x", 10, 10, -7, 10);
    abele_engine_destroy(engine);
}

static void returning_false_may_end_the_run_after_its_set(void **state)
{
    abele_engine *engine = load_countdown("abele.falseIsError");
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "Positive", "returned false");
    assert_holds(engine, "x", 17, 17, 0, 17);
    assert_holds(engine, "marks", 11);
    rig_write(engine, "x", 9, 9, 9, 9);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", 4, 4, 4, 4);
    abele_engine_destroy(engine);
}

/* ---- A kernel that fails on any thread but the caller's ---- */

static pthread_t caller;
static atomic_bool workers_fail, a_worker_has_come;

static bool plan_picky(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->chunks[0] = call->operands->count;
    return true;
}

static bool run_picky(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    if (workers_fail && !pthread_equal(pthread_self(), caller)) {
        a_worker_has_come = true;
        abele_error_raise(ABELE_ERROR_INDEX, "chunk %zu is on a worker", chunk);
        return false;
    }
    while (workers_fail && !a_worker_has_come)
        sched_yield();
    ((int32_t *)call->operands->data)[chunk] = (int32_t)chunk;
    return true;
}

static void a_failure_on_a_worker_reaches_the_caller(void **state)
{
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "picky", 0, .plan = plan_picky, .run = run_picky}));
    abele_graph *graph = rig_graph(1);
    const abele_operand out = {rig_vector(graph, "out", ABELE_INT32, 6), ABELE_OPERAND_WRITE};
    abele_program *mark = rig_mark(rig_vector(graph, "marks", ABELE_INT32, 1), 1);
    abele_engine *engine =
        load(graph, RIG_SEQUENCE(abele_program_kernel("picky", 1, &out, NULL, 0), mark), "3", NULL);
    caller = pthread_self();
    workers_fail = true;
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_INDEX, "is on a worker");
    assert_holds(engine, "marks", 0);

    workers_fail = false;
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "out", 0, 1, 2, 3, 4, 5);
    assert_holds(engine, "marks", 1);
    abele_engine_destroy(engine);
}

static bool plan_refusal(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->spaces[0] = (abele_space){1, {call->operands->count}, .operations = 1};
    plan->never_fails = true; /* as one that runs out of memory would have said */
    return plan->is_pointwise = true;
}

static bool run_refusal(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    abele_error_raise(ABELE_ERROR_INDEX, "it always fails");
    return false;
}

static void a_fused_loop_runs_no_more_vertices_once_a_kernel_has_failed(void **state)
{
    enum { COUNT = 1 << 16, PART = COUNT / 16, REPEATS = 1000 };
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "refusal", 0, .plan = plan_refusal, .run_box = run_refusal}));
    abele_graph *graph = rig_graph(1);
    const abele_tensor *turns = rig_vector(graph, "turns", ABELE_INT32, COUNT);
    const abele_operand checked = {turns, ABELE_OPERAND_UPDATE};
    abele_program *body = abele_program_kernel("refusal", 1, &checked, NULL, 0);
    for (size_t at = 0; at < COUNT; at += 2 * PART)
        body = abele_program_append(body, rig_affine(abele_tensor_slice(turns, 0, at, at + 2 * PART), 1, 1));
    ab_tuning tuning = ab_tuning_for(2);
    tuning.search_share = 0;
    tuning.fuse_above_ns = 0;
    tuning.private_cache = tuning.shared_cache = tuning.largest_job = PART * sizeof(int32_t);
    host_rig rig = host_rig_create(compile_program(graph, abele_program_repeat(REPEATS, body)),
                                   (ab_backend_options){.threads = 2}, &tuning);
    assert_true(rig.host->choices->jobs_in_task_graphs > 0);
    assert_fails(ab_flow_run(rig.flow, 0), ABELE_ERROR_INDEX, "it always fails");
    int32_t *found = host_rig_read(&rig, 0);
    for (size_t i = 0; i < COUNT; i++)
        assert_in_range(found[i], 0, REPEATS / 4);
    free(found);
    host_rig_destroy(&rig);
}

/* ---- Counting allocations ---- */

static atomic_size_t allocations;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
void __sanitizer_malloc_hook(const volatile void *memory, size_t size);
void __sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
    allocations += pthread_equal(pthread_self(), caller) != 0; /* a sanitizer allocates as a worker starts */
}
#else
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size), *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    allocations++;
    return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    allocations++;
    return __libc_memalign(alignment, size);
}
#endif

static void settled_runs_allocate_nothing(void **state)
{
    enum { COUNT = 1 << 16, PART = COUNT / 16 };
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "picky", 0, .plan = plan_picky, .run = run_picky}));
    abele_graph *graph = rig_graph(2);
    const abele_tensor *a = rig_vector(graph, "a", ABELE_INT32, COUNT);
    const abele_tensor *b = rig_vector(graph, "b", ABELE_INT32, COUNT);
    const abele_tensor *few = rig_vector(graph, "few", ABELE_INT32, 4);
    abele_program *body = abele_program_copy(abele_tensor_reverse(a, 0), b);
    for (size_t at = 0; at < COUNT; at += PART) /* reversed fields are gathered */
        body = abele_program_append(
            body, rig_affine(abele_tensor_reverse(abele_tensor_slice(b, 0, at, at + PART), 0), 1, 1));
    body = abele_program_append(body, abele_program_copy(b, a));
    const abele_operand staged = {abele_tensor_reverse(few, 0), ABELE_OPERAND_WRITE};
    const abele_stream *stream = abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32, 4);
    abele_program *program = RIG_SEQUENCE(
        abele_program_kernel("picky", 1, &staged, NULL, 0),
        abele_program_if(abele_tensor_index(few, 0), abele_program_repeat(10, body), RIG_NOTHING),
        abele_program_send(abele_tensor_slice(a, 0, 0, 4), stream));

    caller = pthread_self();
    const size_t at_first = allocations;
    abele_engine *engine = load(graph, program, "3", NULL);
    int32_t sent[2][4] = {0};
    assert_ok(abele_engine_connect_buffer(engine, "out", sent, sizeof sent));
    assert_ok(abele_engine_run(engine, 0));
    assert_true(allocations > at_first && sent[0][0] == 10 && sent[1][3] == 10);

    /* Only the runs that plan a rival schedule allocate, and there are few of those. */
    size_t quiet_runs = 0;
    for (int run = 0; run < 400 && quiet_runs < 10; run++) {
        const size_t before = allocations;
        const bool ran = abele_engine_run(engine, 0);
        quiet_runs = allocations == before ? quiet_runs + 1 : 0;
        assert_ok(ran);
    }
    assert_int_equal(quiet_runs, 10);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threaded_workers_may_wait_for_each_other),
        cmocka_unit_test(vertices_print_in_program_order),
        cmocka_unit_test(each_tile_of_each_replica_has_its_own_globals),
        cmocka_unit_test(random_numbers_do_not_depend_on_the_threads),
        cmocka_unit_test(returning_false_gives_one_warning),
        cmocka_unit_test(returning_false_may_end_the_run_after_its_set),
        cmocka_unit_test(a_failure_on_a_worker_reaches_the_caller),
        cmocka_unit_test(a_fused_loop_runs_no_more_vertices_once_a_kernel_has_failed),
        cmocka_unit_test(settled_runs_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
