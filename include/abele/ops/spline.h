/* The B-spline kernels of SplineCNN (Fey and others, 2018), for halves and floats. */
#ifndef ABELE_OPS_SPLINE_H
#define ABELE_OPS_SPLINE_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* `points` is {edges, dims}, each coordinate from 0 to 1. For each dimension, `sizes` (ABELE_INT32) has how
 * many control points there are, and `is_open` (ABELE_UINT8) whether the spline is open. The degree is 1
 * to 3. Writes the coefficient and the number of each control point that bears on each edge: `basis` has the
 * type of the points and `indices` is ABELE_INT32, and both are {edges, (degree + 1)^dims}. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_spline_basis(const abele_tensor *basis, const abele_tensor *indices, const abele_tensor *points,
                      const abele_tensor *sizes, const abele_tensor *is_open, unsigned degree);

/* Row e of the result is the sum over s of basis[e][s] * input[e] * weights[indices[e][s]]. The input is
 * {edges, in}, the weights {control points, in, out} and the result {edges, out}. Sums are floats. An index
 * outside the weights ends the run. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_spline_weighting(abele_graph *graph, const char *name, const abele_tensor *input,
                          const abele_tensor *weights, const abele_tensor *basis, const abele_tensor *indices,
                          abele_program **steps);

ABELE_END_DECLARATIONS

#endif
