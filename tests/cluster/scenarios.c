/* usage: cluster_scenarios SCENARIO
 * Ordinary programs, and some that go wrong, for launch.sh to run with and without `abele launch`. */
#include "ring.h"

#include <abele/instances.h>
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *scenario;
static int rank;

static bool is(const char *name)
{
    return strcmp(scenario, name) == 0;
}

/* With a host on every rank, it is this one that goes wrong. */
static bool is_odd(const char *name)
{
    return is(name) && rank == 1;
}

/* ---- Host code that must behave as it does in one process ---- */

typedef struct feeder {
    abele_engine *engine;
    uint32_t calls;
} feeder;

/* It uses its own engine, and another. */
static bool give(void *context, void *data)
{
    feeder *self = context;
    for (uint32_t i = 0; i < TILES; i++)
        ((uint32_t *)data)[i] = i + ++self->calls + 1000 * (uint32_t)rank;
    printf("in a callback, sums %u and %u\n", sum_of(self->engine), run_plainly(2, 2, PLAIN));
    if (is("callback-exits"))
        exit(7);
    return !is_odd("callback-fails");
}

static bool take(void *unused, void *data)
{
    return printf("streamed %u\n", ((uint32_t *)data)[TILES - 1]) > 0;
}

static bool add_rank(void *unused, size_t input_count, const void *const *inputs, size_t output_count,
                     void *const *outputs)
{
    for (size_t i = 0; i < TILES; i++)
        ((uint32_t *)*outputs)[i] = ((const uint32_t *)*inputs)[TILES - 1 - i] + (uint32_t)rank;
    return true;
}

/* Each host offers other data by every route. */
static void use_host_io(void)
{
    const ring made = ring_of(1, 5, PLAIN);
    abele_graph *graph = made.graph;
    const abele_host_argument argument = {ABELE_UINT32, TILES};
    const abele_remote_buffer *buffer = abele_graph_add_remote_buffer(graph, "rows", ABELE_UINT32, TILES, 4);
    const abele_tensor *seconds = abele_tensor_flatten(abele_tensor_slice(made.cells, 1, 4, 5)),
                       *last = abele_graph_add_constant(graph, "last", ABELE_UINT32, ABELE_DIMS(1),
                                                        ABELE_SCALAR(3));
    abele_graph_map(graph, last, TILES - 1);
    abele_program *steps = abele_program_sequence(ABELE_PROGRAMS(
        abele_program_load_rows(buffer, last, seconds), abele_program_retain(made.turn),
        abele_program_receive(abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_UINT32, TILES),
                              seconds),
        made.turn,
        abele_program_call_host(abele_graph_add_host_function(graph, "add", 1, &argument, 1, &argument), 1,
                                &made.firsts, 1, &seconds),
        abele_program_store_rows(seconds, buffer, last), abele_program_print("printed", made.firsts, NULL),
        abele_program_send(seconds,
                           abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_UINT32, TILES))));
    abele_engine *engine = engine_of(made, abele_program_repeat(2, steps));

    uint32_t row[TILES] = {7, 8, (uint32_t)rank};
    abele_engine_connect_callback(engine, "in", 0,
                                  (abele_stream_callback){.fetch = give, .context = &(feeder){engine, 0}});
    abele_engine_connect_callback(engine, "out", 0, (abele_stream_callback){.fetch = take});
    abele_engine_connect_function(engine, "add", 0, (abele_host_callback){.call = add_rank});
    check(abele_engine_write(engine, "firsts", row, sizeof row) &&
          abele_engine_write_row(engine, "rows", 0, 3, row, sizeof row) && abele_engine_run(engine, 0) &&
          abele_engine_read_row(engine, "rows", 0, 3, row, sizeof row));
    printf("stored %u, sum %u\n", row[1], sum_of(engine));
    check(abele_engine_reset(engine) && abele_engine_read_row(engine, "rows", 0, 3, row, sizeof row));
    printf("after a reset %u, sum %u\n", row[1], sum_of(engine));
    abele_engine_destroy(engine);
}

__attribute__((constructor)) static void log_beginning(void)
{
    FILE *log = getenv("LOGS_BEGINNING") ? fopen("log", "a") : NULL;
    if (log && (fputs("begun\n", log) < 0 || fclose(log) != 0))
        abort();
}

/* The input chooses the graph, and the result is added to a file. */
static void use_input_and_files(void)
{
    size_t length = 1;
    for (int character; (character = getchar()) != EOF;)
        length = 1 + (length * 7 + (size_t)character) % 101;
    FILE *log = fopen("log", "a");
    check(log && fprintf(log, "read %zu, sum %u\n", length, run_plainly(1, length, PLAIN)) > 0 &&
          fclose(log) == 0);
}

/* The count decides how often the hosts run, so they would part ways if they did not all see the same. */
static void steer_by_cycles(void)
{
    const ring made = ring_of(1, 5, PLAIN);
    const abele_tensor *cycles = abele_tensor_slice(abele_tensor_index(made.cells, TILES - 1), 0, 0, 2);
    abele_engine *engine = engine_of(made, abele_program_count_cycles(made.turn, cycles));
    for (uint32_t runs = 0; runs < 40; runs += 1 + sum_of(engine) % 7)
        check(abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
}

static void print_failure(abele_engine *engine)
{
    abele_error error = {0};
    check(!abele_engine_run(engine, 0) && abele_error_take(&error));
    printf("caught %d '%s'\n", error.code, error.message);
}

/* An error is the program's to handle, and another engine is none the worse for it. */
static void survive_an_abort(void)
{
    abele_engine *other = plain_engine(2, 3, PLAIN);
    const ring made = ring_of(1, 5, PLAIN);
    abele_engine *engine =
        engine_of(made, abele_program_append(made.turn, abele_program_abort("no", 1, &made.firsts)));
    for (int run = 0; run < 2; run++) {
        print_failure(engine);
        check(abele_engine_run(other, 0));
        printf("other sum %u\n", sum_of(other));
    }
    abele_engine_destroy(engine);
    abele_engine_destroy(other);
}

typedef abele_program *doubler(const abele_tensor *numbers);

static doubler *open_plugin(void)
{
    void *plugin = dlopen(PLUGIN, RTLD_NOW);
    doubler *double_all = plugin ? (doubler *)dlsym(plugin, "double_all") : NULL;
    if (!double_all)
        exit(EXIT_FAILURE);
    return double_all;
}

/* The kernel fails on the last rank, in loops with exchanges, of which one is all but endless. An error that
 * is waiting changes no plan. */
static void use_a_plugin(void)
{
    doubler *double_all = open_plugin();
    const ring made = ring_of(1, 5, PLAIN);
    const abele_tensor *seconds = abele_tensor_flatten(abele_tensor_slice(made.cells, 1, 1, 2));
    abele_program *one_way = abele_program_append(
        double_all(made.firsts), abele_program_copy(abele_tensor_slice(made.firsts, 0, 0, TILES - 1),
                                                    abele_tensor_slice(seconds, 0, 1, TILES)));
    abele_program *turns = abele_program_repeat(4, abele_program_append(double_all(made.firsts), made.turn));
    abele_program *loops[] = {abele_program_repeat(UINT32_MAX, abele_program_retain(one_way)),
                              abele_program_append(abele_program_repeat(600, one_way), turns)};
    abele_executable *executable = abele_compile(made.graph, 2, loops, NULL);
    abele_graph_release(made.graph);
    abele_error_raise(ABELE_ERROR_FILE, "unrelated");
    abele_engine *engine = abele_engine_create(executable, NULL);
    check(abele_error_take(NULL) == ABELE_ERROR_FILE && engine);

    check(abele_engine_write(engine, "firsts", (uint32_t[TILES]){[TILES - 1] = 13}, ABELE_UNKNOWN_SIZE));
    print_failure(engine);
    check(abele_engine_reset(engine) && abele_engine_run(engine, 1));
    printf("doubled sum %u\n", sum_of(engine));
    abele_engine_destroy(engine);
}

static void *run_several(void *sum)
{
    for (size_t length = 2; length < 6; length++)
        *(uint32_t *)sum += run_plainly(1 + *(uint32_t *)sum % 2, length, PLAIN);
    return NULL;
}

static void use_threads(void)
{
    uint32_t sums[] = {0, 1, 2};
    pthread_t threads[3];
    for (size_t t = 0; t < 3; t++)
        check(pthread_create(&threads[t], NULL, run_several, &sums[t]) == 0);
    for (size_t t = 0; t < 3; t++)
        check(pthread_join(threads[t], NULL) == 0 && printf("thread's sum %u\n", sums[t]) > 0);
}

/* A child is no part of the job. */
static void use_a_child(void)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0)
        _exit(run_plainly(1, 2, PLAIN) == 0 || getenv("ABELE_LAUNCH_LIBRARY"));
    int status;
    check(waitpid(child, &status, 0) == child && status == 0);
}

static bool plan_scaling(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->is_pointwise = true;
    plan->chunks[0] = 1;
    return true;
}

static bool scale(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    for (size_t i = 0; i < call->operands->count; i++)
        ((uint32_t *)call->operands->data)[i] *= *multiplier;
    return true;
}

static void scale_by_global(void)
{
    abele_kernel_register(&(abele_kernel){sizeof(abele_kernel), "scale", .plan = plan_scaling, .run = scale});
    const ring made = ring_of(1, 5, PLAIN);
    const abele_operand last = {abele_tensor_index(made.cells, TILES - 1), ABELE_OPERAND_UPDATE};
    abele_engine *engine =
        engine_of(made, abele_program_append(made.turn, abele_program_kernel("scale", 1, &last, NULL, 0)));
    check(abele_engine_run(engine, 0) && printf("scaled sum %u\n", sum_of(engine)) > 0);
    abele_engine_destroy(engine);
}

/* The address is the kernel's parameter, or else the host writes it to an operand. */
static void scale_by_address(bool is_parameter)
{
    const ring made = ring_of(1, 5, PLAIN);
    const abele_tensor *address =
        abele_graph_add_variable(made.graph, "address", ABELE_UINT64, ABELE_DIMS(1));
    abele_graph_map(made.graph, address, TILES - 1);
    abele_graph_add_host_write(made.graph, "address", address);
    const abele_operand operands[] = {{made.firsts, ABELE_OPERAND_UPDATE}, {address, ABELE_OPERAND_READ}};
    abele_program *steps = open_plugin()(made.firsts);
    abele_program_add(&steps, abele_program_kernel("double", is_parameter ? 1 : 2, operands, &multiplier,
                                                   is_parameter ? sizeof multiplier : 0));
    abele_engine *engine = engine_of(made, abele_program_append(steps, made.turn));
    check(abele_engine_write(engine, "address", &multiplier, sizeof multiplier) &&
          abele_engine_run(engine, 0));
    printf("pointed sum %u\n", sum_of(engine));
    abele_engine_destroy(engine);
}

/* Registered code sees what the host sets, wherever that is and even between runs, and the host sees what
 * vertices in order set. */
static void use_globals(void)
{
    uint32_t on_stack = 6,
             *on_heap = malloc(sizeof *on_heap), *const places[] = {multiplier, &on_stack, on_heap};
    for (size_t replicas = 1; replicas <= 2; replicas++) {
        abele_engine *engine = plain_engine(replicas, 5, READS_GLOBAL);
        for (uint32_t p = 0; p < 3; p++) {
            multiplier = places[p];
            *multiplier = 5 + p;
            check(abele_engine_run(engine, 0) && printf("multiplied sum %u\n", sum_of(engine)) > 0);
        }
        abele_engine_destroy(engine);
    }
    for (uint32_t p = 0; p < 3; p++) {
        multiplier = places[p];
        printf("sums %u and %u\n", run_plainly(1, 5, KEEPS_ADDRESS), run_plainly(1 + p % 2, 5, KEEPS_HALVES));
        scale_by_address(p > 0);
    }
    printf("drawn sum %u\n", run_plainly(1, 5, DRAWS));
    multiplier = places[0];
    free(on_heap);
    thread_multiplier = 7;
    setenv("RING_IS_FAST", "1", true);
    printf("sums %u and %u\n", run_plainly(1, 5, READS_THREAD_LOCAL), run_plainly(1, 5, READS_ENVIRONMENT));
    scale_by_global();
    for (size_t replicas = 1; replicas <= 2; replicas++) {
        const uint32_t sum = run_plainly(replicas, 5, COUNTS);
        printf("counted %u, sum %u\n", turns_counted, sum);
    }
}

static void use_engines(void)
{
    use_host_io();
    steer_by_cycles();
    survive_an_abort();
    use_a_plugin();
}

static void use_mpi(void)
{
    const uint32_t own = run_plainly(1, 5, PLAIN);
    int is_started, ranks;
    MPI_Initialized(&is_started);
    check(!is_started && MPI_Init(NULL, NULL) == MPI_SUCCESS);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (is_odd("exits-within-mpi"))
        exit(7);
    uint32_t total;
    MPI_Allreduce(&own, &total, 1, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    check(total == (uint32_t)ranks * run_plainly(1, 5, PLAIN));
    printf("rank %d agrees\n", rank);
}

/* Until launch.sh makes the file. */
static void await_leave(void)
{
    while (access("go-on", F_OK) != 0)
        usleep(10000);
}

static void *join_late(void *unused)
{
    await_leave();
    check(abele_instances_wait("second"));
    return NULL;
}

/* The two ranks wait in different calls, until a thread of rank 0 makes its first. */
static void use_a_late_thread(void)
{
    pthread_t thread;
    const bool has_thread = rank == 0 && pthread_create(&thread, NULL, join_late, NULL) == 0;
    check((has_thread || abele_instances_wait("second")) && abele_instances_wait("first"));
    check(!has_thread || pthread_join(thread, NULL) == 0);
}

/* ---- Ways to go wrong ---- */

/* Whether or not the run has begun by then, the outcome is the same. */
static void *exit_soon(void *unused)
{
    usleep(200000);
    exit(7);
}

static void say_process(void)
{
    printf("running as %d\n", getpid());
    fflush(stdout);
}

static void run_for_ever(void)
{
    const ring made = ring_of(1, 5, PLAIN);
    abele_engine *engine = engine_of(made, abele_program_repeat(UINT32_MAX, made.turn));
    pthread_t thread;
    check(!is("exits-in-a-run") || pthread_create(&thread, NULL, exit_soon, NULL) == 0);
    say_process();
    check(abele_engine_run(engine, 0));
}

static void run_twice(void)
{
    if (is_odd("exits-early"))
        exit(EXIT_SUCCESS);
    const quirk how = is("killed")          ? IS_KILLED
                      : is("crashes")       ? CRASHES
                      : is("returns-false") ? RETURNS_FALSE
                                            : PLAIN;
    abele_engine *engine = plain_engine(1, is_odd("other-graph") ? 6 : 5, how);
    check(abele_engine_run(engine, 0));
    if (is("vanishes"))
        _exit(EXIT_SUCCESS);
    if (is("idles")) {
        say_process();
        await_leave();
    }
    if (is("late-thread"))
        use_a_late_thread();
    if (is_odd("lone-collective"))
        check(abele_instances_wait(""));
    if (is("other-collective"))
        check(abele_instances_wait(rank ? "one" : "another"));
    for (int late = 0; is("latecomers") && late < 12; late++) {
        if (rank == late % 3) /* for long enough that notices go round; no delay may end the job */
            usleep(late ? 200000 : 2000000);
        check(abele_instances_wait(""));
    }
    if (is_odd("other-call"))
        sum_of(engine);
    check(abele_engine_run(engine, 0));
    printf("sum %u\n", sum_of(engine));
    abele_engine_destroy(engine);
}

int main(int argc, char **argv)
{
    const char *given_rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = given_rank ? (int)strtol(given_rank, NULL, 10) : 0;
    scenario = argc > 1 ? argv[1] : "";
    if (is("ordinary")) {
        use_input_and_files();
        use_engines();
        use_threads();
        use_a_child();
        for (size_t replicas = 1; replicas <= IPUS; replicas *= 2)
            printf("loud sum %u\n", run_plainly(replicas, 5, PRINTS));
        printf("false sum %u\n", run_plainly(4, 5, RETURNS_FALSE));
    } else if (is("engines") || is("callback-exits") || is("callback-fails")) {
        use_engines();
    } else if (is("mpi") || is("exits-within-mpi")) {
        use_mpi();
    } else if (is("for-ever") || is("exits-in-a-run")) {
        run_for_ever();
    } else if (is("globals")) {
        use_globals();
    } else if (is("large")) {
        printf("sum %u\n", run_plainly(1, (size_t)16 << 20, PLAIN));
    } else {
        run_twice();
    }
    return EXIT_SUCCESS;
}
