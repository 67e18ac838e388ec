/* Jacobi sweeps on a wide grid and on a cube. Each vertex reads its block with a halo straight from the grid.
 */
#include "harness.h"

enum { TILES = 1472, STEPS = 40 };

/* Square or cubic, inside a border that is never written. */
typedef struct grid {
    size_t rank, side;
    size_t tiles[3]; /* along each dimension */
    float *a, *b;
} grid;

static const abele_tensor *block_of(const grid *of, const abele_tensor *whole, size_t tile, size_t halo)
{
    size_t begins[3], ends[3];
    for (size_t d = of->rank; d-- > 0; tile /= of->tiles[d]) {
        const size_t at = tile % of->tiles[d];
        begins[d] = 1 + of->side * at / of->tiles[d] - halo;
        ends[d] = 1 + of->side * (at + 1) / of->tiles[d] + halo;
    }
    return abele_tensor_crop(whole, of->rank, begins, ends);
}

static abele_program *step(abele_graph *graph, const grid *of, const abele_tensor *from,
                           const abele_tensor *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
    abele_graph_map(graph, to, 0);
    for (size_t tile = 0; tile < of->tiles[0] * of->tiles[1] * of->tiles[2]; tile++) {
        const abele_tensor *out = block_of(of, to, tile, 0);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, of->rank == 2 ? "Average5" : "Average7");
        abele_vertex_connect(vertex, "in",
                             abele_tensor_flatten_dims(block_of(of, from, tile, 1), 0, of->rank - 1));
        abele_vertex_connect(vertex, "out", abele_tensor_flatten_dims(out, 0, of->rank - 1));
        if (of->rank == 3)
            abele_vertex_set(vertex, "height", ABELE_SCALAR((double)abele_tensor_shape(out)[1]));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, out, tile);
    }
    return abele_program_execute(set);
}

static void sweep_square(const float *restrict from, float *restrict to, size_t side)
{
    const size_t pitch = side + 2;
#pragma omp for schedule(static)
    for (size_t y = 1; y <= side; y++) {
        const float *here = from + y * pitch, *above = here - pitch, *below = here + pitch;
#pragma omp simd
        for (size_t x = 1; x <= side; x++)
            to[y * pitch + x] = (above[x] + here[x - 1] + here[x] + here[x + 1] + below[x]) * 0.2F;
    }
}

/* Bands of rows keep three planes of each in the second-level cache. */
static void sweep_cube(const float *restrict from, float *restrict to, size_t side)
{
    enum { BAND = 64 };
    const size_t pitch = side + 2, plane = pitch * pitch;
#pragma omp for schedule(static) collapse(2)
    for (size_t band = 0; band < side; band += BAND)
        for (size_t z = 1; z <= side; z++)
            for (size_t y = band + 1; y <= band + BAND; y++) {
                const size_t row = z * plane + y * pitch;
                const float *here = from + row, *front = here - plane, *above = here - pitch,
                            *below = here + pitch, *back = here + plane;
#pragma omp simd
                for (size_t x = 1; x <= side; x++)
                    to[row + x] =
                        (front[x] + above[x] + here[x - 1] + here[x] + here[x + 1] + below[x] + back[x]) *
                        (1.0F / 7);
            }
}

static void run_openmp(void *context)
{
    const grid *of = context;
#pragma omp parallel
    for (int i = 0; i < STEPS; i++)
        (of->rank == 2 ? sweep_square : sweep_cube)(i % 2 ? of->b : of->a, i % 2 ? of->a : of->b, of->side);
}

static void race(const char *work, grid of, double target)
{
    if (!bench_wants(work))
        return;
    const size_t shape[] = {of.side + 2, of.side + 2, of.side + 2};
    abele_graph *graph = bench_graph(1, TILES, "stencils.c");
    const abele_tensor *a = abele_graph_add_variable(graph, "a", ABELE_FLOAT, of.rank, shape);
    const abele_tensor *b = abele_graph_add_variable(graph, "b", ABELE_FLOAT, of.rank, shape);
    const size_t count = abele_tensor_count(a);
    abele_graph_add_host_read(graph, "a", a);
    abele_graph_add_host_write(graph, "a", a);
    abele_program *there = step(graph, &of, a, b), *back = step(graph, &of, b, a);
    abele_engine *engine = bench_engine(
        graph, abele_program_repeat(STEPS / 2, abele_program_sequence(ABELE_PROGRAMS(there, back))));

    of.a = bench_random_floats(count);
    of.b = bench_array(count, sizeof(float));
    abele_engine_write(engine, "a", of.a, count * sizeof(float));
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", run_openmp, &of}, target);
    bench_expect(engine, "a", of.a, count * sizeof(float));
    bench_free(of.a);
    bench_free(of.b);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    race("5-point 4096^2, 32 x 32 tiles", (grid){.rank = 2, .side = 4096, .tiles = {32, 32, 1}}, 1.2);
    race("5-point 4096^2, 38 x 38 tiles", (grid){.rank = 2, .side = 4096, .tiles = {38, 38, 1}}, 1.2);
    race("7-point 256^3, 32 x 32 x 1 tiles", (grid){.rank = 3, .side = 256, .tiles = {32, 32, 1}}, 1.2);
    race("7-point 256^3, 16 x 16 x 4 tiles", (grid){.rank = 3, .side = 256, .tiles = {16, 16, 4}}, 1.2);
    return 0;
}
