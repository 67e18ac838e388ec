/* The nine-point average on a grid two tiles wide, with halos exchanged in two waves or stitched into views.
 */
#include "halide_average.h"
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TILES_PER_IPU = 1216, ACROSS = 2, STEPS = 40 };

typedef struct layout {
    size_t ipus, block;
    bool has_halos; /* each block is stored with its halo */
} layout;

static const abele_tensor *box(const abele_tensor *grid, size_t top, size_t left, size_t height, size_t width)
{
    return abele_tensor_crop(grid, 2, (size_t[]){top, left}, (size_t[]){top + height, left + width});
}

static size_t pitch_of(layout of)
{
    return of.block + 2 * of.has_halos;
}

static const abele_tensor *stored_block(layout of, const abele_tensor *grid, size_t tile)
{
    return box(grid, tile / ACROSS * pitch_of(of), tile % ACROSS * pitch_of(of), pitch_of(of), pitch_of(of));
}

/* Rows go first; the columns that follow carry the corners with them. */
static abele_program *exchange(layout of, const abele_tensor *grid)
{
    const size_t side = pitch_of(of), tiles = of.ipus * TILES_PER_IPU;
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t dim = 0; dim < 2; dim++)
        for (size_t tile = 0; tile < tiles; tile++) {
            if (dim ? tile % ACROSS + 1 == ACROSS : tile + ACROSS >= tiles)
                continue;
            const abele_tensor *near = stored_block(of, grid, tile),
                               *far = stored_block(of, grid, tile + (dim ? 1 : ACROSS));
            copies = abele_program_append(
                copies, abele_program_copy(abele_tensor_slice(near, dim, side - 2, side - 1),
                                           abele_tensor_slice(far, dim, 0, 1)));
            copies = abele_program_append(copies,
                                          abele_program_copy(abele_tensor_slice(far, dim, 1, 2),
                                                             abele_tensor_slice(near, dim, side - 1, side)));
        }
    return copies;
}

static const abele_tensor *bordered(abele_graph *graph, const abele_tensor *grid)
{
    for (size_t dim = 0; dim < 2; dim++) {
        const size_t *shape = abele_tensor_shape(grid);
        const abele_tensor *zeros =
            abele_graph_add_constant(graph, "border", ABELE_FLOAT,
                                     ABELE_DIMS(dim ? shape[0] : 1, dim ? 1 : shape[1]), ABELE_SCALAR(0));
        abele_graph_map(graph, zeros, 0);
        grid = abele_tensor_concat(dim, ABELE_TENSORS(zeros, grid, zeros));
    }
    return grid;
}

static abele_program *step(abele_graph *graph, layout of, const abele_tensor *from, const abele_tensor *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "average");
    const abele_tensor *source = of.has_halos ? from : bordered(graph, from);
    for (size_t tile = 0; tile < of.ipus * TILES_PER_IPU; tile++) {
        const size_t top = tile / ACROSS * pitch_of(of), left = tile % ACROSS * pitch_of(of);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Average9");
        abele_vertex_connect(vertex, "in", box(source, top, left, of.block + 2, of.block + 2));
        abele_vertex_connect(vertex, "out",
                             box(to, top + of.has_halos, left + of.has_halos, of.block, of.block));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, stored_block(of, to, tile), tile);
    }
    abele_program *compute = abele_program_execute(set);
    return of.has_halos ? abele_program_sequence(ABELE_PROGRAMS(exchange(of, from), compute)) : compute;
}

static abele_engine *build(layout of)
{
    abele_graph *graph = bench_graph(of.ipus, TILES_PER_IPU, "stencils.c");
    const size_t down = of.ipus * TILES_PER_IPU / ACROSS, side = pitch_of(of);
    const abele_tensor *a =
        abele_graph_add_variable(graph, "a", ABELE_FLOAT, ABELE_DIMS(down * side, ACROSS * side));
    const abele_tensor *b =
        abele_graph_add_variable(graph, "b", ABELE_FLOAT, ABELE_DIMS(down * side, ACROSS * side));
    const size_t first = of.has_halos, end = first + of.block;
    const abele_tensor *cells =
        abele_tensor_crop(abele_tensor_reshape(a, ABELE_DIMS(down, side, ACROSS, side)), 4,
                          (size_t[]){0, first, 0, first}, (size_t[]){down, end, ACROSS, end});
    abele_graph_add_host_read(graph, "cells", cells);
    abele_graph_add_host_write(graph, "cells", cells);
    abele_program *there = step(graph, of, a, b), *back = step(graph, of, b, a);
    return bench_engine(graph,
                        abele_program_repeat(STEPS / 2, abele_program_sequence(ABELE_PROGRAMS(there, back))));
}

/* The same grid as one array inside a border of zeros. */
typedef struct flat_grid {
    size_t rows, columns;
    float *a, *b;
    halide_average *halide;
} flat_grid;

static void sweep(const float *restrict from, float *restrict to, size_t rows, size_t columns)
{
    const size_t pitch = columns + 2;
#pragma omp for schedule(static)
    for (size_t y = 0; y < rows; y++) {
        const float *a = from + y * pitch, *b = a + pitch, *c = b + pitch;
        float *out = to + (y + 1) * pitch + 1;
#pragma omp simd
        for (size_t x = 0; x < columns; x++)
            out[x] =
                (a[x] + a[x + 1] + a[x + 2] + b[x] + b[x + 1] + b[x + 2] + c[x] + c[x + 1] + c[x + 2]) / 9;
    }
}

static void run_openmp(void *context)
{
    const flat_grid *grid = context;
#pragma omp parallel
    for (int i = 0; i < STEPS / 2; i++) {
        sweep(grid->a, grid->b, grid->rows, grid->columns);
        sweep(grid->b, grid->a, grid->rows, grid->columns);
    }
}

/* The fastest that was found among depths of 5 to 20 and strips of 128 to 608 rows. */
enum { HALIDE_DEPTH = 20, HALIDE_STRIP = 608 };

static void run_halide(void *context)
{
    const flat_grid *grid = context;
    for (int i = 0; i < STEPS / HALIDE_DEPTH / 2; i++) {
        halide_average_pass(grid->halide, grid->a, grid->b);
        halide_average_pass(grid->halide, grid->b, grid->a);
    }
}

static void race(const char *work, layout of, bool against_halide, double target)
{
    if (!bench_wants(work))
        return;
    flat_grid grid = {.rows = TILES_PER_IPU / ACROSS * of.block, .columns = ACROSS * of.block};
    const size_t pitch = grid.columns + 2, row_bytes = grid.columns * sizeof(float);
    float *cells = bench_random_floats(grid.rows * grid.columns);
    grid.a = bench_array((grid.rows + 2) * pitch, sizeof(float));
    grid.b = bench_array((grid.rows + 2) * pitch, sizeof(float));
    for (size_t y = 0; y < grid.rows; y++)
        memcpy(grid.a + (y + 1) * pitch + 1, cells + y * grid.columns, row_bytes);
    if (against_halide)
        grid.halide = halide_average_create((int)grid.rows, (int)grid.columns, HALIDE_DEPTH, HALIDE_STRIP);

    abele_engine *engine = build(of);
    abele_engine_write(engine, "cells", cells, grid.rows * row_bytes);
    bench_compare(work, bench_abele(engine),
                  against_halide ? (contender){"Halide", run_halide, &grid}
                                 : (contender){"OpenMP", run_openmp, &grid},
                  target);

    for (size_t y = 0; y < grid.rows; y++)
        memcpy(cells + y * grid.columns, grid.a + (y + 1) * pitch + 1, row_bytes);
    bench_expect(engine, "cells", cells, grid.rows * row_bytes);
    halide_average_destroy(grid.halide);
    bench_free(grid.a);
    bench_free(grid.b);
    bench_free(cells);
}

static double seconds_to_build(layout of)
{
    const double start = bench_seconds();
    abele_engine *engine = build(of);
    const double elapsed = bench_seconds() - start;
    abele_engine_destroy(engine);
    return elapsed;
}

static void measure_growth(const char *work, bool has_halos)
{
    if (!bench_wants(work))
        return;
    seconds_to_build((layout){1, 100, has_halos}); /* fills the codelet cache */
    const double one = seconds_to_build((layout){1, 100, has_halos}),
                 sixteen = seconds_to_build((layout){16, 100, has_halos});
    printf("%-40s %.3f s for 1 IPU (target 0.5), and %.1f x that for 16 (target 20)\n", work, one,
           sixteen / one);
}

/* In a child that has done nothing else. */
static void measure_memory(const char *work)
{
    if (!bench_wants(work))
        return;
    const layout of = {16, 100, true};
    const pid_t child = fork();
    if (child == 0) {
        struct rusage before, after;
        getrusage(RUSAGE_SELF, &before);
        abele_engine_run(build(of), 0);
        getrusage(RUSAGE_SELF, &after);
        const double tensors =
            (double)(2 * of.ipus * TILES_PER_IPU * pitch_of(of) * pitch_of(of) * sizeof(float));
        printf("%-40s %5.2f x its tensors (target 1.25)\n", work,
               (double)(after.ru_maxrss - before.ru_maxrss) * 1024 / tensors);
        _exit(abele_error_report());
    }
    int status;
    if (waitpid(child, &status, 0) != child || status != 0)
        exit(1);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    char threads[32];
    snprintf(threads, sizeof threads, "%zu", bench_threads());
    setenv("HL_NUM_THREADS", threads, true);

    measure_memory("halo, peak memory, 16 IPUs");
    race("halo, two waves, block 100", (layout){1, 100, true}, false, 1.5);
    race("halo, two waves, block 100 (Halide)", (layout){1, 100, true}, true, 1.05);
    race("halo, stitched, block 100", (layout){1, 100, false}, false, 1.4);
    race("halo, two waves, small block 10", (layout){1, 10, true}, false, 1.2);
    measure_growth("halo, build, two waves", true);
    measure_growth("halo, build, stitched", false);
    return 0;
}
