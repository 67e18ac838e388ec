/* See kernels.h. */
#include "ops/layer/kernels.h"

#include "ops/box.h"
#include "ops/layer/recipe.h"

#include <string.h>

enum { PACKED, UNPACKED };

bool ab_layer_packed_shape(const ab_layer_sizes *sizes, size_t shape[2])
{
    const ab_layer_recipe *recipe = ab_layer_recipe_for(sizes);
    if (!recipe)
        return false;
    shape[0] = ab_divide_up(recipe->cells.extents[AB_CELL_OUTS], recipe->cells.grains[AB_CELL_OUTS]);
    shape[1] = recipe->chunk_floats;
    return true;
}

static bool is_permutation(ab_layer_order order)
{
    unsigned seen = 0;
    for (size_t d = 0; d < AB_LAYER_RANK; d++)
        seen |= 1U << AB_MIN(order.dims[d], AB_LAYER_RANK);
    return seen == (1U << AB_LAYER_RANK) - 1;
}

static bool is_consistent(const ab_layer *layer)
{
    const ab_layer_sizes *sizes = &layer->sizes;
    const size_t *output = sizes->shapes[AB_OUTPUT], *input = sizes->shapes[AB_INPUT],
                 *filter = sizes->shapes[AB_WEIGHTS];
    bool fits = sizes->rank >= 1 && sizes->rank <= AB_MOST_FIELDS && output[AB_IMAGE] == input[AB_IMAGE] &&
                output[AB_GROUP] == input[AB_GROUP] && output[AB_GROUP] == filter[AB_GROUP] &&
                output[AB_CHANNEL] == filter[AB_IMAGE] && input[AB_CHANNEL] == filter[AB_CHANNEL];
    for (size_t d = sizes->rank; fits && d < AB_MOST_FIELDS; d++)
        fits = output[AB_FIELD + d] == 1 && input[AB_FIELD + d] == 1 && filter[AB_FIELD + d] == 1 &&
               memcmp(&sizes->slides[d], &ab_layer_unit_slide, sizeof(ab_slide)) == 0;
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++)
        fits &= is_permutation(layer->orders[o]);
    return fits && ab_layer_is_fast(layer, NULL) && ab_layer_is_correlation(sizes) == !layer->packed_floats;
}

static bool holds_operand(const ab_layer *layer, size_t operand, const abele_array *array)
{
    bool fits = array->rank == AB_LAYER_RANK && ab_is_half_or_float(array->type);
    for (size_t d = 0; fits && d < AB_LAYER_RANK; d++)
        fits = array->shape[d] == layer->sizes.shapes[operand][layer->orders[operand].dims[d]];
    return fits;
}

static bool holds_packed(const ab_layer *layer, const abele_array *array)
{
    size_t shape[2];
    return layer->packed_floats && ab_layer_packed_shape(&layer->sizes, shape) &&
           shape[1] == layer->packed_floats && array->type == ABELE_FLOAT && array->rank == 2 &&
           memcmp(array->shape, shape, sizeof shape) == 0;
}

/* ---- The layer ---- */

static bool plan_layer(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const ab_layer *layer = call->parameters;
    const abele_array *operands = call->operands;
    if (call->parameter_bytes != sizeof *layer || !is_consistent(layer) ||
        call->operand_count < AB_LAYER_OPERANDS || call->operand_count > AB_LAYER_OPERANDS + 1 ||
        (call->operand_count > AB_LAYER_OPERANDS && operands[AB_LAYER_OPERANDS].count != 1) ||
        !holds_operand(layer, AB_OUTPUT, &operands[AB_OUTPUT]) ||
        !holds_operand(layer, AB_INPUT, &operands[AB_INPUT]) ||
        !(layer->packed_floats ? holds_packed(layer, &operands[AB_WEIGHTS])
                               : holds_operand(layer, AB_WEIGHTS, &operands[AB_WEIGHTS])))
        return false;
    ab_layer_plan(layer, plan);
    plan->strided = 1 << AB_OUTPUT;
    plan->never_fails = true;
    return true;
}

static bool run_layer(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    return ab_layer_run(call->parameters, call, true, stage, box);
}

static void touch_layer(const abele_kernel_call *call, size_t stage, const abele_box *box,
                        abele_region_visitor *visit, void *context)
{
    ab_layer_touch(call->parameters, stage, box, visit, context);
    if (call->operand_count > AB_LAYER_OPERANDS)
        ab_touch_range(call, AB_LAYER_OPERANDS, 0, 1, visit, context);
}

/* ---- Packing; the space has a point for each chunk ---- */

static bool plan_pack(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const ab_layer *layer = call->parameters;
    if (call->parameter_bytes != sizeof *layer || call->operand_count != 2 || !is_consistent(layer) ||
        !holds_packed(layer, &call->operands[PACKED]) ||
        !holds_operand(layer, AB_WEIGHTS, &call->operands[UNPACKED]))
        return false;
    plan->spaces[0] =
        (abele_space){1, {call->operands[PACKED].shape[0]}, .operations = 4 * (double)layer->packed_floats};
    plan->strided = 1 << UNPACKED;
    plan->never_fails = true;
    return true;
}

static bool run_pack(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const ab_layer *layer = call->parameters;
    const ab_layer_recipe *recipe = ab_layer_recipe_for(&layer->sizes);
    if (!recipe)
        return false;
    const ab_strided weights = ab_layer_array(layer, &call->operands[UNPACKED], AB_WEIGHTS, true);
    for (size_t chunk = box->begin[0]; chunk < box->end[0]; chunk++)
        ab_layer_recipe_pack(recipe, &weights, chunk * recipe->cells.grains[AB_CELL_OUTS],
                             (float *)call->operands[PACKED].data + chunk * layer->packed_floats);
    return true;
}

static void touch_pack(const abele_kernel_call *call, size_t stage, const abele_box *box,
                       abele_region_visitor *visit, void *context)
{
    (void)stage;
    const ab_layer *layer = call->parameters;
    const abele_array *weights = &call->operands[UNPACKED];
    const size_t chunk = ab_cells_of(&layer->sizes).grains[AB_CELL_OUTS];
    size_t begin[AB_LAYER_RANK], end[AB_LAYER_RANK];
    for (size_t d = 0; d < AB_LAYER_RANK; d++) {
        const bool counts_outs = layer->orders[AB_WEIGHTS].dims[d] == AB_IMAGE;
        begin[d] = counts_outs ? box->begin[0] * chunk : 0;
        end[d] = counts_outs ? AB_MIN(box->end[0] * chunk, weights->shape[d]) : weights->shape[d];
    }
    visit(context, &(abele_region){UNPACKED, AB_LAYER_RANK, weights->shape, begin, end});
    ab_touch_range(call, PACKED, box->begin[0] * layer->packed_floats, box->end[0] * layer->packed_floats,
                   visit, context);
}

__attribute__((constructor)) static void register_layers(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_LAYER_KERNEL,
                                          .plan = plan_layer,
                                          .run_box = run_layer,
                                          .touch = touch_layer});
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_PACK_KERNEL,
                                          .plan = plan_pack,
                                          .run_box = run_pack,
                                          .touch = touch_pack});
}
