/* What the planner decides for loops over grids, and that every schedule gives the bits of a plain loop. */
#include "support/small_graph.h"

#include "host/host.h"
#include "host/search.h"
#include "runtime/flow.h"

#include <math.h>

/* ---- A grid of blocks, each a row of cells that is mixed with its neighbours' ---- */

typedef struct {
    ABELE_INPUT_ROWS(unsigned) in;
    ABELE_OUTPUT_VECTOR(unsigned) out;
    unsigned effort;
} Mix;

static unsigned mix(unsigned sum, unsigned next)
{
    return (sum ^ sum >> 7) * 2654435761U + next;
}

ABELE_VERTEX(Mix)
{
    for (unsigned x = 0; x < self->out.size; x++) {
        unsigned sum = 0;
        for (unsigned turn = 0; turn < self->effort; turn++)
            for (unsigned y = 0; y < self->in.size; y++)
                sum = mix(sum, ABELE_ROW(self->in, y)[x]);
        self->out.data[x] = sum;
    }
    return true;
}

typedef Mix SlowMix;

ABELE_VERTEX(SlowMix)
{
    return abele_vertex_Mix(self);
}

enum { CELLS = 8, MOST_NEIGHBOURS = 27 };

typedef struct grid {
    size_t shape[3]; /* in blocks */
    uint64_t repeats;
    bool has_corners, is_periodic;
    bool copies_halos;  /* each vertex reads a copy of its neighbours */
    bool copies_edge;   /* one move takes the first block of each plane to where the second reads it */
    size_t tile_stride; /* a prime, which scatters the blocks over the tiles; or 1 */
    size_t slow_blocks;
} grid;

static size_t block_count(const grid *of)
{
    return of->shape[0] * of->shape[1] * of->shape[2];
}

static size_t plane_of(const grid *of)
{
    return of->shape[1] * of->shape[2];
}

static unsigned effort_of(const grid *of, size_t block)
{
    return block < of->slow_blocks ? 20000 : 1;
}

static size_t find_neighbours(const grid *of, size_t block, size_t *neighbours)
{
    size_t count = 0;
    for (size_t way = 0; way < MOST_NEIGHBOURS; way++) {
        size_t other = 0, turns = 0, weight = 1;
        bool is_inside = true;
        for (size_t d = 3, digits = way; d-- > 0; digits /= 3, weight *= of->shape[d]) {
            const size_t extent = of->shape[d], at = block / weight % extent + extent + digits % 3 - 1;
            is_inside &= at / extent == 1 || (of->is_periodic && extent > 1);
            turns += digits % 3 != 1;
            other += at % extent * weight;
        }
        if (is_inside && (turns <= 1 || of->has_corners))
            neighbours[count++] = other;
    }
    return count;
}

static const abele_tensor *add_cells(abele_graph *graph, const char *name, size_t blocks)
{
    const abele_tensor *cells =
        abele_graph_add_variable(graph, name, ABELE_UINT32, ABELE_DIMS(blocks, CELLS));
    assert_ok(abele_graph_map(graph, cells, 0));
    return cells;
}

static abele_program *add_step(abele_graph *graph, const grid *of, const abele_tensor *from,
                               const abele_tensor *to)
{
    abele_program *copies = abele_program_sequence(0, NULL);
    const abele_tensor *edge = add_cells(graph, "edge", of->shape[0]);
    if (of->copies_edge)
        copies = abele_program_append(
            copies, abele_program_copy(abele_tensor_subsample(from, 0, plane_of(of)), edge));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "mix");
    for (size_t block = 0; block < block_count(of); block++) {
        size_t neighbours[MOST_NEIGHBOURS];
        const size_t count = find_neighbours(of, block, neighbours);
        const abele_tensor *halo = of->copies_halos ? add_cells(graph, "halo", count) : NULL;
        abele_vertex *vertex =
            abele_graph_add_vertex(graph, set, block < of->slow_blocks ? "SlowMix" : "Mix");
        for (size_t n = 0; n < count; n++) {
            const abele_tensor *row = abele_tensor_index(from, neighbours[n]);
            if (of->copies_edge && neighbours[n] + 1 == block && block % plane_of(of) == 1) {
                row = abele_tensor_index(edge, block / plane_of(of));
            } else if (halo && neighbours[n] != block) {
                copies = abele_program_append(copies, abele_program_copy(row, abele_tensor_index(halo, n)));
                row = abele_tensor_index(halo, n);
            }
            assert_ok(abele_vertex_connect_row(vertex, "in", n, row));
        }
        assert_ok(abele_vertex_connect(vertex, "out", abele_tensor_index(to, block)) &&
                  abele_vertex_set(vertex, "effort", ABELE_SCALAR(effort_of(of, block))) &&
                  abele_graph_map_vertex(graph, vertex, block * of->tile_stride % block_count(of)));
    }
    return abele_program_append(copies, abele_program_execute(set));
}

static void step_plainly(const grid *of, const unsigned *from, unsigned *to)
{
    for (size_t block = 0; block < block_count(of); block++) {
        size_t neighbours[MOST_NEIGHBOURS];
        const size_t count = find_neighbours(of, block, neighbours);
        for (size_t x = 0; x < CELLS; x++) {
            unsigned sum = 0;
            for (size_t n = 0; n < count * effort_of(of, block); n++)
                sum = mix(sum, from[neighbours[n % count] * CELLS + x]);
            to[block * CELLS + x] = sum;
        }
    }
}

/* ---- Running it ---- */

typedef struct loaded {
    grid grid;
    abele_executable *executable;
    ab_host_io *io;
    ab_backend *backend;
    ab_flow *flow;
    ab_access *cells;
    ab_window *window;
    ab_host_choices choices;
    unsigned *expected;
} loaded;

/* Each thread's share of the cache holds both arrays' cells for so many blocks. The search never gets far. */
static ab_tuning tuning_for(size_t blocks, size_t team_threads)
{
    return (ab_tuning){.private_cache = 256,
                       .shared_cache = blocks * 2 * CELLS * sizeof(unsigned),
                       .team_threads = team_threads,
                       .largest_move = 1 << 16,
                       .task_ns = 0.5,
                       .search_share = 1e-12};
}

static loaded *load(grid of, size_t threads, ab_tuning tuning)
{
    loaded *self = AB_NEW(loaded, 1);
    const size_t blocks = block_count(&of);
    self->grid = of;
    of.tile_stride = AB_MAX(of.tile_stride, 1);
    abele_graph *graph = small_graph(blocks + blocks % 2);
    const abele_tensor *a = add_cells(graph, "a", blocks), *b = add_cells(graph, "b", blocks);
    assert_ok(abele_graph_add_host_read(graph, "a", a));
    abele_program *there = add_step(graph, &of, a, b), *back = add_step(graph, &of, b, a);
    abele_program *loop = abele_program_repeat(of.repeats, abele_program_append(there, back));
    self->executable = abele_compile(graph, 1, &loop, NULL);
    abele_graph_release(graph);
    assert_ok(self->executable);

    self->io = ab_host_io_create(self->executable, true);
    ab_backend *backend = self->backend = ab_host_create_tuned(
        self->executable, &(ab_backend_options){.threads = threads, .skipped_passes = AB_ALL_PASSES}, &tuning,
        &self->choices);
    assert_ok(backend);
    self->flow = ab_flow_create(self->executable, backend, self->io);
    self->cells = backend->plan_access(backend, &self->executable->host_reads.items->view);
    assert_ok(self->flow && backend->prepare(backend) && backend->reset(backend));
    assert_int_equal(((ab_host *)backend)->windows.count, 1);
    self->window = ((ab_host *)backend)->windows.items[0];

    self->expected = AB_NEW(unsigned, 2 * blocks * CELLS);
    for (size_t i = 0; i < blocks * CELLS; i++)
        self->expected[i] = (unsigned)i;
    backend->write(backend, NULL, self->cells, 0, self->expected);
    return self;
}

static void run_and_check(loaded *self)
{
    const size_t count = block_count(&self->grid) * CELLS;
    for (uint64_t i = 0; i < self->grid.repeats; i++) {
        step_plainly(&self->grid, self->expected, self->expected + count);
        step_plainly(&self->grid, self->expected + count, self->expected);
    }
    assert_ok(ab_flow_run(self->flow, 0));
    self->backend->read(self->backend, NULL, self->cells, 0, self->expected + count);
    assert_memory_equal(self->expected + count, self->expected, count * sizeof(unsigned));
}

static void discard(loaded *self)
{
    ab_flow_destroy(self->flow);
    self->backend->destroy(self->backend);
    ab_host_io_destroy(self->io);
    abele_executable_release(self->executable);
    free(self->expected);
    free(self);
}

static ab_tiling tiling_of(const loaded *self)
{
    const ab_recipe *recipe = &self->window->schedule.recipe;
    const ab_window_analysis *analysis = self->window->analysis;
    return recipe->kind == AB_BY_TRAPEZOIDS
               ? ab_tile_trapezoids(self->window->host, &analysis->conflicts, recipe->trapezoids)
               : ab_tile_wavefronts(self->window->host, &analysis->conflicts,
                                    &analysis->coordinates[recipe->halving], recipe->wavefronts);
}

/* The part of the vertices' runs whose block is not among the last `capacity` to have been used. */
static double miss_rate(const loaded *self, size_t capacity)
{
    const size_t blocks = block_count(&self->grid);
    ab_tiling tiling = tiling_of(self);
    uint32_t *recent = AB_NEW(uint32_t, capacity); /* tiles, plus 1 */
    size_t misses = 0;
    for (size_t i = 0; i < tiling.tasks.items[tiling.tasks.count - 1].end; i++) {
        const ab_item *item = &self->window->analysis->items.items[tiling.instances[i].item];
        if (item->kind == AB_ITEM_MOVE)
            continue;
        size_t at = 0;
        const uint32_t tile = item->vertices[0]->vertex->tile + 1;
        while (at + 1 < capacity && recent[at] != tile)
            at++;
        misses += recent[at] != tile;
        memmove(recent + 1, recent, at * sizeof *recent);
        recent[0] = tile;
    }
    const double rate = (double)misses / (double)(2 * blocks * tiling.iterations);
    free(recent);
    ab_tiling_free(&tiling);
    return rate;
}

/* ---- Tests ---- */

static grid random_grid(generator *random)
{
    const size_t rank = 1 + random_below(random, 3), least = (size_t[]){20, 7, 5}[rank - 1];
    grid of = {{1, 1, 1}, .repeats = 2 + random_below(random, 9)};
    for (size_t d = 0; d < rank; d++)
        of.shape[d] = least + random_below(random, least / 2 + 1);
    of.has_corners = random_below(random, 2);
    of.is_periodic = random_below(random, 3) == 0;
    of.copies_halos = random_below(random, 2) && !(rank == 3 && of.has_corners);
    of.copies_edge = rank > 1 && random_below(random, 2);
    of.tile_stride = random_below(random, 3) ? 1 : 101;
    return of;
}

static void any_tiling_gives_the_same_bits(void **state)
{
    size_t slabs = 0;
    for (uint64_t seed = 0; seed < seed_count(30); seed++) {
        generator random = {seed};
        const size_t threads = 1 + random_below(&random, 5);
        loaded *self = load(random_grid(&random), threads, tuning_for(8, 2));
        ab_window *window = self->window;
        run_and_check(self);
        for (int turn = 0; turn < 4; turn++) {
            ab_recipe recipe = {
                AB_BY_TRAPEZOIDS,
                {1 + (uint32_t)random_below(&random, 5), 1 + (uint32_t)random_below(&random, 9), 256},
                .halving = (ab_halving)turn % AB_HALVINGS,
                .wavefronts.teams = 1};
            if (turn > 0) {
                ab_window_fit_wavefronts(window, &recipe); /* for the coordinates */
                const uint32_t rank = window->analysis->coordinates[recipe.halving].rank;
                recipe.kind = rank ? AB_BY_WAVEFRONTS : AB_BY_LEVEL;
                recipe.wavefronts = (ab_wavefronts){
                    recipe.trapezoids.iterations, 1 + (uint32_t)random_below(&random, threads), {1}};
                for (uint32_t d = 0; d < rank; d++)
                    recipe.wavefronts.widths[d] = (d == 0) + (int32_t)random_below(&random, 5);
                slabs += recipe.wavefronts.widths[2] > 0;
            }
            ab_arena_free(&window->schedule.arena);
            window->schedule = ab_window_schedule_make(window, &recipe, false);
            run_and_check(self);
        }
        discard(self);
    }
    assert_true(slabs > 0);
}

/* Where only faces touch, the cross-section is cut along its diagonals. */
static void coordinates_are_those_of_the_grid(void **state)
{
    for (int style = 0; style < 4; style++) {
        const grid of = {
            {12, 10, 9}, 2, .has_corners = style < 2, .is_periodic = style == 1, .copies_halos = style == 3};
        loaded *self = load(of, 2, tuning_for(8, 2));
        const ab_conflicts *conflicts = &self->window->analysis->conflicts;
        ab_coordinates found = ab_coordinates_find(conflicts, AB_HALVE_BY_TILE);
        assert_int_equal(found.rank, 3);
        for (size_t d = 3, weight = 1; d-- > 0; weight *= of.shape[d]) {
            const ab_dimension *dimension = &found.dimensions[d];
            assert_true(fabs(dimension->slope - 2) < 0.01);
            assert_int_equal(dimension->is_periodic, of.is_periodic);
            if (of.has_corners || d == 0)
                assert_int_equal(dimension->extent, of.shape[d]);
            else
                assert_in_range(dimension->extent, 17, 18);
            for (uint32_t i = 0; i < conflicts->count && style == 0; i++)
                assert_int_equal(dimension->of[i],
                                 conflicts->items[i].vertices[0]->vertex->tile / weight % of.shape[d]);
        }
        ab_coordinates_free(&found);
        discard(self);
    }
}

/* Each thread has room for 48 blocks. Step by step, every run of a vertex would miss. */
static void wide_grids_mostly_stay_in_cache(void **state)
{
    const struct {
        grid grid;
        double most_misses;
    } cases[] = {{{{30, 30, 1}, 16, .has_corners = true}, 0.3},
                 {{{30, 30, 1}, 16, .tile_stride = 101}, 0.3},
                 {{{30, 30, 1}, 16, .has_corners = true, .is_periodic = true}, 0.4},
                 {{{20, 20, 2}, 16, .has_corners = true}, 0.4},
                 {{{160, 4, 1}, 16, .has_corners = true, .copies_edge = true}, 0.25}};
    for (size_t c = 0; c < AB_COUNT_OF(cases); c++) {
        loaded *self = load(cases[c].grid, 2, tuning_for(48, 2));
        assert_int_equal(self->window->schedule.recipe.kind, c < 4 ? AB_BY_WAVEFRONTS : AB_BY_TRAPEZOIDS);
        assert_true(miss_rate(self, 56) < cases[c].most_misses);
        discard(self);
    }
}

static void a_thread_keeps_the_tiles_that_a_phase_would_give_it(void **state)
{
    enum { THREADS = 3, BLOCKS = 1200 };
    loaded *self = load((grid){{BLOCKS, 1, 1}, 4, .copies_halos = true}, THREADS, tuning_for(100, THREADS));
    assert_int_equal(self->window->schedule.recipe.kind, AB_BY_TRAPEZOIDS);
    ab_tiling tiling = tiling_of(self);
    size_t at_home = 0;
    for (const ab_tiled_task *task = tiling.tasks.items; task < tiling.tasks.items + tiling.tasks.count;
         task++)
        for (size_t i = task->begin; i < task->end; i++) {
            const ab_item *item = &self->window->analysis->items.items[tiling.instances[i].item];
            at_home +=
                item->vertex_count && item->vertices[0]->vertex->tile / (BLOCKS / THREADS) == task->queue;
        }
    assert_true((double)at_home > 0.95 * 2 * (double)BLOCKS * tiling.iterations);
    ab_tiling_free(&tiling);
    discard(self);
}

static void the_search_changes_no_bit_and_ends(void **state)
{
    size_t rivals = 0;
    for (uint64_t seed = 0; seed < seed_count(8); seed++) {
        generator random = {seed};
        ab_tuning tuning = tuning_for(16, 2);
        tuning.search_share = 1e12;
        loaded *self = load(random_grid(&random), 2, tuning);
        for (int run = 0; self->choices.unsettled_windows; run++) {
            assert_true(run < 1000);
            run_and_check(self);
        }
        assert_null(self->window->analysis);
        run_and_check(self);
        rivals += self->choices.rivals;
        discard(self);
    }
    assert_true(rivals > 0);
}

/* By their bytes, the slow vertices would all be in the first chunk. */
static void measured_costs_spread_slow_vertices_in_the_first_run(void **state)
{
    ab_tuning tuning = tuning_for(1000, 2);
    tuning.fuse_above_ns = INFINITY;
    tuning.search_share = 1e12;
    loaded *self = load((grid){{256, 1, 1}, 2, .slow_blocks = 8}, 2, tuning);
    assert_in_range(self->window->schedule.phases[0]->chunks[0].items->count, 7, 8);
    run_and_check(self);
    assert_int_equal(self->choices.rivals, 1);

    ab_window_schedule again = ab_window_schedule_make(self->window, &self->window->schedule.recipe, false);
    assert_in_range(again.phases[0]->chunks[0].items->count, 1, 2);
    ab_arena_free(&again.arena);
    discard(self);
}

int main(void)
{
    if (!ABELE_REGISTER(Mix, ABELE_FIELD(Mix, in), ABELE_FIELD(Mix, out), ABELE_STATE_FIELD(Mix, effort)) ||
        !ABELE_REGISTER(SlowMix, ABELE_FIELD(Mix, in), ABELE_FIELD(Mix, out), ABELE_STATE_FIELD(Mix, effort)))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_tiling_gives_the_same_bits),
        cmocka_unit_test(coordinates_are_those_of_the_grid),
        cmocka_unit_test(wide_grids_mostly_stay_in_cache),
        cmocka_unit_test(a_thread_keeps_the_tiles_that_a_phase_would_give_it),
        cmocka_unit_test(the_search_changes_no_bit_and_ends),
        cmocka_unit_test(measured_costs_spread_slow_vertices_in_the_first_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
