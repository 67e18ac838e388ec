#include "cluster/footprint.h"

#include "base/table.h"
#include "executable/field_layout.h"
#include "runtime/copy.h"
#include "runtime/vertex_object.h"

static bool view_touches(const ab_view *view, unsigned use, ab_touch_visitor *visit, void *context)
{
    for (size_t b = 0; b < view->block_count; b++)
        if (!visit(context, &view->blocks[b], use))
            return false;
    return true;
}

bool ab_move_touches(const ab_move *move, ab_touch_visitor *visit, void *context)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block written = ab_block_turn_round(&move->source, move->destination, axes);
    return visit(context, &move->source, ABELE_OPERAND_READ) && visit(context, &written, ABELE_OPERAND_WRITE);
}

bool ab_kernel_touches(const ab_kernel_step *kernel, ab_touch_visitor *visit, void *context)
{
    for (size_t o = 0; o < kernel->operand_count; o++)
        if (!view_touches(&kernel->operands[o].view, kernel->operands[o].use & ABELE_OPERAND_UPDATE, visit,
                          context))
            return false;
    return true;
}

bool ab_vertex_touches(const abele_executable *executable, size_t random_state, const ab_vertex *vertex,
                       ab_touch_visitor *visit, void *context)
{
    const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
    for (size_t f = 0; f < type->field_count; f++)
        if (!view_touches(&vertex->fields[f].view,
                          ab_field_is_written(type, vertex, f) ? ABELE_OPERAND_UPDATE : ABELE_OPERAND_READ,
                          visit, context))
            return false;
    if (!(type->traits & AB_TRAIT_RANDOM) || random_state == AB_ABSENT)
        return true;
    const int64_t words = (int64_t)ab_random_state_per_tile(executable);
    return visit(context,
                 &(ab_block){(uint32_t)random_state, 1, vertex->tile * words, 0, &(ab_axis){words, 1, 1}},
                 ABELE_OPERAND_UPDATE);
}

bool ab_step_touches(const abele_executable *executable, size_t random_state, const ab_step *step,
                     ab_touch_visitor *visit, void *context)
{
    if (step->kind == AB_STEP_KERNEL)
        return ab_kernel_touches(step->kernel, visit, context);
    for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++)
        if (!ab_move_touches(&step->moves[m], visit, context))
            return false;
    for (size_t v = 0; step->kind == AB_STEP_EXECUTE && v < executable->sets.items[step->index].vertex_count;
         v++)
        if (!ab_vertex_touches(executable, random_state, &executable->sets.items[step->index].vertices[v],
                               visit, context))
            return false;
    return true;
}
