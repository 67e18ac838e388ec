/* Padding against plain loops, and moving tensors about. */
#include "ops/scrambled.h"

#include <abele/binding.h>

enum { CONSTANT, ELEMENT, EDGE, REFLECTION };

/* The entry that `index` shows, or -1 for the padding value. */
static ptrdiff_t source_of(size_t kind, ptrdiff_t index, ptrdiff_t extent)
{
    if (index >= 0 && index < extent)
        return index;
    if (kind == EDGE)
        return index < 0 ? 0 : extent - 1;
    return kind == REFLECTION ? (index < 0 ? -index : 2 * (extent - 1) - index) : -1;
}

static void try_padding(abele_graph *graph, generator *random)
{
    const size_t kind = random_below(random, 4), count = random_below(random, 4);
    size_t shape[3], padded_shape[3];
    abele_margin margins[3] = {{0}};
    for (size_t dim = 0; dim < 3; dim++) {
        shape[dim] = 3 + random_below(random, 2);
        if (dim < count)
            margins[dim] = (abele_margin){(ptrdiff_t)random_below(random, 4) - 1,
                                          (ptrdiff_t)random_below(random, 5) - 2};
        padded_shape[dim] = (size_t)((ptrdiff_t)shape[dim] + margins[dim].before + margins[dim].after);
    }
    double *values = random_numbers(random, product(3, shape), 0, 100), expected[8 * 8 * 8] = {0};
    for (size_t i = 0; i < product(3, padded_shape); i++) {
        ptrdiff_t place = 0;
        for (size_t dim = 0; dim < 3 && place >= 0; dim++) {
            const size_t index = i / product(2 - dim, padded_shape + dim + 1) % padded_shape[dim];
            const ptrdiff_t source =
                source_of(kind, (ptrdiff_t)index - margins[dim].before, (ptrdiff_t)shape[dim]);
            place = source < 0 ? -1 : place * (ptrdiff_t)shape[dim] + source;
        }
        expected[i] = place < 0 ? -5 : values[place];
    }

    const abele_tensor *tensor = add_scrambled(graph, random, ABELE_INT16, 3, shape, values), *padded;
    if (kind == CONSTANT)
        padded = abele_graph_pad(graph, tensor, count, margins, ABELE_SCALAR(-5),
                                 (abele_margin_tiles)random_below(random, 2));
    else if (kind == ELEMENT)
        padded = abele_tensor_pad(tensor, count, margins,
                                  add_scrambled(graph, random, ABELE_INT16, 0, NULL, &(double){-5}));
    else
        padded = abele_tensor_extend(tensor, count, margins, kind == REFLECTION);
    assert_ok(padded);
    assert_memory_equal(abele_tensor_shape(padded), padded_shape, sizeof padded_shape);
    check_numbers(graph, abele_program_sequence(0, NULL), padded, expected);
    free(values);
}

static void padding_matches_plain_loops(void **state)
{
    for_each_seed(100, try_padding);
}

static void margins_and_clones_follow_the_tiles(void **state)
{
    const abele_tensor *line = add_counting(*state, "line", ABELE_INT32, ABELE_DIMS(2));
    assert_ok(abele_graph_map_spans(*state, line, 2, (abele_span[]){{0, 1, 1}, {1, 2, 2}}));
    check_mapping(
        *state,
        abele_graph_pad(*state, line, 1, &(abele_margin){2, 1}, ABELE_SCALAR(0), ABELE_MARGIN_ON_EDGE), 2,
        (abele_span[]){{0, 3, 1}, {3, 5, 2}});

    abele_graph *upper = abele_graph_create_tile_range(*state, 2, 4);
    check_mapping(*state, abele_graph_clone_across(*state, upper, "moved", line, ABELE_CLONE_DEFAULT), 2,
                  (abele_span[]){{1, 2, 2}, {0, 1, 3}});
    assert_fails(abele_graph_clone_across(upper, *state, "moved", line, ABELE_CLONE_DEFAULT),
                 ABELE_ERROR_MAPPING, "'line'");
    abele_graph_release(upper);
}

static void bad_margins_are_refused(void **state)
{
    const abele_tensor *line = add_counting(*state, "line", ABELE_INT32, ABELE_DIMS(3));
    assert_fails(abele_tensor_extend(line, 1, &(abele_margin){3, 0}, true), ABELE_ERROR_SHAPE, "'line'",
                 "margin of 3");
    assert_fails(abele_tensor_extend(line, 1, &(abele_margin){-2, -2}, false), ABELE_ERROR_SHAPE, "'line'",
                 "-2 and -2");
    assert_fails(abele_tensor_extend(line, 2, (abele_margin[2]){{0}}, false), ABELE_ERROR_INDEX,
                 "dimension 1");
    assert_fails(abele_tensor_pad(line, 1, &(abele_margin){1, 1}, line), ABELE_ERROR_SHAPE, "one element");
}

static void a_regrouped_copy_has_the_grouping_and_the_values(void **state)
{
    const abele_tensor *matrix = add_counting(*state, "matrix", ABELE_INT32, ABELE_DIMS(4, 2));
    assert_true(abele_graph_should_regroup(*state, matrix, 0, 2));
    assert_false(abele_graph_should_regroup(*state, matrix, 1, 2));
    const abele_tensor *grouped = abele_graph_clone_grouped(*state, "grouped", matrix, 0, 2);
    abele_compute_set *set = abele_graph_add_compute_set(*state, "copy");
    assert_ok(abele_op_copy_in_set(*state, set, matrix, grouped));
    assert_leaves(*state, abele_program_execute(set), abele_graph_variable(*state, 1), 0, 2, 1, 3, 4, 6, 5,
                  7);
    assert_fails(abele_graph_clone_grouped(*state, NULL, matrix, 0, 3), ABELE_ERROR_SHAPE, "groups of 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_matches_plain_loops), graph_test(margins_and_clones_follow_the_tiles),
        graph_test(bad_margins_are_refused), graph_test(a_regrouped_copy_has_the_grouping_and_the_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
