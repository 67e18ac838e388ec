#include "ipu/replayer.h"

size_t ab_replay_offset(const ab_replayer *self, uint32_t allocation)
{
    const ab_ipu_allocation *found = &self->plan->allocations.items[allocation];
    return self->tile_offsets[found->tile] + found->address - self->plan->parameters.memory_base;
}

ab_copy_list ab_replay_plan_view(ab_replayer *self, const ab_view *view, bool to_tiles)
{
    const size_t size = abele_type_size(view->type);
    const ab_copy_list list = {view->block_count, AB_ARENA_NEW(&self->arena, ab_copy, view->block_count)};
    for (size_t b = 0; b < view->block_count; b++) {
        const size_t offset = ab_replay_offset(self, view->blocks[b].variable);
        ab_axis axes[AB_MAX_AXES];
        const ab_block block = to_tiles ? ab_block_turn_round(&view->blocks[b], 0, axes) : view->blocks[b];
        list.copies[b] =
            ab_copy_plan(&self->shapes, &block, size, to_tiles ? offset : 0, to_tiles ? 0 : offset);
    }
    return list;
}

void ab_replay_copy(const ab_copy_list *list, void *to, const void *from)
{
    ab_copies_run(list->copies, list->count, to, from);
}
