#include "ops/numbers.h"
#include "ops/random/philox.h"

/* Several chunks, and no whole number of batches. */
enum { COUNT = 50001 };

static const abele_distribution all_words = {ABELE_UNIFORM, .high = UINT32_MAX};

static void philox_gives_the_published_answers(void **state)
{
    static const struct {
        uint64_t key, upper, lower;
        uint32_t words[4];
    } answers[] = {{0, 0, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
                   {UINT64_MAX, UINT64_MAX, UINT64_MAX, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
                   {0x299f31d0a4093822,
                    0x0370734413198a2e,
                    0x85a308d3243f6a88,
                    {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}};
    for (size_t i = 0; i < 3; i++) {
        uint32_t words[AB_PHILOX_WORDS];
        ab_philox(answers[i].key, answers[i].upper, answers[i].lower / AB_PHILOX_LANES, words);
        for (size_t w = 0; w < 4; w++)
            assert_int_equal(words[w * AB_PHILOX_LANES + answers[i].lower % AB_PHILOX_LANES],
                             answers[i].words[w]);
    }
}

static abele_seed add_seed(abele_graph *graph, uint32_t modifier)
{
    return (abele_seed){add_counting(graph, "seed", ABELE_UINT32, ABELE_DIMS(2)), modifier};
}

static double *draw_like(abele_graph *graph, abele_type type, const abele_tensor *like,
                         abele_distribution distribution, uint32_t modifier)
{
    const abele_seed seed = add_seed(graph, modifier);
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *drawn = abele_op_random(graph, NULL, type, like, distribution, &seed, &steps);
    double *numbers = numbers_after(graph, steps, drawn);
    abele_program_release(steps);
    return numbers;
}

static double *draw(abele_type type, abele_distribution distribution)
{
    void *graph;
    create_graph(&graph);
    double *numbers = draw_like(
        graph, type, any_view(graph, &(generator){type}, ABELE_BOOL, ABELE_DIMS(COUNT)), distribution, 0);
    release_graph(&graph);
    return numbers;
}

static size_t count_equal(const double *a, const double *b, size_t count)
{
    size_t equal = 0;
    for (size_t i = 0; i < count; i++)
        equal += a[i] == b[i];
    return equal;
}

static void elements_are_the_generators_words_for_any_layout(void **state)
{
    for (size_t seed = 0; seed < seed_count(8); seed++) {
        double *found = draw_like(*state, ABELE_UINT32,
                                  any_view(*state, &(generator){seed}, ABELE_HALF, ABELE_DIMS(7, 30, 50)),
                                  all_words, (uint32_t)seed);
        uint32_t words[AB_PHILOX_WORDS];
        for (size_t i = 0; i < 7 * 30 * 50; i++) {
            if (i % AB_PHILOX_WORDS == 0)
                ab_philox((uint64_t)1 << 32, ~(uint64_t)seed, i / AB_PHILOX_WORDS, words);
            assert_true(found[i] == words[i % AB_PHILOX_WORDS]);
        }
        free(found);
    }
}

/* The share of a distribution that is below `x`. */
static double share_below(const abele_distribution *d, double x)
{
    if (d->kind == ABELE_UNIFORM)
        return (x - d->low) / (d->high - d->low);
    if (d->kind == ABELE_LOG_UNIFORM)
        return log(x / d->low) / log(d->high / d->low);
    return (1 + erf((x - d->mean) / d->deviation / sqrt(2)) /
                    (d->kind == ABELE_NORMAL ? 1 : erf(d->limit / sqrt(2)))) /
           2;
}

/* The share below each element is the uniform number that it was made from: relatively so in the tails. */
static void distributions_invert_their_shares(void **state)
{
    const abele_distribution distributions[] = {
        {ABELE_UNIFORM, .low = -3, .high = 5},
        {ABELE_LOG_UNIFORM, .low = 2, .high = 900},
        {ABELE_NORMAL, .mean = 1, .deviation = 3},
        {ABELE_TRUNCATED_NORMAL, .mean = -2, .deviation = 2, .limit = 1.5},
        {ABELE_TRUNCATED_NORMAL, .deviation = 1, .limit = 0.01}};
    double *words = draw(ABELE_UINT32, all_words);
    for (size_t d = 0; d < sizeof distributions / sizeof *distributions; d++)
        for (abele_type type = ABELE_HALF; type <= ABELE_DOUBLE; type++) {
            double *found = draw(type, distributions[d]);
            for (size_t i = 0; i < COUNT; i++) {
                const double wanted = words[i] * 0x1p-32, share = share_below(&distributions[d], found[i]);
                if (!(share >= 0 && share <= 1 &&
                      fabs(share - wanted) <
                          (type == ABELE_HALF ? 1e-3 : 2e-7 + 1e-5 * fmin(wanted, 1 - wanted))))
                    fail_msg("distribution %zu: %g is at %.9f, not %.9f", d, found[i], share, wanted);
            }
            free(found);
        }
    free(words);
}

static void whole_numbers_are_equally_likely_and_include_both_ends(void **state)
{
    double *found = draw(ABELE_INT8, (abele_distribution){ABELE_UNIFORM, .low = -2, .high = 2});
    size_t counts[5] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        assert_true(fabs(found[i]) <= 2);
        counts[(size_t)(found[i] + 2)]++;
    }
    for (size_t i = 0; i < 5; i++)
        assert_in_range(counts[i], COUNT / 5 - 400, COUNT / 5 + 400);
    free(found);
}

static void rounding_stays_within_the_range(void **state)
{
    double *found = draw(ABELE_HALF, (abele_distribution){ABELE_UNIFORM, .low = 2048.5, .high = 2053.5});
    for (size_t i = 0; i < COUNT; i++)
        assert_true(found[i] == 2050 || found[i] == 2052);
    free(found);
}

static void bounds_beyond_the_type_cut_off_nothing_within_it(void **state)
{
    double *wide =
               draw(ABELE_HALF, (abele_distribution){ABELE_TRUNCATED_NORMAL, .deviation = 1, .limit = 1e6}),
           *whole = draw(ABELE_HALF, (abele_distribution){ABELE_NORMAL, .deviation = 1}),
           *high = draw(ABELE_HALF, (abele_distribution){ABELE_UNIFORM, .high = 1e5}), most = 0;
    assert_int_equal(count_equal(wide, whole, COUNT), COUNT);
    for (size_t i = 0; i < COUNT; i++)
        most = fmax(most, high[i]);
    assert_true(most == 65504);
    free(wide), free(whole), free(high);
}

static void bernoulli_has_its_probability(void **state)
{
    for (size_t quarters = 0; quarters <= 4; quarters++) {
        const abele_type type = (abele_type[]){ABELE_BOOL, ABELE_HALF, ABELE_INT32}[quarters % 3];
        const double probability = (double)quarters / 4;
        double *found = draw(type, (abele_distribution){ABELE_BERNOULLI, .probability = probability}),
               sum = 0;
        for (size_t i = 0; i < COUNT; i++)
            sum += found[i];
        assert_true(fabs(sum - (double)COUNT * probability) <=
                    4.5 * sqrt((double)COUNT * probability * (1 - probability)));
        free(found);
    }
}

static void check_dropout(abele_graph *graph, generator *random)
{
    const size_t rows = 1 + random_below(random, 40), choices = random_below(random, 2) ? rows : 1;
    const operand x =
        any_operand(graph, random, any_floating_type(random), 1, 64, 0.25, ABELE_DIMS(rows, 33));
    const abele_tensor *like = any_view(graph, random, ABELE_FLOAT, ABELE_DIMS(choices, 33));
    double *kept =
        draw_like(graph, ABELE_BOOL, like, (abele_distribution){ABELE_BERNOULLI, .probability = 0.7}, 5);
    const abele_seed seed = add_seed(graph, 5);
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *y = abele_op_dropout(graph, NULL, x.tensor, like, 0.7, 1 / 0.7, &seed, &steps);
    for (size_t i = 0; i < rows * 33; i++)
        x.values[i] *= kept[i % (choices * 33)] / 0.7;
    check_numbers(graph, steps, y, x.values, 2);
    abele_program_release(steps);
    free(kept);
}

static void dropout_scales_what_bernoulli_keeps(void **state)
{
    for_seeds(12, check_dropout);
}

static void draws_without_a_seed_differ_until_it_is_set_again(void **state)
{
    enum { LENGTH = 100, DRAWS = 5 };
    const abele_tensor *like = add_counting(*state, "like", ABELE_FLOAT, ABELE_DIMS(LENGTH)), *draws[DRAWS];
    abele_program *steps = abele_program_sequence(0, NULL);
    for (uint32_t i = 0; i < DRAWS; i++) {
        if (i != 0 && i != 2)
            assert_ok(abele_program_add(&steps, abele_op_set_seed(*state, add_seed(*state, i == 4))));
        draws[i] = abele_op_random(*state, NULL, ABELE_UINT32, like, all_words, NULL, &steps);
    }
    double *found = numbers_after(*state, steps, abele_tensor_concat(0, DRAWS, draws));
    for (size_t i = 0; i < DRAWS; i++)
        for (size_t j = 0; j < i; j++)
            assert_int_equal(count_equal(found + i * LENGTH, found + j * LENGTH, LENGTH),
                             i == 3 && j == 1 ? LENGTH : 0);
    free(found);
    abele_program_release(steps);
}

static void mistakes_are_named(void **state)
{
    const abele_tensor *like = add_counting(*state, "like", ABELE_FLOAT, ABELE_DIMS(3));
    abele_program *steps = abele_program_sequence(0, NULL);
    const struct {
        abele_type type;
        abele_distribution distribution;
        const char *words;
    } mistakes[] = {{ABELE_FLOAT, {ABELE_UNIFORM, .low = 2, .high = 1}, "[2, 1]"},
                    {ABELE_FLOAT, {ABELE_LOG_UNIFORM, .high = 1}, "above zero"},
                    {ABELE_UINT8, {ABELE_UNIFORM, .high = 256}, "within the type"},
                    {ABELE_INT64, {ABELE_UNIFORM, .high = 0x1p32}, "2^32"},
                    {ABELE_HALF, {ABELE_NORMAL, .deviation = -1}, "deviation -1"},
                    {ABELE_HALF, {ABELE_TRUNCATED_NORMAL, .deviation = 1}, "limit"},
                    {ABELE_BOOL, {ABELE_BERNOULLI, .probability = NAN}, "probability"}};
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        assert_fails(
            abele_op_random(*state, NULL, mistakes[i].type, like, mistakes[i].distribution, NULL, &steps),
            ABELE_ERROR_ARGUMENT, "'like'", mistakes[i].words);
    assert_fails(abele_op_set_seed(*state, (abele_seed){like, 0}), ABELE_ERROR_SHAPE, "seed", "'like'");
    assert_fails(abele_op_dropout(*state, NULL, add_counting(*state, "x", ABELE_FLOAT, ABELE_DIMS(4)), like,
                                  0.5, 2, NULL, &steps),
                 ABELE_ERROR_SHAPE, "dropout", "'x'", "'like'");
    assert_true(abele_program_is_empty(steps));
    abele_program_release(steps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_published_answers),
        graph_test(elements_are_the_generators_words_for_any_layout),
        cmocka_unit_test(distributions_invert_their_shares),
        cmocka_unit_test(whole_numbers_are_equally_likely_and_include_both_ends),
        cmocka_unit_test(rounding_stays_within_the_range),
        cmocka_unit_test(bounds_beyond_the_type_cut_off_nothing_within_it),
        cmocka_unit_test(bernoulli_has_its_probability),
        cmocka_unit_test(dropout_scales_what_bernoulli_keeps),
        graph_test(draws_without_a_seed_differ_until_it_is_set_again),
        graph_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
