#include "optimise/panels.h"

void ab_layout_clear(ab_layout *layout)
{
    layout->panels.count = layout->holdings.count = layout->claims.count = layout->homes.count = 0;
    for (ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count; use++)
        *use = (ab_layout_use){use->plan, .field = use->field};
    ab_arena_free(&layout->arena);
}

bool ab_use_matches_first(const ab_layout *layout, const ab_layout_use *use)
{
    return use->plan->width == layout->width && use->plan->root == layout->uses.items->plan->root;
}

void ab_layout_serve(ab_layout *layout, ab_layout_use *use)
{
    use->is_served = use->is_in_place = true;
    if (!ab_plan_writes(use->plan, use->field))
        use->views = AB_ARENA_NEW(&layout->arena, const ab_block *, use->plan->family->member_count);
}

uint32_t ab_layout_add_panel(const ab_optimised *program, ab_layout *layout, size_t count,
                             const ab_layout_use *use, uint32_t member)
{
    const ab_vertex *vertex =
        &program->executable.sets.items[use->plan->set].vertices[use->plan->family->members[member]];
    AB_PUSH(&layout->panels,
            (ab_panel){count, ab_main_block(&vertex->fields[use->field].view)->variable, vertex->tile});
    return (uint32_t)layout->panels.count - 1;
}

const ab_block *ab_layout_keep_block(ab_layout *layout, ab_nest nest, uint32_t variable)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(&nest, AB_TAG, variable, axes),
                   kept = ab_block_keep(&block, &layout->arena);
    return AB_ARENA_COPY(&layout->arena, &kept, 1);
}

bool ab_layout_is_written(const ab_layout *layout)
{
    for (const ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count; use++)
        if (ab_use_matches_first(layout, use) && ab_plan_writes(use->plan, use->field))
            return true;
    return false;
}

const ab_block *ab_use_written_like(const ab_optimised *program, const ab_layout_use *use, uint32_t member,
                                    const ab_block *read)
{
    const size_t field = ab_largest_field(use->plan, true);
    const ab_block *written =
        field == AB_ABSENT ? NULL : ab_main_block(&ab_member_field(program, use->plan, member, field)->view);
    for (uint32_t a = 0; written && a < read->rank; a++)
        if (written->rank != read->rank || written->axes[a].extent > read->axes[a].extent)
            return NULL;
    return written;
}
