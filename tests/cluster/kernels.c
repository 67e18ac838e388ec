/* Kernels that are divided among the ranks. */
#include "trial.h"

#include "cluster/cluster.h"

void pointwise_kernels_on_any_views(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(27); seed++) {
        trial self = trial_on(seed, machine_for(seed));
        const size_t shape[] = {1 + below(&self, 30), 1 + below(&self, 9), 1 + below(&self, 30)};
        for (int v = 0; v < 3; v++)
            add_input(&self, ABELE_FLOAT, 3, shape);
        for (int step = 0; step < 4; step++) {
            const listed_view to =
                random_view(&self.maker, self.maker.variables.items[below(&self, 3)], seed % 4);
            if (lists_an_element_twice(&self.maker, to))
                continue;
            const abele_tensor *from = abele_tensor_reshape(
                random_view_of(&self.maker, ABELE_FLOAT, to.count).tensor, to.rank, to.shape);
            add(&self, step == 2
                           ? abele_op_fill(to.tensor, ABELE_SCALAR(0.25))
                           : abele_op_assign(to.tensor, ABELE_APPLY(ADD, ABELE_TENSOR(to.tensor),
                                                                    ABELE_APPLY(SIN, ABELE_TENSOR(from)))));
        }
        compare_with_one_process(&self);
    }
}

void pointwise_kernels_stay_where_their_data_is(void **state)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        trial self = trial_on(seed, (machine){4, 1});
        const abele_tensor *x = add_input(&self, ABELE_FLOAT, ABELE_DIMS(640, 700)).tensor;
        keep(&self, abele_op_map(self.maker.graph, "y", ABELE_APPLY(EXP, ABELE_TENSOR(x)), &self.steps));
        assert_int_equal(compare_with_one_process(&self).bytes, 0);
    }
}

static const abele_tensor *add_matrix(trial *self, abele_type type, size_t rows, size_t columns)
{
    return below(self, 2) ? add_input(self, type, ABELE_DIMS(rows, columns)).tensor
                          : abele_tensor_transpose(add_input(self, type, ABELE_DIMS(columns, rows)).tensor);
}

static void add_products(trial *self, abele_type type)
{
    const size_t rows = 1 + below(self, 300), inner = 1 + below(self, 70), columns = 1 + below(self, 300);
    const abele_tensor *a = add_matrix(self, type, rows, inner), *b = add_matrix(self, type, inner, columns);
    keep(self, abele_op_matmul(self->maker.graph, "product", type, a, b, &self->steps));
    add(self, abele_op_matmul_add(add_matrix(self, type, rows, columns), ABELE_NUMBER(0.5), a, b));
}

static void add_convolutions(trial *self, abele_type type)
{
    const size_t images = 1 + below(self, 5), ins = 1 + below(self, 9), outs = 1 + below(self, 40);
    const abele_tensor *input =
                           add_input(self, type, ABELE_DIMS(images, ins, 5 + below(self, 20), 12)).tensor,
                       *weights = add_input(self, type, ABELE_DIMS(1, outs, ins, 3, 3)).tensor;
    const abele_window windows[2] = {{.output.step = 1 + (uint32_t)below(self, 2)}, {.output.step = 1}};
    const abele_tensor *output =
        abele_op_convolve(self->maker.graph, "output", type, input, weights, 2, windows, &self->steps);
    keep(self, output);
    add(self, abele_op_convolve_weight_update(weights, ABELE_NUMBER(0.125), output, input, 2, windows));
    add(self, abele_op_convolve_input_gradient(input, output, weights, 2, windows));
}

/* Long sums have a second stage, and random numbers a first. */
static void add_others(trial *self, abele_type type)
{
    abele_graph *graph = self->maker.graph;
    const abele_tensor *x = add_matrix(self, type, 2 + below(self, 400), 2 + below(self, 400));
    const abele_reduce ways[] = {{ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0)},
                                 {ABELE_REDUCE_MAX, .dim_count = ABELE_DIMS(1)},
                                 {ABELE_REDUCE_SQUARE_ADD, .dim_count = ABELE_DIMS(0, 1)}};
    for (size_t w = 0; w < AB_COUNT_OF(ways); w++)
        keep(self, abele_op_reduce(graph, "reduced", ABELE_FLOAT, x, ways[w], &self->steps));
    keep(self, abele_op_activate(graph, "softmax", ABELE_SOFTMAX, x, &self->steps));
    add(self, abele_op_set_seed(graph, (abele_seed){add_input(self, ABELE_UINT32, ABELE_DIMS(2)).tensor, 3}));
    for (int draw = 0; draw < 2; draw++)
        keep(self, abele_op_random(graph, "noise", type, x,
                                   (abele_distribution){ABELE_NORMAL, .deviation = 1}, NULL, &self->steps));
    add(self, abele_op_sort(x, below(self, 2), false));

    const abele_tensor *index = abele_graph_add_replica_index(graph, "index");
    assert_ok(abele_graph_map(graph, index, self->tiles - 1));
    keep(self, abele_op_duplicate(graph, "copy", index, ABELE_CLONE_DEFAULT, &self->steps));
}

void kernels_cut_into_boxes(void **state)
{
    void (*const adders[])(trial *, abele_type) = {add_products, add_convolutions, add_others, add_others};
    pretend_exchanges_are_free();
    for (uint64_t seed = 0; seed < seed_count(28); seed++) {
        trial self = trial_on(seed, machine_for(seed));
        adders[seed % AB_COUNT_OF(adders)](&self, seed % 5 ? ABELE_FLOAT : ABELE_HALF);
        compare_with_one_process(&self);
    }
    stop_pretending();
}

/* Rank 0 has at least a twelfth of each large operand, so to run a kernel whole anywhere would have it send
 * that or take in the rest. It sends only small operands and partial sums, and those only if others work. */
void large_kernels_run_where_their_data_is(void **state)
{
    enum { ROWS = 12 * 768, WIDTH = 64 };
    for (int kernel = 0; kernel < 3; kernel++) {
        trial self = trial_on(1, (machine){12, 1});
        abele_graph *graph = self.maker.graph;
        const abele_tensor *x = add_rows(&self, ABELE_DIMS(ROWS, WIDTH)),
                           *y = add_rows(&self, ABELE_DIMS(ROWS, WIDTH));
        if (kernel == 0) {
            add(&self, abele_op_matmul_into(y, x, add_rows(&self, ABELE_DIMS(WIDTH, WIDTH))));
        } else if (kernel == 1) {
            add(&self, abele_op_convolve_into(abele_tensor_reshape(y, ABELE_DIMS(24, 16, 1536)),
                                              abele_tensor_reshape(x, ABELE_DIMS(24, 16, 1536)),
                                              abele_tensor_reshape(add_rows(&self, ABELE_DIMS(16, 16)),
                                                                   ABELE_DIMS(1, 16, 16, 1)),
                                              1, &(abele_window){.output.step = 1}));
        } else {
            const abele_tensor *sum =
                abele_op_reduce(graph, "sum", ABELE_FLOAT, x,
                                (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0, 1)}, &self.steps);
            add(&self, abele_op_assign(y, ABELE_APPLY(ADD, ABELE_TENSOR(x), ABELE_TENSOR(sum))));
        }
        const size_t most = ROWS * WIDTH * sizeof(float) / 12;
        const ab_sent sent = compare_with_one_process(&self);
        assert_true(ab_cluster_rank() != 0 ||
                    (sent.bytes > 0 && sent.bytes < most && sent.bytes_received < most));
    }
}

/* The weights are sent in the first run, and again only after a step, the host or a reset has changed them.
 */
void unchanged_operands_are_not_sent_again(void **state)
{
    enum { ROWS = 12 * 64, WIDTH = 48, MULTIPLY = 0, DOUBLE };
    trial self = trial_on(1, (machine){12, 1});
    const abele_tensor *x = add_rows(&self, ABELE_DIMS(ROWS, WIDTH)),
                       *weights = add_rows(&self, ABELE_DIMS(WIDTH, WIDTH)),
                       *y = add_rows(&self, ABELE_DIMS(ROWS, WIDTH));
    assert_ok(abele_graph_set_initial(self.maker.graph, x, ABELE_SCALAR(1)) &&
              abele_graph_set_initial(self.maker.graph, weights, ABELE_SCALAR(3)));
    add(&self, abele_op_matmul_into(y, x, weights));
    abele_program *programs[] = {
        [MULTIPLY] = self.steps,
        [DOUBLE] = abele_op_assign(weights, ABELE_APPLY(ADD, ABELE_TENSOR(weights), ABELE_TENSOR(weights)))};
    abele_executable *executable = abele_compile(self.maker.graph, 2, programs, NULL);
    pretend_exchanges_are_free();
    abele_engine *engine = engine_of(executable, "1", false);
    stop_pretending();

    float *values = AB_NEW(float, (size_t)ROWS *WIDTH);
    const float expected[] = {3, 3, 6, 6, 5, 5, 3, 3};
    uint64_t sent[AB_COUNT_OF(expected)];
    for (size_t run = 0; run < AB_COUNT_OF(expected); run++) {
        for (size_t i = 0; i < (size_t)WIDTH * WIDTH; i++)
            values[i] = 5;
        assert_ok((run != 2 || abele_engine_run(engine, DOUBLE)) &&
                  (run != 4 || abele_engine_write(engine, name_of(1), values, ABELE_UNKNOWN_SIZE)) &&
                  (run != 6 || abele_engine_reset(engine)));
        const uint64_t before = ab_world_sent().bytes;
        assert_ok(abele_engine_run(engine, MULTIPLY) &&
                  abele_engine_read(engine, name_of(2), values, ABELE_UNKNOWN_SIZE));
        sent[run] = ab_world_sent().bytes - before;
        assert_true(run % 2 ? sent[run] < sent[0] : sent[run] == sent[0]);
        for (size_t i = 0; i < (size_t)ROWS * WIDTH; i++)
            assert_true(values[i] == expected[run] * (float)WIDTH);
    }
    free(values);
    abele_engine_destroy(engine);
    abele_executable_release(executable);
    view_maker_free(&self.maker);
}
