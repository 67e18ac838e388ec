#include "host/whole_operands.h"

#include "executable/kernel_regions.h"
#include "host/phase.h"

/* Finding a region among the blocks takes as long as copying so many elements. */
enum { REGION_COST = 512 };

typedef struct copied_operand {
    ab_location location;
    ab_phase *gather, *scatter; /* either may be NULL */
    bool is_steered;
    ab_view_index index; /* if it is steered */
    size_t cost;         /* of its regions in this run, in elements */
} copied_operand;

struct ab_whole_operands {
    const ab_kernel_step *step;
    const ab_kernel_call *planned; /* NULL unless some operand is steered */
    abele_array *arrays;           /* its operands, with their data */
    copied_operand *operands;

    /* Of the run in progress. */
    const ab_frame *frame;
    const copied_operand *in_hand;
    bool is_scattering;
};

/* The regions are asked for again after the step, so what steers them must stay as it was. */
static bool has_steady_steering(const ab_kernel_call *planned, const ab_kernel_step *kernel)
{
    for (size_t o = 0; o < kernel->operand_count; o++)
        if (ab_mask_has_operand(planned->plan.steering, o) && kernel->operands[o].use & ABELE_OPERAND_WRITE)
            return false;
    return planned->kernel->touch && planned->plan.steering;
}

ab_whole_operands *ab_whole_operands_plan(ab_host *host, size_t step, const ab_kernel_call *planned,
                                          const bool *is_copied, const ab_location *locations)
{
    const ab_kernel_step *kernel = host->executable->steps.items[step].kernel;
    ab_whole_operands *self = AB_ARENA_NEW(&host->arena, ab_whole_operands, 1);
    *self = (ab_whole_operands){
        kernel, .operands = AB_ARENA_NEW(&host->arena, copied_operand, kernel->operand_count)};
    const bool steers = planned && has_steady_steering(planned, kernel);
    for (size_t o = 0; o < kernel->operand_count; o++) {
        const ab_kernel_operand *operand = &kernel->operands[o];
        copied_operand *copied = &self->operands[o];
        copied->location = locations[o];
        if (is_copied[o] && operand->use & ABELE_OPERAND_READ)
            copied->gather = ab_phase_plan_view(host, step, &operand->view, false);
        if (is_copied[o] && operand->use & ABELE_OPERAND_WRITE)
            copied->scatter = ab_phase_plan_view(host, step, &operand->view, true);
        copied->is_steered = copied->gather && steers && !ab_mask_has_operand(planned->plan.steering, o) &&
                             operand->view.count > host->tuning.least_steered;
        if (copied->is_steered) {
            copied->index =
                ab_view_index_create(operand->view.blocks, operand->view.block_count, &host->arena);
            self->planned = planned;
            host->choices->steered_operands++;
        }
    }
    if (self->planned)
        self->arrays = AB_ARENA_COPY(&host->arena, planned->arrays, kernel->operand_count);
    AB_PUSH(&host->whole_operands, self);
    return self;
}

void ab_whole_operands_free(ab_whole_operands *self)
{
    for (size_t o = 0; o < self->step->operand_count; o++)
        ab_view_index_destroy(&self->operands[o].index);
}

static char *data_of(const copied_operand *operand, const ab_frame *frame)
{
    return (operand->location.area == AB_IN_STORAGE ? frame->to : frame->host->workspace.pages) +
           operand->location.offset;
}

static void visit_regions(ab_whole_operands *self, abele_region_visitor *visit)
{
    abele_kernel_call call = self->planned->call;
    call.operands = self->arrays;
    ab_kernel_call_touch_stages(self->planned, &call, 0, visit, self);
}

static void add_cost(void *context, const abele_region *region)
{
    const ab_whole_operands *self = context;
    self->operands[region->operand].cost +=
        AB_MIN(REGION_COST, self->frame->host->tuning.least_steered) + ab_kernel_region_count(region);
}

static bool is_copied_by_regions(const ab_whole_operands *self, size_t operand)
{
    return self->operands[operand].is_steered &&
           self->operands[operand].cost < self->step->operands[operand].view.count;
}

static bool copy_block(void *context, const ab_block *block)
{
    const ab_whole_operands *self = context;
    const ab_host *host = self->frame->host;
    const size_t size = abele_type_size(host->executable->variables.items[block->variable].type);
    void *elements =
        ab_storage_address(&host->storage, self->frame->replica, (ab_element){block->variable, 0});
    if (self->is_scattering)
        ab_scatter_block(block, size, elements, data_of(self->in_hand, self->frame));
    else
        ab_gather_block(block, size, data_of(self->in_hand, self->frame), elements);
    return true;
}

static void copy_region(void *context, const abele_region *region)
{
    ab_whole_operands *self = context;
    self->in_hand = &self->operands[region->operand];
    if (is_copied_by_regions(self, region->operand) && (!self->is_scattering || self->in_hand->scatter))
        ab_kernel_region_select(region, &self->in_hand->index, copy_block, self);
}

static void gather(const copied_operand *operand, const ab_frame *frame)
{
    ab_phase_run(operand->gather,
                 &(ab_frame){frame->host, frame->replica, data_of(operand, frame), frame->from});
}

void ab_whole_operands_gather(ab_whole_operands *self, const ab_frame *frame)
{
    const size_t count = self->step->operand_count;
    for (size_t o = 0; o < count; o++)
        if (self->operands[o].gather && !self->operands[o].is_steered)
            gather(&self->operands[o], frame);
    if (!self->planned)
        return;

    self->frame = frame;
    self->is_scattering = false;
    for (size_t o = 0; o < count; o++) {
        self->arrays[o].data =
            ab_mask_has_operand(self->planned->plan.steering, o) ? data_of(&self->operands[o], frame) : NULL;
        self->operands[o].cost = 0;
    }
    visit_regions(self, add_cost);
    for (size_t o = 0; o < count; o++)
        if (self->operands[o].is_steered && !is_copied_by_regions(self, o))
            gather(&self->operands[o], frame);
    visit_regions(self, copy_region);
}

void ab_whole_operands_scatter(ab_whole_operands *self, const ab_frame *frame)
{
    self->is_scattering = true;
    if (self->planned)
        visit_regions(self, copy_region);
    for (size_t o = 0; o < self->step->operand_count; o++) {
        const copied_operand *operand = &self->operands[o];
        if (operand->scatter && !is_copied_by_regions(self, o))
            ab_phase_run(operand->scatter,
                         &(ab_frame){frame->host, frame->replica, frame->to, data_of(operand, frame)});
    }
}
