/* The operators that only popops has. */
#include "ops/fixture.h"

#include <abele/popops.h>

static const abele_tensor *add_list(abele_graph *graph, size_t count, const uint32_t *values)
{
    const abele_tensor *list = abele_graph_add_constant(graph, NULL, ABELE_UINT32, 1, &count,
                                                        (abele_values){ABELE_UINT32, count, values});
    assert_ok(abele_graph_map(graph, list, 0));
    return list;
}

#define LIST(...) add_list(*state, ABELE_LIST(uint32_t, __VA_ARGS__))

static const abele_tensor *as_integers(abele_graph *graph, const abele_tensor *tensor, abele_program **steps)
{
    return abele_op_map(graph, NULL, ABELE_CAST(ABELE_INT32, ABELE_TENSOR(tensor)), steps);
}

static void ranges_stop_at_either_end(void **state)
{
    const abele_tensor *from =
        abele_tensor_reverse(add_counting(*state, "from", ABELE_INT32, ABELE_DIMS(4, 2)), 0);
    const abele_tensor *to = add_counting(*state, "to", ABELE_INT32, ABELE_DIMS(5, 1, 2));
    assert_leaves(
        *state,
        abele_popops_copy_ranges(to, from, LIST(9, 0, 3, 1), LIST(2, 0, 0, UINT32_MAX), LIST(0, 2, 4, 3)), to,
        2, 3, 0, 1, 4, 5, 6, 7, 6, 7);
    assert_fails(abele_popops_copy_ranges(to, from, LIST(1), LIST(1, 2), LIST(1)), ABELE_ERROR_SHAPE,
                 "equally long");
}

static void a_ring_keeps_the_latest(void **state)
{
    abele_popops_ring ring;
    assert_ok(abele_popops_add_ring(*state, "ring", ABELE_INT32, 3, ABELE_DIMS(2), &ring));
    const abele_tensor *entries = add_counting(*state, "entries", ABELE_INT32, ABELE_DIMS(5, 2)), *read[3];
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < 5; i++)
        assert_ok(abele_program_add(&steps, abele_popops_ring_push(ring, abele_tensor_index(entries, i))));
    for (size_t age = 0; age < 3; age++)
        read[age] = abele_popops_ring_read(*state, NULL, ring, age, &steps);
    assert_fails(abele_popops_ring_read(*state, NULL, ring, 3, &steps), ABELE_ERROR_INDEX, "'ring'",
                 "3 entries");
    assert_leaves(*state, steps, abele_tensor_concat(0, 3, read), 8, 9, 6, 7, 4, 5);
}

static void packets_go_round_the_tiles(void **state)
{
    const abele_tensor *indices = NULL;
    const abele_tensor *matrix =
        abele_popops_add_packets(*state, NULL, ABELE_FLOAT, ABELE_DIMS(2, 300), 1, &indices);
    abele_span *spans = NULL;
    assert_int_equal(abele_graph_mapping(*state, matrix, &spans, NULL), 4);
    assert_memory_equal(spans, ((abele_span[]){{556, 600, 0}, {0, 256, 1}, {256, 300, 2}, {300, 556, 3}}),
                        4 * sizeof *spans);
    abele_free(spans);
    assert_int_equal(abele_graph_mapping(*state, indices, &spans, NULL), 2);
    assert_memory_equal(spans, ((abele_span[]){{0, 1, 1}, {1, 2, 3}}), 2 * sizeof *spans);
    abele_free(spans);
}

static void images_gain_a_channel(void **state)
{
    const abele_tensor *image = abele_popops_add_image(*state, "image", ABELE_UINT8, ABELE_DIMS(2, 3));
    const abele_tensor *levels = add_counting(*state, "levels", ABELE_HALF, ABELE_DIMS(2, 3));
    abele_program *steps = abele_op_iota(image, 10);
    const abele_tensor *result = abele_popops_normalise_image(
        *state, NULL, image, 2, abele_tensor_index(levels, 0), abele_tensor_index(levels, 1), &steps);
    result = as_integers(*state, result, &steps);
    assert_leaves(*state, steps, result, 60, 84, 110, 0, 78, 108, 140, 0);
    assert_fails(abele_popops_add_image(*state, "grey", ABELE_HALF, ABELE_DIMS(4, 1)), ABELE_ERROR_SHAPE,
                 "'grey'", "3 channels");
}

static void counters_advance_and_casts_are_judged(void **state)
{
    const abele_tensor *counter = add_counting(*state, "counter", ABELE_UINT32, ABELE_DIMS(1)), *results[4];
    const abele_tensor *numbers = add_counting(*state, "numbers", ABELE_FLOAT, ABELE_DIMS(2050));
    abele_program *steps = abele_op_fill(counter, ABELE_SCALAR(7));
    for (size_t i = 0; i < 2; i++) {
        results[i] = abele_popops_advance(*state, NULL, counter, LIST(1), -3, 2, &steps);
        results[i + 2] = abele_popops_cast_is_close(*state, NULL, abele_tensor_index(numbers, 2048 + i),
                                                    ABELE_HALF, 1e-4, &steps);
    }
    for (size_t i = 0; i < 4; i++)
        results[i] = as_integers(*state, abele_tensor_flatten(results[i]), &steps);
    assert_leaves(*state, steps, abele_tensor_concat(0, 4, results), 1, 0, 1, 0);
    bool is_close = true;
    assert_ok(abele_popops_number_cast_is_close(1e6, ABELE_FLOAT, ABELE_HALF, 0.5, &is_close));
    assert_false(is_close);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        graph_test(ranges_stop_at_either_end), graph_test(a_ring_keeps_the_latest),
        graph_test(packets_go_round_the_tiles), graph_test(images_gain_a_channel),
        graph_test(counters_advance_and_casts_are_judged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
