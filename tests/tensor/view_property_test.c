/* Random chains of views, held to plain lists of their elements. */
#include "support/listed_view.h"

#include "tensor/region.h"
#include "tensor/tensor.h"

#include <abele/binding.h>

enum { TILES = 5, NO_TILE = TILES };

typedef void property(view_maker *maker, listed_view view);

static listed_view any_view(view_maker *maker)
{
    return random_view(maker, maker->variables.items[random_below(&maker->random, 3)], 7);
}

static void for_random_views(size_t seeds, property *check)
{
    for (size_t seed = 0; seed < seed_count(seeds); seed++) {
        view_maker maker = view_maker_create(seed, TILES);
        for (size_t v = 0; v < 3; v++) {
            const size_t shape[] = {1 + random_below(&maker.random, 13), 2 + random_below(&maker.random, 11),
                                    1 + random_below(&maker.random, 6)};
            listed_variable(&maker, ABELE_INT32, 1 + v, v ? shape : (size_t[]){shape[0] * shape[1]}, NULL);
        }
        check(&maker, any_view(&maker));
        view_maker_free(&maker);
    }
}

static size_t element_of(const view_maker *maker, size_t variable, size_t offset)
{
    /* Clones are not listed; their elements are numbered far beyond the others. */
    return variable < maker->variables.count ? maker->variables.items[variable].elements[offset]
                                             : (variable << 20) + offset;
}

/* The elements according to the blocks, which must cover each place once. */
static size_t *enumerate(view_maker *maker, const abele_tensor *tensor)
{
    const ab_view lowered = ab_tensor_lower(tensor, &maker->arena);
    size_t *elements = AB_ARENA_NEW(&maker->arena, size_t, lowered.count), covered = 0;
    bool *is_covered = AB_ARENA_NEW(&maker->arena, bool, lowered.count);
    for (const ab_block *block = lowered.blocks; block < lowered.blocks + lowered.block_count; block++)
        for (int64_t i = 0; i < ab_block_count(block); i++, covered++) {
            int64_t offset = block->offset, place = block->place, rest = i;
            for (uint32_t d = 0; d < block->rank; rest /= block->axes[d++].extent) {
                offset += rest % block->axes[d].extent * block->axes[d].stride;
                place += rest % block->axes[d].extent * block->axes[d].place_stride;
            }
            assert_in_range(place, 0, lowered.count - 1);
            assert_false(is_covered[place]);
            is_covered[place] = true;
            elements[place] = element_of(maker, block->variable, (size_t)offset);
        }
    assert_int_equal(covered, abele_tensor_count(tensor));
    return elements;
}

static bool follows(const view_maker *maker, size_t before, size_t after)
{
    return after == before + 1 && variable_of(maker, before) == variable_of(maker, after);
}

static void check_lowering(view_maker *maker, listed_view view)
{
    assert_memory_equal(enumerate(maker, view.tensor), view.elements, view.count * sizeof(size_t));

    abele_run *runs;
    const ptrdiff_t count = abele_tensor_runs(view.tensor, &runs);
    size_t place = 0;
    for (ptrdiff_t r = 0; r < count; r++) {
        assert_int_equal(runs[r].begin, place);
        assert_false(place && follows(maker, view.elements[place - 1], view.elements[place]));
        for (; place < runs[r].end; place++)
            assert_int_equal(element_of(maker, runs[r].variable, runs[r].offset + place - runs[r].begin),
                             view.elements[place]);
    }
    assert_int_equal(place, view.count);
    assert_int_equal(abele_tensor_is_contiguous(view.tensor), count < 2);
    abele_free(runs);
}

static void blocks_and_runs_list_the_same_elements(void **state)
{
    for_random_views(6000, check_lowering);
}

static void check_overlaps(view_maker *maker, listed_view view)
{
    assert_int_equal(abele_tensor_has_aliases(view.tensor), lists_an_element_twice(maker, view));
    const listed_view other = random_view(maker, random_below(&maker->random, 2) ? view : any_view(maker), 2);
    bool *is_in_view = AB_ARENA_NEW(&maker->arena, bool, maker->element_count), overlap = false;
    for (size_t i = 0; i < view.count; i++)
        is_in_view[view.elements[i]] = true;
    for (size_t i = 0; i < other.count; i++)
        overlap |= is_in_view[other.elements[i]];
    assert_int_equal(abele_tensor_overlaps(view.tensor, other.tensor), overlap);

    const bool equal = view.rank == other.rank &&
                       memcmp(view.shape, other.shape, view.rank * sizeof(size_t)) == 0 &&
                       memcmp(view.elements, other.elements, view.count * sizeof(size_t)) == 0;
    assert_int_equal(abele_tensor_equal(view.tensor, other.tensor), equal);
}

static void aliases_overlaps_and_equality_are_exact(void **state)
{
    for_random_views(4000, check_overlaps);
}

static void check_strides(view_maker *maker, listed_view view)
{
    if (view.count == 0)
        return;
    bool is_strided = true;
    for (size_t i = 0; i < view.count; i++) {
        size_t expected = view.elements[0];
        for (size_t d = view.rank, step = 1; d-- > 0; step *= view.shape[d])
            expected +=
                view.shape[d] > 1 ? i / step % view.shape[d] * (view.elements[step] - view.elements[0]) : 0;
        is_strided &= view.elements[i] == expected &&
                      variable_of(maker, view.elements[i]) == variable_of(maker, view.elements[0]);
    }
    const ab_view lowered = ab_tensor_lower(view.tensor, &maker->arena);
    ab_element first;
    int64_t strides[MOST_LISTED_DIMS];
    assert_int_equal(ab_view_is_strided(&lowered, view.rank, view.shape, &first, strides), is_strided);
}

static void strides_are_found_whenever_there_are_any(void **state)
{
    for_random_views(3000, check_strides);
}

/* Maps random views, and returns the tile of each element. */
static size_t *map_at_random(view_maker *maker, bool completely)
{
    size_t *tiles = AB_ARENA_NEW(&maker->arena, size_t, maker->element_count);
    for (size_t e = 0; e < maker->element_count; e++)
        tiles[e] = completely ? 0 : NO_TILE;
    for (size_t v = 0; completely && v < maker->variables.count; v++)
        assert_ok(abele_graph_map(maker->graph, maker->variables.items[v].tensor, 0));
    for (size_t turn = random_below(&maker->random, 12); turn > 0; turn--) {
        const listed_view view = any_view(maker);
        const size_t tile = random_below(&maker->random, TILES);
        assert_ok(abele_graph_map(maker->graph, view.tensor, tile));
        for (size_t i = 0; i < view.count; i++)
            tiles[view.elements[i]] = tile;
        abele_span *spans; /* asking in between builds the index in levels */
        assert_true(abele_graph_mapping(maker->graph, view.tensor, &spans, NULL) == (view.count > 0));
        abele_free(spans);
    }
    return tiles;
}

static void expect_tiles(view_maker *maker, const abele_tensor *tensor, listed_view like, const size_t *tiles)
{
    size_t *found = AB_ARENA_NEW(&maker->arena, size_t, like.count);
    abele_span *spans;
    bool is_complete, has_gap = false;
    const ptrdiff_t count = abele_graph_mapping(maker->graph, tensor, &spans, &is_complete);
    for (ptrdiff_t s = 0; s < count; s++)
        for (size_t i = spans[s].begin; i < spans[s].end; i++) {
            assert_int_equal(found[i], 0);
            found[i] = spans[s].group + 1;
        }
    for (size_t i = 0; i < like.count; i++) {
        assert_int_equal(found[i] ? found[i] - 1 : NO_TILE, tiles[like.elements[i]]);
        has_gap |= !found[i];
    }
    assert_int_equal(is_complete, !has_gap);
    abele_free(spans);
}

static void check_mapping(view_maker *maker, listed_view view)
{
    expect_tiles(maker, view.tensor, view, map_at_random(maker, false));
}

static void later_mappings_hide_earlier_ones(void **state)
{
    for_random_views(800, check_mapping);
}

typedef struct cloned_element {
    size_t tile, original, clone;
} cloned_element;

static int compare_originals(const void *a, const void *b)
{
    const cloned_element *x = a, *y = b;
    return x->tile != y->tile ? AB_COMPARE(x->tile, y->tile) : AB_COMPARE(x->original, y->original);
}

static void check_clone(view_maker *maker, listed_view view)
{
    const size_t *tiles = map_at_random(maker, true);
    const abele_clone_order order = (abele_clone_order)random_below(&maker->random, 4);
    const abele_tensor *clone = abele_graph_clone(maker->graph, "clone", ABELE_HALF, view.tensor, order);
    assert_ok(clone);
    assert_memory_equal(abele_tensor_shape(clone), view.shape, view.rank * sizeof(size_t));
    expect_tiles(maker, clone, view, tiles);

    /* In the order that was asked for, the clone's elements count up, and repeat just where the original's
     * do. */
    const bool is_new = order == ABELE_CLONE_ROW_MAJOR ||
                        (order == ABELE_CLONE_DEFAULT && lists_an_element_twice(maker, view));
    const size_t *elements = enumerate(maker, clone);
    cloned_element *pairs = AB_ARENA_NEW(&maker->arena, cloned_element, view.count);
    for (size_t i = 0; i < view.count; i++)
        pairs[i] = (cloned_element){order == ABELE_CLONE_BY_TILE ? tiles[view.elements[i]] : 0,
                                    is_new ? i : view.elements[i], elements[i]};
    AB_SORT(pairs, view.count, compare_originals);
    size_t expected = element_of(maker, maker->variables.count, 0);
    for (size_t i = 0; i < view.count; i++) {
        expected += i && pairs[i].original != pairs[i - 1].original;
        assert_int_equal(pairs[i].clone, expected);
    }
}

static void clones_keep_order_aliases_and_tiles(void **state)
{
    for_random_views(800, check_clone);
}

static void check_reorder(view_maker *maker, listed_view view)
{
    const listed_view companion = listed_variable(maker, ABELE_FLOAT, view.rank, view.shape, NULL);
    const abele_tensor *tensors[] = {view.tensor, companion.tensor};
    assert_ok(abele_tensor_reorder(2, tensors));
    const size_t *sorted = enumerate(maker, tensors[0]), *moved = enumerate(maker, tensors[1]);
    const bool has_aliases = lists_an_element_twice(maker, view);
    assert_false(abele_tensor_has_aliases(tensors[1]));
    for (size_t i = 0; i < view.count; i++) {
        assert_int_equal(sorted[i], view.elements[moved[i] - companion.elements[0]]);
        assert_true(has_aliases || i == 0 || sorted[i - 1] < sorted[i]);
    }
}

static void reordering_sorts_the_first_and_moves_the_rest_alike(void **state)
{
    for_random_views(2000, check_reorder);
}

static void check_sorted_spans(view_maker *maker, listed_view view)
{
    const bool drop_aliases = random_below(&maker->random, 2);
    const abele_span wanted[] = {{view.count * 2 / 3, view.count, 0}, {0, view.count / 2, 0}};
    abele_span *spans;
    size_t *aliases;
    const ptrdiff_t count = abele_tensor_sort_spans(view.tensor, 2, wanted, drop_aliases, &spans, &aliases);

    size_t *uses = AB_ARENA_NEW(&maker->arena, size_t, maker->element_count), previous = 0, group_start = 0;
    size_t *representatives = AB_ARENA_NEW(&maker->arena, size_t, maker->element_count); /* places, plus 1 */
    for (ptrdiff_t s = 0; s < count; s++)
        for (size_t i = spans[s].begin; i < spans[s].end; previous = view.elements[i++]) {
            const size_t element = view.elements[i], representative = aliases[s] + i - spans[s].begin;
            if (i > spans[s].begin || (s && spans[s].group == spans[s - 1].group)) {
                assert_true(follows(maker, previous, element));
            } else {
                assert_true(element >= group_start);
                group_start = element;
            }
            assert_int_equal(view.elements[representative], element);
            assert_true(!uses[element]++ || representatives[element] == representative + 1);
            representatives[element] = representative + 1;
        }

    size_t *expected = AB_ARENA_NEW(&maker->arena, size_t, maker->element_count);
    for (size_t w = 0; w < 2; w++)
        for (size_t i = wanted[w].begin; i < wanted[w].end; i++)
            expected[view.elements[i]] = drop_aliases ? 1 : expected[view.elements[i]] + 1;
    assert_memory_equal(uses, expected, maker->element_count * sizeof(size_t));
    abele_free(spans);
    abele_free(aliases);
}

static void sorted_spans_are_contiguous_groups_in_memory_order(void **state)
{
    for_random_views(2000, check_sorted_spans);
}

/* Strided parts of one variable, long enough to be ordered in bands, with gaps, overlaps and ragged ends. */
static listed_view interleaved_view(view_maker *maker)
{
    enum { ROWS = 60, MOST_PARTS = 4 };
    generator *random = &maker->random;
    const size_t width = 2 + random_below(random, 6), count = 1 + random_below(random, MOST_PARTS);
    const listed_view whole = listed_variable(maker, ABELE_INT32, ABELE_DIMS((ROWS + 1) * width), NULL);
    const bool is_side_by_side = random_below(random, 2);
    size_t rows = 16 + random_below(random, 20);
    listed_view parts[MOST_PARTS];
    for (size_t p = 0; p < count; p++) {
        rows = is_side_by_side ? rows : 1 + random_below(random, 40);
        const size_t first = random_below(random, (ROWS - rows) * width),
                     columns = 1 + random_below(random, 2);
        const listed_view part = listed_slice(maker, whole, 0, first, first + rows * width);
        parts[p] = listed_slice(maker, listed_reshape(maker, part, ABELE_DIMS(rows, width)), 1, 0, columns);
        if (!is_side_by_side)
            parts[p] = listed_reshape(maker, parts[p], ABELE_DIMS(rows * columns));
    }
    return listed_concat(maker, is_side_by_side, count, parts);
}

static void interleaved_views_clone_and_reorder_like_any_other(void **state)
{
    for (size_t seed = 0; seed < seed_count(600); seed++) {
        view_maker maker = view_maker_create(seed, TILES);
        for (size_t v = 0; v < 2; v++) /* any_view chooses among three */
            listed_variable(&maker, ABELE_INT32, ABELE_DIMS(5), NULL);
        (seed % 3 ? check_clone : check_reorder)(&maker, interleaved_view(&maker));
        view_maker_free(&maker);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_and_runs_list_the_same_elements),
        cmocka_unit_test(aliases_overlaps_and_equality_are_exact),
        cmocka_unit_test(strides_are_found_whenever_there_are_any),
        cmocka_unit_test(later_mappings_hide_earlier_ones),
        cmocka_unit_test(interleaved_views_clone_and_reorder_like_any_other),
        cmocka_unit_test(clones_keep_order_aliases_and_tiles),
        cmocka_unit_test(reordering_sorts_the_first_and_moves_the_rest_alike),
        cmocka_unit_test(sorted_spans_are_contiguous_groups_in_memory_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
