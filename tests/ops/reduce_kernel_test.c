/* Short tables are folded side by side. Each must give the bits that it would alone, whatever the strides. */
#include "support/support.h"

#include "executable/kernel_call.h"
#include "ops/reduce/reduce_kernel.h"

/* Reduces tables [first, end) of `in`, which is {tables, rows} with these strides. */
static void reduce(const ab_reduce_parameters *how, abele_array in, void *out, size_t first, size_t end)
{
    const ab_kernel_operand operands[] = {
        {{.type = in.type, .count = in.shape[0]}, 1, in.shape, .use = ABELE_OPERAND_WRITE},
        {{.type = in.type, .count = in.shape[0] * in.shape[1]}, 2, in.shape, .use = ABELE_OPERAND_READ}};
    ab_arena arena = {0};
    ab_kernel_call planned;
    assert_ok(ab_kernel_call_plan(
        &planned, &(ab_kernel_step){AB_REDUCE_KERNEL, 1, 2, operands, sizeof *how, how, .cycles = 0},
        &arena));
    assert_int_equal(planned.stage_count, 1);
    planned.arrays[0].data = out;
    planned.arrays[1].data = in.data;
    planned.arrays[1].strides = in.strides;
    planned.call.scratch =
        aligned_alloc(AB_CACHE_LINE, ab_round_up(planned.plan.scratch_bytes, AB_CACHE_LINE));
    assert_ok(planned.kernel->run_box(&planned.call, 0, &(abele_box){{first}, {end, in.shape[1], 1}}));
    free(planned.call.scratch);
    ab_arena_free(&arena);
}

/* Values whose sums round, and zeros of both signs, which tell min(a, b) from min(b, a). */
static char *random_terms(generator *random, abele_type type, size_t count, bool are_zeros)
{
    char *terms = ab_alloc(count, abele_type_size(type));
    for (size_t i = 0; i < count; i++) {
        const double value = (0.75 + (double)random_below(random, 1 << 30) / 0x7fffffff) *
                             (random_below(random, 2) ? 1 : -1) *
                             (are_zeros             ? 0
                              : type == ABELE_INT32 ? 1000
                                                    : 1);
        abele_type_convert(type, terms + i * abele_type_size(type), ABELE_DOUBLE, &value, 1);
    }
    return terms;
}

static void check_seed(uint64_t seed)
{
    generator random = {seed};
    const abele_type type = (abele_type[]){ABELE_FLOAT, ABELE_HALF, ABELE_DOUBLE, ABELE_INT32}[seed % 4];
    const abele_operation operation = (abele_operation[]){ABELE_OP_ADD, ABELE_OP_ADD, ABELE_OP_MULTIPLY,
                                                          ABELE_OP_MIN, ABELE_OP_MAX}[seed % 5];
    const ab_reduce_parameters how = {1, operation, type == ABELE_HALF ? ABELE_FLOAT : type, seed % 7 == 0};
    const size_t rows = seed % 13 ? 1 + random_below(&random, seed % 3 ? 36 : 520) : (size_t)32 << seed % 6,
                 tables = 30 + random_below(&random, rows < 8 ? 1200 : 60), size = abele_type_size(type);
    const ptrdiff_t r = (ptrdiff_t)rows, t = (ptrdiff_t)tables;
    const ptrdiff_t layouts[][2] = {{r, 1},   {1, t},  {1, t + 3}, {r + 1, 1}, {2 * r, 2},
                                    {-r, -1}, {1, -t}, {0, 1},     {1, 0}};
    const ptrdiff_t *strides = layouts[random_below(&random, AB_COUNT_OF(layouts))];
    const size_t reach = 2 * (rows + 1) * (tables + 3);
    char *terms = random_terms(&random, type, 2 * reach, seed % 5 > 2 && seed % 11 < 4),
         *middle = terms + reach * size;

    char *together = ab_alloc(tables, size), *line = ab_alloc(rows, size);
    const abele_array all = {middle, type, .shape = (size_t[]){tables, rows}, .strides = strides};
    const size_t cut = 1 + random_below(&random, tables - 1);
    reduce(&how, all, together, cut, tables);
    reduce(&how, all, together, 0, cut);
    for (ptrdiff_t table = 0; table < t; table++) {
        for (ptrdiff_t row = 0; row < r; row++)
            memcpy(line + (size_t)row * size,
                   middle + (table * strides[0] + row * strides[1]) * (ptrdiff_t)size, size);
        uint64_t alone;
        reduce(&how, (abele_array){line, type, .shape = (size_t[]){1, rows}, .strides = layouts[0]}, &alone,
               0, 1);
        if (memcmp(&alone, together + (size_t)table * size, size) != 0)
            fail_msg("seed %llu: table %td of %zu, of %zu rows, differs", (unsigned long long)seed, table,
                     tables, rows);
    }
    free(terms);
    free(together);
    free(line);
}

static void tables_side_by_side_give_the_bits_of_each_alone(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(600); seed++)
        check_seed(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_side_by_side_give_the_bits_of_each_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
