/* For comparing an operator with plain loops: random views in, and doubles out. */
#ifndef TESTS_OPS_SCRAMBLED_H
#define TESTS_OPS_SCRAMBLED_H

#include "ops/fixture.h"

#include <math.h>

static inline size_t product(size_t rank, const size_t *shape)
{
    size_t count = 1;
    for (size_t dim = 0; dim < rank; dim++)
        count *= shape[dim];
    return count;
}

/* `count` whole numbers in [least, least + range). Free them. */
static inline double *random_numbers(generator *random, size_t count, double least, size_t range)
{
    double *numbers = calloc(count + 1, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = least + (double)random_below(random, range);
    return numbers;
}

static inline void shuffle(generator *random, size_t count, size_t *order)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = random_below(random, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

/* A view that starts with `values`, and may be permuted, reversed, subsampled or made of two variables. */
static inline const abele_tensor *add_scrambled(abele_graph *graph, generator *random, abele_type type,
                                                size_t rank, const size_t *shape, const double *values)
{
    size_t order[ABELE_MAX_RANK], stored[ABELE_MAX_RANK];
    shuffle(random, rank, order);
    const size_t twist = rank ? random_below(random, 5) : 0, dim = rank ? random_below(random, rank) : 0;
    for (size_t d = 0; d < rank; d++) {
        order[d] = twist < 2 ? d : order[d];
        stored[order[d]] = shape[d] * (d == dim && twist == 3 ? 2 : 1);
    }
    const abele_tensor *views[2];
    for (size_t i = 0; i < (twist == 4 ? 2 : 1); i++) {
        const abele_tensor *variable = abele_graph_add_variable(graph, "scrambled", type, rank, stored);
        assert_ok(abele_graph_map(graph, variable, i));
        views[i] = abele_tensor_permute(variable, rank, order);
    }
    const abele_tensor *view = views[0];
    if (twist == 2)
        view = abele_tensor_reverse(view, dim);
    if (twist == 3)
        view = abele_tensor_subsample(view, dim, 2);
    if (twist == 4)
        view = abele_tensor_concat(
            dim, ABELE_TENSORS(abele_tensor_slice(view, dim, 0, shape[dim] / 2),
                               abele_tensor_slice(views[1], dim, shape[dim] / 2, shape[dim])));
    assert_ok(
        abele_graph_set_initial(graph, view, (abele_values){ABELE_DOUBLE, product(rank, shape), values}));
    return view;
}

/* Saves and loads the program, which it takes over, and checks what it leaves on one thread, on three and in
 * the IPU model. */
static inline void check_numbers(abele_graph *graph, abele_program *program, const abele_tensor *tensor,
                                 const double *expected)
{
    static unsigned checks;
    char name[32];
    snprintf(name, sizeof name, "check %u", checks++);
    assert_ok(program && abele_graph_add_host_read(graph, name, tensor));
    abele_executable *compiled = abele_compile(graph, 1, &program, NULL);
    size_t size = 0;
    void *saved = abele_executable_encode(compiled, &size);
    assert_ok(saved);
    abele_executable_release(compiled);

    const abele_type type = abele_tensor_type(tensor);
    const size_t count = abele_tensor_count(tensor);
    double *raw = calloc(count + 1, sizeof *raw), *actual = calloc(count + 1, sizeof *actual);
    static const abele_option ways[] = {
        {"abele.threads", "1"}, {"abele.threads", "3"}, {"abele.mode", "model"}};
    for (size_t way = 0; way < 3; way++) {
        const abele_settings settings = {sizeof settings, .option_count = 1, .options = &ways[way]};
        abele_engine *engine = abele_engine_create(abele_executable_decode(saved, size, NULL), &settings);
        assert_ok(abele_engine_run(engine, 0) &&
                  abele_engine_read(engine, name, raw, count * abele_type_size(type)) &&
                  abele_type_convert(ABELE_DOUBLE, actual, type, raw, count));
        abele_engine_destroy(engine);
        for (size_t i = 0; i < count; i++)
            if (actual[i] != expected[i] && !(isnan(actual[i]) && isnan(expected[i])))
                fail_msg("%s: element %zu of %zu of %s is %g, not %g", name, i, count, abele_type_name(type),
                         actual[i], expected[i]);
    }
    free(raw);
    free(actual);
    abele_free(saved);
}

/* Runs a trial for each seed, on a graph of its own with four roomy tiles. */
static inline void for_each_seed(size_t usual, void (*trial)(abele_graph *graph, generator *random))
{
    abele_target *target = abele_target_create("ipu2", 1);
    assert_ok(abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, 4) &&
              abele_target_set(target, ABELE_TARGET_BYTES_PER_TILE, 8 << 20));
    for (uint64_t seed = 0; seed < seed_count(usual); seed++) {
        abele_graph *graph = abele_graph_create(target);
        trial(graph, &(generator){seed});
        abele_graph_release(graph);
    }
    abele_target_destroy(target);
}

#endif
