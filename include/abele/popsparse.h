/* What popsparse means beyond abele/ops/sparse.h: how much room a matrix gets, and its formats on the host.
 * This is for bindings, and abele.h leaves it out. */
#ifndef ABELE_POPSPARSE_H
#define ABELE_POPSPARSE_H

#include <abele/ops/sparse.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Room ---- */

/* The sizes of a sparse matrix's two tensors. Patterns are of ABELE_UINT16. */
typedef struct abele_popsparse_layout {
    abele_sparse_shape shape;
    bool is_transposed; /* `shape` and the tensors are those of the transpose of the host's matrix */
    size_t pattern_count, value_count;
} abele_popsparse_layout;

/* Converts between a count of non-zero values and their share of `elements`. Both give -1 on failure. A count
 * is the same after both conversions. */
ABELE_API double abele_popsparse_ratio(size_t count, size_t elements);
ABELE_API ptrdiff_t abele_popsparse_count(double ratio, size_t elements);

/* Room for any pattern with `ratio` of the blocks, `spare` times as many more, and the excess that a pattern
 * drawn at random with that ratio may have. There must be one group. */
ABELE_API bool abele_popsparse_dynamic_layout(size_t groups, abele_sparse_shape shape, double ratio,
                                              double spare, abele_popsparse_layout *layout);

/* Room for `value_count` values. `shape` is that of the host's matrix. There must be one group. */
ABELE_API bool abele_popsparse_static_layout(size_t groups, abele_sparse_shape shape, bool is_transposed,
                                             size_t value_count, abele_popsparse_layout *layout);

/* Into how many equal parts to cut the `inputs` and the `outputs` of a dense gradient of weights, so that one
 * part takes no more than `memory_proportion` of the graph's memory, or is one element. */
ABELE_API bool abele_popsparse_dense_splits(const abele_graph *graph, abele_type type, size_t inputs,
                                            size_t outputs, double memory_proportion, size_t splits[2]);

/* ---- Tensors ---- */

/* New tensors. If `pattern` is not NULL, the pattern is a constant with those elements. */
ABELE_API bool abele_popsparse_add_matrix(abele_graph *graph, const char *name, abele_type type,
                                          const abele_popsparse_layout *layout, const uint16_t *pattern,
                                          abele_sparse *matrix);

/* A new row-major matrix, spread over the graph's tiles. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popsparse_add_dense(abele_graph *graph, const char *name, abele_type type, size_t rows, size_t columns);

/* ---- Formats on the host ---- */

typedef enum abele_popsparse_format {
    ABELE_POPSPARSE_COO, /* each block has its first row and its first column */
    ABELE_POPSPARSE_CSR, /* the row indices are offsets into the values, for each row of blocks and the end */
    ABELE_POPSPARSE_CSC  /* likewise the column indices, and blocks are column-major */
} abele_popsparse_format;

typedef struct abele_popsparse_matrix {
    abele_popsparse_format format;
    abele_sparse_shape shape; /* `rows` and `columns` are 0 if they are not stated */
    size_t row_index_count, column_index_count, value_count;
    const size_t *row_indices, *column_indices;
    const double *values;
} abele_popsparse_matrix;

/* Fills `pattern` and `values`, which have the layout's counts. The blocks may come in any order, and those
 * that are in one place are added. */
ABELE_API bool abele_popsparse_pack(const abele_popsparse_layout *layout,
                                    const abele_popsparse_matrix *matrix, uint16_t *pattern, double *values);

/* The reverse, in the order of rows and then columns, or the other way for CSC. Returns the memory that
 * `matrix` points into, for abele_free. */
ABELE_API ABELE_MUST_USE void *abele_popsparse_unpack(const abele_popsparse_layout *layout,
                                                      size_t pattern_count, const uint16_t *pattern,
                                                      size_t value_count, const double *values,
                                                      abele_popsparse_format format,
                                                      abele_popsparse_matrix *matrix);

ABELE_END_DECLARATIONS

#endif
