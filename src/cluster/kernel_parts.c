#include "cluster/kernel_parts.h"

#include "cluster/box_kernel.h"
#include "executable/kernel_cut.h"
#include "executable/kernel_regions.h"
#include "optimise/packed_layer.h"

#include <math.h>

/* A member that has less than this part of an even share of the data is left to its own work. */
static const double least_share = 1.0 / 8;

typedef struct divider {
    const ab_kernel_step *step;
    ab_owners *owners;
    const ab_division_aim *aim;
    ab_kernel_call call;
    ab_view_index *views;
    size_t stage; /* the one to divide */
    size_t richest;
} divider;

/* ---- Whose data ---- */

typedef struct census {
    const divider *of;
    size_t element_bytes;
    double bytes[ABELE_MAX_IPUS];
} census;

static void count_piece(void *context, const ab_block *piece, size_t member)
{
    census *self = context;
    double bytes = (double)self->element_bytes;
    for (uint32_t d = 0; d < piece->rank; d++)
        bytes *= piece->axes[d].stride ? (double)piece->axes[d].extent : 1;
    self->bytes[member] += bytes;
}

static bool count_block(void *context, const ab_block *block)
{
    const census *self = context;
    if (!ab_is_everywhere(self->of->owners, block->variable))
        ab_owners_divide(self->of->owners, block, count_piece, context);
    return true;
}

/* What is updated elsewhere has to go both ways. */
static void weigh_operand(census *self, const ab_kernel_operand *operand)
{
    self->element_bytes =
        abele_type_size(operand->view.type) * (ab_operand_use(operand->use) == AB_USE_UPDATE ? 2 : 1);
}

static void count_region(void *context, const abele_region *region)
{
    census *self = context;
    weigh_operand(self, &self->of->step->operands[region->operand]);
    ab_kernel_region_select(region, &self->of->views[region->operand], count_block, self);
}

static census census_of_step(const divider *self)
{
    census counted = {.of = self};
    for (size_t o = 0; o < self->step->operand_count; o++) {
        const ab_kernel_operand *operand = &self->step->operands[o];
        weigh_operand(&counted, operand);
        for (size_t b = 0; b < operand->view.block_count; b++)
            count_block(&counted, &operand->view.blocks[b]);
    }
    return counted;
}

static census census_of_box(const divider *self, size_t stage, const abele_box *box)
{
    census counted = {.of = self};
    ab_kernel_call_touch(&self->call, NULL, stage, box, count_region, &counted);
    return counted;
}

static size_t richest_in(const census *counted)
{
    size_t richest = 0;
    for (size_t member = 1; member < counted->of->owners->members; member++)
        richest = counted->bytes[member] > counted->bytes[richest] ? member : richest;
    return richest;
}

/* ---- Choosing a cut ---- */

typedef struct cut {
    size_t count;
    abele_box boxes[ABELE_MAX_IPUS];
    size_t members[ABELE_MAX_IPUS];
} cut;

static bool has_other_stages(const divider *self)
{
    return self->call.first_stage + 1 < self->call.stage_count;
}

static bool shares_workspace(const divider *self)
{
    return self->call.plan.workspace_bytes > 0 && has_other_stages(self);
}

static double nanoseconds_of(const divider *self, const cut *tried)
{
    double moved[ABELE_MAX_IPUS] = {0}, computing = 0, most_moved = 0;
    for (size_t b = 0; b < tried->count; b++) {
        const census counted = census_of_box(self, self->stage, &tried->boxes[b]);
        computing = fmax(computing, ab_box_cost_of(&self->call, self->stage, &tried->boxes[b]).nanoseconds);
        for (size_t owner = 0; owner < self->owners->members; owner++) {
            const bool sends_workspace = owner == self->richest && shares_workspace(self);
            const double bytes =
                counted.bytes[owner] + (sends_workspace ? (double)self->call.plan.workspace_bytes : 0);
            if (owner != tried->members[b]) {
                moved[owner] += bytes;
                moved[tried->members[b]] += bytes;
            }
        }
    }
    for (size_t member = 0; member < self->owners->members; member++)
        most_moved = fmax(most_moved, moved[member]);
    return computing / (double)self->aim->threads +
           (most_moved > 0 ? self->aim->costs.exchange_ns + most_moved * self->aim->costs.ns_per_byte_sent
                           : 0);
}

/* Slab `number` of `count` about equal ones. It may be empty. */
static abele_box slab_of(const abele_space *space, size_t dim, size_t number, size_t count)
{
    const size_t grain = space->grains[dim], grains = ab_divide_up(space->extents[dim], grain);
    abele_box box = ab_space_whole(space);
    box.begin[dim] = grains * number / count * grain;
    box.end[dim] = AB_MIN(grains * (number + 1) / count * grain, space->extents[dim]);
    return box;
}

/* Gives a member the next slab. Returns false if it has one that this does not continue. */
static bool deal(cut *made, size_t dim, const abele_box *slab, size_t member)
{
    if (made->count && made->members[made->count - 1] == member) {
        made->boxes[made->count - 1].end[dim] = slab->end[dim];
        return true;
    }
    for (size_t b = 0; b < made->count; b++)
        if (made->members[b] == member)
            return false;
    made->boxes[made->count] = *slab;
    made->members[made->count++] = member;
    return true;
}

/* Each slab goes to the member with most of its data. */
static bool follow_data(const divider *self, size_t dim, cut *made)
{
    const size_t slabs = ab_owners_units(self->owners);
    made->count = 0;
    for (size_t s = 0; s < slabs; s++) {
        const abele_box slab = slab_of(&self->call.plan.spaces[self->stage], dim, s, slabs);
        if (slab.begin[dim] >= slab.end[dim])
            continue;
        const census counted = census_of_box(self, self->stage, &slab);
        if (!deal(made, dim, &slab, richest_in(&counted)))
            return false;
    }
    return true;
}

static void share_evenly(const divider *self, size_t dim, const size_t *members, size_t count, cut *made)
{
    made->count = 0;
    for (size_t m = 0; m < count; m++) {
        const abele_box slab = slab_of(&self->call.plan.spaces[self->stage], dim, m, count);
        if (slab.begin[dim] < slab.end[dim])
            deal(made, dim, &slab, members[m]);
    }
}

static void keep_if_better(const divider *self, const cut *tried, cut *best, double *least_ns)
{
    const double ns = tried->count > 1 ? nanoseconds_of(self, tried) : INFINITY;
    if (ns < *least_ns) {
        *least_ns = ns;
        *best = *tried;
    }
}

static void choose_cut(const divider *self, const census *counted, cut *best)
{
    const size_t members = self->owners->members;
    double total = 0;
    for (size_t member = 0; member < members; member++)
        total += counted->bytes[member];
    size_t takers[ABELE_MAX_IPUS], taker_count = 0;
    for (size_t member = 0; member < members; member++)
        if (counted->bytes[member] > least_share * total / (double)members)
            takers[taker_count++] = member;

    const abele_space *space = &self->call.plan.spaces[self->stage];
    *best = (cut){1, {ab_space_whole(space)}, {self->richest}};
    double least_ns = taker_count > 1 ? nanoseconds_of(self, best) : INFINITY;
    cut tried;
    for (size_t dim = 0; dim < space->rank && taker_count > 1; dim++) {
        if (follow_data(self, dim, &tried))
            keep_if_better(self, &tried, best, &least_ns);
        share_evenly(self, dim, takers, taker_count, &tried);
        keep_if_better(self, &tried, best, &least_ns);
    }
}

/* Returns false if the step cannot be divided. */
static bool choose_stage(divider *self)
{
    const ab_kernel_call *call = &self->call;
    if (!ab_kernel_call_is_transparent(call) || !call->kernel->run_box || call->stage_count == 0 ||
        self->step->operand_count > AB_MOST_BOX_OPERANDS)
        return false;
    double most_ns = -1;
    for (size_t stage = call->first_stage; stage < call->stage_count; stage++) {
        const abele_box whole = ab_space_whole(&call->plan.spaces[stage]);
        const double ns =
            call->plan.spaces[stage].rank ? ab_box_cost_of(call, stage, &whole).nanoseconds : -1;
        self->stage = ns > most_ns ? stage : self->stage;
        most_ns = fmax(most_ns, ns);
    }
    /* A later wave would copy what an earlier one has overwritten. */
    for (size_t o = 0; o < self->step->operand_count; o++)
        if (self->step->operands[o].needs_copy && has_other_stages(self))
            return false;
    return !shares_workspace(self) || self->stage - call->first_stage + 2 <= ABELE_MAX_KERNEL_STAGES;
}

/* ---- Making the parts ---- */

static uint32_t add_workspace(const divider *self, size_t member)
{
    return ab_owners_add_variable(self->owners, "a kernel's workspace", ABELE_UINT8,
                                  self->call.plan.workspace_bytes, member);
}

static void add_boxes(ab_kernel_parts *parts, const divider *self, ab_boxes boxes, size_t member, size_t wave,
                      ab_arena *arena)
{
    AB_PUSH(parts, (ab_kernel_part){ab_box_step(self->step, &self->call, self->views, &boxes, arena), member,
                                    wave, true});
}

/* The boxes of a stage write different bytes of the workspace. So if each member begins with the same one,
 * the exclusive or of all theirs, with the first once more if they are even in number, holds all that they
 * wrote. */
static void add_waves(ab_kernel_parts *parts, const divider *self, const cut *chosen, ab_arena *arena)
{
    const ab_kernel_call *call = &self->call;
    const size_t first = call->first_stage, next = self->stage + 1;
    const bool shares = shares_workspace(self), has_before = first < self->stage,
               has_after = next < call->stage_count;
    uint32_t before = 0, after[ABELE_MAX_IPUS + 1];
    if (has_before) {
        before = shares ? add_workspace(self, self->richest) : 0;
        add_boxes(parts, self,
                  (ab_boxes){first, self->stage, ab_space_whole(&call->plan.spaces[first]), shares,
                             .store = shares ? &before : NULL},
                  self->richest, 0, arena);
    }
    for (size_t b = 0; b < chosen->count; b++) {
        after[b] = shares && has_after ? add_workspace(self, chosen->members[b]) : 0;
        add_boxes(parts, self,
                  (ab_boxes){self->stage, next, chosen->boxes[b], shares, shares && has_before, &before,
                             shares && has_after ? &after[b] : NULL},
                  chosen->members[b], 1, arena);
    }
    after[chosen->count] = before;
    if (has_after)
        add_boxes(parts, self,
                  (ab_boxes){next, call->stage_count, ab_space_whole(&call->plan.spaces[next]), shares,
                             shares ? chosen->count + (has_before && chosen->count % 2 == 0) : 0, after,
                             NULL},
                  self->richest, 2, arena);
}

/* ---- A layer. Each member packs its weights in a step of their own, which its optimiser may then keep. ----
 */

/* NULL if the kernel refuses the step. */
static ab_kernel_step *box_of(const ab_kernel_step *step, abele_box box, ab_arena *arena)
{
    ab_arena scratch = {0};
    ab_view_index *views = ab_kernel_index_operands(step, &scratch);
    ab_kernel_call call;
    const ab_kernel_step *made = ab_kernel_call_plan(&call, step, &scratch)
                                     ? ab_box_step(step, &call, views, &(ab_boxes){0, 1, .box = box}, arena)
                                     : NULL;
    for (size_t o = 0; o < step->operand_count; o++)
        ab_view_index_destroy(&views[o]);
    ab_arena_free(&scratch);
    return made ? AB_ARENA_COPY(arena, made, 1) : NULL;
}

static bool add_layer_parts(ab_kernel_parts *parts, const divider *self, const cut *chosen, size_t floats,
                            ab_arena *arena)
{
    for (size_t b = 0; b < chosen->count; b++) {
        const size_t member = chosen->members[b];
        const abele_box *box = &chosen->boxes[b];
        const ab_packed_layer split = ab_packed_layer_of(
            self->step, &self->call,
            ab_owners_add_variable(self->owners, "packed weights", ABELE_FLOAT, floats, member), arena);
        const size_t dim = split.chunk_dim, grain = self->call.plan.spaces->grains[dim];
        ab_kernel_step *packing = box_of(
                           &split.packing,
                           (abele_box){{box->begin[dim] / grain}, {ab_divide_up(box->end[dim], grain)}},
                           arena),
                       *layer = packing ? box_of(&split.layer, *box, arena) : NULL;
        if (!layer)
            return false;
        packing->name = AB_PACKING_PART_KERNEL;
        AB_PUSH(parts, (ab_kernel_part){packing, member, 0, true});
        AB_PUSH(parts, (ab_kernel_part){layer, member, 0, true});
    }
    return true;
}

/* ---- Any kernel ---- */

static bool add_box_parts(ab_kernel_parts *parts, divider *self, const census *counted, ab_arena *scratch,
                          ab_arena *arena)
{
    self->views = ab_kernel_index_operands(self->step, scratch);
    cut chosen;
    choose_cut(self, counted, &chosen);
    const size_t floats = chosen.count > 1 ? ab_packed_floats(self->step, &self->call) : 0;
    const bool is_accepted = !floats || add_layer_parts(parts, self, &chosen, floats, arena);
    if (chosen.count > 1 && !floats)
        add_waves(parts, self, &chosen, arena);
    for (size_t o = 0; o < self->step->operand_count; o++)
        ab_view_index_destroy(&self->views[o]);
    return is_accepted;
}

static bool runs_on_parts(const divider *self)
{
    const ab_kernel_step *step = self->step;
    bool fits =
        self->call.runs_on_parts && step->operand_count > 0 && step->operands->use & ABELE_OPERAND_WRITE;
    for (size_t o = 0; o < step->operand_count; o++)
        fits &= step->operands[o].view.count == step->operands->view.count;
    return fits;
}

bool ab_kernel_divide(ab_kernel_parts *parts, const ab_kernel_step *step, ab_owners *owners,
                      const ab_division_aim *aim, ab_arena *arena)
{
    divider self = {step, owners, .aim = aim};
    ab_arena scratch = {0};
    bool is_accepted = ab_kernel_call_plan(&self.call, step, &scratch);
    if (is_accepted && owners->members > 1 && runs_on_parts(&self))
        ab_add_pointwise_parts(parts, step, owners, arena);
    if (is_accepted && owners->members > 1 && parts->count == 0) {
        const census counted = census_of_step(&self);
        self.richest = richest_in(&counted);
        if (choose_stage(&self))
            is_accepted = add_box_parts(parts, &self, &counted, &scratch, arena);
    }
    if (parts->count == 0)
        AB_PUSH(parts, (ab_kernel_part){step, .member = self.richest});
    ab_arena_free(&scratch);
    return is_accepted;
}
