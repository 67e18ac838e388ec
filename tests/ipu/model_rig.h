/* What the tests of the IPU plan share. */
#ifndef TESTS_MODEL_RIG_H
#define TESTS_MODEL_RIG_H

#include "ipu/clock.h"
#include "support/small_graph.h"

#define SEQUENCE(...) abele_program_sequence(ABELE_PROGRAMS(__VA_ARGS__))

static inline abele_graph *graph_for(const char *architecture, size_t ipus)
{
    abele_graph_release(small_graph(1)); /* which registers AddOne */
    abele_target *target = abele_target_create(architecture, ipus);
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    return graph;
}

static inline const abele_tensor *vector_on(abele_graph *graph, const char *name, abele_type type,
                                            size_t count, size_t tile)
{
    const abele_tensor *vector = abele_graph_add_variable(graph, name, type, 1, &count);
    assert_ok(abele_graph_map(graph, vector, tile));
    return vector;
}

/* Takes over the graph and the program. */
static inline abele_executable *compile_one(abele_graph *graph, abele_program *program)
{
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    assert_ok(executable);
    abele_graph_release(graph);
    return executable;
}

/* Likewise. Its schedules have passed the checker. */
static inline ab_ipu_plan *plan_of(abele_graph *graph, abele_program *program)
{
    ab_ipu_plan *plan = ab_ipu_plan_create(compile_one(graph, program));
    assert_ok(ab_ipu_plan_check(plan));
    return plan;
}

static inline void free_plan(ab_ipu_plan *plan)
{
    abele_executable *executable = (abele_executable *)plan->executable;
    ab_ipu_plan_destroy(plan);
    abele_executable_release(executable);
}

static inline abele_engine *engine_in(const char *mode, abele_executable *executable)
{
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.mode", mode}};
    abele_engine *engine = abele_engine_create(executable, &settings);
    assert_ok(engine);
    return engine;
}

#endif
