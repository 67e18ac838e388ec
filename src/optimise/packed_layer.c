#include "optimise/packed_layer.h"

#include "ops/layer/cells.h"
#include "ops/layer/kernels.h"
#include "ops/linear/as_layer.h"
#include "tensor/tensor.h"

static bool find_packing(const ab_kernel_step *step, const ab_kernel_call *call, ab_layer *layer,
                         size_t shape[2])
{
    return ab_kernel_may_be_layer(step->name) && ab_layer_of_kernel(step->name, &call->call, layer) &&
           !ab_layer_is_correlation(&layer->sizes) && ab_layer_packed_shape(&layer->sizes, shape);
}

size_t ab_packed_floats(const ab_kernel_step *step, const ab_kernel_call *call)
{
    ab_layer layer;
    size_t shape[2];
    return find_packing(step, call, &layer, shape) ? shape[0] * shape[1] : 0;
}

ab_packed_layer ab_packed_layer_of(const ab_kernel_step *step, const ab_kernel_call *call, uint32_t variable,
                                   ab_arena *arena)
{
    ab_layer *layer = AB_ARENA_NEW(arena, ab_layer, 1);
    size_t *packed_shape = AB_ARENA_NEW(arena, size_t, 2);
    find_packing(step, call, layer, packed_shape);
    layer->packed_floats = packed_shape[1];

    ab_kernel_operand *operands = AB_ARENA_COPY(arena, step->operands, step->operand_count);
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++) {
        size_t *shape = AB_ARENA_NEW(arena, size_t, AB_LAYER_RANK);
        for (size_t d = 0; d < AB_LAYER_RANK; d++)
            shape[d] = layer->sizes.shapes[o][layer->orders[o].dims[d]];
        operands[o].rank = AB_LAYER_RANK;
        operands[o].shape = shape;
    }
    ab_kernel_operand packed = {
        ab_view_of_range(arena, ABELE_FLOAT, variable, 0, packed_shape[0] * packed_shape[1]), 2, packed_shape,
        ABELE_OPERAND_WRITE, false};
    operands[AB_WEIGHTS].needs_copy = false;
    const ab_kernel_operand both[] = {packed, operands[AB_WEIGHTS]};
    packed.use = ABELE_OPERAND_READ;
    operands[AB_WEIGHTS] = packed;

    ab_packed_layer made = {
        {AB_PACK_KERNEL, 0, 2, AB_ARENA_COPY(arena, both, 2), sizeof *layer, .parameters = layer},
        *step,
        AB_CELL_OUTS};
    made.layer.name = AB_LAYER_KERNEL;
    made.layer.version = 0;
    made.layer.operands = operands;
    made.layer.parameter_bytes = sizeof *layer;
    made.layer.parameters = layer;
    return made;
}
