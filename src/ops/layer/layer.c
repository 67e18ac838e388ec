#include "ops/layer/layer.h"

#include <string.h>

ab_layer_part ab_layer_whole(const ab_layer *layer, size_t operand)
{
    ab_layer_part whole = {0};
    memcpy(whole.end, layer->sizes.shapes[operand], sizeof whole.end);
    return whole;
}

void ab_layer_visit(const ab_layer *layer, size_t operand, const ab_layer_part *part,
                    abele_region_visitor *visit, void *context)
{
    size_t shape[AB_LAYER_RANK], begin[AB_LAYER_RANK], end[AB_LAYER_RANK];
    for (size_t d = 0; d < AB_LAYER_RANK; d++) {
        const size_t dim = layer->orders[operand].dims[d];
        shape[d] = layer->sizes.shapes[operand][dim];
        begin[d] = part->begin[dim];
        end[d] = part->end[dim];
    }
    visit(context, &(abele_region){operand, AB_LAYER_RANK, shape, begin, end});
}

ab_strided ab_dense_floats(void *data, const size_t *shape, ab_layer_order order)
{
    ab_strided dense = {data, ABELE_FLOAT, {0}};
    size_t stride = 1;
    for (size_t d = AB_LAYER_RANK; d-- > 0; stride *= shape[order.dims[d]])
        dense.strides[order.dims[d]] = (ptrdiff_t)stride;
    return dense;
}

ab_strided ab_layer_array(const ab_layer *layer, const abele_array *array, size_t operand, bool is_strided)
{
    ab_strided found = ab_dense_floats(array->data, layer->sizes.shapes[operand], layer->orders[operand]);
    found.type = array->type;
    for (size_t d = 0; is_strided && array->rank == AB_LAYER_RANK && d < AB_LAYER_RANK; d++)
        found.strides[layer->orders[operand].dims[d]] = array->strides[d];
    return found;
}

bool ab_lie_alike(const size_t *shape, const ab_strided *a, const ab_strided *b)
{
    for (size_t d = 0; d < AB_LAYER_RANK; d++)
        if (shape[d] > 1 && a->strides[d] != b->strides[d])
            return false;
    return a->type == b->type;
}
