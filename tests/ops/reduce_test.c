/* Reductions, against a plain loop. */
#include "ops/arithmetic.h"

#include <abele/binding.h>

static const abele_operation combiners[] = {[ABELE_REDUCE_ADD] = ABELE_OP_ADD,
                                            [ABELE_REDUCE_MEAN] = ABELE_OP_ADD,
                                            [ABELE_REDUCE_MULTIPLY] = ABELE_OP_MULTIPLY,
                                            [ABELE_REDUCE_MIN] = ABELE_OP_MIN,
                                            [ABELE_REDUCE_MAX] = ABELE_OP_MAX,
                                            [ABELE_REDUCE_AND] = ABELE_OP_AND,
                                            [ABELE_REDUCE_OR] = ABELE_OP_OR,
                                            [ABELE_REDUCE_SQUARE_ADD] = ABELE_OP_ADD,
                                            [ABELE_REDUCE_LOG_ADD] = ABELE_OP_LOG_ADD};

typedef struct example {
    abele_reduce how;
    abele_type type;
    size_t rank, shape[4], dims[4], count, outputs;
    bool is_reduced[4];
} example;

/* Terms for which a sum or a product is exact in any order, and a conjunction is sometimes true. */
static number random_term(generator *random, const example *self)
{
    const bool is_rare = random_below(random, 1 + self->count / (self->outputs + !self->outputs)) == 0;
    if (self->type == ABELE_BOOL)
        return is_rare != (self->how.reduction == ABELE_REDUCE_AND);
    if (self->how.reduction == ABELE_REDUCE_MULTIPLY)
        return is_rare ? 2 : 1;
    return cast_number(self->type, ABELE_INT32,
                       (number)random_below(random, is_rare ? 20 : 3) -
                           (is_real(self->type) || is_signed_integer(self->type)));
}

static size_t output_of(const example *self, size_t element)
{
    size_t place = 0, step = 1;
    for (size_t dim = self->rank; dim-- > 0; element /= self->shape[dim])
        if (!self->is_reduced[dim]) {
            place += element % self->shape[dim] * step;
            step *= self->shape[dim];
        }
    return place;
}

static void check_reduction(example *self, generator *random)
{
    const abele_reduction reduction = self->how.reduction;
    const abele_operation combine = combiners[reduction];
    self->count = self->outputs = 1;
    self->how.dims = self->dims;
    for (size_t dim = self->rank; dim-- > 0;) {
        self->count *= self->shape[dim];
        if (self->is_reduced[dim])
            self->dims[self->how.dim_count++] = dim;
        else
            self->outputs *= self->shape[dim];
    }
    const bool is_logical = reduction == ABELE_REDUCE_AND || reduction == ABELE_REDUCE_OR;
    const abele_type to_type = is_logical ? ABELE_BOOL : is_real(self->type) ? ABELE_FLOAT : ABELE_INT64;
    const abele_type wide = is_real(self->type) ? ABELE_DOUBLE : to_type;

    number *terms = calloc(self->count + 1, sizeof *terms),
           *before = calloc(self->outputs + 1, sizeof *before);
    number *expected = calloc(self->outputs + 1, sizeof *expected);
    bool *has_begun = calloc(self->outputs + 1, sizeof *has_begun);
    for (size_t i = 0; i < self->count; i++) {
        terms[i] = random_term(random, self);
        const number term = reduction == ABELE_REDUCE_SQUARE_ADD ? terms[i] * terms[i] : terms[i];
        const size_t o = output_of(self, i);
        expected[o] = has_begun[o] ? apply_to_numbers(combine, wide, expected[o], term, 0) : term;
        has_begun[o] = true;
    }
    for (size_t o = 0; o < self->outputs; o++) {
        before[o] = (number)random_below(random, is_logical ? 2 : 9);
        const size_t term_count = self->count / self->outputs;
        if (reduction == ABELE_REDUCE_MEAN)
            expected[o] = apply_to_numbers(ABELE_OP_DIVIDE, wide, expected[o], term_count, 0);
        if (self->how.scale)
            expected[o] =
                cast_number(wide, ABELE_DOUBLE,
                            reduction == ABELE_REDUCE_LOG_ADD ? expected[o] + 2.5 : expected[o] * 2.5);
        if (self->how.update)
            expected[o] = apply_to_numbers(combine, wide, before[o], expected[o], 0);
    }

    abele_graph *graph;
    create_graph((void **)&graph);
    const abele_tensor *input = add_random_view(graph, random, self->type, self->rank, self->shape), *to;
    set_numbers(graph, input, terms);
    abele_program *steps = abele_program_sequence(0, NULL);
    if (self->how.update || random_below(random, 2)) {
        to = add_random_view(graph, random, to_type, 1, &self->outputs);
        set_numbers(graph, to, before);
        assert_ok(abele_program_add(&steps, abele_op_reduce_into(graph, to, input, self->how)));
    } else {
        assert_ok(to = abele_op_reduce(graph, NULL, to_type, input, self->how, &steps));
        assert_int_equal(abele_tensor_rank(to), self->rank - self->how.dim_count);
    }
    void *found = elements_after(graph, steps, to, "2");
    const double tolerance =
        reduction == ABELE_REDUCE_LOG_ADD || reduction == ABELE_REDUCE_MEAN ? 200 * epsilon_of(to_type) : 0;
    for (size_t o = 0; o < self->outputs; o++)
        if (!is_close(load_number(to_type, found, o), expected[o], tolerance, 1))
            fail_msg("result %zu of reduction %d of %s is %Lg, not %Lg", o, reduction,
                     abele_type_name(self->type), load_number(to_type, found, o), expected[o]);
    abele_graph_release(graph);
    free(found), free(terms), free(before), free(expected), free(has_begun);
}

static void random_reductions_match_a_loop(void **state)
{
    const abele_expr *scale = ABELE_NUMBER(2.5);
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        generator random = {seed};
        example self = {.how.reduction = (abele_reduction)(seed % (ABELE_REDUCE_LOG_ADD + 1)),
                        .type = random_type(&random),
                        .rank = random_below(&random, 5)};
        if (self.how.reduction == ABELE_REDUCE_AND || self.how.reduction == ABELE_REDUCE_OR)
            self.type = ABELE_BOOL;
        else if (self.how.reduction == ABELE_REDUCE_LOG_ADD && !is_real(self.type))
            self.type = ABELE_HALF;
        self.how.scale = random_below(&random, 3) ? NULL : scale;
        self.how.update = random_below(&random, 3) == 0;
        for (size_t dim = 0, count = 1; dim < self.rank; count *= self.shape[dim++]) {
            self.shape[dim] = 1 + random_below(&random, count < 10 && random_below(&random, 2) ? 1500 : 4);
            self.is_reduced[dim] = random_below(&random, 2);
        }
        check_reduction(&self, &random);
    }
}

/* Each is {tables, rows, columns}: many segments, uneven strips in segments, and strips without segments. */
static void every_way_of_cutting_matches_a_loop(void **state)
{
    const size_t shapes[][3] = {{2, 140001, 1}, {1, 50001, 3}, {2, 140, 600}, {300, 1030, 1}};
    generator random = {0};
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        example self = {.how.reduction = s % 2 ? ABELE_REDUCE_SQUARE_ADD : ABELE_REDUCE_ADD,
                        .type = s % 2 ? ABELE_HALF : ABELE_INT32,
                        .rank = 3,
                        .is_reduced[1] = true};
        memcpy(self.shape, shapes[s], sizeof shapes[s]);
        check_reduction(&self, &random);
    }
    for (abele_reduction reduction = ABELE_REDUCE_ADD; reduction <= ABELE_REDUCE_MAX; reduction++)
        check_reduction(&(example){.how.reduction = reduction,
                                   .type = ABELE_FLOAT,
                                   .rank = 2,
                                   .shape = {40, 300},
                                   .is_reduced[0] = true},
                        &random);
}

static void a_sum_is_accurate_and_has_the_same_bits_for_any_threads_and_layout(void **state)
{
    enum { ROWS = 701, COLUMNS = 499 };
    abele_graph *graph = *state;
    generator random = {0};
    number *terms = calloc(ROWS * COLUMNS, sizeof *terms), exact = 0;
    for (size_t i = 0; i < ROWS * COLUMNS; i++)
        exact += terms[i] = (float)random_below(&random, 1 << 24) / 1000;

    float sums[3];
    for (size_t way = 0; way < 3; way++) {
        const abele_tensor *input =
            abele_graph_add_variable(graph, "input", ABELE_FLOAT, ABELE_DIMS(ROWS * COLUMNS));
        assert_ok(abele_graph_map(graph, input, way));
        input = way == 1 ? abele_tensor_transpose(abele_tensor_reshape(input, ABELE_DIMS(COLUMNS, ROWS)))
                         : abele_tensor_reshape(input, ABELE_DIMS(ROWS, COLUMNS));
        set_numbers(graph, input, terms);
        abele_program *steps = abele_program_sequence(0, NULL);
        const abele_tensor *sum = abele_op_reduce(graph, NULL, ABELE_FLOAT, input,
                                                  (abele_reduce){.dim_count = ABELE_DIMS(0, 1)}, &steps);
        float *found = elements_after(graph, steps, sum, (const char *[]){"1", "2", "5"}[way]);
        sums[way] = *found;
        free(found);
    }
    assert_true(sums[0] == sums[1] && sums[0] == sums[2]);
    assert_true(is_close(sums[0], exact, 2 * epsilon_of(ABELE_FLOAT), 0));
    free(terms);
}

static void an_integer_mean_survives_a_sum_that_overflows(void **state)
{
    const abele_tensor *terms = add_counting(*state, "terms", ABELE_INT32, ABELE_DIMS(100001));
    const abele_reduce how = {.reduction = ABELE_REDUCE_MEAN, .dim_count = ABELE_DIMS(0)};
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *mean = abele_op_reduce(*state, NULL, ABELE_INT32, terms, how, &steps);
    assert_leaves(*state, steps, mean, 50000);
}

static void no_elements_give_the_identity(void **state)
{
    const abele_tensor *nothing = add_counting(*state, "nothing", ABELE_INT32, ABELE_DIMS(2, 0));
    const abele_tensor *to = add_counting(*state, "to", ABELE_INT32, ABELE_DIMS(2));
#define REDUCE(kind, ...)                                                                                    \
    abele_op_reduce_into(*state, to, nothing, (abele_reduce){ABELE_REDUCE_##kind, ABELE_DIMS(1), __VA_ARGS__})
    assert_leaves(*state, REDUCE(ADD, NULL, false), to, 0, 0);
    assert_leaves(*state, REDUCE(MULTIPLY, ABELE_NUMBER(7), false), to, 7, 7);
    assert_leaves(*state, REDUCE(MIN, NULL, false), to, INT32_MAX, INT32_MAX);
    assert_leaves(*state, REDUCE(MAX, NULL, false), to, INT32_MIN, INT32_MIN);
    assert_leaves(*state, REDUCE(MAX, NULL, true), to, 0, 1);
}

static void a_compute_set_carries_steps_as_it_stands_when_compiled(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *table = add_counting(graph, "table", ABELE_INT32, ABELE_DIMS(2, 3));
    const abele_tensor *sums = abele_graph_add_variable(graph, "sums", ABELE_INT32, ABELE_DIMS(2));
    assert_ok(abele_graph_set_initial(graph, sums, ABELE_SCALAR(0)));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "set");
    abele_program *twice = abele_program_repeat(2, abele_program_execute(set));

    assert_ok(abele_compute_set_add_steps(
        set, abele_op_reduce_into(graph, sums, table,
                                  (abele_reduce){.dim_count = ABELE_DIMS(1), .update = true})));
    assert_ok(abele_op_fill_in_set(graph, set, table, 1, &(abele_span){0, 6, 0}, ABELE_SCALAR(100)));
    assert_fails(abele_compute_set_add_steps(
                     set, abele_program_sequence(ABELE_PROGRAMS(abele_op_fill(sums, ABELE_SCALAR(0)),
                                                                abele_program_sync(false)))),
                 ABELE_ERROR_PROGRAM, "'set'", "sync");
    assert_leaves(graph, twice, sums, 303, 312);
}

static void mistakes_name_the_operands(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *a = add_counting(graph, "a", ABELE_INT32, ABELE_DIMS(2, 3));
    const abele_tensor *b = add_counting(graph, "b", ABELE_INT32, ABELE_DIMS(2));
    assert_fails(abele_op_reduce_into(graph, b, a, (abele_reduce){.dim_count = ABELE_DIMS(0)}),
                 ABELE_ERROR_SHAPE, "'a' of int {2, 3} gives {3}", "'b' of int {2}");
    assert_fails(abele_op_reduce_into(graph, b, a, (abele_reduce){.dim_count = ABELE_DIMS(2)}),
                 ABELE_ERROR_INDEX, "dimension 2", "'a'");
    assert_fails(
        abele_op_reduce_into(graph, b, a,
                             (abele_reduce){.reduction = ABELE_REDUCE_LOG_ADD, .dim_count = ABELE_DIMS(1)}),
        ABELE_ERROR_TYPE, "log add", "'a'");

    abele_program *steps = abele_program_sequence(0, NULL);
    assert_fails(abele_op_all(graph, NULL, a, &steps), ABELE_ERROR_TYPE, "bools", "'a'");
    assert_fails(abele_op_reduce(graph, NULL, ABELE_INT32, a, (abele_reduce){.update = true}, &steps),
                 ABELE_ERROR_ARGUMENT, "update");
    abele_program_release(steps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_reductions_match_a_loop),
        cmocka_unit_test(every_way_of_cutting_matches_a_loop),
        graph_test(a_sum_is_accurate_and_has_the_same_bits_for_any_threads_and_layout),
        graph_test(an_integer_mean_survives_a_sum_that_overflows),
        graph_test(no_elements_give_the_identity),
        graph_test(a_compute_set_carries_steps_as_it_stands_when_compiled),
        graph_test(mistakes_name_the_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
