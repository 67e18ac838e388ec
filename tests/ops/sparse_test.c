/* Sparse operators against dense arithmetic, and the host's formats against each other. */
#include "support/rig.h"

#include <abele/popsparse.h>

/* A random matrix in both forms. Its values are small whole numbers, so that every sum is exact. */
typedef struct sample {
    abele_sparse_shape shape;
    size_t lines, capacity, used, value_count; /* `used` counts values */
    uint32_t *pattern;
    double *values, *dense;
    size_t *places; /* of the values in `dense` */
} sample;

static double *random_numbers(generator *random, size_t count)
{
    double *numbers = calloc(count + 1, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (double)random_below(random, 7) - 3;
    return numbers;
}

static sample random_sample(generator *random, abele_sparse_shape shape, size_t percent)
{
    const size_t lines = shape.rows / shape.block_rows, width = shape.columns / shape.block_columns,
                 area = shape.block_rows * shape.block_columns, spare = 2, most = lines * width + spare;
    sample s = {shape,
                lines,
                .pattern = malloc((lines + 1 + most) * sizeof *s.pattern),
                .values = random_numbers(random, most * area),
                .dense = calloc(most * area + 1, sizeof *s.dense),
                .places = calloc(most * area + 1, sizeof *s.places)};
    memset(s.pattern, 0xff, (lines + 1 + most) * sizeof *s.pattern);
    for (size_t line = 0; line <= lines; line++) {
        s.pattern[line] = (uint32_t)s.capacity;
        for (uint32_t column = 0; line < lines && column < width; column++) {
            if (random_below(random, 100) >= percent)
                continue;
            s.pattern[lines + 1 + s.capacity++] = column;
            for (size_t i = 0; i < area; i++, s.used++) {
                s.places[s.used] = (line * shape.block_rows + i / shape.block_columns) * shape.columns +
                                   column * shape.block_columns + i % shape.block_columns;
                s.dense[s.places[s.used]] = s.values[s.used];
            }
        }
    }
    s.capacity += spare;
    s.value_count = s.capacity * area;
    return s;
}

static sample any_sample(generator *random)
{
    static const size_t sides[] = {1, 1, 1, 2, 4, 5, 8};
    const size_t rows = sides[random_below(random, 7)],
                 columns = rows == 1 ? 1 + random_below(random, 4) / 3 : sides[random_below(random, 7)];
    const abele_sparse_shape shape = {rows * (1 + random_below(random, 9)),
                                      columns * (1 + random_below(random, 9)), rows, columns};
    return random_sample(random, shape, random_below(random, 5) * 25);
}

static void free_sample(sample s)
{
    free(s.pattern);
    free(s.values);
    free(s.dense);
    free(s.places);
}

static const abele_tensor *add(abele_graph *graph, abele_type type, size_t rank, const size_t *shape,
                               abele_type of, const void *values)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, "operand", type, rank, shape);
    assert_ok(abele_graph_map_linearly(graph, tensor, NULL) &&
              abele_graph_set_initial(graph, tensor, (abele_values){of, abele_tensor_count(tensor), values}));
    return tensor;
}

static abele_sparse add_sample(abele_graph *graph, abele_type type, const sample *s)
{
    return (abele_sparse){
        s->shape, add(graph, ABELE_UINT32, ABELE_DIMS(s->lines + 1 + s->capacity), ABELE_UINT32, s->pattern),
        add(graph, type, ABELE_DIMS(s->value_count), ABELE_DOUBLE, s->values)};
}

/* ---- All the operators in one program ---- */

enum { PRODUCT, TRANSPOSED, SAMPLED, ROWS, UPDATED, RESULTS, INDEX_COUNT = 5 };

static const char *const result_names[RESULTS] = {"product", "transposed", "sampled", "rows", "updated"};

typedef struct trial {
    sample s;
    abele_type type;
    size_t length;
    double *x, *y, *terms; /* {columns, length}, {rows, length} and {INDEX_COUNT, columns} */
    int32_t indices[INDEX_COUNT];
    size_t counts[RESULTS];
    abele_engine *engine;
} trial;

static trial make_trial(generator *random, sample s, abele_type type, size_t length)
{
    trial t = {s, type, length, .x = random_numbers(random, s.shape.columns * length)};
    t.y = random_numbers(random, s.shape.rows * length);
    t.terms = random_numbers(random, INDEX_COUNT * s.shape.columns);
    for (size_t i = 0; i < INDEX_COUNT; i++)
        t.indices[i] = (int32_t)random_below(random, s.shape.rows + 2) - 1;
    return t;
}

static void load(trial *t, abele_option option)
{
    abele_graph *graph = rig_graph(1);
    abele_program *steps = RIG_NOTHING;
    const abele_sparse_shape shape = t->s.shape;
    const abele_sparse matrix = add_sample(graph, t->type, &t->s);
    const abele_tensor *x = add(graph, t->type, ABELE_DIMS(shape.columns, t->length), ABELE_DOUBLE, t->x),
                       *y = add(graph, t->type, ABELE_DIMS(shape.rows, t->length), ABELE_DOUBLE, t->y),
                       *terms = add(graph, t->type, ABELE_DIMS(INDEX_COUNT, shape.columns), ABELE_DOUBLE,
                                    t->terms),
                       *indices = add(graph, ABELE_INT32, ABELE_DIMS(INDEX_COUNT), ABELE_INT32, t->indices),
                       *scale = add(graph, t->type, 0, NULL, ABELE_DOUBLE, &(double){0.5});
    const abele_tensor *results[RESULTS] = {[UPDATED] = matrix.values};
    results[PRODUCT] = abele_op_sparse_matmul(graph, NULL, matrix, false, x, &steps);
    results[TRANSPOSED] = abele_op_sparse_matmul(graph, NULL, matrix, true, y, &steps);
    results[SAMPLED] = abele_op_sampled_matmul(graph, NULL, shape, matrix.pattern, y, x, &steps);
    results[ROWS] = abele_op_sparse_rows(graph, NULL, matrix, indices, &steps);
    assert_ok(
        abele_program_add(&steps, abele_op_sparse_add_rows(graph, NULL, matrix, indices, terms, scale)));
    for (size_t r = 0; r < RESULTS; r++) {
        t->counts[r] = abele_tensor_count(results[r]);
        assert_ok(abele_graph_add_host_read(graph, result_names[r], results[r]));
    }
    assert_ok(abele_graph_add_host_write(graph, "values", matrix.values) &&
              abele_graph_add_host_write(graph, "x", x));
    abele_engine_destroy(t->engine);
    const abele_settings settings = {.struct_size = sizeof settings, .option_count = 1, .options = &option};
    t->engine = rig_engine_with(graph, &settings, 1, &steps);
    assert_ok(abele_engine_run(t->engine, 0));
}

static double *result_of(const trial *t, size_t result)
{
    const size_t count = t->counts[result];
    double *raw = calloc(count + 1, sizeof *raw), *values = calloc(count + 1, sizeof *values);
    assert_ok(abele_engine_read(t->engine, result_names[result], raw, count * abele_type_size(t->type)) &&
              abele_type_convert(ABELE_DOUBLE, values, t->type, raw, count));
    free(raw);
    return values;
}

static void free_trial(trial t)
{
    abele_engine_destroy(t.engine);
    free_sample(t.s);
    free(t.x);
    free(t.y);
    free(t.terms);
}

static double expected(const trial *t, size_t result, size_t at)
{
    const sample *s = &t->s;
    const size_t rows = s->shape.rows, columns = s->shape.columns, n = t->length;
    double sum = result == UPDATED ? s->values[at] : 0;
    for (size_t k = 0; result == PRODUCT && k < columns; k++)
        sum += s->dense[at / n * columns + k] * t->x[k * n + at % n];
    for (size_t k = 0; result == TRANSPOSED && k < rows; k++)
        sum += s->dense[k * columns + at / n] * t->y[k * n + at % n];
    for (size_t k = 0; result == SAMPLED && at < s->used && k < n; k++)
        sum += t->y[s->places[at] / columns * n + k] * t->x[s->places[at] % columns * n + k];
    if (result == ROWS && (size_t)t->indices[at / columns] < rows)
        sum = s->dense[(size_t)t->indices[at / columns] * columns + at % columns];
    for (size_t k = 0; result == UPDATED && at < s->used && k < INDEX_COUNT; k++)
        if ((size_t)t->indices[k] == s->places[at] / columns)
            sum += 0.5 * t->terms[k * columns + s->places[at] % columns];
    return sum;
}

static void operators_agree_with_dense_arithmetic(void **state)
{
    (void)state;
    static const size_t lengths[] = {1, 3, 16, 29, 255, 0, 64};
    static const char *const modes[] = {"fast", "fast", "model", "fast", "check"};
    for (size_t seed = 0; seed < seed_count(60); seed++) {
        generator random = {seed};
        trial t =
            make_trial(&random, any_sample(&random), seed % 3 ? ABELE_FLOAT : ABELE_HALF, lengths[seed % 7]);
        load(&t, (abele_option){"abele.mode", modes[seed % 5]});
        for (size_t r = 0; r < RESULTS; r++) {
            double *found = result_of(&t, r);
            for (size_t at = 0; at < t.counts[r]; at++)
                if (found[at] != expected(&t, r, at))
                    fail_msg("seed %zu: %s[%zu] is %g, not %g", seed, result_names[r], at, found[at],
                             expected(&t, r, at));
            free(found);
        }
        free_trial(t);
    }
}

static void write_floats(const trial *t, const char *name, const double *values, size_t count)
{
    float *floats = calloc(count, sizeof *floats);
    assert_ok(abele_type_convert(ABELE_FLOAT, floats, ABELE_DOUBLE, values, count) &&
              abele_engine_write(t->engine, name, floats, count * sizeof *floats));
    free(floats);
}

/* The sum of the product times `y`, element by element. */
static double loss_of(const trial *t)
{
    write_floats(t, "values", t->s.values, t->s.value_count);
    write_floats(t, "x", t->x, t->s.shape.columns * t->length);
    assert_ok(abele_engine_run(t->engine, 0));
    double *product = result_of(t, PRODUCT), loss = 0;
    for (size_t at = 0; at < t->counts[PRODUCT]; at++)
        loss += product[at] * t->y[at];
    free(product);
    return loss;
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    generator random = {1};
    for (size_t side = 1; side <= 2; side++) {
        trial t =
            make_trial(&random, random_sample(&random, (abele_sparse_shape){6, 8, side, side * side}, 50),
                       ABELE_FLOAT, 3);
        load(&t, (abele_option){"abele.threads", "1"});
        double *gradients[] = {result_of(&t, TRANSPOSED), result_of(&t, SAMPLED)};
        const double loss = loss_of(&t), step = 0.25;
        for (size_t g = 0; g < 2; g++) {
            double *numbers = g == 0 ? t.x : t.s.values;
            for (size_t at = 0; at < t.counts[g == 0 ? TRANSPOSED : SAMPLED]; at++) {
                numbers[at] += step;
                assert_true((loss_of(&t) - loss) / step == gradients[g][at]);
                numbers[at] -= step;
            }
            free(gradients[g]);
        }
        free_trial(t);
    }
}

static void threads_change_no_bit(void **state)
{
    (void)state;
    generator random = {2};
    for (size_t side = 1; side <= 4; side *= 4) {
        trial t = make_trial(&random, random_sample(&random, (abele_sparse_shape){200, 240, side, side}, 40),
                             ABELE_FLOAT, 213);
        for (size_t at = 0; at < t.s.value_count; at++)
            t.s.values[at] /= 7;
        for (size_t at = 0; at < t.s.shape.rows * t.length; at++)
            t.y[at] /= 11;
        load(&t, (abele_option){"abele.threads", "1"});
        double *alone[RESULTS];
        for (size_t r = 0; r < RESULTS; r++)
            alone[r] = result_of(&t, r);
        load(&t, (abele_option){"abele.threads", "7"});
        for (size_t r = 0; r < RESULTS; r++) {
            double *shared = result_of(&t, r);
            assert_memory_equal(shared, alone[r], t.counts[r] * sizeof *shared);
            free(shared);
            free(alone[r]);
        }
        free_trial(t);
    }
}

/* ---- Mistakes ---- */

static bool is_sound(const uint32_t *pattern)
{
    bool sound = pattern[0] == 0 && pattern[1] <= pattern[2] && pattern[2] <= 3;
    for (size_t at = 0; sound && at < pattern[2]; at++)
        sound = pattern[3 + at] < 3 && (at == 0 || at == pattern[1] || pattern[2 + at] < pattern[3 + at]);
    return sound;
}

static void every_unsound_pattern_is_an_error(void **state)
{
    (void)state;
    generator random = {3};
    for (size_t operation = 0; operation < RESULTS; operation++) {
        abele_graph *graph = rig_graph(1);
        const abele_sparse matrix = {{2, 3, 1, 1},
                                     rig_vector(graph, "pattern", ABELE_UINT32, 6),
                                     rig_vector(graph, "values", ABELE_FLOAT, 3)};
        const abele_tensor *indices = add(graph, ABELE_INT32, ABELE_DIMS(2), ABELE_INT32, (int32_t[]){1, 0}),
                           *wide = add(graph, ABELE_FLOAT, ABELE_DIMS(3, 3), ABELE_INT32, (int32_t[9]){0}),
                           *flat = abele_tensor_slice(wide, 0, 0, 2);
        abele_program *steps = RIG_NOTHING;
        const abele_tensor *result = matrix.values;
        if (operation == UPDATED)
            abele_program_add(&steps, abele_op_sparse_add_rows(graph, NULL, matrix, indices, flat,
                                                               abele_tensor_slice(result, 0, 0, 1)));
        else if (operation == ROWS)
            result = abele_op_sparse_rows(graph, NULL, matrix, indices, &steps);
        else if (operation == SAMPLED)
            result = abele_op_sampled_matmul(graph, NULL, matrix.shape, matrix.pattern, flat, wide, &steps);
        else
            result = abele_op_sparse_matmul(graph, NULL, matrix, operation == TRANSPOSED,
                                            operation == TRANSPOSED ? flat : wide, &steps);
        assert_ok(abele_graph_add_host_read(graph, "result", result));
        abele_engine *engine = rig_engine(graph, steps);
        for (size_t round = 0; round < seed_count(300); round++) {
            uint32_t pattern[] = {0, 2, 3, 0, 2, 1};
            for (size_t change = 0; change <= round % 3; change++)
                pattern[random_below(&random, 6)] =
                    (uint32_t)(round % 5 ? random_below(&random, 5) : random_bits(&random));
            assert_ok(abele_engine_write(engine, "pattern", pattern, sizeof pattern));
            if (is_sound(pattern))
                assert_ok(abele_engine_run(engine, 0));
            else
                assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "sparse pattern", "row");
        }
        abele_engine_destroy(engine);
    }
}

static void operands_that_do_not_fit_are_named(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    abele_program *steps = RIG_NOTHING;
    abele_sparse matrix = {{4, 6, 2, 2},
                           rig_vector(graph, "pattern", ABELE_UINT32, 5),
                           rig_vector(graph, "values", ABELE_FLOAT, 8)};
    const abele_tensor *dense =
        abele_tensor_reshape(rig_vector(graph, "dense", ABELE_FLOAT, 12), ABELE_DIMS(4, 3));
    assert_fails(abele_op_sparse_matmul(graph, NULL, matrix, false, dense, &steps), ABELE_ERROR_SHAPE,
                 "{6, 3}", "'dense'");
    assert_fails(abele_op_sparse_rows(graph, NULL, matrix, dense, &steps), ABELE_ERROR_TYPE, "integers");
    matrix.shape.block_columns = 3;
    assert_fails(abele_op_sparse_matmul(graph, NULL, matrix, true, dense, &steps), ABELE_ERROR_SHAPE,
                 "12 values", "'values'");
    matrix.shape.block_columns = 4;
    assert_fails(abele_op_sparse_matmul(graph, NULL, matrix, true, dense, &steps), ABELE_ERROR_SHAPE,
                 "do not divide");
    abele_program_release(steps);
    abele_graph_release(graph);
}

/* ---- Formats ---- */

/* Each format is unpacked, read by its own rules, and packed again, also as the transpose. */
static void formats_hold_the_same_matrix(void **state)
{
    (void)state;
    for (size_t seed = 0; seed < seed_count(90); seed++) {
        generator random = {seed};
        const sample s = any_sample(&random);
        const abele_popsparse_format format = (abele_popsparse_format)(seed % 3);
        const size_t rows = s.shape.block_rows, columns = s.shape.block_columns, area = rows * columns;
        abele_popsparse_layout layout = {s.shape, false, 2 * (s.lines + 1 + s.capacity), s.value_count};
        abele_popsparse_matrix first, m;
        void *memory = abele_popsparse_unpack(&layout, layout.pattern_count, (uint16_t *)s.pattern,
                                              s.value_count, s.values, format, &first);
        assert_ok(memory && abele_popsparse_static_layout(1, s.shape, seed % 2, s.used, &layout));
        uint16_t *pattern = calloc(layout.pattern_count + 1, sizeof *pattern);
        double *values = calloc(layout.value_count + 1, sizeof *values);
        assert_ok(abele_popsparse_pack(&layout, &first, pattern, values));
        abele_free(memory);
        memory = abele_popsparse_unpack(&layout, layout.pattern_count, pattern, layout.value_count, values,
                                        format, &m);
        assert_ok(memory);

        assert_int_equal(m.value_count, s.used);
        const bool by_columns = format == ABELE_POPSPARSE_CSC;
        for (size_t at = 0, line = 0; at < m.value_count; at++) {
            while (format != ABELE_POPSPARSE_COO &&
                   (by_columns ? m.column_indices : m.row_indices)[line + 1] <= at)
                line++;
            const size_t top = format == ABELE_POPSPARSE_CSR ? line * rows : m.row_indices[at / area],
                         left = by_columns ? line * columns : m.column_indices[at / area],
                         i = by_columns ? at % rows : at % area / columns,
                         j = by_columns ? at % area / rows : at % columns;
            assert_true(m.values[at] == s.dense[(top + i) * s.shape.columns + left + j]);
        }
        abele_free(memory);
        free(pattern);
        free(values);
        free_sample(s);
    }
}

static void packing_sorts_adds_and_refuses(void **state)
{
    (void)state;
    abele_popsparse_layout layout;
    assert_ok(abele_popsparse_static_layout(1, (abele_sparse_shape){2, 3, 1, 1}, false, 2, &layout));
    size_t rows[] = {1, 0, 1};
    abele_popsparse_matrix m = {ABELE_POPSPARSE_COO, {0, 0, 1, 1},       3, 3, 3, rows,
                                (size_t[]){2, 1, 2}, (double[]){1, 2, 4}};
    uint32_t pattern[5];
    double values[2];
    assert_ok(abele_popsparse_pack(&layout, &m, (uint16_t *)pattern, values));
    assert_memory_equal(pattern, ((uint32_t[]){0, 1, 2, 1, 2}), sizeof pattern);
    assert_true(values[0] == 2 && values[1] == 5);

    rows[0] = 0;
    assert_fails(abele_popsparse_pack(&layout, &m, (uint16_t *)pattern, values), ABELE_ERROR_OVERFLOW,
                 "3 blocks", "room for 2");
    rows[2] = 2;
    assert_fails(abele_popsparse_pack(&layout, &m, (uint16_t *)pattern, values), ABELE_ERROR_INDEX,
                 "row index 2 is 2");
    m.format = ABELE_POPSPARSE_CSR;
    assert_fails(abele_popsparse_pack(&layout, &m, (uint16_t *)pattern, values), ABELE_ERROR_INDEX, "CSR",
                 "3 values");

    for (size_t count = 0; count <= 3000; count++)
        assert_int_equal(abele_popsparse_count(abele_popsparse_ratio(count, 3000), 3000), count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(operators_agree_with_dense_arithmetic),
                                       cmocka_unit_test(gradients_match_finite_differences),
                                       cmocka_unit_test(threads_change_no_bit),
                                       cmocka_unit_test(every_unsound_pattern_is_an_error),
                                       cmocka_unit_test(operands_that_do_not_fit_are_named),
                                       cmocka_unit_test(formats_hold_the_same_matrix),
                                       cmocka_unit_test(packing_sorts_adds_and_refuses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
