/* Evenly spaced numbers, and grids of them. */
#include "ops/poplin/params.h"

const abele_tensor *abele_poplin_linspace(abele_graph *graph, const char *name, abele_type type, float first,
                                          float last, size_t count)
{
    if (!ab_is_half_or_float(type))
        return ab_fail(ABELE_ERROR_TYPE, "linspace makes half or float, and not %s", abele_type_name(type));
    float *values = count <= ABELE_MAX_ELEMENTS ? calloc(count + 1, sizeof *values) : NULL;
    if (!values)
        return ab_fail(ABELE_ERROR_MEMORY, "linspace: there is no memory for %zu numbers", count);
    const float step = count > 1 ? (last - first) / (float)(count - 1) : 0;
    for (size_t i = 0; i < count; i++)
        values[i] = i == 0 ? first : values[i - 1] + step;
    const abele_tensor *line = abele_graph_add_constant(graph, name ? name : "linspace", type, 1, &count,
                                                        (abele_values){ABELE_FLOAT, count, values});
    free(values);
    return abele_graph_map(graph, line, 0) ? line : NULL;
}

bool abele_poplin_mesh_grid(const abele_tensor *x, const abele_tensor *y, const abele_tensor *grids[2])
{
    if (!ab_given(x) || !ab_given(y) || !ab_given(grids))
        return false;
    if (abele_tensor_rank(x) != 1 || abele_tensor_rank(y) != 1 ||
        abele_tensor_type(x) != abele_tensor_type(y))
        return ab_fail(ABELE_ERROR_SHAPE, "mesh grid of %s and %s: both must have rank 1, and one type",
                       ab_operand_phrase(x).text, ab_operand_phrase(y).text);
    grids[0] = abele_tensor_broadcast(abele_tensor_expand(x, ABELE_DIMS(0)), 0, abele_tensor_count(y));
    grids[1] = abele_tensor_broadcast(abele_tensor_expand(y, ABELE_DIMS(1)), 1, abele_tensor_count(x));
    return grids[0] && grids[1];
}
