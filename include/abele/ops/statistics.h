/* Questions about all the elements of a tensor. */
#ifndef ABELE_OPS_STATISTICS_H
#define ABELE_OPS_STATISTICS_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* Counts the halves or floats of `tensor`, or their magnitudes if `absolute`. The `levels` ascend, and
 * `counts` has one element more: number i counts those from level i - 1 up to but not including level i, and
 * the last counts NaNs too. With `update` they are added to what it holds. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_histogram(abele_graph *graph, const char *name, const abele_tensor *counts,
                   const abele_tensor *tensor, const abele_tensor *levels, bool absolute, bool update);

/* A new bool scalar that says whether a floating tensor has a NaN or, with `or_infinity`, an infinity. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_has_nan(abele_graph *graph, const char *name,
                                                              const abele_tensor *tensor, bool or_infinity,
                                                              abele_program **steps);

ABELE_END_DECLARATIONS

#endif
