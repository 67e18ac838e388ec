/* Pooling, norms and sums by channel, at ResNet-18's and BERT's shapes with a batch of 16. The peer does no
 * arithmetic to speak of: it is one OpenMP pass that reads the layer's operands and writes its result. */
#include "harness.h"

#include <abele/popnn.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum layer { MAX_POOL, MAX_POOL_GRADIENT, MEAN_POOL, NORM, NORM_GRADIENTS, CHANNEL_SUM } layer;

typedef struct pass {
    size_t reads, writes; /* floats */
    float *from, *to, total;
} pass;

static void run_pass(void *context)
{
    pass *self = context;
    const float *from = self->from;
    float *to = self->to, total = 0;
    const size_t reads = self->reads, writes = self->writes;
#pragma omp parallel num_threads((int)bench_threads())
    {
#pragma omp for simd nowait
        for (size_t i = 0; i < writes; i++)
            to[i] = from[i] + 1;
#pragma omp for simd reduction(+ : total)
        for (size_t i = writes; i < reads; i++)
            total += from[i];
    }
    self->total = total;
}

static const abele_tensor *add_input(abele_graph *graph, size_t rank, const size_t *shape, bool is_last)
{
    const size_t last = rank - 1, channels = is_last ? last : 1;
    size_t stored[4] = {shape[0]};
    for (size_t dim = 1, from = 2; dim < rank; dim++)
        stored[dim] = shape[dim == channels ? 1 : from++];
    const abele_tensor *variable = abele_graph_add_variable(graph, "input", ABELE_FLOAT, rank, stored);
    float *values = bench_random_floats(abele_tensor_count(variable));
    abele_graph_map_linearly(graph, variable, NULL);
    abele_graph_set_initial(graph, variable,
                            (abele_values){ABELE_FLOAT, abele_tensor_count(variable), values});
    bench_free(values);
    return abele_tensor_move_dims(variable, 1, &channels, &(size_t){1});
}

static void compare(const char *title, layer kind, size_t groups, bool is_last, size_t rank,
                    const size_t *shape)
{
    char work[96];
    snprintf(work, sizeof work, "%s%s", title,
             rank == 2 ? ""
             : is_last ? ", channels last"
                       : ", channels first");
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, 1472, NULL);
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *x = add_input(graph, rank, shape, is_last), *result = NULL;
    const abele_tensor *scale = abele_tensor_flatten(add_input(graph, ABELE_DIMS(1, shape[1]), false));
    pass peer = {.reads = abele_tensor_count(x)};
    const abele_pool pool = {kind == MEAN_POOL ? ABELE_REDUCE_MEAN : ABELE_REDUCE_MAX, 2,
                             (abele_pool_window[]){{3, 2, 1, 1}, {3, 2, 1, 1}}, false};
    if (kind == MAX_POOL || kind == MEAN_POOL) {
        result = abele_op_pool(graph, NULL, x, pool, &steps);
    } else if (kind == MAX_POOL_GRADIENT) {
        const size_t pooled[] = {shape[0], shape[1], shape[2] / 2, shape[3] / 2};
        result = abele_op_pool_gradient(graph, NULL, x, add_input(graph, 4, pooled, is_last),
                                        add_input(graph, 4, pooled, is_last), pool, &steps);
        peer.reads += peer.reads / 2;
    } else if (kind == CHANNEL_SUM) {
        const abele_reduce how = {ABELE_REDUCE_ADD, rank - 1, .dims = (size_t[]){0, 2, 3}};
        result = abele_op_reduce(graph, NULL, ABELE_FLOAT,
                                 is_last && rank == 2 ? abele_tensor_transpose(x) : x, how, &steps);
    } else if (kind == NORM) {
        result = abele_op_normalise(graph, NULL, x, abele_op_statistics(graph, NULL, x, groups, 1e-5, &steps),
                                    scale, scale, &steps);
    } else {
        const abele_tensor *statistic =
            groups ? add_input(graph, ABELE_DIMS(shape[0], groups), false) : scale;
        const abele_norm_gradients made =
            abele_op_norm_gradients(graph, NULL, x, (abele_statistics){statistic, statistic}, scale,
                                    add_input(graph, rank, shape, is_last), &steps);
        abele_graph_add_host_read(graph, "parameters",
                                  abele_tensor_concat(0, ABELE_TENSORS(made.scale, made.shift)));
        result = made.input;
        peer.reads *= 2;
    }
    if (is_last && abele_tensor_rank(result) == 4) {
        const abele_tensor *kept = add_input(graph, 4, abele_tensor_shape(result), true);
        abele_program_add(&steps, abele_program_copy(result, kept));
        result = kept;
    }
    abele_graph_add_host_read(graph, "result", result);
    peer.writes = abele_tensor_count(result);
    peer.from = bench_random_floats(peer.reads);
    peer.to = bench_array(peer.writes, sizeof(float));
    abele_engine *engine = bench_engine(graph, steps);
    bench_compare(work, bench_abele(engine), (contender){"one pass", run_pass, &peer}, 0);
    abele_engine_destroy(engine);
    bench_free(peer.from);
    bench_free(peer.to);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    for (size_t is_last = 0; is_last < 2; is_last++) {
        compare("max pool 64x112x112", MAX_POOL, 0, is_last, ABELE_DIMS(16, 64, 112, 112));
        compare("max pool gradient", MAX_POOL_GRADIENT, 0, is_last, ABELE_DIMS(16, 64, 112, 112));
        compare("mean pool 256x14x14", MEAN_POOL, 0, is_last, ABELE_DIMS(16, 256, 14, 14));
        compare("batch norm 64x56x56", NORM, 0, is_last, ABELE_DIMS(16, 64, 56, 56));
        compare("batch norm 512x7x7", NORM, 0, is_last, ABELE_DIMS(16, 512, 7, 7));
        compare("batch norm gradients 64x56x56", NORM_GRADIENTS, 0, is_last, ABELE_DIMS(16, 64, 56, 56));
        compare("group norm 64x56x56", NORM, 32, is_last, ABELE_DIMS(16, 64, 56, 56));
        compare("channel sum 64x56x56", CHANNEL_SUM, 0, is_last, ABELE_DIMS(16, 64, 56, 56));
    }
    compare("layer norm 2048x768", NORM, 1, false, ABELE_DIMS(2048, 768));
    compare("layer norm gradients 2048x768", NORM_GRADIENTS, 1, false, ABELE_DIMS(2048, 768));
    compare("column sum 2048x2048", CHANNEL_SUM, 0, false, ABELE_DIMS(2048, 2048));
    compare("transposed sum 2048x2048", CHANNEL_SUM, 0, true, ABELE_DIMS(2048, 2048));
    return 0;
}
