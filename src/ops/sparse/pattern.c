/* See pattern.h. */
#include "ops/sparse/pattern.h"

#include "ops/vector/versions.h"

#define LONGEST_SIDE ((size_t)INT32_MAX)

bool ab_sparse_shape_check(abele_sparse_shape shape)
{
    if (shape.rows == 0 || shape.columns == 0 || AB_MAX(shape.rows, shape.columns) > LONGEST_SIDE)
        return ab_fail(ABELE_ERROR_SHAPE, "a sparse matrix is %zu x %zu; each side must be from 1 to %zu",
                       shape.rows, shape.columns, LONGEST_SIDE);
    if (shape.block_rows == 0 || shape.block_columns == 0 || shape.rows % shape.block_rows != 0 ||
        shape.columns % shape.block_columns != 0)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "blocks of %zu x %zu do not divide a sparse matrix of %zu x %zu; pad the matrix",
                       shape.block_rows, shape.block_columns, shape.rows, shape.columns);
    return true;
}

bool ab_pattern_open(abele_sparse_shape shape, abele_type type, size_t count, const void *data,
                     ab_pattern *pattern)
{
    if (!ab_sparse_shape_check(shape))
        return false;
    if (type != ABELE_UINT32 && (type != ABELE_UINT16 || count % 2 != 0))
        return ab_fail(
            ABELE_ERROR_TYPE,
            "a sparse pattern has %zu of %s; it must be of unsigned int, or of pairs of unsigned short",
            count, abele_type_name(type));
    const size_t words = type == ABELE_UINT16 ? count / 2 : count, lines = shape.rows / shape.block_rows;
    if (words <= lines)
        return ab_fail(
            ABELE_ERROR_SHAPE,
            "a sparse pattern has %zu numbers, but %zu rows of blocks need %zu and one for each block", words,
            lines, lines + 1);
    *pattern = (ab_pattern){.shape = shape,
                            .lines = lines,
                            .width = shape.columns / shape.block_columns,
                            .area = shape.block_rows * shape.block_columns,
                            .capacity = words - lines - 1,
                            .starts = data,
                            .columns = data ? (const ab_pattern_word *)data + lines + 1 : NULL};
    if (pattern->capacity > UINT32_MAX ||
        __builtin_mul_overflow(pattern->capacity, pattern->area, &pattern->value_count))
        return ab_fail(ABELE_ERROR_OVERFLOW,
                       "a sparse pattern has room for %zu blocks of %zu, which is too many",
                       pattern->capacity, pattern->area);
    return true;
}

/* The places in (begin, end) where a column is no greater than the one before. */
AB_INLINED size_t falls_of(const ab_pattern_word *columns, size_t begin, size_t end)
{
    uint32_t falls = 0;
#pragma omp simd reduction(+ : falls)
    for (size_t at = begin + 1; at < end; at++)
        falls += columns[at] <= columns[at - 1];
    return falls;
}

AB_VERSIONS(count_falls, (columns, begin, end, falls), *falls = falls_of(columns, begin, end),
            const ab_pattern_word *columns, size_t begin, size_t end, size_t *falls)

bool ab_pattern_check(const ab_pattern *pattern, size_t begin, size_t end)
{
    const ab_pattern_word *starts = pattern->starts, *columns = pattern->columns;
    size_t falls_between_lines = 0, falls;
    for (size_t line = begin; line < end; line++) {
        const size_t first = starts[line], last = starts[line + 1];
        if (first > last || last > pattern->capacity || (line == 0 && first != 0))
            return ab_fail(ABELE_ERROR_RUNTIME,
                           "a sparse pattern gives blocks [%zu, %zu) to row %zu of its grid; the rows must "
                           "follow one another from 0 to at most %zu",
                           first, last, line, pattern->capacity);
        if (first == last)
            continue;
        if (columns[last - 1] >= pattern->width)
            return ab_fail(ABELE_ERROR_RUNTIME,
                           "a sparse pattern has column %u in row %zu of its grid, which has %zu columns",
                           columns[last - 1], line, pattern->width);
        falls_between_lines += first > starts[begin] && columns[first] <= columns[first - 1];
    }

    /* Lines may be short, so all their columns are compared in one loop. */
    count_falls(columns, starts[begin], starts[end], &falls);
    if (falls == falls_between_lines)
        return true;
    size_t line = begin;
    while (falls_of(columns, starts[line], starts[line + 1]) == 0)
        line++;
    return ab_fail(
        ABELE_ERROR_RUNTIME,
        "the columns in row %zu of a sparse pattern's grid do not rise; sort them, and give each once", line);
}
