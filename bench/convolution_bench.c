/* The layers of ResNet-18 and MobileNetV2, their gradients, and the products of a transformer. The peer is
 * oneDNN on OpenMP's threads, with every operand already in the layout that it likes best. Abele's operands
 * are ordinary row-major variables. Give a word such as "alone" to see the layers of each row one by one. */
#include "harness.h"

#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILES = 1472, MOST_LAYERS = 8 };
enum { RESULT, FIRST, SECOND, OPERANDS };

typedef enum pass { FORWARD, TO_INPUT, TO_WEIGHTS, PRODUCT, TRANSPOSED_PRODUCT } pass;

/* For a product these are its groups, depth, columns and rows. */
typedef struct layer {
    size_t groups, ins, outs, side, taps, stride;
} layer;

static const layer resnet[] = {{1, 64, 64, 56, 3, 1},  {1, 128, 128, 28, 3, 1}, {1, 256, 256, 14, 3, 1},
                               {1, 512, 512, 7, 3, 1}, {1, 128, 256, 28, 3, 2}, {0}},
                   depthwise[] = {{32, 1, 1, 112, 3, 1}, {144, 1, 1, 56, 3, 1}, {192, 1, 1, 28, 3, 2},
                                  {384, 1, 1, 14, 3, 1}, {960, 1, 1, 7, 3, 1},  {0}},
                   pointwise[] = {{1, 24, 144, 56, 1, 1},
                                  {1, 64, 256, 56, 1, 1},
                                  {1, 192, 32, 28, 1, 1},
                                  {1, 96, 576, 14, 1, 1},
                                  {1, 1024, 256, 14, 1, 1},
                                  {1, 960, 160, 7, 1, 1},
                                  {0}},
                   scores[] = {{12, 64, 128, 128, 0, 0}, {48, 64, 384, 384, 0, 0}, {0}},
                   contexts[] = {{12, 128, 64, 128, 0, 0}, {48, 384, 64, 384, 0, 0}, {0}},
                   dense[] = {
                       {1, 768, 768, 128, 0, 0}, {1, 768, 3072, 128, 0, 0}, {1, 3072, 768, 128, 0, 0}, {0}};

static const struct row {
    const char *name;
    const layer *layers;
    pass pass;
    bool has_relu, is_also_in_half;
    size_t batch;
    double target;
} rows[] = {{"3 x 3 with ReLU", resnet, FORWARD, true, true, 1, 0.95},
            {"depthwise", depthwise, FORWARD, false, true, 1, 0.95},
            {"1 x 1", pointwise, FORWARD, false, true, 1, 0.95},
            {"3 x 3 input gradient", resnet, TO_INPUT, false, true, 16, 0.9},
            {"depthwise input gradient", depthwise, TO_INPUT, false, false, 16, 0.9},
            {"1 x 1 input gradient", pointwise, TO_INPUT, false, false, 16, 0.9},
            {"3 x 3 weight gradient", resnet, TO_WEIGHTS, false, true, 16, 0.9},
            {"depthwise weight gradient", depthwise, TO_WEIGHTS, false, false, 16, 0.9},
            {"1 x 1 weight gradient", pointwise, TO_WEIGHTS, false, false, 16, 0.9},
            {"attention scores", scores, TRANSPOSED_PRODUCT, false, true, 1, 0.9},
            {"attention contexts", contexts, PRODUCT, false, false, 1, 0.9},
            {"dense with ReLU", dense, PRODUCT, true, true, 1, 0.9}};

/* One layer's operands, as the result, and the two that are read. */
typedef struct problem {
    const struct row *row;
    layer sizes;
    struct shape {
        size_t rank, extents[5], count;
    } shapes[OPERANDS];
    float *values[OPERANDS];
} problem;

static struct shape shape_of(size_t rank, const size_t *extents)
{
    struct shape made = {.rank = rank, .count = 1};
    for (size_t d = 0; d < rank; d++)
        made.count *= made.extents[d] = extents[d];
    return made;
}

static problem problem_of(const struct row *row, layer l)
{
    problem p = {row, l, {{0}}, {0}};
    if (row->pass >= PRODUCT) {
        p.shapes[RESULT] = shape_of(ABELE_DIMS(l.groups, l.side, l.outs));
        p.shapes[FIRST] = shape_of(ABELE_DIMS(l.groups, l.side, l.ins));
        p.shapes[SECOND] = row->pass == PRODUCT ? shape_of(ABELE_DIMS(l.groups, l.ins, l.outs))
                                                : shape_of(ABELE_DIMS(l.groups, l.outs, l.ins));
    } else {
        const struct shape input = shape_of(ABELE_DIMS(row->batch, l.groups * l.ins, l.side, l.side)),
                           output = shape_of(ABELE_DIMS(row->batch, l.groups * l.outs, l.side / l.stride,
                                                        l.side / l.stride)),
                           weights = shape_of(ABELE_DIMS(l.groups, l.outs, l.ins, l.taps, l.taps));
        p.shapes[RESULT] = row->pass == FORWARD ? output : row->pass == TO_INPUT ? input : weights;
        p.shapes[FIRST] = row->pass == FORWARD ? input : output;
        p.shapes[SECOND] = row->pass == TO_WEIGHTS ? input : weights;
    }
    /* -1, 0 and 1, so that sums are exact in any order. */
    for (size_t o = 0; o < OPERANDS; o++) {
        p.values[o] = bench_random_floats(p.shapes[o].count + o);
        for (size_t i = 0; i < p.shapes[o].count; i++)
            p.values[o][i] = (float)((int)(p.values[o][i] * 3) - 4);
    }
    return p;
}

/* ---- Abele ---- */

static abele_program *step_of(const problem *p, const abele_tensor *const *t)
{
    const uint32_t pad = (uint32_t)p->sizes.taps / 2;
    const abele_window window = {.input = {.pad_lower = pad, .pad_upper = pad},
                                 .output.step = (uint32_t)p->sizes.stride},
                       windows[] = {window, window};
    switch (p->row->pass) {
    case FORWARD:
        return abele_op_convolve_into(t[RESULT], t[FIRST], t[SECOND], 2, windows);
    case TO_INPUT:
        return abele_op_convolve_input_gradient(t[RESULT], t[FIRST], t[SECOND], 2, windows);
    case TO_WEIGHTS:
        return abele_op_convolve_weight_gradient(t[RESULT], t[FIRST], t[SECOND], 2, windows);
    case PRODUCT:
        return abele_op_matmul_into(t[RESULT], t[FIRST], t[SECOND]);
    default:
        return abele_op_matmul_into(t[RESULT], t[FIRST],
                                    abele_tensor_permute(t[SECOND], ABELE_DIMS(0, 2, 1)));
    }
}

static abele_engine *engine_for(const problem *problems, size_t count, abele_type type)
{
    abele_graph *graph = bench_graph(1, TILES, NULL);
    abele_program *steps = abele_program_sequence(0, NULL);
    for (const problem *p = problems; p < problems + count; p++) {
        const abele_tensor *tensors[OPERANDS];
        for (size_t o = 0; o < OPERANDS; o++) {
            tensors[o] =
                abele_graph_add_variable(graph, "operand", type, p->shapes[o].rank, p->shapes[o].extents);
            abele_graph_map(graph, tensors[o], (size_t)(p - problems) * OPERANDS + o);
            if (o != RESULT)
                abele_graph_set_initial(graph, tensors[o],
                                        (abele_values){ABELE_FLOAT, p->shapes[o].count, p->values[o]});
        }
        abele_program_add(&steps, step_of(p, tensors));
        if (p->row->has_relu)
            abele_program_add(
                &steps, abele_op_assign(tensors[RESULT], ABELE_APPLY(RELU, ABELE_TENSOR(tensors[RESULT]))));
        abele_graph_add_host_read(graph, (char[]){(char)('a' + (p - problems)), 0}, tensors[RESULT]);
    }
    return bench_engine(graph, steps);
}

/* ---- oneDNN ---- */

static dnnl_engine_t cpu;
static dnnl_stream_t stream;

static void check(dnnl_status_t status)
{
    if (status != dnnl_success) {
        fprintf(stderr, "oneDNN failed with status %d\n", (int)status);
        exit(1);
    }
}

static dnnl_memory_desc_t describe(const problem *p, size_t operand, bool is_plain)
{
    const struct shape *shape = &p->shapes[operand];
    const size_t skipped = shape->rank == 5 && shape->extents[0] == 1, rank = shape->rank - skipped;
    const bool is_transposed = p->row->pass == TRANSPOSED_PRODUCT && operand == SECOND;
    dnnl_dims_t dims;
    for (size_t d = 0; d < rank; d++)
        dims[d] = (dnnl_dim_t)shape->extents[is_transposed && d ? 3 - d : d + skipped];
    is_plain |= rank == 3 &&
                (operand != SECOND || shape->extents[0] > 1); /* attention's operands are new each time */
    dnnl_memory_desc_t memory;
    check(dnnl_memory_desc_init_by_tag(&memory, (int)rank, dims, dnnl_f32,
                                       !is_plain       ? dnnl_format_tag_any
                                       : is_transposed ? dnnl_acb
                                       : rank == 3     ? dnnl_abc
                                       : rank == 4     ? dnnl_abcd
                                                       : dnnl_abcde));
    return memory;
}

static dnnl_primitive_desc_t choose(const problem *p)
{
    const dnnl_memory_desc_t m[] = {describe(p, RESULT, false), describe(p, FIRST, false),
                                    describe(p, SECOND, false)};
    const dnnl_dim_t stride = (dnnl_dim_t)p->sizes.stride, pad = (dnnl_dim_t)p->sizes.taps / 2;
    const dnnl_dims_t strides = {stride, stride}, pads = {pad, pad};
    dnnl_convolution_desc_t convolution;
    dnnl_matmul_desc_t product;
    const dnnl_alg_kind_t direct = dnnl_convolution_direct;
    if (p->row->pass == FORWARD)
        check(dnnl_convolution_forward_desc_init(&convolution, dnnl_forward_inference, direct, &m[FIRST],
                                                 &m[SECOND], NULL, &m[RESULT], strides, pads, pads));
    else if (p->row->pass == TO_INPUT)
        check(dnnl_convolution_backward_data_desc_init(&convolution, direct, &m[RESULT], &m[SECOND],
                                                       &m[FIRST], strides, pads, pads));
    else if (p->row->pass == TO_WEIGHTS)
        check(dnnl_convolution_backward_weights_desc_init(&convolution, direct, &m[SECOND], &m[RESULT], NULL,
                                                          &m[FIRST], strides, pads, pads));
    else
        check(dnnl_matmul_desc_init(&product, &m[FIRST], &m[SECOND], NULL, &m[RESULT]));

    dnnl_primitive_attr_t attributes;
    dnnl_post_ops_t after;
    dnnl_primitive_desc_t chosen;
    check(dnnl_primitive_attr_create(&attributes));
    check(dnnl_post_ops_create(&after));
    if (p->row->has_relu)
        check(dnnl_post_ops_append_eltwise(after, 1, dnnl_eltwise_relu, 0, 0));
    check(dnnl_primitive_attr_set_post_ops(attributes, after));
    check(dnnl_primitive_desc_create(&chosen, p->row->pass >= PRODUCT ? (void *)&product : &convolution,
                                     attributes, cpu, NULL));
    dnnl_post_ops_destroy(after);
    dnnl_primitive_attr_destroy(attributes);
    return chosen;
}

/* Between the problem's own values and the peer's memory. */
static void reorder(const problem *p, size_t operand, dnnl_memory_t memory, bool is_result)
{
    const dnnl_memory_desc_t plain = describe(p, operand, true), *best;
    dnnl_memory_t values;
    dnnl_primitive_desc_t chosen;
    dnnl_primitive_t primitive;
    check(dnnl_memory_get_memory_desc(memory, &best));
    check(dnnl_memory_create(&values, &plain, cpu, p->values[operand]));
    check(dnnl_reorder_primitive_desc_create(&chosen, is_result ? best : &plain, cpu,
                                             is_result ? &plain : best, cpu, NULL));
    check(dnnl_primitive_create(&primitive, chosen));
    check(dnnl_primitive_execute(primitive, stream, 2,
                                 (dnnl_exec_arg_t[]){{is_result ? DNNL_ARG_TO : DNNL_ARG_FROM, values},
                                                     {is_result ? DNNL_ARG_FROM : DNNL_ARG_TO, memory}}));
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(chosen);
    dnnl_memory_destroy(values);
}

typedef struct peer_layer {
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[OPERANDS];
    void *arrays[OPERANDS];
} peer_layer;

static peer_layer peer_for(const problem *p)
{
    static const int numbers[][OPERANDS] = {
        [FORWARD] = {DNNL_ARG_DST, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS},
        [TO_INPUT] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS},
        [TO_WEIGHTS] = {DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST, DNNL_ARG_SRC}};
    dnnl_primitive_desc_t chosen = choose(p);
    peer_layer made;
    check(dnnl_primitive_create(&made.primitive, chosen));
    for (size_t o = 0; o < OPERANDS; o++) {
        made.arguments[o].arg = numbers[p->row->pass >= PRODUCT ? FORWARD : p->row->pass][o];
        const dnnl_memory_desc_t *best =
            dnnl_primitive_desc_query_md(chosen, dnnl_query_exec_arg_md, made.arguments[o].arg);
        made.arrays[o] = bench_array(dnnl_memory_desc_get_size(best), 1);
        check(dnnl_memory_create(&made.arguments[o].memory, best, cpu, made.arrays[o]));
        if (o != RESULT)
            reorder(p, o, made.arguments[o].memory, false);
    }
    dnnl_primitive_desc_destroy(chosen);
    return made;
}

/* ---- Turns ---- */

typedef struct side {
    size_t repeats, count;
    abele_engine *engine; /* or else the peer's */
    peer_layer layers[MOST_LAYERS];
} side;

static void run_side(void *context)
{
    const side *self = context;
    for (size_t r = 0; r < self->repeats; r++) {
        if (self->engine)
            abele_engine_run(self->engine, 0);
        for (size_t l = 0; l < self->count; l++)
            check(dnnl_primitive_execute(self->layers[l].primitive, stream, OPERANDS,
                                         self->layers[l].arguments));
    }
}

/* Runs it until any code that is compiled on a spare thread is there, and returns the seconds of one run. */
static double warm_up(abele_engine *engine)
{
    double last = 0;
    for (const double start = bench_seconds(); bench_seconds() < start + 0.15;) {
        last = -bench_seconds();
        abele_engine_run(engine, 0);
        last += bench_seconds();
    }
    return last;
}

static void finish(const problem *p, peer_layer *peer, abele_engine *engine, char name)
{
    const size_t count = p->shapes[RESULT].count;
    float *found = bench_array(count, sizeof *found);
    reorder(p, RESULT, peer->arguments[RESULT].memory, true);
    abele_engine_read(engine, (char[]){name, 0}, found, count * sizeof *found);
    bench_check();
    for (size_t i = 0; i < count; i++)
        if (found[i] != p->values[RESULT][i]) {
            fprintf(stderr, "%s: element %zu differs from the peer's\n", p->row->name, i);
            exit(1);
        }
    bench_free(found);
    dnnl_primitive_destroy(peer->primitive);
    for (size_t o = 0; o < OPERANDS; o++) {
        dnnl_memory_destroy(peer->arguments[o].memory);
        bench_free(peer->arrays[o]);
        bench_free(p->values[o]);
    }
}

static void compare(const struct row *row, const layer *layers, size_t count, const char *which)
{
    char work[96], half_work[128];
    snprintf(work, sizeof work, "%s, batch %zu%s", row->name, row->batch, which);
    snprintf(half_work, sizeof half_work, "half: %s", work);
    const bool wants_half = row->is_also_in_half && !*which && bench_wants(half_work);
    if (!bench_wants(work) && !wants_half)
        return;
    problem problems[MOST_LAYERS];
    side peer = {.count = count};
    for (size_t l = 0; l < count; l++) {
        problems[l] = problem_of(row, layers[l]);
        peer.layers[l] = peer_for(&problems[l]);
    }
    side ours = {.engine = engine_for(problems, count, ABELE_FLOAT)};
    ours.repeats = peer.repeats = 1 + (size_t)(0.012 / warm_up(ours.engine));
    bench_compare(work, (contender){"Abele", run_side, &ours}, (contender){"oneDNN", run_side, &peer},
                  *which ? 0 : row->target);
    if (wants_half) {
        side halves = {ours.repeats, .engine = engine_for(problems, count, ABELE_HALF)};
        warm_up(halves.engine);
        bench_compare(half_work, (contender){"Abele", run_side, &halves},
                      (contender){"float", run_side, &ours}, 0.85);
        abele_engine_destroy(halves.engine);
    }
    for (size_t l = 0; l < count; l++)
        finish(&problems[l], &peer.layers[l], ours.engine, (char)('a' + l));
    abele_engine_destroy(ours.engine);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    check(dnnl_engine_create(&cpu, dnnl_cpu, 0));
    check(dnnl_stream_create(&stream, cpu, dnnl_stream_default_flags));
    const bool wants_layers = argc > 1 && strstr(argv[1], "alone");
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        size_t count = 0;
        for (const layer *l = row->layers; l->groups; l++, count++) {
            char which[48];
            snprintf(which, sizeof which, " alone: %zu x %zu to %zu at %zu", l->groups, l->ins, l->outs,
                     l->side);
            if (wants_layers)
                compare(row, l, 1, which);
        }
        compare(row, row->layers, count, "");
    }
    return 0;
}
