/* Mappings that are given as spans, which are folded into blocks, against an array of tiles. */
#include "support/host_rig.h"
#include "support/rig.h"

#include <abele/binding.h>

enum { TILES = 4, EDGE = 6, COUNT = EDGE * EDGE * EDGE };

static const abele_tensor *add_cube(abele_graph *graph)
{
    return abele_graph_add_variable(graph, NULL, ABELE_INT32, ABELE_DIMS(EDGE, EDGE, EDGE));
}

/* Runs of one length at one or two steps, which may overlap, with now and then one that is out of line. */
static size_t add_regular_spans(generator *random, abele_span *spans, size_t count)
{
    const size_t first = random_below(random, 40), length = random_below(random, 5),
                 tile = random_below(random, TILES), inner = 1 + random_below(random, 4),
                 step = random_below(random, 8), leap = random_below(random, 35);
    for (size_t s = 0, end = 1 + random_below(random, 5 * inner); s < end; s++) {
        const size_t begin = first + s / inner * leap + s % inner * step + (random_below(random, 20) == 0);
        spans[count++] = (abele_span){begin, begin + length, random_below(random, 20) ? tile : 0};
    }
    return count;
}

static void any_spans_give_their_tiles(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        generator random = {seed};
        abele_span spans[100] = {{0, COUNT, 0}}, *found;
        size_t count = 1, tiles[COUNT];
        for (int group = 0; group < 4; group++)
            count = add_regular_spans(&random, spans, count);
        for (size_t s = 0; s < count; s++)
            for (size_t i = spans[s].begin; i < spans[s].end; i++)
                tiles[i] = spans[s].group;

        abele_graph *graph = rig_graph(1);
        const abele_tensor *cube = seed % 2 ? abele_tensor_reverse(add_cube(graph), 1) : add_cube(graph);
        assert_ok(abele_graph_map_spans(graph, cube, count, spans));
        const ptrdiff_t found_count = abele_graph_mapping(graph, cube, &found, NULL);
        assert_ok(found_count > 0);
        for (ptrdiff_t s = 0; s < found_count; s++) {
            assert_true(s == 0 || found[s - 1].group < found[s].group ||
                        (found[s - 1].group == found[s].group && found[s - 1].end < found[s].begin));
            for (size_t i = found[s].begin; i < found[s].end; i++)
                assert_int_equal(found[s].group, tiles[i]);
        }
        abele_free(found);
        abele_graph_release(graph);
    }
}

static void a_copied_mapping_has_no_more_pieces(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *original = add_cube(graph), *copy = add_cube(graph);
    for (size_t tile = 0; tile < TILES; tile++) {
        const size_t y = tile / 2 * EDGE / 2, z = tile % 2 * EDGE / 2;
        const abele_tensor *slab = abele_tensor_slice(original, 1, y, y + EDGE / 2);
        assert_ok(abele_graph_map(graph, abele_tensor_slice(slab, 2, z, z + EDGE / 2), tile));
    }
    abele_span *spans;
    const ptrdiff_t count = abele_graph_mapping(graph, original, &spans, NULL);
    assert_ok(count > TILES && abele_graph_map_spans(graph, copy, (size_t)count, spans));
    abele_free(spans);
    abele_executable *executable = compile_program(graph, RIG_NOTHING);
    assert_int_equal(executable->variables.items[1].placement_count,
                     executable->variables.items[0].placement_count);
    abele_executable_release(executable);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_spans_give_their_tiles),
                                       cmocka_unit_test(a_copied_mapping_has_no_more_pieces)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
