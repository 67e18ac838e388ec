#include "support/hand_built.h"

#include "executable/live_ranges.h"
#include "optimise/share.h"
#include "runtime/storage.h"
#include "support/rig.h"

enum { LARGE = 1 << 20 };

/* The bytes that storage then needs. */
static size_t share(abele_executable *executable)
{
    executable->replica_count = 1;
    ab_share_memory(executable);
    ab_storage storage;
    assert_ok(ab_storage_create(&storage, executable, AB_PAGES_SPARSE));
    const size_t bytes = storage.replica_bytes;
    ab_storage_free(&storage);
    return bytes;
}

static ab_view add_bytes(abele_executable *executable, size_t count)
{
    return hand_whole(executable, hand_variable(executable, ABELE_UINT8, count));
}

static uint32_t home_of(const abele_executable *executable, ab_view view)
{
    return ab_variable_home(executable, view.blocks->variable);
}

/* Each step makes a new variable from the one before. The first is made from nothing. */
static size_t add_chain(abele_executable *e, size_t links, size_t bytes)
{
    size_t *steps = AB_NEW(size_t, links);
    ab_view last = {0};
    for (size_t link = 0; link < links; link++) {
        const ab_view next = add_bytes(e, bytes);
        steps[link] = HAND_KERNEL(e, {next, AB_USE_OVERWRITE}, {last, AB_USE_READ});
        last = next;
    }
    const size_t chain = ab_step_add_sequence(e, "", links, steps);
    free(steps);
    return chain;
}

static void a_chain_takes_turns_in_two_slots_wherever_it_is_used(void **state)
{
    abele_executable *e = ab_executable_create();
    const size_t chain = add_chain(e, 20000, LARGE), other = add_chain(e, 3, LARGE);
    AB_PUSH(&e->programs, HAND_SEQUENCE(e, chain, other, hand_step(e, AB_STEP_REPEAT, 5, NULL, 1, &chain)));
    AB_PUSH(&e->programs, chain);
    assert_int_equal(share(e) / LARGE, 2);
    abele_executable_release(e);
}

static void later_and_smaller_layers_use_the_memory_of_the_first(void **state)
{
    abele_executable *e = ab_executable_create();
    AB_PUSH(&e->programs, HAND_SEQUENCE(e, add_chain(e, 3, 4 * (size_t)LARGE),
                                        add_chain(e, 3, 16 * (size_t)LARGE), add_chain(e, 3, LARGE)));
    assert_int_equal(share(e) / LARGE, 32);
    abele_executable_release(e);
}

static void the_memory_that_was_used_last_is_taken(void **state)
{
    abele_executable *e = ab_executable_create();
    const ab_view a = add_bytes(e, 100), b = add_bytes(e, 100), c = add_bytes(e, 100),
                  next = add_bytes(e, 110);
    AB_PUSH(&e->programs,
            HAND_SEQUENCE(e,
                          HAND_KERNEL(e, {a, AB_USE_OVERWRITE}, {b, AB_USE_OVERWRITE}, {c, AB_USE_OVERWRITE}),
                          HAND_KERNEL(e, {a, AB_USE_READ}, {c, AB_USE_READ}),
                          HAND_KERNEL(e, {b, AB_USE_READ}), HAND_KERNEL(e, {next, AB_USE_OVERWRITE})));
    share(e);
    assert_int_equal(home_of(e, b), next.blocks->variable);
    assert_int_equal(home_of(e, a), a.blocks->variable);
    assert_int_equal(home_of(e, c), c.blocks->variable);
    abele_executable_release(e);
}

/* As in a forward pass that saves a little of each layer. */
static void small_variables_do_not_hold_large_slots(void **state)
{
    enum { LAYERS = 20 };
    abele_executable *e = ab_executable_create();
    size_t steps[LAYERS + 1];
    hand_access saved[LAYERS];
    for (size_t layer = 0; layer < LAYERS; layer++) {
        saved[layer] = (hand_access){add_bytes(e, 1000), AB_USE_READ};
        steps[layer] =
            HAND_SEQUENCE(e, add_chain(e, 1, LARGE), HAND_KERNEL(e, {saved[layer].view, AB_USE_OVERWRITE}));
    }
    steps[LAYERS] = hand_kernel(e, LAYERS, saved);
    AB_PUSH(&e->programs, ab_step_add_sequence(e, "", LAYERS + 1, steps));
    assert_int_equal(share(e) / LARGE, 1);
    abele_executable_release(e);
}

static void small_variables_share_within_their_tiles(void **state)
{
    static const ab_placement tiles[] = {{.tile = 0}, {.tile = 1}, {.tile = 0}, {.tile = 1}};
    abele_executable *e = ab_executable_create();
    size_t steps[AB_COUNT_OF(tiles)];
    for (size_t v = 0; v < AB_COUNT_OF(tiles); v++) {
        steps[v] = add_chain(e, 1, 100);
        e->variables.items[v].placement_count = 1;
        e->variables.items[v].placements = &tiles[v];
    }
    AB_PUSH(&e->programs, ab_step_add_sequence(e, "", AB_COUNT_OF(steps), steps));
    share(e);
    for (uint32_t v = 0; v < AB_COUNT_OF(tiles); v++)
        assert_int_equal(ab_variable_home(e, v), v % 2);
    abele_executable_release(e);
}

static void what_lasts_keeps_its_memory_and_what_is_unused_has_none(void **state)
{
    abele_graph *graph = rig_graph(1);
    static const char *const names[] = {"read", "written", "skipped", "carried", "scratch", "unused"};
    const abele_tensor *t[AB_COUNT_OF(names)];
    for (size_t v = 0; v < AB_COUNT_OF(names); v++) {
        t[v] = abele_graph_add_variable(graph, names[v], ABELE_INT32, ABELE_DIMS(8));
        assert_ok(abele_graph_map(graph, t[v], 0) &&
                  abele_graph_set_initial(
                      graph, t[v], (abele_values){.type = ABELE_INT32, .count = 1, .data = &(int){7}}));
    }
    assert_ok(abele_graph_add_host_read(graph, "read", t[0]) &&
              abele_graph_add_host_write(graph, "written", t[1]));
    abele_executable *e = abele_compile(
        graph,
        ABELE_PROGRAMS(RIG_SEQUENCE(abele_program_copy(t[3], t[4]), abele_program_copy(t[4], t[0]),
                                    abele_program_copy(t[4], t[1]),
                                    abele_program_repeat(0, abele_program_copy(t[4], t[2])),
                                    abele_program_copy(abele_tensor_reverse(t[0], 0), t[0])),
                       RIG_SEQUENCE(abele_program_copy(t[0], t[3]))),
        NULL);
    assert_ok(e);
    ab_share_memory(e);
    static const ab_residence expected[] = {AB_RESIDENT,  AB_RESIDENT, AB_UNSTORED, AB_RESIDENT,
                                            AB_TRANSIENT, AB_UNSTORED, AB_TRANSIENT};
    assert_int_equal(e->variables.count, AB_COUNT_OF(expected)); /* the last is the overlapping copy's */
    for (size_t v = 0; v < AB_COUNT_OF(expected); v++)
        assert_int_equal(e->variables.items[v].residence, expected[v]);

    abele_engine *engine = abele_engine_create(e, NULL);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "read", 7, 7, 7, 7, 7, 7, 7, 7);
    abele_engine_destroy(engine);
    abele_graph_release(graph);
}

static bool overlap(const ab_live_range *a, const ab_live_range *b)
{
    for (size_t i = 0; i < a->intervals.count; i++)
        for (size_t j = 0; j < b->intervals.count; j++)
            if (a->intervals.items[i].first <= b->intervals.items[j].last &&
                b->intervals.items[j].first <= a->intervals.items[i].last)
                return true;
    return a->is_endless || b->is_endless;
}

static void variables_that_share_are_never_live_together(void **state)
{
    size_t pairs = 0;
    for (size_t seed = 0; seed < seed_count(2000); seed++) {
        generator random = {seed};
        abele_executable *e = hand_random_executable(&random);
        for (uint32_t v = 0; v < HAND_VARIABLES && seed % 2; v++) /* some become large */
            e->variables.items[v].count <<= (seed >> v) % 3 * 11;
        ab_share_memory(e);
        ab_liveness *liveness = ab_liveness_find(e, AB_OUTPUTS_KEEP, NULL);
        ab_live_range *ranges = ab_live_ranges_find(liveness);
        for (uint32_t a = 0; a < HAND_VARIABLES; a++)
            for (uint32_t b = 0; b < a; b++) {
                const bool shares = ab_variable_home(e, a) == ab_variable_home(e, b);
                assert_false(shares && overlap(&ranges[a], &ranges[b]));
                pairs += shares;
            }
        ab_live_ranges_free(ranges, HAND_VARIABLES);
        ab_liveness_destroy(liveness);
        abele_executable_release(e);
    }
    assert_true(pairs > 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_takes_turns_in_two_slots_wherever_it_is_used),
        cmocka_unit_test(later_and_smaller_layers_use_the_memory_of_the_first),
        cmocka_unit_test(the_memory_that_was_used_last_is_taken),
        cmocka_unit_test(small_variables_do_not_hold_large_slots),
        cmocka_unit_test(small_variables_share_within_their_tiles),
        cmocka_unit_test(what_lasts_keeps_its_memory_and_what_is_unused_has_none),
        cmocka_unit_test(variables_that_share_are_never_live_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
