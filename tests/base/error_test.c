#include "support/support.h"

#include "base/error.h"
#include "runtime/pool.h"

static void fail_from_chunk_three(void *relay, size_t chunk, size_t thread)
{
    if (chunk >= 3)
        abele_error_raise(ABELE_ERROR_INDEX, "chunk %zu", chunk);
    ab_error_relay_send(relay);
}

static void a_relay_carries_the_first_error(void **state)
{
    ab_error_relay relay;
    ab_error_relay_reset(&relay);
    for (size_t chunk = 0; chunk < 6; chunk++) {
        assert_int_equal(ab_error_relay_has_error(&relay), chunk > 3);
        fail_from_chunk_three(&relay, chunk, 0);
        assert_false(ab_error_pending());
    }
    assert_fails(ab_error_relay_receive(&relay), ABELE_ERROR_INDEX, "chunk 3");
}

static void a_relay_carries_an_error_between_threads(void **state)
{
    ab_pool *pool = ab_pool_create(3);
    ab_error_relay relay;
    ab_error_relay_reset(&relay);
    ab_pool_for(pool, 3, fail_from_chunk_three, &relay);
    assert_ok(ab_error_relay_receive(&relay));
    ab_pool_for(pool, 10000, fail_from_chunk_three, &relay);
    assert_fails(ab_error_relay_receive(&relay), ABELE_ERROR_INDEX, "chunk ");
    ab_pool_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_relay_carries_the_first_error),
        cmocka_unit_test(a_relay_carries_an_error_between_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
