#include "optimise/relocate_kernel.h"

#include "tensor/tensor.h"
#include "tensor/view_index.h"

/* The block's elements in the order of memory, at consecutive places from `first` on. `old` receives a nest
 * with those places as tags and the former ones as positions. */
static ab_block in_stored_order(const ab_block *block, int64_t first, ab_axis axes[AB_MAX_AXES], ab_nest *old)
{
    ab_block stored = ab_block_turn_round(block, 0, axes);
    const int64_t offset = stored.place;
    *old = ab_nest_of_elements(&stored);
    old->base[AB_TAG] = first;
    int64_t size = 1;
    for (uint32_t d = stored.rank; d-- > 0; size *= axes[d].extent) {
        old->loops[d].step[AB_TAG] = size;
        axes[d] = (ab_axis){axes[d].extent, axes[d].place_stride, size};
    }
    ab_nest elements = ab_nest_of_elements(&(ab_block){0, stored.rank, offset, first, axes});
    return ab_nest_to_block(&elements, AB_TAG, block->variable, axes);
}

/* A pointwise kernel may take its elements in any order, and the best is that in which `leader` is stored. */
static void reorder_operands(ab_kernel_operand *operands, size_t count, ab_view leader, ab_arena *arena)
{
    ab_arena scratch = {0};
    ab_move_sink sink = {.arena = &scratch};
    ab_block *blocks = AB_ARENA_COPY(&scratch, leader.blocks, leader.block_count);
    AB_SORT(blocks, leader.block_count, ab_block_compare_elements);
    for (ab_kernel_operand *operand = operands; operand < operands + count; operand++) {
        const bool leads = ab_views_equal(&operand->view, &leader);
        ab_view_index index =
            ab_view_index_create(operand->view.blocks, leads ? 0 : operand->view.block_count, &scratch);
        sink.moves.count = 0;
        int64_t first = 0;
        for (size_t b = 0; b < leader.block_count; first += ab_block_count(&blocks[b++])) {
            ab_axis axes[AB_MAX_AXES];
            ab_nest places;
            const ab_block stored = in_stored_order(&blocks[b], first, axes, &places);
            if (leads)
                ab_move_collect(&sink, &stored);
            else
                ab_view_index_select(&index, &places, ab_move_collect, &sink);
        }
        ab_view_index_destroy(&index);
        operand->view = ab_moves_view(&sink.moves, &operand->view, arena);
        operand->view.block_count =
            ab_blocks_coalesce((ab_block *)operand->view.blocks, operand->view.block_count, arena);
        operand->rank = 1;
        operand->shape = AB_ARENA_COPY(arena, &operand->view.count, 1);
    }
    free(sink.moves.items);
    ab_arena_free(&scratch);
}

size_t ab_relocate_kernel(ab_optimised *program, ab_relocation *relocation, size_t step)
{
    ab_arena *arena = &program->executable.arena;
    ab_kernel_step kernel = *ab_step_at(program, step)->kernel;
    ab_kernel_operand *operands = AB_ARENA_COPY(arena, kernel.operands, kernel.operand_count);
    const ab_view *leader = NULL;
    bool may_reorder = program->notes.items[step].is_pointwise;
    for (size_t o = 0; o < kernel.operand_count; o++) {
        if (!leader && ab_is_view_relocated(relocation, &operands[o].view))
            leader = &operands[o].view;
        may_reorder &= operands[o].view.count == operands->view.count;
        operands[o].view = ab_relocate_view(relocation, &operands[o].view, false, arena);
    }
    if (leader && may_reorder)
        reorder_operands(operands, kernel.operand_count, *leader, arena);
    kernel.operands = operands;
    return ab_replace_by_kernel(program, 1, &step, kernel);
}
