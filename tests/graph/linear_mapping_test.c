/* Mappings made of ascending runs, which are looked up without an index, against an array of tiles. */
#include "support/rig.h"

#include <abele/binding.h>

enum { COUNT = 60, NOWHERE = 4 };

static void check_view(abele_graph *graph, const abele_tensor *view, const size_t *tiles, size_t step)
{
    size_t found[COUNT], used = 0;
    for (size_t i = 0; i < COUNT; i++)
        found[i] = NOWHERE;
    abele_span *spans = NULL;
    bool is_complete = false;
    for (ptrdiff_t s = abele_graph_mapping(graph, view, &spans, &is_complete); s-- > 0;)
        for (size_t i = spans[s].begin; i < spans[s].end; i++)
            found[i] = spans[s].group;
    abele_free(spans);

    for (size_t i = 0; i < abele_tensor_count(view); i++) {
        assert_int_equal(found[i], tiles[i * step]);
        used |= (size_t)1 << found[i];
    }
    assert_int_equal(is_complete, !(used >> NOWHERE));
    assert_int_equal(abele_graph_count_tiles(graph, view), is_complete ? __builtin_popcountll(used) : 0);
}

static void strided_slices_and_their_clones_lie_where_the_runs_do(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        generator random = {seed};
        abele_graph *graph = rig_graph(1);
        const abele_tensor *line = abele_graph_add_variable(graph, "line", ABELE_INT32, ABELE_DIMS(COUNT));
        size_t tiles[COUNT + 9];
        for (size_t begin = 0, end; begin < COUNT; begin = end) {
            const size_t tile = random_below(&random, NOWHERE + seed % 2);
            begin -=
                begin && tile != NOWHERE && random_below(&random, 40) == 0; /* an overlap needs the index */
            end = begin + 1 + random_below(&random, 9);
            for (size_t i = begin; i < end; i++)
                tiles[i] = tile;
            assert_ok(
                tile == NOWHERE ||
                abele_graph_map(graph, abele_tensor_slice(line, 0, begin, end < COUNT ? end : COUNT), tile));
        }
        const size_t begin = random_below(&random, COUNT),
                     end = begin + 1 + random_below(&random, COUNT - begin);
        const size_t step = 1 + random_below(&random, 2) * random_below(&random, 12);
        const abele_tensor *view = abele_tensor_subsample(abele_tensor_slice(line, 0, begin, end), 0, step);
        check_view(graph, view, tiles + begin, step);
        check_view(graph, abele_graph_clone(graph, NULL, ABELE_BOOL, view, ABELE_CLONE_ROW_MAJOR),
                   tiles + begin, step);
        abele_graph_release(graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strided_slices_and_their_clones_lie_where_the_runs_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
