#include "optimise/layout_traffic.h"

#include "executable/footprint.h"

#include <math.h>

typedef struct surveyor {
    ab_optimised *program;
    ab_traffic *traffic; /* by variable */

    /* Of the work in hand. */
    double frequency, gathered;
    ab_reach reach;
} surveyor;

static bool note_block(void *context, const ab_block *block, ab_use use)
{
    surveyor *self = context;
    ab_traffic *seen = &self->traffic[block->variable];
    if (!seen->is_wanted || use == AB_USE_DISCARD)
        return true;
    const double count = (double)ab_block_count(block);
    seen->elements[self->reach] +=
        self->frequency * count * (use == AB_USE_UPDATE || use == AB_USE_OUTPUT ? 2 : 1);
    seen->touches += count / (double)self->program->executable.variables.items[block->variable].count;
    seen->largest_gather = fmax(seen->largest_gather, self->gathered);
    return true;
}

static void note_view(surveyor *self, const ab_view *view, ab_use use, ab_reach how, bool is_whole)
{
    self->reach = how;
    self->gathered = is_whole ? (double)view->count : 0;
    ab_view_footprint(view, use, note_block, self);
}

static void pin(surveyor *self, const ab_view *view, const char *obstacle)
{
    for (size_t b = 0; b < view->block_count; b++)
        self->traffic[view->blocks[b].variable].obstacle = obstacle;
}

static void note_family(surveyor *self, uint32_t set, const ab_family *family, const ab_family_plan *plan)
{
    const abele_executable *executable = &self->program->executable;
    const ab_vertex_type *type = &executable->vertex_types.items[family->type];
    for (size_t m = 0; m < family->member_count; m++) {
        const ab_vertex *vertex = &executable->sets.items[set].vertices[family->members[m]];
        for (size_t f = 0; f < type->field_count; f++) {
            const ab_view *view = &vertex->fields[f].view;
            if (vertex->fields[f].binding == AB_BIND_SHARED)
                pin(self, view, "a vertex sees writes to it through another field");
            else if (type->keeps_pointers || type->traits & AB_TRAIT_GLOBALS)
                pin(self, view, "a vertex may keep a pointer into it");
            else if (plan && plan->is_shared[f])
                pin(self, view, "all lanes of a gang read the same part of it");
            else if (!plan && view->count > 1)
                note_view(self, view, ab_field_use(type, vertex, f), AB_GATHERED, true);
        }
    }
}

static void note_set(surveyor *self, uint32_t set)
{
    const ab_family_plans *plans = self->program->plans;
    const ab_families families = self->program->families[set];
    for (const ab_family *family = families.items; family < families.items + families.count; family++) {
        const ab_family_plan *plan = NULL;
        for (size_t p = 0; p < plans->list.count && !plan; p++)
            plan = plans->list.items[p].family == family && plans->list.items[p].gangs ? &plans->list.items[p]
                                                                                       : NULL;
        note_family(self, set, family, plan);
    }
}

/* A pointwise kernel runs in the order of storage, which suits all its operands only if all are laid out
 * alike. */
static void note_kernel(surveyor *self, const ab_kernel_step *kernel, bool is_pointwise)
{
    const ab_kernel_operand *end = kernel->operands + kernel->operand_count;
    bool are_alike = is_pointwise;
    for (const ab_kernel_operand *operand = kernel->operands; operand < end && are_alike; operand++) {
        const ab_block *block = ab_main_block(&operand->view);
        int64_t lowest = 0, highest = 0;
        if (block)
            ab_block_bounds(block, &lowest, &highest);
        are_alike = lowest == highest || self->traffic[block->variable].is_wanted;
    }
    for (const ab_kernel_operand *operand = kernel->operands; operand < end; operand++)
        note_view(self, &operand->view, ab_operand_use(operand->use), are_alike ? AB_EXCHANGED : AB_GATHERED,
                  !is_pointwise);
}

static void note_step(surveyor *self, size_t number)
{
    const ab_step *step = ab_step_at(self->program, number);
    if (step->kind == AB_STEP_EXECUTE)
        note_set(self, step->index);
    if (step->kind == AB_STEP_KERNEL)
        note_kernel(self, step->kernel, self->program->notes.items[number].is_pointwise);
    for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++) {
        const ab_move *move = &step->moves[m];
        self->gathered = 0;
        self->reach =
            self->traffic[move->source.variable].is_wanted && self->traffic[move->destination].is_wanted
                ? AB_EXCHANGED
                : AB_CONVERTED;
        ab_move_footprint(move, note_block, self);
    }
}

void ab_traffic_survey(ab_optimised *program, ab_traffic *traffic)
{
    surveyor *self = &(surveyor){.program = program, .traffic = traffic};
    const abele_executable *executable = &program->executable;
    double *frequencies = AB_NEW(double, executable->steps.count);
    for (size_t n = 0; n < self->program->outline.nodes.count; n++) {
        const ab_flow_node *node = self->program->outline.nodes.items[n];
        for (size_t s = 0; s < node->stretch.step_count; s++)
            frequencies[node->stretch.steps[s]] += node->stretch.frequency * (double)node->stretch.repeats;
        self->frequency = node->stretch.frequency;
        for (size_t v = 0; node->step && v < node->step->view_count; v++)
            note_view(self, &node->step->views[v], AB_USE_READ, AB_CONVERTED, false);
    }
    for (size_t s = 0; s < executable->steps.count; s++) {
        self->frequency = frequencies[s];
        if (frequencies[s] > 0)
            note_step(self, s);
    }
    free(frequencies);

    /* Many handles are for setting up and for looking in now and then. */
    self->frequency = 0.25;
    for (size_t h = 0; h < executable->host_reads.count; h++)
        note_view(self, &executable->host_reads.items[h].view, AB_USE_READ, AB_CONVERTED, false);
    for (size_t h = 0; h < executable->host_writes.count; h++)
        note_view(self, &executable->host_writes.items[h].view, AB_USE_READ, AB_CONVERTED, false);
}

ab_traffic ab_traffic_of_layout(const ab_optimised *program, const ab_traffic *traffic,
                                const ab_layout *layout)
{
    ab_traffic total = {0};
    for (size_t v = 0; v < layout->variables.count; v++) {
        const ab_traffic *own = &traffic[layout->variables.items[v]];
        const ab_variable *variable = &program->executable.variables.items[layout->variables.items[v]];
        for (size_t a = 0; a < AB_REACH_COUNT; a++)
            total.elements[a] += own->elements[a];
        total.touches += own->touches * (double)variable->count / (double)layout->element_count;
        total.largest_gather = fmax(total.largest_gather, own->largest_gather);
        total.obstacle = own->obstacle ? own->obstacle : total.obstacle;
    }
    return total;
}
