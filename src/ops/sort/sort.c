/* Sorting and top-k: checking their arguments, and bringing them to the form that the kernel takes. */
#include "ops/common.h"
#include "ops/sort/sort_kernel.h"

#include <string.h>

/* `values` may be the keys themselves. */
static bool check_ranking(const char *verb, const abele_tensor *keys, const abele_tensor *values,
                          abele_ranking ranking)
{
    if (!ab_given(keys) || !ab_given(values))
        return false;
    const ab_phrase what = ab_phrase_of("%s of %s", verb, ab_operand_phrase(keys).text);
    const size_t rank = abele_tensor_rank(keys), *shape = abele_tensor_shape(keys);
    if (abele_tensor_type(keys) == ABELE_QUARTER)
        return ab_fail(ABELE_ERROR_TYPE, "%s: quarters cannot be compared", what.text);
    if (ranking.dim >= rank)
        return ab_fail(ABELE_ERROR_INDEX, "%s: there is no dimension %zu", what.text, ranking.dim);
    if (shape[ranking.dim] > (size_t)1 << 32)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%s: dimension %zu is longer than the limit of 2^32", what.text,
                       ranking.dim);
    if (ranking.k > shape[ranking.dim])
        return ab_fail(ABELE_ERROR_SHAPE, "%s: k is %zu, but dimension %zu has only %zu entries", what.text,
                       ranking.k, ranking.dim, shape[ranking.dim]);
    return ab_has_shape(values, rank, shape) ||
           ab_fail(ABELE_ERROR_SHAPE, "%s: the values, %s, have another shape", what.text,
                   ab_operand_phrase(values).text);
}

/* `tensors` are the kernel's operands. */
static abele_program *rank_rows(size_t count, const abele_tensor *const *tensors, abele_ranking ranking)
{
    const size_t last = abele_tensor_rank(tensors[AB_SORT_KEYS]) - 1;
    abele_operand operands[AB_SORT_VALUES + 1];
    for (size_t i = 0; i < count; i++)
        operands[i] = (abele_operand){abele_tensor_move_dims(tensors[i], 1, &ranking.dim, &last),
                                      i == AB_SORT_KEYS || i == AB_SORT_VALUES ? ABELE_OPERAND_READ
                                                                               : ABELE_OPERAND_WRITE};
    const ab_sort_parameters parameters = {ranking.largest, ranking.descending};
    return abele_program_kernel(AB_SORT_KERNEL, count, operands, &parameters, sizeof parameters);
}

static const abele_tensor *add_chosen(abele_graph *graph, const char *name, abele_type type,
                                      const abele_tensor *keys, abele_ranking ranking)
{
    size_t shape[ABELE_MAX_RANK];
    memcpy(shape, abele_tensor_shape(keys), abele_tensor_rank(keys) * sizeof *shape);
    shape[ranking.dim] = ranking.k;
    return ab_add_spread(graph, name, type, abele_tensor_rank(keys), shape);
}

const abele_tensor *abele_op_top_k(abele_graph *graph, const char *name, const abele_tensor *keys,
                                   abele_ranking ranking, const abele_tensor **positions,
                                   abele_program **steps)
{
    if (!check_ranking("top-k", keys, keys, ranking))
        return NULL;
    const abele_tensor *tensors[] = {keys, add_chosen(graph, name, abele_tensor_type(keys), keys, ranking),
                                     NULL};
    if (positions)
        tensors[AB_SORT_CHOSEN_OTHERS] = add_chosen(graph, name, ABELE_UINT32, keys, ranking);
    if (!ab_add_named(steps, name, rank_rows(positions ? 3 : 2, tensors, ranking)))
        return NULL;
    if (positions)
        *positions = tensors[AB_SORT_CHOSEN_OTHERS];
    return tensors[AB_SORT_CHOSEN_KEYS];
}

const abele_tensor *abele_op_top_k_with(abele_graph *graph, const char *name, const abele_tensor *keys,
                                        const abele_tensor *values, abele_ranking ranking,
                                        const abele_tensor **chosen, abele_program **steps)
{
    if (!ab_given(chosen) || !check_ranking("top-k", keys, values, ranking))
        return NULL;
    const abele_tensor *chosen_keys = add_chosen(graph, name, abele_tensor_type(keys), keys, ranking);
    const abele_tensor *chosen_values = add_chosen(graph, name, abele_tensor_type(values), keys, ranking);
    abele_program *step = rank_rows(ABELE_TENSORS(keys, chosen_keys, chosen_values, values), ranking);
    if (!ab_add_named(steps, name, abele_program_copy_metadata(step, values, chosen_values)))
        return NULL;
    *chosen = chosen_values;
    return chosen_keys;
}

abele_program *abele_op_sort(const abele_tensor *keys, size_t dim, bool descending)
{
    const abele_ranking ranking = {.dim = dim, .descending = descending};
    return check_ranking("sort", keys, keys, ranking) ? rank_rows(ABELE_TENSORS(keys, keys), ranking) : NULL;
}

abele_program *abele_op_sort_with(const abele_tensor *keys, const abele_tensor *values, size_t dim,
                                  bool descending)
{
    const abele_ranking ranking = {.dim = dim, .descending = descending};
    return check_ranking("sort", keys, values, ranking)
               ? rank_rows(ABELE_TENSORS(keys, keys, values, values), ranking)
               : NULL;
}
