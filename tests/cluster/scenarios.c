/* usage: cluster_scenarios SCENARIO
 * Ordinary programs, and some that go wrong on one rank, for launch.sh to run with and without `abele
 * launch`. */
#include <abele/abele.h>
#include <abele/vertex.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { IPUS = 4, TILES = 2 * IPUS, ODD_RANK = 2 };

static const char *scenario;
static int rank;

static bool is(const char *name)
{
    return strcmp(scenario, name) == 0;
}

static bool is_odd(const char *name)
{
    return is(name) && rank == ODD_RANK;
}

static void check(bool succeeded)
{
    if (abele_error_report() || !succeeded)
        exit(EXIT_FAILURE);
}

/* ---- A ring of tiles. In each step a tile's row takes in the last cell of the row before it. ---- */

typedef struct {
    ABELE_INPUT_SCALAR(uint32_t) left;
    ABELE_INOUT_VECTOR(uint32_t) row;
    uint32_t tile;
} Turn;

ABELE_VERTEX(Turn)
{
    for (uint32_t i = 0; i < self->row.size; i++)
        self->row.data[i] = self->row.data[i] * 3 + *self->left.data + i;
    if (is("vertices-print"))
        printf("tile %u has %u\n", self->tile, self->row.data[0]);
    if (is_odd("killed"))
        raise(SIGKILL);
    if (is_odd("crashes"))
        raise(SIGSEGV);
    return !is("returns-false") || self->tile != TILES - 1;
}

typedef struct ring {
    abele_graph *graph;
    const abele_tensor *cells, *firsts; /* the first cell of each row, which the host reads and writes */
    abele_program *turn;
} ring;

static ring ring_of(size_t replicas, size_t length)
{
    const abele_field fields[] = {ABELE_FIELD(Turn, left), ABELE_FIELD(Turn, row),
                                  ABELE_STATE_FIELD(Turn, tile)};
    abele_vertex_type_register(&(abele_vertex_type){sizeof(abele_vertex_type), "Turn", 0, sizeof(Turn), 3,
                                                    fields, abele_compute_Turn, is("vertices-print")});
    abele_target *target = abele_target_create("ipu2", IPUS);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, TILES / IPUS * replicas);
    ring made = {.graph = abele_graph_create_replicated(target, replicas)};
    abele_target_destroy(target);

    made.cells = abele_graph_add_variable(made.graph, "cells", ABELE_UINT32, ABELE_DIMS(TILES, length));
    made.firsts = abele_tensor_flatten(abele_tensor_slice(made.cells, 1, 0, 1));
    abele_graph_set_initial(made.graph, made.cells, ABELE_SCALAR(is_odd("other-values") ? 2 : 1));
    abele_graph_add_host_read(made.graph, "firsts", made.firsts);
    abele_graph_add_host_write(made.graph, "firsts", made.firsts);
    abele_compute_set *set = abele_graph_add_compute_set(made.graph, "turn");
    for (size_t tile = 0; tile < TILES; tile++) {
        const abele_tensor *row = abele_tensor_index(made.cells, tile),
                           *before = abele_tensor_index(made.cells, (tile + TILES - 1) % TILES);
        abele_vertex *vertex = abele_graph_add_vertex(made.graph, set, "Turn");
        abele_vertex_connect(vertex, "left", abele_tensor_index(before, length - 1));
        abele_vertex_connect(vertex, "row", row);
        abele_vertex_set(vertex, "tile", ABELE_SCALAR((double)tile));
        abele_graph_map_vertex(made.graph, vertex, tile);
        abele_graph_map(made.graph, row, tile);
    }
    made.turn = abele_program_repeat(is_odd("other-program") ? 4 : 3, abele_program_execute(set));
    return made;
}

static abele_engine *engine_of(ring made, abele_program *program)
{
    abele_engine *engine = abele_engine_create(abele_compile(made.graph, 1, &program, NULL), NULL);
    abele_graph_release(made.graph);
    check(engine != NULL);
    return engine;
}

static abele_engine *plain_engine(size_t replicas, size_t length)
{
    const ring made = ring_of(replicas, length);
    return engine_of(made, made.turn);
}

static uint32_t sum_of(abele_engine *engine)
{
    uint32_t firsts[IPUS * TILES] = {0}, sum = 0;
    check(abele_engine_read(engine, "firsts", firsts, ABELE_UNKNOWN_SIZE));
    for (size_t i = 0; i < sizeof firsts / sizeof *firsts; i++)
        sum = sum * 31 + firsts[i];
    return sum;
}

static uint32_t run_plainly(size_t replicas, size_t length)
{
    abele_engine *engine = plain_engine(replicas, length);
    check(abele_engine_run(engine, 0));
    const uint32_t sum = sum_of(engine);
    abele_engine_destroy(engine);
    return sum;
}

/* ---- Host code that must behave as it does in one process ---- */

static void *run_another(void *unused)
{
    run_plainly(1, 2);
    return unused;
}

static bool give(void *calls, void *data)
{
    for (uint32_t i = 0; i < TILES; i++)
        ((uint32_t *)data)[i] = i + ++*(uint32_t *)calls + 1000 * (uint32_t)rank;
    pthread_t thread;
    if (is("threads") && rank == 1 && pthread_create(&thread, NULL, run_another, NULL) == 0)
        pthread_join(thread, NULL);
    if (is_odd("callback-exits"))
        exit(EXIT_SUCCESS);
    return true;
}

static bool take(void *unused, void *data)
{
    (void)unused;
    return printf("streamed %u\n", ((uint32_t *)data)[TILES - 1]) > 0;
}

static bool add_rank(void *unused, size_t input_count, const void *const *inputs, size_t output_count,
                     void *const *outputs)
{
    (void)unused, (void)input_count, (void)output_count;
    for (size_t i = 0; i < TILES; i++)
        ((uint32_t *)*outputs)[i] = ((const uint32_t *)*inputs)[TILES - 1 - i] + (uint32_t)rank;
    return true;
}

/* Each rank offers other data by every route. */
static void use_host_io(void)
{
    const ring made = ring_of(1, 5);
    abele_graph *graph = made.graph;
    const abele_host_argument argument = {ABELE_UINT32, TILES};
    const abele_remote_buffer *buffer = abele_graph_add_remote_buffer(graph, "rows", ABELE_UINT32, TILES, 1);
    const abele_tensor *seconds = abele_tensor_flatten(abele_tensor_slice(made.cells, 1, 4, 5)),
                       *zero = abele_graph_add_constant(graph, "zero", ABELE_UINT32, ABELE_DIMS(1),
                                                        ABELE_SCALAR(0));
    abele_graph_map(graph, zero, TILES - 1);
    abele_program *steps = abele_program_sequence(ABELE_PROGRAMS(
        abele_program_load_rows(buffer, zero, seconds), abele_program_retain(made.turn),
        abele_program_receive(abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_UINT32, TILES),
                              seconds),
        made.turn,
        abele_program_call_host(abele_graph_add_host_function(graph, "add", 1, &argument, 1, &argument), 1,
                                &made.firsts, 1, &seconds),
        abele_program_store_rows(seconds, buffer, zero), abele_program_print("printed", made.firsts, NULL),
        abele_program_send(seconds,
                           abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_UINT32, TILES))));
    abele_engine *engine = engine_of(made, abele_program_repeat(2, steps));

    uint32_t calls = 0, row[TILES] = {7, 8, (uint32_t)rank};
    abele_engine_connect_callback(engine, "in", 0, (abele_stream_callback){.fetch = give, .context = &calls});
    abele_engine_connect_callback(engine, "out", 0, (abele_stream_callback){.fetch = take});
    abele_engine_connect_function(engine, "add", 0, (abele_host_callback){.call = add_rank});
    check(abele_engine_write(engine, "firsts", row, sizeof row) &&
          abele_engine_write_row(engine, "rows", 0, 0, row, sizeof row) && abele_engine_run(engine, 0) &&
          abele_engine_read_row(engine, "rows", 0, 0, row, sizeof row));
    printf("stored %u, sum %u\n", row[1], sum_of(engine));
    abele_engine_destroy(engine);
}

/* The input chooses the graph, and is longer than a pipe holds. */
static void use_stdin(void)
{
    size_t length = 1;
    for (int character; (character = getchar()) != EOF;)
        length = 1 + (length * 7 + (size_t)character) % 101;
    printf("read %zu, sum %u\n", length, run_plainly(1, length));
}

/* What is read back chooses the graph. */
static void use_files(void)
{
    FILE *log = fopen("log", "a"), *draft = fopen("draft", "w");
    check(log && draft && fprintf(log, "one line\n") > 0 && fprintf(draft, "5 %d", rank) > 0);
    check(fclose(log) == 0 && fclose(draft) == 0 && rename("draft", "result") == 0);
    FILE *result = fopen("./result", "r");
    check(result != NULL);
    printf("from a file, sum %u\n", run_plainly(1, (size_t)(fgetc(result) - '0')));
    check(fclose(result) == 0 && remove("stale") == 0);
}

static void put(FILE *file, const char *text)
{
    check(file && fprintf(file, "%s from rank %d\n", text, rank) > 0 && fclose(file) == 0);
}

static void expect(const char *path, int first)
{
    FILE *file = fopen(path, "r");
    check(file && fgetc(file) == first && fclose(file) == 0);
}

/* Rank 0 is first, so whatever another rank did to the real files would last. */
static void use_files_in_other_ways(void)
{
    if (rank != 0)
        usleep(100000);
    char kept[] = "kept-XXXXXX", dropped[] = "dropped-XXXXXX";
    put(fdopen(mkstemp(kept), "w"), "a draft");
    put(fdopen(mkstemp(dropped), "w"), "scratch");
    check(rename(kept, "kept") == 0 && unlink(dropped) == 0);
    expect("kept", 'a');

    put(fopen("old", "r+"), "updated");
    put(fdopen(creat("created", 0666), "w"), "created");
    const int folder = open("folder", O_RDONLY | O_DIRECTORY);
    put(fdopen(openat(folder, "inner", O_WRONLY | O_CREAT, 0666), "w"), "inner");
    put(fopen("folder/../folder//inner", "w"), "other");
    expect("folder/inner", 'o');
    check(close(folder) == 0);

    put(fopen("replaced", "w"), "by the program");
    check(abele_npy_save("replaced", ABELE_UINT8, ABELE_DIMS(1), "x"));
    expect("replaced", 0x93);
}

/* The count decides how often the ranks run, so they would part ways if they did not all see the same. */
static void steer_by_cycles(void)
{
    const ring made = ring_of(1, 5);
    const abele_tensor *cycles = abele_tensor_slice(abele_tensor_index(made.cells, TILES - 1), 0, 0, 2);
    abele_engine *engine = engine_of(made, abele_program_count_cycles(made.turn, cycles));
    for (uint32_t runs = 0; runs < 40; runs += 1 + sum_of(engine) % 7)
        check(abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
}

/* An error that all ranks meet is the program's to handle, and another engine is none the worse for it. */
static void survive_an_abort(void)
{
    abele_engine *other = plain_engine(2, 3);
    const ring made = ring_of(1, 5);
    abele_engine *engine =
        engine_of(made, abele_program_append(made.turn, abele_program_abort("no", 1, &made.firsts)));
    for (int run = 0; run < 2; run++) {
        abele_error error;
        check(!abele_engine_run(engine, 0) && abele_error_take(&error) && abele_engine_run(other, 0));
        printf("caught '%s', other sum %u\n", error.message, sum_of(other));
    }
    abele_engine_destroy(engine);
    abele_engine_destroy(other);
}

/* A child is no part of the job. */
static void use_a_child(void)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0)
        _exit(run_plainly(1, 2) == 0 || getenv("ABELE_LAUNCH_LIBRARY"));
    int status;
    check(waitpid(child, &status, 0) == child && status == 0);
}

/* It must see the end of the input, which comes only once it has been forked. */
static void read_in_a_child(void)
{
    const pid_t child = fork();
    while (child == 0)
        if (getchar() == EOF)
            _exit(EXIT_SUCCESS);
    int status;
    check(waitpid(child, &status, 0) == child && status == 0);
}

static void use_mpi(bool first)
{
    const uint32_t before = first ? 0 : run_plainly(1, 5);
    int is_started, ranks;
    MPI_Initialized(&is_started);
    check(!is_started && MPI_Init(NULL, NULL) == MPI_SUCCESS);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    uint32_t total, own = first ? run_plainly(1, 5) : before;
    MPI_Allreduce(&own, &total, 1, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    check(total == (uint32_t)ranks * run_plainly(1, 5));
    printf("rank %d agrees\n", rank);
}

/* ---- Ways to go wrong ---- */

static bool refuse(void *unused, void *data)
{
    (void)unused, (void)data;
    return rank != ODD_RANK;
}

/* When the callback fails, the other ranks go on to share out a tensor. */
static void stream_out(void)
{
    const ring made = ring_of(1, 5);
    abele_program *send = abele_program_send(
        made.cells, abele_graph_add_stream(made.graph, "out", ABELE_STREAM_OUT, ABELE_UINT32, 5 * TILES));
    abele_engine *engine = engine_of(made, abele_program_append(made.turn, abele_program_repeat(9, send)));
    abele_engine_connect_callback(engine, "out", 0, (abele_stream_callback){.fetch = refuse});
    check(abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
}

/* The others wait in a call of the program's own. */
static void exit_within_mpi(void)
{
    check(MPI_Init(NULL, NULL) == MPI_SUCCESS);
    if (rank == ODD_RANK)
        exit(7);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void run_twice(void)
{
    if (is_odd("exits-early"))
        exit(EXIT_SUCCESS);
    abele_engine *engine = plain_engine(1, 5);
    check(abele_engine_run(engine, 0));
    if (is_odd("exits")) {
        fputs("last words\n", stderr);
        exit(7);
    }
    if (is("exits"))
        sleep(600);
    if (is_odd("vanishes"))
        _exit(EXIT_SUCCESS);
    if (is_odd("other-call"))
        sum_of(engine);
    check(abele_engine_run(engine, 0));
    printf("sum %u\n", sum_of(engine));
    abele_engine_destroy(engine);
    if (is_odd("doubts")) {
        fputs("wrong result\n", stderr);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    const char *given_rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = given_rank ? (int)strtol(given_rank, NULL, 10) : 0;
    scenario = argc > 1 ? argv[1] : "";
    if (is("ordinary")) {
        use_stdin();
        use_files();
        use_files_in_other_ways();
        use_host_io();
        steer_by_cycles();
        survive_an_abort();
        use_a_child();
    } else if (is("vertices-print")) {
        printf("sum %u\n", run_plainly(1, 5));
        printf("replicated sum %u\n", run_plainly(4, 5));
    } else if (is("mpi-first") || is("mpi-later")) {
        use_mpi(is("mpi-first"));
    } else if (is("exits-within-mpi")) {
        exit_within_mpi();
    } else if (is("callback-fails")) {
        stream_out();
    } else if (is("child-reads")) {
        read_in_a_child();
    } else if (is("callback-exits") || is("threads")) {
        use_host_io();
    } else if (is("large")) {
        printf("sum %u\n", run_plainly(1, (size_t)16 << 20));
    } else {
        run_twice();
    }
    return EXIT_SUCCESS;
}
