/* Replaces convolutions and products that are fast layers by a kernel that takes its operands in the order
 * that it likes best, and its weights as a step of their own has packed them. Each cell is still made by the
 * same calls on the same values; see ops/layer/layer.h.
 *
 * Layers share a packing while its weights are not written. If their stretch never writes them, the packing
 * is kept: it comes first, and the host leaves it out for as long as nothing else has written them either. */
#include "executable/kernel_call.h"
#include "ops/layer/kernels.h"
#include "ops/linear/as_layer.h"
#include "optimise/packed_layer.h"
#include "optimise/program.h"
#include "tensor/tensor.h"
#include "tensor/view_index.h"

#include <assert.h>
#include <string.h>

/* A view that would fall into more blocks than so many for each that it has is left as it is. */
enum { MOST_PIECES = 16 };

typedef struct packing {
    ab_kernel_operand weights, packed;
    size_t step;
    bool is_kept;
    size_t used_at;
} packing;

/* Times count the steps that have been met, in all stretches. */
typedef struct packer {
    ab_optimised *program;
    ab_arena *arena;
    size_t *written_at, *last_written_at; /* by variable: so far, and once the stretch is over */
    size_t now, stretch_start;
    ab_table numbers; /* of the latest packing of each kind */
    AB_ARRAY(packing) packings;
    ab_table layers; /* from a step and the step that packs for it to what replaces it */
    ab_step_list kept, steps;
} packer;

/* ---- Operands ---- */

/* Gives the operand the layer's dimensions, in another order. */
static bool rearrange(packer *self, ab_layer *layer, size_t number, ab_layer_order order,
                      ab_kernel_operand *operand)
{
    const size_t *sizes = layer->sizes.shapes[number];
    const ab_strided old = ab_dense_floats(NULL, sizes, layer->orders[number]),
                     wanted = ab_dense_floats(NULL, sizes, order);
    size_t *shape = AB_ARENA_NEW(self->arena, size_t, AB_LAYER_RANK);
    ab_nest places = {0};
    for (size_t d = 0; d < AB_LAYER_RANK; d++) {
        const size_t dim = order.dims[d];
        shape[d] = sizes[dim];
        if (shape[d] > 1)
            places.loops[places.rank++] = (ab_loop){
                (int64_t)shape[d], {[AB_TAG] = wanted.strides[dim], [AB_POSITION] = old.strides[dim]}};
    }
    layer->orders[number] = order;
    operand->rank = AB_LAYER_RANK;
    operand->shape = shape;
    return ab_nest_channels_equal(&places, AB_TAG, AB_POSITION) ||
           ab_view_select(&operand->view, &places, MOST_PIECES * operand->view.block_count, self->arena,
                          &operand->view);
}

static bool arrange(packer *self, ab_layer *layer, ab_kernel_operand *operands)
{
    const bool is_correlation = ab_layer_is_correlation(&layer->sizes);
    const ab_layer_order best[] = {[AB_OUTPUT] = is_correlation ? layer->orders[AB_OUTPUT] : AB_CHANNELS_LAST,
                                   [AB_INPUT] = is_correlation ? AB_IMAGES_LAST : AB_CHANNELS_LAST,
                                   [AB_WEIGHTS] =
                                       is_correlation ? AB_IMAGES_LAST : layer->orders[AB_WEIGHTS]};
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++)
        if (!rearrange(self, layer, o, best[o], &operands[o]))
            return false;
    return true;
}

static size_t add_kernel(packer *self, size_t origin, const char *name, const ab_layer *layer, size_t count,
                         const ab_kernel_operand *operands)
{
    return ab_replace_by_kernel(self->program, 1, &origin,
                                (ab_kernel_step){name, 0, count, AB_ARENA_COPY(self->arena, operands, count),
                                                 sizeof *layer,
                                                 .parameters = AB_ARENA_COPY(self->arena, layer, 1)});
}

/* ---- Packings ---- */

static size_t latest_of(const size_t *times, const ab_view *view)
{
    size_t latest = 0;
    for (size_t b = 0; b < view->block_count; b++)
        latest = AB_MAX(latest, times[view->blocks[b].variable]);
    return latest;
}

static packing add_packing(packer *self, size_t origin, const ab_layer *layer, const size_t shape[2],
                           ab_kernel_operand weights, bool is_kept)
{
    const size_t count = shape[0] * shape[1];
    const uint32_t variable = ab_add_private_variable(self->program, "packed weights", ABELE_FLOAT, count, 0);
    /* What is kept counts as updated, which makes it live between runs. */
    const ab_kernel_operand packed = {ab_view_of_range(self->arena, ABELE_FLOAT, variable, 0, count), 2,
                                      AB_ARENA_COPY(self->arena, shape, 2),
                                      is_kept ? ABELE_OPERAND_UPDATE : ABELE_OPERAND_WRITE, false};
    weights.needs_copy = false;
    const size_t step =
        add_kernel(self, origin, AB_PACK_KERNEL, layer, 2, (ab_kernel_operand[]){packed, weights});
    self->program->notes.items[step].is_kept = is_kept;
    return (packing){weights, packed, step, is_kept, 0};
}

static const packing *packing_for(packer *self, size_t origin, const ab_layer *layer, const size_t shape[2],
                                  const ab_kernel_operand *weights)
{
    const ab_view *view = &weights->view;
    const bool is_kept = latest_of(self->last_written_at, view) <= self->stretch_start;
    struct {
        ab_layer_sizes sizes;
        int64_t variable, offset, is_kept, type;
        uint64_t order;
    } key = {layer->sizes, view->blocks->variable, view->blocks->offset, is_kept, view->type, 0};
    memcpy(&key.order, &layer->orders[AB_WEIGHTS], sizeof(ab_layer_order));
    size_t *number = ab_table_slot(&self->numbers, &key, sizeof key);
    assert(*number == AB_ABSENT || self->packings.items);
    const packing *known = *number == AB_ABSENT ? NULL : &self->packings.items[*number];
    if (!known || !ab_views_equal(&known->weights.view, view) ||
        (!is_kept && known->used_at <= AB_MAX(self->stretch_start, latest_of(self->written_at, view)))) {
        const packing added = add_packing(self, origin, layer, shape, *weights, is_kept);
        *number = self->packings.count;
        AB_PUSH(&self->packings, added);
    }
    packing *found = &self->packings.items[*number];
    if (found->used_at <= self->stretch_start)
        AB_PUSH(is_kept ? &self->kept : &self->steps, found->step);
    found->used_at = self->now;
    return found;
}

/* ---- Steps ---- */

static bool find_layer(const ab_optimised *program, size_t number, ab_layer *layer)
{
    const ab_step *step = ab_step_at(program, number);
    if (step->kind != AB_STEP_KERNEL || !ab_kernel_may_be_layer(step->kernel->name))
        return false;
    const ab_kernel_operand *operands = step->kernel->operands;
    for (size_t o = AB_INPUT; o < step->kernel->operand_count; o++)
        if (operands[o].use != ABELE_OPERAND_READ) /* a file may say anything */
            return false;
    ab_arena arena = {0};
    ab_kernel_call call;
    const bool is_layer = ab_kernel_call_plan(&call, step->kernel, &arena) &&
                          ab_layer_of_kernel(step->kernel->name, &call.call, layer);
    ab_arena_free(&arena);
    return is_layer;
}

static size_t lowered(packer *self, size_t step)
{
    ab_layer layer;
    if (self->program->has_failed || !find_layer(self->program, step, &layer))
        return step;
    const ab_kernel_step *kernel = ab_step_at(self->program, step)->kernel;
    ab_kernel_operand operands[AB_LAYER_OPERANDS + 1];
    memcpy(operands, kernel->operands, kernel->operand_count * sizeof *operands);
    if (!arrange(self, &layer, operands))
        return step;
    size_t key[] = {step, AB_ABSENT}, shape[2];
    if (!ab_layer_is_correlation(&layer.sizes)) {
        self->program->has_failed = !ab_layer_packed_shape(&layer.sizes, shape);
        if (self->program->has_failed)
            return step;
        layer.packed_floats = shape[1];
        const packing *packed = packing_for(self, step, &layer, shape, &operands[AB_WEIGHTS]);
        operands[AB_WEIGHTS] = packed->packed;
        operands[AB_WEIGHTS].use = ABELE_OPERAND_READ;
        key[1] = packed->step;
    }
    size_t *known = ab_table_slot(&self->layers, key, sizeof key);
    if (*known == AB_ABSENT)
        *known = add_kernel(self, step, AB_LAYER_KERNEL, &layer, kernel->operand_count, operands);
    self->program->has_layers = true;
    return *known;
}

/* Keeps a packing that came with the program, if its stretch never writes the weights. */
static bool keep_given(packer *self, size_t step)
{
    const ab_step *given = ab_step_at(self->program, step);
    if (given->kind != AB_STEP_KERNEL || strcmp(given->kernel->name, AB_PACKING_PART_KERNEL) != 0 ||
        given->kernel->operand_count != 2 ||
        latest_of(self->last_written_at, &given->kernel->operands[1].view) > self->stretch_start)
        return false;
    size_t *known = ab_table_slot(&self->layers, &step, sizeof step);
    if (*known == AB_ABSENT) {
        ab_kernel_step kernel = *given->kernel;
        ab_kernel_operand *operands = AB_ARENA_COPY(self->arena, kernel.operands, 2);
        operands->use = ABELE_OPERAND_UPDATE;
        kernel.operands = operands;
        *known = ab_replace_by_kernel(self->program, 1, &step, kernel);
        self->program->notes.items[*known].is_kept = true;
    }
    AB_PUSH(&self->kept, *known);
    return true;
}

static void note_writes(packer *self, size_t step, size_t *times, size_t now)
{
    const ab_variable_uses uses = ab_uses_of(self->program, step);
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        times[use->variable] = use->is_written ? now : times[use->variable];
}

static void pack_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    packer *self = context;
    self->stretch_start = self->now;
    self->kept.count = self->steps.count = 0;
    for (size_t s = 0; s < stretch->step_count; s++)
        note_writes(self, stretch->steps[s], self->last_written_at, self->now + s + 1);
    for (size_t s = 0; s < stretch->step_count; s++) {
        self->now++;
        if (keep_given(self, stretch->steps[s]))
            continue;
        const size_t step = lowered(self, stretch->steps[s]);
        AB_PUSH(&self->steps, step);
        note_writes(self, stretch->steps[s], self->written_at, self->now);
    }
    for (size_t s = 0; s < self->kept.count + self->steps.count; s++)
        AB_PUSH(result, s < self->kept.count ? self->kept.items[s] : self->steps.items[s - self->kept.count]);
}

void ab_pack_weights(ab_optimised *program)
{
    const size_t variables = program->executable.variables.count;
    packer self = {program, &program->executable.arena, AB_NEW(size_t, variables),
                   .last_written_at = AB_NEW(size_t, variables)};
    ab_rewrite_stretches(program, pack_stretch, &self);
    free(self.written_at);
    free(self.last_written_at);
    free(self.packings.items);
    free(self.kept.items);
    free(self.steps.items);
    ab_table_free(&self.numbers);
    ab_table_free(&self.layers);
}
