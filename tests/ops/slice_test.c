/* Slices, updates, gathers and scatters against plain loops. */
#include "ops/scrambled.h"
#include "ops/slice/slice_kernels.h"

#define MOST_RANK 4

typedef struct trial {
    abele_type type;
    size_t groups, count, rank, shape[MOST_RANK], window[MOST_RANK], dims[MOST_RANK], sizes[MOST_RANK];
    abele_slicing slicing;
    double *table, *offsets;
} trial;

/* Where element `i` of all the windows is in the table, or -1 if it is skipped. */
static ptrdiff_t place_of(const trial *self, size_t i)
{
    const size_t number = i / product(self->rank, self->window);
    ptrdiff_t starts[MOST_RANK] = {0}, place = 0, stride = 1;
    for (size_t k = 0; k < self->slicing.dim_count; k++) {
        const ptrdiff_t extent = (ptrdiff_t)self->shape[self->dims[k]];
        ptrdiff_t start = (ptrdiff_t)self->offsets[number * self->slicing.dim_count + k];
        const bool is_bad = start < 0 || start >= extent;
        if ((start == extent && self->slicing.rule.extent_skips) ||
            (is_bad && self->slicing.rule.bad == ABELE_OFFSET_SKIPS))
            return -1;
        if (is_bad && self->slicing.rule.bad == ABELE_OFFSET_IS_ZERO)
            start = 0;
        starts[self->dims[k]] = start + 8 * extent;
    }
    for (size_t dim = self->rank; dim-- > 0; i /= self->window[dim]) {
        place += (starts[dim] + (ptrdiff_t)(i % self->window[dim])) % (ptrdiff_t)self->shape[dim] * stride;
        stride *= (ptrdiff_t)self->shape[dim];
    }
    return place + (ptrdiff_t)(number / self->count) * stride;
}

static double combined(abele_type type, abele_combination combination, double a, double b)
{
    const double results[] = {b, a + b, a * b, fmin(a, b), fmax(a, b)};
    double result = results[combination], stored;
    if (type < ABELE_HALF) /* wraps, where a conversion from double would saturate */
        abele_type_convert(type, &stored, ABELE_INT64, &(int64_t){(int64_t)result}, 1);
    else
        abele_type_convert(type, &stored, ABELE_DOUBLE, &result, 1);
    abele_type_convert(ABELE_DOUBLE, &result, type, &stored, 1);
    return result;
}

static void try_slice_and_update(abele_graph *graph, generator *random, trial *self)
{
    const size_t dim_count = self->slicing.dim_count, skip = !self->slicing.grouped;
    size_t shape[MOST_RANK + 1] = {self->groups}, windows_shape[MOST_RANK + 2] = {self->groups, self->count};
    memcpy(shape + 1, self->shape, sizeof self->shape);
    memcpy(self->window, self->shape, sizeof self->shape);
    size_t reach = 3;
    for (size_t k = 0; k < dim_count; k++) {
        self->window[self->dims[k]] = self->sizes[k];
        reach = self->shape[self->dims[k]] + 3 > reach ? self->shape[self->dims[k]] + 3 : reach;
    }
    memcpy(windows_shape + 2, self->window, sizeof self->window);
    const size_t table_count = product(self->rank + 1, shape),
                 windows_count = product(self->rank + 2, windows_shape),
                 offsets_shape[] = {self->groups, self->count, dim_count};
    self->slicing.dims = self->dims;
    self->slicing.sizes = self->sizes;
    self->slicing.rule =
        (abele_offset_rule){(abele_bad_offset)random_below(random, 3), random_below(random, 2)};

    const abele_type index_type =
        reach < 100 ? (abele_type)(ABELE_CHAR + random_below(random, 9)) : ABELE_INT32;
    const bool is_signed = strstr(abele_type_name(index_type), "unsigned") == NULL;
    self->offsets = random_numbers(random, product(3, offsets_shape), is_signed ? -1 : 0, reach);
    self->table = random_numbers(random, table_count, 0, self->type == ABELE_BOOL ? 2 : 100);
    const abele_tensor *table =
        add_scrambled(graph, random, self->type, self->rank + 1 - skip, shape + skip, self->table);
    const abele_tensor *offsets =
        add_scrambled(graph, random, index_type, 3 - skip, offsets_shape + skip, self->offsets);

    double *expected = calloc(windows_count + 1, sizeof *expected);
    for (size_t i = 0; i < windows_count; i++)
        expected[i] = place_of(self, i) < 0 ? 0 : self->table[place_of(self, i)];
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *sliced = abele_op_slice(graph, "sliced", table, offsets, &self->slicing, &steps);
    assert_ok(sliced);
    assert_memory_equal(abele_tensor_shape(sliced), windows_shape + skip,
                        (self->rank + 2 - skip) * sizeof(size_t));
    check_numbers(graph, steps, sliced, expected);
    free(expected);

    const abele_combination combination =
        self->type == ABELE_BOOL ? ABELE_COMBINE_REPLACE : (abele_combination)random_below(random, 5);
    const bool is_scaled = combination == ABELE_COMBINE_ADD && random_below(random, 2);
    const bool stays_small =
        self->type == ABELE_BOOL || (combination == ABELE_COMBINE_MULTIPLY && self->count > 4);
    double *updates = random_numbers(random, windows_count, 0, stays_small ? 2 : 6);
    for (size_t i = 0; i < windows_count; i++) {
        const ptrdiff_t place = place_of(self, i);
        if (place >= 0)
            self->table[place] =
                combined(self->type, combination, self->table[place], updates[i] * (is_scaled ? 3 : 1));
    }
    const abele_tensor *windows =
        add_scrambled(graph, random, self->type, self->rank + 2 - skip, windows_shape + skip, updates);
    const abele_tensor *scale = add_scrambled(
        graph, random, self->type == ABELE_HALF ? ABELE_FLOAT : self->type, 0, NULL, &(double){3});
    check_numbers(graph,
                  is_scaled ? abele_op_update_scaled(table, windows, offsets, &self->slicing, scale)
                            : abele_op_update(table, windows, offsets, &self->slicing, combination),
                  table, self->table);
    free(updates);
    free(self->table);
    free(self->offsets);
}

static void try_small(abele_graph *graph, generator *random)
{
    trial self = {.type = (abele_type)(1 + random_below(random, ABELE_DOUBLE)),
                  .count = random_below(random, 5),
                  .rank = 1 + random_below(random, MOST_RANK),
                  .slicing.grouped = random_below(random, 2)};
    self.type = self.type == ABELE_QUARTER ? ABELE_FLOAT : self.type;
    self.groups = self.slicing.grouped ? 1 + random_below(random, 3) : 1;
    self.slicing.dim_count = random_below(random, self.rank + 1);
    shuffle(random, self.rank, self.dims);
    for (size_t k = 0; k < self.rank; k++) {
        self.shape[self.dims[k]] = 1 + random_below(random, 5);
        self.sizes[k] = 1 + random_below(random, self.shape[self.dims[k]]);
    }
    try_slice_and_update(graph, random, &self);
}

static void small_windows_match_plain_loops(void **state)
{
    for_each_seed(300, try_small);
}

/* Each is cut into chunks in another way: bands, parts, both, runs of groups, not at all, and across groups.
 */
static void try_large(abele_graph *graph, generator *random)
{
    trial trials[] = {{ABELE_HALF, 1, 600, 2, {50, 150}, .sizes = {1}, .slicing.dim_count = 1},
                      {ABELE_FLOAT, 1, 1, 2, {9, 9001}, .sizes = {8}, .slicing.dim_count = 1},
                      {ABELE_INT32, 1, 3, 2, {2, 33001}, .sizes = {1}, .slicing.dim_count = 1},
                      {ABELE_UINT8, 3000, 2, 1, {5}, .sizes = {2}, .slicing = {1, .grouped = true}},
                      {ABELE_DOUBLE, 1, 3, 1, {40000}, .sizes = {35000}, .slicing.dim_count = 1},
                      {ABELE_FLOAT, 3, 1500, 1, {700}, .sizes = {1}, .slicing = {1, .grouped = true}}};
    static size_t turn;
    try_slice_and_update(graph, random, &trials[turn++ % 6]);
}

static void large_windows_match_plain_loops(void **state)
{
    for_each_seed(12, try_large);
}

static const abele_tensor *add_integers(abele_graph *graph, size_t rank, const size_t *shape,
                                        const int32_t *values)
{
    const abele_tensor *constant =
        abele_graph_add_constant(graph, "indices", ABELE_INT32, rank, shape,
                                 (abele_values){ABELE_INT32, product(rank, shape), values});
    assert_ok(abele_graph_map(graph, constant, 0));
    return constant;
}

static const abele_slicing rows = {1, (const size_t[]){0}, .sizes = NULL};

static void an_update_may_read_its_own_table(void **state)
{
    const abele_tensor *table = add_counting(*state, "table", ABELE_INT32, ABELE_DIMS(4));
    const abele_tensor *column = abele_tensor_reshape(table, ABELE_DIMS(4, 1));
    assert_leaves(
        *state, abele_op_update(table, column, abele_tensor_reverse(column, 0), &rows, ABELE_COMBINE_REPLACE),
        table, 3, 2, 1, 0);
}

static void a_bad_offset_can_end_the_run(void **state)
{
    const abele_tensor *table = add_counting(*state, "table", ABELE_FLOAT, ABELE_DIMS(4, 2));
    abele_slicing strict = rows;
    strict.rule.bad = ABELE_OFFSET_FAILS;
    abele_program *steps = abele_program_sequence(0, NULL);
    assert_ok(abele_op_slice(*state, NULL, table, add_integers(*state, ABELE_DIMS(2, 1), (int32_t[]){3, -7}),
                             &strict, &steps));
    abele_engine *engine = abele_engine_create(abele_compile(*state, 1, &steps, NULL), NULL);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "offset -7", "dimension 0", "extent 4");
    abele_engine_destroy(engine);
}

static void windows_stay_on_the_tiles_of_their_columns(void **state)
{
    const abele_tensor *table =
        abele_graph_add_sliceable(*state, "table", ABELE_HALF, ABELE_DIMS(10, 7), &rows);
    const abele_tensor *windows =
        abele_graph_add_windows(*state, "rows", ABELE_HALF, ABELE_DIMS(10, 7), &rows, ABELE_DIMS(3));
    const abele_tensor *lines[] = {
        abele_tensor_index(table, 9), abele_tensor_index(windows, 2),
        abele_graph_add_sliceable(*state, "long", ABELE_FLOAT, ABELE_DIMS(70000), &rows)};
    for (size_t i = 0; i < 3; i++) {
        abele_span *spans;
        assert_int_equal(abele_graph_mapping(*state, lines[i], &spans, NULL), 4);
        assert_int_equal(spans[3].begin, i < 2 ? 6 : 52500);
        assert_int_equal(spans[3].group, 3);
        abele_free(spans);
    }
}

static void try_take(abele_graph *graph, generator *random)
{
    const size_t shape[] = {1 + random_below(random, 4), 1 + random_below(random, 4),
                            1 + random_below(random, 4)},
                 index_shape[] = {random_below(random, 4), 2}, index_rank = random_bits(random) % 3,
                 dim = random_bits(random) % 3, count = product(index_rank, index_shape),
                 inner = product(2 - dim, shape + dim + 1), total = product(dim, shape) * count * inner;
    double *values = random_numbers(random, product(3, shape), 0, 1000),
           *indices = random_numbers(random, count, 0, shape[dim]), expected[100] = {0};
    for (size_t i = 0; i < total; i++)
        expected[i] =
            values[(i / inner / count * shape[dim] + (size_t)indices[i / inner % count]) * inner + i % inner];
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *table = add_scrambled(graph, random, ABELE_FLOAT, 3, shape, values);
    const abele_tensor *taken = abele_op_take(
        graph, "taken", table, add_scrambled(graph, random, ABELE_UINT32, index_rank, index_shape, indices),
        dim, rows.rule, &steps);
    assert_int_equal(abele_tensor_rank(taken), 2 + index_rank);
    assert_int_equal(abele_tensor_count(taken), total);
    check_numbers(graph, steps, taken, expected);
    free(values);
    free(indices);
}

static void take_matches_plain_loops(void **state)
{
    for_each_seed(60, try_take);
}

static const abele_tensor *subtract(void *graph, const abele_tensor *current, const abele_tensor *update,
                                    abele_program **steps)
{
    return abele_op_map(graph, NULL, ABELE_APPLY(SUBTRACT, ABELE_TENSOR(current), ABELE_TENSOR(update)),
                        steps);
}

/* Three windows of {2, 1, 2} in a table of {3, 4, 5}. The indices lie along their dimension 0 and give the
 * last coordinate first, and the batch lies between the window's dimensions. */
static void try_gather_and_scatter(abele_graph *graph, generator *random)
{
    const abele_indexing indexing = {0, ABELE_DIMS(2, 1), ABELE_DIMS(1), ABELE_DIMS(0, 2), rows.rule};
    double *values = random_numbers(random, 60, 0, 1000), *indices = random_numbers(random, 6, 0, 4),
           *updates = random_numbers(random, 12, 0, 1000), gathered[12], replaced[60], subtracted[60];
    memcpy(replaced, values, sizeof replaced);
    memcpy(subtracted, values, sizeof subtracted);
    for (size_t n = 0; n < 3; n++)
        for (size_t a = 0; a < 2; a++)
            for (size_t c = 0; c < 2; c++) {
                const size_t place = a * 20 + (size_t)indices[3 + n] * 5 + (size_t)indices[n] + c,
                             i = a * 6 + n * 2 + c;
                gathered[i] = values[place];
                replaced[place] = updates[i];
                subtracted[place] -= updates[i];
            }

    const abele_tensor *table = add_scrambled(graph, random, ABELE_INT32, ABELE_DIMS(3, 4, 5), values);
    const abele_tensor *at = add_scrambled(graph, random, ABELE_INT16, ABELE_DIMS(2, 3), indices);
    const abele_tensor *with = add_scrambled(graph, random, ABELE_INT32, ABELE_DIMS(2, 3, 2), updates);
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *result =
        abele_op_gather(graph, "gathered", table, at, &indexing, ABELE_DIMS(2, 1, 2), &steps);
    check_numbers(graph, steps, result, gathered);
    check_numbers(graph, abele_op_scatter(table, with, at, &indexing, ABELE_COMBINE_REPLACE), table,
                  replaced);
    check_numbers(graph, abele_op_scatter_with(graph, "scatter", table, with, at, &indexing, subtract, graph),
                  table, subtracted);
    free(values);
    free(indices);
    free(updates);
}

static void gather_and_scatter_match_plain_loops(void **state)
{
    for_each_seed(20, try_gather_and_scatter);
}

static void mistakes_name_both_operands(void **state)
{
    const abele_tensor *table = add_counting(*state, "table", ABELE_FLOAT, ABELE_DIMS(4, 2));
    const abele_tensor *at = add_counting(*state, "at", ABELE_UINT32, ABELE_DIMS(3, 1));
    const abele_tensor *flat = add_counting(*state, "flat", ABELE_FLOAT, ABELE_DIMS(3, 2));
    const abele_tensor *windows = abele_tensor_expand(flat, ABELE_DIMS(1));
    assert_fails(abele_op_update(table, flat, at, &rows, ABELE_COMBINE_ADD), ABELE_ERROR_SHAPE,
                 "update of 'table'", "{3, 1, 2}", "'flat' of float {3, 2}");
    assert_fails(abele_op_slice_into(abele_tensor_reinterpret(windows, ABELE_INT32), table, at, &rows),
                 ABELE_ERROR_TYPE, "slice of 'table'", "'flat' of int");
    assert_fails(abele_op_slice_into(windows, table, flat, &rows), ABELE_ERROR_TYPE, "'table'", "'flat'",
                 "integers");
    assert_fails(abele_op_slice_into(windows, table, abele_tensor_flatten(at), &rows), ABELE_ERROR_SHAPE,
                 "'table'", "'at'");
    assert_fails(
        abele_op_slice_into(windows, table, at, &(abele_slicing){1, &(size_t){0}, .sizes = &(size_t){5}}),
        ABELE_ERROR_SHAPE, "window of 5", "extent 4");
    assert_fails(abele_op_slice_into(windows, table, at, &(abele_slicing){.dim_count = ABELE_DIMS(2)}),
                 ABELE_ERROR_INDEX, "dimension 2");
    assert_fails(abele_op_update_scaled(table, windows, at, &rows, flat), ABELE_ERROR_SHAPE, "scale",
                 "'flat'");
    const abele_indexing indexing = {1, ABELE_DIMS(0), ABELE_DIMS(0), ABELE_DIMS(1), rows.rule};
    assert_fails(abele_op_scatter(table, table, at, &indexing, ABELE_COMBINE_REPLACE), ABELE_ERROR_SHAPE,
                 "scatter of 'table'", "'at'", "batch {3}");
}

static void the_kernels_refuse_what_would_overrun(void **state)
{
    const abele_tensor *table = add_counting(*state, "table", ABELE_FLOAT, ABELE_DIMS(1, 4, 2));
    const abele_tensor *at = add_counting(*state, "at", ABELE_UINT32, ABELE_DIMS(1, 3, 1));
    const struct {
        size_t count, size, width;
        abele_type type;
        uint8_t dim;
    } cases[] = {{3, 1, 2, ABELE_FLOAT, 1}, {4, 1, 2, ABELE_FLOAT, 1}, {3, 5, 2, ABELE_FLOAT, 1},
                 {3, 1, 3, ABELE_FLOAT, 1}, {3, 1, 2, ABELE_HALF, 1},  {3, 1, 2, ABELE_FLOAT, 0},
                 {3, 1, 2, ABELE_FLOAT, 3}};
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        const ab_slice_parameters parameters = {.dims = {cases[i / 2].dim}};
        const abele_operand operands[] = {
            {table, ABELE_OPERAND_UPDATE},
            {at, ABELE_OPERAND_READ},
            {add_counting(*state, "windows", cases[i / 2].type,
                          ABELE_DIMS(1, cases[i / 2].count, cases[i / 2].size, cases[i / 2].width)),
             ABELE_OPERAND_UPDATE}};
        abele_program *step = abele_program_kernel(i % 2 ? ab_update_kernel.name : ab_slice_kernel.name, 3,
                                                   operands, &parameters, sizeof parameters);
        if (i < 2)
            assert_ok(step);
        else
            assert_fails(step, ABELE_ERROR_ARGUMENT, "do not fit");
        abele_program_release(step);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_windows_match_plain_loops),
        cmocka_unit_test(large_windows_match_plain_loops),
        graph_test(an_update_may_read_its_own_table),
        graph_test(a_bad_offset_can_end_the_run),
        graph_test(windows_stay_on_the_tiles_of_their_columns),
        cmocka_unit_test(take_matches_plain_loops),
        cmocka_unit_test(gather_and_scatter_match_plain_loops),
        graph_test(mistakes_name_both_operands),
        graph_test(the_kernels_refuse_what_would_overrun),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
