/* The operators whose meaning in NumPy is not that of abele/ops.h, for the Python package. */
#ifndef ABELE_NUMPY_H
#define ABELE_NUMPY_H

#include <abele/ops/reduce.h>

ABELE_BEGIN_DECLARATIONS

/* The expression for the ufunc of this name, such as "floor_divide". Its `count` arguments have the `types`
 * of one of NumPy's loops for it, and must outlive the result, which is to be freed with abele_free. */
ABELE_API ABELE_MUST_USE abele_expr *abele_numpy_apply(const char *ufunc, size_t count,
                                                       const abele_expr *const *arguments,
                                                       const abele_type *types);

/* As abele_op_reduce, but the least or greatest of elements with a NaN is a NaN, and of none is an error. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_numpy_reduce(abele_graph *graph, const char *name,
                                                                abele_type type, const abele_tensor *tensor,
                                                                abele_reduce how, abele_program **steps);

/* A new ABELE_INT64 tensor with the place along `dim` of the first NaN, or else of the first extreme. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_numpy_find_extreme(abele_graph *graph, const char *name,
                                                                      const abele_tensor *tensor, size_t dim,
                                                                      bool greatest, abele_program **steps);

/* A new tensor with the running totals along `dim`, by an associative `operation`. They are formed as a tree
 * that depends on the extent alone, and those of halves as floats. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_numpy_accumulate(abele_graph *graph, const char *name,
                                                                    const abele_tensor *tensor, size_t dim,
                                                                    abele_operation operation,
                                                                    abele_program **steps);

ABELE_END_DECLARATIONS

#endif
