#include "optimise/family_plan.h"

const ab_block *ab_main_block(const ab_view *view)
{
    const ab_block *largest = view->block_count ? view->blocks : NULL;
    for (size_t b = 1; b < view->block_count; b++)
        if (ab_block_count(&view->blocks[b]) > ab_block_count(largest))
            largest = &view->blocks[b];
    return largest;
}

bool ab_field_has_plain_rows(const ab_field *field)
{
    if (field->view.block_count != 1)
        return false;
    const ab_block *block = field->view.blocks;
    const ab_axis *inner = block->rank ? &block->axes[block->rank - 1] : NULL;
    const size_t run = inner && inner->stride == 1 ? (size_t)inner->extent : 1;
    return field->row_ends ? run == field->view.count : run % AB_MAX(ab_row_size(field), 1) == 0;
}

size_t ab_largest_field(const ab_family_plan *plan, bool is_written)
{
    size_t largest = AB_ABSENT;
    for (size_t f = 0; f < plan->type->field_count; f++)
        if (plan->elements[f] > 0 && ab_plan_writes(plan, f) == is_written &&
            (largest == AB_ABSENT || plan->elements[f] > plan->elements[largest]))
            largest = f;
    return largest;
}

ab_phrase ab_family_phrase(const ab_optimised *program, const ab_family_plan *plan)
{
    return ab_phrase_of("the %zu %s vertices of '%s'", plan->family->member_count, plan->type->name,
                        program->executable.sets.items[plan->set].name);
}

void ab_family_plans_destroy(ab_family_plans *plans)
{
    if (!plans)
        return;
    ab_arena_free(&plans->arena);
    free(plans->list.items);
    free(plans->minor.items);
    free(plans);
}

ab_families ab_optimised_families(const ab_optimised *optimised, size_t set)
{
    return optimised->families ? optimised->families[set] : (ab_families){0};
}
