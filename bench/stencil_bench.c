/* Jacobi sweeps on a wide grid and on a cube. The tiles hold either blocks of their own, or views of one
 * array.
 */
#include "harness.h"

#include <string.h>

enum { TILES = 1472, STEPS = 40 };

/* How a sweep's result becomes the next one's input. The last is one operator that overwrites a square. */
typedef enum handover { ALTERNATES, COPIES_ALL, COPIES_CELLS, MAPS_IN_PLACE } handover;

/* Square or cubic, inside a border of zeros. */
typedef struct grid {
    size_t rank, side;
    size_t tiles[3]; /* along each dimension */
    bool is_blocked; /* each tile's block is stored apart, with a halo that is exchanged */
    bool is_helped;  /* abele/grid.h does that, and chooses the tiles where they are 0 */
    handover turn;
    float *a, *b;
} grid;

static size_t tile_count(const grid *of)
{
    return of->tiles[0] * of->tiles[1] * of->tiles[2];
}

static const abele_tensor *block_of(const grid *of, const abele_tensor *whole, size_t tile, size_t halo)
{
    const abele_tensor *source = of->is_blocked ? abele_tensor_index(whole, tile) : whole;
    size_t begins[3], ends[3];
    for (size_t d = of->rank; d-- > 0; tile /= of->tiles[d]) {
        const size_t at = of->is_blocked ? 0 : tile % of->tiles[d];
        begins[d] = 1 + of->side * at / of->tiles[d] - halo;
        ends[d] = 1 + of->side * (at + 1) / of->tiles[d] + halo;
    }
    return abele_tensor_crop(source, of->rank, begins, ends);
}

/* Layer `at` of a block with its halo, without the edges. */
static const abele_tensor *face_of(const abele_tensor *block, size_t dim, size_t at)
{
    for (size_t d = 0; d < abele_tensor_rank(block); d++)
        block = abele_tensor_slice(block, d, d == dim ? at : 1,
                                   d == dim ? at + 1 : abele_tensor_shape(block)[d] - 1);
    return block;
}

static abele_program *exchange(const grid *of, const abele_tensor *whole)
{
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t tile = 0; of->is_blocked && tile < tile_count(of); tile++)
        for (size_t d = of->rank, step = 1; d-- > 0; step *= of->tiles[d]) {
            if (tile / step % of->tiles[d] + 1 == of->tiles[d])
                continue;
            const abele_tensor *near = block_of(of, whole, tile, 1),
                               *far = block_of(of, whole, tile + step, 1);
            const size_t last = of->side / of->tiles[d];
            copies =
                abele_program_append(copies, abele_program_copy(face_of(near, d, last), face_of(far, d, 0)));
            copies = abele_program_append(copies,
                                          abele_program_copy(face_of(far, d, 1), face_of(near, d, last + 1)));
        }
    return copies;
}

static abele_program *step(abele_graph *graph, const grid *of, const abele_tensor *from,
                           const abele_tensor *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
    abele_graph_map(graph, to, 0);
    for (size_t tile = 0; tile < tile_count(of); tile++) {
        const abele_tensor *out = block_of(of, to, tile, 0);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, of->rank == 2 ? "Average5" : "Average7");
        abele_vertex_connect(vertex, "in",
                             abele_tensor_flatten_dims(block_of(of, from, tile, 1), 0, of->rank - 1));
        abele_vertex_connect(vertex, "out", abele_tensor_flatten_dims(out, 0, of->rank - 1));
        if (of->rank == 3)
            abele_vertex_set(vertex, "height", ABELE_SCALAR((double)abele_tensor_shape(out)[1]));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, block_of(of, to, tile, of->is_blocked), tile);
    }
    return abele_program_append(exchange(of, from), abele_program_execute(set));
}

/* All cells but the border, in row-major order. */
static const abele_tensor *cells_of(const grid *of, const abele_tensor *whole)
{
    const abele_tensor *blocks[TILES] = {0};
    size_t count = tile_count(of);
    for (size_t tile = 0; tile < count; tile++)
        blocks[tile] = block_of(of, whole, tile, 0);
    for (size_t d = of->rank; d-- > 0;) {
        size_t joined = 0;
        for (size_t first = 0; first < count; first += of->tiles[d])
            blocks[joined++] = abele_tensor_concat(d, of->tiles[d], blocks + first);
        count = joined;
    }
    return blocks[0];
}

static abele_program *map_in_place(abele_graph *graph, const grid *of, const abele_tensor *whole)
{
    const size_t corners[][2] = {{0, 1}, {1, 0}, {1, 1}, {1, 2}, {2, 1}};
    const abele_tensor *at[5];
    for (size_t c = 0; c < 5; c++)
        at[c] = abele_tensor_crop(whole, 2, corners[c],
                                  (size_t[]){corners[c][0] + of->side, corners[c][1] + of->side});
    abele_graph_map_linearly(graph, whole, NULL);
    const abele_expr *sum =
        ABELE_APPLY(ADD, ABELE_APPLY(ADD, ABELE_TENSOR(at[0]), ABELE_TENSOR(at[1])), ABELE_TENSOR(at[2]));
    sum = ABELE_APPLY(ADD, ABELE_APPLY(ADD, sum, ABELE_TENSOR(at[3])), ABELE_TENSOR(at[4]));
    return abele_op_assign(at[2], ABELE_APPLY(MULTIPLY, sum, ABELE_NUMBER(0.2)));
}

static abele_engine *build(const grid *of)
{
    size_t shape[4] = {tile_count(of)};
    for (size_t d = 0; d < of->rank; d++)
        shape[d + of->is_blocked] = of->side / (of->is_blocked ? of->tiles[d] : 1) + 2;
    abele_graph *graph = bench_graph(1, TILES, "stencils.c");
    const abele_tensor *a =
        abele_graph_add_variable(graph, "a", ABELE_FLOAT, of->rank + of->is_blocked, shape);

    abele_graph_add_host_read(graph, "cells", cells_of(of, a));
    abele_graph_add_host_write(graph, "cells", cells_of(of, a));
    if (of->turn == MAPS_IN_PLACE)
        return bench_engine(graph, abele_program_repeat(STEPS, map_in_place(graph, of, a)));
    const abele_tensor *b =
        abele_graph_add_variable(graph, "b", ABELE_FLOAT, of->rank + of->is_blocked, shape);
    abele_program *there = step(graph, of, a, b), *back = step(graph, of, b, a);
    if (of->turn != ALTERNATES) {
        abele_program_release(back);
        back = of->turn == COPIES_ALL ? abele_program_copy(b, a)
                                      : abele_program_copy(cells_of(of, b), cells_of(of, a));
    }
    return bench_engine(graph, abele_program_repeat(of->turn == ALTERNATES ? STEPS / 2 : STEPS,
                                                    abele_program_sequence(ABELE_PROGRAMS(there, back))));
}

static abele_program *helped_step(abele_graph *graph, size_t rank, const abele_grid *from,
                                  const abele_grid *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
    for (size_t b = 0; b < abele_grid_block_count(from); b++) {
        const abele_grid_block in = abele_grid_block_at(from, b), out = abele_grid_block_at(to, b);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, rank == 2 ? "Average5" : "Average7");
        abele_vertex_connect(vertex, "in", abele_tensor_flatten_dims(in.with_halo, 0, rank - 1));
        abele_vertex_connect(vertex, "out", abele_tensor_flatten_dims(out.interior, 0, rank - 1));
        if (rank == 3)
            abele_vertex_set(vertex, "height", ABELE_SCALAR((double)abele_tensor_shape(out.interior)[1]));
        abele_graph_map_vertex(graph, vertex, out.tile);
    }
    return abele_program_append(abele_grid_exchange(from), abele_program_execute(set));
}

static abele_engine *build_helped(const grid *of)
{
    const abele_grid_layout layout = {.rank = of->rank,
                                      .shape = {of->side, of->side, of->side},
                                      .halo = 1,
                                      .blocks = {of->tiles[0], of->tiles[1], of->tiles[2]}};
    abele_graph *graph = bench_graph(1, TILES, "stencils.c");
    abele_grid *a = abele_grid_create(graph, "a", ABELE_FLOAT, layout),
               *b = abele_grid_create(graph, "b", ABELE_FLOAT, layout);
    abele_graph_add_host_read(graph, "cells", abele_grid_cells(a));
    abele_graph_add_host_write(graph, "cells", abele_grid_cells(a));
    abele_program *there = helped_step(graph, of->rank, a, b), *back = helped_step(graph, of->rank, b, a);
    abele_grid_destroy(a);
    abele_grid_destroy(b);
    return bench_engine(graph,
                        abele_program_repeat(STEPS / 2, abele_program_sequence(ABELE_PROGRAMS(there, back))));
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

/* Where the peer keeps a row of cells. */
static float *row_of(const grid *of, size_t row)
{
    const size_t pitch = of->side + 2;
    return of->a + ((of->rank == 3 ? row / of->side + 1 : 0) * pitch + row % of->side + 1) * pitch + 1;
}

static void race(const char *work, grid of)
{
    if (!bench_wants(work))
        return;
    const size_t rows = of.rank == 3 ? of.side * of.side : of.side, row_bytes = of.side * sizeof(float),
                 pitch = of.side + 2;
    float *cells = bench_random_floats(rows * of.side);
    of.a = bench_array(pitch * pitch * (of.rank == 3 ? pitch : 1), sizeof(float));
    of.b = bench_array(pitch * pitch * (of.rank == 3 ? pitch : 1), sizeof(float));
    for (size_t row = 0; row < rows; row++)
        memcpy(row_of(&of, row), cells + row * of.side, row_bytes);
    abele_engine *engine = of.is_helped ? build_helped(&of) : build(&of);
    abele_engine_write(engine, "cells", cells, rows * row_bytes);

    bench_compare(work, bench_abele(engine), (contender){"OpenMP", run_openmp, &of}, 1.2);
    for (size_t row = 0; row < rows; row++)
        memcpy(cells + row * of.side, row_of(&of, row), row_bytes);
    bench_expect(engine, "cells", cells, rows * row_bytes);
    bench_free(of.a);
    bench_free(of.b);
    bench_free(cells);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    race("5-point 4096^2, 32 x 32 blocks",
         (grid){.rank = 2, .side = 4096, .tiles = {32, 32, 1}, .is_blocked = true});
    race("5-point 4096^2, grid helper", (grid){.rank = 2, .side = 4096, .is_helped = true});
    race("5-point 4096^2, 32 x 32 views", (grid){.rank = 2, .side = 4096, .tiles = {32, 32, 1}});
    race("5-point 4096^2, views, all copied back",
         (grid){.rank = 2, .side = 4096, .tiles = {32, 32, 1}, .turn = COPIES_ALL});
    race("5-point 4096^2, views, cells copied back",
         (grid){.rank = 2, .side = 4096, .tiles = {32, 32, 1}, .turn = COPIES_CELLS});
    race("5-point 4096^2, blocks, cells copied back",
         (grid){.rank = 2, .side = 4096, .tiles = {32, 32, 1}, .is_blocked = true, .turn = COPIES_CELLS});
    race("5-point 4096^2, one operator in place",
         (grid){.rank = 2, .side = 4096, .tiles = {1, 1, 1}, .turn = MAPS_IN_PLACE});
    race("5-point 320^2, blocks, all copied back",
         (grid){.rank = 2, .side = 320, .tiles = {32, 32, 1}, .is_blocked = true, .turn = COPIES_ALL});
    race("7-point 256^3, views, all copied back",
         (grid){.rank = 3, .side = 256, .tiles = {32, 32, 1}, .turn = COPIES_ALL});
    race("7-point 256^3, grid helper", (grid){.rank = 3, .side = 256, .is_helped = true});
    race("7-point 256^3, 32 x 32 x 1 views", (grid){.rank = 3, .side = 256, .tiles = {32, 32, 1}});
    race("7-point 256^3, 16 x 16 x 4 blocks",
         (grid){.rank = 3, .side = 256, .tiles = {16, 16, 4}, .is_blocked = true});
    race("7-point 256^3, 16 x 16 x 4 views", (grid){.rank = 3, .side = 256, .tiles = {16, 16, 4}});
    return 0;
}
