/* A graph of four tiles for each test, and a way to see what a program leaves in a tensor. */
#ifndef TESTS_OPS_FIXTURE_H
#define TESTS_OPS_FIXTURE_H

#include "support/support.h"

#define graph_test(test) cmocka_unit_test_setup_teardown(test, create_graph, release_graph)

static inline int create_graph(void **state)
{
    abele_target *target = abele_target_create("ipu2", 1);
    assert_ok(abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, 4));
    *state = abele_graph_create(target);
    abele_target_destroy(target);
    return 0;
}

static inline int release_graph(void **state)
{
    abele_graph_release(*state);
    return 0;
}

/* A variable on tile 0 that starts with 0, 1, 2... */
static inline const abele_tensor *add_counting(abele_graph *graph, const char *name, abele_type type,
                                               size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, name, type, rank, shape);
    const size_t count = abele_tensor_count(tensor);
    size_t *numbers = calloc(count + 1, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = i;
    assert_ok(abele_graph_map(graph, tensor, 0) &&
              abele_graph_set_initial(graph, tensor, (abele_values){ABELE_UINT64, count, numbers}));
    free(numbers);
    return tensor;
}

/* Takes over the program. Free the result. */
static inline void *values_after(abele_graph *graph, abele_program *program, const abele_tensor *tensor)
{
    static unsigned reads;
    char name[32];
    snprintf(name, sizeof name, "read %u", reads++);
    assert_ok(abele_graph_add_host_read(graph, name, tensor));

    const size_t bytes = abele_tensor_count(tensor) * abele_type_size(abele_tensor_type(tensor));
    void *values = calloc(bytes + 1, 1);
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &program, NULL), NULL);
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, name, values, bytes));
    abele_engine_destroy(engine);
    return values;
}

static inline void check_integers(abele_graph *graph, abele_program *program, const abele_tensor *tensor,
                                  size_t count, const int32_t *expected)
{
    assert_int_equal(abele_tensor_count(tensor), count);
    int32_t *values = values_after(graph, program, tensor);
    assert_memory_equal(values, expected, count * sizeof *values);
    free(values);
}

#define assert_leaves(graph, program, tensor, ...)                                                           \
    check_integers(graph, program, tensor, ABELE_LIST(const int32_t, __VA_ARGS__))

#define assert_mapping(graph, tensor, ...)                                                                   \
    check_mapping(graph, tensor, ABELE_LIST(const abele_span, __VA_ARGS__))

static inline void check_mapping(const abele_graph *graph, const abele_tensor *tensor, size_t count,
                                 const abele_span *expected)
{
    abele_span *spans;
    assert_int_equal(abele_graph_mapping(graph, tensor, &spans, NULL), count);
    assert_memory_equal(spans, expected, count * sizeof *spans);
    abele_free(spans);
}

#endif
