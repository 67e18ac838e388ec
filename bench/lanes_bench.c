/* Programs cut as people cut them for an IPU: six small vertices on each tile, on views of row-major arrays.
 */
#include "harness.h"

#include "codelets/lanes.c" // NOLINT(bugprone-suspicious-include): the peers run its functions

#include <stdio.h>
#include <string.h>

enum { TILES = 1472, WORKERS = 6, VERTICES = TILES * WORKERS, STEPS = 20 };

typedef struct range {
    size_t begin, end;
} range;

static range part_of(range whole, size_t part, size_t parts)
{
    const size_t size = whole.end - whole.begin;
    return (range){whole.begin + part * size / parts, whole.begin + (part + 1) * size / parts};
}

static const abele_tensor *add_array(abele_graph *graph, const char *name, abele_type type, size_t rank,
                                     const size_t *shape)
{
    const abele_tensor *array = abele_graph_add_variable(graph, name, type, rank, shape);
    const abele_tensor *flat = abele_tensor_flatten(array);
    for (size_t tile = 0; tile < TILES; tile++) {
        const range own = part_of((range){0, abele_tensor_count(array)}, tile, TILES);
        abele_graph_map(graph, abele_tensor_slice(flat, 0, own.begin, own.end), tile);
    }
    abele_graph_add_host_read(graph, name, array);
    abele_graph_add_host_write(graph, name, array);
    return array;
}

static abele_vertex *add_vertex(abele_graph *graph, abele_compute_set *set, const char *type, size_t number)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    abele_graph_map_vertex(graph, vertex, number / WORKERS);
    return vertex;
}

static void set_size(abele_vertex *vertex, const char *field, range of)
{
    abele_vertex_set(vertex, field, ABELE_SCALAR((double)(of.end - of.begin)));
}

static abele_engine *there_and_back(abele_graph *graph, abele_program *there, abele_program *back)
{
    return bench_engine(graph, abele_program_repeat(STEPS / 2, abele_program_append(there, back)));
}

/* The peer's two arrays, which begin alike. */
typedef struct arrays {
    float *a, *b;
    size_t count;
} arrays;

static arrays fill_arrays(abele_engine *engine, size_t count)
{
    const arrays made = {bench_random_floats(count), bench_array(count, sizeof(float)), count};
    memcpy(made.b, made.a, count * sizeof(float));
    abele_engine_write(engine, "a", made.a, count * sizeof(float));
    abele_engine_write(engine, "b", made.b, count * sizeof(float));
    return made;
}

static void check_arrays(abele_engine *engine, arrays expected)
{
    bench_expect(engine, "a", expected.a, expected.count * sizeof(float));
    bench_free(expected.a);
    bench_free(expected.b);
}

/* ---- Star stencils on views of a cube ---- */

enum { SIDE = 320 };

typedef struct star {
    size_t radius;
    arrays data;
} star;

/* 23 x 8 x 8 tiles, each cut 2 x 3 x 1 among its workers. */
static abele_program *star_step(abele_graph *graph, size_t radius, const abele_tensor *from,
                                const abele_tensor *to)
{
    char type[16];
    snprintf(type, sizeof type, "Star%zu", radius);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "star");
    const range inner = {radius, SIDE - radius};
    for (size_t v = 0; v < VERTICES; v++) {
        const size_t tile = v / WORKERS, worker = v % WORKERS;
        const range x = part_of(part_of(inner, tile / 64, 23), worker / 3, 2),
                    y = part_of(part_of(inner, tile / 8 % 8, 8), worker % 3, 3),
                    z = part_of(inner, tile % 8, 8);
        abele_vertex *vertex = add_vertex(graph, set, type, v);
        for (size_t halo = 0; halo <= radius; halo += radius) {
            const abele_tensor *box = abele_tensor_crop(
                halo ? from : to, 3, (size_t[]){x.begin - halo, y.begin - halo, z.begin - halo},
                (size_t[]){x.end + halo, y.end + halo, z.end + halo});
            abele_vertex_connect(vertex, halo ? "in" : "out", abele_tensor_flatten_dims(box, 0, 2));
        }
        set_size(vertex, "height", x);
        set_size(vertex, "width", y);
        set_size(vertex, "depth", z);
    }
    return abele_program_execute(set);
}

static inline __attribute__((always_inline)) void star_row(const float *restrict in, float *restrict out,
                                                           ptrdiff_t radius)
{
    const ptrdiff_t plane = (ptrdiff_t)SIDE * SIDE;
#pragma omp simd
    for (ptrdiff_t z = radius; z < SIDE - radius; z++) {
        float sum = STAR_CENTRE * in[z];
#pragma GCC unroll 4
        for (ptrdiff_t k = 1; k <= radius; k++)
            sum += STAR_RING(radius, k) * (in[z - k * plane] + in[z + k * plane] + in[z - k * SIDE] +
                                           in[z + k * SIDE] + in[z - k] + in[z + k]);
        out[z] = sum;
    }
}

/* Each radius has its own unrolled loop, and bands of rows keep their planes in the second-level cache. */
static void star_sweep(const float *from, float *to, size_t radius)
{
    const size_t inner = SIDE - 2 * radius, bands = radius == 1 ? 8 : 16;
#pragma omp for schedule(static) collapse(2)
    for (size_t band = 0; band < bands; band++)
        for (size_t x = radius; x < SIDE - radius; x++)
            for (size_t y = radius + band * inner / bands; y < radius + (band + 1) * inner / bands; y++) {
                const size_t row = (x * SIDE + y) * SIDE;
                if (radius == 1)
                    star_row(from + row, to + row, 1);
                else if (radius == 2)
                    star_row(from + row, to + row, 2);
                else if (radius == 3)
                    star_row(from + row, to + row, 3);
                else
                    star_row(from + row, to + row, 4);
            }
}

static void run_stars(void *context)
{
    const star *of = context;
#pragma omp parallel
    for (int i = 0; i < STEPS; i++)
        star_sweep(i % 2 ? of->data.b : of->data.a, i % 2 ? of->data.a : of->data.b, of->radius);
}

static void race_star(size_t radius)
{
    char work[64];
    snprintf(work, sizeof work, "star of radius %zu, views of %d^3", radius, SIDE);
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, TILES, "lanes.c");
    const size_t shape[] = {SIDE, SIDE, SIDE};
    const abele_tensor *a = add_array(graph, "a", ABELE_FLOAT, 3, shape),
                       *b = add_array(graph, "b", ABELE_FLOAT, 3, shape);
    abele_engine *engine =
        there_and_back(graph, star_step(graph, radius, a, b), star_step(graph, radius, b, a));
    star peer = {radius, fill_arrays(engine, (size_t)SIDE * SIDE * SIDE)};
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", run_stars, &peer}, 1.2);
    check_arrays(engine, peer.data);
}

/* ---- Lattice Boltzmann on an array of structs, with edges that wrap round ---- */

enum { LATTICE = 1024 };

typedef struct lattice {
    arrays data;
    bool *is_solid;
    float speed;
} lattice;

static const abele_tensor *with_halo(const abele_tensor *cells, size_t dim, range own)
{
    const size_t before = (own.begin + LATTICE - 1) % LATTICE, after = own.end % LATTICE;
    return abele_tensor_concat(dim, 3,
                               (const abele_tensor *[]){abele_tensor_slice(cells, dim, before, before + 1),
                                                        abele_tensor_slice(cells, dim, own.begin, own.end),
                                                        abele_tensor_slice(cells, dim, after, after + 1)});
}

/* 46 x 32 tiles, each cut 2 x 3 among its workers. */
static abele_program *lattice_step(abele_graph *graph, const abele_tensor *from, const abele_tensor *to,
                                   const abele_tensor *is_solid, const abele_tensor *speeds)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "lattice");
    const range all = {0, LATTICE};
    for (size_t v = 0; v < VERTICES; v++) {
        const size_t tile = v / WORKERS, worker = v % WORKERS;
        const range y = part_of(part_of(all, tile / 32, 46), worker / 3, 2),
                    x = part_of(part_of(all, tile % 32, 32), worker % 3, 3);
        const size_t begins[] = {y.begin, x.begin}, ends[] = {y.end, x.end};
        abele_vertex *vertex = add_vertex(graph, set, "Lattice", v);
        abele_vertex_connect(vertex, "from", abele_tensor_flatten(with_halo(with_halo(from, 0, y), 1, x)));
        abele_vertex_connect(vertex, "to", abele_tensor_flatten(abele_tensor_crop(to, 2, begins, ends)));
        abele_vertex_connect(vertex, "is_solid",
                             abele_tensor_flatten(abele_tensor_crop(is_solid, 2, begins, ends)));
        abele_vertex_connect(vertex, "speed", abele_tensor_index(speeds, v));
        set_size(vertex, "height", y);
        set_size(vertex, "width", x);
    }
    return abele_program_execute(set);
}

static void run_lattice(void *context)
{
    lattice *of = context;
    for (int i = 0; i < STEPS; i++) {
        const cell *from = (cell *)(i % 2 ? of->data.b : of->data.a);
        cell *to = (cell *)(i % 2 ? of->data.a : of->data.b);
        float speed = 0;
#pragma omp parallel for schedule(static) reduction(+ : speed)
        for (size_t y = 0; y < LATTICE; y++)
            for (int x = 0; x < LATTICE; x++)
                speed += update_cell(from + (y + LATTICE - 1) % LATTICE * LATTICE, from + y * LATTICE,
                                     from + (y + 1) % LATTICE * LATTICE, (x + LATTICE - 1) % LATTICE, x,
                                     (x + 1) % LATTICE, of->is_solid[y * LATTICE + (size_t)x],
                                     to + y * LATTICE + x);
        of->speed = speed;
    }
}

static void race_lattice(void)
{
    const char *work = "lattice Boltzmann, structs of 1024^2";
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, TILES, "lanes.c");
    const size_t shape[] = {LATTICE, LATTICE, SPEEDS}, count = (size_t)LATTICE * LATTICE;
    const abele_tensor *a = add_array(graph, "a", ABELE_FLOAT, 3, shape),
                       *b = add_array(graph, "b", ABELE_FLOAT, 3, shape),
                       *is_solid = add_array(graph, "is_solid", ABELE_BOOL, 2, shape),
                       *speeds = add_array(graph, "speeds", ABELE_FLOAT, 1, (size_t[]){VERTICES});
    abele_engine *engine = there_and_back(graph, lattice_step(graph, a, b, is_solid, speeds),
                                          lattice_step(graph, b, a, is_solid, speeds));

    /* Fluid nearly at rest, in a channel with a disc in it. */
    lattice peer = {{bench_random_floats(count * SPEEDS), bench_array(count, sizeof(cell)), count * SPEEDS},
                    bench_array(count, 1),
                    0};
    for (size_t i = 0; i < count * SPEEDS; i++)
        peer.data.a[i] = (1 + peer.data.a[i] / 64) *
                         (i % SPEEDS == 0  ? 16.0F
                          : i % SPEEDS < 5 ? 4.0F
                                           : 1.0F) /
                         36;
    for (size_t y = 0; y < LATTICE; y++)
        for (size_t x = 0; x < LATTICE; x++)
            peer.is_solid[y * LATTICE + x] = y == 0 || hypot((double)x - 300, (double)y - 500) < 100;
    abele_engine_write(engine, "a", peer.data.a, count * sizeof(cell));
    abele_engine_write(engine, "is_solid", peer.is_solid, count);
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", run_lattice, &peer}, 1.6);
    check_arrays(engine, peer.data);
    bench_free(peer.is_solid);
}

/* ---- A short series for each vertex ---- */

typedef struct series {
    const char *work, *type;
    void (*function)(const float *in, float *out, unsigned count);
    size_t length, results;
    float *in, *out;
} series;

static void run_series(void *context)
{
    const series *of = context;
#pragma omp parallel
    for (int i = 0; i < STEPS; i++)
#pragma omp for schedule(static)
        for (size_t v = 0; v < VERTICES; v++)
            of->function(of->in + v * of->length, of->out + v * of->results, (unsigned)of->length);
}

/* A run for each step, as a loop within one run would keep each series in cache for all its steps. */
static void run_each_step(void *engine)
{
    for (int i = 0; i < STEPS; i++)
        abele_engine_run(engine, 0);
}

static void race_series(series of)
{
    if (!bench_wants(of.work))
        return;
    abele_graph *graph = bench_graph(1, TILES, "lanes.c");
    const abele_tensor *in = add_array(graph, "in", ABELE_FLOAT, 2, (size_t[]){VERTICES, of.length}),
                       *out = add_array(graph, "out", ABELE_FLOAT, 2, (size_t[]){VERTICES, of.results});
    abele_compute_set *set = abele_graph_add_compute_set(graph, "series");
    for (size_t v = 0; v < VERTICES; v++) {
        abele_vertex *vertex = add_vertex(graph, set, of.type, v);
        abele_vertex_connect(vertex, "in", abele_tensor_index(in, v));
        abele_vertex_connect(vertex, "out", abele_tensor_index(out, v));
    }
    abele_engine *engine = bench_engine(graph, abele_program_execute(set));
    of.in = bench_random_floats(VERTICES * of.length);
    of.out = bench_array(VERTICES * of.results, sizeof(float));
    abele_engine_write(engine, "in", of.in, VERTICES * of.length * sizeof(float));
    bench_compare(of.work, (contender){"Abele", run_each_step, engine},
                  (contender){"OpenMP", run_series, &of}, 4);
    bench_expect(engine, "out", of.out, VERTICES * of.results * sizeof(float));
    bench_free(of.in);
    bench_free(of.out);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    for (size_t radius = 1; radius <= 4; radius++)
        race_star(radius);
    race_lattice();
    race_series((series){"Kalman filter, 8832 tracks of 128", "Track", filter_track, 128, .results = 128});
    race_series((series){"smoothing, 8832 series of 128", "Smooth", smooth, 128, .results = 128});
    race_series((series){"in-order sums, 8832 of 256", "SumSquares", sum_squares, 256, .results = 1});
    return 0;
}
