/* Joins kernels that follow each other into one step that runs them all on one slab of their work before the
 * next, so that what they pass to each other stays in a core's cache. If nothing else needs it, it is
 * contracted: it lives in a thread's scratch memory, a slab at a time. That fuses maps with reductions and
 * with the maps that use their results, and puts maps on the end of products.
 *
 * Each member's space is cut in the same proportions. The program is the same if no slab touches what another
 * writes, which is checked on the regions that the kernels declare. Their results never depend on the cuts.
 */
#include "base/integers.h"
#include "executable/kernel_cut.h"
#include "executable/kernel_regions.h"
#include "optimise/failures.h"

#include <assert.h>

enum {
    MOST_MEMBERS = 16,
    MOST_SLABS = 1 << 14,
    MOST_CONTRACTED = 64,
    MOST_BOUNDED = 64, /* variables that are checked, each by a pass over all the blocks of its operands */
    SAMPLED_SLABS = 3  /* are checked for each candidate, and all once the members are settled */
};

/* The part of a slab's bytes that may be read again for every slab. A product packs those anew each time,
 * which at a quarter was measured to cost more than fusing saves. */
static const double tolerated_repeats = 0.03;

typedef struct member {
    size_t step;
    ab_kernel_call call;
    ab_view_index *views; /* of its operands */
    size_t dim;
} member;

/* One operand of one member. */
typedef struct use {
    const member *member;
    size_t operand;
} use;

typedef struct slab_maker {
    ab_optimised *program;
    ab_arena arena;
    member members[MOST_MEMBERS];
    size_t count;
    size_t rows;      /* the finest cut that is in proportion in all members */
    size_t slab_rows; /* of those */
} slab_maker;

static const ab_kernel_step *kernel_of(const slab_maker *self, const member *at)
{
    return ab_step_at(self->program, at->step)->kernel;
}

static const abele_space *space_of(const member *at)
{
    return &at->call.plan.spaces[at->call.first_stage];
}

static size_t extent_of(const member *at)
{
    return space_of(at)->extents[at->dim];
}

static size_t thickness_of(const slab_maker *self, const member *at)
{
    return extent_of(at) / self->rows * self->slab_rows;
}

static size_t slab_count(const slab_maker *self)
{
    return ab_divide_up(self->rows, self->slab_rows);
}

static abele_box slab_of(const slab_maker *self, const member *at, size_t slab)
{
    return ab_space_slab(space_of(at), at->dim, thickness_of(self, at), slab);
}

/* ---- Members ---- */

static bool open_member(slab_maker *self, size_t step, member *at)
{
    const ab_step *described = ab_step_at(self->program, step);
    *at = (member){.step = step};
    if (described->kind != AB_STEP_KERNEL || ab_optimised_fusion(self->program, step) ||
        ab_optimised_is_kept(self->program, step) ||
        !ab_kernel_call_plan(&at->call, described->kernel, &self->arena) ||
        !ab_kernel_call_is_transparent(&at->call) ||
        !ab_kernel_call_writes_once(&at->call, described->kernel))
        return false;
    for (size_t o = 0; o < described->kernel->operand_count; o++)
        if (described->kernel->operands[o].needs_copy)
            return false;
    const abele_space *space = space_of(at);
    while (at->dim < space->rank && space->extents[at->dim] <= space->grains[at->dim])
        at->dim++;
    if (at->dim == space->rank)
        return false;
    at->views = ab_kernel_index_operands(described->kernel, &self->arena);
    return true;
}

static void close_member(member *at)
{
    for (size_t o = 0; o < at->call.call.operand_count; o++)
        ab_view_index_destroy(&at->views[o]);
}

static bool must_be_last(const member *at)
{
    return at->call.stage_count > at->call.first_stage + 1 || at->call.plan.workspace_bytes > 0;
}

/* Whether the last member touches something large that an earlier one does. */
static bool shares_data(const slab_maker *self)
{
    const ab_variable_uses own = ab_uses_of(self->program, self->members[self->count - 1].step);
    for (size_t m = 0; m + 1 < self->count; m++) {
        const ab_variable_uses other = ab_uses_of(self->program, self->members[m].step);
        for (size_t a = 0; a < AB_MIN(own.count, MOST_MEMBERS); a++)
            for (size_t b = 0; b < AB_MIN(other.count, MOST_MEMBERS); b++)
                if (own.items[a].variable == other.items[b].variable &&
                    self->program->executable.variables.items[own.items[a].variable].count > 1)
                    return true;
    }
    return false;
}

/* Whether a failure could show that the last member had run together with an earlier one. */
static bool must_run_apart(const slab_maker *self)
{
    for (size_t m = 0; m + 1 < self->count; m++)
        if (ab_failure_orders(self->program, self->members[m].step, self->members[self->count - 1].step))
            return true;
    return false;
}

/* ---- The size of slabs ---- */

static double bytes_in(const slab_maker *self, bool is_slab)
{
    double bytes = 0;
    for (const member *at = self->members; at < self->members + self->count; at++) {
        const abele_box box = is_slab ? slab_of(self, at, 0) : ab_space_whole(space_of(at));
        bytes += ab_box_cost_of(&at->call, at->call.first_stage, &box).bytes;
    }
    return bytes;
}

/* Returns false if the members have no common slabs that are worth having. */
static bool size_slabs(slab_maker *self)
{
    self->rows = 0;
    for (size_t m = 0; m < self->count; m++)
        self->rows = ab_gcd(extent_of(&self->members[m]), self->rows);
    self->slab_rows = 1;
    for (const member *at = self->members; at < self->members + self->count && self->slab_rows < self->rows;
         at++) {
        const size_t grain = space_of(at)->grains[at->dim];
        self->slab_rows *= grain / ab_gcd(thickness_of(self, at), grain);
    }

    const double cache = (double)self->program->aim.cache_bytes, whole = bytes_in(self, false);
    const size_t least = 2 * self->program->aim.threads;
    for (; slab_count(self) >= least; self->slab_rows *= 2) {
        const double bytes = bytes_in(self, true);
        const double repeated = bytes - whole * (double)self->slab_rows / (double)self->rows;
        const bool is_thick_enough = bytes > cache || slab_count(self) < 2 * least;
        if (is_thick_enough && slab_count(self) <= MOST_SLABS && repeated <= tolerated_repeats * bytes)
            return whole > cache;
    }
    return false;
}

/* ---- Independence ---- */

/* The elements of one variable that one slab touches lie within these. */
typedef struct bounds {
    int64_t lowest, highest;
} bounds;

typedef struct variable_facts {
    uint32_t variable;
    bool is_written;
    AB_ARRAY(use) uses;
} variable_facts;

typedef AB_ARRAY(variable_facts) variable_list;

static variable_list list_variables(const slab_maker *self)
{
    variable_list list = {0};
    ab_table places = {0};
    for (const member *at = self->members; at < self->members + self->count; at++)
        for (size_t o = 0; o < at->call.call.operand_count; o++) {
            const ab_kernel_operand *operand = &kernel_of(self, at)->operands[o];
            for (const ab_block *block = operand->view.blocks;
                 block < operand->view.blocks + operand->view.block_count; block++) {
                size_t *place = ab_table_slot(&places, &block->variable, sizeof block->variable);
                if (*place == AB_ABSENT) {
                    *place = list.count;
                    AB_PUSH(&list, (variable_facts){.variable = block->variable});
                }
                assert(list.items);
                variable_facts *facts = &list.items[*place];
                const use *last = facts->uses.count ? &facts->uses.items[facts->uses.count - 1] : NULL;
                if (!last || last->member != at || last->operand != o)
                    AB_PUSH(&facts->uses, (use){at, o});
                facts->is_written |= operand->use & ABELE_OPERAND_WRITE;
            }
        }
    ab_table_free(&places);
    return list;
}

static void free_variables(variable_list *list)
{
    for (size_t v = 0; v < list->count; v++)
        free(list->items[v].uses.items);
    free(list->items);
}

static const ab_kernel_operand *operand_of(const slab_maker *self, use at)
{
    return &kernel_of(self, at.member)->operands[at.operand];
}

typedef struct bounder {
    use use;
    uint32_t variable;
    bounds places, elements;
    size_t count;
} bounder;

static void widen(bounds *self, int64_t lowest, int64_t highest)
{
    *self = (bounds){AB_MIN(self->lowest, lowest), AB_MAX(self->highest, highest)};
}

static bool bound_block(void *context, const ab_block *block)
{
    bounder *self = context;
    int64_t lowest, highest;
    ab_block_bounds(block, &lowest, &highest);
    if (block->variable == self->variable)
        widen(&self->elements, lowest, highest);
    return true;
}

static void bound_region(void *context, const abele_region *region)
{
    bounder *self = context;
    if (region->operand != self->use.operand)
        return;
    size_t first, end;
    ab_kernel_region_bounds(region, &first, &end);
    widen(&self->places, (int64_t)first, (int64_t)end - 1);
    self->count += ab_kernel_region_count(region);
    if (self->variable != UINT32_MAX)
        ab_kernel_region_select(region, &self->use.member->views[region->operand], bound_block, self);
}

static const bounds nothing = {INT64_MAX, -1};

/* `variable` is UINT32_MAX if only the places matter. */
static bounder bound_use(const slab_maker *self, use at, uint32_t variable, size_t slab)
{
    bounder found = {at, variable, nothing, nothing, 0};
    const abele_box box = slab_of(self, at.member, slab);
    ab_kernel_call_touch(&at.member->call, NULL, at.member->call.first_stage, &box, bound_region, &found);
    return found;
}

/* Whether the slabs touch ascending ranges: of the variable's elements, or else of the places of the one view
 * through which all uses see it. */
static bool are_ranges_apart(const slab_maker *self, const variable_facts *facts, bool by_places,
                             size_t slabs)
{
    int64_t taken = -1;
    for (size_t slab = 0; slab < slabs; slab++) {
        bounds range = nothing;
        for (size_t u = 0; u < facts->uses.count; u++) {
            const bounder found =
                bound_use(self, facts->uses.items[u], by_places ? UINT32_MAX : facts->variable, slab);
            const bounds own = by_places ? found.places : found.elements;
            widen(&range, own.lowest, own.highest);
        }
        if (range.lowest <= taken)
            return false;
        taken = AB_MAX(taken, range.highest);
    }
    return true;
}

static bool has_one_view(const slab_maker *self, const variable_facts *facts)
{
    for (size_t u = 1; u < facts->uses.count; u++)
        if (!ab_views_equal(&operand_of(self, facts->uses.items[0])->view,
                            &operand_of(self, facts->uses.items[u])->view))
            return false;
    return true;
}

static bool have_same_uses(const variable_facts *a, const variable_facts *b)
{
    for (size_t u = 0; u < a->uses.count && a->uses.count == b->uses.count; u++)
        if (a->uses.items[u].member != b->uses.items[u].member ||
            a->uses.items[u].operand != b->uses.items[u].operand)
            return false;
    return a->uses.count == b->uses.count;
}

static bool are_independent(const slab_maker *self, size_t slabs)
{
    variable_list list = list_variables(self);
    const variable_facts *proven = NULL; /* by places, which holds for every variable of that view */
    bool are_apart = true;
    size_t bounded = 0;
    for (const variable_facts *facts = list.items; facts < list.items + list.count && are_apart; facts++) {
        const use *uses = facts->uses.items;
        if (!facts->is_written || uses[0].member == uses[facts->uses.count - 1].member ||
            (proven && have_same_uses(proven, facts)))
            continue;
        const bool by_places = has_one_view(self, facts);
        are_apart = ++bounded <= MOST_BOUNDED && are_ranges_apart(self, facts, by_places, slabs);
        proven = by_places ? facts : proven;
    }
    free_variables(&list);
    return are_apart;
}

/* ---- The fused step ---- */

static bool is_touched_by_later_stage(use at)
{
    bounder found = {at, UINT32_MAX, nothing, nothing, 0};
    ab_kernel_call_touch_stages(&at.member->call, NULL, at.member->call.first_stage + 1, bound_region,
                                &found);
    return found.count > 0;
}

static bool can_contract(const slab_maker *self, const variable_facts *facts)
{
    const use first = facts->uses.items[0], last = facts->uses.items[facts->uses.count - 1];
    const ab_kernel_operand *made = operand_of(self, first);
    if (made->use != ABELE_OPERAND_WRITE || made->view.block_count != 1 ||
        made->view.count != self->program->executable.variables.items[facts->variable].count ||
        first.member == last.member || facts->uses.items[1].member == first.member)
        return false;
    for (size_t u = 0; u < facts->uses.count; u++)
        if (is_touched_by_later_stage(facts->uses.items[u]))
            return false;
    return !ab_is_view_live_after(ab_liveness_of(self->program), last.member->step, &made->view) &&
           are_ranges_apart(self, facts, false, slab_count(self));
}

typedef AB_ARRAY(ab_kernel_operand) operand_list;

/* Adds an operand to the fused step's footprint, in which all reading comes before any writing. */
static void add_operand(operand_list *operands, ab_kernel_operand added)
{
    for (const ab_kernel_operand *known = operands->items; known < operands->items + operands->count;
         known++) {
        if (!(known->use & ABELE_OPERAND_WRITE))
            continue;
        if (ab_views_equal(&known->view, &added.view))
            return;
        if (added.use & ABELE_OPERAND_WRITE && ab_views_overlap(&known->view, &added.view, NULL))
            added.use = ABELE_OPERAND_UPDATE;
    }
    AB_PUSH(operands, added);
}

/* What is left of the operand without the contracted variables. */
static ab_kernel_operand stored_part(ab_kernel_operand operand, const ab_fusion *fusion, ab_arena *arena)
{
    ab_block *blocks = AB_ARENA_NEW(arena, ab_block, operand.view.block_count);
    size_t count = 0;
    for (size_t b = 0; b < operand.view.block_count; b++)
        if (ab_fusion_find_contracted(fusion, operand.view.blocks[b].variable) == AB_ABSENT)
            blocks[count++] = operand.view.blocks[b];
    operand.view.blocks = blocks;
    operand.view.block_count = count;
    return operand;
}

static size_t add_fused_step(slab_maker *self)
{
    ab_arena *arena = &self->program->executable.arena;
    variable_list list = list_variables(self);
    uint32_t *contracted = AB_ARENA_NEW(arena, uint32_t, MOST_CONTRACTED);
    struct ab_fused_member *members = AB_ARENA_NEW(arena, struct ab_fused_member, self->count);
    ab_fusion fusion = {slab_count(self), self->count, members, .contracted = contracted};
    for (size_t v = 0; v < list.count && fusion.contracted_count < MOST_CONTRACTED; v++)
        if (can_contract(self, &list.items[v]))
            contracted[fusion.contracted_count++] = list.items[v].variable;
    free_variables(&list);

    size_t parts[MOST_MEMBERS];
    operand_list operands = {0};
    for (size_t m = 0; m < self->count; m++) {
        const member *at = &self->members[m];
        members[m] = (struct ab_fused_member){at->step, at->dim, thickness_of(self, at)};
        parts[m] = at->step;
        const ab_kernel_step *kernel = kernel_of(self, at);
        for (unsigned writing = 0; writing <= ABELE_OPERAND_WRITE; writing += ABELE_OPERAND_WRITE)
            for (size_t o = 0; o < kernel->operand_count; o++)
                if ((kernel->operands[o].use & ABELE_OPERAND_WRITE) == writing)
                    add_operand(&operands, stored_part(kernel->operands[o], &fusion, arena));
    }
    const size_t step = ab_replace_by_kernel(
        self->program, self->count, parts,
        (ab_kernel_step){.name = "slabs",
                         .operand_count = operands.count,
                         .operands = AB_ARENA_COPY(arena, operands.items, operands.count)});
    self->program->notes.items[step].fusion = AB_ARENA_COPY(arena, &fusion, 1);
    free(operands.items);
    return step;
}

/* Takes as many of the steps as can be fused, if only the first. */
static size_t fuse_from(slab_maker *self, const size_t *steps, size_t count, ab_step_list *result)
{
    size_t opened = 0;
    for (self->count = 0;
         opened < AB_MIN(count, MOST_MEMBERS) && open_member(self, steps[opened], &self->members[opened]);) {
        self->count = ++opened;
        if (opened > 1 && !(shares_data(self) && !must_run_apart(self) && size_slabs(self) &&
                            are_independent(self, AB_MIN(slab_count(self), SAMPLED_SLABS)))) {
            self->count--;
            break;
        }
        if (must_be_last(&self->members[opened - 1]))
            break;
    }
    const bool is_fused = self->count > 1 && size_slabs(self) && are_independent(self, slab_count(self));
    AB_PUSH(result, is_fused ? add_fused_step(self) : *steps);
    while (opened)
        close_member(&self->members[--opened]);
    ab_arena_free(&self->arena);
    return is_fused ? self->count : 1;
}

static bool is_large_kernel(const ab_optimised *program, size_t number)
{
    const ab_step *step = ab_step_at(program, number);
    size_t bytes = 0;
    for (size_t o = 0; step->kind == AB_STEP_KERNEL && o < step->kernel->operand_count; o++)
        bytes += step->kernel->operands[o].view.count * abele_type_size(step->kernel->operands[o].view.type);
    return bytes > program->aim.cache_bytes / 4;
}

static void fuse_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    slab_maker *self = context;
    for (size_t s = 0; s < stretch->step_count;) {
        if (is_large_kernel(self->program, stretch->steps[s]))
            s += fuse_from(self, stretch->steps + s, stretch->step_count - s, result);
        else
            AB_PUSH(result, stretch->steps[s++]);
    }
}

void ab_fuse_slabs(ab_optimised *program)
{
    ab_rewrite_stretches(program, fuse_stretch, &(slab_maker){.program = program});
}
