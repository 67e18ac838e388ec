#include "support/every_step.h"

#include "support/rig.h"

typedef struct {
    ABELE_INPUT_ROWS(int32_t) rows;
    ABELE_STATE_VECTOR(int32_t) weights;
    ABELE_INOUT_SCALAR(int32_t) total;
} Weigh;

ABELE_VERTEX(Weigh)
{
    for (unsigned y = 0; y < self->rows.size && y < self->weights.size; y++)
        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->rows, y); x++)
            *self->total.data =
                (int32_t)((int64_t)ABELE_ROW(self->rows, y)[x] * self->weights.data[y] + *self->total.data);
    return true;
}

static bool plan_fill(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count != 1 || call->operands[0].type != ABELE_INT32 ||
        call->parameter_bytes != sizeof(int32_t)) {
        abele_error_raise(ABELE_ERROR_ARGUMENT, "fill takes one tensor and one integer");
        return false;
    }
    plan->chunks[0] = 1;
    return true;
}

static bool run_fill(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    if (call->operands[0].count > 0)
        *(int32_t *)call->operands[0].data = *(const int32_t *)call->parameters;
    return true;
}

void every_step_register(void)
{
    assert_ok(ABELE_REGISTER(Weigh, ABELE_FIELD(Weigh, rows), ABELE_FIELD(Weigh, weights),
                             ABELE_FIELD(Weigh, total)));
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "fill", 1, .plan = plan_fill, .run = run_fill}));
    abele_graph_release(rig_graph(1)); /* for the vertex type of rig_affine */
}

static abele_program *weigh(abele_graph *graph, const abele_tensor *x, const abele_tensor *total)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "weigh");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Weigh");
    assert_ok(abele_graph_map_vertex(graph, vertex, 1) && abele_vertex_connect(vertex, "total", total) &&
              abele_vertex_connect_row(vertex, "rows", 0, abele_tensor_slice(x, 0, 0, 1)) &&
              abele_vertex_connect_row(vertex, "rows", 1, abele_tensor_subsample(x, 0, 2)) &&
              abele_vertex_set(vertex, "weights", (abele_values){ABELE_INT32, 2, (int32_t[]){3, 5}}) &&
              abele_vertex_set_estimate(vertex, (abele_estimate){7, 8}));
    return abele_program_execute(set);
}

abele_executable *every_step_compile(void)
{
    every_step_register();
    abele_graph *graph = rig_graph(2);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 6),
                       *n = rig_vector(graph, "n", ABELE_INT32, 1);
    const abele_tensor *stamp = rig_vector(graph, "stamp", ABELE_UINT32, 2),
                       *replica = abele_graph_add_replica_index(graph, "replica");
    const abele_tensor *matrix = abele_tensor_reshape(x, ABELE_DIMS(2, 3)),
                       *tail = abele_tensor_slice(x, 0, 4, 6);
    assert_ok(
        abele_graph_map(graph, replica, 2) && abele_graph_map(graph, tail, 3) &&
        abele_graph_random_state(graph) &&
        abele_graph_set_initial(graph, x, (abele_values){ABELE_INT32, 6, (int32_t[]){1, 2, 3, 4, 5, 6}}));
    const abele_remote_buffer *buffer = abele_graph_add_remote_buffer(graph, "buffer", ABELE_INT32, 2, 3);
    const abele_host_argument argument = {ABELE_INT32, 1};
    const abele_host_function *function =
        abele_graph_add_host_function(graph, "negate", 1, &argument, 1, &argument);

    abele_program *choice = abele_program_switch(replica, rig_affine(n, 1, 10));
    assert_ok(abele_program_add_case(&choice, 1, rig_affine(n, 1, 20)));
    abele_program *steps = RIG_SEQUENCE(
        abele_program_receive(abele_graph_add_stream(graph, "in", ABELE_STREAM_BROADCAST, ABELE_INT32, 1), n),
        abele_program_copy(abele_tensor_transpose(matrix), x), abele_program_sync(true),
        abele_program_count_cycles(abele_program_repeat(2, weigh(graph, x, abele_tensor_index(x, 5))), stamp),
        abele_program_cycle_stamp(stamp), abele_program_write_undef(stamp),
        abele_program_if(replica, rig_affine(x, 2, 1), rig_affine(tail, 3, 0)), choice,
        abele_program_store_rows(tail, buffer, replica),
        abele_program_kernel("fill", 1, &(abele_operand){tail, ABELE_OPERAND_UPDATE}, &(int32_t){77},
                             sizeof(int32_t)),
        abele_program_load_rows(buffer, replica, abele_tensor_slice(x, 0, 1, 3)),
        abele_program_call_host(function, ABELE_TENSORS(n), ABELE_TENSORS(n)),
        abele_program_collective((abele_collective){.reduction = ABELE_REDUCE_MIN}, n,
                                 abele_tensor_slice(x, 0, 0, 1)),
        abele_program_print("matrix", matrix, NULL),
        abele_program_send(x, abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32, 6)));
    abele_program *countdown = RIG_SEQUENCE(abele_program_while(RIG_NOTHING, n, true, rig_affine(n, 1, 1)),
                                            abele_program_abort("done", ABELE_TENSORS(n)));
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.threads", "1"}};
    abele_executable *executable =
        abele_compile(graph, ABELE_PROGRAMS(abele_program_named(steps, "steps"), countdown), &settings);
    abele_graph_release(graph);
    assert_ok(executable);
    return executable;
}

static bool negate(void *context, size_t input_count, const void *const *inputs, size_t output_count,
                   void *const *outputs)
{
    *(int32_t *)outputs[0] = (int32_t) - (int64_t) * (const int32_t *)inputs[0];
    return true;
}

bool every_step_run(abele_engine *engine, int32_t out[12])
{
    static int32_t in = 4;
    const abele_host_callback callback = {.call = negate};
    return abele_engine_connect_buffer(engine, "in", &in, sizeof in) &&
           abele_engine_connect_buffer(engine, "out", out, 48) &&
           abele_engine_connect_function(engine, "negate", 0, callback) &&
           abele_engine_connect_function(engine, "negate", 1, callback) && abele_engine_run(engine, 0);
}
