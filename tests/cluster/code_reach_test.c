/* Which registered functions may run on a worker. */
#include "cluster/code_reach.h"

#include "support/support.h"

#include <math.h>

static volatile float shared;
static _Thread_local volatile float own;

static void of_arguments(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = sinf(values[i]) * 0.3F;
}

__attribute__((noinline)) static float of_global(void)
{
    return shared;
}

static float through_a_call(float x)
{
    return x + of_global();
}

static float of_thread(void)
{
    return own;
}

static bool of_library(void)
{
    return getenv("HOME") != NULL;
}

static void only_code_that_reaches_no_state_is_self_contained(void **state)
{
#if !defined(__x86_64__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* no code is taken to be */
#endif
    assert_true(ab_is_self_contained((void *)of_arguments));
    assert_false(ab_is_self_contained((void *)through_a_call));
    assert_false(ab_is_self_contained((void *)of_thread));
    assert_false(ab_is_self_contained((void *)of_library));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_code_that_reaches_no_state_is_self_contained)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
