/* The operators of abele/ops/sparse.h. Halves are widened before a kernel and rounded after it by maps, so
 * they round as any other element-wise result does. */
#include "ops/indices.h"
#include "ops/sparse/kernel.h"

#define READ(tensor) ((abele_operand){(tensor), ABELE_OPERAND_READ})

static bool open_pattern(abele_sparse_shape shape, const abele_tensor *tensor, ab_pattern *pattern)
{
    if (!ab_given(tensor))
        return false;
    if (ab_pattern_open(shape, abele_tensor_type(tensor), abele_tensor_count(tensor), NULL, pattern))
        return true;
    ab_error_prefix("%s", ab_operand_phrase(tensor).text);
    return false;
}

static bool check_type(const abele_tensor *tensor)
{
    return ab_given(tensor) && (ab_working_type(abele_tensor_type(tensor)) == ABELE_FLOAT ||
                                ab_fail(ABELE_ERROR_TYPE, "sparse operators take half or float, not %s",
                                        ab_operand_phrase(tensor).text));
}

static bool check_matrix(abele_sparse matrix)
{
    ab_pattern pattern;
    if (!open_pattern(matrix.shape, matrix.pattern, &pattern) || !check_type(matrix.values))
        return false;
    return abele_tensor_count(matrix.values) == pattern.value_count ||
           ab_fail(ABELE_ERROR_SHAPE,
                   "the pattern %s has room for %zu blocks of %zu x %zu in a matrix of %zu x %zu, which take "
                   "%zu values, not %s",
                   ab_operand_phrase(matrix.pattern).text, pattern.capacity, matrix.shape.block_rows,
                   matrix.shape.block_columns, matrix.shape.rows, matrix.shape.columns, pattern.value_count,
                   ab_operand_phrase(matrix.values).text);
}

/* That `dense` is a matrix of this shape, and of the type of `model`. */
static bool check_dense(const abele_tensor *dense, const abele_tensor *model, size_t rows, size_t columns)
{
    if (!ab_given(dense))
        return false;
    if (abele_tensor_type(dense) != abele_tensor_type(model))
        return ab_fail(ABELE_ERROR_TYPE, "a sparse operator has %s and %s; cast one to the other's type",
                       ab_operand_phrase(dense).text, ab_operand_phrase(model).text);
    return ab_has_shape(dense, ABELE_DIMS(rows, columns)) ||
           ab_fail(ABELE_ERROR_SHAPE, "a sparse operator needs a dense matrix of {%zu, %zu}, not %s", rows,
                   columns, ab_operand_phrase(dense).text);
}

static bool check_indices(const abele_tensor *indices)
{
    return ab_given(indices) &&
           (ab_is_index_type(abele_tensor_type(indices)) ||
            ab_fail(ABELE_ERROR_TYPE, "the indices of a sparse matrix's rows must be integers, not %s",
                    ab_operand_phrase(indices).text));
}

static size_t columns_of(const abele_tensor *dense)
{
    return abele_tensor_rank(dense) == 2 ? abele_tensor_shape(dense)[1] : 1;
}

static const abele_tensor *as_type(abele_graph *graph, const char *name, abele_type type,
                                   const abele_tensor *tensor, abele_program **steps)
{
    if (!tensor || abele_tensor_type(tensor) == type)
        return tensor;
    const abele_tensor *cast =
        ab_add_spread(graph, name, type, abele_tensor_rank(tensor), abele_tensor_shape(tensor));
    return ab_add_named(steps, name, abele_op_convert(tensor, cast)) ? cast : NULL;
}

static abele_program *kernel_step(const char *kernel, abele_sparse_shape shape, bool is_transposed,
                                  size_t count, const abele_operand *operands)
{
    const ab_sparse_parameters parameters = {shape, is_transposed};
    return abele_program_kernel(kernel, count, operands, &parameters, sizeof parameters);
}

/* Fills `sums` from two operands, and returns it in their type. */
static const abele_tensor *multiply(abele_graph *graph, const char *name, const char *kernel,
                                    const abele_tensor *sums, abele_sparse first, bool is_transposed,
                                    const abele_tensor *second, abele_program **steps)
{
    const abele_type type = abele_tensor_type(second);
    abele_program *work = abele_program_sequence(0, NULL);
    bool ok;
    if (abele_tensor_count(sums) == 0 || abele_tensor_count(second) == 0) {
        ok = ab_add_named(&work, name, abele_op_fill(sums, ABELE_SCALAR(0)));
    } else {
        const abele_tensor *a = as_type(graph, name, ABELE_FLOAT, first.values, &work);
        const abele_tensor *b = as_type(graph, name, ABELE_FLOAT, second, &work);
        const abele_operand operands[] = {{sums, ABELE_OPERAND_WRITE}, READ(first.pattern), READ(a), READ(b)};
        ok = ab_add_named(&work, name,
                          kernel_step(kernel, first.shape, is_transposed, AB_COUNT_OF(operands), operands));
    }
    const abele_tensor *result = ok ? as_type(graph, name, type, sums, &work) : NULL;
    if (result)
        return abele_program_add(steps, work) ? result : NULL;
    abele_program_release(work);
    return NULL;
}

const abele_tensor *abele_op_sparse_matmul(abele_graph *graph, const char *name, abele_sparse matrix,
                                           bool is_transposed, const abele_tensor *dense,
                                           abele_program **steps)
{
    const abele_sparse_shape shape = is_transposed ? ab_sparse_shape_transposed(matrix.shape) : matrix.shape;
    const size_t length = columns_of(dense);
    if (!check_matrix(matrix) || !check_dense(dense, matrix.values, shape.columns, length))
        return NULL;
    return multiply(graph, name, AB_SPARSE_PRODUCT_KERNEL,
                    ab_add_spread(graph, name, ABELE_FLOAT, ABELE_DIMS(shape.rows, length)), matrix,
                    is_transposed, dense, steps);
}

const abele_tensor *abele_op_sampled_matmul(abele_graph *graph, const char *name, abele_sparse_shape shape,
                                            const abele_tensor *pattern, const abele_tensor *left,
                                            const abele_tensor *right, abele_program **steps)
{
    ab_pattern opened;
    const size_t length = columns_of(left);
    if (!open_pattern(shape, pattern, &opened) || !check_type(left) ||
        !check_dense(left, left, shape.rows, length) || !check_dense(right, left, shape.columns, length))
        return NULL;
    return multiply(graph, name, AB_SPARSE_SAMPLE_KERNEL,
                    ab_add_spread(graph, name, ABELE_FLOAT, ABELE_DIMS(opened.value_count)),
                    (abele_sparse){shape, pattern, left}, false, right, steps);
}

const abele_tensor *abele_op_sparse_rows(abele_graph *graph, const char *name, abele_sparse matrix,
                                         const abele_tensor *indices, abele_program **steps)
{
    if (!check_matrix(matrix) || !check_indices(indices))
        return NULL;
    const size_t count = abele_tensor_count(indices);
    const abele_tensor *rows =
        ab_add_spread(graph, name, abele_tensor_type(matrix.values), ABELE_DIMS(count, matrix.shape.columns));
    if (count == 0)
        return rows;
    const abele_operand operands[] = {
        {rows, ABELE_OPERAND_WRITE}, READ(matrix.pattern), READ(indices), READ(matrix.values)};
    abele_program *step =
        kernel_step(AB_SPARSE_ROWS_KERNEL, matrix.shape, false, AB_COUNT_OF(operands), operands);
    return ab_add_named(steps, name, step) ? rows : NULL;
}

abele_program *abele_op_sparse_add_rows(abele_graph *graph, const char *name, abele_sparse matrix,
                                        const abele_tensor *indices, const abele_tensor *rows,
                                        const abele_tensor *scale)
{
    if (!check_matrix(matrix) || !check_indices(indices) || !check_type(scale) ||
        !check_dense(rows, matrix.values, abele_tensor_count(indices), matrix.shape.columns))
        return NULL;
    if (abele_tensor_count(scale) != 1)
        return ab_fail(ABELE_ERROR_SHAPE, "the scale of a sparse update must be one number, not %s",
                       ab_operand_phrase(scale).text);
    abele_program *work = abele_program_sequence(0, NULL);
    if (abele_tensor_count(indices) == 0 || abele_tensor_count(matrix.values) == 0)
        return work;

    const abele_tensor *sums = as_type(graph, name, ABELE_FLOAT, matrix.values, &work);
    rows = as_type(graph, name, ABELE_FLOAT, rows, &work);
    scale = as_type(graph, name, ABELE_FLOAT, scale, &work);
    const abele_operand operands[] = {
        {sums, ABELE_OPERAND_UPDATE}, READ(matrix.pattern), READ(indices), READ(rows), READ(scale)};
    abele_program *step =
        kernel_step(AB_SPARSE_ADD_ROWS_KERNEL, matrix.shape, false, AB_COUNT_OF(operands), operands);
    if (ab_add_named(&work, name, step) &&
        (sums == matrix.values || ab_add_named(&work, name, abele_op_convert(sums, matrix.values))))
        return work;
    abele_program_release(work);
    return NULL;
}
