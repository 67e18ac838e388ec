/* Compute phases in replay. A vertex's fields point into its tile's memory. A kernel works on whole tensors,
 * so its operands are gathered from the tiles that hold them, and its outputs scattered after. */
#include "base/error.h"
#include "executable/field_layout.h"
#include "executable/kernel_call.h"
#include "ipu/replayer.h"
#include "runtime/crash.h"
#include "runtime/port.h"
#include "runtime/vertex_object.h"

#include <assert.h>

/* Offsets count from the start of a replica's memory; those of objects and state, from that of its objects.
 */
typedef struct bound_field {
    size_t offset;
    abele_rows_layout layout; /* but for `data` */
} bound_field;

typedef struct ab_replay_vertex {
    size_t object;
    size_t random_state; /* or AB_ABSENT */
    bound_field *fields;
} ab_replay_vertex;

typedef struct bound_operand {
    size_t offset; /* in the workspace */
    ab_copy_list gather, scatter;
} bound_operand;

typedef struct ab_replay_kernel {
    ab_kernel_call planned;
    bound_operand *operands;
    size_t workspace, scratch; /* offsets */
} ab_replay_kernel;

static const ab_step *step_of(const ab_replayer *self, size_t stage)
{
    return &self->plan->executable->steps.items[*self->plan->stages.items[stage].steps];
}

static const ab_compute_set *set_of(const ab_replayer *self, size_t stage)
{
    return ab_stage_set(self->plan, &self->plan->stages.items[stage]);
}

/* Takes the next `bytes` of what `*used` counts. */
static size_t take(size_t *used, size_t bytes, size_t alignment)
{
    const size_t limit = (size_t)1 << 50; /* refused when it is reserved, without overflowing first */
    const size_t offset = ab_round_up(*used, alignment);
    *used = AB_MIN(offset + AB_MIN(bytes, limit), limit);
    return offset;
}

/* ---- Vertices ---- */

static size_t element_offset(const ab_replayer *self, ab_element element, size_t size)
{
    return ab_replay_offset(self, element.variable) + (size_t)element.offset * size;
}

static bound_field bind_field(ab_replayer *self, const abele_field *described, const ab_field *field,
                              uint32_t tile)
{
    const size_t size = abele_type_size(described->type);
    bound_field bound = {.layout = ab_vertex_object_sizes(described, field)};
    if (described->role == ABELE_STATE && described->form != ABELE_FORM_SCALAR)
        bound.offset = take(&self->objects.part_bytes, field->view.count * size, described->alignment);
    if (described->role == ABELE_STATE || field->view.count == 0)
        return bound;

    for (size_t b = 0; b < field->view.block_count; b++)
        assert(self->plan->allocations.items[field->view.blocks[b].variable].tile == tile);
    const ab_field_layout layout = ab_field_layout_of(field, described->alignment);
    assert(layout.spacing != AB_ROWS_SCATTERED);
    if (layout.spacing == AB_ROWS_EVEN) {
        bound.offset = element_offset(self, layout.first, size);
        bound.layout.stride = layout.stride;
        return bound;
    }
    abele_row_entry *table = AB_ARENA_NEW(&self->arena, abele_row_entry, field->row_count);
    for (size_t row = 0; row < field->row_count; row++) {
        const size_t count = ab_field_row_begin(field, row + 1) - ab_field_row_begin(field, row);
        table[row] = (abele_row_entry){
            count ? (ptrdiff_t)(element_offset(self, layout.starts[row], size) / size) : 0, (uint32_t)count};
    }
    free(layout.starts);
    /* A vector in several blocks is a list of one row, but has no table. */
    if (described->form == ABELE_FORM_ROWS)
        bound.layout.table = table;
    else
        bound.offset = (size_t)table->offset * size;
    return bound;
}

static void give_table(ab_replayer *self, abele_rows_layout *rows)
{
    if (rows->table)
        return;
    abele_row_entry *table = AB_ARENA_NEW(&self->arena, abele_row_entry, (size_t)rows->size + 1);
    for (ptrdiff_t row = 0; row < rows->size; row++)
        table[row] = (abele_row_entry){row * rows->stride, rows->row_size};
    rows->table = table;
}

static bool find_random_state(ab_replayer *self, uint32_t tile, size_t *offset)
{
    const abele_executable *executable = self->plan->executable;
    const size_t count = ab_random_state_per_tile(executable);
    const ab_view whole = ab_view_of_range(&self->arena, ABELE_UINT32, (uint32_t)self->random_variable,
                                           (int64_t)(tile * count), count);
    const ab_view state = ab_ipu_plan_locate(self->plan, &whole, &self->arena);
    *offset =
        element_offset(self, (ab_element){state.blocks->variable, state.blocks->offset}, sizeof(uint32_t));
    return ab_view_is_contiguous(&state) ||
           ab_fail(ABELE_ERROR_MAPPING,
                   "the random state of tile %u is spread over tiles; leave its mapping alone", tile);
}

static bool bind_vertices(ab_replayer *self, size_t stage)
{
    const ab_compute_set *set = set_of(self, stage);
    const ab_view *located = self->plan->stages.items[stage].views;
    self->stages[stage].vertices = AB_ARENA_NEW(&self->arena, ab_replay_vertex, set->vertex_count);
    self->stages[stage].objects = AB_ARENA_NEW(&self->arena, void *, set->vertex_count);
    for (size_t v = 0; v < set->vertex_count; v++) {
        const ab_vertex *vertex = &set->vertices[v];
        const ab_vertex_type *type = &self->plan->executable->vertex_types.items[vertex->type];
        ab_replay_vertex *bound = &self->stages[stage].vertices[v];
        self->objects.part_bytes += sizeof(ab_vertex_header);
        bound->object =
            take(&self->objects.part_bytes, type->size, AB_MAX(type->alignment, _Alignof(ab_vertex_header)));
        bound->random_state = AB_ABSENT;
        if (type->traits & AB_TRAIT_RANDOM && !find_random_state(self, vertex->tile, &bound->random_state))
            return false;
        bound->fields = AB_ARENA_NEW(&self->arena, bound_field, type->field_count);
        for (size_t f = 0; f < type->field_count; f++) {
            ab_field field = vertex->fields[f];
            field.view = *located++;
            bound->fields[f] = bind_field(self, &type->fields[f], &field, vertex->tile);
            if (type->fields[f].form == ABELE_FORM_ROWS && ab_meter_has_type(self->meter, vertex->type))
                give_table(self, &bound->fields[f].layout);
        }
    }
    return true;
}

void ab_replay_reset_vertices(const ab_replayer *self, size_t stage, size_t replica)
{
    if (!self->stages[stage].vertices)
        return;
    const abele_executable *executable = self->plan->executable;
    const ab_compute_set *set = set_of(self, stage);
    char *memory = ab_replay_part(&self->memory, replica), *objects = ab_replay_part(&self->objects, replica);
    for (size_t v = 0; v < set->vertex_count; v++) {
        const ab_vertex *vertex = &set->vertices[v];
        const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
        const ab_replay_vertex *bound = &self->stages[stage].vertices[v];
        void *random_state = bound->random_state == AB_ABSENT ? NULL : memory + bound->random_state;
        ab_vertex_object_write_header(objects + bound->object, executable, vertex, random_state,
                                      &self->backend);
        for (size_t f = 0; f < type->field_count; f++) {
            abele_rows_layout layout = bound->fields[f].layout;
            layout.data = (type->fields[f].role == ABELE_STATE ? objects : memory) + bound->fields[f].offset;
            ab_vertex_object_write_field(objects + bound->object, &type->fields[f], &vertex->fields[f],
                                         layout);
        }
    }
}

/* Program order suits every trait. */
static bool run_vertices(ab_replayer *self, size_t stage, size_t replica)
{
    const ab_compute_set *set = set_of(self, stage);
    void **objects = self->stages[stage].objects;
    for (size_t v = 0; v < set->vertex_count; v++)
        objects[v] = ab_replay_part(&self->objects, replica) + self->stages[stage].vertices[v].object;
    if (self->observer)
        return self->observer->run_vertices(self->observer, step_of(self, stage)->index, objects, replica);
    if (ab_meter_has_stage(self->meter, stage))
        ab_meter_run(self->meter, self->code, stage, objects, replica);
    else
        for (size_t v = 0; v < set->vertex_count; v++)
            ab_vertex_code_run(self->code, set->vertices[v].type, &objects[v], 1, replica);
    return ab_vertex_code_check(self->code);
}

/* ---- Kernels ---- */

static bool bind_kernel(ab_replayer *self, const ab_kernel_step *step, const ab_view *views,
                        ab_replay_kernel *bound)
{
    bound->operands = AB_ARENA_NEW(&self->arena, bound_operand, step->operand_count);
    if (!ab_kernel_call_plan(&bound->planned, step, &self->arena))
        return false;

    size_t used = 0;
    for (size_t o = 0; o < step->operand_count; o++) {
        const ab_view *view = &views[o];
        bound_operand *operand = &bound->operands[o];
        operand->offset = take(&used, ab_view_bytes(view), AB_CACHE_LINE);
        if (step->operands[o].use & ABELE_OPERAND_READ)
            operand->gather = ab_replay_plan_view(self, view, false);
        if (step->operands[o].use & ABELE_OPERAND_WRITE)
            operand->scatter = ab_replay_plan_view(self, view, true);
    }
    bound->workspace = take(&used, bound->planned.plan.workspace_bytes, AB_CACHE_LINE);
    bound->scratch = take(&used, bound->planned.plan.scratch_bytes, AB_CACHE_LINE);
    self->workspace.part_bytes = AB_MAX(self->workspace.part_bytes, used);
    return true;
}

static bool bind_kernels(ab_replayer *self, size_t index)
{
    const ab_ipu_stage *stage = &self->plan->stages.items[index];
    self->stages[index].kernels = AB_ARENA_NEW(&self->arena, ab_replay_kernel, stage->step_count);
    const ab_view *views = stage->views;
    for (size_t s = 0; s < stage->step_count; s++) {
        const ab_kernel_step *step = self->plan->executable->steps.items[stage->steps[s]].kernel;
        if (!bind_kernel(self, step, views, &self->stages[index].kernels[s]))
            return false;
        views += step->operand_count;
    }
    return true;
}

bool ab_replay_run_kernel(const ab_replay_kernel_run *run)
{
    for (size_t stage = 0; stage < ABELE_MAX_KERNEL_STAGES; stage++) {
        const abele_space *space = &run->plan->spaces[stage];
        const abele_box whole = ab_space_whole(space);
        if (space->rank &&
            !ab_run_kernel_box(run->kernel, run->call, run->step->saturates, run->replica, stage, &whole))
            return false;
    }
    return true;
}

static bool run_kernel(ab_replayer *self, const ab_step *step, ab_replay_kernel *bound, size_t replica)
{
    char *memory = ab_replay_part(&self->memory, replica), *workspace = self->workspace.pages;
    bound->planned.call.workspace = workspace + bound->workspace;
    bound->planned.call.scratch = workspace + bound->scratch;
    for (size_t o = 0; o < bound->planned.call.operand_count; o++) {
        bound->planned.arrays[o].data = workspace + bound->operands[o].offset;
        ab_replay_copy(&bound->operands[o].gather, bound->planned.arrays[o].data, memory);
    }
    const ab_replay_kernel_run run = {step->kernel, bound->planned.kernel, &bound->planned.call,
                                      &bound->planned.plan, replica};
    if (!(self->observer ? self->observer->run_kernel(self->observer, &run) : ab_replay_run_kernel(&run)))
        return false;
    for (size_t o = 0; o < bound->planned.call.operand_count; o++)
        ab_replay_copy(&bound->operands[o].scatter, memory, bound->planned.arrays[o].data);
    if (self->observer)
        self->observer->follow(self->observer, step, replica);
    return true;
}

static bool run_kernels(ab_replayer *self, size_t index, size_t replica)
{
    const ab_ipu_stage *stage = &self->plan->stages.items[index];
    bool ok = true;
    for (size_t s = 0; ok && s < stage->step_count; s++)
        ok = run_kernel(self, &self->plan->executable->steps.items[stage->steps[s]],
                        &self->stages[index].kernels[s], replica);
    return ok;
}

/* ---- Either ---- */

bool ab_replay_bind(ab_replayer *self, size_t stage)
{
    const ab_step_kind kind = self->plan->stages.items[stage].kind;
    return kind == AB_STEP_EXECUTE ? bind_vertices(self, stage)
                                   : kind != AB_STEP_KERNEL || bind_kernels(self, stage);
}

bool ab_replay_compute(ab_replayer *self, size_t stage, size_t replica)
{
    return self->stages[stage].kernels ? run_kernels(self, stage, replica)
                                       : run_vertices(self, stage, replica);
}
