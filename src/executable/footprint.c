#include "executable/footprint.h"

#include "executable/field_layout.h"

ab_use ab_operand_use(unsigned flags)
{
    if (!(flags & ABELE_OPERAND_WRITE))
        return AB_USE_READ;
    return flags & ABELE_OPERAND_READ ? AB_USE_UPDATE : AB_USE_OVERWRITE;
}

ab_use ab_field_use(const ab_vertex_type *type, const ab_vertex *vertex, size_t field)
{
    const abele_field_role role = type->fields[field].role;
    const bool is_shared = vertex->fields[field].binding == AB_BIND_SHARED;
    if (role == ABELE_OUTPUT)
        return is_shared ? AB_USE_UPDATE : AB_USE_OUTPUT;
    return role == ABELE_INOUT || (is_shared && ab_type_may_write(type, field)) ? AB_USE_UPDATE : AB_USE_READ;
}

ab_use ab_view_use(ab_step_kind kind, size_t view, const ab_host_function *function)
{
    switch (kind) {
    case AB_STEP_WRITE_UNDEF:
        return AB_USE_DISCARD;
    case AB_STEP_CYCLE_STAMP:
    case AB_STEP_COUNT_CYCLES:
    case AB_STEP_RECEIVE:
    case AB_STEP_LOAD_ROWS:
        return view == 0 ? AB_USE_OVERWRITE : AB_USE_READ;
    case AB_STEP_COPY:
    case AB_STEP_COLLECTIVE:
        return view == 1 ? AB_USE_OVERWRITE : AB_USE_READ;
    case AB_STEP_CALL_HOST:
        return view >= function->input_count ? AB_USE_OVERWRITE : AB_USE_READ;
    default:
        return AB_USE_READ;
    }
}

ab_use ab_step_view_use(const abele_executable *executable, const ab_step *step, size_t view)
{
    return ab_view_use(step->kind, view,
                       step->kind == AB_STEP_CALL_HOST ? &executable->host_functions.items[step->index]
                                                       : NULL);
}

bool ab_view_footprint(const ab_view *view, ab_use use, ab_use_visitor *visit, void *context)
{
    for (size_t b = 0; b < view->block_count; b++)
        if (!visit(context, &view->blocks[b], use))
            return false;
    return true;
}

ab_block ab_move_destination(const ab_move *move, ab_axis axes[AB_MAX_AXES])
{
    return ab_block_turn_round(&move->source, move->destination, axes);
}

bool ab_move_footprint(const ab_move *move, ab_use_visitor *visit, void *context)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block destination = ab_move_destination(move, axes);
    return visit(context, &move->source, AB_USE_READ) && visit(context, &destination, AB_USE_OVERWRITE);
}

bool ab_vertex_footprint(const abele_executable *executable, const ab_vertex *vertex, ab_use_visitor *visit,
                         void *context)
{
    const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
    for (size_t f = 0; f < type->field_count; f++)
        if (!ab_view_footprint(&vertex->fields[f].view, ab_field_use(type, vertex, f), visit, context))
            return false;
    if (!(type->traits & AB_TRAIT_RANDOM))
        return true;
    const int64_t words = (int64_t)ab_random_state_per_tile(executable);
    const ab_block state = {(uint32_t)executable->random_state, 1, vertex->tile * words, 0,
                            &(ab_axis){words, 1, 1}};
    return visit(context, &state, AB_USE_UPDATE);
}

bool ab_kernel_footprint(const ab_kernel_step *kernel, ab_use_visitor *visit, void *context)
{
    for (size_t o = 0; o < kernel->operand_count; o++)
        if (!ab_view_footprint(&kernel->operands[o].view, ab_operand_use(kernel->operands[o].use), visit,
                               context))
            return false;
    return true;
}

bool ab_step_footprint(const abele_executable *executable, const ab_step *step, ab_use_visitor *visit,
                       void *context)
{
    bool goes_on = true;
    switch (step->kind) {
    case AB_STEP_COPY:
        for (size_t m = 0; m < step->move_count && goes_on; m++)
            goes_on = ab_move_footprint(&step->moves[m], visit, context);
        return goes_on;
    case AB_STEP_EXECUTE: {
        const ab_compute_set *set = &executable->sets.items[step->index];
        for (size_t v = 0; v < set->vertex_count && goes_on; v++)
            goes_on = ab_vertex_footprint(executable, &set->vertices[v], visit, context);
        return goes_on;
    }
    case AB_STEP_KERNEL:
        return ab_kernel_footprint(step->kernel, visit, context);
    default:
        for (size_t v = 0; v < step->view_count && goes_on; v++)
            goes_on =
                ab_view_footprint(&step->views[v], ab_step_view_use(executable, step, v), visit, context);
        return goes_on;
    }
}
