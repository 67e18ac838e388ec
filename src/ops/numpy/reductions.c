/* NumPy's reductions, in which a NaN wins, and its running totals. All are made of other operators. */
#include "ops/common.h"

#include <abele/numpy.h>
#include <math.h>

static const abele_tensor *mark_nans(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                     abele_program **steps)
{
    return abele_op_map(graph, name, ABELE_APPLY(IS_NAN, ABELE_TENSOR(tensor)), steps);
}

const abele_tensor *abele_numpy_reduce(abele_graph *graph, const char *name, abele_type type,
                                       const abele_tensor *tensor, abele_reduce how, abele_program **steps)
{
    const abele_tensor *result = abele_op_reduce(graph, name, type, tensor, how, steps);
    if (!result || (how.reduction != ABELE_REDUCE_MIN && how.reduction != ABELE_REDUCE_MAX))
        return result;
    for (size_t i = 0; i < how.dim_count; i++)
        if (abele_tensor_shape(tensor)[how.dims[i]] == 0)
            return ab_fail(ABELE_ERROR_SHAPE,
                           "%s has no least or greatest along dimension %zu, which is empty",
                           ab_operand_phrase(tensor).text, how.dims[i]);
    if (!ab_is_floating(abele_tensor_type(tensor)))
        return result;

    const abele_reduce any = {.reduction = ABELE_REDUCE_OR, .dim_count = how.dim_count, .dims = how.dims};
    const abele_tensor *has_nan =
        abele_op_reduce(graph, name, ABELE_BOOL, mark_nans(graph, name, tensor, steps), any, steps);
    return abele_op_map(graph, name,
                        ABELE_APPLY(SELECT, ABELE_NUMBER(NAN), ABELE_TENSOR(result), ABELE_TENSOR(has_nan)),
                        steps);
}

const abele_tensor *abele_numpy_find_extreme(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                             size_t dim, bool greatest, abele_program **steps)
{
    const abele_tensor *rows =
        abele_tensor_move_dims(tensor, 1, &dim, &(size_t){abele_tensor_rank(tensor) - 1});
    const abele_tensor *places = abele_op_find_extreme(graph, name, rows, greatest, NULL, steps);
    if (!places)
        return NULL;
    if (!ab_is_floating(abele_tensor_type(tensor)))
        return abele_op_map(graph, name, ABELE_CAST(ABELE_INT64, ABELE_TENSOR(places)), steps);

    const abele_tensor *has_nan = NULL;
    const abele_tensor *first_nans =
        abele_op_find_extreme(graph, name, mark_nans(graph, name, rows, steps), true, &has_nan, steps);
    const abele_expr *place =
        ABELE_APPLY(SELECT, ABELE_TENSOR(first_nans), ABELE_TENSOR(places), ABELE_TENSOR(has_nan));
    return abele_op_map(graph, name, ABELE_CAST(ABELE_INT64, place), steps);
}

/* Entries first, first + 2 * gap, first + 4 * gap... each take in the one that is `gap` before. */
static abele_program *combine_across(const abele_tensor *totals, size_t dim, abele_operation operation,
                                     size_t first, size_t gap)
{
    const size_t extent = abele_tensor_shape(totals)[dim];
    const abele_tensor *later =
        abele_tensor_subsample(abele_tensor_slice(totals, dim, first, extent), dim, 2 * gap);
    const abele_tensor *earlier =
        abele_tensor_subsample(abele_tensor_slice(totals, dim, first - gap, extent - gap), dim, 2 * gap);
    return abele_op_assign(later, &(abele_expr){.operation = operation,
                                                .arguments = {ABELE_TENSOR(earlier), ABELE_TENSOR(later)}});
}

/* Brent and Kung's scan (1982): totals of ever longer runs, which are then handed on to the entries between.
 */
const abele_tensor *abele_numpy_accumulate(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                           size_t dim, abele_operation operation, abele_program **steps)
{
    if (!ab_given(tensor))
        return NULL;
    if (dim >= abele_tensor_rank(tensor))
        return ab_fail(ABELE_ERROR_INDEX, "accumulate: there is no dimension %zu in %s", dim,
                       ab_operand_phrase(tensor).text);
    const abele_type type = abele_tensor_type(tensor), working = type == ABELE_HALF ? ABELE_FLOAT : type;
    const abele_tensor *totals = abele_op_map(graph, name, ABELE_CAST(working, ABELE_TENSOR(tensor)), steps);
    const size_t extent = abele_tensor_shape(tensor)[dim];
    bool ok = totals != NULL;
    size_t gap = 1;
    for (; ok && 2 * gap <= extent; gap *= 2)
        ok = ab_add_named(steps, name, combine_across(totals, dim, operation, 2 * gap - 1, gap));
    for (; ok && gap > 0; gap /= 2)
        ok = 3 * gap > extent ||
             ab_add_named(steps, name, combine_across(totals, dim, operation, 3 * gap - 1, gap));
    if (!ok)
        return NULL;
    return working == type ? totals
                           : abele_op_map(graph, name, ABELE_CAST(type, ABELE_TENSOR(totals)), steps);
}
