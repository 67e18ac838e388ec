/* Converts between the host's formats and a pattern with its values, by way of a sorted list of blocks.
 *
 * CSC is the CSR of the transpose, so each matrix is first seen as one with row-major blocks and, unless it
 * is COO, compressed rows. What is left of the difference is whether blocks are flipped on the way. */
#include "ops/sparse/pattern.h"

#include <abele/popsparse.h>
#include <string.h>

/* A place in the grid, and which block of the source's values is there. */
typedef struct block {
    size_t line, column, source;
} block;

static int compare_blocks(const void *first, const void *second)
{
    const block *a = first, *b = second;
    return a->line != b->line       ? AB_COMPARE(a->line, b->line)
           : a->column != b->column ? AB_COMPARE(a->column, b->column)
                                    : AB_COMPARE(a->source, b->source);
}

static void sort_blocks(block *blocks, size_t count, bool flips)
{
    bool is_sorted = true;
    for (size_t b = 0; b < count; b++) {
        if (flips)
            blocks[b] = (block){blocks[b].column, blocks[b].line, blocks[b].source};
        is_sorted = is_sorted && (b == 0 || compare_blocks(&blocks[b - 1], &blocks[b]) < 0);
    }
    if (!is_sorted)
        AB_SORT(blocks, count, compare_blocks);
}

/* Sets, or adds to, a block of `shape`. If it `flips`, `from` is its transpose. */
static void put_block(double *to, const double *from, abele_sparse_shape shape, bool flips, bool adds)
{
    for (size_t i = 0; i < shape.block_rows; i++)
        for (size_t j = 0; j < shape.block_columns; j++, to++) {
            const double value = from[flips ? j * shape.block_rows + i : i * shape.block_columns + j];
            *to = adds ? *to + value : value;
        }
}

static abele_sparse_shape flipped_if(bool flips, abele_sparse_shape shape)
{
    return flips ? ab_sparse_shape_transposed(shape) : shape;
}

/* Exchanges rows and columns if the format is CSC. */
static abele_popsparse_matrix by_rows(abele_popsparse_matrix m)
{
    if (m.format != ABELE_POPSPARSE_CSC)
        return m;
    return (abele_popsparse_matrix){m.format,
                                    ab_sparse_shape_transposed(m.shape),
                                    m.column_index_count,
                                    m.row_index_count,
                                    m.value_count,
                                    m.column_indices,
                                    m.row_indices,
                                    m.values};
}

static bool open_layout(const abele_popsparse_layout *layout, abele_popsparse_format format,
                        const uint16_t *numbers, ab_pattern *pattern)
{
    if (!ab_given(layout) ||
        !ab_pattern_open(layout->shape, ABELE_UINT16, layout->pattern_count, numbers, pattern))
        return false;
    if ((unsigned)format > ABELE_POPSPARSE_CSC)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%d is no abele_popsparse_format", (int)format);
    return pattern->value_count == layout->value_count ||
           ab_fail(ABELE_ERROR_ARGUMENT, "a sparse layout has %zu values, but its pattern takes %zu",
                   layout->value_count, pattern->value_count);
}

/* ---- Packing ---- */

static bool check_shape(abele_sparse_shape given, abele_sparse_shape wanted)
{
    if (given.block_rows != wanted.block_rows || given.block_columns != wanted.block_columns)
        return ab_fail(ABELE_ERROR_SHAPE, "its blocks are %zu x %zu, but the parameters' are %zu x %zu",
                       given.block_rows, given.block_columns, wanted.block_rows, wanted.block_columns);
    if ((given.rows != 0 && given.rows != wanted.rows) ||
        (given.columns != 0 && given.columns != wanted.columns))
        return ab_fail(ABELE_ERROR_SHAPE, "it is %zu x %zu, but the parameters are for %zu x %zu", given.rows,
                       given.columns, wanted.rows, wanted.columns);
    return true;
}

/* That there are `expected` indices, each a multiple of `step` and no more than `most`. */
static bool check_indices(const char *side, size_t count, const size_t *indices, size_t expected, size_t step,
                          size_t most)
{
    if (count != expected)
        return ab_fail(ABELE_ERROR_SHAPE, "it has %zu %s indices, but its shape and its values need %zu",
                       count, side, expected);
    if (count > 0 && !ab_given(indices))
        return false;
    for (size_t i = 0; i < count; i++)
        if (indices[i] % step != 0 || indices[i] > most)
            return ab_fail(ABELE_ERROR_INDEX, "%s index %zu is %zu; it must be a multiple of %zu, up to %zu",
                           side, i, indices[i], step, most);
    return true;
}

/* Of a matrix that is seen by rows. */
static bool check_contents(const abele_popsparse_matrix *m)
{
    const abele_sparse_shape shape = m->shape;
    const size_t area = shape.block_rows * shape.block_columns, count = m->value_count / area,
                 lines = shape.rows / shape.block_rows;
    const char *major = m->format == ABELE_POPSPARSE_CSC ? "column" : "row",
               *minor = m->format == ABELE_POPSPARSE_CSC ? "row" : "column";
    if (m->value_count % area != 0)
        return ab_fail(ABELE_ERROR_SHAPE, "its %zu values are not whole blocks of %zu", m->value_count, area);
    if ((count > 0 && !ab_given(m->values)) ||
        !check_indices(minor, m->column_index_count, m->column_indices, count, shape.block_columns,
                       shape.columns - shape.block_columns))
        return false;
    if (m->format == ABELE_POPSPARSE_COO)
        return check_indices(major, m->row_index_count, m->row_indices, count, shape.block_rows,
                             shape.rows - shape.block_rows);
    if (!check_indices(major, m->row_index_count, m->row_indices, lines + 1, area, m->value_count))
        return false;
    for (size_t i = 0; i <= lines; i++) {
        const size_t offset = m->row_indices[i];
        if ((i == 0 ? offset != 0 : offset < m->row_indices[i - 1]) ||
            (i == lines && offset != m->value_count))
            return ab_fail(ABELE_ERROR_INDEX,
                           "%s index %zu is %zu; they must go from 0 to the %zu values without falling",
                           major, i, offset, m->value_count);
    }
    return true;
}

static block *list_blocks(const abele_popsparse_matrix *m, size_t area)
{
    block *blocks = AB_NEW(block, m->column_index_count);
    for (size_t b = 0, line = 0; b < m->column_index_count; b++) {
        if (m->format == ABELE_POPSPARSE_COO)
            line = m->row_indices[b] / m->shape.block_rows;
        else
            while (m->row_indices[line + 1] <= b * area)
                line++;
        blocks[b] = (block){line, m->column_indices[b] / m->shape.block_columns, b};
    }
    return blocks;
}

static bool repeats(const block *blocks, size_t b)
{
    return b > 0 && blocks[b].line == blocks[b - 1].line && blocks[b].column == blocks[b - 1].column;
}

static bool check_room(const ab_pattern *pattern, const block *blocks, size_t count)
{
    size_t distinct = 0;
    for (size_t b = 0; b < count; b++)
        distinct += !repeats(blocks, b);
    return distinct <= pattern->capacity ||
           ab_fail(ABELE_ERROR_OVERFLOW,
                   "the sparse matrix has %zu blocks, but there is room for %zu; raise the parameters' ratio "
                   "of non-zero values, or metaInfoBucketOversizeProportion",
                   distinct, pattern->capacity);
}

bool abele_popsparse_pack(const abele_popsparse_layout *layout, const abele_popsparse_matrix *matrix,
                          uint16_t *pattern, double *values)
{
    ab_pattern opened;
    if (!ab_given(matrix) || !ab_given(pattern) || !ab_given(values) ||
        !open_layout(layout, matrix->format, NULL, &opened))
        return false;
    const bool flips = layout->is_transposed != (matrix->format == ABELE_POPSPARSE_CSC);
    abele_popsparse_matrix m = by_rows(*matrix);
    m.shape = flipped_if(flips, layout->shape);
    if (!check_shape(matrix->shape, flipped_if(layout->is_transposed, layout->shape)) ||
        !check_contents(&m)) {
        ab_error_prefix("%s matrix", (const char *[]){"COO", "CSR", "CSC"}[m.format]);
        return false;
    }

    const size_t count = m.column_index_count, area = opened.area;
    block *blocks = list_blocks(&m, area);
    sort_blocks(blocks, count, flips);
    const bool fits = check_room(&opened, blocks, count);
    if (fits) {
        ab_pattern_word *starts = memset(pattern, 0, layout->pattern_count * sizeof *pattern);
        memset(values, 0, layout->value_count * sizeof *values);
        for (size_t b = 0, stored = 0; b < count; b++) {
            if (!repeats(blocks, b)) {
                starts[blocks[b].line + 1]++;
                starts[opened.lines + 1 + stored++] = (uint32_t)blocks[b].column;
            }
            put_block(values + (stored - 1) * area, m.values + blocks[b].source * area, layout->shape, flips,
                      repeats(blocks, b));
        }
        for (size_t line = 0; line < opened.lines; line++)
            starts[line + 1] += starts[line];
    }
    free(blocks);
    return fits;
}

/* ---- Unpacking ---- */

void *abele_popsparse_unpack(const abele_popsparse_layout *layout, size_t pattern_count,
                             const uint16_t *pattern, size_t value_count, const double *values,
                             abele_popsparse_format format, abele_popsparse_matrix *matrix)
{
    ab_pattern opened;
    if (!open_layout(layout, format, pattern, &opened))
        return NULL;
    if (pattern_count != layout->pattern_count || value_count != layout->value_count)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "sparsity data has a pattern of %zu and %zu values, but these parameters and options "
                       "give %zu and %zu",
                       pattern_count, value_count, layout->pattern_count, layout->value_count);
    if (!ab_given(pattern) || !ab_given(values) || !ab_given(matrix) ||
        !ab_pattern_check(&opened, 0, opened.lines))
        return NULL;

    const size_t count = opened.starts[opened.lines], area = opened.area;
    block *blocks = AB_NEW(block, count);
    for (size_t line = 0; line < opened.lines; line++)
        for (size_t at = opened.starts[line]; at < opened.starts[line + 1]; at++)
            blocks[at] = (block){line, opened.columns[at], at};
    const bool flips = layout->is_transposed != (format == ABELE_POPSPARSE_CSC);
    sort_blocks(blocks, count, flips);

    const abele_sparse_shape shape = flipped_if(flips, layout->shape);
    const size_t row_count = format == ABELE_POPSPARSE_COO ? count : shape.rows / shape.block_rows + 1;
    double *sorted = ab_alloc(1, count * area * sizeof(double) + (row_count + count + 1) * sizeof(size_t));
    size_t *rows = (size_t *)(sorted + count * area), *columns = rows + row_count;
    for (size_t b = 0; b < count; b++) {
        put_block(sorted + b * area, values + blocks[b].source * area, shape, flips, false);
        columns[b] = blocks[b].column * shape.block_columns;
        if (format == ABELE_POPSPARSE_COO)
            rows[b] = blocks[b].line * shape.block_rows;
        else
            rows[blocks[b].line + 1] += area;
    }
    for (size_t line = 1; format != ABELE_POPSPARSE_COO && line < row_count; line++)
        rows[line] += rows[line - 1];
    free(blocks);
    *matrix = by_rows(
        (abele_popsparse_matrix){format, shape, row_count, count, count * area, rows, columns, sorted});
    return sorted;
}
