/* What each pass decides. A pass that never fires would give the right values in every other test. */
#include "support/host_rig.h"
#include "support/rig.h"
#include "support/small_graph.h"

#include "executable/tree.h"

enum { TILES = 16, CACHE = 64 << 10 };

/* ---- Writing programs ---- */

typedef struct script {
    abele_graph *graph;
    abele_program *steps;
    size_t names;
} script;

static script begin(void)
{
    return (script){small_graph(TILES), RIG_NOTHING, 0};
}

static void add(script *self, abele_program *step)
{
    assert_ok(abele_program_add(&self->steps, step));
}

static const abele_tensor *show(script *self, const abele_tensor *tensor)
{
    assert_ok(abele_graph_add_host_read(self->graph, ab_phrase_of("%zu", self->names++).text, tensor));
    return tensor;
}

/* Each element is its place, modulo 7. */
static const abele_tensor *filled(script *self, const abele_tensor *tensor)
{
    const size_t count = abele_tensor_count(tensor);
    uint8_t *values = AB_NEW(uint8_t, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (uint8_t)(i % 7);
    assert_ok(abele_graph_set_initial(self->graph, tensor, (abele_values){ABELE_UINT8, count, values}));
    free(values);
    return tensor;
}

static const abele_tensor *input(script *self, abele_type type, size_t rank, const size_t *shape)
{
    const abele_tensor *variable = abele_graph_add_variable(self->graph, "input", type, rank, shape);
    assert_ok(abele_graph_map_linearly(self->graph, variable, NULL));
    return filled(self, variable);
}

#define FLOATS(self, ...) input(self, ABELE_FLOAT, ABELE_DIMS(__VA_ARGS__))

static const abele_tensor *sum(script *self, const abele_tensor *a, const abele_tensor *b)
{
    return abele_op_map(self->graph, "sum", ABELE_APPLY(ADD, ABELE_TENSOR(a), ABELE_TENSOR(b)), &self->steps);
}

static const abele_tensor *next(script *self, const abele_tensor *a)
{
    return abele_op_map(self->graph, "next", ABELE_APPLY(ADD, ABELE_TENSOR(a), ABELE_NUMBER(1)),
                        &self->steps);
}

static const abele_tensor *totals(script *self, const abele_tensor *a, size_t dim)
{
    const abele_reduce how = {.dim_count = 1, .dims = &dim};
    return abele_tensor_expand(abele_op_reduce(self->graph, "totals", ABELE_FLOAT, a, how, &self->steps), 1,
                               &dim);
}

static const abele_tensor *duplicate(script *self, const abele_tensor *a)
{
    return abele_op_duplicate(self->graph, "duplicate", a, ABELE_CLONE_ROW_MAJOR, &self->steps);
}

static abele_program *increment(script *self, const abele_tensor *in, const abele_tensor *out)
{
    abele_compute_set *set = abele_graph_add_compute_set(self->graph, "increment");
    add_one(self->graph, set, in, out, 0);
    return abele_program_execute(set);
}

/* ---- Seeing what became of them ---- */

typedef struct lister {
    const ab_host *host;
    FILE *out;
} lister;

static void list_step(void *context, size_t number)
{
    const lister *self = context;
    const ab_step *step = &self->host->executable->steps.items[number];
    const ab_fusion *fusion = ab_optimised_fusion(self->host->optimised, number);
    if (ab_optimised_is_kept(self->host->optimised, number))
        fputs(" kept", self->out);
    if (!fusion) {
        const char *name = step->kind == AB_STEP_KERNEL ? step->kernel->name : ab_step_kind_name(step->kind);
        fprintf(self->out, " %s", strchr(name, '.') ? strchr(name, '.') + 1 : name);
        return;
    }
    fputs(" [", self->out);
    for (size_t m = 0; m < fusion->member_count; m++)
        list_step(context, fusion->members[m].step);
    fprintf(self->out, " holding %zu ]", fusion->contracted_count + fusion->holds_result);
}

/* Runs the program with just these passes. It must give what it does with none. */
static host_rig run_with(const script *self, const char *passes)
{
    unsigned wanted;
    assert_true(ab_passes_parse(passes, &wanted));
    ab_tuning tuning = ab_tuning_for(2);
    tuning.private_cache = CACHE;
    tuning.largest_job = CACHE / 2;
    abele_executable *executable = compile_program(self->graph, self->steps);
    host_rig plain = host_rig_create(abele_executable_retain(executable),
                                     (ab_backend_options){2, .skipped_passes = AB_ALL_PASSES}, NULL),
             rig = host_rig_create(executable, (ab_backend_options){2, .skipped_passes = ~wanted}, &tuning);
    for (int run = 0; run < 2; run++)
        assert_ok(ab_flow_run(plain.flow, 0) && ab_flow_run(rig.flow, 0));
    expect_same_reads(&rig, &plain);
    host_rig_destroy(&plain);
    return rig;
}

/* Checks the steps that are left, and begins another script. Those that run in slabs are in brackets, with
 * the number of variables that live in scratch memory. */
static void expect_steps(script *self, const char *passes, const char *expected)
{
    host_rig rig = run_with(self, passes);
    ab_text text;
    lister list = {rig.host, ab_text_open(&text)};
    ab_walk_steps(rig.host->executable, *rig.host->executable->programs.items, &(ab_walker){.act = list_step},
                  &list);
    char *found = ab_text_close(&text);
    assert_string_equal(found + (*found == ' '), expected);
    free(found);
    host_rig_destroy(&rig);
    *self = (script){0};
}

/* ---- Rename ---- */

static void a_result_that_is_used_and_then_copied_is_made_in_place(void **state)
{
    enum { FREE, SOURCE_IS_SHOWN, DESTINATION_IS_READ, CASES };
    for (int kind = FREE; kind < CASES; kind++) {
        script s = begin();
        const abele_tensor *result = next(&s, FLOATS(&s, 100)), *saved = show(&s, FLOATS(&s, 100));
        show(&s, sum(&s, kind == SOURCE_IS_SHOWN ? show(&s, result) : result,
                     kind == DESTINATION_IS_READ ? saved : result));
        add(&s, abele_program_copy(result, saved));
        expect_steps(&s, "rename", kind == FREE ? "map map" : "map map copy");
    }
}

/* ---- Forward ---- */

static void readers_bypass_copies(void **state)
{
    script s = begin();
    show(&s, next(&s, duplicate(&s, duplicate(&s, FLOATS(&s, 100)))));
    expect_steps(&s, "forward, prune", "map");

    s = begin();
    const abele_tensor *in = duplicate(&s, input(&s, ABELE_INT32, ABELE_DIMS(8)));
    add(&s, increment(&s, in, show(&s, input(&s, ABELE_INT32, ABELE_DIMS(8)))));
    expect_steps(&s, "forward, prune", "compute set");
}

static void a_copy_stays_if_its_original_changes(void **state)
{
    script s = begin();
    const abele_tensor *x = FLOATS(&s, 100), *old = duplicate(&s, x);
    add(&s, abele_op_assign(x, ABELE_APPLY(NEGATE, ABELE_TENSOR(x))));
    show(&s, sum(&s, x, old));
    expect_steps(&s, "forward, prune", "copy map map");
}

/* As a framework's function for an optimiser's step does. */
static void state_that_is_copied_in_and_out_is_updated_where_it_lies(void **state)
{
    for (int is_transposed = 0; is_transposed < 2; is_transposed++) {
        script s = begin();
        const abele_tensor *kept[2], *copies[2];
        for (size_t t = 0; t < 2; t++) {
            kept[t] = show(&s, FLOATS(&s, 12, 12));
            kept[t] = is_transposed ? abele_tensor_transpose(kept[t]) : kept[t];
            copies[t] = duplicate(&s, kept[t]);
        }
        const abele_expr *weight = ABELE_TENSOR(copies[0]), *speed = ABELE_TENSOR(copies[1]);
        add(&s, abele_op_assign(copies[1], ABELE_APPLY(ADD, speed, ABELE_NUMBER(1))));
        add(&s, abele_op_assign(copies[0], ABELE_APPLY(SUBTRACT, weight, ABELE_APPLY(SQUARE, speed))));
        for (size_t t = 0; t < 2; t++)
            add(&s, abele_program_copy(copies[t], kept[t]));
        expect_steps(&s, "forward, prune, fuse", "map");
    }
}

static void a_transpose_that_is_read_twice_is_made_once(void **state)
{
    script s = begin();
    const abele_tensor *turned = duplicate(&s, abele_tensor_transpose(FLOATS(&s, 20, 30)));
    show(&s, next(&s, turned));
    show(&s, totals(&s, turned, 1));
    expect_steps(&s, "forward, prune", "copy map reduce");
}

static void a_result_goes_straight_to_where_it_is_copied(void **state)
{
    for (int is_shown = 0; is_shown < 2; is_shown++) {
        script s = begin();
        const abele_tensor *x = show(&s, FLOATS(&s, 100)), *result = next(&s, x);
        add(&s, abele_program_copy(is_shown ? show(&s, result) : result, x));
        expect_steps(&s, "forward", is_shown ? "map copy" : "map");
    }
}

/* A set that ran from two copies would have two states. */
static void a_set_that_runs_from_two_places_keeps_its_fields(void **state)
{
    script s = begin();
    const abele_tensor *in = input(&s, ABELE_INT32, ABELE_DIMS(8));
    abele_program *set = increment(&s, in, show(&s, input(&s, ABELE_INT32, ABELE_DIMS(8))));
    for (int place = 0; place < 2; place++) {
        add(&s, abele_program_copy(input(&s, ABELE_INT32, ABELE_DIMS(8)), in));
        add(&s, abele_program_retain(set));
    }
    abele_program_release(set);
    expect_steps(&s, "forward, prune", "copy compute set copy compute set");
}

/* To follow it from every place would take time that grows with the square of the program. */
static void a_large_copy_is_followed_only_from_so_many_places(void **state)
{
    enum { PIECES = 500, PLACES = 200 };
    script s = begin();
    const abele_tensor *pieces[PIECES], *joined = FLOATS(&s, PIECES), *total = show(&s, FLOATS(&s, PIECES));
    for (size_t p = 0; p < PIECES; p++)
        pieces[p] = FLOATS(&s, 1);
    abele_program *turn = RIG_SEQUENCE(abele_program_copy(abele_tensor_concat(0, PIECES, pieces), joined),
                                       abele_op_scaled_add(total, NULL, false, joined, ABELE_NUMBER(2)),
                                       abele_op_fill(joined, ABELE_SCALAR(0)));
    for (size_t p = 0; p < PLACES; p++)
        add(&s, abele_program_retain(turn));
    abele_program_release(turn);
    host_rig rig = run_with(&s, "forward");
    size_t forwarded = 0;
    for (size_t n = rig.executable->steps.count; n < rig.host->executable->steps.count; n++)
        forwarded += rig.host->executable->steps.items[n].kind == AB_STEP_KERNEL;
    assert_in_range(forwarded, 1, PLACES / 2);
    host_rig_destroy(&rig);
}

/* ---- Prune ---- */

static void dead_maps_and_copies_go_but_vertices_stay(void **state)
{
    script s = begin();
    const abele_tensor *x = FLOATS(&s, 100), *unread = input(&s, ABELE_INT32, ABELE_DIMS(2, 8));
    assert_ok(sum(&s, x, x) && duplicate(&s, x));
    add(&s, increment(&s, abele_tensor_index(unread, 0), abele_tensor_index(unread, 1)));
    show(&s, next(&s, x));
    expect_steps(&s, "prune", "compute set map");
}

static void what_the_next_run_reads_is_not_dead(void **state)
{
    script s = begin();
    const abele_tensor *x = FLOATS(&s, 100);
    show(&s, next(&s, x));
    add(&s, abele_op_fill(x, ABELE_SCALAR(5)));
    expect_steps(&s, "prune", "map fill");
}

static void work_whose_cycles_are_counted_stays(void **state)
{
    script s = begin();
    assert_ok(next(&s, FLOATS(&s, 100)));
    s.steps = abele_program_count_cycles(s.steps, input(&s, ABELE_UINT32, ABELE_DIMS(2)));
    expect_steps(&s, "prune", "map cycle count");
}

static void a_bad_index_ends_the_run_though_nothing_reads_the_result(void **state)
{
    for (int kind = 0; kind < 4; kind++) {
        script s = begin();
        const abele_tensor *x = FLOATS(&s, 7, 3), *labels = input(&s, ABELE_UINT32, ABELE_DIMS(7));
        const abele_slicing slicing = {.dim_count = ABELE_DIMS(1), .rule.bad = ABELE_OFFSET_FAILS};
        const abele_tensor *offsets = abele_tensor_expand(labels, ABELE_DIMS(1)),
                           *count = input(&s, ABELE_UINT32, 0, NULL);
        add(&s,
            kind == 0   ? abele_op_slice_into(FLOATS(&s, 7, 7, 1), x, offsets, &slicing)
            : kind == 1 ? abele_op_update(x, FLOATS(&s, 7, 7, 1), offsets, &slicing, ABELE_COMBINE_REPLACE)
            : kind == 2 ? abele_op_loss(ABELE_SUM_SQUARED, x, labels, NULL, FLOATS(&s, 7), FLOATS(&s, 7, 3))
                        : abele_op_count_correct(x, labels, count));
        add(&s, RIG_SEQUENCE(abele_op_fill(x, ABELE_SCALAR(0)), abele_op_fill(count, ABELE_SCALAR(0))));
        abele_engine *engine = rig_engine(s.graph, s.steps);
        assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, kind < 2 ? "offset" : "label");
        abele_engine_destroy(engine);
    }
}

/* ---- Fuse ---- */

static void a_tree_of_maps_becomes_one(void **state)
{
    script s = begin();
    const abele_tensor *left = next(&s, FLOATS(&s, 100)), *right = next(&s, FLOATS(&s, 100));
    show(&s, totals(&s, FLOATS(&s, 5), 0)); /* it stands between them, but has nothing to do with them */
    show(&s, next(&s, sum(&s, left, right)));
    expect_steps(&s, "fuse", "map reduce");
}

static void maps_that_see_a_value_in_different_orders_stay_apart(void **state)
{
    script s = begin();
    show(&s, next(&s, abele_tensor_reverse(next(&s, FLOATS(&s, 100)), 0)));
    expect_steps(&s, "fuse", "map map");

    s = begin();
    const abele_tensor *x = next(&s, FLOATS(&s, 100));
    show(&s, sum(&s, x, totals(&s, x, 0)));
    expect_steps(&s, "fuse", "map reduce map");
}

static void a_value_that_is_read_as_another_type_keeps_its_bits(void **state)
{
    script s = begin();
    show(&s, next(&s, abele_tensor_reinterpret(next(&s, FLOATS(&s, 100)), ABELE_INT32)));
    expect_steps(&s, "fuse", "map map");

    s = begin();
    const abele_tensor *x = FLOATS(&s, 100), *bits = abele_tensor_reinterpret(x, ABELE_INT32);
    const abele_tensor *whole =
        abele_op_map(s.graph, NULL, ABELE_CAST(ABELE_INT32, ABELE_TENSOR(x)), &s.steps);
    show(&s, sum(&s, whole, bits));
    expect_steps(&s, "fuse, prune", "map");
}

static void forty_operators_need_no_memory_between_them(void **state)
{
    enum { COUNT = 1 << 16 };
    script s = begin();
    const abele_tensor *a = FLOATS(&s, COUNT), *x = a;
    for (int link = 0; link < 20; link++)
        x = next(&s, sum(&s, x, a));
    show(&s, x);
    host_rig rig = run_with(&s, "all");
    assert_int_equal(rig.host->storage.replica_bytes / (COUNT * sizeof(float)), 2);
    host_rig_destroy(&rig);
}

/* ---- Batch ---- */

static void like_steps_become_one(void **state)
{
    for (int is_map = 0; is_map < 2; is_map++) {
        script s = begin();
        const abele_tensor *x = FLOATS(&s, 10, 200);
        for (size_t c = 0; c < 200; c++) {
            const abele_tensor *column = abele_tensor_slice(x, 1, c, c + 1);
            show(&s, is_map ? next(&s, column) : totals(&s, column, 0));
        }
        expect_steps(&s, "batch", is_map ? "map" : "reduce");
    }
}

static void like_steps_that_need_each_other_stay_apart(void **state)
{
    script s = begin();
    const abele_tensor *x = show(&s, FLOATS(&s, 5, 10));
    for (size_t row = 1; row < 5; row++)
        add(&s, abele_op_assign(abele_tensor_index(x, row),
                                ABELE_APPLY(NEGATE, ABELE_TENSOR(abele_tensor_index(x, row - 1)))));
    expect_steps(&s, "batch", "map map map map");
}

/* ---- Slab ---- */

static void a_dot_product_needs_no_temporary(void **state)
{
    script s = begin();
    show(&s, totals(&s, sum(&s, FLOATS(&s, 1 << 19), FLOATS(&s, 1 << 19)), 0));
    expect_steps(&s, "slab", "[ map reduce holding 1 ]");
}

static void rows_are_normalised_a_slab_at_a_time(void **state)
{
    for (int is_shown = 0; is_shown < 2; is_shown++) {
        script s = begin();
        const abele_tensor *x = next(&s, FLOATS(&s, 256, 256));
        show(&s, sum(&s, x, totals(&s, is_shown ? show(&s, x) : x, 1)));
        expect_steps(&s, "slab", is_shown ? "[ map reduce map holding 1 ]" : "[ map reduce map holding 2 ]");
    }
}

static const abele_tensor *convolved(script *self, const abele_tensor *images, const abele_tensor *weights)
{
    return abele_op_convolve(self->graph, NULL, ABELE_FLOAT, images, weights, 0, NULL, &self->steps);
}

static void a_map_goes_on_the_end_of_a_product_or_a_convolution(void **state)
{
    script s = begin();
    show(&s, next(&s, abele_op_matmul(s.graph, NULL, ABELE_FLOAT, FLOATS(&s, 256, 16, 16),
                                      FLOATS(&s, 256, 16, 16), &s.steps)));
    expect_steps(&s, "slab", "[ matmul map holding 1 ]");

    s = begin();
    show(&s, next(&s, abele_op_matmul(s.graph, NULL, ABELE_FLOAT, FLOATS(&s, 8, 512), FLOATS(&s, 512, 512),
                                      &s.steps)));
    expect_steps(&s, "pack, tail", "kept pack [ layer map holding 1 ]");

    /* The map sees the result as the layer does only once both are in one order. */
    s = begin();
    show(&s, next(&s, convolved(&s, FLOATS(&s, 64, 4, 256), FLOATS(&s, 1, 4, 4, 3))));
    expect_steps(&s, "pack, order, tail", "kept pack [ layer map holding 0 ]");
}

static void weights_are_packed_again_only_once_written(void **state)
{
    script s = begin();
    const abele_tensor *images = FLOATS(&s, 8, 4, 256), *weights = FLOATS(&s, 1, 4, 4, 3);
    for (int layer = 0; layer < 3; layer++) {
        show(&s, convolved(&s, images, weights));
        if (layer == 1)
            add(&s, abele_op_assign(weights, ABELE_APPLY(NEGATE, ABELE_TENSOR(weights))));
    }
    expect_steps(&s, "pack", "pack layer layer map pack layer");
}

static void steps_that_cross_slabs_or_fit_the_cache_stay_apart(void **state)
{
    script s = begin();
    show(&s, next(&s, abele_tensor_transpose(next(&s, FLOATS(&s, 256, 256)))));
    expect_steps(&s, "slab", "map map");

    s = begin();
    show(&s, totals(&s, next(&s, FLOATS(&s, 16, 16)), 1));
    expect_steps(&s, "slab", "map reduce");
}

/* ---- Views of many blocks ---- */

static void operators_on_grid_cells_copy_nothing(void **state)
{
    script s = begin();
    const abele_tensor *cells[2];
    for (size_t g = 0; g < 2; g++) {
        abele_grid *grid = abele_grid_create(s.graph, "grid", ABELE_FLOAT,
                                             (abele_grid_layout){3, {33, 34, 35}, 1, .blocks = {2, 2, 3}});
        cells[g] = show(&s, filled(&s, abele_grid_cells(grid)));
        abele_grid_destroy(grid);
    }
    add(&s, abele_op_scaled_add(cells[0], NULL, false, cells[1], ABELE_NUMBER(2)));
    add(&s, abele_op_assign(cells[1], ABELE_TENSOR(sum(&s, cells[0], FLOATS(&s, 33, 34, 35)))));
    host_rig rig = run_with(&s, "forward, prune, fuse");
    const size_t slack = 256;
    assert_true(rig.host->scratch.part_bytes <= slack && rig.host->workspace.part_bytes <= slack);
    host_rig_destroy(&rig);
}

/* The workspace has room for the whole operand, and is zero but for what has been copied there. */
static void a_dynamic_slice_of_a_concat_copies_only_its_window(void **state)
{
    enum { ROWS = 64, COLUMNS = 100 };
    for (int is_update = 0; is_update < 2; is_update++) {
        script s = begin();
        const abele_tensor *joined =
            abele_tensor_concat(0, ABELE_TENSORS(FLOATS(&s, ROWS, COLUMNS), FLOATS(&s, ROWS + 1, COLUMNS),
                                                 FLOATS(&s, ROWS, COLUMNS)));
        const abele_tensor *window = show(&s, FLOATS(&s, 2, COLUMNS)),
                           *offset = input(&s, ABELE_UINT32, ABELE_DIMS(1));
        assert_ok(abele_graph_set_initial(s.graph, offset, ABELE_SCALAR(ROWS - 1)));
        const abele_slicing slicing = {.dim_count = ABELE_DIMS(0), .sizes = &(size_t){2}};
        add(&s, is_update ? abele_op_update(show(&s, joined), window, offset, &slicing, ABELE_COMBINE_ADD)
                          : abele_op_slice_into(window, joined, offset, &slicing));
        host_rig rig = run_with(&s, "forward, prune, fuse");
        size_t copied = 0;
        for (size_t i = 0; i < rig.host->workspace.part_bytes / sizeof(float); i++)
            copied += ((const float *)rig.host->workspace.pages)[i] >= 1;
        assert_in_range(copied, COLUMNS, 2 * COLUMNS);
        host_rig_destroy(&rig);
    }
}

/* ---- Gather ---- */

static void branches_with_their_channels_last_are_gathered_so_for_a_pool(void **state)
{
    for (size_t count = 1; count <= 2; count++) {
        script s = begin();
        const abele_tensor *x = FLOATS(&s, 2, 32, 12, 12), *weights = FLOATS(&s, 1, 32, 32, 1, 1);
        const abele_tensor *branches[] = {
            abele_op_convolve(s.graph, "branch", ABELE_FLOAT, x, weights, 2,
                              (abele_window[2]){{.output.step = 1}, {.output.step = 1}}, &s.steps),
            x};
        const abele_pool how = {ABELE_REDUCE_MAX, 2, (abele_pool_window[]){{3, 2, 1, 1}, {3, 2, 1, 1}},
                                false};
        show(&s, abele_op_pool(s.graph, "pooled", abele_tensor_concat(1, count, branches), how, &s.steps));
        expect_steps(&s, "pack, order, gather",
                     count == 1 ? "kept pack layer pool" : "kept pack layer copy pool");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_bypass_copies),
        cmocka_unit_test(a_copy_stays_if_its_original_changes),
        cmocka_unit_test(state_that_is_copied_in_and_out_is_updated_where_it_lies),
        cmocka_unit_test(branches_with_their_channels_last_are_gathered_so_for_a_pool),
        cmocka_unit_test(a_transpose_that_is_read_twice_is_made_once),
        cmocka_unit_test(a_result_goes_straight_to_where_it_is_copied),
        cmocka_unit_test(a_set_that_runs_from_two_places_keeps_its_fields),
        cmocka_unit_test(a_large_copy_is_followed_only_from_so_many_places),
        cmocka_unit_test(dead_maps_and_copies_go_but_vertices_stay),
        cmocka_unit_test(what_the_next_run_reads_is_not_dead),
        cmocka_unit_test(work_whose_cycles_are_counted_stays),
        cmocka_unit_test(a_bad_index_ends_the_run_though_nothing_reads_the_result),
        cmocka_unit_test(a_tree_of_maps_becomes_one),
        cmocka_unit_test(maps_that_see_a_value_in_different_orders_stay_apart),
        cmocka_unit_test(a_value_that_is_read_as_another_type_keeps_its_bits),
        cmocka_unit_test(forty_operators_need_no_memory_between_them),
        cmocka_unit_test(like_steps_become_one),
        cmocka_unit_test(like_steps_that_need_each_other_stay_apart),
        cmocka_unit_test(a_dot_product_needs_no_temporary),
        cmocka_unit_test(rows_are_normalised_a_slab_at_a_time),
        cmocka_unit_test(weights_are_packed_again_only_once_written),
        cmocka_unit_test(a_result_that_is_used_and_then_copied_is_made_in_place),
        cmocka_unit_test(a_map_goes_on_the_end_of_a_product_or_a_convolution),
        cmocka_unit_test(steps_that_cross_slabs_or_fit_the_cache_stay_apart),
        cmocka_unit_test(operators_on_grid_cells_copy_nothing),
        cmocka_unit_test(a_dynamic_slice_of_a_concat_copies_only_its_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
