/* Trains a small convolutional network to tell which of four ways the stripes in a noisy picture run.
 * The program says what each layer does, forwards and backwards. Fusion, layouts and threads follow. */
#include <abele/abele.h>
#include <abele/ops/norm.h>
#include <abele/ops/pool.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 32, SIDE = 12, CHANNELS = 8, CLASSES = 4 };
enum { POOL = 6, POOLED = SIDE / POOL, FEATURES = CHANNELS * POOLED * POOLED };
enum { EPOCHS = 5, BATCHES = 150, HELD_OUT_BATCHES = 10 };
enum { START, TRAIN, TEST, PROGRAMS };

static const double rate = 0.025;

static struct {
    float pictures[BATCH][SIDE][SIDE];
    uint32_t labels[BATCH];
} batch;

static const abele_tensor *add(abele_graph *graph, const char *name, abele_type type, size_t rank,
                               const size_t *shape)
{
    const abele_tensor *variable = abele_graph_add_variable(graph, name, type, rank, shape);
    return abele_graph_map_linearly(graph, variable, NULL) ? variable : NULL;
}

static const abele_tensor *add_parameter(abele_graph *graph, const char *name, double mean, double deviation,
                                         size_t rank, const size_t *shape, abele_program **start)
{
    const abele_distribution normal = {ABELE_NORMAL, .mean = mean, .deviation = deviation};
    return abele_op_random(graph, name, ABELE_FLOAT, add(graph, name, ABELE_FLOAT, rank, shape), normal, NULL,
                           start);
}

static abele_engine *build(abele_graph *graph)
{
    abele_program *start = abele_program_sequence(0, NULL), *steps = abele_program_sequence(0, NULL);
    const abele_tensor *filters =
        add_parameter(graph, "filters", 0, 0.3, ABELE_DIMS(1, CHANNELS, 1, 3, 3), &start);
    const abele_tensor *scale = add_parameter(graph, "scale", 1, 0.01, ABELE_DIMS(CHANNELS), &start);
    const abele_tensor *shift = add_parameter(graph, "shift", 0, 0.01, ABELE_DIMS(CHANNELS), &start);
    const abele_tensor *dense = add_parameter(graph, "dense", 0, 0.1, ABELE_DIMS(FEATURES, CLASSES), &start);
    const abele_tensor *pictures = add(graph, "pictures", ABELE_FLOAT, ABELE_DIMS(BATCH, 1, SIDE, SIDE));
    const abele_tensor *labels = add(graph, "labels", ABELE_UINT32, ABELE_DIMS(BATCH));
    const abele_tensor *losses = add(graph, "losses", ABELE_FLOAT, ABELE_DIMS(BATCH));
    const abele_tensor *errors = add(graph, "errors", ABELE_FLOAT, ABELE_DIMS(BATCH, CLASSES));
    const abele_tensor *correct = add(graph, "correct", ABELE_UINT32, 0, NULL);

    /* Forwards: a convolution, a norm with two groups, ReLU, pooling, a dense layer and a softmax. */
    const abele_window same = {.input = {.pad_lower = 1, .pad_upper = 1}}, windows[] = {same, same};
    const abele_pool_window squares[] = {{.size = POOL, .stride = POOL}, {.size = POOL, .stride = POOL}};
    const abele_pool peaks = {ABELE_REDUCE_MAX, .window_count = 2, .windows = squares};
    const abele_tensor *edges =
        abele_op_convolve(graph, "edges", ABELE_FLOAT, pictures, filters, 2, windows, &steps);
    const abele_statistics statistics = abele_op_statistics(graph, "statistics", edges, 2, 1e-5, &steps);
    const abele_tensor *active = abele_op_normalise(graph, "active", edges, statistics, scale, shift, &steps);
    abele_program_add(&steps, abele_op_activate_in_place(ABELE_RELU, active));
    const abele_tensor *pooled = abele_op_pool(graph, "pooled", active, peaks, &steps);
    const abele_tensor *features = abele_tensor_reshape(pooled, ABELE_DIMS(BATCH, FEATURES));
    const abele_tensor *scores = abele_op_matmul(graph, "scores", ABELE_FLOAT, features, dense, &steps);
    abele_program_add(&steps, abele_op_activate_in_place(ABELE_SOFTMAX, scores));
    abele_program *test = abele_program_sequence(
        ABELE_PROGRAMS(abele_program_retain(steps), abele_op_fill(correct, ABELE_SCALAR(0)),
                       abele_op_count_correct(scores, labels, correct)));

    /* Backwards: `back` is the gradient of the loss at each layer in turn. */
    abele_program_add(&steps, abele_op_loss(ABELE_CROSS_ENTROPY, scores, labels, NULL, losses, errors));
    const abele_tensor *back =
        abele_op_matmul(graph, "back", ABELE_FLOAT, errors, abele_tensor_transpose(dense), &steps);
    back = abele_tensor_reshape(back, ABELE_DIMS(BATCH, CHANNELS, POOLED, POOLED));
    back = abele_op_pool_gradient(graph, "back", active, pooled, back, peaks, &steps);
    back = abele_op_activation_gradient(graph, "back", ABELE_RELU, active, back, &steps);
    const abele_norm_gradients norm =
        abele_op_norm_gradients(graph, "back", edges, statistics, scale, back, &steps);

    /* Each parameter goes a little way down its gradient. */
    const abele_expr *down = ABELE_NUMBER(-rate / (double)BATCH);
    abele_program_add(&steps, abele_op_matmul_add(dense, down, abele_tensor_transpose(features), errors));
    abele_program_add(&steps, abele_op_scaled_add(scale, NULL, false, norm.scale, down));
    abele_program_add(&steps, abele_op_scaled_add(shift, NULL, false, norm.shift, down));
    abele_program_add(&steps,
                      abele_op_convolve_weight_update(filters, down, norm.input, pictures, 2, windows));

    abele_graph_add_host_write(graph, "pictures", pictures);
    abele_graph_add_host_write(graph, "labels", labels);
    abele_graph_add_host_read(graph, "losses", losses);
    abele_graph_add_host_read(graph, "correct", correct);
    abele_program *programs[] = {[START] = start, [TRAIN] = steps, [TEST] = test};
    return abele_engine_create(abele_compile(graph, PROGRAMS, programs, NULL), NULL);
}

/* Runs a program on the batch that `seed` makes: stripes of any phase, under stronger noise. */
static bool run_batch(abele_engine *engine, size_t program, unsigned short seed)
{
    unsigned short state[] = {1, 2, seed};
    for (size_t i = 0; i < BATCH; i++) {
        batch.labels[i] = (uint32_t)(erand48(state) * (double)CLASSES);
        const double angle = M_PI * batch.labels[i] / (double)CLASSES, phase = 2 * M_PI * erand48(state);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                batch.pictures[i][y][x] = (float)(sin(1.5 * (x * cos(angle) + y * sin(angle)) + phase) +
                                                  4 * (erand48(state) - 0.5));
    }
    return abele_engine_write(engine, "pictures", batch.pictures, sizeof batch.pictures) &&
           abele_engine_write(engine, "labels", batch.labels, sizeof batch.labels) &&
           abele_engine_run(engine, program);
}

/* Trains on batches that it has not seen, and tests on those that it is never trained on. */
static bool run_epoch(abele_engine *engine, int epoch)
{
    double loss = 0, accuracy = 0;
    for (int b = 0; b < BATCHES; b++) {
        float losses[BATCH];
        if (!run_batch(engine, TRAIN, (unsigned short)(HELD_OUT_BATCHES + epoch * BATCHES + b)) ||
            !abele_engine_read(engine, "losses", losses, sizeof losses))
            return false;
        for (size_t i = 0; i < BATCH; i++)
            loss += losses[i] / (BATCH * BATCHES);
    }
    for (int b = 0; b < HELD_OUT_BATCHES; b++) {
        uint32_t correct;
        if (!run_batch(engine, TEST, (unsigned short)b) ||
            !abele_engine_read(engine, "correct", &correct, sizeof correct))
            return false;
        accuracy += 100.0 * correct / (BATCH * HELD_OUT_BATCHES);
    }
    printf("epoch %d: loss %.3f, held-out accuracy %.1f%%\n", epoch + 1, loss, accuracy);
    return true;
}

int main(void)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_engine *engine = build(graph);
    bool is_well = abele_engine_run(engine, START);
    for (int epoch = 0; is_well && epoch < EPOCHS; epoch++)
        is_well = run_epoch(engine, epoch);
    abele_engine_destroy(engine);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return abele_error_report();
}
