/* Each set of primitives that this CPU can run, against one element at a time. */
#include "base/memory.h"
#include "ops/arithmetic.h"
#include "ops/vector/primitives.h"

/* Several vectors of any width, and a few elements more. */
enum { COUNT = 131 };

static void check_primitive(ab_primitive *primitive, abele_operation operation, abele_type type,
                            generator *random)
{
    const abele_type types[] = {type, type, operation == ABELE_OP_SELECT ? ABELE_BOOL : type};
    const size_t arity = arity_of(operation), count = 1 + random_below(random, COUNT);
    void *arguments[3];
    for (size_t a = 0; a < 3; a++) {
        arguments[a] = a < arity ? calloc(count, abele_type_size(types[a])) : arguments[0];
        for (size_t i = 0; a < arity && i < count; i++)
            store_number(types[a], arguments[a], i, types[a], random_number(random, types[a]));
    }
    const abele_type result_type = ab_gives_bool(operation) ? ABELE_BOOL : type;
    void *out = calloc(count, abele_type_size(result_type));
    primitive(out, arguments[0], arguments[1], arguments[2], count);

    for (size_t i = 0; i < count; i++) {
        const number a = load_number(type, arguments[0], i), b = load_number(type, arguments[1], i);
        const number expected =
            apply_to_numbers(operation, type, a, b, load_number(types[2], arguments[2], i));
        const number found = load_number(result_type, out, i);
        /* These round their intermediate values, so they can overflow, and their errors are not relative. */
        const bool is_compound =
            operation == ABELE_OP_SIGMOID || operation == ABELE_OP_GELU || operation >= ABELE_OP_LOG_ADD;
        if (!is_exact(operation) && is_compound && isfinite(a) && (fabsl(a) > 1e18 || fabsl(a) < 1e-18))
            continue;
        const number scale = is_compound ? 1 + fabsl(a) + (isfinite(b) ? fminl(fabsl(b), 20) : 0) : 1e-37L;
        if (!is_close(found, expected, is_exact(operation) ? 0 : 3 * epsilon_of(type),
                      isfinite(scale) ? scale : 1))
            fail_msg("%s of %s %Lg, %Lg gave %.20Lg, not %.20Lg", ab_operation(operation)->word,
                     abele_type_name(type), a, b, found, expected);
    }
    for (size_t a = 0; a < arity; a++)
        free(arguments[a]);
    free(out);
}

static void operations_match_the_reference(void **state)
{
    generator random = {0};
    for (const ab_primitives *const *set = ab_primitive_sets(); *set; set++)
        for (abele_operation operation = ABELE_OP_ABS; operation < AB_OPERATION_COUNT; operation++) {
            assert_int_equal(ab_operation(operation)->arity, arity_of(operation));
            size_t type_count = 0;
            for (abele_type type = ABELE_BOOL; type < AB_TYPE_COUNT; type++) {
                ab_primitive *primitive = (*set)->apply[operation][type];
                type_count += primitive != NULL;
                for (size_t seed = 0; primitive && seed < seed_count(8); seed++)
                    check_primitive(primitive, operation, type, &random);
            }
            assert_true(type_count > 0);
        }
}

static void casts_match_the_host_conversion(void **state)
{
    generator random = {0};
    for (const ab_primitives *const *set = ab_primitive_sets(); *set; set++)
        for (abele_type from = ABELE_BOOL; from < AB_TYPE_COUNT; from++)
            for (abele_type to = ABELE_BOOL; to < AB_TYPE_COUNT; to++) {
                ab_primitive *cast = (*set)->cast[to][from];
                if (!cast)
                    continue;
                uint64_t in[COUNT], found[COUNT] = {0}, expected[COUNT] = {0};
                for (size_t i = 0; i < COUNT; i++)
                    store_number(from, in, i, from,
                                 random_number(&random, from) * (is_real(from) ? 1 << i % 31 : 1));
                cast(found, in, in, in, COUNT);
                assert_ok(abele_type_convert(to, expected, from, in, COUNT));
                assert_memory_equal(found, expected, sizeof found);
            }
}

/* Where a step is cut decides which elements share a vector. A library may take another way through a whole
 * vector for the sake of one large element, as the usual sines do. */
static void check_neighbours(ab_primitive *primitive, abele_operation operation, abele_type type,
                             generator *random)
{
    const size_t size = abele_type_size(type);
    uint64_t in[COUNT], together[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        store_number(type, in, i, type,
                     ldexpl((number)random_below(random, 1 << 24), i % 3 ? -18 : (int)i - 30));
    primitive(together, in, in, in, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        const char *element = (const char *)in + i * size;
        uint64_t alone;
        primitive(&alone, element, element, element, 1);
        if (memcmp(&alone, (const char *)together + i * size, size) != 0 &&
            !isnan(load_number(type, &alone, 0)))
            fail_msg("%s of %s %Lg depends on its neighbours", ab_operation(operation)->word,
                     abele_type_name(type), load_number(type, in, i));
    }
}

static void no_result_depends_on_its_neighbours(void **state)
{
    generator random = {0};
    for (const ab_primitives *const *set = ab_primitive_sets(); *set; set++)
        for (abele_operation operation = ABELE_OP_CEIL; operation < ABELE_OP_BIT_NOT; operation++)
            for (size_t seed = 0; seed < seed_count(40); seed++) {
                const abele_type type = seed % 2 ? ABELE_FLOAT : ABELE_DOUBLE;
                check_neighbours((*set)->apply[operation][type], operation, type, &random);
            }
}

static void erf_is_within_a_place_and_squares_are_exact(void **state)
{
    enum { SAMPLES = 1 << 16 };
    static float in[SAMPLES], twos[SAMPLES], out[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        in[i] = i % 4 ? 10 * (float)i / (float)SAMPLES - 5
                      : ldexpf(1 + (float)i / (float)SAMPLES, (int)(i / 4 % 170) - 149);
        twos[i] = i == SAMPLES / 2 ? 3 : 2;
    }
    for (const ab_primitives *const *set = ab_primitive_sets(); *set; set++) {
        (*set)->apply[ABELE_OP_ERF][ABELE_FLOAT](out, in, in, in, SAMPLES);
        for (size_t i = 0; i < SAMPLES; i++) {
            const double exact = erf((double)in[i]);
            assert_true(fabs(out[i] - exact) <= 0.55 * ldexp(1, AB_MAX(ilogb(exact), -126) - 23) &&
                        fabsf(out[i]) <= 1);
        }
        (*set)->apply[ABELE_OP_POWER][ABELE_FLOAT](out, in, twos, in, SAMPLES);
        for (size_t i = 0; i < SAMPLES; i++)
            assert_true(twos[i] != 2 || out[i] == in[i] * in[i]);
    }
}

static void exp_is_within_a_place_and_first_powers_are_exact(void **state)
{
    enum { SAMPLES = 1 << 17 };
    static const float edges[] = {NAN,  INFINITY,  -INFINITY, 1e30F,   -1e30F, 0,
                                  -0.F, 88.72283F, 88.72284F, -103.9F, -104};
    static float in[SAMPLES], ones[SAMPLES], out[SAMPLES];
    generator random = {0};
    for (size_t i = 0; i < SAMPLES; i++) {
        const float even = 220 * (float)random_below(&random, 1 << 24) / (1 << 24) - 110;
        in[i] = i < AB_COUNT_OF(edges) ? edges[i] : i % 2 ? even : ldexpf(even, -(int)(i % 31));
        ones[i] = i % 1000 ? 1 : 3;
    }
    for (const ab_primitives *const *set = ab_primitive_sets(); *set; set++) {
        (*set)->apply[ABELE_OP_EXP][ABELE_FLOAT](out, in, in, in, SAMPLES);
        assert_true(isnan(out[0]));
        for (size_t i = 1; i < SAMPLES; i++) {
            const double exact = exp((double)in[i]);
            assert_true(exact > 0x1p128 ? out[i] == INFINITY
                                        : fabs(out[i] - exact) <= ldexp(1, AB_MAX(ilogb(exact), -126) - 23));
        }
        (*set)->apply[ABELE_OP_POWER][ABELE_FLOAT](out, in, ones, in, SAMPLES);
        for (size_t i = 1; i < SAMPLES; i++)
            assert_true(ones[i] != 1 || out[i] == in[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(operations_match_the_reference),
                                       cmocka_unit_test(erf_is_within_a_place_and_squares_are_exact),
                                       cmocka_unit_test(exp_is_within_a_place_and_first_powers_are_exact),
                                       cmocka_unit_test(no_result_depends_on_its_neighbours),
                                       cmocka_unit_test(casts_match_the_host_conversion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
