/* The spatial softmax: a product of the weights and a table of coordinates. */
#include "ops/common.h"

#include <abele/poplin.h>
#include <abele/popnn.h>

/* {height * width, 2}, as a view of one constant for each axis. */
static const abele_tensor *add_coordinates(abele_graph *graph, size_t height, size_t width)
{
    const abele_tensor *y = abele_poplin_linspace(graph, "coordinates", ABELE_FLOAT, -1, 1, height),
                       *x = abele_poplin_linspace(graph, "coordinates", ABELE_FLOAT, -1, 1, width), *grids[2];
    if (!abele_poplin_mesh_grid(x, y, grids))
        return NULL;
    for (size_t axis = 0; axis < 2; axis++)
        grids[axis] = abele_tensor_reshape(grids[axis], ABELE_DIMS(height * width, 1));
    return abele_tensor_concat(1, ABELE_TENSORS(grids[1], grids[0]));
}

const abele_tensor *abele_popnn_spatial_softmax(abele_graph *graph, const char *name,
                                                const abele_tensor *fields, double initial, bool has_softmax,
                                                const abele_tensor **temperature, abele_program **steps)
{
    if (!ab_given(fields) || !ab_given(temperature))
        return NULL;
    const abele_type type = abele_tensor_type(fields);
    if (abele_tensor_rank(fields) != 3 || !ab_is_half_or_float(type))
        return ab_fail(ab_is_half_or_float(type) ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "spatial softmax of %s: it must be {fields, height, width} of half or float",
                       ab_operand_phrase(fields).text);
    name = name ? name : "spatial softmax";
    const size_t *shape = abele_tensor_shape(fields);
    *temperature = ab_add_spread(graph, "temperature", type, 0, NULL);
    if (!abele_graph_set_initial(graph, *temperature, ABELE_SCALAR(initial)))
        return NULL;
    const abele_expr *cooled =
        ABELE_APPLY(DIVIDE, ABELE_CAST(ABELE_FLOAT, ABELE_TENSOR(abele_tensor_flatten(fields))),
                    ABELE_CAST(ABELE_FLOAT, ABELE_TENSOR(*temperature)));
    const abele_tensor *weights = abele_op_map(graph, name, cooled, steps);
    if (has_softmax)
        weights = abele_op_activate(graph, name, ABELE_SOFTMAX, weights, steps);
    return abele_op_matmul(graph, name, type,
                           abele_tensor_reshape(weights, ABELE_DIMS(shape[0], shape[1] * shape[2])),
                           add_coordinates(graph, shape[1], shape[2]), steps);
}
