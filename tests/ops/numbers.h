/* For testing numerical operators against plain loops: operands behind random views, and results as doubles.
 */
#ifndef TESTS_OPS_NUMBERS_H
#define TESTS_OPS_NUMBERS_H

#include "ops/fixture.h"

#include <math.h>

/* A tensor with the values that it starts with, which are freed by free_operands. */
typedef struct operand {
    const abele_tensor *tensor;
    double *values;
} operand;

static inline void free_each_operand(size_t count, const operand *operands)
{
    for (size_t o = 0; o < count; o++)
        free(operands[o].values);
}

#define free_operands(...) free_each_operand(ABELE_LIST(const operand, __VA_ARGS__))

static inline abele_type any_floating_type(generator *random)
{
    return (abele_type[]){ABELE_HALF, ABELE_FLOAT, ABELE_FLOAT, ABELE_DOUBLE}[random_below(random, 4)];
}

static inline double epsilon_of(abele_type type)
{
    return type == ABELE_HALF ? 0x1p-10 : type == ABELE_FLOAT ? 0x1p-23 : 0x1p-52;
}

/* A writable view that is plain, transposed, reversed, part of a larger variable, or joined from two. */
static inline const abele_tensor *any_view(abele_graph *graph, generator *random, abele_type type,
                                           size_t rank, const size_t *wanted)
{
    size_t shape[ABELE_MAX_RANK];
    memcpy(shape, wanted, rank * sizeof *shape);
    const size_t dim = rank ? random_below(random, rank) : 0;
    switch (rank ? random_below(random, 7) : 7) {
    case 0:
    case 1:
        if (rank < 2)
            break;
        shape[rank - 1] = wanted[rank - 2];
        shape[rank - 2] = wanted[rank - 1];
        return abele_tensor_move_dims(any_view(graph, random, type, rank, shape), 1, &(size_t){rank - 1},
                                      &(size_t){rank - 2});
    case 2:
        return abele_tensor_reverse(any_view(graph, random, type, rank, shape), dim);
    case 3: {
        shape[dim] += 3;
        const abele_tensor *whole = abele_graph_add_variable(graph, "whole", type, rank, shape);
        const size_t middle = 1 + random_below(random, wanted[dim] + 1), gap = random_below(random, 2);
        assert_ok(abele_graph_map_linearly(graph, whole, NULL));
        return abele_tensor_concat(
            dim, ABELE_TENSORS(abele_tensor_slice(whole, dim, 1, middle),
                               abele_tensor_slice(whole, dim, middle + gap, wanted[dim] + 1 + gap)));
    }
    }
    const abele_tensor *plain = abele_graph_add_variable(graph, "plain", type, rank, shape);
    assert_ok(abele_graph_map_linearly(graph, plain, NULL));
    return plain;
}

static inline void load_operand(abele_graph *graph, operand o)
{
    const size_t count = abele_tensor_count(o.tensor);
    assert_ok(count == 0 ||
              abele_graph_set_initial(graph, o.tensor, (abele_values){ABELE_DOUBLE, count, o.values}));
}

/* Its values are multiples of `step` from `least` steps to `most`, so that every type holds them exactly. */
static inline operand any_operand(abele_graph *graph, generator *random, abele_type type, int least, int most,
                                  double step, size_t rank, const size_t *shape)
{
    operand made = {any_view(graph, random, type, rank, shape), NULL};
    const size_t count = abele_tensor_count(made.tensor);
    made.values = calloc(count + 1, sizeof *made.values);
    for (size_t i = 0; i < count; i++)
        made.values[i] = (least + (int)random_below(random, (size_t)(most - least) + 1)) * step;
    load_operand(graph, made);
    return made;
}

/* What the program, which is only read, leaves in the tensor. It is run on one thread, and then from a saved
 * file on three and in the IPU model, and all must give the same bits. Free the result. */
static inline double *numbers_after(abele_graph *graph, abele_program *program, const abele_tensor *tensor)
{
    static unsigned reads;
    char name[32];
    snprintf(name, sizeof name, "numbers %u", reads++);
    assert_ok(program && abele_graph_add_host_read(graph, name, tensor));
    const scratch_path file = scratch_file("numbers.abele");
    abele_executable *compiled = abele_compile(graph, ABELE_PROGRAMS(abele_program_retain(program)), NULL);
    assert_ok(abele_executable_save(compiled, file.text));

    const size_t count = abele_tensor_count(tensor),
                 bytes = count * abele_type_size(abele_tensor_type(tensor));
    char *results = calloc(3 * bytes + 1, 1);
    const abele_option ways[] = {{"abele.threads", "1"}, {"abele.threads", "3"}, {"abele.mode", "model"}};
    for (size_t run = 0; run < 3; run++) {
        abele_engine *engine =
            abele_engine_create(run ? abele_executable_load(file.text) : compiled,
                                &(abele_settings){sizeof(abele_settings), 1, &ways[run], NULL, NULL});
        assert_ok(abele_engine_run(engine, 0) &&
                  abele_engine_read(engine, name, results + run * bytes, bytes));
        abele_engine_destroy(engine);
        assert_true(memcmp(results, results + run * bytes, bytes) == 0);
    }

    double *numbers = calloc(count + 1, sizeof *numbers);
    assert_ok(abele_type_convert(ABELE_DOUBLE, numbers, abele_tensor_type(tensor), results, count));
    free(results);
    return numbers;
}

/* Checks that each element is `expected` rounded to its type, give or take `ulps` of the type that it was
 * computed in, at its own size or at 1. Frees `expected`. */
static inline void check_numbers(abele_graph *graph, abele_program *program, const abele_tensor *tensor,
                                 double *expected, double ulps)
{
    const abele_type type = abele_tensor_type(tensor);
    double *found = numbers_after(graph, program, tensor);
    for (size_t i = 0; i < abele_tensor_count(tensor); i++) {
        const double tolerance =
            fabs(expected[i]) * epsilon_of(type) / 2 +
            fmax(fabs(expected[i]), 1) * ulps * epsilon_of(type == ABELE_HALF ? ABELE_FLOAT : type);
        if (!(fabs(found[i] - expected[i]) <= tolerance))
            fail_msg("element %zu of %s is %.17g, not %.17g", i, abele_type_name(type), found[i],
                     expected[i]);
    }
    free(found);
    free(expected);
}

/* Runs `check` on a new graph for each seed. */
static inline void for_seeds(size_t usual, void (*check)(abele_graph *graph, generator *random))
{
    for (size_t seed = 0; seed < seed_count(usual); seed++) {
        void *graph;
        create_graph(&graph);
        check(graph, &(generator){seed});
        release_graph(&graph);
    }
}

#endif
