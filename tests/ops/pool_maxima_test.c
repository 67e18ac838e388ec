/* The direct way to small maxima, against strips. */
#include "support/support.h"

#include "ops/pool/pool_maxima.h"
#include "ops/pool/pool_strips.h"

#include <math.h>

enum { MOST_ELEMENTS = 2 * 70 * 12 * 12 };

static abele_array channels_last(float *data, const size_t *shape, ptrdiff_t *strides)
{
    strides[1] = 1;
    strides[3] = (ptrdiff_t)shape[1];
    strides[2] = strides[3] * (ptrdiff_t)shape[3];
    strides[0] = strides[2] * (ptrdiff_t)shape[2];
    return (abele_array){.data = data,
                         .type = ABELE_FLOAT,
                         .rank = 4,
                         .count = shape[0] * (size_t)strides[0],
                         .shape = shape,
                         .strides = strides};
}

static void small_maxima_have_the_bits_of_strips(void **state)
{
    static const float values[] = {0.F, -0.F, NAN, NAN, -INFINITY, -1, -2, 3};
    static float input[MOST_ELEMENTS], found[MOST_ELEMENTS], expected[MOST_ELEMENTS];
    size_t taken = 0, refused = 0;
    for (size_t seed = 0; seed < seed_count(400); seed++) {
        generator random = {seed};
        size_t from[4] = {2, 12 + random_below(&random, 58)}, to[4] = {from[0], from[1]};
        ab_pool_parameters how = {.task = AB_POOL_MAX};
        for (size_t d = 0; d < 2; d++) {
            from[d + 2] = 6 + random_below(&random, 3);
            how.windows[d] = (abele_pool_window){
                1 + (uint32_t)random_below(&random, 4), 1 + (uint32_t)random_below(&random, 3),
                (int32_t)random_below(&random, 4) - 1, (int32_t)random_below(&random, 4) - 1};
            to[d + 2] = (size_t)ab_pool_outputs(&how.windows[d], from[d + 2]);
        }
        ptrdiff_t strides[2][4];
        abele_array operands[] = {channels_last(found, to, strides[0]),
                                  channels_last(input, from, strides[1])};
        for (size_t i = 0; i < operands[INPUT].count; i++)
            input[i] = values[random_below(&random, AB_COUNT_OF(values))];
        for (size_t i = 0; i < operands[RESULT].count; i++)
            found[i] = expected[i] = 7;
        abele_kernel_call call = {
            .operand_count = 2, .operands = operands, .parameters = &how, .parameter_bytes = sizeof how};
        const abele_box box = {
            {random_below(&random, 2), random_below(&random, 5), random_below(&random, to[2])},
            {2, to[1] - random_below(&random, 5), to[2]}};
        if (!ab_pool_try_small_maxima(&call, &box)) {
            refused++;
            continue;
        }
        taken++;
        operands[RESULT].data = expected;
        call.scratch = ab_alloc_aligned(ab_pool_scratch_bytes(&call));
        assert_true(ab_pool_run(&call, 0, &box));
        free(call.scratch);
        for (size_t i = 0; i < operands[RESULT].count; i++)
            assert_true(isnan(expected[i])
                            ? isnan(found[i])
                            : found[i] == expected[i] && !signbit(found[i]) == !signbit(expected[i]));
    }
    assert_true(taken > 50 && refused > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_maxima_have_the_bits_of_strips)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
