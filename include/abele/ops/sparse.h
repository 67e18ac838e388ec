/* Sparse matrices, whose pattern is a tensor and may change from one run to the next.
 *
 * Values are half or float, and the tensors of one call have one type. Sums are taken in float. */
#ifndef ABELE_OPS_SPARSE_H
#define ABELE_OPS_SPARSE_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* A matrix as a grid of blocks, each of which is either stored or zero. Blocks of 1 x 1 are elements. All
 * four numbers count elements, and the blocks must divide the matrix. */
typedef struct abele_sparse_shape {
    size_t rows, columns, block_rows, block_columns;
} abele_sparse_shape;

/* Compressed sparse rows, with room for some number of blocks. Both tensors are taken as flat.
 *
 * `pattern` is of ABELE_UINT32, or of ABELE_UINT16 with two elements for each number. For each row of the
 * grid it has the count of stored blocks before that row, and then their total. Then, for each block that
 * there is room for, it has its column in the grid; those of a row must rise. So zeros are an empty matrix.
 * A run that meets any other numbers ends with ABELE_ERROR_RUNTIME.
 *
 * `values` has each block in turn, row-major. The room that is left over in either tensor has no effect. */
typedef struct abele_sparse {
    abele_sparse_shape shape;
    const abele_tensor *pattern, *values;
} abele_sparse;

/* `matrix`, or its transpose, times the matrix `dense`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_sparse_matmul(abele_graph *graph, const char *name,
                                                                    abele_sparse matrix, bool is_transposed,
                                                                    const abele_tensor *dense,
                                                                    abele_program **steps);

/* The values, for `pattern`, of `left` {rows, n} times the transpose of `right` {columns, n}; the room that
 * is left over is zero. With the gradient of a product and its dense operand, this is the values' gradient.
 */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_sampled_matmul(abele_graph *graph, const char *name, abele_sparse_shape shape,
                        const abele_tensor *pattern, const abele_tensor *left, const abele_tensor *right,
                        abele_program **steps);

/* Dense rows, {count of indices, columns}. An index that is outside the matrix gives zeros. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_sparse_rows(abele_graph *graph, const char *name,
                                                                  abele_sparse matrix,
                                                                  const abele_tensor *indices,
                                                                  abele_program **steps);

/* Adds `scale` times each of `rows` to the stored values of the row that its index names. Indices may repeat,
 * and one that is outside the matrix does nothing. `scale` is one half or float. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_sparse_add_rows(abele_graph *graph, const char *name, abele_sparse matrix,
                         const abele_tensor *indices, const abele_tensor *rows, const abele_tensor *scale);

ABELE_END_DECLARATIONS

#endif
