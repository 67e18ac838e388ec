#include "support/support.h"

#include "executable/target.h"

#include <abele/binding.h>

static void architectures_have_their_published_sizes(void **state)
{
    abele_target *ipu1 = abele_target_create("ipu1", 1), *ipu2 = abele_target_create("ipu2", 4);
    abele_target *cpu = abele_target_create("cpu", 1);
    assert_int_equal(abele_target_get(ipu1, ABELE_TARGET_TILES), 1216);
    assert_int_equal(abele_target_get(ipu1, ABELE_TARGET_BYTES_PER_TILE), 262144);
    assert_int_equal(abele_target_get(ipu2, ABELE_TARGET_TILES), 4 * 1472);
    assert_int_equal(abele_target_get(ipu2, ABELE_TARGET_BYTES_PER_TILE), 638976);
    assert_int_equal(abele_target_get(ipu2, ABELE_TARGET_WORKERS), 6);
    assert_int_equal(abele_target_get(cpu, ABELE_TARGET_TILES), 1);
    assert_int_equal(abele_target_get(cpu, ABELE_TARGET_WORKERS), 1);
    assert_int_equal(abele_target_get(cpu, ABELE_TARGET_ATOMIC_STORE_BYTES), 1);
    abele_target_destroy(ipu1);
    abele_target_destroy(ipu2);
    abele_target_destroy(cpu);
}

static void products_and_devices_are_known(void **state)
{
    abele_target *pod = abele_target_create("IPU-POD16", 16), *card = abele_target_create("C600", 1);
    assert_string_equal(abele_target_architecture(pod), "ipu2");
    assert_string_equal(abele_target_architecture(card), "ipu21");
    assert_int_equal(abele_target_vector_width(pod, ABELE_HALF), 4);
    abele_target_destroy(pod);
    abele_target_destroy(card);

    const size_t devices[][2] = {{0, 1}, {15, 1}, {16, 2}, {24, 4}, {30, 16}, {31, 32}, {32, 64}, {33, 0}};
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
        assert_int_equal(abele_device_ipus(devices[i][0]), devices[i][1]);
}

static void a_copy_changes_alone(void **state)
{
    abele_target *target = abele_target_create("bow", 2), *copy = abele_target_copy(target);
    assert_true(abele_target_equal(target, copy));
    assert_ok(abele_target_set(copy, ABELE_TARGET_TILES_PER_IPU, 5));
    assert_int_equal(abele_target_get(copy, ABELE_TARGET_TILES), 10);
    assert_false(abele_target_equal(target, copy));

    const abele_target part = ab_target_part(copy, 2, 7);
    assert_int_equal(abele_target_get(&part, ABELE_TARGET_TILES), 7);
    abele_target_destroy(target);
    abele_target_destroy(copy);
}

static void mistakes_give_the_range_or_the_nearest_name(void **state)
{
    assert_fails(abele_target_create("IPU21", 1), ABELE_ERROR_TARGET, "'IPU21'", "did you mean 'ipu21'");
    assert_fails(abele_target_create("ipu2", 65), ABELE_ERROR_TARGET, "IPUs", "1 to 64", "65");
    abele_target *target = abele_target_create("ipu2", 1);
    assert_fails(abele_target_set(target, ABELE_TARGET_WORKERS, 0), ABELE_ERROR_TARGET, "workers", "not 0");
    assert_fails(abele_target_set(target, ABELE_TARGET_TILES, 4), ABELE_ERROR_TARGET, "tiles per IPU");
    assert_int_equal(abele_target_get(target, ABELE_TARGET_WORKERS), 6);
    abele_target_destroy(target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(architectures_have_their_published_sizes),
        cmocka_unit_test(products_and_devices_are_known),
        cmocka_unit_test(a_copy_changes_alone),
        cmocka_unit_test(mistakes_give_the_range_or_the_nearest_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
