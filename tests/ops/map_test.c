/* Maps, against evaluating their expressions one element at a time. */
#include "ops/arithmetic.h"

#include <abele/binding.h>

enum { MOST_NODES = 24 };

/* A random expression in which each node is made of earlier ones, with every node's expected values. */
typedef struct example {
    abele_graph *graph;
    generator random;
    size_t rank, shape[4], count;
    size_t node_count;
    abele_expr nodes[MOST_NODES];
    abele_type types[MOST_NODES];
    number *values[MOST_NODES];
    uint64_t literals[MOST_NODES];
} example;

static void begin(example *self, uint64_t seed)
{
    *self = (example){.random = {seed}, .count = 1};
    create_graph((void **)&self->graph);
}

static void end(example *self)
{
    for (size_t n = 0; n < self->node_count; n++)
        free(self->values[n]);
    abele_graph_release(self->graph);
}

static size_t add_node(example *self, abele_expr node, abele_type type)
{
    const size_t n = self->node_count++;
    self->nodes[n] = node;
    self->types[n] = type;
    self->values[n] = calloc(self->count + 1, sizeof(number));
    return n; /* NOLINT(clang-analyzer-unix.Malloc): `end` frees it */
}

/* A random view, which is broadcast along the dimensions whose bits are set in `stretched`. */
static size_t add_tensor(example *self, abele_type type, size_t stretched)
{
    size_t shape[4] = {1, 1, 1, 1}, dropped = 0;
    for (size_t dim = 0; dim < self->rank; dim++)
        shape[dim] = stretched >> dim & 1 ? 1 : self->shape[dim];
    while (dropped < self->rank && stretched >> dropped & 1)
        dropped++;
    const abele_tensor *view =
        add_random_view(self->graph, &self->random, type, self->rank - dropped, shape + dropped);
    number *own = calloc(abele_tensor_count(view) + 1, sizeof *own);
    for (size_t i = 0; i < abele_tensor_count(view); i++)
        own[i] = random_number(&self->random, type);
    set_numbers(self->graph, view, own);

    const size_t n = add_node(self, *ABELE_TENSOR(view), type);
    for (size_t i = 0; i < self->count; i++) {
        size_t place = 0, step = 1;
        for (size_t dim = self->rank, rest = i; dim-- > 0; rest /= self->shape[dim], step *= shape[dim])
            place += rest % self->shape[dim] % shape[dim] * step;
        self->values[n][i] = own[place];
    }
    free(own);
    return n;
}

static size_t add_literal(example *self, abele_type type)
{
    const number value = random_number(&self->random, type);
    uint64_t *bits = &self->literals[self->node_count];
    store_number(type, bits, 0, type, value);
    const size_t n =
        add_node(self, (abele_expr){.operation = ABELE_OP_NUMBER, .number = {type, 1, bits}}, type);
    for (size_t i = 0; i < self->count; i++)
        self->values[n][i] = value;
    return n;
}

static size_t add_cast(example *self, size_t from, abele_type type)
{
    const size_t n = add_node(self, *ABELE_CAST(type, &self->nodes[from]), type);
    for (size_t i = 0; i < self->count; i++)
        self->values[n][i] = cast_number(type, self->types[from], self->values[from][i]);
    return n;
}

static size_t add_operation(example *self, abele_operation operation, const size_t *arguments)
{
    const abele_type type = self->types[arguments[0]];
    const size_t n = add_node(self, (abele_expr){.operation = operation},
                              operation >= ABELE_OP_IS_FINITE ? ABELE_BOOL : type);
    for (size_t a = 0; a < arity_of(operation); a++)
        self->nodes[n].arguments[a] = &self->nodes[arguments[a]];
    for (size_t i = 0; i < self->count; i++)
        self->values[n][i] = apply_to_numbers(operation, type, self->values[arguments[0]][i],
                                              self->values[arguments[1]][i], self->values[arguments[2]][i]);
    return n;
}

/* An earlier node that is no number, or a new tensor. */
static size_t pick_node(example *self, abele_type type)
{
    for (size_t attempt = 0; attempt < 6; attempt++) {
        const size_t n = random_below(&self->random, self->node_count);
        if (self->types[n] == type && self->nodes[n].operation != ABELE_OP_NUMBER)
            return n;
    }
    return add_tensor(self, type, random_below(&self->random, 2) * random_below(&self->random, 16));
}

/* Builds on node 0, a tensor of the whole shape, and returns the root. */
static size_t grow(example *self)
{
    generator *random = &self->random;
    self->rank = random_below(random, 5);
    for (size_t dim = 0; dim < self->rank; dim++) {
        self->shape[dim] = random_below(random, self->count < 12 && random_below(random, 3) == 0 ? 700 : 5) +
                           (random_below(random, 20) != 0);
        self->count *= self->shape[dim];
    }
    size_t last = add_tensor(self, random_type(random), 0);
    for (const size_t goal = random_below(random, MOST_NODES - 4); self->node_count < goal;) {
        const abele_operation operation =
            (abele_operation)(ABELE_OP_ABS + random_below(random, ABELE_OP_OR - ABELE_OP_ABS + 1));
        const abele_type type = self->types[last];
        if (random_below(random, type == ABELE_BOOL ? 3 : 12) == 0) {
            last = add_cast(self, last, random_type(random));
        } else if (is_exact(operation) && is_defined(operation, type)) {
            size_t arguments[3] = {last, last, last};
            for (size_t a = 1; a < arity_of(operation); a++) {
                const abele_type wanted = operation == ABELE_OP_SELECT && a == 2 ? ABELE_BOOL : type;
                arguments[a] = random_below(random, 4) ? pick_node(self, wanted) : add_literal(self, wanted);
            }
            last = add_operation(self, operation, arguments);
        }
    }
    return last;
}

static void check_node(example *self, abele_program *program, const abele_tensor *tensor, size_t n,
                       double tolerance)
{
    assert_ok(program && tensor);
    assert_int_equal(abele_tensor_type(tensor), self->types[n]);
    assert_int_equal(abele_tensor_count(tensor), self->count);
    void *found = elements_after(self->graph, program, tensor, "2");
    for (size_t i = 0; i < self->count; i++)
        if (!is_close(load_number(self->types[n], found, i), self->values[n][i], tolerance, 1))
            fail_msg("element %zu of operation %d, a %s, is %.20Lg, not %.20Lg", i, self->nodes[n].operation,
                     abele_type_name(self->types[n]), load_number(self->types[n], found, i),
                     self->values[n][i]);
    free(found);
}

static void check_map(example *self, size_t n, double tolerance)
{
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *result = abele_op_map(self->graph, NULL, &self->nodes[n], &steps);
    check_node(self, steps, result, n, tolerance);
}

static void each_operation_works_on_its_types_and_refuses_the_rest(void **state)
{
    for (abele_operation operation = ABELE_OP_ABS; operation <= ABELE_OP_OR; operation++)
        for (abele_type type = ABELE_BOOL; type <= ABELE_DOUBLE; type++) {
            /* The primitives' own test has the inexact ones on floats and doubles. */
            if (type == ABELE_QUARTER || (!is_exact(operation) && type > ABELE_HALF))
                continue;
            example self;
            begin(&self, 100 * (uint64_t)operation + type);
            self.rank = 1;
            self.count = self.shape[0] = 90;
            size_t arguments[3] = {0};
            for (size_t a = 0; a < 3; a++)
                arguments[a] =
                    add_tensor(&self, operation == ABELE_OP_SELECT && a == 2 ? ABELE_BOOL : type, 0);
            if (is_defined(operation, type)) {
                check_map(&self, add_operation(&self, operation, arguments),
                          is_exact(operation) ? 0 : epsilon_of(type));
            } else {
                const abele_expr node = {
                    .operation = operation,
                    .arguments = {self.nodes, arity_of(operation) > 1 ? self.nodes : NULL}};
                assert_fails(abele_op_assign(self.nodes->tensor, &node), ABELE_ERROR_TYPE, "takes",
                             abele_type_name(type));
            }
            end(&self);
        }
}

static void random_expressions_make_new_tensors(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(200); seed++) {
        example self;
        begin(&self, seed);
        check_map(&self, grow(&self), 0);
        end(&self);
    }
}

/* The first output is an input. Half of the time another node goes to a second output. */
static void random_expressions_write_their_own_inputs(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(150); seed++) {
        example self;
        begin(&self, ~seed);
        const size_t grown = grow(&self);
        const size_t root = add_cast(&self, grown, self.types[0]), other = random_below(&self.random, root);
        const abele_tensor *to[] = {
            self.nodes[0].tensor,
            add_random_view(self.graph, &self.random, self.types[other], self.rank, self.shape)};
        abele_program *step = abele_op_assign_all(
            1 + seed % 2, to, (const abele_expr *[]){&self.nodes[root], &self.nodes[other]});
        if (seed % 2)
            check_node(&self, abele_program_retain(step), to[1], other, 0);
        check_node(&self, step, to[0], root, 0);
        end(&self);
    }
}

static void overlapping_views_are_read_before_they_are_written(void **state)
{
    enum { COUNT = 200001 }; /* several chunks */
    const abele_tensor *x = add_counting(*state, "x", ABELE_INT32, ABELE_DIMS(COUNT));
    const abele_expr *mirror =
        ABELE_APPLY(MULTIPLY, ABELE_TENSOR(abele_tensor_reverse(x, 0)), ABELE_NUMBER(2));
    int32_t *found =
        elements_after(*state, abele_op_assign(x, ABELE_APPLY(ADD, ABELE_TENSOR(x), mirror)), x, "3");
    for (int32_t i = 0; i < COUNT; i++)
        assert_int_equal(found[i], i + 2 * (COUNT - 1 - i));
    free(found);
}

/* So large that the output is streamed past the caches, with a last block that is not whole. */
static void a_huge_map_reaches_every_element(void **state)
{
    enum { COUNT = (1 << 23) + 13 };
    const abele_tensor *x = abele_graph_add_variable(*state, "x", ABELE_INT32, ABELE_DIMS(COUNT));
    assert_ok(abele_graph_map(*state, x, 0));
    abele_program *steps = abele_op_iota(x, 0);
    const abele_tensor *y = abele_op_map(*state, NULL, ABELE_APPLY(NEGATE, ABELE_TENSOR(x)), &steps);
    int32_t *found = elements_after(*state, steps, y, "2"), right = 0;
    while (right < COUNT && found[right] == -right)
        right++;
    assert_int_equal(right, COUNT);
    free(found);
}

static void a_shared_node_is_computed_once(void **state)
{
    const abele_tensor *x = add_counting(*state, "x", ABELE_INT32, ABELE_DIMS(3));
    abele_expr chain[ABELE_MAX_EXPR_DEPTH + 1] = {*ABELE_TENSOR(x)};
    for (size_t i = 1; i <= ABELE_MAX_EXPR_DEPTH; i++)
        chain[i] = (abele_expr){.operation = i < 4 ? ABELE_OP_ADD : ABELE_OP_MAX,
                                .arguments = {&chain[i - 1], &chain[i - 1]}};
    assert_leaves(*state, abele_op_assign(x, &chain[ABELE_MAX_EXPR_DEPTH - 1]), x, 0, 8, 16);
    assert_fails(abele_op_assign(x, &chain[ABELE_MAX_EXPR_DEPTH]), ABELE_ERROR_OVERFLOW, "1000 deep");
}

static void a_scaled_add_of_halves_rounds_once(void **state)
{
    const abele_tensor *a = add_counting(*state, "a", ABELE_HALF, ABELE_DIMS(2));
    const abele_tensor *b = add_counting(*state, "b", ABELE_FLOAT, ABELE_DIMS(2));
    const abele_tensor *whole = add_counting(*state, "whole", ABELE_INT32, ABELE_DIMS(2));
    /* Neither product fits in a half. */
    abele_program *step = abele_op_scaled_add(a, ABELE_NUMBER(100003), true, b, ABELE_NUMBER(100000));
    assert_leaves(*state, abele_program_sequence(ABELE_PROGRAMS(step, abele_op_convert(a, whole))), whole, 0,
                  3);
    const abele_expr *scale = ABELE_TENSOR(abele_tensor_index(a, 1));
    assert_leaves(*state, abele_op_scaled_add(whole, NULL, false, b, ABELE_CAST(ABELE_INT32, scale)), whole,
                  0, 2);
    assert_fails(abele_op_scaled_add(whole, NULL, false, whole, scale), ABELE_ERROR_TYPE, "'whole'", "'a'",
                 "fraction");
    assert_fails(abele_op_scaled_add(whole, scale, true, whole, NULL), ABELE_ERROR_TYPE, "scaled subtract");
}

static void a_result_follows_the_operand_that_is_on_the_most_tiles(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *crowded = add_counting(graph, "crowded", ABELE_FLOAT, ABELE_DIMS(2));
    const abele_tensor *spread = add_counting(graph, "spread", ABELE_FLOAT, ABELE_DIMS(2));
    const abele_tensor *unmapped = abele_graph_add_variable(graph, "unmapped", ABELE_FLOAT, ABELE_DIMS(1000));
    assert_ok(abele_graph_map(graph, abele_tensor_index(spread, 0), 3));

    abele_span *spans = NULL;
    const abele_tensor *result =
        abele_graph_add_like(graph, NULL, ABELE_BOOL, ABELE_TENSORS(crowded, spread));
    assert_int_equal(abele_graph_mapping(graph, result, &spans, NULL), 2);
    assert_memory_equal(spans, ((abele_span[]){{1, 2, 0}, {0, 1, 3}}), 2 * sizeof *spans);
    abele_free(spans);
    assert_int_equal(abele_graph_count_tiles(graph, unmapped), 0);
    assert_int_equal(
        abele_graph_count_tiles(graph, abele_graph_add_like(graph, NULL, ABELE_FLOAT, 1, &unmapped)), 4);

    abele_graph *part = abele_graph_create_tile_range(graph, 1, 3);
    assert_int_equal(abele_graph_count_tiles(part, abele_graph_add_like(part, NULL, ABELE_FLOAT, 1, &spread)),
                     1);
    abele_graph_release(part);
}

static void mistakes_name_the_operator_and_its_operands(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *a = add_counting(graph, "a", ABELE_INT32, ABELE_DIMS(2, 3));
    const abele_tensor *b = add_counting(graph, "b", ABELE_INT32, ABELE_DIMS(2));
    const abele_tensor *c = add_counting(graph, "c", ABELE_FLOAT, ABELE_DIMS(3));
    const abele_expr *A = ABELE_TENSOR(a), *B = ABELE_TENSOR(b), *C = ABELE_TENSOR(c);
    abele_program *steps = abele_program_sequence(0, NULL);

    assert_fails(abele_op_map(graph, NULL, ABELE_APPLY(ADD, A, B), &steps), ABELE_ERROR_SHAPE,
                 "add: ", "'a' of int {2, 3}", "'b' of int {2}");
    assert_fails(abele_op_map(graph, NULL, ABELE_APPLY(MAX, A, C), &steps), ABELE_ERROR_TYPE,
                 "max: ", "'a' of int", "'c' of float");
    assert_fails(abele_op_map(graph, NULL, ABELE_APPLY(SELECT, A, A, A), &steps), ABELE_ERROR_TYPE,
                 "condition", "'a'");
    assert_fails(abele_op_map(graph, NULL, ABELE_APPLY(ADD, A), &steps), ABELE_ERROR_ARGUMENT, "add takes 2");
    assert_fails(abele_op_map(graph, NULL, ABELE_APPLY(MULTIPLY, A, ABELE_NUMBER(0.5)), &steps),
                 ABELE_ERROR_TYPE, "0.5", "int");
    assert_fails(
        abele_op_map(graph, NULL, ABELE_APPLY(ADD, ABELE_CAST(ABELE_UINT32, A), ABELE_NUMBER(-1)), &steps),
        ABELE_ERROR_TYPE, "-1", "unsigned int", "cannot hold");
    assert_fails(abele_op_map(graph, NULL, ABELE_CAST(ABELE_QUARTER, C), &steps), ABELE_ERROR_UNSUPPORTED,
                 "quarter");
    assert_fails(abele_op_map(graph, NULL, ABELE_TENSOR(abele_tensor_index(b, 7)), &steps), ABELE_ERROR_INDEX,
                 "7");
    assert_true(abele_program_is_empty(steps));
    abele_program_release(steps);

    assert_fails(abele_op_assign(b, ABELE_APPLY(ABS, A)), ABELE_ERROR_SHAPE, "abs: ", "'a'", "'b'");
    assert_fails(abele_op_assign(a, ABELE_APPLY(LESS, A, A)), ABELE_ERROR_TYPE, "bool result of less", "'a'");
    assert_fails(abele_op_assign(abele_tensor_broadcast(b, 0, 2), ABELE_NUMBER(1)),
                 ABELE_ERROR_WRITE_CONFLICT, "'b'", "twice");
    assert_fails(abele_op_scaled_add(a, NULL, false, b, NULL), ABELE_ERROR_SHAPE, "scaled add: ", "'a'",
                 "'b'");
    assert_fails(abele_op_convert(c, a), ABELE_ERROR_SHAPE, "cast: ", "'a'", "'c'");
    assert_fails(abele_program_kernel("abele.map", 1, &(abele_operand){a, ABELE_OPERAND_WRITE},
                                      (uint64_t[]){1, 1}, 16),
                 ABELE_ERROR_ARGUMENT, "malformed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_works_on_its_types_and_refuses_the_rest),
        cmocka_unit_test(random_expressions_make_new_tensors),
        cmocka_unit_test(random_expressions_write_their_own_inputs),
        graph_test(overlapping_views_are_read_before_they_are_written),
        graph_test(a_huge_map_reaches_every_element),
        graph_test(a_shared_node_is_computed_once),
        graph_test(a_scaled_add_of_halves_rounds_once),
        graph_test(a_result_follows_the_operand_that_is_on_the_most_tiles),
        graph_test(mistakes_name_the_operator_and_its_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
