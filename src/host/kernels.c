#include "host/kernels.h"

#include "host/boxes.h"
#include "host/pointwise.h"
#include "host/tails.h"
#include "host/whole_operands.h"

/* Operands are copied for each box unless that copies them more often than this in all. */
static const double most_copies = 1.5;

/* ---- Members ---- */

/* Whether the operand can be used where it lies, and if so with what strides. */
static bool bind_in_place(ab_host *host, ab_kernel_member *member, size_t number)
{
    const ab_kernel_operand *operand = &member->step->operands[number];
    abele_array *array = &member->routine->planned.arrays[number];
    ab_element first = {AB_WORKSPACE_VARIABLE, 0};
    int64_t found[ABELE_MAX_RANK];
    if (operand->view.count) {
        if (operand->needs_copy ||
            !ab_view_is_strided(&operand->view, operand->rank, operand->shape, &first, found))
            return false;
        ptrdiff_t *strides = AB_ARENA_COPY(&host->arena, array->strides, operand->rank);
        for (size_t d = 0; d < operand->rank; d++) {
            if (operand->shape[d] > 1 && found[d] != strides[d] &&
                !ab_mask_has_operand(member->routine->planned.plan.strided, number))
                return false;
            strides[d] = operand->shape[d] > 1 ? found[d] : strides[d];
        }
        array->strides = strides;
    }
    member->homes[number] = (ab_block){.variable = first.variable, .offset = first.offset};
    return true;
}

static ab_routine *lasting_copy(ab_host *host, const ab_routine *routine)
{
    ab_routine *copy = AB_ARENA_COPY(&host->arena, routine, 1);
    const size_t count = routine->planned.call.operand_count;
    abele_array *arrays = AB_ARENA_COPY(&host->arena, routine->planned.arrays, count);
    for (size_t o = 0; o < count; o++)
        arrays[o].strides = AB_ARENA_COPY(&host->arena, arrays[o].strides, arrays[o].rank);
    copy->planned.call.operands = copy->planned.arrays = arrays;
    return copy;
}

static bool open_member(ab_host *host, size_t step, ab_kernel_member *member)
{
    const ab_kernel_step *kernel = host->executable->steps.items[step].kernel;
    *member = (ab_kernel_member){kernel, .routine = AB_ARENA_NEW(&host->planning, ab_routine, 1)};
    if (!ab_kernel_call_plan(&member->routine->planned, kernel, &host->planning))
        return false;
    member->views = ab_kernel_index_operands(kernel, &host->planning);
    if (member->routine->planned.plan.is_pointwise)
        return true;

    /* This one is called, so it has to last. */
    member->routine = lasting_copy(host, member->routine);
    member->homes = AB_ARENA_NEW(&host->planning, ab_block, kernel->operand_count);
    for (size_t o = 0; o < kernel->operand_count; o++)
        if (!bind_in_place(host, member, o))
            member->homes[o].variable = AB_SCRATCH_VARIABLE;
    return true;
}

static void close_member(const ab_kernel_member *member)
{
    for (size_t o = 0; member->views && o < member->step->operand_count; o++)
        ab_view_index_destroy(&member->views[o]);
}

/* ---- Stages ---- */

static void end_stage(ab_job_builder *builder, ab_bound_kernel *bound, size_t stage)
{
    ab_items *items = &builder->items;
    bound->stages[stage] = (struct ab_bound_stage){
        items->count, AB_ARENA_COPY(&builder->host->planning, items->items, items->count)};
    bound->stage_count = stage + 1;
    for (; items->count > 0; items->count--)
        bound->cost_ns += items->items[items->count - 1].cost_ns;
}

static void add_stages(ab_job_builder *builder, const ab_kernel_member *member, size_t first,
                       ab_bound_kernel *bound)
{
    for (size_t stage = first; stage < member->routine->planned.stage_count; stage++) {
        const ab_cut cut = ab_cut_for_jobs(builder->host, member, stage);
        for (size_t b = 0; b < cut.count; b++) {
            const abele_box box = ab_cut_box(&cut, b);
            ab_job_add_box(builder, member, stage, &box);
            ab_job_end(builder);
        }
        end_stage(builder, bound, stage);
    }
}

/* ---- A plain step ---- */

/* Clears `is_whole[o]` for each operand of which the boxes can have copies of their own. */
static void find_boxed_operands(const ab_host *host, const ab_kernel_member *member, bool *is_whole)
{
    const ab_kernel_call *planned = &member->routine->planned;
    const size_t count = member->step->operand_count;
    double *copied = AB_NEW(double, count);
    for (size_t stage = 0; stage < planned->stage_count; stage++) {
        const ab_cut cut = ab_cut_for_jobs(host, member, stage);
        for (size_t b = 0; b < cut.count; b++) {
            const abele_box box = ab_cut_box(&cut, b);
            ab_box_extent *extents = ab_measure_box(member, stage, &box);
            for (size_t o = 0; o < count; o++) /* by its span, as that is the scratch memory that it takes */
                copied[o] += (double)(extents[o].end - extents[o].first);
            free(extents);
        }
    }
    const bool writes_once = ab_kernel_call_writes_once(planned, member->step);
    for (size_t o = 0; o < count; o++) {
        const ab_kernel_operand *operand = &member->step->operands[o];
        is_whole[o] &= operand->needs_copy || copied[o] > most_copies * (double)operand->view.count ||
                       (operand->use & ABELE_OPERAND_WRITE && !writes_once);
    }
    free(copied);
}

/* Moves to the workspace, after its first `bytes`, the operands that are to be copied as a whole. */
static void bind_whole_operands(ab_job_builder *builder, ab_kernel_member *member, size_t *bytes,
                                ab_bound_kernel *bound)
{
    ab_host *host = builder->host;
    const ab_kernel_call *planned = &member->routine->planned;
    const size_t count = member->step->operand_count;
    bool *is_whole = AB_NEW(bool, count), has_any = false;
    for (size_t o = 0; o < count; o++) {
        is_whole[o] = member->homes ? member->homes[o].variable == AB_SCRATCH_VARIABLE
                                    : member->step->operands[o].needs_copy;
        has_any |= is_whole[o];
    }
    if (has_any && member->homes && ab_kernel_call_is_transparent(planned))
        find_boxed_operands(host, member, is_whole);

    ab_location *locations = AB_NEW(ab_location, count);
    has_any = false;
    for (size_t o = 0; o < count; o++) {
        const ab_view *view = &member->step->operands[o].view;
        if (is_whole[o]) {
            const size_t size = abele_type_size(view->type);
            const ab_view copy = ab_view_of_range(&host->planning, view->type, AB_WORKSPACE_VARIABLE,
                                                  (int64_t)(*bytes / size), view->count);
            *bytes = AB_MIN(*bytes + ab_round_up(view->count * size, AB_CACHE_LINE), AB_LARGEST_AREA);
            ab_view_index_destroy(&member->views[o]);
            member->views[o] = ab_view_index_create(copy.blocks, copy.block_count, &host->planning);
            if (member->homes)
                member->homes[o] = *copy.blocks;
        }
        has_any |= is_whole[o];
        if (member->homes || is_whole[o])
            locations[o] =
                ab_job_locate(builder, is_whole[o] ? member->views[o].blocks : &member->homes[o], view->type);
    }
    if (has_any)
        bound->whole =
            ab_whole_operands_plan(host, builder->step, member->homes ? planned : NULL, is_whole, locations);
    free(locations);
    free(is_whole);
}

static size_t workspace_of(const ab_kernel_member *member)
{
    return ab_round_up(AB_MIN(member->routine->planned.plan.workspace_bytes, AB_LARGEST_AREA), AB_CACHE_LINE);
}

static bool bind_plain(ab_job_builder *builder, ab_kernel_member *member, size_t *workspace,
                       ab_bound_kernel *bound)
{
    const ab_kernel_call *planned = &member->routine->planned;
    bind_whole_operands(builder, member, workspace, bound);
    bound->is_transparent = !bound->whole && ab_kernel_call_is_transparent(planned);
    if (!planned->plan.is_pointwise) {
        add_stages(builder, member, 0, bound);
        return true;
    }
    const bool is_accepted = ab_pointwise_add_jobs(builder, member);
    end_stage(builder, bound, 0);
    return is_accepted;
}

/* ---- A fused step ---- */

#define UNPLACED PTRDIFF_MAX

typedef struct bounds {
    int64_t lowest, highest;
} bounds;

typedef struct contraction {
    const ab_kernel_member *member;
    size_t operand;
    bounds elements;
} contraction;

static bool widen_by_block(void *context, const ab_block *block)
{
    bounds *all = context, own;
    ab_block_bounds(block, &own.lowest, &own.highest);
    *all = (bounds){AB_MIN(all->lowest, own.lowest), AB_MAX(all->highest, own.highest)};
    return true;
}

static void widen_by_region(void *context, const abele_region *region)
{
    contraction *self = context;
    if (region->operand == self->operand)
        ab_kernel_region_select(region, &self->member->views[self->operand], widen_by_block, &self->elements);
}

/* Gives scratch memory to the slab's part of each contracted variable that the member makes. */
static void place_contracted(ab_job_builder *builder, const ab_kernel_member *member, const abele_box *box)
{
    for (size_t o = 0; o < member->step->operand_count; o++) {
        const ab_view *view = &member->step->operands[o].view;
        const size_t c = view->block_count
                             ? ab_fusion_find_contracted(builder->fusion, view->blocks->variable)
                             : AB_ABSENT;
        if (c == AB_ABSENT || builder->contracted[c] != UNPLACED)
            continue;
        contraction part = {member, o, {INT64_MAX, -1}};
        ab_kernel_call_touch(&member->routine->planned, NULL, member->routine->planned.first_stage, box,
                             widen_by_region, &part);
        if (part.elements.highest >= 0)
            builder->contracted[c] = ab_job_reserve(builder, (size_t)part.elements.lowest,
                                                    (size_t)part.elements.highest + 1, view->type);
    }
}

static bool add_slab(ab_job_builder *builder, const ab_kernel_member *members, size_t slab)
{
    const ab_fusion *fusion = builder->fusion;
    for (size_t c = 0; c < fusion->contracted_count; c++)
        builder->contracted[c] = UNPLACED;
    for (size_t m = 0; m < fusion->member_count; m++) {
        const ab_kernel_call *planned = &members[m].routine->planned;
        const abele_box box = ab_space_slab(&planned->plan.spaces[planned->first_stage],
                                            fusion->members[m].dim, fusion->members[m].thickness, slab);
        place_contracted(builder, &members[m], &box);
        const size_t kept = builder->scratch_bytes;
        if (!planned->plan.is_pointwise)
            ab_job_add_box(builder, &members[m], planned->first_stage, &box);
        else if (!ab_pointwise_add_range(builder, &members[m], box.begin[0], box.end[0]))
            return false;
        builder->scratch_bytes = kept;
    }
    ab_job_end(builder);
    return true;
}

static bool bind_fused(ab_job_builder *builder, const ab_kernel_member *members, ab_bound_kernel *bound)
{
    const ab_fusion *fusion = builder->fusion;
    builder->contracted = AB_NEW(ptrdiff_t, fusion->contracted_count);
    if (fusion->is_tail && !ab_tail_add_jobs(builder, members))
        return false;
    for (size_t slab = 0; slab < fusion->slab_count; slab++)
        if (!add_slab(builder, members, slab))
            return false;
    end_stage(builder, bound, 0);
    const ab_kernel_member *last = &members[fusion->member_count - 1];
    add_stages(builder, last, last->routine->planned.first_stage + 1, bound);
    bound->is_transparent = true;
    return true;
}

ab_bound_kernel *ab_kernel_bind(ab_host *host, size_t step, double runs, bool stays_in_cache)
{
    const ab_fusion *fusion = ab_optimised_fusion(host->optimised, step);
    const size_t count = fusion ? fusion->member_count : 1;
    ab_kernel_member *members = AB_NEW(ab_kernel_member, count);
    bool is_bound = true;
    for (size_t m = 0; m < count && is_bound; m++)
        is_bound = open_member(host, fusion ? fusion->members[m].step : step, &members[m]);

    ab_job_builder builder = {host, step, runs, stays_in_cache, .fusion = fusion};
    ab_bound_kernel *bound = AB_ARENA_NEW(&host->planning, ab_bound_kernel, 1);
    size_t workspace = is_bound ? workspace_of(&members[count - 1]) : 0;
    is_bound = is_bound && (fusion ? bind_fused(&builder, members, bound)
                                   : bind_plain(&builder, members, &workspace, bound));
    bound->has_workspace = workspace > 0;
    for (size_t m = 0; m < count && is_bound; m++)
        bound->may_fail |= !members[m].routine->planned.plan.never_fails;
    host->workspace.part_bytes = AB_MAX(host->workspace.part_bytes, workspace);

    ab_job_builder_free(&builder);
    for (size_t m = 0; m < count; m++)
        close_member(&members[m]);
    free(members);
    return is_bound ? bound : NULL;
}
