/* A few conveniences for tests that build a small graph by hand. */
#ifndef TESTS_SMALL_GRAPH_H
#define TESTS_SMALL_GRAPH_H

#include "support/support.h"

/* A graph for one ipu2 of `tiles` tiles. The vertex type "AddOne" is registered: for i in order it sets
 * out[i] = in[i] + 1, both vectors of int, and it has the int state `unused`. */
abele_graph *small_graph(size_t tiles);

/* A vector of ints 0, step, 2 * step... on `tile`, which the host can read by its name. */
const abele_tensor *add_ramp(abele_graph *graph, const char *name, size_t count, int step, size_t tile);

abele_vertex *add_one(abele_graph *graph, abele_compute_set *set, const abele_tensor *in,
                      const abele_tensor *out, size_t tile);

/* Runs the program once and checks the ints behind a host read. */
void expect_ints(abele_graph *graph, abele_program *program, const char *name, size_t count,
                 const int *expected);

#define INTS(...) ABELE_LIST(const int, __VA_ARGS__)

#endif
