/* Views with billions of pieces are refused, and the graph stays usable. */
#include "base/error.h"
#include "support/listed_view.h"
#include "support/small_graph.h"
#include "tensor/pieces.h"
#include "tensor/region.h"
#include "tensor/tensor.h"

#include <abele/binding.h>

#define assert_too_many(call, ...) assert_fails(call, ABELE_ERROR_OVERFLOW, __VA_ARGS__)

static const abele_tensor *add_mapped(abele_graph *graph, size_t count)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, "vast", ABELE_INT32, ABELE_DIMS(count));
    assert_ok(abele_graph_map(graph, tensor, 0));
    return tensor;
}

static const abele_tensor *join(const abele_tensor *a, const abele_tensor *b)
{
    return abele_tensor_concat(0, ABELE_TENSORS(a, b));
}

static bool count_regions(void *count, const ab_block *block)
{
    ab_arena arena = {0};
    ab_regions regions = {0};
    ab_regions_add(&regions, &arena, block, 0);
    *(size_t *)count += regions.count;
    free(regions.items);
    ab_arena_free(&arena);
    return true;
}

static void counting_agrees_with_listing(void **state)
{
    for (size_t seed = 0; seed < seed_count(500); seed++) {
        view_maker maker = view_maker_create(seed, 1);
        const listed_view start = listed_variable(&maker, ABELE_INT32, ABELE_DIMS(5, 6, 7), NULL);
        const abele_tensor *view = abele_tensor_flatten(random_view(&maker, start, 10).tensor);
        for (size_t turn = 0; turn < 3; turn++)
            view = join(view, abele_tensor_subsample(view, 0, 1 + random_below(&maker.random, 3)));
        size_t listed = 0;
        ab_tensor_each_block(view, count_regions, &listed);
        if (view->count)
            assert_int_equal(ab_tensor_count_pieces(view), listed);
        view_maker_free(&maker);
    }
}

static void a_view_that_grows_from_its_own_slices_is_refused_wherever_it_is_used(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *tails = add_ramp(graph, "seed", 4, 1, 0), *samples = tails;
    for (size_t turn = 0; turn < 40; turn++)
        tails = join(tails, abele_tensor_slice(tails, 0, 1, tails->count));
    for (size_t turn = 0; turn < 50; turn++)
        samples = join(samples, abele_tensor_subsample(samples, 0, 2));

    assert_too_many(abele_tensor_has_aliases(samples), "'seed'", "2^24 pieces");
    assert_too_many(abele_tensor_overlaps(tails, tails), "'seed'");
    assert_too_many(abele_tensor_has_constants(tails), "'seed'");
    assert_too_many(abele_tensor_reorder(1, &tails), "reorder");
    assert_too_many(abele_tensor_runs(tails, &(abele_run *){0}) >= 0, "list runs");
    assert_too_many(abele_graph_map(graph, tails, 1), "set tile mapping");
    assert_too_many(abele_graph_clone(graph, "clone", ABELE_INT32, tails, ABELE_CLONE_DEFAULT), "clone");
    assert_too_many(abele_graph_add_host_read(graph, "read", tails), "host read");
    assert_too_many(abele_graph_set_initial(graph, tails, ABELE_SCALAR(1)), "initial");
    assert_too_many(abele_program_print("title", tails, NULL), "print");
    abele_vertex *vertex = abele_graph_add_vertex(graph, abele_graph_add_compute_set(graph, "set"), "AddOne");
    assert_too_many(abele_vertex_connect(vertex, "in", tails), "connect");
    assert_ok(abele_vertex_remove(vertex));

    /* A short part of it is as cheap as any view. */
    const abele_tensor *end = abele_tensor_slice(tails, 0, tails->count - 4, tails->count);
    expect_ints(graph, abele_program_copy(end, add_ramp(graph, "end", 4, 0, 1)), "end", INTS(3, 1, 2, 3));
    abele_graph_release(graph);
}

static void billions_of_intervals_are_refused_before_any_is_listed(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *whole = add_mapped(graph, (size_t)1 << 33),
                       *even = abele_tensor_subsample(whole, 0, 2);
    abele_span *spans;
    assert_too_many(abele_tensor_runs(even, &(abele_run *){0}) >= 0, "'vast'", "2^28 intervals");
    assert_too_many(
        abele_tensor_sort_spans(even, 1, &(abele_span){.end = even->count}, false, &spans, NULL) >= 0,
        "2^28 intervals");
    assert_ok(abele_graph_map(graph, even, 1));
    assert_too_many(abele_graph_mapping(graph, whole, &spans, NULL) >= 0, "'vast'", "2^28 intervals");
    assert_int_equal(abele_graph_mapping(graph, even, &spans, NULL), 1);
    abele_free(spans);

    const abele_tensor *mixed = join(even, abele_tensor_subsample(whole, 0, 3));
    assert_too_many(abele_tensor_reorder(1, &mixed), "memory order");
    assert_too_many(abele_graph_clone(graph, "clone", ABELE_INT32, mixed, ABELE_CLONE_SAME), "memory order");
    abele_graph_release(graph);
}

static void a_block_that_would_need_billions_of_regions_gives_its_bounds(void **state)
{
    const ab_axis axes[] = {{1 << 15, 7, 1 << 30}, {1 << 15, 5, 1 << 15}, {1 << 15, 3, 1}};
    ab_arena arena = {0};
    ab_regions regions = {0};
    ab_regions_add(&regions, &arena, &(ab_block){0, 3, 0, 0, axes}, 0);
    assert_too_many(!ab_error_pending(), "2^24 pieces");
    assert_int_equal(regions.count, 1);
    assert_int_equal(ab_block_count(&regions.items->block), 15 * ((1 << 15) - 1) + 1);
    free(regions.items);
    ab_arena_free(&arena);
}

/* Reverses the dimensions of a box again and again, each time with strides that the last knows nothing of. */
static const abele_tensor *scramble(const abele_tensor *view, size_t a, size_t b, size_t c, size_t turns)
{
    for (size_t turn = 0; turn < turns; turn++)
        view = abele_tensor_permute(abele_tensor_reshape(view, ABELE_DIMS(a, b, c)), ABELE_DIMS(2, 1, 0));
    return abele_tensor_flatten(view);
}

static void unrelated_strides_in_a_view_or_a_copy_are_refused(void **state)
{
    enum { A = 1009, B = 1013, C = 1019 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *box = add_mapped(graph, (size_t)A * B * C), *other = add_mapped(graph, box->count);
    assert_too_many(abele_graph_add_host_read(graph, "read", scramble(box, A, B, C, 5)), "2^24 pieces");
    assert_too_many(abele_program_copy(scramble(box, A, B, C, 1), scramble(other, B, C, A, 1)),
                    "paired with");
    abele_graph_release(graph);
}

/* Whichever end of it is cut first, it looks as if it had a piece for each of its 2^33 elements. */
static void a_fine_pattern_that_repeats_is_not_mistaken_for_many_pieces(void **state)
{
    enum { A = 23, B = 29, C = 31, REPEATS = 1 << 19 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *fine = scramble(add_mapped(graph, (size_t)A * B * C), A, B, C, 4),
                       *repeated = abele_tensor_broadcast(fine, 0, REPEATS);
    const size_t pieces = ab_tensor_count_pieces(fine);
    assert_true(pieces > fine->count / 8);
    assert_in_range(ab_tensor_count_pieces(join(join(fine, repeated), fine)), pieces, 4 * pieces);
    abele_graph_release(graph);
}

static void a_sample_spares_a_view_that_is_within_the_limit(void **state)
{
    enum { A = 101, B = 103, C = 107, COPIES = 60 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *parts[COPIES];
    for (size_t p = 0; p < COPIES; p++)
        parts[p] = scramble(add_mapped(graph, (size_t)A * B * C), A, B, C, 2);
    const size_t each = ab_tensor_count_pieces(parts[0]), most = AB_MIN(AB_MOST_BLOCKS / each, COPIES - 1);
    parts[most] = add_mapped(graph, (size_t)1 << 26);
    assert_true(most * each > AB_MOST_BLOCKS / 2);
    assert_int_equal(ab_tensor_count_pieces(abele_tensor_concat(0, most + 1, parts)), most * each + 1);
    abele_graph_release(graph);
}

static void a_mapping_that_unrelated_strides_cut_up_is_refused_when_it_is_compiled(void **state)
{
    static const size_t strides[] = {101, 103, 107, 109, 113};
    abele_graph *graph = small_graph(2);
    const abele_tensor *whole = add_mapped(graph, (size_t)1 << 36);
    for (size_t s = 0; s < AB_COUNT_OF(strides); s++)
        assert_ok(abele_graph_map(graph, abele_tensor_subsample(whole, 0, strides[s]), 1));
    assert_ok(abele_graph_add_host_read(graph, "read", whole));
    abele_program *program = abele_program_sequence(0, NULL);
    assert_too_many(abele_compile(graph, 1, &program, NULL), "'vast'", "2^24 pieces");
    assert_too_many(abele_graph_clone(graph, "clone", ABELE_INT32, whole, ABELE_CLONE_DEFAULT),
                    "2^24 pieces");

    assert_ok(abele_graph_map(graph, whole, 0));
    assert_int_equal(abele_graph_count_tiles(graph, whole), 1);
    abele_graph_release(graph);
}

static void a_list_stops_growing_at_the_limit(void **state)
{
    ab_block_sink sink = {.blocks.count = AB_MOST_BLOCKS};
    assert_too_many(ab_block_collect(&sink, &(ab_block){0}), "2^24 pieces");
    assert_true(sink.is_full);
}

/* Each reshape has strides of its own, so one task is cut into thousands. */
static void lowering_is_right_when_tasks_are_finished_at_once(void **state)
{
    enum { A = 37, B = 41, C = 43, COUNT = A * B * C, TURNS = 3 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *view = scramble(add_mapped(graph, COUNT), A, B, C, TURNS);
    abele_run *runs;
    const ptrdiff_t count = abele_tensor_runs(view, &runs);
    size_t place = 0;
    for (const abele_run *run = runs; run < runs + count; run++)
        for (; place < run->end; place++) {
            size_t element = place;
            for (size_t turn = 0; turn < TURNS; turn++)
                element = (element % A * B + element / A % B) * C + element / A / B;
            assert_int_equal(run->offset + place - run->begin, element);
        }
    assert_int_equal(place, COUNT);
    abele_free(runs);
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counting_agrees_with_listing),
        cmocka_unit_test(a_view_that_grows_from_its_own_slices_is_refused_wherever_it_is_used),
        cmocka_unit_test(billions_of_intervals_are_refused_before_any_is_listed),
        cmocka_unit_test(a_block_that_would_need_billions_of_regions_gives_its_bounds),
        cmocka_unit_test(unrelated_strides_in_a_view_or_a_copy_are_refused),
        cmocka_unit_test(a_fine_pattern_that_repeats_is_not_mistaken_for_many_pieces),
        cmocka_unit_test(a_sample_spares_a_view_that_is_within_the_limit),
        cmocka_unit_test(a_mapping_that_unrelated_strides_cut_up_is_refused_when_it_is_compiled),
        cmocka_unit_test(a_list_stops_growing_at_the_limit),
        cmocka_unit_test(lowering_is_right_when_tasks_are_finished_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
