/* CTC against sums over every path, their finite differences, and a beam search on whole rows of labels. */
#include "ops/numbers.h"

#include <abele/ops/ctc.h>

enum { MOST_STEPS = 12, MOST_CLASSES = 4, MOST_BATCH = 3, MOST_LABELS = 3, MOST_WIDTH = 6 };

typedef struct problem {
    abele_ctc ctc;
    abele_type type;
    size_t steps, batch, classes;
    operand scores, lengths;
} problem;

/* Makes each row of scores the logarithms of probabilities. */
static void normalise(const problem *p, double *scores)
{
    for (size_t row = 0; row < p->steps * p->batch; row++, scores += p->classes) {
        double total = 0;
        for (size_t c = 0; c < p->classes; c++)
            total += exp(scores[c]);
        for (size_t c = 0; c < p->classes; c++)
            scores[c] -= log(total);
    }
}

static problem any_problem(abele_graph *graph, generator *random, abele_type type, size_t most_steps)
{
    problem p = {.type = type, 1 + random_below(random, most_steps)};
    p.batch = 1 + random_below(random, MOST_BATCH);
    p.classes = 2 + random_below(random, MOST_CLASSES - 1);
    p.scores = any_operand(graph, random, type, 0, 3000000, 1e-6, ABELE_DIMS(p.steps, p.batch, p.classes));
    normalise(&p, p.scores.values);
    load_operand(graph, p.scores);
    p.lengths = any_operand(graph, random, ABELE_INT16, (int)random_below(random, p.steps + 1), (int)p.steps,
                            1, 1, &p.batch);
    p.ctc = (abele_ctc){sizeof p.ctc, p.scores.tensor, p.lengths.tensor,
                        .blank = random_below(random, p.classes)};
    return p;
}

/* A row of labels as a number, with a digit from 1 up for each. */
static uint64_t appended(uint64_t row, size_t label)
{
    return row * (MOST_CLASSES + 1) + label + 1;
}

/* The probability of the paths from `step` on that turn `row` into `wanted`. */
static double sum_paths(const problem *p, const double *scores, size_t entry, size_t step, size_t last,
                        uint64_t row, uint64_t wanted)
{
    if (step == (size_t)p->lengths.values[entry])
        return row == wanted;
    double total = 0;
    for (size_t c = 0; c < p->classes; c++)
        total += exp(scores[(step * p->batch + entry) * p->classes + c]) *
                 sum_paths(p, scores, entry, step + 1, c,
                           c == last || c == p->ctc.blank ? row : appended(row, c), wanted);
    return total;
}

/* With one logit changed. */
static double loss_of(const problem *p, size_t entry, uint64_t wanted, size_t changed, double change)
{
    double scores[MOST_STEPS * MOST_BATCH * MOST_CLASSES] = {0};
    memcpy(scores, p->scores.values, p->steps * p->batch * p->classes * sizeof *scores);
    scores[changed] += change;
    normalise(p, scores);
    return -log(sum_paths(p, scores, entry, 0, p->ctc.blank, 0, wanted));
}

static void check_close(const double *found, const double *expected, size_t count, double tolerance)
{
    for (size_t i = 0; i < count; i++)
        if (found[i] != expected[i] && !(fabs(found[i] - expected[i]) <= tolerance))
            fail_msg("number %zu is %g, not %g", i, found[i], expected[i]);
}

static void check_loss(abele_graph *graph, generator *random)
{
    problem p = any_problem(graph, random, any_floating_type(random), 5);
    p.ctc.least_ignored_loss = (double[]){0, INFINITY, 2.1}[random_below(random, 3)];
    const size_t room = random_below(random, MOST_LABELS + 1), count = p.steps * p.batch * p.classes;
    const operand labels =
        any_operand(graph, random, ABELE_UINT32, 0, (int)p.classes - 2, 1, ABELE_DIMS(p.batch, room));
    const operand counts = any_operand(graph, random, ABELE_INT32, 0, (int)room, 1, 1, &p.batch);
    for (size_t i = 0; i < p.batch * room; i++)
        labels.values[i] += labels.values[i] >= (double)p.ctc.blank;
    load_operand(graph, labels);

    double expected[MOST_BATCH * (1 + MOST_STEPS * MOST_CLASSES)] = {0};
    for (size_t entry = 0; entry < p.batch; entry++) {
        uint64_t wanted = 0;
        for (size_t i = 0; i < (size_t)counts.values[entry]; i++)
            wanted = appended(wanted, (size_t)labels.values[entry * room + i]);
        const double loss = loss_of(&p, entry, wanted, 0, 0), change = 1e-5;
        const bool is_ignored = p.ctc.least_ignored_loss != 0 && loss >= p.ctc.least_ignored_loss;
        expected[entry] = is_ignored ? 0 : loss;
        for (size_t i = 0; i < count && !isinf(loss) && !is_ignored; i++)
            if (i / p.classes % p.batch == entry)
                expected[p.batch + i] =
                    (loss_of(&p, entry, wanted, i, change) - loss_of(&p, entry, wanted, i, -change)) /
                    (2 * change);
    }
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *gradient = NULL;
    const abele_tensor *all =
        abele_op_ctc_loss(graph, NULL, ABELE_DOUBLE, &p.ctc, labels.tensor, counts.tensor,
                          random_below(random, 4) ? &gradient : NULL, &steps);
    if (gradient)
        all = abele_tensor_concat(0, ABELE_TENSORS(all, abele_tensor_flatten(gradient)));
    double *found = numbers_after(graph, steps, all);
    check_close(found, expected, abele_tensor_count(all), 1e-8 + 10 * epsilon_of(p.type));
    free(found);
    free_operands(p.scores, p.lengths, labels, counts);
    abele_program_release(steps);
}

static void losses_and_gradients_match_sums_over_paths(void **state)
{
    (void)state;
    for_seeds(120, check_loss);
}

typedef struct hypothesis {
    uint64_t row;
    double in_blank, in_label;
} hypothesis;

typedef struct beam {
    size_t count;
    hypothesis items[MOST_WIDTH * (MOST_CLASSES + 1)];
} beam;

static void add_paths(beam *to, hypothesis more)
{
    size_t i = 0;
    while (i < to->count && to->items[i].row != more.row)
        i++;
    to->count += i == to->count && more.in_blank + more.in_label > 0;
    to->items[i] =
        (hypothesis){more.row, to->items[i].in_blank + more.in_blank, to->items[i].in_label + more.in_label};
}

static int likelier_first(const void *left, const void *right)
{
    const hypothesis *a = left, *b = right;
    return a->in_blank + a->in_label > b->in_blank + b->in_label ? -1 : 1;
}

static beam search(const problem *p, size_t entry, size_t width)
{
    beam kept = {1, {{0, 1, 0}}};
    for (size_t step = 0; step < (size_t)p->lengths.values[entry]; step++) {
        beam next = {0};
        for (size_t i = 0; i < kept.count * p->classes; i++) {
            const hypothesis from = kept.items[i / p->classes];
            const size_t c = i % p->classes;
            const double chance = exp(p->scores.values[(step * p->batch + entry) * p->classes + c]);
            const double repeats = from.row % (MOST_CLASSES + 1) == c + 1 ? from.in_label : 0;
            if (c == p->ctc.blank)
                add_paths(&next, (hypothesis){from.row, (from.in_blank + from.in_label) * chance, 0});
            else {
                add_paths(&next, (hypothesis){from.row, 0, repeats * chance});
                add_paths(&next, (hypothesis){appended(from.row, c), 0,
                                              (from.in_label - repeats + from.in_blank) * chance});
            }
        }
        qsort(next.items, next.count, sizeof *next.items, likelier_first);
        kept = next;
        kept.count = next.count < width ? next.count : width;
    }
    return kept;
}

static void check_search(abele_graph *graph, generator *random)
{
    const problem p = any_problem(graph, random, ABELE_DOUBLE, MOST_STEPS);
    const size_t width = 1 + random_below(random, MOST_WIDTH), count = 1 + random_below(random, width);
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_ctc_decoding decoding;
    assert_ok(abele_op_ctc_decode(graph, NULL, &p.ctc, width, count, &decoding, &steps));
    double *chances = numbers_after(graph, steps, decoding.log_probabilities);
    double *rows = numbers_after(
        graph, steps,
        abele_tensor_concat(
            2, ABELE_TENSORS(abele_tensor_expand(decoding.lengths, ABELE_DIMS(2)), decoding.labels)));
    for (size_t i = 0; i < p.batch * count; i++) {
        const beam kept = search(&p, i / count, width);
        const hypothesis wanted = i % count < kept.count ? kept.items[i % count] : (hypothesis){0};
        const double *labels = rows + i * (p.steps + 1) + 1;
        uint64_t row = 0;
        for (size_t place = 0; place < p.steps; place++)
            if (place < (size_t)labels[-1])
                row = appended(row, (size_t)labels[place]);
            else
                assert_true(labels[place] == 0);
        assert_int_equal(row, wanted.row);
        check_close(&chances[i], &(double){log(wanted.in_blank + wanted.in_label)}, 1, 1e-12);
    }
    free(chances);
    free(rows);
    free_operands(p.scores, p.lengths);
    abele_program_release(steps);
}

static void searches_match_one_on_whole_rows(void **state)
{
    (void)state;
    for_seeds(120, check_search);
}

static void check_run_fails(abele_graph *graph, const abele_ctc *ctc, const abele_tensor *labels,
                            const char *words)
{
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *loss =
        abele_op_ctc_loss(graph, NULL, ABELE_FLOAT, ctc, labels, ctc->lengths, NULL, &steps);
    assert_ok(abele_graph_add_host_read(graph, words, loss));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &steps, NULL), NULL);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, words);
    abele_engine_destroy(engine);
}

static void mistakes_are_named(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *scores = add_counting(graph, "scores", ABELE_FLOAT, ABELE_DIMS(4, 2, 3));
    const abele_tensor *labels = add_counting(graph, "labels", ABELE_INT32, ABELE_DIMS(2, 3));
    abele_ctc ctc = {sizeof ctc, scores, add_counting(graph, "lengths", ABELE_INT32, ABELE_DIMS(2)),
                     .blank = 3};
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_ctc_decoding decoding;
    assert_fails(abele_op_ctc_decode(graph, NULL, &ctc, 2, 1, &decoding, &steps), ABELE_ERROR_INDEX,
                 "blank is 3");
    ctc.blank = 0;
    assert_fails(abele_op_ctc_decode(graph, NULL, &ctc, 2, 3, &decoding, &steps), ABELE_ERROR_ARGUMENT,
                 "width 2", "3 paths");
    assert_fails(abele_op_ctc_decode(graph, NULL, &ctc, SIZE_MAX, 1, &decoding, &steps), ABELE_ERROR_OVERFLOW,
                 "2^31");
    assert_fails(abele_op_ctc_loss(graph, NULL, ABELE_FLOAT, &ctc, labels, labels, NULL, &steps),
                 ABELE_ERROR_SHAPE, "must be {2}");
    assert_fails(abele_op_ctc_loss(graph, NULL, ABELE_FLOAT, &ctc, scores, ctc.lengths, NULL, &steps),
                 ABELE_ERROR_TYPE, "labels must be integers");
    abele_program_release(steps);

    check_run_fails(graph, &ctc, labels, "label 0 of batch entry 1 is 3");
    check_run_fails(graph, &ctc, abele_tensor_slice(labels, 1, 0, 0), "entry 1 has 1 labels");
    ctc.blank = 1;
    check_run_fails(graph, &ctc, abele_tensor_reshape(ctc.lengths, ABELE_DIMS(2, 1)),
                    "entry 1 is the blank, 1");
    ctc.log_probabilities = abele_tensor_slice(scores, 0, 0, 0);
    check_run_fails(graph, &ctc, labels, "entry 1 has 1 steps");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(losses_and_gradients_match_sums_over_paths),
                                       cmocka_unit_test(searches_match_one_on_whole_rows),
                                       graph_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
