/* Timing on a noisy machine: contenders take turns in one process, and only their ratios are reported.
 * ABELE_THREADS sets the threads of every side. Anything that goes wrong ends the program. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <abele/abele.h>

typedef struct contender {
    const char *name;
    void (*run)(void *context);
    void *context;
} contender;

/* Reads the command line, whose arguments, if any, are words that select the cases to run. */
void bench_begin(int argc, char **argv);

/* Whether the command line selects this case. */
bool bench_wants(const char *work);

/* Prints the median, over rounds, of the peer's time divided by ours, with its quartiles and `target` (0 for
 * none). Both are run equally often. Returns our median time in seconds. */
double bench_compare(const char *work, contender ours, contender peer, double target);

/* The contender that runs program 0. */
contender bench_abele(abele_engine *engine);

/* A graph for `ipus` of ipu2 with `tiles` each, with the vertex types of codelets/NAME if that is not NULL.
 */
abele_graph *bench_graph(size_t ipus, size_t tiles, const char *name);
void bench_add_codelets(abele_graph *graph, const char *name);

/* Tiles in a ring each copy a number from their neighbour and add one to it. The graph has vectors.c, and the
 * host read "own" gives the first tile's number. */
abele_program *bench_ring_step(abele_graph *graph, size_t tiles);

/* Compiles the program, and releases it and the graph. */
abele_engine *bench_engine(abele_graph *graph, abele_program *program);

/* Checks that the tensor behind a host read has exactly these bits, and destroys the engine. */
void bench_expect(abele_engine *engine, const char *name, const void *expected, size_t bytes);

/* Ends the program if Abele has recorded an error. */
void bench_check(void);

/* Zeroed memory in huge pages, as Abele's own is. Each array starts at another offset in its page. */
void *bench_array(size_t count, size_t size);
void bench_free(void *array);

/* Repeatable values in [1, 2). */
float *bench_random_floats(size_t count);

double bench_seconds(void);
size_t bench_threads(void);

/* Gives OpenBLAS and BLIS as many threads as we have. Call it before either is loaded. */
void bench_share_threads_with_blas(void);

#endif
