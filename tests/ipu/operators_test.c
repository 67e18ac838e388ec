/* Kernel steps on tiles: divisions, layouts, flows, and the sets that share them. */
#include "ipu/model_rig.h"
#include "ops/poplin/contraction.h"
#include "ops/tiling/mapping.h"

#include <abele/poplin_plan.h>
#include <abele/tiling.h>

static abele_graph *graph_of_tiles(size_t tiles)
{
    abele_target *target = abele_target_create("ipu2", 1);
    assert_ok(abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, tiles));
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    return graph;
}

static uint64_t temporary_bytes(const ab_ipu_plan *plan)
{
    uint64_t most = 0;
    for (size_t t = 0; t < plan->tile_count; t++)
        most = AB_MAX(most, plan->tiles[t].category_bytes[AB_MEMORY_TEMPORARY]);
    return most;
}

/* Of all the plan's exchanges, or only of those before the first compute of a stage. */
static uint64_t exchanged_bytes(const ab_ipu_plan *plan, bool only_operands)
{
    uint64_t bytes = 0;
    for (const ab_ipu_stage *stage = plan->stages.items; stage < plan->stages.items + plan->stages.count;
         stage++)
        for (size_t p = 0;
             p < stage->phase_count && !(only_operands && stage->phases[p].kind == AB_PHASE_COMPUTE); p++)
            bytes += stage->phases[p].kind == AB_PHASE_EXCHANGE ? stage->phases[p].bytes : 0;
    return bytes;
}

/* ---- Products and convolutions ---- */

static abele_transform random_transform(generator *random)
{
    return (abele_transform){(uint32_t)random_below(random, 2),     (uint32_t)random_below(random, 2),
                             (uint32_t)random_below(random, 3) + 1, (uint32_t)random_below(random, 3),
                             (uint32_t)random_below(random, 3),     random_below(random, 2)};
}

static abele_poplin_params random_params(generator *random)
{
    abele_poplin_params params = {ABELE_HALF, ABELE_HALF, .rank = random_below(random, 3)};
    params.batch = 1 + random_below(random, 9);
    params.groups = 1 + random_below(random, 3);
    params.inputs = 1 + random_below(random, 70);
    params.outputs = 1 + random_below(random, 40);
    for (size_t dim = 0; dim < params.rank; dim++) {
        params.field[dim] = 16 + random_below(random, 9);
        params.kernel[dim] = 3 + random_below(random, 2);
        params.windows[dim].input = random_transform(random);
        params.windows[dim].weights = random_transform(random);
        params.windows[dim].output = random_transform(random);
        params.windows[dim].output.flip = false;
    }
    return params;
}

/* Each element has a tile, and the homes have as many elements as the operand, so none has two. */
static void homes_cover_each_operand_once(void **state)
{
    for (size_t seed = 0; seed < seed_count(30); seed++) {
        generator random = {seed};
        abele_graph *graph = graph_of_tiles(1 + random_below(&random, 100));
        const abele_poplin_params params = random_params(&random);
        ab_contraction contraction;
        assert_ok(ab_poplin_contraction(&params, ab_poplin_options_or_defaults(NULL), &contraction));
        const ab_division division = ab_divide_on(graph, &contraction, ABELE_DEFAULT_MEMORY_PROPORTION);
        for (ab_role role = 0; role < AB_ROLES; role++) {
            const ab_range whole = ab_contraction_operand(&contraction, role);
            size_t held = 0;
            for (size_t number = 0; number < division.tiles; number++) {
                const ab_part part = ab_division_part(&division, &contraction, number);
                const ab_range home = ab_division_home(&division, &contraction, role, &part);
                held += ab_range_count(&home);
            }
            assert_int_equal(held, ab_range_count(&whole));
        }
        const abele_tensor *operands[3];
        for (abele_poplin_operand operand = 0; operand < AB_COUNT_OF(operands); operand++)
            operands[operand] = abele_poplin_create(graph, "operand", operand, &params, NULL);
        free_plan(plan_of(graph, abele_poplin_convolve(graph, operands[2], operands[0], operands[1], false,
                                                       &params, NULL)));
    }
}

static const abele_tensor *random_operand(abele_graph *graph, abele_poplin_operand operand,
                                          const abele_poplin_params *params, generator *random)
{
    const abele_tensor *made = abele_poplin_create(graph, "operand", operand, params, NULL);
    const size_t count = abele_tensor_count(made);
    float *values = AB_NEW(float, count);
    for (size_t e = 0; e < count; e++)
        values[e] = (float)random_below(random, 2001) / 1000 - 1;
    assert_ok(abele_graph_set_initial(graph, made, (abele_values){ABELE_FLOAT, count, values}));
    free(values);
    return made;
}

static void replay_gives_the_bits_of_a_fast_run(void **state)
{
    for (size_t seed = 0; seed < seed_count(4); seed++) {
        generator random = {seed};
        abele_graph *graph = graph_of_tiles(40);
        const abele_poplin_params params = random_params(&random);
        const abele_tensor *in = random_operand(graph, ABELE_POPLIN_INPUT, &params, &random),
                           *weights = random_operand(graph, ABELE_POPLIN_WEIGHTS, &params, &random),
                           *out = abele_poplin_create(graph, "out", ABELE_POPLIN_OUTPUT, &params, NULL);
        const size_t bytes = abele_tensor_count(weights) * abele_type_size(ABELE_HALF);
        assert_ok(abele_graph_add_host_read(graph, "weights", weights));
        abele_executable *executable =
            compile_one(graph, SEQUENCE(abele_poplin_convolve(graph, out, in, weights, false, &params, NULL),
                                        abele_poplin_update_weights(graph, weights, ABELE_NUMBER(0.01), out,
                                                                    in, &params, NULL)));
        char *found = AB_NEW(char, 2 * bytes);
        for (size_t m = 0; m < 2; m++) {
            abele_engine *engine = engine_in(m ? "model" : "fast", abele_executable_retain(executable));
            assert_ok(abele_engine_run(engine, 0) &&
                      abele_engine_read(engine, "weights", found + m * bytes, bytes));
            abele_engine_destroy(engine);
        }
        assert_memory_equal(found, found + bytes, bytes);
        free(found);
        abele_executable_release(executable);
    }
}

typedef struct product {
    const abele_tensor *operands[3]; /* by abele_poplin_operand */
    abele_poplin_options options;
    abele_poplin_params params;
    abele_poplin_plan report;
} product;

static product product_on(abele_graph *graph, abele_type type, const size_t sizes[3], abele_type partials,
                          double proportion)
{
    product made = {.options = {.struct_size = sizeof made.options,
                                .partials = partials,
                                .memory_proportion = proportion},
                    .report.struct_size = sizeof made.report};
    const abele_poplin_product shapes = {type, type, ABELE_DIMS(sizes[0], sizes[1]),
                                         ABELE_DIMS(sizes[1], sizes[2])};
    for (abele_poplin_operand operand = 0; operand < AB_COUNT_OF(made.operands); operand++)
        made.operands[operand] = abele_poplin_create_matrix(graph, "matrix", operand, &shapes, &made.options);
    assert_ok(abele_poplin_product_params(&shapes, &made.params) &&
              abele_poplin_plan_find(graph, &made.params, &made.options, &made.report));
    return made;
}

static abele_program *multiply(abele_graph *graph, const product *made)
{
    return abele_poplin_multiply(graph, made->operands[2], made->operands[0], made->operands[1],
                                 &made->options);
}

static void assert_near(uint64_t found, uint64_t wanted)
{
    assert_in_range(found, wanted - wanted / 5, wanted + wanted / 5);
}

static void the_report_is_what_the_model_does(void **state)
{
    const double proportions[] = {0.6, 0.1, 0.03};
    uint64_t cycles = 0;
    for (size_t p = 0; p < AB_COUNT_OF(proportions); p++) {
        abele_graph *graph = graph_of_tiles(64);
        const product made =
            product_on(graph, ABELE_HALF, (size_t[]){512, 1024, 768}, ABELE_FLOAT, proportions[p]);
        ab_ipu_plan *plan = plan_of(graph, multiply(graph, &made));
        assert_near(plan->stages.items->cycles, made.report.total.cycles);
        assert_near(temporary_bytes(plan), made.report.total.bytes);
        assert_true((double)made.report.total.bytes <=
                    proportions[p] * (double)plan->parameters.memory_bytes);
        assert_true(made.report.total.cycles > cycles && (p < 2 || made.report.rounds > 1));
        cycles = made.report.total.cycles;
        free_plan(plan);
    }
}

/* The report only estimates what crosses them. */
static void the_report_allows_for_links(void **state)
{
    abele_graph *graph = graph_for("ipu2", 4);
    const product made = product_on(graph, ABELE_HALF, (size_t[]){4096, 4096, 4096}, ABELE_FLOAT, 0.6);
    ab_ipu_plan *plan = plan_of(graph, multiply(graph, &made));
    assert_true(plan->stages.items->phases->is_global);
    assert_near(plan->stages.items->cycles, made.report.total.cycles);
    free_plan(plan);
}

static void half_partials_use_all_of_the_matrix_unit(void **state)
{
    abele_graph *graph = graph_of_tiles(16);
    const size_t sizes[] = {2048, 256, 256};
    const uint64_t peak = sizes[0] * sizes[1] * sizes[2] / 16 / 64;
    assert_in_range(product_on(graph, ABELE_HALF, sizes, ABELE_HALF, 0.6).report.compute.cycles, peak,
                    peak * 3 / 2);
    assert_in_range(product_on(graph, ABELE_HALF, sizes, ABELE_FLOAT, 0.6).report.compute.cycles, 2 * peak,
                    3 * peak);
    abele_graph_release(graph);
}

static void temporaries_decide_what_fits(void **state)
{
    for (size_t side = 4096; side <= 8192; side *= 2) {
        abele_graph *graph = graph_for("ipu2", 1);
        const product made = product_on(graph, ABELE_FLOAT, (size_t[]){side, side, side}, ABELE_FLOAT, 0.6);
        ab_ipu_plan *plan = plan_of(graph, multiply(graph, &made));
        assert_true(3 * side * side * sizeof(float) < plan->tile_count * plan->parameters.memory_bytes);
        assert_int_equal(plan->overfull_tiles > 0, side == 8192);
        free_plan(plan);
    }
}

static void a_bad_layout_shows_its_cost(void **state)
{
    uint64_t cycles[3];
    for (size_t layout = 0; layout < AB_COUNT_OF(cycles); layout++) {
        abele_graph *graph = graph_of_tiles(64);
        const product made = product_on(graph, ABELE_FLOAT, (size_t[]){8, 512, 512}, ABELE_FLOAT, 0.6);
        assert_ok(layout == 0 || (layout == 1 ? abele_graph_map_linearly(
                                                    graph, abele_tensor_reverse(made.operands[1], 1),
                                                    &(abele_linear_layout){.grain = 1, .first_tile = 31})
                                              : abele_graph_map(graph, made.operands[1], 5)));
        ab_ipu_plan *plan = plan_of(graph, multiply(graph, &made));
        cycles[layout] = plan->stages.items->cycles;
        free_plan(plan);
    }
    assert_true(2 * cycles[1] > 3 * cycles[0]);
    assert_true(cycles[2] > 512 * 500); /* one tile sends the weights, a word in a cycle */
}

/* Against a count of the elements that each tile's part reads and does not hold. */
static void a_tile_receives_what_it_lacks(void **state)
{
    for (size_t seed = 0; seed < seed_count(10); seed++) {
        generator random = {seed};
        const size_t tiles = 2 + random_below(&random, 30);
        abele_graph *graph = graph_of_tiles(tiles);
        size_t sizes[3], *holders[2], lacked = 0;
        for (size_t s = 0; s < AB_COUNT_OF(sizes); s++)
            sizes[s] = 20 + random_below(&random, 60);
        const product made = product_on(graph, ABELE_FLOAT, sizes, ABELE_FLOAT, 0.6);
        for (size_t f = 0; f < 2; f++) {
            holders[f] = AB_NEW(size_t, sizes[f] * sizes[f + 1]);
            for (size_t e = 0, end; e < sizes[f] * sizes[f + 1];) {
                const size_t tile = random_below(&random, tiles);
                end = e + 1 + random_below(&random, 200);
                end = AB_MIN(end, sizes[f] * sizes[f + 1]);
                assert_ok(abele_graph_map_spans(graph, made.operands[f], 1, &(abele_span){e, end, tile}));
                while (e < end)
                    holders[f][e++] = tile;
            }
        }
        ab_contraction contraction;
        assert_ok(ab_poplin_contraction(&made.params, &made.options, &contraction));
        const ab_division division = ab_divide_on(graph, &contraction, 0.6);
        const size_t loops[] = {AB_LOOP_ROWS, AB_LOOP_DEPTH, AB_LOOP_COLUMNS};
        for (size_t number = 0; number < division.tiles; number++) {
            const ab_part part = ab_division_part(&division, &contraction, number);
            for (size_t f = 0; f < 2; f++)
                for (size_t i = part.begin[loops[f]]; i < part.end[loops[f]]; i++)
                    for (size_t j = part.begin[loops[f + 1]]; j < part.end[loops[f + 1]]; j++)
                        lacked += holders[f][i * sizes[f + 1] + j] != division.first_tile + number;
        }
        ab_ipu_plan *plan = plan_of(graph, multiply(graph, &made));
        assert_int_equal(exchanged_bytes(plan, true), lacked * sizeof(float));
        free_plan(plan);
        free(holders[0]);
        free(holders[1]);
    }
}

static void a_saved_product_keeps_to_its_subgraph(void **state)
{
    abele_graph *graph = graph_of_tiles(16),
                *part = abele_graph_create_subgraph(graph, ABELE_DIMS(2, 3, 8, 9));
    const product made = product_on(part, ABELE_FLOAT, (size_t[]){256, 256, 256}, ABELE_FLOAT, 0.05);
    for (size_t o = 0; o < AB_COUNT_OF(made.operands); o++)
        assert_ok(abele_graph_map(graph, made.operands[o], 15));
    abele_executable *executable = compile_one(graph, multiply(part, &made));
    abele_graph_release(part);
    size_t size;
    void *file = abele_executable_encode(executable, &size);
    abele_executable_release(executable);
    ab_ipu_plan *plan = ab_ipu_plan_create(abele_executable_decode(file, size, NULL));
    abele_free(file);
    const ab_ipu_phase *work = plan->stages.items->phases;
    while (work->kind != AB_PHASE_COMPUTE)
        work++;
    assert_true(work->load_count == 4 && work->loads[0].tile == 2 && work->loads[3].tile == 9);
    assert_true(made.report.rounds > 1 && work->cycles == made.report.compute.cycles);
    free_plan(plan);
}

/* ---- Reductions ---- */

enum { ROWS = 24, COLUMNS = 300 };

/* The sum of each column, doubled: by one operator, or by one for each in a compute set. */
static abele_executable *column_sums(bool is_one)
{
    abele_graph *graph = graph_of_tiles(32);
    const abele_tensor *table = abele_tensor_reshape(add_ramp(graph, "table", ROWS * COLUMNS, 1, 0),
                                                     ABELE_DIMS(ROWS, COLUMNS)),
                       *sums = add_ramp(graph, "sums", COLUMNS, 0, 0);
    assert_ok(abele_graph_map_linearly(graph, table, NULL) && abele_graph_map_linearly(graph, sums, NULL));
    const abele_reduce how = {ABELE_REDUCE_ADD, ABELE_DIMS(0), .scale = ABELE_NUMBER(2)};
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sums");
    const size_t width = is_one ? COLUMNS : 1;
    for (size_t c = 0; c < COLUMNS; c += width)
        assert_ok(abele_compute_set_add_steps(
            set, abele_op_reduce_into(graph, abele_tensor_slice(sums, 0, c, c + width),
                                      abele_tensor_slice(table, 1, c, c + width), how)));
    return compile_one(graph, abele_program_execute(set));
}

static void the_operators_of_a_set_share_their_phases(void **state)
{
    ab_ipu_plan *one = ab_ipu_plan_create(column_sums(true)), *many = ab_ipu_plan_create(column_sums(false));
    assert_int_equal(many->stages.count, one->stages.count);
    assert_true(ab_ipu_estimate(many, 0).cycles < 2 * ab_ipu_estimate(one, 0).cycles);
    const char *const modes[] = {"model", "check"};
    for (size_t m = 0; m < AB_COUNT_OF(modes); m++) {
        int found[COLUMNS] = {0};
        abele_engine *engine =
            engine_in(modes[m], abele_executable_retain((abele_executable *)many->executable));
        assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "sums", found, sizeof found));
        for (int c = 0; c < COLUMNS; c++)
            assert_int_equal(found[c], 2 * (ROWS * c + COLUMNS * ROWS * (ROWS - 1) / 2));
        abele_engine_destroy(engine);
    }
    free_plan(one);
    free_plan(many);
}

/* Against a count of the pairs of a tile and a result that it has terms for, and does not hold. */
static void a_tile_sends_one_partial_result_for_each_that_it_has_terms_of(void **state)
{
    enum { TILES = 6, MOST = 5 };
    for (size_t seed = 0; seed < seed_count(20); seed++) {
        generator random = {seed};
        size_t shape[3];
        for (size_t d = 0; d < 3; d++)
            shape[d] = 2 + random_below(&random, MOST - 1);
        abele_graph *graph = graph_of_tiles(TILES + 1);
        const abele_tensor *in = abele_graph_add_variable(graph, "in", ABELE_FLOAT, 3, shape);
        const size_t reduced = random_below(&random, 3), cut = random_below(&random, 3),
                     other = (cut + 1) % 3;
        size_t pairs = 0;
        for (size_t tile = 0; tile < 2 * shape[cut] && tile < TILES; tile++) {
            size_t begin[3] = {0}, end[] = {shape[0], shape[1], shape[2]}, results = 1;
            begin[cut] = tile / 2;
            end[cut] = tile / 2 + 1 < TILES / 2 ? tile / 2 + 1 : shape[cut];
            (tile % 2 ? begin : end)[other] = 1;
            for (size_t d = 0; d < 3; d++)
                results *= d == reduced ? 1 : end[d] - begin[d];
            pairs += results;
            assert_ok(abele_graph_map(graph, abele_tensor_crop(in, 3, begin, end), tile));
        }
        const abele_tensor *out =
            vector_on(graph, "out", ABELE_FLOAT, abele_tensor_count(in) / shape[reduced], TILES);
        ab_ipu_plan *plan =
            plan_of(graph, abele_op_reduce_into(graph, out, in,
                                                (abele_reduce){ABELE_REDUCE_ADD, 1, .dims = &reduced}));
        assert_int_equal(exchanged_bytes(plan, false), pairs * sizeof(float));
        free_plan(plan);
    }
}

/* ---- Other kernels, and the host ---- */

static bool plan_stencil(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    *plan = (abele_kernel_plan){.spaces = {{.rank = 1, .extents = {call->operands->count}}},
                                .cycles = 10 * call->operands->count};
    return true;
}

static bool never_run(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    return abele_error_raise(ABELE_ERROR_RUNTIME, "planning runs no kernel"), false;
}

static void touch_stencil(const abele_kernel_call *call, size_t stage, const abele_box *box,
                          abele_region_visitor *visit, void *context)
{
    const size_t count = call->operands->count;
    visit(context, &(abele_region){0, 1, &count, box->begin, box->end});
    visit(context, &(abele_region){1, 1, &count, &(size_t){*box->begin - (*box->begin > 0)},
                                   &(size_t){*box->end + (*box->end < count)}});
}

static void a_box_goes_to_its_results_and_only_its_halo_travels(void **state)
{
    enum { TILES = 8, EACH = 1000 };
    assert_ok(abele_kernel_register(&(abele_kernel){sizeof(abele_kernel), "stencil", 0, plan_stencil,
                                                    .run_box = never_run, .touch = touch_stencil}));
    abele_graph *graph = graph_of_tiles(TILES);
    abele_operand operands[] = {{NULL, ABELE_OPERAND_WRITE}, {NULL, ABELE_OPERAND_READ}};
    for (size_t o = 0; o < AB_COUNT_OF(operands); o++) {
        operands[o].tensor = vector_on(graph, "line", ABELE_FLOAT, TILES * EACH, 0);
        assert_ok(abele_graph_map_linearly(graph, operands[o].tensor,
                                           &(abele_linear_layout){.grain = 1, .descending = true}));
    }
    ab_ipu_plan *plan = plan_of(graph, abele_program_kernel("stencil", 2, operands, NULL, 0));
    assert_int_equal(exchanged_bytes(plan, false), 2 * (TILES - 1) * sizeof(float));
    assert_int_equal(plan->stages.items->phases[1].cycles, 10 * EACH + (uint64_t)ab_fitted_costs.launch);
    free_plan(plan);
}

static void only_short_stretches_land_before_they_are_spread(void **state)
{
    enum { TILES = 4, SIDE = 64 };
    for (size_t dim = 0; dim < 2; dim++) {
        abele_graph *graph = graph_of_tiles(TILES);
        const abele_tensor *matrix =
            abele_graph_add_variable(graph, "matrix", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE));
        for (size_t tile = 0; tile < TILES; tile++)
            assert_ok(abele_graph_map(
                graph, abele_tensor_slice(matrix, dim, tile * SIDE / TILES, (tile + 1) * SIDE / TILES),
                tile));
        const abele_stream *stream =
            abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_FLOAT, SIDE * SIDE);
        ab_ipu_plan *plan = plan_of(graph, abele_program_receive(stream, matrix));
        const size_t share = SIDE * SIDE * sizeof(float) / TILES;
        assert_int_equal(exchanged_bytes(plan, false), dim * share * (TILES - 1));
        assert_int_equal(temporary_bytes(plan), dim * share);
        free_plan(plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(homes_cover_each_operand_once),
        cmocka_unit_test(replay_gives_the_bits_of_a_fast_run),
        cmocka_unit_test(the_report_is_what_the_model_does),
        cmocka_unit_test(the_report_allows_for_links),
        cmocka_unit_test(half_partials_use_all_of_the_matrix_unit),
        cmocka_unit_test(temporaries_decide_what_fits),
        cmocka_unit_test(a_bad_layout_shows_its_cost),
        cmocka_unit_test(a_tile_receives_what_it_lacks),
        cmocka_unit_test(a_saved_product_keeps_to_its_subgraph),
        cmocka_unit_test(the_operators_of_a_set_share_their_phases),
        cmocka_unit_test(a_tile_sends_one_partial_result_for_each_that_it_has_terms_of),
        cmocka_unit_test(a_box_goes_to_its_results_and_only_its_halo_travels),
        cmocka_unit_test(only_short_stretches_land_before_they_are_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
