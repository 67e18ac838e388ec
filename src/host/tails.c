#include "host/tails.h"

#include "host/boxes.h"
#include "host/pointwise.h"
#include "ops/layer/layer.h"

#include <string.h>

/* Where an operand's elements lie, along the dimensions of the layer's result. */
typedef struct spread {
    ab_element first;
    int64_t strides[AB_LAYER_RANK];
} spread;

typedef struct cell {
    size_t begin[AB_LAYER_RANK], extents[AB_LAYER_RANK];
} cell;

static void find_cell(void *context, const abele_region *region)
{
    cell *self = context;
    for (size_t d = 0; d < AB_LAYER_RANK && region->operand == AB_OUTPUT; d++) {
        self->begin[d] = region->begin[d];
        self->extents[d] = region->end[d] - region->begin[d];
    }
}

static ab_block block_of(const spread *operand, const cell *part, ab_axis *axes)
{
    ab_block block = {operand->first.variable, 0, operand->first.offset, 0, axes};
    for (size_t d = 0; d < AB_LAYER_RANK; d++) {
        block.offset += (int64_t)part->begin[d] * operand->strides[d];
        if (part->extents[d] > 1)
            axes[block.rank++] = (ab_axis){(int64_t)part->extents[d], operand->strides[d], 0};
    }
    return block;
}

/* Takes scratch memory in which the cell lies without gaps, and has the layer write there. */
static spread hold_cell(ab_job_builder *builder, ab_kernel_member *layer, const cell *part)
{
    spread held = {.first.variable = AB_HELD_VARIABLE};
    ptrdiff_t strides[AB_LAYER_RANK];
    size_t count = 1;
    for (size_t d = AB_LAYER_RANK; d-- > 0; count *= part->extents[d]) {
        held.strides[d] = strides[d] = (ptrdiff_t)count;
        held.first.offset -= (int64_t)(part->begin[d] * count);
    }
    const ab_kernel_call *planned = &layer->routine->planned;
    held.first.offset += ab_job_reserve(builder, 0, count, planned->arrays[AB_OUTPUT].type);
    layer->homes[AB_OUTPUT] = (ab_block){.variable = AB_HELD_VARIABLE, .offset = held.first.offset};
    if (memcmp(planned->arrays[AB_OUTPUT].strides, strides, sizeof strides) != 0) {
        ab_arena *arena = &builder->host->arena;
        layer->routine = AB_ARENA_COPY(arena, layer->routine, 1);
        abele_array *arrays = AB_ARENA_COPY(arena, planned->arrays, planned->call.operand_count);
        arrays[AB_OUTPUT].strides = AB_ARENA_COPY(arena, strides + 0, AB_LAYER_RANK);
        layer->routine->planned.call.operands = layer->routine->planned.arrays = arrays;
    }
    return held;
}

bool ab_tail_add_jobs(ab_job_builder *builder, const ab_kernel_member *members)
{
    ab_kernel_member layer = members[0];
    const ab_kernel_member *map = &members[1];
    const ab_kernel_operand *result = &layer.step->operands[AB_OUTPUT], *operands = map->step->operands;
    const size_t count = map->step->operand_count;
    spread *spreads = AB_NEW(spread, count);
    ab_block *blocks = AB_NEW(ab_block, count);
    ab_axis *axes = AB_NEW(ab_axis, count * AB_LAYER_RANK);
    for (size_t o = 0; o < count; o++)
        ab_view_is_strided(&operands[o].view, result->rank, result->shape, &spreads[o].first,
                           spreads[o].strides);

    const ab_cut cut = ab_cut_for_jobs(builder->host, &layer, 0);
    bool is_accepted = true;
    for (size_t b = 0; b < cut.count && is_accepted; b++) {
        const abele_box box = ab_cut_box(&cut, b);
        cell part;
        ab_kernel_call_touch(&layer.routine->planned, NULL, 0, &box, find_cell, &part);
        const bool holds = builder->fusion->holds_result;
        const spread held = holds ? hold_cell(builder, &layer, &part) : (spread){0};
        ab_job_add_box(builder, &layer, 0, &box);
        for (size_t o = 0; o < count; o++) {
            const bool is_held = holds && operands[o].use & ABELE_OPERAND_READ &&
                                 ab_views_equal(&operands[o].view, &result->view);
            blocks[o] = block_of(is_held ? &held : &spreads[o], &part, axes + o * AB_LAYER_RANK);
        }
        is_accepted = ab_pointwise_add_piece(builder, map, blocks);
        ab_job_end(builder);
    }
    free(spreads);
    free(blocks);
    free(axes);
    return is_accepted;
}
