/* Grids against plain indexing. */
#include "support/support.h"

#include <abele/binding.h>

enum { RANK = ABELE_GRID_MAX_RANK, OUTSIDE = -7 };

static abele_graph *graph_of(size_t ipus, size_t tiles_per_ipu)
{
    abele_target *target = abele_target_create("ipu2", ipus);
    assert_ok(abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, tiles_per_ipu));
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    return graph;
}

static abele_grid_layout random_layout(generator *random, size_t tiles)
{
    abele_grid_layout layout = {.rank = 1 + random_below(random, RANK),
                                .halo = random_below(random, 4),
                                .corners = random_below(random, 2)};
    for (size_t d = 0; d < layout.rank; d++) {
        layout.shape[d] = 1 + random_below(random, random_below(random, 2) ? 3 : 13);
        layout.periodic[d] = random_below(random, 2);
        layout.blocks[d] = random_below(random, 1 + (layout.shape[d] < tiles ? layout.shape[d] : tiles));
        tiles /= layout.blocks[d] ? layout.blocks[d] : 1;
    }
    return layout;
}

/* What element `i` of a block with its halo holds after an exchange, if cell n of the grid holds n + 1. */
static int32_t expected_at(const abele_grid_layout *layout, const abele_grid_block *block, size_t i)
{
    const size_t *stored = abele_tensor_shape(block->with_halo);
    long cell = 0, stride = 1, offsets = 0;
    for (size_t d = layout->rank; d-- > 0; i /= stored[d]) {
        const long extent = (long)layout->shape[d], within = (long)(i % stored[d]) - (long)layout->halo,
                   place = (long)block->origin[d] + within;
        if (!layout->periodic[d] && (place < 0 || place >= extent))
            return OUTSIDE;
        offsets += within < 0 || within >= (long)abele_tensor_shape(block->interior)[d];
        cell += (place % extent + extent) % extent * stride;
        stride *= extent;
    }
    return offsets > 1 && !layout->corners ? 0 : (int32_t)cell + 1;
}

static size_t occurrences(const char *text, const char *word)
{
    size_t count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

static void check_exchange(abele_graph *graph, abele_grid_layout layout, const char *mode)
{
    layout.outside = ABELE_SCALAR(OUTSIDE);
    abele_grid *grid = abele_grid_create(graph, "grid", ABELE_INT32, layout);
    const abele_tensor *cells = abele_grid_cells(grid), *all = NULL;
    assert_ok(abele_graph_add_host_write(graph, "cells", cells));
    assert_memory_equal(abele_tensor_shape(cells), layout.shape, layout.rank * sizeof(size_t));
    for (size_t b = 0; b < abele_grid_block_count(grid); b++) {
        const abele_tensor *flat = abele_tensor_flatten(abele_grid_block_at(grid, b).with_halo);
        assert_true(abele_tensor_is_contiguous(flat));
        all = all ? abele_tensor_concat(0, ABELE_TENSORS(all, flat)) : flat;
    }
    assert_ok(abele_graph_add_host_read(graph, "all", all));

    const size_t stored = abele_tensor_count(all);
    int32_t *values = calloc(stored, sizeof *values);
    for (size_t i = 0; i < stored; i++)
        values[i] = (int32_t)i + 1;
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.mode", mode}};
    abele_engine *engine =
        abele_engine_create(abele_compile(graph, ABELE_PROGRAMS(abele_grid_exchange(grid)), NULL), &settings);
    assert_ok(abele_engine_write(engine, "cells", values, abele_tensor_count(cells) * sizeof *values) &&
              abele_engine_run(engine, 0));
    abele_error error = {0};
    if (!abele_engine_read(engine, "all", values, stored * sizeof *values))
        abele_error_take(&error);
    size_t unfilled = 0;
    const int32_t *value = values;
    for (size_t b = 0; b < abele_grid_block_count(grid); b++) {
        const abele_grid_block block = abele_grid_block_at(grid, b);
        for (size_t i = 0; i < abele_tensor_count(block.with_halo); i++, value++) {
            assert_int_equal(*value, expected_at(&layout, &block, i));
            unfilled += *value == 0;
        }
    }

    /* To the checker, all is defined but the corners that were not asked for. */
    char count[64];
    snprintf(count, sizeof count,
             unfilled > 1 ? "undefined-delivery, %zu times" : "undefined-delivery:", unfilled);
    if (unfilled > 0 && strcmp(mode, "check") == 0)
        assert_non_null(strstr(error.message, count));
    else
        assert_string_equal(error.message, "");

    char *plan =
        abele_executable_inspect(abele_engine_executable(engine), ABELE_INSPECT_JSON, ABELE_ALL_TILES, NULL);
    assert_int_equal(occurrences(plan, "\"kind\":\"exchange\""),
                     layout.halo && abele_grid_block_count(grid) > 1);
    abele_free(plan);
    free(values);
    abele_engine_destroy(engine);
    abele_grid_destroy(grid);
}

static void one_exchange_fills_every_halo(void **state)
{
    for (size_t seed = 0; seed < seed_count(300); seed++) {
        generator random = {seed};
        const size_t ipus = 1 + random_below(&random, 3), per_ipu = 2 + 2 * random_below(&random, 8);
        abele_graph *graph = graph_of(ipus, per_ipu);
        check_exchange(graph, random_layout(&random, ipus * per_ipu),
                       (const char *[]){"model", "fast", "check", "fast"}[seed % 4]);
        abele_graph_release(graph);
    }
}

static void chosen_blocks_cover_grids_of_prime_sizes(void **state)
{
    const abele_grid_layout layouts[] = {
        {.rank = 1, .shape = {30011}, .halo = 2, .periodic = {true}},
        {.rank = 2, .shape = {211, 307}, .halo = 1, .corners = true},
        {.rank = 3, .shape = {37, 41, 43}, .halo = 1, .corners = true, .periodic = {false, true}}};
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        abele_graph *graph = graph_of(3, 4);
        check_exchange(graph, layouts[i], "fast");
        abele_graph_release(graph);
    }
}

static void blocks_have_a_tile_each_and_ipus_an_even_share(void **state)
{
    for (size_t seed = 0; seed < seed_count(300); seed++) {
        generator random = {seed};
        const size_t ipus = 1 + random_below(&random, 7), per_ipu = 2 + 2 * random_below(&random, 4);
        abele_graph *graph = graph_of(ipus, per_ipu);
        abele_grid *grid = abele_grid_create(graph, NULL, ABELE_HALF, random_layout(&random, ipus * per_ipu));
        assert_ok(grid);
        bool is_taken[7 * 8] = {0};
        size_t shares[7] = {0};
        const size_t count = abele_grid_block_count(grid);
        for (size_t b = 0; b < count; b++) {
            const abele_grid_block block = abele_grid_block_at(grid, b);
            abele_span *spans = NULL;
            assert_int_equal(abele_graph_mapping(graph, block.with_halo, &spans, NULL), 1);
            assert_int_equal(spans->group, block.tile);
            abele_free(spans);
            assert_false(is_taken[block.tile]);
            is_taken[block.tile] = true;
            shares[block.tile / per_ipu]++;
        }
        for (size_t ipu = 0; ipu < ipus; ipu++)
            assert_in_range(shares[ipu], count / ipus, (count + ipus - 1) / ipus);
        abele_grid_destroy(grid);
        abele_graph_release(graph);
    }
}

static void four_ipus_take_a_quarter_of_a_square_each(void **state)
{
    abele_graph *graph = graph_of(4, 16);
    abele_grid *grid = abele_grid_create(graph, "square", ABELE_FLOAT,
                                         (abele_grid_layout){.rank = 2, .shape = {80, 80}, .blocks = {8, 8}});
    for (size_t b = 0; b < 64; b++) {
        const abele_grid_block block = abele_grid_block_at(grid, b);
        assert_int_equal(block.tile / 16, block.origin[0] / 40 * 2 + block.origin[1] / 40);
    }
    abele_grid_destroy(grid);
    abele_graph_release(graph);
}

static void a_small_cube_takes_fewer_blocks_to_save_halos(void **state)
{
    abele_graph *graph = graph_of(1, 1472);
    abele_grid *grid = abele_grid_create(graph, "cube", ABELE_FLOAT,
                                         (abele_grid_layout){.rank = 3, .shape = {128, 128, 128}, .halo = 1});
    assert_in_range(abele_grid_block_count(grid), 140, 200);
    assert_in_range(8 * sizeof(float) * abele_tensor_count(abele_grid_block_at(grid, 0).with_halo), 1,
                    abele_target_get(abele_graph_target(graph), ABELE_TARGET_BYTES_PER_TILE));
    abele_grid_destroy(grid);
    abele_graph_release(graph);
}

static void a_large_cube_uses_most_tiles_and_keeps_its_rows_whole(void **state)
{
    abele_graph *graph = graph_of(1, 1472);
    abele_grid *grid = abele_grid_create(graph, "cube", ABELE_FLOAT,
                                         (abele_grid_layout){.rank = 3, .shape = {256, 256, 256}, .halo = 1});
    assert_in_range(abele_grid_block_count(grid), 1300, 1472);
    assert_int_equal(abele_tensor_shape(abele_grid_block_at(grid, 0).interior)[2], 256);
    abele_grid_destroy(grid);
    abele_graph_release(graph);
}

static void a_grid_keeps_to_its_subgraph(void **state)
{
    abele_graph *graph = graph_of(2, 8),
                *part = abele_graph_create_subgraph(graph, ABELE_DIMS(1, 6, 7, 9, 15));
    check_exchange(part, (abele_grid_layout){.rank = 1, .shape = {11}, .halo = 3, .blocks = {5}}, "model");
    assert_int_equal(abele_graph_count_tiles(part, abele_graph_variable(graph, 0)), 5);
    abele_graph_release(part);
    abele_graph_release(graph);
}

#define create(...) abele_grid_create(graph, "u", ABELE_FLOAT, (abele_grid_layout){__VA_ARGS__})

static void mistakes_are_explained(void **state)
{
    abele_graph *graph = graph_of(1, 4);
    assert_fails(create(.shape = {4}), ABELE_ERROR_SHAPE, "'u'", "rank 0");
    assert_fails(create(.rank = 4), ABELE_ERROR_SHAPE, "rank 4");
    assert_fails(create(.rank = 2, .shape = {4}), ABELE_ERROR_SHAPE, "{4, 0}", "no cells");
    assert_fails(create(.rank = 1, .shape = {3}, .blocks = {4}), ABELE_ERROR_SHAPE, "4 blocks");
    assert_fails(create(.rank = 2, .shape = {9, 9}, .blocks = {3, 2}), ABELE_ERROR_MAPPING, "{3, 2}",
                 "4 tiles");
    assert_fails(create(.rank = 2, .shape = {SIZE_MAX, SIZE_MAX}), ABELE_ERROR_OVERFLOW, "2^46");
    assert_fails(create(.rank = 1, .shape = {1}, .halo = SIZE_MAX / 2 + 1), ABELE_ERROR_OVERFLOW, "2^46");
    assert_fails(create(.rank = 1, .shape = {1}, .halo = 1 << 30, .periodic = {true}), ABELE_ERROR_OVERFLOW,
                 "narrower halo");
    assert_fails(create(.rank = 1, .shape = {1}, .outside = {ABELE_FLOAT, 2, (float[]){1, 2}}),
                 ABELE_ERROR_SHAPE, "one value");
    assert_fails(abele_grid_exchange(NULL), ABELE_ERROR_ARGUMENT, "null");
    assert_fails(abele_grid_cells(create(.rank = 0)), ABELE_ERROR_SHAPE, "rank 0");

    abele_grid *grid = create(.rank = 1, .shape = {3}, .blocks = {3});
    assert_fails(abele_grid_block_at(grid, 3).interior, ABELE_ERROR_INDEX, "'u'", "no block 3");
    abele_grid_destroy(grid);
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_exchange_fills_every_halo),
        cmocka_unit_test(chosen_blocks_cover_grids_of_prime_sizes),
        cmocka_unit_test(blocks_have_a_tile_each_and_ipus_an_even_share),
        cmocka_unit_test(four_ipus_take_a_quarter_of_a_square_each),
        cmocka_unit_test(a_small_cube_takes_fewer_blocks_to_save_halos),
        cmocka_unit_test(a_large_cube_uses_most_tiles_and_keeps_its_rows_whole),
        cmocka_unit_test(a_grid_keeps_to_its_subgraph),
        cmocka_unit_test(mistakes_are_explained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
