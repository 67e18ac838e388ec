/* poplin's parameters against a listing of their products, and its gradients against finite differences. */
#include "ops/numbers.h"

#include <abele/poplin.h>

#define MOST_ENTRIES 64

enum { INPUT = ABELE_POPLIN_INPUT, WEIGHTS = ABELE_POPLIN_WEIGHTS, OUTPUT = ABELE_POPLIN_OUTPUT };

static uint32_t mostly_zero(generator *random, size_t limit)
{
    return random_below(random, 2) ? 0 : (uint32_t)random_below(random, limit);
}

static abele_transform any_transform(generator *random, bool may_flip)
{
    abele_transform t = {.flip = may_flip && random_below(random, 3) == 0};
    t.truncate_lower = mostly_zero(random, 2);
    t.truncate_upper = mostly_zero(random, 2);
    t.step = 1 + mostly_zero(random, 4);
    t.pad_lower = mostly_zero(random, 4);
    t.pad_upper = mostly_zero(random, 4);
    return t;
}

static abele_poplin_params any_params(generator *random, size_t rank)
{
    for (;;) {
        abele_poplin_params p = {.input_type = ABELE_FLOAT, .output_type = ABELE_FLOAT, .rank = rank};
        p.batch = 1 + random_below(random, 2);
        p.groups = 1 + random_below(random, 2);
        p.inputs = 1 + random_below(random, 3);
        p.outputs = 1 + random_below(random, 2);
        for (size_t dim = 0; dim < rank; dim++) {
            p.field[dim] = 1 + random_below(random, 7);
            p.kernel[dim] = 1 + random_below(random, 4);
            p.windows[dim].input = any_transform(random, true);
            p.windows[dim].weights = any_transform(random, true);
            p.windows[dim].output = any_transform(random, false);
        }
        if (abele_poplin_params_check(&p))
            return p;
        abele_error_take(&(abele_error){0});
    }
}

/* Writes out a transformed line: the entry at each place, or -1 for a zero. Returns its length. */
static size_t spread(abele_transform t, size_t extent, int *line)
{
    size_t length = 0;
    for (size_t i = 0; i < MOST_ENTRIES; i++)
        line[i] = -1;
    for (size_t i = t.truncate_lower; i < extent - t.truncate_upper; i++) {
        line[t.pad_lower + (i - t.truncate_lower) * t.step] = (int)i;
        length = (i - t.truncate_lower) * t.step + 1;
    }
    length += t.pad_lower + t.pad_upper;
    for (size_t i = 0; t.flip && i < length / 2; i++) {
        const int kept = line[i];
        line[i] = line[length - 1 - i];
        line[length - 1 - i] = kept;
    }
    return length;
}

typedef struct products {
    size_t count, outputs;
    size_t of[MOST_ENTRIES * 4][3];
} products;

static products products_of(const abele_poplin_params *p, size_t dim)
{
    const abele_window *window = &p->windows[dim];
    int input[MOST_ENTRIES], weights[MOST_ENTRIES];
    const size_t inputs = spread(window->input, p->field[dim], input),
                 taps = spread(window->weights, p->kernel[dim], weights);
    products list = {.outputs = window->output.pad_lower};
    for (size_t at = window->output.truncate_lower; at + taps + window->output.truncate_upper <= inputs;
         at += window->output.step) {
        for (size_t tap = 0; tap < taps; tap++)
            if (input[at + tap] >= 0 && weights[tap] >= 0)
                memcpy(list.of[list.count++],
                       (size_t[]){(size_t)input[at + tap], (size_t)weights[tap], list.outputs},
                       sizeof *list.of);
        list.outputs++;
    }
    list.outputs += window->output.pad_upper;
    return list;
}

static void ranges_are_the_least_that_hold_their_products(void **state)
{
    (void)state;
    for (size_t seed = 0; seed < seed_count(5000); seed++) {
        generator *random = &(generator){seed};
        const abele_poplin_params p = any_params(random, 1);
        const products all = products_of(&p, 0);
        abele_span ranges[3], expected[3] = {0};
        for (size_t t = 0; t < 3; t++) {
            ranges[t].begin = mostly_zero(random, 3);
            ranges[t].end = ranges[t].begin + random_below(random, 12);
        }
        ptrdiff_t count = 0;
        for (size_t i = 0; i < all.count; i++) {
            bool is_within = true;
            for (size_t t = 0; t < 3; t++)
                is_within &= all.of[i][t] >= ranges[t].begin && all.of[i][t] < ranges[t].end;
            for (size_t t = 0; is_within && t < 3; t++) {
                if (count == 0 || all.of[i][t] < expected[t].begin)
                    expected[t].begin = all.of[i][t];
                if (all.of[i][t] >= expected[t].end)
                    expected[t].end = all.of[i][t] + 1;
            }
            count += is_within;
        }
        assert_int_equal(abele_poplin_params_narrow(&p, 0, ranges), count);
        assert_memory_equal(ranges, expected, sizeof ranges);
        uint64_t operations;
        assert_ok(abele_poplin_params_operations(&p, &operations));
        assert_int_equal(operations, 2 * all.count * p.batch * p.groups * p.inputs * p.outputs);
    }
}

/* Checks that `other` has the products of `p`, where its operand t is operand roles[t] of `p`. */
static void check_same_products(const abele_poplin_params *p, const abele_poplin_params *other,
                                const size_t *roles, bool reverses_taps)
{
    const products ours = products_of(p, 0), theirs = products_of(other, 0);
    const size_t extents[] = {p->field[0], p->kernel[0], ours.outputs};
    assert_int_equal(theirs.count, ours.count);
    assert_int_equal(theirs.outputs, extents[roles[OUTPUT]]);
    for (size_t i = 0; i < ours.count; i++) {
        const size_t *one = ours.of[i], tap = one[roles[WEIGHTS]];
        const size_t wanted[] = {one[roles[INPUT]], reverses_taps ? p->kernel[0] - 1 - tap : tap,
                                 one[roles[OUTPUT]]};
        size_t matches = 0;
        for (size_t j = 0; j < theirs.count; j++)
            matches += memcmp(theirs.of[j], wanted, sizeof wanted) == 0;
        assert_int_equal(matches, 1);
    }
}

static void rewritten_parameters_keep_every_product(void **state)
{
    (void)state;
    for (size_t seed = 0; seed < seed_count(5000); seed++) {
        const abele_poplin_params p = any_params(&(generator){seed}, 1);
        abele_poplin_params canonical = p, gradient = p, update = p;
        assert_ok(abele_poplin_params_canonicalise(&canonical) &&
                  abele_poplin_params_to_gradient(&gradient) &&
                  abele_poplin_params_to_weight_update(&update));
        check_same_products(&p, &canonical, (size_t[]){INPUT, WEIGHTS, OUTPUT}, false);
        check_same_products(&p, &gradient, (size_t[]){OUTPUT, WEIGHTS, INPUT}, true);
        check_same_products(&p, &update, (size_t[]){INPUT, OUTPUT, WEIGHTS}, false);

        char *once = abele_poplin_params_describe(&canonical);
        assert_ok(abele_poplin_params_canonicalise(&canonical));
        char *twice = abele_poplin_params_describe(&canonical);
        assert_string_equal(once, twice);
        abele_free(once);
        abele_free(twice);
    }
}

/* ---- Gradients ---- */

static operand any_for(abele_graph *graph, generator *random, const abele_poplin_params *p,
                       abele_poplin_operand which)
{
    size_t shape[ABELE_MAX_RANK];
    const size_t rank = (size_t)abele_poplin_params_shape(p, which, shape);
    return any_operand(graph, random, ABELE_FLOAT, -3, 3, 1, rank, shape);
}

/* The loss is the sum of the output of a biased convolution times `deltas`. */
typedef struct layer {
    abele_poplin_params p;
    products along[2];
    operand input, weights, biases, deltas;
} layer;

static double loss_of(const layer *l)
{
    const abele_poplin_params *p = &l->p;
    const products *y = &l->along[0], *x = &l->along[1];
    const size_t channels = p->groups * p->outputs;
    double loss = 0;
    for (size_t image = 0; image < p->batch * channels; image++) {
        const double *deltas = l->deltas.values + image * y->outputs * x->outputs;
        for (size_t i = 0; i < y->outputs * x->outputs; i++)
            loss += deltas[i] * l->biases.values[image % channels];
        for (size_t in = 0; in < p->inputs; in++) {
            const double *input = l->input.values +
                                  (image / p->outputs * p->inputs + in) * p->field[0] * p->field[1],
                         *weights = l->weights.values +
                                    (image % channels * p->inputs + in) * p->kernel[0] * p->kernel[1];
            for (size_t i = 0; i < y->count * x->count; i++) {
                const size_t *row = y->of[i / x->count], *column = x->of[i % x->count];
                loss += input[row[INPUT] * p->field[1] + column[INPUT]] *
                        weights[row[WEIGHTS] * p->kernel[1] + column[WEIGHTS]] *
                        deltas[row[OUTPUT] * x->outputs + column[OUTPUT]];
            }
        }
    }
    return loss;
}

/* Checks that the step, which it takes over, leaves `keep` times the operand plus `scale` times the gradient.
 * The loss is linear in each entry, so the differences are exact. */
static void check_gradient(abele_graph *graph, const layer *l, operand of, abele_program *step, double keep,
                           double scale)
{
    assert_ok(step);
    const size_t count = abele_tensor_count(of.tensor);
    const double before = loss_of(l);
    double *expected = calloc(count + 1, sizeof *expected);
    for (size_t i = 0; i < count; i++) {
        of.values[i]++;
        const double difference = loss_of(l) - before;
        expected[i] = keep * --of.values[i] + scale * difference;
    }
    check_numbers(graph, step, of.tensor, expected, 0);
    abele_program_release(step);
}

static void check_layer(abele_graph *graph, generator *random)
{
    layer l = {.p = any_params(random, 2)};
    l.along[0] = products_of(&l.p, 0);
    l.along[1] = products_of(&l.p, 1);
    l.input = any_for(graph, random, &l.p, ABELE_POPLIN_INPUT);
    l.weights = any_for(graph, random, &l.p, ABELE_POPLIN_WEIGHTS);
    l.deltas = any_for(graph, random, &l.p, ABELE_POPLIN_OUTPUT);
    l.biases = any_operand(graph, random, ABELE_FLOAT, -3, 3, 1, ABELE_DIMS(l.p.groups * l.p.outputs));

    const abele_tensor *output = abele_poplin_create(graph, "output", ABELE_POPLIN_OUTPUT, &l.p, NULL);
    abele_program *forward = abele_program_sequence(ABELE_PROGRAMS(
        abele_poplin_convolve(graph, output, l.input.tensor, l.weights.tensor, false, &l.p, NULL),
        abele_poplin_add_biases(output, l.biases.tensor)));
    float *found = values_after(graph, forward, output);
    double loss = 0;
    for (size_t i = 0; i < abele_tensor_count(output); i++)
        loss += found[i] * l.deltas.values[i];
    assert_true(loss == loss_of(&l));
    free(found);

    abele_poplin_params back = l.p;
    assert_ok(abele_poplin_params_to_gradient(&back));
    check_gradient(
        graph, &l, l.input,
        abele_poplin_convolve(graph, l.input.tensor, l.deltas.tensor, l.weights.tensor, true, &back, NULL), 0,
        1);
    check_gradient(graph, &l, l.weights,
                   abele_poplin_update_weights(graph, l.weights.tensor, ABELE_NUMBER(-0.5), l.deltas.tensor,
                                               l.input.tensor, &l.p, NULL),
                   1, -0.5);
    check_gradient(
        graph, &l, l.biases,
        abele_poplin_update_biases(graph, l.biases.tensor, ABELE_NUMBER(0.25), l.deltas.tensor, NULL), 1,
        0.25);
    free_operands(l.input, l.weights, l.biases, l.deltas);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    for_seeds(30, check_layer);
}

/* ---- Options ---- */

static bool reads(abele_poplin_call call, const char *key, const char *value)
{
    return abele_poplin_options_read(call, 1, &(abele_option){key, value},
                                     &(abele_poplin_options){.struct_size = sizeof(abele_poplin_options)});
}

static void options_are_read_and_checked(void **state)
{
    (void)state;
    abele_poplin_options read = {.struct_size = sizeof read};
    const abele_option given[] = {
        {"partialsType", "half"}, {"availableMemoryProportion", "0.25"}, {"pass", "FC_TRAINING_BWD"}};
    assert_ok(abele_poplin_options_read(ABELE_POPLIN_CONVOLUTION, 3, given, &read));
    assert_true(read.partials == ABELE_HALF && read.memory_proportion == 0.25 &&
                read.pass == ABELE_POPLIN_BACKWARD);
    assert_fails(reads(ABELE_POPLIN_MATMUL, "pass", "NONE"), ABELE_ERROR_OPTION, "matMul", "pass");
    assert_fails(reads(ABELE_POPLIN_SOLVER, "blockSize", "0"), ABELE_ERROR_OPTION, "blockSize");

    const abele_poplin_call call = ABELE_POPLIN_CONVOLUTION;
    assert_ok(reads(call, "planConstraints",
                    "{\"method\": {\"type\": \"AMP\", \"convUnits\": \"16\"}, \"0\": {\"transform\": "
                    "{\"expandDims\": [1, 0]}}}"));
    assert_fails(reads(call, "planConstraints", "{"), ABELE_ERROR_OPTION, "not JSON");
    assert_fails(reads(call, "planConstraints", "{\"0\": {\"partitions\": {}}}"), ABELE_ERROR_OPTION,
                 "planConstraints.0", "'partitions'");
    assert_fails(reads(call, "planConstraints", "{\"inChansPerGroup\": -1}"), ABELE_ERROR_OPTION,
                 "inChansPerGroup");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranges_are_the_least_that_hold_their_products),
                                       cmocka_unit_test(rewritten_parameters_keep_every_product),
                                       cmocka_unit_test(gradients_match_finite_differences),
                                       cmocka_unit_test(options_are_read_and_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
