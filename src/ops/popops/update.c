/* popops' additions to the rows of a table: with partial sums of another type, and at constant offsets. */
#include "ops/cast.h"
#include "ops/common.h"

#include <abele/popops.h>
#include <inttypes.h>

abele_program *abele_popops_update_add(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                       const abele_tensor *windows, const abele_tensor *offsets,
                                       const abele_slicing *slicing, const abele_tensor *scale,
                                       abele_type partial_type)
{
    if (!ab_given(tensor) || !ab_given(windows) || !ab_given(scale))
        return NULL;
    const abele_type type = abele_tensor_type(tensor);
    if ((type == partial_type && abele_tensor_type(windows) == type) || abele_tensor_count(scale) != 1)
        return abele_op_update_scaled(tensor, windows, offsets, slicing, scale);
    if (type == ABELE_FLOAT && partial_type == ABELE_HALF)
        return ab_fail(ABELE_ERROR_TYPE,
                       "update of %s: its partial sums cannot be halves; set partialType to float",
                       ab_operand_phrase(tensor).text);

    const abele_tensor *totals = abele_graph_add_like(graph, name, partial_type, 1, &tensor);
    abele_program *steps = abele_program_sequence(ABELE_PROGRAMS(abele_op_fill(totals, ABELE_SCALAR(0))));
    windows = ab_cast_to(graph, name, partial_type, windows, &steps);
    steps =
        abele_program_append(steps, abele_op_update(totals, windows, offsets, slicing, ABELE_COMBINE_ADD));
    const abele_expr *scaled =
        ABELE_APPLY(MULTIPLY, ABELE_CAST(partial_type, ABELE_TENSOR(scale)), ABELE_TENSOR(totals));
    const abele_expr *sum = ABELE_APPLY(ADD, ABELE_CAST(partial_type, ABELE_TENSOR(tensor)), scaled);
    return abele_program_append(steps, abele_op_assign(tensor, ABELE_CAST(type, sum)));
}

const abele_tensor *abele_popops_offsets(abele_graph *graph, const abele_tensor *tensor, size_t dim,
                                         size_t count, const uint32_t *offsets, abele_offset_rule rule)
{
    if (!ab_given(tensor) || (count > 0 && !ab_given(offsets)))
        return NULL;
    if (dim >= abele_tensor_rank(tensor))
        return ab_fail(ABELE_ERROR_INDEX, "there is no dimension %zu to slice in %s", dim,
                       ab_operand_phrase(tensor).text);
    const size_t extent = abele_tensor_shape(tensor)[dim];
    for (size_t i = 0; rule.bad == ABELE_OFFSET_FAILS && i < count; i++)
        if (offsets[i] >= extent + rule.extent_skips)
            return ab_fail(ABELE_ERROR_INDEX, "offset %" PRIu32 " is outside dimension %zu of %s", offsets[i],
                           dim, ab_operand_phrase(tensor).text);
    const abele_values values = count ? (abele_values){ABELE_UINT32, count, offsets} : ABELE_SCALAR(0);
    const abele_tensor *constant =
        abele_graph_add_constant(graph, "offsets", ABELE_UINT32, ABELE_DIMS(count, 1), values);
    return abele_graph_map_linearly(graph, constant, NULL) ? constant : NULL;
}

static bool meet_again(size_t extent, size_t count, const uint32_t *offsets, abele_offset_rule rule)
{
    bool *is_met = AB_NEW(bool, extent), again = false;
    for (size_t i = 0; extent > 0 && i < count; i++) {
        const size_t entry = offsets[i] < extent ? offsets[i] : 0;
        if (offsets[i] < extent || rule.bad == ABELE_OFFSET_IS_ZERO) {
            again |= is_met[entry];
            is_met[entry] = true;
        }
    }
    free(is_met);
    return again;
}

abele_program *abele_popops_update_add_at(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                          const abele_tensor *windows, size_t dim, size_t count,
                                          const uint32_t *offsets, abele_offset_rule rule,
                                          const abele_tensor *scale)
{
    const abele_tensor *constant = abele_popops_offsets(graph, tensor, dim, count, offsets, rule);
    if (!constant || !ab_given(scale))
        return NULL;
    const abele_type type = abele_tensor_type(tensor);
    const bool widens =
        type == ABELE_HALF && (abele_tensor_type(windows) != type ||
                               meet_again(abele_tensor_shape(tensor)[dim], count, offsets, rule));
    abele_program *steps = abele_program_sequence(0, NULL);
    if (!ab_is_floating(type) || !ab_is_floating(abele_tensor_type(scale)))
        scale = ab_cast_to(graph, name, type, scale, &steps);
    abele_program *update =
        abele_popops_update_add(graph, name, tensor, windows, constant,
                                &(abele_slicing){1, &dim, .rule = rule}, scale, widens ? ABELE_FLOAT : type);
    return abele_program_append(steps, update);
}
