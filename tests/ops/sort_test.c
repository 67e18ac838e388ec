/* Sorting and top-k against qsort. */
#include "ops/scrambled.h"

typedef struct entry {
    int nan; /* this and the key are negated for a descending order */
    double key;
    size_t position;
} entry;

static int compare(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->nan != b->nan)
        return a->nan - b->nan;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : (a->position < b->position ? -1 : 1);
}

static void order(entry *entries, size_t count, const double *keys, size_t stride, bool descending)
{
    for (size_t i = 0; i < count; i++) {
        const double key = keys[entries[i].position * stride];
        entries[i].nan = isnan(key) ? (descending ? -1 : 1) : 0;
        entries[i].key = isnan(key) ? 0 : descending ? -key : key;
    }
    qsort(entries, count, sizeof *entries, compare);
}

/* Keys that use all the bits of the type that a double can hold, or else have many ties. */
static double *random_keys(generator *random, abele_type type, size_t count)
{
    static const double special[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN};
    const bool is_tied = random_below(random, 2);
    double *keys = random_numbers(random, count, -3, 7);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(random);
        if (type >= ABELE_HALF && random_below(random, 20) == 0)
            keys[i] = special[random_below(random, 6)];
        else if (!is_tied && type != ABELE_BOOL)
            abele_type_convert(ABELE_DOUBLE, &keys[i], type, &bits, 1);
        abele_type_convert(type, &bits, ABELE_DOUBLE, &keys[i], 1);
        abele_type_convert(ABELE_DOUBLE, &keys[i], type, &bits, 1);
    }
    return keys;
}

static void check_ranking(abele_graph *graph, generator *random, size_t length, size_t most_rows)
{
    abele_type type = (abele_type)(1 + random_below(random, ABELE_DOUBLE));
    type = type == ABELE_QUARTER ? ABELE_FLOAT : type;
    const size_t form = random_below(random, 4), dim = random_bits(random) % 3;
    size_t shape[] = {1 + random_below(random, most_rows), 1 + random_below(random, most_rows),
                      1 + random_below(random, most_rows)};
    shape[dim] = length;
    const size_t k = form >= 2 ? length
                               : random_below(random, (random_below(random, 2) ? length : length / 20) + 1),
                 count = product(3, shape), inner = product(2 - dim, shape + dim + 1);
    const abele_ranking ranking = {dim, k, random_below(random, 2), random_below(random, 2)};

    double *keys = random_keys(random, type, count), *values = random_numbers(random, count, 0, 30000);
    double *chosen_keys = calloc(count + 1, sizeof(double)), *others = calloc(count + 1, sizeof(double));
    entry *entries = calloc(length + 1, sizeof *entries);
    for (size_t row = 0; row < product(dim, shape) * inner; row++) {
        const size_t first = row / inner * length * inner + row % inner;
        for (size_t i = 0; i < length; i++)
            entries[i].position = i;
        order(entries, length, keys + (length ? first : 0), inner, ranking.largest);
        order(entries, k, keys + (length ? first : 0), inner, ranking.descending);
        for (size_t i = 0; i < k; i++) {
            const size_t from = first + entries[i].position * inner,
                         to = (row / inner * k + i) * inner + row % inner;
            chosen_keys[to] = keys[from];
            others[to] = form == 0 ? (double)entries[i].position : values[from];
        }
    }

    const abele_type value_type = random_below(random, 2) ? ABELE_INT16 : ABELE_DOUBLE;
    const abele_tensor *key_view = add_scrambled(graph, random, type, 3, shape, keys);
    const abele_tensor *value_view = add_scrambled(graph, random, value_type, 3, shape, values);
    abele_program *steps = abele_program_sequence(0, NULL);
    if (form == 0)
        key_view = abele_op_top_k(graph, "best", key_view, ranking, &value_view, &steps);
    else if (form == 1)
        key_view = abele_op_top_k_with(graph, "best", key_view, value_view, ranking, &value_view, &steps);
    else
        steps = abele_program_append(
            steps, form == 2 ? abele_op_sort_with(key_view, value_view, dim, ranking.descending)
                             : abele_op_sort(key_view, dim, ranking.descending));
    assert_ok(key_view);
    assert_int_equal(abele_tensor_shape(key_view)[dim], k);
    check_numbers(graph, abele_program_retain(steps), key_view, chosen_keys);
    check_numbers(graph, steps, value_view, form == 3 ? values : others);
    free(keys);
    free(values);
    free(chosen_keys);
    free(others);
    free(entries);
}

static void try_ranking(abele_graph *graph, generator *random)
{
    check_ranking(graph, random, random_below(random, random_below(random, 3) ? 70 : 2000), 4);
}

static void try_long_row(abele_graph *graph, generator *random)
{
    check_ranking(graph, random, 32768 + random_below(random, 20000), 1);
}

static void long_rows_match_qsort(void **state)
{
    for_each_seed(12, try_long_row);
}

static void rankings_match_qsort(void **state)
{
    for_each_seed(250, try_ranking);
}

static void mistakes_are_named(void **state)
{
    const abele_tensor *keys = add_counting(*state, "keys", ABELE_FLOAT, ABELE_DIMS(2, 3));
    const abele_tensor *values = add_counting(*state, "values", ABELE_FLOAT, ABELE_DIMS(3, 2));
    abele_program *steps = abele_program_sequence(0, NULL);
    assert_fails(abele_op_sort(keys, 2, false), ABELE_ERROR_INDEX, "sort of 'keys'", "dimension 2");
    assert_fails(abele_op_sort_with(keys, values, 0, false), ABELE_ERROR_SHAPE, "'keys' of float {2, 3}",
                 "'values' of float {3, 2}");
    assert_fails(abele_op_top_k(*state, NULL, keys, (abele_ranking){.dim = 1, .k = 4}, NULL, &steps),
                 ABELE_ERROR_SHAPE, "k is 4", "3 entries");
    assert_true(abele_program_is_empty(steps));
    abele_program_release(steps);

    const abele_operand operands[] = {{keys, ABELE_OPERAND_READ}, {values, ABELE_OPERAND_WRITE}};
    assert_fails(abele_program_kernel("abele.sort", 2, operands, (uint8_t[2]){0}, 2), ABELE_ERROR_ARGUMENT,
                 "do not fit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rankings_match_qsort),
                                       cmocka_unit_test(long_rows_match_qsort),
                                       graph_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
