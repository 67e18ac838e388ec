/* Keeping what a vertex skips of an Output, when its variable shares memory.
 *
 * An Output begins a variable's life, as on an IPU, where the skipped elements then hold whatever was there.
 * Abele promises that they keep their values. So such a variable has a shadow off the tiles, which is given
 * all that is written to it and fills its Outputs before they are computed. Nothing else reads a shadow, and
 * it costs no cycles. */
#include "executable/footprint.h"
#include "ipu/layout.h"
#include "ipu/replayer.h"
#include "tensor/nest.h"

void ab_replay_place_shadows(ab_replayer *self)
{
    const ab_ipu_plan *plan = self->plan;
    self->shadow_offsets = AB_ARENA_NEW(&self->arena, size_t, plan->allocations.count);
    self->has_shadows = AB_ARENA_NEW(&self->arena, bool, plan->executable->variables.count);
    for (size_t a = 0; a < plan->allocations.count; a++) {
        const ab_ipu_allocation *allocation = &plan->allocations.items[a];
        if (!allocation->is_shadowed)
            continue;
        self->has_shadows[allocation->variable] = true;
        self->shadow_offsets[a] = self->memory.part_bytes;
        self->memory.part_bytes += ab_round_up(allocation->bytes, sizeof(uint64_t));
    }
}

typedef struct shadow_copies {
    ab_replayer *replayer;
    AB_ARRAY(ab_copy) restores, saves;
    ab_use use;
    size_t size;
} shadow_copies;

static bool add_located(void *context, const ab_block *located)
{
    shadow_copies *self = context;
    ab_nest nest = ab_nest_of_elements(located);
    ab_nest_assign(&nest, AB_TAG, AB_POSITION, 0);
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(&nest, AB_TAG, 0, axes);

    ab_replayer *replayer = self->replayer;
    const size_t tile = ab_replay_offset(replayer, located->variable),
                 shadow = replayer->shadow_offsets[located->variable];
    AB_PUSH(&self->saves, ab_copy_plan(&replayer->shapes, &block, self->size, shadow, tile));
    if (self->use == AB_USE_OUTPUT)
        AB_PUSH(&self->restores, ab_copy_plan(&replayer->shapes, &block, self->size, tile, shadow));
    return true;
}

static bool add_use(void *context, const ab_block *block, ab_use use)
{
    shadow_copies *self = context;
    const ab_ipu_plan *plan = self->replayer->plan;
    if (!ab_use_may_write(use) || !self->replayer->has_shadows[block->variable])
        return true;
    self->use = use;
    self->size = abele_type_size(plan->executable->variables.items[block->variable].type);
    ab_layout_locate(plan->layout, block, add_located, self);
    return true;
}

void ab_replay_plan_shadows(ab_replayer *self, size_t index)
{
    const abele_executable *executable = self->plan->executable;
    const ab_ipu_stage *stage = &self->plan->stages.items[index];
    shadow_copies found = {.replayer = self};
    for (size_t s = 0; s < stage->step_count; s++)
        ab_step_footprint(executable, &executable->steps.items[stage->steps[s]], add_use, &found);
    self->stages[index].restores = (ab_copy_list){
        found.restores.count, AB_ARENA_COPY(&self->arena, found.restores.items, found.restores.count)};
    self->stages[index].saves =
        (ab_copy_list){found.saves.count, AB_ARENA_COPY(&self->arena, found.saves.items, found.saves.count)};
    free(found.restores.items);
    free(found.saves.items);
}
