/* Two ranks with one thread each: Jacobi sweeps against the same sweeps written for MPI by hand, and
 * operators against one process with one thread. Then the memory of eight ranks. The program starts mpirun on
 * itself. */
#include "harness.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 2, IPUS = 4, TILES = 1472 };

/* The peer's part of a square grid: whole rows, between two halo rows and two columns of zeros. */
typedef struct strip {
    size_t side, rows, steps;
    float *cells[2];
    MPI_Request requests[2][4];
} strip;

static int rank;

static void sweep_rows(const strip *own, const float *restrict from, float *restrict to, size_t begin,
                       size_t end)
{
    const size_t pitch = own->side + 2;
    for (size_t y = begin; y < end; y++)
        for (size_t i = y * pitch + 1; i <= y * pitch + own->side; i++)
            to[i] = (from[i - pitch] + from[i - 1] + from[i] + from[i + 1] + from[i + pitch]) * 0.2F;
}

static void run_by_hand(void *context)
{
    strip *own = context;
    for (size_t step = 0; step < own->steps; step++) {
        const float *from = own->cells[step % 2];
        float *to = own->cells[1 - step % 2];
        MPI_Startall(4, own->requests[step % 2]);
        sweep_rows(own, from, to, 2, own->rows);
        MPI_Waitall(4, own->requests[step % 2], MPI_STATUSES_IGNORE);
        sweep_rows(own, from, to, 1, 2);
        sweep_rows(own, from, to, own->rows, own->rows + 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static strip make_strip(size_t side, size_t steps, const float *grid)
{
    strip own = {.side = side, .rows = side / RANKS, .steps = steps};
    const size_t pitch = side + 2;
    const int above = rank ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < RANKS ? rank + 1 : MPI_PROC_NULL;
    for (size_t turn = 0; turn < 2; turn++) {
        float *cells = own.cells[turn] = bench_array((own.rows + 2) * pitch, sizeof(float));
        MPI_Request *requests = own.requests[turn];
        MPI_Recv_init(cells, (int)pitch, MPI_FLOAT, above, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Recv_init(cells + (own.rows + 1) * pitch, (int)pitch, MPI_FLOAT, below, 0, MPI_COMM_WORLD,
                      &requests[1]);
        MPI_Send_init(cells + pitch, (int)pitch, MPI_FLOAT, above, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Send_init(cells + own.rows * pitch, (int)pitch, MPI_FLOAT, below, 0, MPI_COMM_WORLD,
                      &requests[3]);
    }
    for (size_t y = 0; y < own.rows; y++)
        memcpy(own.cells[0] + (y + 1) * pitch + 1, grid + ((size_t)rank * own.rows + y) * side,
               side * sizeof *grid);
    return own;
}

/* Puts all ranks' cells in `grid`, and frees the strip. */
static void finish_strip(strip *own, float *grid)
{
    const size_t side = own->side;
    for (size_t y = 0; y < own->rows; y++)
        memcpy(grid + ((size_t)rank * own->rows + y) * side, own->cells[0] + (y + 1) * (side + 2) + 1,
               side * sizeof *grid);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_FLOAT, grid, (int)(own->rows * side), MPI_FLOAT, MPI_COMM_WORLD);
    for (size_t turn = 0; turn < 2; turn++) {
        for (size_t r = 0; r < 4; r++)
            MPI_Request_free(&own->requests[turn][r]);
        bench_free(own->cells[turn]);
    }
}

static void add_vertex(abele_graph *graph, abele_compute_set *set, const abele_tensor *in,
                       const abele_tensor *out, size_t tile)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Average5");
    abele_vertex_connect(vertex, "in", in);
    abele_vertex_connect(vertex, "out", out);
    abele_graph_map_vertex(graph, vertex, tile);
}

/* Each tile has some rows of one array, and reads its neighbours' where they lie. */
static const abele_tensor *add_rows(abele_graph *graph, size_t side, abele_program **sweeps)
{
    const size_t tiles = side / 4;
    const abele_tensor *arrays[] = {
        abele_graph_add_variable(graph, "a", ABELE_FLOAT, ABELE_DIMS(side + 2, side + 2)),
        abele_graph_add_variable(graph, "b", ABELE_FLOAT, ABELE_DIMS(side + 2, side + 2))};
    for (size_t turn = 0; turn < 2; turn++) {
        const abele_tensor *from = arrays[turn], *to = arrays[1 - turn];
        abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
        for (size_t t = 0; t < tiles; t++) {
            const size_t top = 1 + 4 * t, tile = t * IPUS * TILES / tiles;
            const abele_tensor *rows = abele_tensor_slice(to, 0, top, top + 4);
            abele_graph_map(graph, abele_tensor_slice(to, 0, top - (t == 0), top + 4 + (t + 1 == tiles)),
                            tile);
            add_vertex(graph, set, abele_tensor_slice(from, 0, top - 1, top + 5),
                       abele_tensor_slice(rows, 1, 1, side + 1), tile);
        }
        abele_program_add(sweeps, abele_program_execute(set));
    }
    return abele_tensor_slice(abele_tensor_slice(arrays[0], 0, 1, side + 1), 1, 1, side + 1);
}

/* Each tile has a block with a halo of its own, which is exchanged. */
static const abele_tensor *add_blocks(abele_graph *graph, size_t side, abele_program **sweeps)
{
    const abele_grid_layout layout = {.rank = 2, .shape = {side, side}, .halo = 1};
    abele_grid *grids[] = {abele_grid_create(graph, "a", ABELE_FLOAT, layout),
                           abele_grid_create(graph, "b", ABELE_FLOAT, layout)};
    bench_check();
    for (size_t turn = 0; turn < 2; turn++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
        for (size_t b = 0; b < abele_grid_block_count(grids[turn]); b++) {
            const abele_grid_block out = abele_grid_block_at(grids[1 - turn], b);
            add_vertex(graph, set, abele_grid_block_at(grids[turn], b).with_halo, out.interior, out.tile);
        }
        abele_program_add(sweeps, abele_grid_exchange(grids[turn]));
        abele_program_add(sweeps, abele_program_execute(set));
    }
    const abele_tensor *cells = abele_grid_cells(grids[0]);
    abele_grid_destroy(grids[0]);
    abele_grid_destroy(grids[1]);
    return cells;
}

static void compare_sweeps(const char *work, size_t side, size_t steps, bool has_blocks)
{
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(IPUS, TILES, "stencils.c");
    abele_program *sweeps = abele_program_sequence(0, NULL);
    const abele_tensor *cells = (has_blocks ? add_blocks : add_rows)(graph, side, &sweeps);
    abele_graph_add_host_read(graph, "cells", cells);
    abele_graph_add_host_write(graph, "cells", cells);
    abele_engine *engine = bench_engine(graph, abele_program_repeat(steps / 2, sweeps));

    float *grid = bench_random_floats(side * side);
    abele_engine_write(engine, "cells", grid, side * side * sizeof *grid);
    strip own = make_strip(side, steps, grid);
    bench_compare(work, bench_abele(engine), (contender){"MPI by hand", run_by_hand, &own}, 1.2);
    finish_strip(&own, grid);
    bench_expect(engine, "cells", grid, side * side * sizeof *grid);
    bench_free(grid);
}

/* ---- Against one process. A child of rank 0 is no part of the job, so its engines run whole. ---- */

/* Its rows are dealt to all tiles. */
static const abele_tensor *add_matrix(abele_graph *graph, size_t rows, size_t columns, double value)
{
    const abele_tensor *matrix =
        abele_graph_add_variable(graph, "matrix", ABELE_FLOAT, ABELE_DIMS(rows, columns));
    const size_t tiles = (size_t)abele_target_get(abele_graph_target(graph), ABELE_TARGET_TILES);
    for (size_t tile = 0; tile < tiles; tile++)
        abele_graph_map(graph, abele_tensor_slice(matrix, 0, rows * tile / tiles, rows * (tile + 1) / tiles),
                        tile);
    abele_graph_set_initial(graph, matrix, ABELE_SCALAR(value));
    return matrix;
}

static abele_engine *product_engine(size_t side)
{
    abele_graph *graph = bench_graph(RANKS, TILES, NULL);
    const abele_tensor *a = add_matrix(graph, side, side, 0.5), *b = add_matrix(graph, side, side, 0.25),
                       *c = add_matrix(graph, side, side, 0);
    abele_graph_add_host_write(graph, "a", a);
    abele_graph_add_host_write(graph, "b", b);
    abele_graph_add_host_read(graph, "result", c);
    return bench_engine(graph, abele_op_matmul_into(c, a, b));
}

/* Three square layers with ReLU, half the sum of squares as the loss, and the mean of the replicas'
 * gradients. */
static abele_engine *training_engine(size_t width)
{
    enum { LAYERS = 3, BATCH = 512 };
    abele_target *target = abele_target_create("ipu2", RANKS);
    abele_graph *graph = abele_graph_create_replicated(target, RANKS);
    abele_target_destroy(target);
    abele_program *step = abele_program_sequence(0, NULL);
    const abele_tensor *values[LAYERS + 1] = {add_matrix(graph, BATCH, width, 0.01)}, *weights[LAYERS];
    for (size_t l = 0; l < LAYERS; l++) {
        weights[l] = add_matrix(graph, width, width, 1 / (double)width);
        values[l + 1] = abele_op_matmul(graph, "layer", ABELE_FLOAT, values[l], weights[l], &step);
        abele_program_add(&step, abele_op_activate_in_place(ABELE_RELU, values[l + 1]));
    }
    const abele_tensor *error = values[LAYERS];
    for (size_t l = LAYERS; l-- > 0;) {
        const abele_tensor *delta = abele_op_activation_gradient(graph, "delta", ABELE_RELU, values[l + 1],
                                                                 error, &step),
                           *own = abele_op_matmul(graph, "gradient", ABELE_FLOAT,
                                                  abele_tensor_transpose(values[l]), delta, &step);
        if (l > 0)
            error = abele_op_matmul(graph, "error", ABELE_FLOAT, delta, abele_tensor_transpose(weights[l]),
                                    &step);
        const abele_tensor *mean = abele_op_collective(
            graph, "mean", (abele_collective){ABELE_ALL_REDUCE, .reduction = ABELE_REDUCE_MEAN}, own, &step);
        abele_program_add(&step,
                          abele_op_assign(weights[l], ABELE_APPLY(SUBTRACT, ABELE_TENSOR(weights[l]),
                                                                  ABELE_APPLY(MULTIPLY, ABELE_TENSOR(mean),
                                                                              ABELE_NUMBER(1e-5)))));
    }
    abele_graph_add_host_read(graph, "result", *weights);
    return bench_engine(graph, step);
}

/* A byte down the first pipe asks the child for a run, and one comes back. At the end its result does. */
typedef struct lone_process {
    FILE *requests, *answers;
} lone_process;

static void run_alone(void *context)
{
    const lone_process *child = context;
    if (fputc(0, child->requests) == EOF || fflush(child->requests) != 0 || fgetc(child->answers) == EOF)
        exit(EXIT_FAILURE);
}

static _Noreturn void serve_alone(abele_engine *engine, int requests, int answers)
{
    for (char request; read(requests, &request, 1) == 1;)
        if (!abele_engine_run(engine, 0) || write(answers, &request, 1) != 1)
            _exit(EXIT_FAILURE);
    const size_t bytes = (size_t)abele_engine_bytes(engine, "result", false);
    void *result = bench_array(bytes, 1);
    FILE *out = fdopen(answers, "w");
    _exit(!(out && abele_engine_read(engine, "result", result, bytes) && fwrite(result, bytes, 1, out) &&
            fclose(out) == 0));
}

static void compare_with_one(const char *work, abele_engine *make(size_t), size_t size)
{
    if (!bench_wants(work))
        return;
    int down[2], up[2];
    const pid_t child = pipe(down) == 0 && pipe(up) == 0 ? fork() : -1;
    if (child < 0)
        exit(EXIT_FAILURE);
    close(down[child == 0]);
    close(up[child != 0]);
    abele_engine *engine = make(size);
    if (child == 0)
        serve_alone(engine, down[0], up[1]);
    lone_process alone = {fdopen(down[1], "w"), fdopen(up[0], "r")};
    if (!alone.requests || !alone.answers)
        exit(EXIT_FAILURE);
    bench_compare(work, bench_abele(engine), (contender){"one process", run_alone, &alone}, 1.7);

    const size_t bytes = (size_t)abele_engine_bytes(engine, "result", false);
    void *expected = bench_array(bytes, 1);
    if (fclose(alone.requests) != 0 || !fread(expected, bytes, 1, alone.answers) ||
        fclose(alone.answers) != 0 || waitpid(child, NULL, 0) < 0)
        exit(EXIT_FAILURE);
    bench_expect(engine, "result", expected, bytes);
    bench_free(expected);
}

/* ---- Memory ---- */

/* The host gives and takes all the cells. */
static void sweep_for_memory(void)
{
    const size_t side = 16384, bytes = side * side * sizeof(float);
    abele_graph *graph = bench_graph(8, TILES, "stencils.c");
    abele_program *sweeps = abele_program_sequence(0, NULL);
    const abele_tensor *cells = add_blocks(graph, side, &sweeps);
    abele_graph_add_host_read(graph, "cells", cells);
    abele_graph_add_host_write(graph, "cells", cells);
    abele_engine *engine = bench_engine(graph, abele_program_repeat(4, sweeps));
    float *grid = calloc(bytes, 1); /* it takes no memory until it is written, and the peak is taken before */
    abele_engine_write(engine, "cells", grid, bytes);
    abele_engine_run(engine, 0);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("peak %.1f\n", (double)usage.ru_maxrss / 1024);
    abele_engine_read(engine, "cells", grid, bytes);
    bench_check();
    abele_engine_destroy(engine);
    free(grid);
}

/* ---- Jobs ---- */

/* Runs this program again, after the `launcher`'s words, to do a `job`. Returns the greatest peak, in MiB, of
 * a worker in the table of --traffic or else of the host, and shows all other output. */
static double run_job(const char *job, const char *const *launcher, char **argv)
{
    int output[2];
    const pid_t child = pipe(output) == 0 ? fork() : -1;
    if (child == 0) {
        const char *command[64] = {0}, **next = command;
        while (*launcher)
            *next++ = *launcher++;
        while (*argv && next < command + 63)
            *next++ = *argv++;
        setenv("CLUSTER_BENCH_JOB", job, true);
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        if (*command)
            execv(*command, (char *const *)command);
        perror(job);
        _exit(EXIT_FAILURE);
    }
    FILE *lines = child > 0 && close(output[1]) == 0 ? fdopen(output[0], "r") : NULL;
    double host = 0, worker = 0;
    for (char line[512]; lines && fgets(line, sizeof line, lines);) {
        const char *last = strrchr(line, ' ');
        if (strncmp(line, "peak ", 5) == 0)
            host = strtod(last, NULL);
        else if (strncmp(line, "   ", 3) == 0 && strtol(line, NULL, 10) > 0)
            worker = fmax(worker, strtod(last, NULL));
        else if (strncmp(line, "   0 ", 5) != 0 && strncmp(line, "rank  ", 6) != 0)
            fputs(line, stdout);
    }
    int status;
    if (!lines || fclose(lines) != 0 || waitpid(child, &status, 0) < 0 || status != 0)
        exit(EXIT_FAILURE);
    return worker > 0 ? worker : host;
}

static void run_jobs(char **argv)
{
    static const char memory[] = "8 ranks, a worker's peak memory";
    setenv("ABELE_THREADS", "1", true);
    run_job("sweeps", (const char *[]){MPIRUN, "-n", "2", ABELE_COMMAND, "launch", "--all-ranks", NULL},
            argv);
    run_job("operators", (const char *[]){MPIRUN, "-n", "2", ABELE_COMMAND, "launch", NULL}, argv);
    if (!bench_wants(memory))
        return;
    const double alone = run_job("memory", (const char *[]){NULL}, argv),
                 worker = run_job(
                     "memory",
                     (const char *[]){MPIRUN, "-n", "8", ABELE_COMMAND, "launch", "--traffic", NULL}, argv);
    printf("%-40s %5.3f x one process     (%.0f MiB against %.0f)  target 0.16%s\n", memory, worker / alone,
           worker, alone, worker / alone <= 0.16 ? "" : ", missed");
}

static void compare_all_sweeps(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0 && !freopen("/dev/null", "w", stdout))
        exit(EXIT_FAILURE);
    compare_sweeps("2 ranks, 4096^2 in rows", 4096, 32, false);
    compare_sweeps("2 ranks, 1024^2 in rows", 1024, 200, false);
    compare_sweeps("2 ranks, 8192^2 in blocks with halos", 8192, 16, true);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    const char *job = getenv("CLUSTER_BENCH_JOB");
    bench_begin(argc, argv);
    if (!job) {
        run_jobs(argv);
    } else if (strcmp(job, "sweeps") == 0) {
        compare_all_sweeps();
    } else if (strcmp(job, "operators") == 0) {
        compare_with_one("2 ranks, a 4096^3 product", product_engine, 4096);
        compare_with_one("2 ranks, a training step of 2 replicas", training_engine, 1024);
    } else {
        sweep_for_memory();
    }
    return EXIT_SUCCESS;
}
