/* The room and the tensors of abele/popsparse.h. */
#include "ops/sparse/pattern.h"

#include <abele/popsparse.h>
#include <float.h>
#include <math.h>

double abele_popsparse_ratio(size_t count, size_t elements)
{
    if (count <= elements)
        return count > 0 ? (double)count / (double)elements : 0;
    abele_error_raise(ABELE_ERROR_ARGUMENT, "a matrix of %zu elements cannot have %zu non-zero values",
                      elements, count);
    return -1;
}

ptrdiff_t abele_popsparse_count(double ratio, size_t elements)
{
    if (ratio >= 0 && ratio <= 1) /* a product that is a rounding error above a whole number is that number */
        return (ptrdiff_t)fmin(ceil(ratio * (double)elements * (1 - 2 * DBL_EPSILON)), 0x1p62);
    abele_error_raise(ABELE_ERROR_ARGUMENT, "the ratio of non-zero values is %g; it must be from 0 to 1",
                      ratio);
    return -1;
}

static bool check_shape(size_t groups, abele_sparse_shape shape)
{
    if (groups != 1)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "a sparse matrix has %zu groups, but must have 1; make a matrix for each", groups);
    return ab_sparse_shape_check(shape);
}

/* There is room for a block at least, so that neither tensor is empty. */
static bool make_layout(abele_sparse_shape shape, bool is_transposed, size_t blocks,
                        abele_popsparse_layout *layout)
{
    if (blocks > UINT32_MAX)
        return ab_fail(ABELE_ERROR_OVERFLOW, "a sparse matrix would have %zu blocks; the most is %u", blocks,
                       UINT32_MAX);
    const size_t count = 2 * (shape.rows / shape.block_rows + 1 + AB_MAX(blocks, 1));
    ab_pattern pattern;
    if (!ab_given(layout) || !ab_pattern_open(shape, ABELE_UINT16, count, NULL, &pattern))
        return false;
    *layout = (abele_popsparse_layout){shape, is_transposed, count, pattern.value_count};
    return true;
}

bool abele_popsparse_dynamic_layout(size_t groups, abele_sparse_shape shape, double ratio, double spare,
                                    abele_popsparse_layout *layout)
{
    if (!check_shape(groups, shape))
        return false;
    if (!(spare >= 0))
        return ab_fail(ABELE_ERROR_ARGUMENT, "a sparse matrix's spare room is %g; it must be 0 or more",
                       spare);
    const size_t grid = shape.rows / shape.block_rows * (shape.columns / shape.block_columns);
    const ptrdiff_t expected = abele_popsparse_count(ratio, grid);
    if (expected < 0)
        return false;

    /* A random count's deviation is at most the root of its mean. The constant covers small counts' skew. */
    const double deviations = 6, least_excess = 8, mean = (double)expected;
    const double room = ceil(mean * (1 + spare) + deviations * sqrt(mean) + least_excess);
    return make_layout(shape, false, room < (double)grid ? (size_t)room : grid, layout);
}

bool abele_popsparse_static_layout(size_t groups, abele_sparse_shape shape, bool is_transposed,
                                   size_t value_count, abele_popsparse_layout *layout)
{
    return check_shape(groups, shape) &&
           make_layout(is_transposed ? ab_sparse_shape_transposed(shape) : shape, is_transposed,
                       value_count / (shape.block_rows * shape.block_columns), layout);
}

/* The least divisor of `extent` that is `wanted` or more, or else `extent`. */
static size_t parts_of(size_t extent, double wanted)
{
    size_t best = extent;
    for (size_t divisor = 1; divisor * divisor <= extent; divisor++) {
        if (extent % divisor != 0)
            continue;
        if ((double)divisor >= wanted)
            return divisor;
        const size_t partner = extent / divisor;
        best = (double)partner >= wanted ? partner : best;
    }
    return best;
}

bool abele_popsparse_dense_splits(const abele_graph *graph, abele_type type, size_t inputs, size_t outputs,
                                  double memory_proportion, size_t splits[2])
{
    if (!ab_given(graph) || !ab_given(splits) ||
        !ab_sparse_shape_check((abele_sparse_shape){outputs, inputs, 1, 1}))
        return false;
    const abele_target *target = abele_graph_target(graph);
    const double room = memory_proportion * (double)abele_target_get(target, ABELE_TARGET_TILES) *
                        (double)abele_target_get(target, ABELE_TARGET_BYTES_PER_TILE);
    const double parts = (double)inputs * (double)outputs * (double)abele_type_size(type) / fmax(room, 1);
    splits[1] = parts_of(outputs, parts);
    splits[0] = parts_of(inputs, parts / (double)splits[1]);
    return true;
}

bool abele_popsparse_add_matrix(abele_graph *graph, const char *name, abele_type type,
                                const abele_popsparse_layout *layout, const uint16_t *pattern,
                                abele_sparse *matrix)
{
    if (!ab_given(layout) || !ab_given(matrix))
        return false;
    if (!ab_is_half_or_float(type))
        return ab_fail(ABELE_ERROR_TYPE, "a sparse matrix must be of half or float, not %s",
                       abele_type_name(type));
    const size_t *count = &layout->pattern_count;
    const ab_phrase pattern_name = ab_phrase_of("%s/pattern", name ? name : "sparse");
    const abele_tensor *numbers =
        pattern ? abele_graph_add_constant(graph, pattern_name.text, ABELE_UINT16, 1, count,
                                           (abele_values){ABELE_UINT16, *count, pattern})
                : abele_graph_add_variable(graph, pattern_name.text, ABELE_UINT16, 1, count);
    if (!abele_graph_map_linearly(graph, numbers, NULL))
        return false;
    const abele_tensor *values = ab_add_spread(graph, name, type, 1, &layout->value_count);
    if (values)
        *matrix = (abele_sparse){layout->shape, numbers, values};
    return values != NULL;
}

const abele_tensor *abele_popsparse_add_dense(abele_graph *graph, const char *name, abele_type type,
                                              size_t rows, size_t columns)
{
    return ab_add_spread(graph, name, type, ABELE_DIMS(rows, columns));
}
