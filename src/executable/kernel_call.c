#include "executable/kernel_call.h"

#include "base/error.h"
#include "executable/footprint.h"
#include "executable/kernel_regions.h"
#include "executable/kernel_registry.h"

/* Work that is cut into chunks is taken to be worth it. */
static const double operations_in_chunk = 1e5;

static bool settle_space(ab_kernel_call *self, size_t stage)
{
    abele_space *space = &self->plan.spaces[stage];
    if (self->kernel->run ? space->rank && !self->plan.chunks[stage]
                          : self->plan.chunks[stage] && !space->rank)
        return ab_fail(ABELE_ERROR_ARGUMENT, "kernel '%s' has %s, so its plan must give stage %zu in `%s`",
                       self->kernel->name, self->kernel->run ? "run" : "run_box", stage,
                       self->kernel->run ? "chunks" : "spaces");
    if (self->kernel->run)
        *space = (abele_space){1, {self->plan.chunks[stage]}, .operations = operations_in_chunk};
    if (space->rank > ABELE_MAX_SPACE_RANK)
        return ab_fail(ABELE_ERROR_ARGUMENT, "kernel '%s' plans a space of rank %zu, and the limit is %d",
                       self->kernel->name, space->rank, ABELE_MAX_SPACE_RANK);
    for (size_t d = 0; d < space->rank; d++) {
        space->grains[d] = AB_MAX(AB_MIN(space->grains[d], space->extents[d]), 1);
        if (space->extents[d] == 0)
            space->rank = 0;
    }
    if (space->rank) {
        self->first_stage = self->stage_count ? self->first_stage : stage;
        self->stage_count = stage + 1;
    }
    return true;
}

static bool is_pointwise(const ab_kernel_call *self)
{
    const size_t count = self->call.operand_count ? self->arrays->count : 0;
    for (size_t o = 0; o < self->call.operand_count; o++)
        if (self->arrays[o].count != count)
            return false;
    return self->plan.is_pointwise && self->kernel->run_box && self->stage_count == 1 &&
           self->plan.workspace_bytes == 0 && self->plan.spaces->rank == 1 &&
           self->plan.spaces->extents[0] == count;
}

bool ab_kernel_call_plan(ab_kernel_call *self, const ab_kernel_step *step, ab_arena *arena)
{
    abele_array *arrays = AB_ARENA_NEW(arena, abele_array, step->operand_count);
    for (size_t o = 0; o < step->operand_count; o++) {
        const ab_kernel_operand *operand = &step->operands[o];
        arrays[o] =
            (abele_array){NULL, operand->view.type, operand->view.count, operand->rank, operand->shape, NULL};
    }
    *self = (ab_kernel_call){
        .kernel = ab_kernel_find(step->name, step->version),
        .call = {step->operand_count, arrays, step->parameters, step->parameter_bytes, NULL, NULL},
        .arrays = arrays,
        .saturates = step->saturates};
    if (!self->kernel)
        return false;
    if (!self->kernel->plan(&self->call, &self->plan))
        return ab_fail(ABELE_ERROR_ARGUMENT, "kernel '%s' refuses its operands or parameters", step->name);

    for (abele_array *array = arrays; array < arrays + step->operand_count; array++) {
        ptrdiff_t *strides = AB_ARENA_NEW(arena, ptrdiff_t, array->rank);
        size_t stride = 1;
        for (size_t d = array->rank; d-- > 0; stride *= array->shape[d])
            strides[d] = (ptrdiff_t)stride;
        array->strides = strides;
    }
    for (size_t stage = 0; stage < ABELE_MAX_KERNEL_STAGES; stage++)
        if (!settle_space(self, stage))
            return false;
    self->runs_on_parts = self->plan.is_pointwise;
    self->plan.is_pointwise = is_pointwise(self);
    return true;
}

typedef struct region_filter {
    abele_region_visitor *visit;
    void *context;
} region_filter;

static void pass_unless_empty(void *context, const abele_region *region)
{
    const region_filter *self = context;
    if (ab_kernel_region_count(region) > 0)
        self->visit(self->context, region);
}

void ab_kernel_call_touch(const ab_kernel_call *self, const abele_kernel_call *data, size_t stage,
                          const abele_box *box, abele_region_visitor *visit, void *context)
{
    region_filter filter = {visit, context};
    const bool is_pointwise = self->plan.is_pointwise;
    if (!is_pointwise && self->kernel->touch && (data || !self->plan.steering)) {
        self->kernel->touch(data ? data : &self->call, stage, box, pass_unless_empty, &filter);
        return;
    }
    for (size_t o = 0; o < self->call.operand_count; o++) {
        const size_t *count = &self->arrays[o].count;
        pass_unless_empty(&filter, &(abele_region){o, 1, count, is_pointwise ? box->begin : &(size_t){0},
                                                   is_pointwise ? box->end : count});
    }
}

void ab_kernel_call_touch_stages(const ab_kernel_call *self, const abele_kernel_call *data, size_t first,
                                 abele_region_visitor *visit, void *context)
{
    for (size_t stage = first; stage < self->stage_count; stage++) {
        const abele_box box = ab_space_whole(&self->plan.spaces[stage]);
        if (self->plan.spaces[stage].rank)
            ab_kernel_call_touch(self, data, stage, &box, visit, context);
    }
}

static void count_elements(void *counts, const abele_region *region)
{
    ((size_t *)counts)[region->operand] += ab_kernel_region_count(region);
}

bool ab_kernel_call_writes_once(const ab_kernel_call *self, const ab_kernel_step *step)
{
    size_t *counts = AB_NEW(size_t, step->operand_count);
    ab_kernel_call_touch_stages(self, NULL, 0, count_elements, counts);
    bool is_once = true;
    for (size_t o = 0; o < step->operand_count; o++)
        is_once &=
            !(step->operands[o].use & ABELE_OPERAND_WRITE) || counts[o] <= step->operands[o].view.count;
    free(counts);
    return is_once;
}

typedef struct region_checker {
    const ab_kernel_call *call;
    size_t *counts; /* by operand */
    bool is_sound;
} region_checker;

static bool fits_operand(const ab_kernel_call *self, const abele_region *region)
{
    const char *name = self->kernel->name;
    if (region->operand >= self->call.operand_count)
        return ab_fail(ABELE_ERROR_ARGUMENT, "kernel '%s' touches operand %zu, but has only %zu operands",
                       name, region->operand, self->call.operand_count);
    double count = 1;
    for (size_t d = 0; d < region->rank; d++) {
        if (region->begin[d] > region->shape[d] || region->end[d] > region->shape[d])
            return ab_fail(
                ABELE_ERROR_ARGUMENT,
                "kernel '%s' touches [%td, %td) along dimension %zu of operand %zu, where its extent is %zu",
                name, (ptrdiff_t)region->begin[d], (ptrdiff_t)region->end[d], d, region->operand,
                region->shape[d]);
        count *= (double)region->shape[d];
    }
    return count == (double)self->arrays[region->operand].count ||
           ab_fail(
               ABELE_ERROR_ARGUMENT,
               "kernel '%s' touches operand %zu in a shape of %.0f elements; it must have its %zu elements",
               name, region->operand, count, self->arrays[region->operand].count);
}

static void check_region(void *context, const abele_region *region)
{
    region_checker *self = context;
    self->is_sound = self->is_sound && fits_operand(self->call, region);
    if (self->is_sound)
        count_elements(self->counts, region);
}

bool ab_kernel_call_check_regions(const ab_kernel_call *self, const ab_kernel_step *step)
{
    if (self->plan.is_pointwise || !ab_kernel_call_is_transparent(self))
        return true;
    region_checker checker = {self, AB_NEW(size_t, step->operand_count), true};
    for (size_t stage = 0; stage < self->stage_count; stage++) {
        const abele_box box = ab_space_whole(&self->plan.spaces[stage]);
        if (self->plan.spaces[stage].rank) /* asked directly, since a wrong region may look empty */
            self->kernel->touch(&self->call, stage, &box, check_region, &checker);
    }
    for (size_t o = 0; o < step->operand_count && checker.is_sound; o++)
        if (ab_operand_use(step->operands[o].use) == AB_USE_OVERWRITE &&
            checker.counts[o] < self->arrays[o].count)
            checker.is_sound = ab_fail(ABELE_ERROR_ARGUMENT,
                                       "kernel '%s' touches %zu of the %zu elements of operand %zu; give it "
                                       "ABELE_OPERAND_UPDATE unless all are written",
                                       step->name, checker.counts[o], self->arrays[o].count, o);
    free(checker.counts);
    return checker.is_sound;
}

abele_box ab_space_whole(const abele_space *space)
{
    abele_box box = {{0}, {0}};
    for (size_t d = 0; d < space->rank; d++)
        box.end[d] = space->extents[d];
    return box;
}

double ab_box_points(const abele_space *space, const abele_box *box)
{
    double points = space->rank > 0;
    for (size_t d = 0; d < space->rank; d++)
        points *= (double)(box->end[d] - box->begin[d]);
    return points;
}

abele_box ab_space_slab(const abele_space *space, size_t dim, size_t thickness, size_t slab)
{
    abele_box box = ab_space_whole(space);
    box.begin[dim] = slab * thickness;
    box.end[dim] = AB_MIN(box.end[dim], box.begin[dim] + thickness);
    return box;
}
