/* An LSTM layer's forward pass against oneDNN's primitive, with its weights in the layout that it asks for.
 */
#include "harness.h"

#include <abele/ops/recurrent.h>
#include <dnnl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TILES = 1472, GATES = 4 };
enum { INPUT, INPUT_WEIGHTS, RECURRENT_WEIGHTS, BIASES, OUTPUTS, ARRAYS };

typedef struct layer {
    size_t steps, batch, size;
    float *arrays[ARRAYS]; /* the weights are {size, gates, size}, with the gates in oneDNN's order */
    size_t counts[ARRAYS];
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[ARRAYS];
} layer;

static void require(dnnl_status_t status)
{
    if (status != dnnl_success) {
        fprintf(stderr, "oneDNN failed with status %d\n", (int)status);
        exit(1);
    }
}

static void run_peer(void *context)
{
    const layer *l = context;
    require(dnnl_primitive_execute(l->primitive, l->stream, ARRAYS, l->arguments));
    require(dnnl_stream_wait(l->stream));
}

static dnnl_memory_desc_t describe(int rank, const dnnl_dim_t *dims, dnnl_format_tag_t layout)
{
    dnnl_memory_desc_t description;
    require(dnnl_memory_desc_init_by_tag(&description, rank, dims, dnnl_f32, layout));
    return description;
}

/* Replaces `*memory` by a copy in another layout. */
static void reorder(dnnl_engine_t cpu, dnnl_stream_t stream, dnnl_memory_t *memory,
                    const dnnl_memory_desc_t *from, const dnnl_memory_desc_t *to)
{
    dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, *memory}, {DNNL_ARG_TO, NULL}};
    dnnl_primitive_desc_t choice;
    dnnl_primitive_t primitive;
    require(dnnl_memory_create(&arguments[1].memory, to, cpu, DNNL_MEMORY_ALLOCATE));
    require(dnnl_reorder_primitive_desc_create(&choice, from, cpu, to, cpu, NULL));
    require(dnnl_primitive_create(&primitive, choice));
    require(dnnl_primitive_execute(primitive, stream, 2, arguments));
    require(dnnl_stream_wait(stream));
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(choice);
    dnnl_memory_destroy(*memory);
    *memory = arguments[1].memory;
}

static void prepare_peer(layer *l, dnnl_engine_t cpu)
{
    const dnnl_dim_t size = (dnnl_dim_t)l->size;
    const dnnl_dims_t of_weights = {1, 1, size, GATES, size};
    const dnnl_memory_desc_t sequence =
        describe(3, (dnnl_dims_t){(dnnl_dim_t)l->steps, (dnnl_dim_t)l->batch, size}, dnnl_tnc);
    const dnnl_memory_desc_t weights = describe(5, of_weights, dnnl_ldigo),
                             any = describe(5, of_weights, dnnl_format_tag_any);
    const dnnl_memory_desc_t biases = describe(4, (dnnl_dims_t){1, 1, GATES, size}, dnnl_ldgo);
    dnnl_rnn_desc_t wanted;
    dnnl_primitive_desc_t choice;
    require(dnnl_lstm_forward_desc_init(&wanted, dnnl_forward_inference, dnnl_unidirectional_left2right,
                                        &sequence, NULL, NULL, &any, &any, &biases, &sequence, NULL, NULL,
                                        0));
    require(dnnl_primitive_desc_create(&choice, &wanted, NULL, cpu, NULL));
    require(dnnl_primitive_create(&l->primitive, choice));
    require(dnnl_stream_create(&l->stream, cpu, dnnl_stream_default_flags));

    const int roles[] = {DNNL_ARG_SRC_LAYER, DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_BIAS,
                         DNNL_ARG_DST_LAYER};
    const dnnl_memory_desc_t *layouts[] = {&sequence, &weights, &weights, &biases, &sequence};
    for (size_t a = 0; a < ARRAYS; a++) {
        l->arguments[a].arg = roles[a];
        require(dnnl_memory_create(&l->arguments[a].memory, layouts[a], cpu, l->arrays[a]));
        if (layouts[a] == &weights)
            reorder(cpu, l->stream, &l->arguments[a].memory, &weights,
                    dnnl_primitive_desc_query_md(choice, dnnl_query_exec_arg_md, roles[a]));
    }
    dnnl_primitive_desc_destroy(choice);
}

static const abele_tensor *add_variable(abele_graph *graph, abele_type type, size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, "operand", type, rank, shape);
    abele_graph_map_linearly(graph, tensor, NULL);
    return tensor;
}

/* {gates, rows, size}. oneDNN has the first two gates the other way round. */
static const abele_tensor *add_gates(abele_graph *graph, abele_type type, const layer *l, size_t array)
{
    const abele_tensor *stored =
        add_variable(graph, type, ABELE_DIMS(l->counts[array] / GATES / l->size, GATES, l->size));
    const abele_tensor *swapped =
        abele_tensor_concat(1, ABELE_TENSORS(abele_tensor_reverse(abele_tensor_slice(stored, 1, 0, 2), 1),
                                             abele_tensor_slice(stored, 1, 2, GATES)));
    abele_graph_set_initial(graph, swapped, (abele_values){ABELE_FLOAT, l->counts[array], l->arrays[array]});
    return abele_tensor_permute(stored, ABELE_DIMS(1, 0, 2));
}

static abele_engine *prepare_ours(const layer *l, abele_type type)
{
    abele_graph *graph = bench_graph(1, TILES, NULL);
    const abele_recurrent lstm = {
        sizeof lstm,
        ABELE_CELL_LSTM,
        ABELE_TANH,
        ABELE_SIGMOID,
        {add_gates(graph, type, l, INPUT_WEIGHTS), add_gates(graph, type, l, RECURRENT_WEIGHTS),
         abele_tensor_flatten_dims(add_gates(graph, type, l, BIASES), 1, 3)},
        .input = add_variable(graph, type, ABELE_DIMS(l->steps, l->batch, l->size))};
    abele_graph_set_initial(graph, lstm.input,
                            (abele_values){ABELE_FLOAT, l->counts[INPUT], l->arrays[INPUT]});
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_recurrent_results results = {0};
    abele_op_recurrent(graph, "lstm", &lstm, ABELE_KEEP_OUTPUTS, &results, &steps);
    abele_graph_add_host_read(graph, "outputs", results.outputs);
    return bench_engine(graph, steps);
}

/* Destroys the engine. */
static void expect_outputs(abele_engine *engine, const layer *l, abele_type type, float tolerance)
{
    const size_t count = l->counts[OUTPUTS];
    float *read = bench_array(count, sizeof *read), *found = bench_array(count, sizeof *found);
    abele_engine_read(engine, "outputs", read, count * abele_type_size(type));
    abele_type_convert(ABELE_FLOAT, found, type, read, count);
    abele_engine_destroy(engine);
    bench_check();
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(found[i] - l->arrays[OUTPUTS][i]) <= tolerance)) {
            fprintf(stderr, "output %zu is %g, but oneDNN's is %g\n", i, found[i], l->arrays[OUTPUTS][i]);
            exit(1);
        }
    bench_free(read);
    bench_free(found);
}

static void compare(dnnl_engine_t cpu, size_t steps, size_t batch, size_t size)
{
    char work[64];
    snprintf(work, sizeof work, "LSTM of %zu, batch %zu, %zu steps", size, batch, steps);
    if (!bench_wants(work))
        return;
    const size_t sequence = steps * batch * size, weights = GATES * size * size;
    layer l = {steps, batch, size, .counts = {sequence, weights, weights, GATES * size, sequence}};
    for (size_t a = 0; a < ARRAYS; a++) {
        l.arrays[a] = bench_random_floats(l.counts[a]);
        for (size_t i = 0; i < l.counts[a]; i++)
            l.arrays[a][i] = (l.arrays[a][i] - 1.5F) * (a == INPUT ? 2 : 2 / sqrtf((float)size));
    }
    prepare_peer(&l, cpu);
    abele_engine *floats = prepare_ours(&l, ABELE_FLOAT), *halves = prepare_ours(&l, ABELE_HALF);
    contender in_float = bench_abele(floats);
    bench_compare(work, in_float, (contender){"oneDNN", run_peer, &l}, 0.9);
    in_float.name = "half against float";
    bench_compare(work, bench_abele(halves), in_float, 0.85);
    expect_outputs(floats, &l, ABELE_FLOAT, 1e-4F);
    expect_outputs(halves, &l, ABELE_HALF, 1e-2F);

    for (size_t a = 0; a < ARRAYS; a++) {
        dnnl_memory_destroy(l.arguments[a].memory);
        bench_free(l.arrays[a]);
    }
    dnnl_primitive_destroy(l.primitive);
    dnnl_stream_destroy(l.stream);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    dnnl_engine_t cpu;
    require(dnnl_engine_create(&cpu, dnnl_cpu, 0));
    compare(cpu, 100, 1, 256);
    compare(cpu, 50, 16, 512);
    compare(cpu, 25, 64, 1024);
    dnnl_engine_destroy(cpu);
    return 0;
}
