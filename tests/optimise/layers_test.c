/* Random networks of convolutions and products give the same bits with the passes as without, on any number
 * of threads, while their weights are changed in every way. Their values are tested in
 * ops/convolution_test.c. */
#include "support/rig.h"
#include "support/small_graph.h"

#include "base/text.h"

#include <dlfcn.h>
#include <math.h>

enum { MOST_TENSORS = 32 };
enum { INFER, TRAIN, RECEIVE, PROGRAM_COUNT };

typedef struct network {
    abele_graph *graph;
    generator *random;
    abele_type type;
    abele_program *forward, *backward;
    size_t shown_count, written_count;
    const abele_tensor *shown[MOST_TENSORS], *written[MOST_TENSORS];
} network;

static size_t below(network *self, size_t limit)
{
    return random_below(self->random, limit);
}

static size_t bytes_of(const abele_tensor *tensor)
{
    return abele_tensor_count(tensor) * abele_type_size(abele_tensor_type(tensor));
}

/* Values with full precision, so that the order of a sum shows. Free them. */
static void *any_values(generator *random, const abele_tensor *tensor)
{
    const size_t count = abele_tensor_count(tensor);
    float *values = AB_NEW(float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = ((float)random_below(random, 20001) - 10000) / 70001;
    void *converted = ab_alloc(1, bytes_of(tensor));
    assert_ok(abele_type_convert(abele_tensor_type(tensor), converted, ABELE_FLOAT, values, count));
    free(values);
    return converted;
}

static const abele_tensor *parameter(network *self, size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(self->graph, "parameter", self->type, rank, shape);
    void *values = any_values(self->random, tensor);
    assert_ok(
        abele_graph_map_linearly(self->graph, tensor, NULL) &&
        abele_graph_set_initial(self->graph, tensor,
                                (abele_values){self->type, abele_tensor_count(tensor), values}) &&
        abele_graph_add_host_write(self->graph, ab_phrase_of("in %zu", self->written_count).text, tensor));
    free(values);
    return self->written[self->written_count++] = tensor;
}

static const abele_tensor *show(network *self, const abele_tensor *tensor)
{
    assert_ok(
        abele_graph_add_host_read(self->graph, ab_phrase_of("out %zu", self->shown_count).text, tensor));
    return self->shown[self->shown_count++] = tensor;
}

static const abele_tensor *like(network *self, const abele_tensor *tensor)
{
    return abele_graph_add_like(self->graph, "like", self->type, 1, &tensor);
}

/* What frameworks put between layers. `skipped` is added if it has the same shape. */
static const abele_tensor *finish(network *self, const abele_tensor *x, const abele_tensor *skipped)
{
    const size_t rank = abele_tensor_rank(x), *shape = abele_tensor_shape(x);
    for (size_t steps = below(self, 4); steps > 0; steps--) {
        const size_t kind = below(self, 7);
        if (kind == 0) {
            x = abele_op_duplicate(self->graph, "clone", x, ABELE_CLONE_DEFAULT, &self->forward);
        } else if (kind == 1) {
            const abele_tensor *turned = abele_tensor_move_dims(x, 1, &(size_t){1}, &(size_t){rank - 1});
            assert_ok(abele_program_add(
                &self->forward,
                abele_op_assign(turned, ABELE_APPLY(ADD, ABELE_TENSOR(turned),
                                                    ABELE_TENSOR(parameter(self, 1, shape + 1))))));
        } else if (kind == 2 && memcmp(shape, abele_tensor_shape(skipped), rank * sizeof *shape) == 0) {
            const abele_tensor *sum = below(self, 2) ? skipped : like(self, x);
            assert_ok(abele_program_add(
                &self->forward,
                abele_op_assign(sum, ABELE_APPLY(ADD, ABELE_TENSOR(x), ABELE_TENSOR(skipped)))));
            x = sum;
        } else if (kind == 6) { /* a result of another type is no place for the layer's own */
            const abele_type other = self->type == ABELE_HALF ? ABELE_FLOAT : ABELE_HALF;
            x = show(self,
                     abele_op_map(self->graph, "cast", ABELE_CAST(other, ABELE_TENSOR(x)), &self->forward));
            x = abele_op_map(self->graph, "cast", ABELE_CAST(self->type, ABELE_TENSOR(x)), &self->forward);
        } else if (kind == 3) {
            show(self, below(self, 2) ? x : abele_tensor_subsample(x, rank - 1, 2));
        } else {
            x = abele_op_map(self->graph, "activated", ABELE_APPLY(MAX, ABELE_TENSOR(x), ABELE_NUMBER(-0.03)),
                             &self->forward);
        }
    }
    return x;
}

static const abele_tensor *convolve(network *self, const abele_tensor *x)
{
    const size_t channels = abele_tensor_shape(x)[1], kind = below(self, 4), taps = kind == 1 ? 1 : 3;
    const size_t groups = kind == 0 ? channels : 1,
                 outs = kind == 0 ? 1 : (size_t[]){channels, channels, 40, 136}[below(self, 4)];
    const abele_tensor *weights = parameter(self, ABELE_DIMS(groups, outs, channels / groups, taps, taps));
    const abele_window window = {.input = {.pad_lower = (uint32_t)taps / 2, .pad_upper = (uint32_t)taps / 2},
                                 .output.step = 1 + !below(self, 4)},
                       windows[] = {window, window};
    const abele_tensor *y =
        abele_op_convolve(self->graph, "convolved", self->type, x, weights, 2, windows, &self->forward);
    const abele_tensor *gradient = below(self, 2) ? y : NULL;
    assert_ok(y);
    if (gradient)
        assert_ok(
            abele_program_add(&self->backward, abele_op_convolve_weight_update(weights, ABELE_NUMBER(-0.01),
                                                                               gradient, x, 2, windows)) &&
            abele_program_add(
                &self->backward,
                abele_op_convolve_input_gradient(show(self, like(self, x)), gradient, weights, 2, windows)));
    return finish(self, y, x);
}

/* Pools two branches that are side by side. */
static void pool_branches(network *self, const abele_tensor *x)
{
    const size_t *shape = abele_tensor_shape(x);
    const abele_tensor *weights = parameter(self, ABELE_DIMS(1, 16 + below(self, 30), shape[1], 1, 1));
    const abele_tensor *branches[] = {
        x, abele_op_convolve(self->graph, "branch", self->type, x, weights, 2,
                             (abele_window[2]){{.output.step = 1}, {.output.step = 1}}, &self->forward)};
    const abele_pool_window window = {3, 1 + (uint32_t)below(self, 2), 1, 1};
    const abele_pool how = {below(self, 2) ? ABELE_REDUCE_MAX : ABELE_REDUCE_MEAN, 2,
                            (abele_pool_window[]){window, window}, false};
    show(self,
         abele_op_pool(self->graph, "pooled", abele_tensor_concat(1, 2, branches), how, &self->forward));
}

/* Twice with the same weights, which may be changed in between. */
static const abele_tensor *multiply(network *self, const abele_tensor *x)
{
    const size_t channels = abele_tensor_shape(x)[1];
    x = abele_tensor_flatten_dims(abele_tensor_permute(x, ABELE_DIMS(0, 2, 3, 1)), 0, 3);
    const abele_tensor *weights = parameter(self, ABELE_DIMS(channels, channels));
    weights = below(self, 2) ? weights : abele_tensor_transpose(weights);
    const abele_tensor *y =
        finish(self, abele_op_matmul(self->graph, "product", self->type, x, weights, &self->forward), x);
    if (below(self, 3) == 0)
        assert_ok(abele_program_add(&self->forward,
                                    abele_op_assign(weights, ABELE_APPLY(NEGATE, ABELE_TENSOR(weights)))));
    assert_ok(abele_program_add(
        &self->forward,
        abele_program_repeat(1 + below(self, 2), abele_op_matmul_add(y, ABELE_NUMBER(0.5), x, weights))));
    return finish(self, y, x);
}

static abele_executable *compile_network(network *self)
{
    const abele_tensor *x = parameter(
        self, ABELE_DIMS(1 + below(self, 3), 24 + below(self, 20), 14 + below(self, 8), 14 + below(self, 8)));
    for (size_t layers = 1 + below(self, 3); layers > 0; layers--)
        x = convolve(self, x);
    show(self, below(self, 2) ? multiply(self, x) : x);
    if (below(self, 2))
        pool_branches(self, x);
    const abele_tensor *received = self->written[1];
    const abele_stream *stream = abele_graph_add_stream(self->graph, "stream", ABELE_STREAM_IN, self->type,
                                                        abele_tensor_count(received));
    abele_program *programs[PROGRAM_COUNT] = {
        [INFER] = abele_program_retain(self->forward),
        [TRAIN] = abele_program_sequence(ABELE_PROGRAMS(self->forward, self->backward)),
        [RECEIVE] = abele_program_receive(stream, received)};
    return abele_compile(self->graph, PROGRAM_COUNT, programs, NULL);
}

/* Every result after each of a fixed series of runs and writes, one after another. */
static char *results_of(const network *self, abele_executable *executable, const char *threads,
                        const char *skipped, size_t *bytes)
{
    const abele_option options[] = {
        {"abele.threads", threads}, {"abele.skipPasses", skipped}, {"abele.specialise", "false"}};
    abele_engine *engine =
        abele_engine_create(abele_executable_retain(executable),
                            &(abele_settings){sizeof(abele_settings), 3, options, NULL, NULL});
    generator random = {self->written_count};
    char *results = NULL, *sent = any_values(&random, self->written[1]);
    assert_ok(engine && abele_engine_connect_buffer(engine, "stream", sent, bytes_of(self->written[1])));
    *bytes = 0;
    for (size_t round = 0; round < 4; round++) {
        const size_t chosen = 1 + random_below(&random, self->written_count - 1);
        void *values = any_values(&random, self->written[chosen]);
        assert_ok(round == 1 ? abele_engine_write(engine, ab_phrase_of("in %zu", chosen).text, values,
                                                  bytes_of(self->written[chosen]))
                             : round == 0 || abele_engine_run(engine, round == 2 ? TRAIN : RECEIVE));
        free(values);
        assert_ok(abele_engine_run(engine, INFER));
        for (size_t s = 0; s < self->shown_count; *bytes += bytes_of(self->shown[s++])) {
            results = ab_resize(results, *bytes + bytes_of(self->shown[s]), 1);
            assert_ok(abele_engine_read(engine, ab_phrase_of("out %zu", s).text, results + *bytes,
                                        bytes_of(self->shown[s])));
        }
    }
    abele_engine_destroy(engine);
    free(sent);
    return results;
}

static void passes_and_threads_change_no_bit(void **state)
{
    static const char *const ways[][2] = {{"1", ""}, {"2", "order"}, {"7", ""}, {"7", "all"}};
    for (size_t seed = 0; seed < seed_count(20); seed++) {
        network self = {small_graph(4), &(generator){seed}, seed % 3 ? ABELE_FLOAT : ABELE_HALF,
                        abele_program_sequence(0, NULL), .backward = abele_program_sequence(0, NULL)};
        abele_executable *executable = compile_network(&self);
        assert_ok(executable);
        size_t bytes;
        char *expected = results_of(&self, executable, "1", "all", &bytes);
        for (size_t way = 0; way < AB_COUNT_OF(ways); way++) {
            char *found = results_of(&self, executable, ways[way][0], ways[way][1], &bytes);
            if (memcmp(found, expected, bytes) != 0)
                fail_msg("seed %zu differs on %s threads, skipping '%s'", seed, ways[way][0], ways[way][1]);
            free(found);
        }
        free(expected);
        abele_executable_release(executable);
        abele_graph_release(self.graph);
    }
}

/* Of the optimiser's listing after a pass. Free it. */
static char *listing_after(abele_executable *executable, const char *pass)
{
    const abele_option options[] = {{"abele.printAfter", pass}, {"abele.specialise", "false"}};
    rig_capture_stderr();
    abele_engine_destroy(
        abele_engine_create(abele_executable_retain(executable),
                            &(abele_settings){sizeof(abele_settings), 2, options, NULL, NULL}));
    return ab_strdup(rig_captured_stderr());
}

static void the_networks_reach_each_form_of_layer(void **state)
{
    const char *missing[] = {"abele.layer", "abele.pack", "kept", "cells", "holding"};
    for (size_t seed = 0; seed < 20; seed++) {
        network self = {small_graph(4), &(generator){seed}, seed % 3 ? ABELE_FLOAT : ABELE_HALF,
                        abele_program_sequence(0, NULL), .backward = abele_program_sequence(0, NULL)};
        abele_executable *executable = compile_network(&self);
        char *listing = listing_after(executable, "tail");
        for (size_t w = 0; w < AB_COUNT_OF(missing); w++)
            missing[w] = missing[w] && strstr(listing, missing[w]) ? NULL : missing[w];
        free(listing);
        abele_executable_release(executable);
        abele_graph_release(self.graph);
    }
    for (size_t w = 0; w < AB_COUNT_OF(missing); w++)
        if (missing[w])
            fail_msg("no network's listing has '%s'", missing[w]);
}

/* The weights of the two replicas start as 1 and 2, and each step changes them. */
static void every_kind_of_write_is_seen(void **state)
{
    enum { SIDE = 64, REPLICAS = 2 };
    abele_graph_release(small_graph(1)); /* for its vertex type */
    abele_graph *graph = rig_graph(REPLICAS);
    const abele_tensor *flat = rig_vector(graph, "weights", ABELE_FLOAT, (size_t)SIDE * SIDE),
                       *weights = abele_tensor_reshape(flat, ABELE_DIMS(SIDE, SIDE)),
                       *ones = abele_graph_add_like(graph, "ones", ABELE_FLOAT, 1, &weights),
                       *product = abele_graph_add_like(graph, "product", ABELE_FLOAT, 1, &weights),
                       *bits = rig_vector(graph, "bits", ABELE_INT32, 1),
                       *corner = abele_tensor_slice(flat, 0, 0, 1),
                       *no_rows = abele_tensor_slice(bits, 0, 0, 0);
    assert_ok(
        abele_graph_set_initial(graph, ones, ABELE_SCALAR(1)) &&
        abele_graph_set_initial(graph, bits, ABELE_SCALAR(0x42c80000 - 1)) && /* the float before 100 */
        abele_graph_add_host_read(graph, "first", abele_tensor_index(abele_tensor_flatten(product), 0)));
    const abele_remote_buffer *remote =
        abele_graph_add_remote_buffer(graph, "remote", ABELE_FLOAT, (size_t)SIDE * SIDE, 1);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "set");
    add_one(graph, set, bits, abele_tensor_reinterpret(corner, ABELE_INT32), 0);
    abele_program *multiply = abele_op_matmul_into(product, ones, weights), *test = RIG_NOTHING;
    const abele_tensor *is_small = abele_op_map(
        graph, NULL, ABELE_APPLY(LESS, ABELE_TENSOR(abele_tensor_index(flat, 1)), ABELE_NUMBER(2)), &test);
    abele_program *doubling = abele_op_assign(flat, ABELE_APPLY(ADD, ABELE_TENSOR(flat), ABELE_TENSOR(flat)));
    const struct {
        abele_program *step;
        float firsts[REPLICAS];
    } changes[] = {
        {abele_program_store_rows(flat, remote, no_rows), {SIDE, 2 * SIDE}},
        {abele_program_collective((abele_collective){ABELE_ALL_REDUCE, ABELE_REDUCE_ADD, 0, 0}, flat, flat),
         {3 * SIDE, 3 * SIDE}},
        {abele_program_load_rows(remote, no_rows, flat), {SIDE, 2 * SIDE}},
        {RIG_SEQUENCE(test, abele_program_if(is_small, abele_program_retain(doubling), RIG_NOTHING)),
         {2 * SIDE, 2 * SIDE}},
        {abele_program_repeat(2, RIG_SEQUENCE(abele_program_retain(multiply),
                                              abele_program_store_rows(flat, remote, no_rows), doubling)),
         {8 * SIDE, 8 * SIDE}},
        {abele_program_execute(set), {8 * (SIDE - 1) + 100, 8 * (SIDE - 1) + 100}}};
    abele_program *programs[AB_COUNT_OF(changes) + 1] = {multiply};
    for (size_t c = 0; c < AB_COUNT_OF(changes); c++)
        programs[c + 1] = changes[c].step;
    abele_executable *executable = abele_compile(graph, AB_COUNT_OF(programs), programs, NULL);
    assert_ok(executable);
    char *listing = listing_after(executable, "share");
    assert_non_null(strstr(listing, "kept"));
    free(listing);

    abele_engine *engine = abele_engine_create(executable, NULL);
    static float values[REPLICAS * SIDE * SIDE];
    for (size_t i = 0; i < AB_COUNT_OF(values); i++)
        values[i] = i < AB_COUNT_OF(values) / 2 ? 1 : 2;
    assert_ok(abele_engine_run(engine, 0) && abele_engine_write(engine, "weights", values, sizeof values));
    for (size_t c = 0; c < AB_COUNT_OF(changes); c++) {
        float firsts[REPLICAS] = {0};
        assert_ok(abele_engine_run(engine, c + 1) && abele_engine_run(engine, 0) &&
                  abele_engine_read(engine, "first", firsts, sizeof firsts));
        if (firsts[0] != changes[c].firsts[0] || firsts[1] != changes[c].firsts[1])
            fail_msg("after change %zu, the products are %g and %g", c, (double)firsts[0], (double)firsts[1]);
    }
    abele_engine_destroy(engine);
    abele_graph_release(graph);
}

static void fixed_weights_last_through_runs_and_resets(void **state)
{
    enum { SIDE = 128 };
    abele_graph *graph = small_graph(4);
    const abele_tensor *ones = abele_graph_add_variable(graph, "ones", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE)),
                       *twos = abele_graph_add_variable(graph, "twos", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE));
    assert_ok(abele_graph_map(graph, ones, 0) && abele_graph_set_initial(graph, ones, ABELE_SCALAR(1)) &&
              abele_graph_map(graph, twos, 1) && abele_graph_set_initial(graph, twos, ABELE_SCALAR(2)));
    /* Only packing reads the twos, but differently in the first two programs. The ones are also an input. */
    const abele_tensor *weights[] = {twos, abele_tensor_transpose(twos), ones},
                       *product = abele_graph_add_like(graph, "product", ABELE_FLOAT, 1, &ones);
    abele_program *programs[3];
    for (size_t p = 0; p < 3; p++)
        programs[p] = abele_op_matmul_into(product, ones, weights[p]);
    assert_ok(abele_graph_add_host_read(graph, "row", abele_tensor_index(product, SIDE / 2)));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 3, programs, NULL), NULL);
    for (size_t run = 0; run < 12; run++) {
        float row[SIDE] = {0};
        assert_ok((run != 6 || abele_engine_reset(engine)) && abele_engine_run(engine, run % 3) &&
                  abele_engine_read(engine, "row", row, sizeof row));
        assert_true(row[SIDE / 2] == (run % 3 == 2 ? SIDE : 2 * SIDE));
    }
    abele_engine_destroy(engine);
    abele_graph_release(graph);
}

static size_t threads_in_process(void)
{
    size_t threads = 0;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        threads = strncmp(line, "Threads:", 8) == 0 ? strtoul(line + 8, NULL, 10) : threads;
    fclose(status);
    return threads;
}

static void the_library_starts_no_threads_and_leaves_openmp_alone(void **state)
{
    assert_null(dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD));
    setenv("OMP_NUM_THREADS", "5", 1);
    const size_t threads = threads_in_process();
    network self = {small_graph(4), &(generator){1}, ABELE_FLOAT, abele_program_sequence(0, NULL),
                    .backward = abele_program_sequence(0, NULL)};
    abele_executable *executable = compile_network(&self);
    free(results_of(&self, executable, "1", "", &(size_t){0}));
    abele_executable_release(executable);
    abele_graph_release(self.graph);
    assert_int_equal(threads_in_process(), threads);
    int (*setting)(void);
    *(void **)&setting = dlsym(dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD), "omp_get_max_threads");
    assert_int_equal(setting(), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_starts_no_threads_and_leaves_openmp_alone),
        cmocka_unit_test(the_networks_reach_each_form_of_layer),
        cmocka_unit_test(every_kind_of_write_is_seen),
        cmocka_unit_test(fixed_weights_last_through_runs_and_resets),
        cmocka_unit_test(passes_and_threads_change_no_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
