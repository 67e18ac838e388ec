#include "ipu/uses.h"

#include "executable/field_layout.h"
#include "runtime/copy.h"
#include "tensor/region.h"

bool ab_step_writes_view(const abele_executable *executable, const ab_step *step, size_t view)
{
    switch (step->kind) {
    case AB_STEP_CYCLE_STAMP:
    case AB_STEP_COUNT_CYCLES:
    case AB_STEP_RECEIVE:
    case AB_STEP_LOAD_ROWS:
        return view == 0;
    case AB_STEP_CALL_HOST:
        return view >= executable->host_functions.items[step->index].input_count;
    case AB_STEP_COLLECTIVE:
        return view == 1;
    default:
        return false;
    }
}

static void visit_view(const ab_view *view, ab_use use, ab_use_visitor *visit, void *context)
{
    for (size_t b = 0; b < view->block_count; b++)
        visit(context, &view->blocks[b], use);
}

static void visit_fields(const ab_vertex_type *type, const ab_vertex *vertex, ab_use_visitor *visit,
                         void *context)
{
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &vertex->fields[f];
        ab_use use = ab_field_is_written(type, vertex, f) ? AB_USE_UPDATE : AB_USE_READ;
        if (type->fields[f].role == ABELE_OUTPUT && field->binding != AB_BIND_SHARED)
            use = AB_USE_OUTPUT;
        visit_view(&field->view, use, visit, context);
    }
}

static ab_use use_of_operand(const ab_kernel_operand *operand)
{
    if (!(operand->use & ABELE_OPERAND_WRITE))
        return AB_USE_READ;
    return operand->use & ABELE_OPERAND_READ ? AB_USE_UPDATE : AB_USE_OVERWRITE;
}

void ab_step_each_use(const abele_executable *executable, const ab_step *step, ab_use_visitor *visit,
                      void *context)
{
    switch (step->kind) {
    case AB_STEP_COPY:
        for (size_t m = 0; m < step->move_count; m++) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block written =
                ab_block_turn_round(&step->moves[m].source, step->moves[m].destination, axes);
            visit(context, &step->moves[m].source, AB_USE_READ);
            visit(context, &written, AB_USE_OVERWRITE);
        }
        break;
    case AB_STEP_EXECUTE:
        for (size_t v = 0; v < executable->sets.items[step->index].vertex_count; v++) {
            const ab_vertex *vertex = &executable->sets.items[step->index].vertices[v];
            visit_fields(&executable->vertex_types.items[vertex->type], vertex, visit, context);
        }
        break;
    case AB_STEP_KERNEL:
        for (size_t o = 0; o < step->kernel->operand_count; o++)
            visit_view(&step->kernel->operands[o].view, use_of_operand(&step->kernel->operands[o]), visit,
                       context);
        break;
    case AB_STEP_WRITE_UNDEF: /* with aliases, counting its elements would not tell whether it has them all */
        if (!ab_view_has_aliases(step->views, NULL))
            visit_view(step->views, AB_USE_DISCARD, visit, context);
        break;
    default:
        for (size_t v = 0; v < step->view_count; v++)
            visit_view(&step->views[v],
                       ab_step_writes_view(executable, step, v) ? AB_USE_OVERWRITE : AB_USE_READ, visit,
                       context);
    }
}
