/* Jacobi sweeps on two ranks with one thread each, against the same sweeps written for MPI by hand. The
 * program starts mpirun on itself. */
#include "harness.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

static void compare(const char *work, size_t side, size_t steps, bool has_blocks)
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
    bench_compare(work, bench_abele(engine), (contender){"MPI by hand", run_by_hand, &own}, 0.9);
    finish_strip(&own, grid);
    bench_expect(engine, "cells", grid, side * side * sizeof *grid);
    bench_free(grid);
}

static int start_job(int argc, char **argv)
{
    const char *const start[] = {MPIRUN, "-n", "2", ABELE_COMMAND, "launch"};
    const char **command = calloc((size_t)argc + 1 + sizeof start / sizeof *start, sizeof *command);
    if (command) {
        memcpy(command, start, sizeof start);
        memcpy(command + sizeof start / sizeof *start, argv, (size_t)argc * sizeof *argv);
        setenv("ABELE_THREADS", "1", true);
        execv(*command, (char *const *)command);
    }
    perror(MPIRUN);
    free(command);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (!getenv("OMPI_COMM_WORLD_SIZE"))
        return start_job(argc, argv);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0 && !freopen("/dev/null", "w", stdout))
        return EXIT_FAILURE;
    bench_begin(argc, argv);
    compare("2 ranks, 4096^2 in rows", 4096, 20, false);
    compare("2 ranks, 1024^2 in rows", 1024, 200, false);
    compare("2 ranks, 8192^2 in blocks with halos", 8192, 8, true);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
