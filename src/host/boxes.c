#include "host/boxes.h"

#include "ops/layer/kernels.h"

#include <string.h>

typedef struct box_binder {
    ab_job_builder *builder;
    const ab_kernel_member *member;
    ab_box_extent *extents; /* by operand */
    bool is_after;          /* the call */
} box_binder;

static void measure_region(void *extents, const abele_region *region)
{
    ab_box_extent *own = (ab_box_extent *)extents + region->operand;
    size_t first, end;
    ab_kernel_region_bounds(region, &first, &end);
    *own = (ab_box_extent){own->count ? AB_MIN(own->first, first) : first, AB_MAX(own->end, end),
                           own->count + ab_kernel_region_count(region), 0};
}

ab_box_extent *ab_measure_box(const ab_kernel_member *member, size_t stage, const abele_box *box)
{
    ab_box_extent *extents = AB_NEW(ab_box_extent, member->step->operand_count);
    ab_kernel_call_touch(&member->routine->planned, NULL, stage, box, measure_region, extents);
    return extents;
}

typedef struct access_note {
    ab_job_builder *builder;
    const ab_kernel_operand *operand;
} access_note;

static bool note_access(void *context, const ab_block *block)
{
    const access_note *self = context;
    ab_job_access_block(self->builder, block, self->operand->view.type,
                        self->operand->use & ABELE_OPERAND_WRITE);
    return true;
}

static void bind_region(void *context, const abele_region *region)
{
    const box_binder *self = context;
    const ab_kernel_operand *operand = &self->member->step->operands[region->operand];
    const uint32_t home = self->member->homes[region->operand].variable;
    const bool is_staged = home == AB_SCRATCH_VARIABLE;
    if (home == AB_HELD_VARIABLE)
        return;
    if (is_staged && operand->use & (self->is_after ? ABELE_OPERAND_WRITE : ABELE_OPERAND_READ))
        ab_job_stage(self->builder, self->member, region, self->extents[region->operand].base,
                     self->is_after);
    else if (!is_staged && self->is_after && ab_kernel_call_is_transparent(&self->member->routine->planned))
        ab_kernel_region_select(region, &self->member->views[region->operand], note_access,
                                &(access_note){self->builder, operand});
}

void ab_job_add_box(ab_job_builder *builder, const ab_kernel_member *member, size_t stage,
                    const abele_box *box)
{
    const ab_kernel_call *planned = &member->routine->planned;
    box_binder self = {builder, member, ab_measure_box(member, stage, box), false};
    ab_location *locations = AB_NEW(ab_location, member->step->operand_count);
    for (size_t o = 0; o < member->step->operand_count; o++) {
        const abele_type type = planned->arrays[o].type;
        ab_block home = member->homes[o];
        if (home.variable == AB_SCRATCH_VARIABLE)
            home.offset = self.extents[o].base =
                ab_job_reserve(builder, self.extents[o].first, self.extents[o].end, type);
        locations[o] = ab_job_locate(builder, &home, type);
    }
    ab_kernel_call_touch(planned, NULL, stage, box, bind_region, &self);
    ab_job_call(builder, member->routine, locations, stage, box);
    self.is_after = true;
    ab_kernel_call_touch(planned, NULL, stage, box, bind_region, &self);
    builder->cost_ns += ab_box_cost_of(planned, stage, box).nanoseconds;
    free(locations);
    free(self.extents);
}

ab_cut ab_cut_for_jobs(const ab_host *host, const ab_kernel_member *member, size_t stage)
{
    enum { MOST_BOXES = 1 << 14 };
    const ab_kernel_call *planned = &member->routine->planned;
    ab_cut cells = {planned->plan.spaces[stage], {1, 1, 1, 1}, planned->plan.spaces[stage].rank > 0};
    for (size_t d = 0; d < cells.space.rank && cells.count <= MOST_BOXES; d++)
        cells.count *= cells.counts[d] = ab_divide_up(cells.space.extents[d], cells.space.grains[d]);
    /* A layer's cells are made to be jobs, and nothing is saved by joining them. */
    if (strcmp(member->step->name, AB_LAYER_KERNEL) == 0 && cells.count <= MOST_BOXES)
        return cells;

    const size_t threads = host->options.threads;
    const abele_box whole = ab_space_whole(&planned->plan.spaces[stage]);
    const double bytes = planned->plan.spaces[stage].rank ? ab_box_cost_of(planned, stage, &whole).bytes : 0;
    const double most_bytes = AB_MAX((double)host->tuning.largest_job, bytes / (double)MOST_BOXES);
    return ab_cut_stage(planned, stage,
                        (ab_cut_aim){threads, threads > 1 ? threads * AB_CHUNKS_PER_THREAD : 1,
                                     (double)host->tuning.share_above_ns / 6,
                                     ab_kernel_call_is_transparent(planned) ? most_bytes : bytes});
}
