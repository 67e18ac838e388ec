/* Which code may run on a worker. */
#include "cluster/code_reach.h"

#include "support/rig.h"

#include "cluster/host_code.h"

#include <math.h>

static volatile float shared;
static _Thread_local volatile float own;

static void of_arguments(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = sinf(values[i]) * 0.3F;
}

__attribute__((noinline)) static float of_global(void)
{
    return shared;
}

static float through_a_call(float x)
{
    return x + of_global();
}

static float of_thread(void)
{
    return own;
}

static bool of_library(void)
{
    return getenv("HOME") != NULL;
}

static void only_code_that_reaches_no_state_is_self_contained(void **state)
{
#if !defined(__x86_64__) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* no code is taken to be */
#endif
    assert_true(ab_is_self_contained((void *)of_arguments));
    assert_false(ab_is_self_contained((void *)through_a_call));
    assert_false(ab_is_self_contained((void *)of_thread));
    assert_false(ab_is_self_contained((void *)of_library));
}

/* ---- State that may be an address ---- */

static const char keeper_source[] = "#include <abele/vertex.h>\n"
                                    "typedef struct { unsigned long long wide; } Keeper;\n"
                                    "ABELE_VERTEX(Keeper) { return self->wide != 1; }\n";

/* The first `pointing` vertices have an address, and the others `other`. */
static bool stays_on_host(size_t pointing, size_t count, uint64_t other)
{
    abele_graph *graph = rig_graph(1);
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "keeper.c", keeper_source));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "keep");
    for (size_t v = 0; v < count; v++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Keeper");
        const uint64_t number = v < pointing ? (uintptr_t)&shared : other;
        assert_ok(abele_vertex_set(vertex, "wide", (abele_values){ABELE_UINT64, 1, &number}) &&
                  abele_graph_map_vertex(graph, vertex, 0));
    }
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL);
    assert_ok(executable);
    ab_arena arena = {0};
    const bool stays = ab_host_code_of(executable, &arena).is_any;
    ab_arena_free(&arena);
    abele_executable_release(executable);
    abele_graph_release(graph);
    return stays;
}

static void a_number_that_is_mapped_by_chance_is_no_address(void **state)
{
    const uint64_t never_mapped = (uint64_t)1 << 55;
    assert_true(stays_on_host(1, 1, 0));
    assert_true(stays_on_host(1, 100, 0));
    assert_true(stays_on_host(1, 100, UINT64_MAX));
    assert_true(stays_on_host(95, 100, never_mapped));
    assert_false(stays_on_host(0, 100, never_mapped));
    assert_false(stays_on_host(3, 100, never_mapped));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_code_that_reaches_no_state_is_self_contained),
                                       cmocka_unit_test(a_number_that_is_mapped_by_chance_is_no_address)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
