/* The spatial softmax: a product of the weights and a table of coordinates. */
#include "ops/common.h"

#include <abele/popnn.h>

static double coordinate(size_t index, size_t extent)
{
    return extent > 1 ? 2 * (double)index / (double)(extent - 1) - 1 : -1;
}

/* {height * width, 2}, as a view of one constant for each axis. */
static const abele_tensor *add_coordinates(abele_graph *graph, abele_type type, const size_t *extents)
{
    const abele_tensor *axes[2];
    for (size_t axis = 0; axis < 2; axis++) {
        double *values = AB_NEW(double, extents[axis] + 1);
        for (size_t i = 0; i < extents[axis]; i++)
            values[i] = coordinate(i, extents[axis]);
        size_t shape[] = {1, 1, 1};
        shape[axis] = extents[axis];
        const abele_tensor *line = abele_graph_add_constant(
            graph, "coordinates", type, 3, shape, (abele_values){ABELE_DOUBLE, extents[axis], values});
        free(values);
        axes[axis] = abele_graph_map_linearly(graph, line, NULL)
                         ? abele_tensor_broadcast(line, 1 - axis, extents[1 - axis])
                         : NULL;
    }
    return abele_tensor_flatten_dims(abele_tensor_concat(2, 2, axes), 0, 2);
}

const abele_tensor *abele_popnn_spatial_softmax(abele_graph *graph, const char *name,
                                                const abele_tensor *fields, double initial, bool has_softmax,
                                                const abele_tensor **temperature, abele_program **steps)
{
    if (!ab_given(fields) || !ab_given(temperature))
        return NULL;
    const abele_type type = abele_tensor_type(fields), wide = ab_working_type(type);
    if (abele_tensor_rank(fields) != 3 || !ab_is_floating(type))
        return ab_fail(ab_is_floating(type) ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "spatial softmax of %s: it must be {fields, height, width} of half, float or double",
                       ab_operand_phrase(fields).text);
    name = name ? name : "spatial softmax";
    const size_t *shape = abele_tensor_shape(fields);
    *temperature = ab_add_spread(graph, "temperature", type, 0, NULL);
    if (!abele_graph_set_initial(graph, *temperature, ABELE_SCALAR(initial)))
        return NULL;
    const abele_expr *cooled =
        ABELE_APPLY(DIVIDE, ABELE_CAST(wide, ABELE_TENSOR(abele_tensor_flatten(fields))),
                    ABELE_CAST(wide, ABELE_TENSOR(*temperature)));
    const abele_tensor *weights = abele_op_map(graph, name, cooled, steps);
    if (has_softmax)
        weights = abele_op_activate(graph, name, ABELE_SOFTMAX, weights, steps);
    return abele_op_matmul(graph, name, type,
                           abele_tensor_reshape(weights, ABELE_DIMS(shape[0], shape[1] * shape[2])),
                           add_coordinates(graph, wide, shape + 1), steps);
}
