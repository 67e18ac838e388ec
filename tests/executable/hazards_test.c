#include "support/hand_built.h"

#include "executable/hazards.h"

enum { USES = 200 };

static bool note_kind(void *found, ab_hazard_kind kind, const ab_region *recorded)
{
    ((ab_hazard_kind *)found)[recorded->owner] = kind;
    return true;
}

static ab_hazard_kind hazard_between(hand_access earlier, hand_access later)
{
    if (!(hand_bits(earlier.view.blocks) & hand_bits(later.view.blocks)) || earlier.use == AB_USE_DISCARD ||
        later.use == AB_USE_DISCARD)
        return AB_HAZARD_NONE;
    if (later.use == AB_USE_READ)
        return earlier.use == AB_USE_READ ? AB_HAZARD_NONE : AB_HAZARD_READS_WRITTEN;
    return earlier.use == AB_USE_READ ? AB_HAZARD_WRITES_READ : AB_HAZARD_WRITES_WRITTEN;
}

static void hazards_are_those_between_each_pair(void **state)
{
    for (size_t seed = 0; seed < seed_count(20); seed++) {
        generator random = {seed};
        abele_executable *executable = hand_random_executable(&random);
        ab_hazards hazards = {0};
        hand_access uses[USES];
        for (size_t u = 0; u < USES; u++) {
            const uint32_t variable = (uint32_t)random_below(&random, HAND_VARIABLES);
            uses[u].view = hand_random_view(executable, &random, variable);
            uses[u].use = (ab_use)random_below(&random, AB_USE_DISCARD + 1);
            const size_t least = random_below(&random, u + 1);
            ab_hazard_kind found[USES] = {0};
            assert_true(
                ab_hazards_search(&hazards, uses[u].view.blocks, uses[u].use, least, note_kind, found));
            bool is_clear = true;
            for (size_t earlier = 0; earlier < u; earlier++) {
                assert_int_equal(found[earlier],
                                 earlier < least ? AB_HAZARD_NONE : hazard_between(uses[earlier], uses[u]));
                is_clear &= found[earlier] == AB_HAZARD_NONE;
            }
            assert_int_equal(ab_hazards_search(&hazards, uses[u].view.blocks, uses[u].use, least, NULL, NULL),
                             is_clear);
            ab_hazards_record(&hazards, uses[u].view.blocks, uses[u].use, u);
        }
        ab_hazards_free(&hazards);
        abele_executable_release(executable);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(hazards_are_those_between_each_pair)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
