/* A sparse matrix, or its transpose, times a dense one.
 *
 * The first stage checks the pattern, and for a transpose lists its blocks by column. In the second, each
 * element of the result is one sum in the order of the pattern, and a patch of those is kept in registers. */
#include "ops/sparse/kernel.h"
#include "ops/vector/versions.h"

#include <string.h>

enum { VALUES = AB_SPARSE_OTHERS, DENSE, OPERANDS };

/* A patch is one row or PATCH_ROWS, by a power of two, in pieces that are at most the widest vector. */
enum { PIECE = 16, MOST_PIECES = 8, PATCH_ROWS = 4 };
enum { WIDEST_ROW = MOST_PIECES * PIECE, WIDEST_PATCH = WIDEST_ROW / PATCH_ROWS };

/* The matrix that multiplies: the pattern's own, or its transpose. */
typedef struct product {
    const ab_pattern_word *starts, *columns;
    const ab_pattern_word *blocks; /* where each has its values; NULL if they are in order */
    size_t block_rows, block_columns;
    size_t row_step, column_step; /* within a block's values */
    size_t length;                /* of the rows of `dense` and `result` */
    const float *values, *dense;
    float *result;
} product;

/* What is known of the blocks where a loop is compiled. */
typedef enum form { ELEMENTS, LISTED_ELEMENTS, BLOCKS } form;

/* The loops over a patch's pieces are unrolled and those within one are vectors, so `sums` is registers. */
AB_INLINED void sum_patch(const product *p, form kind, size_t line, size_t row, size_t left, size_t height,
                          size_t width)
{
    const size_t rows = kind == BLOCKS ? p->block_rows : 1, depth = kind == BLOCKS ? p->block_columns : 1;
    const size_t lanes = AB_MIN(width, PIECE), across = width / lanes;
    const bool is_listed = kind == BLOCKS ? p->blocks != NULL : kind == LISTED_ELEMENTS;
    float sums[MOST_PIECES][PIECE];
#pragma GCC unroll 8
    for (size_t piece = 0; piece < height * across; piece++)
#pragma omp simd
        for (size_t x = 0; x < lanes; x++)
            sums[piece][x] = 0;
    for (size_t at = p->starts[line], end = p->starts[line + 1]; at < end; at++) {
        const float *values = p->values + (is_listed ? p->blocks[at] : at) * rows * depth + row * p->row_step;
        const float *dense = p->dense + p->columns[at] * depth * p->length + left;
        for (size_t j = 0; j < depth; j++)
#pragma GCC unroll 8
            for (size_t piece = 0; piece < height * across; piece++) {
                const float value = values[piece / across * p->row_step + j * p->column_step];
#pragma omp simd
                for (size_t x = 0; x < lanes; x++)
                    sums[piece][x] += value * dense[j * p->length + piece % across * lanes + x];
            }
    }
    float *result = p->result + (line * rows + row) * p->length + left;
#pragma GCC unroll 8
    for (size_t piece = 0; piece < height * across; piece++)
#pragma omp simd
        for (size_t x = 0; x < lanes; x++)
            result[piece / across * p->length + piece % across * lanes + x] = sums[piece][x];
}

/* Does as many strips of `width` columns as fit from `left` on, and returns where they end. A strip of the
 * dense matrix stays in the cache while all the box's lines use it. */
AB_INLINED size_t sum_strips(const product *p, form kind, const abele_box *box, size_t left, size_t width)
{
    const size_t rows = kind == BLOCKS ? p->block_rows : 1;
    for (; left + width <= box->end[1]; left += width)
        for (size_t line = box->begin[0]; line < box->end[0]; line++) {
            size_t row = 0;
            for (; row + PATCH_ROWS <= rows; row += PATCH_ROWS)
                sum_patch(p, kind, line, row, left, PATCH_ROWS, width);
            for (; row < rows; row++)
                sum_patch(p, kind, line, row, left, 1, width);
        }
    return left;
}

AB_INLINED void sum_box(const product *p, form kind, const abele_box *box)
{
    size_t left = box->begin[1];
    if (kind != BLOCKS) {
        left = sum_strips(p, kind, box, left, WIDEST_ROW);
        left = sum_strips(p, kind, box, left, WIDEST_ROW / 2);
    }
    left = sum_strips(p, kind, box, left, WIDEST_PATCH);
    left = sum_strips(p, kind, box, left, 16);
    left = sum_strips(p, kind, box, left, 8);
    left = sum_strips(p, kind, box, left, 4);
    sum_strips(p, kind, box, left, 1);
}

AB_VERSIONS(sum_elements, (p, box), sum_box(&p, ELEMENTS, box), product p, const abele_box *box)
AB_VERSIONS(sum_listed_elements, (p, box), sum_box(&p, LISTED_ELEMENTS, box), product p, const abele_box *box)
AB_VERSIONS(sum_blocks, (p, box), sum_box(&p, BLOCKS, box), product p, const abele_box *box)

/* The transpose's pattern, in the workspace. `starts` has one spare place. */
typedef struct listing {
    ab_pattern_word *starts, *columns, *blocks;
} listing;

static listing listing_in(void *workspace, const ab_pattern *pattern)
{
    ab_pattern_word *starts = workspace, *columns = starts + pattern->width + 2;
    return (listing){starts, columns, columns + pattern->capacity};
}

static void list_by_column(const ab_pattern *pattern, listing list)
{
    memset(list.starts, 0, (pattern->width + 2) * sizeof *list.starts);
    for (size_t at = 0, end = pattern->starts[pattern->lines]; at < end; at++)
        list.starts[pattern->columns[at] + 2]++;
    for (size_t column = 2; column < pattern->width + 2; column++)
        list.starts[column] += list.starts[column - 1];
    for (uint32_t line = 0; line < pattern->lines; line++)
        for (uint32_t at = pattern->starts[line], end = pattern->starts[line + 1]; at < end; at++) {
            const size_t place = list.starts[pattern->columns[at] + 1]++;
            list.columns[place] = line;
            list.blocks[place] = at;
        }
}

static bool is_transposed(const abele_kernel_call *call)
{
    return ((const ab_sparse_parameters *)call->parameters)->is_transposed != 0;
}

static bool plan_product(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    ab_pattern pattern;
    if (!ab_sparse_open(call, OPERANDS, &pattern))
        return false;
    const abele_sparse_shape shape =
        is_transposed(call) ? ab_sparse_shape_transposed(pattern.shape) : pattern.shape;
    const size_t length = ab_float_columns(&call->operands[AB_SPARSE_RESULT], shape.rows),
                 lines = shape.rows / shape.block_rows;
    if (length == 0 || ab_float_columns(&call->operands[DENSE], shape.columns) != length ||
        !ab_is_floats(&call->operands[VALUES], pattern.value_count))
        return ab_sparse_refuse();

    plan->spaces[0] = ab_pattern_space(&pattern);
    if (is_transposed(call)) {
        plan->spaces[0] = (abele_space){1, {1}, .operations = 64 * (double)pattern.capacity + (double)lines};
        plan->workspace_bytes = (pattern.width + 2 + 2 * pattern.capacity) * sizeof(ab_pattern_word);
    }

    /* A term costs about a vector's worth however few columns there are. */
    const double terms = (double)pattern.value_count / (double)lines + (double)shape.block_rows;
    plan->spaces[1] = (abele_space){2, {lines, length}, {1, WIDEST_ROW}, terms * (4 + 32 / (double)length)};
    plan->cycles = ab_sparse_cycles((double)pattern.value_count * (double)length);
    return true;
}

static bool run_product(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    ab_pattern pattern;
    if (!ab_sparse_open(call, OPERANDS, &pattern))
        return false;
    if (stage == 0 && !is_transposed(call))
        return ab_pattern_check(&pattern, box->begin[0], box->end[0]);
    if (stage == 0) {
        if (!ab_pattern_check(&pattern, 0, pattern.lines))
            return false;
        list_by_column(&pattern, listing_in(call->workspace, &pattern));
        return true;
    }

    const size_t rows = pattern.shape.block_rows, columns = pattern.shape.block_columns;
    product p = {pattern.starts, pattern.columns, NULL, rows, columns, .row_step = columns, .column_step = 1};
    if (is_transposed(call)) {
        const listing list = listing_in(call->workspace, &pattern);
        p = (product){list.starts, list.columns,  list.blocks,           columns,
                      rows,        .row_step = 1, .column_step = columns};
    }
    p.length = call->operands[DENSE].shape[1];
    p.values = call->operands[VALUES].data;
    p.dense = call->operands[DENSE].data;
    p.result = call->operands[AB_SPARSE_RESULT].data;
    (pattern.area > 1 ? sum_blocks : p.blocks ? sum_listed_elements : sum_elements)(p, box);
    return true;
}

__attribute__((constructor)) static void register_sparse_product(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_SPARSE_PRODUCT_KERNEL,
                                          .plan = plan_product,
                                          .run_box = run_product});
}
