/* A sparse matrix times a vector, on an irregular mesh: points of a lattice joined to a random few of those
 * near them, and numbered patch by patch, as a partitioner would. Both sides use that numbering. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum {
    ACROSS = 38,
    TILES = ACROSS * ACROSS,
    PATCH = 40,
    PER_TILE = PATCH * PATCH,
    ROWS = TILES * PER_TILE,
    REACH = 2
};
enum { MOST_PER_ROW = (2 * REACH + 1) * (2 * REACH + 1), MOST_GHOSTS = 4 * REACH * (PATCH + REACH) };

typedef struct matrix {
    unsigned *starts, *columns;
    float *weights, *x, *y;
    int products; /* in one run; odd ones go from y back to x */
} matrix;

static unsigned number_of(int y, int x)
{
    return (unsigned)((y / PATCH * ACROSS + x / PATCH) * PER_TILE + y % PATCH * PATCH + x % PATCH);
}

static matrix make_matrix(void)
{
    matrix made = {.starts = bench_array(ROWS + 1, sizeof(unsigned)),
                   .columns = bench_array(ROWS, MOST_PER_ROW / 2 * sizeof(unsigned)),
                   .weights = bench_array(ROWS, MOST_PER_ROW / 2 * sizeof(float)),
                   .y = bench_array(ROWS, sizeof(float))};
    unsigned short random[3] = {1, 2, 3};
    for (unsigned row = 0, at = 0; row < ROWS; made.starts[++row] = at) {
        const int y = (int)(row / PER_TILE / ACROSS * PATCH + row % PER_TILE / PATCH),
                  x = (int)(row / PER_TILE % ACROSS * PATCH + row % PATCH);
        for (int near = 0; near < MOST_PER_ROW; near++) {
            const int v = y + near / (2 * REACH + 1) - REACH, u = x + near % (2 * REACH + 1) - REACH;
            if (v >= 0 && u >= 0 && v < ACROSS * PATCH && u < ACROSS * PATCH &&
                ((v == y && u == x) || erand48(random) < 0.25))
                made.columns[at++] = number_of(v, u);
        }
        for (unsigned entry = made.starts[row]; entry < at; entry++)
            made.weights[entry] = 1 / (float)(at - made.starts[row]);
    }
    return made;
}

static void run_openmp(void *context)
{
    const matrix *of = context;
    const unsigned *restrict starts = of->starts, *restrict columns = of->columns;
    const float *restrict weights = of->weights;
#pragma omp parallel
    for (int product = 0; product < of->products; product++) {
        const float *restrict x = product % 2 ? of->y : of->x;
        float *restrict y = product % 2 ? of->x : of->y;
#pragma omp for schedule(static)
        for (unsigned row = 0; row < ROWS; row++) {
            float sum = 0;
            for (unsigned at = starts[row]; at < starts[row + 1]; at++)
                sum += weights[at] * x[columns[at]];
            y[row] = sum;
        }
    }
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const unsigned *)a > *(const unsigned *)b) - (*(const unsigned *)a < *(const unsigned *)b);
}

/* Lists the entries of other tiles that this one reads, and renumbers its columns to match. */
static size_t localise(const matrix *of, unsigned tile, unsigned *ghosts, unsigned *columns)
{
    const unsigned first = of->starts[tile * PER_TILE], count = of->starts[(tile + 1) * PER_TILE] - first;
    memcpy(columns, of->columns + first, count * sizeof *columns);
    qsort(columns, count, sizeof *columns, compare_numbers);
    size_t ghost_count = 0;
    for (unsigned at = 0; at < count; at++)
        if (columns[at] / PER_TILE != tile && (at == 0 || columns[at] != columns[at - 1]))
            ghosts[ghost_count++] = columns[at];
    for (unsigned at = 0; at < count; at++) {
        const unsigned *ghost =
            bsearch(&of->columns[first + at], ghosts, ghost_count, sizeof *ghosts, compare_numbers);
        columns[at] = ghost ? PER_TILE + (unsigned)(ghost - ghosts) : of->columns[first + at] % PER_TILE;
    }
    return ghost_count;
}

static const abele_tensor *add_local(abele_graph *graph, size_t tile, abele_values values)
{
    const abele_tensor *constant =
        abele_graph_add_constant(graph, NULL, values.type, 1, &values.count, values);
    abele_graph_map(graph, constant, tile);
    return constant;
}

static void add_tile(abele_graph *graph, const matrix *of, unsigned tile,
                     const abele_tensor *const vectors[2], abele_compute_set *const sets[2])
{
    static unsigned starts[PER_TILE + 1], columns[PER_TILE * MOST_PER_ROW], ghosts[MOST_GHOSTS];
    const unsigned first = of->starts[tile * PER_TILE];
    for (unsigned row = 0; row <= PER_TILE; row++)
        starts[row] = of->starts[tile * PER_TILE + row] - first;
    const size_t ghost_count = localise(of, tile, ghosts, columns);
    const abele_tensor *own_starts =
        add_local(graph, tile, (abele_values){ABELE_UINT32, PER_TILE + 1, starts});
    const abele_tensor *own_columns =
        add_local(graph, tile, (abele_values){ABELE_UINT32, starts[PER_TILE], columns});
    const abele_tensor *own_weights =
        add_local(graph, tile, (abele_values){ABELE_FLOAT, starts[PER_TILE], of->weights + first});

    for (size_t way = 0; way < 2; way++) {
        const abele_tensor *parts[1 + MOST_GHOSTS] = {
            abele_tensor_slice(vectors[way], 0, tile * PER_TILE, (tile + 1) * PER_TILE)};
        for (size_t g = 0; g < ghost_count; g++)
            parts[1 + g] = abele_tensor_slice(vectors[way], 0, ghosts[g], ghosts[g] + 1);
        abele_graph_map(graph, parts[0], tile);
        abele_vertex *vertex = abele_graph_add_vertex(graph, sets[way], "SparseRows");
        abele_graph_map_vertex(graph, vertex, tile);
        abele_vertex_connect(vertex, "starts", own_starts);
        abele_vertex_connect(vertex, "columns", own_columns);
        abele_vertex_connect(vertex, "weights", own_weights);
        abele_vertex_connect(vertex, "x", abele_tensor_concat(0, 1 + ghost_count, parts));
        abele_vertex_connect(vertex, "y",
                             abele_tensor_slice(vectors[1 - way], 0, tile * PER_TILE, (tile + 1) * PER_TILE));
    }
}

static void race(const char *work, matrix of, int products, double target)
{
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, 1472, "vectors.c");
    const abele_tensor *vectors[2];
    abele_compute_set *sets[2];
    for (size_t way = 0; way < 2; way++) {
        vectors[way] = abele_graph_add_variable(graph, way ? "y" : "x", ABELE_FLOAT, ABELE_DIMS(ROWS));
        sets[way] = abele_graph_add_compute_set(graph, "product");
    }
    for (unsigned tile = 0; tile < TILES; tile++)
        add_tile(graph, &of, tile, vectors, sets);
    abele_graph_add_host_write(graph, "x", vectors[0]);
    abele_graph_add_host_read(graph, "y", vectors[1]);
    abele_program *program = abele_program_execute(sets[0]);
    if (products > 1)
        program = abele_program_repeat((uint64_t)products / 2,
                                       abele_program_append(program, abele_program_execute(sets[1])));
    abele_engine *engine = bench_engine(graph, program);

    of.x = bench_random_floats(ROWS);
    of.products = products;
    abele_engine_write(engine, "x", of.x, ROWS * sizeof(float));
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", run_openmp, &of}, target);
    bench_expect(engine, "y", of.y, ROWS * sizeof(float));
    bench_free(of.x);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    const matrix mesh = make_matrix();
    race("sparse product, 2.3 million rows, once", mesh, 1, 0.9);
    race("sparse product, 12 in a loop", mesh, 12, 0.9);
    bench_free(mesh.starts);
    bench_free(mesh.columns);
    bench_free(mesh.weights);
    bench_free(mesh.y);
    return 0;
}
