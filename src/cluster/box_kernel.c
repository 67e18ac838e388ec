/* The operands are the crops of the inner kernel's, then the workspaces to load, and then the one to store.
 */
#include "cluster/box_kernel.h"

#include "base/error.h"
#include "cluster/crop.h"
#include "executable/kernel_regions.h"
#include "executable/kernel_registry.h"
#include "optimise/packed_layer.h"

#include <string.h>

#define NAME "abele.boxes"

enum { WORKSPACE_GRAIN = 1 << 14 };

typedef struct inner_operand {
    size_t count, rank, shape[ABELE_MAX_RANK];
    ptrdiff_t strides[ABELE_MAX_RANK]; /* row-major */
    ab_crop crop;
} inner_operand;

/* After it come an inner_operand for each operand, the inner parameters at `parameters_at`, and the name. */
typedef struct header {
    size_t version, operand_count, parameters_at, parameter_bytes;
    size_t first_stage, end_stage;
    abele_box box;
    size_t shares_workspace, load_count, stores, workspace_bytes;
    size_t is_pointwise;
} header;

static const inner_operand *operands_of(const header *self)
{
    return (const inner_operand *)(self + 1);
}

static size_t parameters_at(size_t operand_count)
{
    return ab_round_up(sizeof(header) + operand_count * sizeof(inner_operand), _Alignof(max_align_t));
}

static const char *name_of(const header *self)
{
    return (const char *)self + self->parameters_at + self->parameter_bytes;
}

const char *ab_inner_kernel(const ab_kernel_step *step, uint32_t *version)
{
    const header *self = strcmp(step->name, NAME) == 0 ? step->parameters : NULL;
    *version = self ? (uint32_t)self->version : step->version;
    return self ? name_of(self) : step->name;
}

/* ---- Stages: one to load the workspace, the inner kernel's, and one to store it ---- */

static bool is_loading(const header *self, size_t stage)
{
    return self->shares_workspace && stage == 0;
}

static size_t inner_stage(const header *self, size_t stage)
{
    return self->first_stage + stage - self->shares_workspace;
}

static abele_box inner_box(const header *self, size_t stage, const abele_box *box)
{
    abele_box moved = *box;
    for (size_t d = 0; d < ABELE_MAX_SPACE_RANK && inner_stage(self, stage) == self->first_stage; d++) {
        moved.begin[d] += self->box.begin[d];
        moved.end[d] += self->box.begin[d];
    }
    return moved;
}

/* The inner kernel's call. Its data is placed as if the whole of each operand were there. */
static abele_kernel_call inner_call(const abele_kernel_call *call, abele_array *arrays)
{
    const header *self = call->parameters;
    for (size_t o = 0; o < self->operand_count; o++) {
        const inner_operand *inner = &operands_of(self)[o];
        const abele_array *cropped = &call->operands[o];
        arrays[o] =
            (abele_array){NULL, cropped->type, inner->count, inner->rank, inner->shape, inner->strides};
        if (!cropped->data)
            continue;
        ptrdiff_t before = (ptrdiff_t)ab_crop_first(&inner->crop);
        if (inner->crop.is_strided) {
            arrays[o].strides = cropped->strides;
            before = 0;
            for (size_t d = 0; d < inner->rank; d++)
                before += (ptrdiff_t)inner->crop.begin[d] * cropped->strides[d];
        }
        arrays[o].data = (char *)cropped->data - before * (ptrdiff_t)abele_type_size(cropped->type);
    }
    return (abele_kernel_call){
        self->operand_count,   arrays,          (const char *)self + self->parameters_at,
        self->parameter_bytes, call->workspace, call->scratch};
}

static bool run_box(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const header *self = call->parameters;
    const abele_array *workspaces = call->operands + self->operand_count;
    const size_t first = box->begin[0], end = box->end[0];
    unsigned char *workspace = call->workspace;
    if (is_loading(self, stage)) {
        memset(workspace + first, 0, end - first);
        for (size_t w = 0; w < self->load_count; w++) {
            const unsigned char *loaded = workspaces[w].data;
            for (size_t i = first; i < end; i++)
                workspace[i] ^= loaded[i];
        }
        return true;
    }
    if (inner_stage(self, stage) == self->end_stage) {
        memcpy((char *)workspaces[self->load_count].data + first, workspace + first, end - first);
        return true;
    }
    abele_array arrays[AB_MOST_BOX_OPERANDS];
    const abele_kernel_call inner = inner_call(call, arrays);
    const abele_box moved = inner_box(self, stage, box);
    return ab_kernel_find(name_of(self), (uint32_t)self->version)
        ->run_box(&inner, inner_stage(self, stage), &moved);
}

typedef struct toucher {
    const header *of;
    abele_region_visitor *visit;
    void *context;
} toucher;

static void pass_region(void *context, const abele_region *region)
{
    const toucher *self = context;
    if (ab_kernel_region_count(region) > 0)
        ab_crop_region(&operands_of(self->of)[region->operand].crop, region, self->visit, self->context);
}

static void touch(const abele_kernel_call *call, size_t stage, const abele_box *box,
                  abele_region_visitor *visit, void *context)
{
    const header *self = call->parameters;
    const bool loads = is_loading(self, stage);
    if (loads || inner_stage(self, stage) == self->end_stage) {
        const size_t store = self->operand_count + self->load_count;
        for (size_t o = loads ? self->operand_count : store; o < (loads ? store : store + 1); o++)
            visit(context, &(abele_region){o, 1, &self->workspace_bytes, box->begin, box->end});
        return;
    }
    abele_array arrays[AB_MOST_BOX_OPERANDS];
    const ab_kernel_call inner = {ab_kernel_find(name_of(self), (uint32_t)self->version),
                                  inner_call(call, arrays), arrays, .plan.is_pointwise = self->is_pointwise};
    const abele_box moved = inner_box(self, stage, box);
    ab_kernel_call_touch(&inner, NULL, inner_stage(self, stage), &moved, pass_region,
                         &(toucher){self, visit, context});
}

/* ---- Planning ---- */

static bool has_sound_header(const abele_kernel_call *call)
{
    const header *self = call->parameters;
    const size_t bytes = call->parameter_bytes;
    return bytes > sizeof *self && self->operand_count <= AB_MOST_BOX_OPERANDS &&
           self->parameters_at == parameters_at(self->operand_count) && self->parameters_at < bytes &&
           self->parameter_bytes < bytes - self->parameters_at && ((const char *)self)[bytes - 1] == '\0' &&
           self->shares_workspace <= 1 && self->stores <= self->shares_workspace &&
           self->load_count <= self->shares_workspace * call->operand_count &&
           self->operand_count + self->load_count + self->stores == call->operand_count &&
           self->first_stage < self->end_stage && self->end_stage <= ABELE_MAX_KERNEL_STAGES &&
           self->end_stage - self->first_stage + self->shares_workspace + self->stores <=
               ABELE_MAX_KERNEL_STAGES;
}

static bool plan_inner(const abele_kernel_call *call, ab_kernel_call *inner, ab_arena *arena)
{
    const header *self = call->parameters;
    ab_kernel_operand *operands = AB_ARENA_NEW(arena, ab_kernel_operand, self->operand_count);
    for (size_t o = 0; o < self->operand_count; o++) {
        const inner_operand *given = &operands_of(self)[o];
        size_t count = 1;
        for (size_t d = AB_MIN(given->rank, ABELE_MAX_RANK); d-- > 0;)
            if (given->strides[d] != (ptrdiff_t)count ||
                __builtin_mul_overflow(count, given->shape[d], &count))
                return false;
        if (given->rank > ABELE_MAX_RANK || count != given->count)
            return false;
        operands[o] = (ab_kernel_operand){
            {.type = call->operands[o].type, .count = count}, .rank = given->rank, .shape = given->shape};
    }
    const ab_kernel_step step = {
        name_of(self), (uint32_t)self->version, self->operand_count,
        operands,      self->parameter_bytes,   .parameters = (const char *)self + self->parameters_at};
    return ab_kernel_call_plan(inner, &step, arena) && inner->kernel->run_box &&
           ab_kernel_call_is_transparent(inner) && inner->plan.is_pointwise == self->is_pointwise &&
           inner->plan.workspace_bytes == self->workspace_bytes;
}

static bool has_sound_operands(const abele_kernel_call *call, const ab_kernel_call *inner)
{
    const header *self = call->parameters;
    const abele_space *space = &inner->plan.spaces[self->first_stage];
    for (size_t d = 0; d < space->rank; d++)
        if (self->box.begin[d] >= self->box.end[d] || self->box.end[d] > space->extents[d] ||
            self->box.begin[d] % space->grains[d] ||
            (self->box.end[d] < space->extents[d] && self->box.end[d] % space->grains[d]))
            return false;
    ab_crop crops[AB_MOST_BOX_OPERANDS];
    ab_crops_find(crops, inner, self->first_stage, self->end_stage, &self->box);
    bool is_sound = true;
    for (size_t o = 0; o < self->operand_count; o++) {
        is_sound &= memcmp(&crops[o], &operands_of(self)[o].crop, sizeof *crops) == 0 &&
                    call->operands[o].rank == crops[o].rank;
        for (size_t d = 0; d < crops[o].rank && is_sound; d++)
            is_sound = call->operands[o].shape[d] == crops[o].end[d] - crops[o].begin[d];
    }
    for (size_t o = self->operand_count; o < call->operand_count; o++)
        is_sound &= call->operands[o].type == ABELE_UINT8 && call->operands[o].count == self->workspace_bytes;
    return is_sound;
}

static void fill_in(const header *self, const ab_kernel_call *inner, abele_kernel_plan *plan)
{
    *plan = (abele_kernel_plan){.workspace_bytes = self->workspace_bytes,
                                .scratch_bytes = inner->plan.scratch_bytes,
                                .never_fails = inner->plan.never_fails};
    for (size_t o = 0; o < self->operand_count; o++)
        plan->strided |= (uint64_t)operands_of(self)[o].crop.is_strided << o;
    const abele_space bytes = {1, {self->workspace_bytes}, {WORKSPACE_GRAIN}, 1};
    abele_space *next = plan->spaces;
    if (self->shares_workspace)
        *next++ = bytes;
    memcpy(next, &inner->plan.spaces[self->first_stage],
           (self->end_stage - self->first_stage) * sizeof *next);
    for (size_t d = 0; d < next->rank; d++)
        next->extents[d] = self->box.end[d] - self->box.begin[d];
    if (self->stores)
        next[self->end_stage - self->first_stage] = bytes;
}

static bool plan_boxes(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    ab_arena arena = {0};
    ab_kernel_call inner;
    const bool is_sound =
        has_sound_header(call) && plan_inner(call, &inner, &arena) && has_sound_operands(call, &inner);
    if (is_sound)
        fill_in(call->parameters, &inner, plan);
    ab_arena_free(&arena);
    return is_sound ||
           ab_fail(
               ABELE_ERROR_ARGUMENT,
               "a rank's part of a kernel does not fit that kernel's plan; a plan must depend only on the "
               "operands and parameters, and all ranks must have the same Abele and kind of CPU");
}

void ab_box_kernel_register(void)
{
    const char *const names[] = {NAME, AB_PACKING_PART_KERNEL};
    for (size_t n = 0; n < AB_COUNT_OF(names); n++)
        abele_kernel_register(&(abele_kernel){sizeof(abele_kernel), names[n], .plan = plan_boxes,
                                              .run_box = run_box, .touch = touch});
}

/* ---- Steps ---- */

static ab_kernel_operand workspace_operand(uint32_t variable, const header *self, unsigned use,
                                           ab_arena *arena)
{
    return (ab_kernel_operand){ab_view_of_range(arena, ABELE_UINT8, variable, 0, self->workspace_bytes), 1,
                               &self->workspace_bytes, use, false};
}

const ab_kernel_step *ab_box_step(const ab_kernel_step *step, const ab_kernel_call *call,
                                  const ab_view_index *views, const ab_boxes *boxes, ab_arena *arena)
{
    const size_t count = step->operand_count, at = parameters_at(count), name_bytes = strlen(step->name) + 1,
                 bytes = at + step->parameter_bytes + name_bytes;
    header *self = ab_arena_alloc(arena, bytes, 1);
    *self = (header){step->version,
                     count,
                     at,
                     step->parameter_bytes,
                     boxes->first_stage,
                     boxes->end_stage,
                     boxes->box,
                     boxes->shares_workspace,
                     boxes->load_count,
                     boxes->store != NULL,
                     call->plan.workspace_bytes,
                     call->plan.is_pointwise};
    if (step->parameter_bytes)
        memcpy((char *)self + at, step->parameters, step->parameter_bytes);
    memcpy((char *)name_of(self), step->name, name_bytes);

    ab_crop crops[AB_MOST_BOX_OPERANDS];
    ab_crops_find(crops, call, boxes->first_stage, boxes->end_stage, &boxes->box);
    const bool writes_once = ab_kernel_call_writes_once(call, step);
    const size_t all = count + self->load_count + self->stores;
    ab_kernel_operand *operands = AB_ARENA_NEW(arena, ab_kernel_operand, all);
    for (size_t o = 0; o < count; o++) {
        const abele_array *array = &call->arrays[o];
        inner_operand *inner = (inner_operand *)operands_of(self) + o;
        *inner = (inner_operand){array->count, array->rank, .crop = crops[o]};
        for (size_t d = 0; d < array->rank; d++) {
            inner->shape[d] = array->shape[d];
            inner->strides[d] = array->strides[d];
        }
        operands[o] = ab_crop_operand(&crops[o], &step->operands[o], &views[o], arena);
        if (!writes_once || crops[o].touched != ab_crop_count(&crops[o]))
            operands[o].use |= ABELE_OPERAND_READ;
    }
    for (size_t w = 0; w < self->load_count; w++)
        operands[count + w] = workspace_operand(boxes->loads[w], self, ABELE_OPERAND_READ, arena);
    if (boxes->store)
        operands[all - 1] = workspace_operand(*boxes->store, self, ABELE_OPERAND_WRITE, arena);

    const abele_space *space = &call->plan.spaces[boxes->first_stage];
    const abele_box whole = ab_space_whole(space);
    const double share = space->rank ? ab_box_points(space, &boxes->box) / ab_box_points(space, &whole) : 0;
    const ab_kernel_step made = {NAME,
                                 0,
                                 all,
                                 operands,
                                 bytes,
                                 self,
                                 .cycles = (uint64_t)(share * (double)step->cycles),
                                 .saturates = step->saturates};
    return AB_ARENA_COPY(arena, &made, 1);
}

typedef struct footprinter {
    const ab_kernel_step *step;
    const ab_view_index *views;
    ab_use use;
    ab_use_visitor *visit;
    void *context;
} footprinter;

static bool pass_block(void *context, const ab_block *block)
{
    const footprinter *self = context;
    return self->visit(self->context, block, self->use);
}

static void select_region(void *context, const abele_region *region)
{
    footprinter *self = context;
    self->use = ab_operand_use(self->step->operands[region->operand].use);
    ab_kernel_region_select(region, &self->views[region->operand], pass_block, self);
}

void ab_box_step_footprint(const ab_kernel_step *step, ab_use_visitor *visit, void *context)
{
    ab_arena arena = {0};
    ab_view_index *views = ab_kernel_index_operands(step, &arena);
    ab_kernel_call call;
    if (ab_kernel_call_plan(&call, step, &arena))
        ab_kernel_call_touch_stages(&call, NULL, 0, select_region,
                                    &(footprinter){step, views, .visit = visit, .context = context});
    for (size_t o = 0; o < step->operand_count; o++)
        ab_view_index_destroy(&views[o]);
    ab_arena_free(&arena);
}
