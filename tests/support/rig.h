/* Small graphs in a few lines, for tests of what happens around the work: control flow, IO and the engine. */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "support/support.h"

/* A graph with one IPU of four tiles for each replica. */
abele_graph *rig_graph(size_t replicas);

/* A vector on tile 0, with a host read and a host write of the same name. */
const abele_tensor *rig_vector(abele_graph *graph, const char *name, abele_type type, size_t count);

/* Sets each element x of an ABELE_INT32 vector to x * factor + addend. */
abele_program *rig_affine(const abele_tensor *vector, int32_t factor, int32_t addend);

/* Appends a decimal digit to each element, which then spells the way that the program took. */
#define rig_mark(vector, digit) rig_affine(vector, 10, digit)

#define RIG_SEQUENCE(...) abele_program_sequence(ABELE_PROGRAMS(__VA_ARGS__))
#define RIG_NOTHING abele_program_sequence(0, NULL)

/* Compiles the programs and loads them. Takes over the graph too. */
#define rig_engine(graph, ...) rig_engine_with(graph, NULL, ABELE_PROGRAMS(__VA_ARGS__))
abele_engine *rig_engine_with(abele_graph *graph, const abele_settings *settings, size_t count,
                              abele_program *const *programs);

/* Sets, or checks, an ABELE_INT32 vector in all replicas. */
#define rig_write(engine, name, ...)                                                                         \
    assert_ok(abele_engine_write(engine, name, (int32_t[]){__VA_ARGS__}, sizeof((int32_t[]){__VA_ARGS__})))
#define assert_holds(engine, name, ...)                                                                      \
    check_holds(engine, name, ABELE_LIST(int32_t, __VA_ARGS__), __FILE__, __LINE__)
void check_holds(abele_engine *engine, const char *name, size_t count, const int32_t *expected,
                 const char *file, int line);

/* What is written to stderr between the two calls. The text lasts until the next capture. */
void rig_capture_stderr(void);
const char *rig_captured_stderr(void);

#endif
