#include "optimise/layout_padding.h"

#include "base/log.h"
#include "executable/footprint.h"
#include "tensor/columns.h"

/* In bytes. Padding then adds at most a sixteenth. */
enum { LEAST_ROW = 16 * AB_CACHE_LINE, LEAST_WRITTEN_RUN = 4 * AB_CACHE_LINE };

/* For each byte: what a vertex saves in writing it, and what rows add to a copy and to a pointwise kernel. */
static const double saved_ns = 0.005, copy_ns = 0.001, kernel_ns = 0.01;

typedef struct candidate {
    int64_t pitch; /* 0 if it stays as it is */
    size_t size;   /* of an element */
    size_t alignment;
    double cost_ns;
    double written[AB_CACHE_LINE]; /* bytes in long runs, by where in a line their column would be */
} candidate;

typedef struct padder {
    ab_optimised *program;
    candidate **of; /* by variable, or NULL */
    ab_arena arena;
    double byte_ns; /* for the step in hand, in all its runs; negative if it rules padding out */
} padder;

static candidate *open_candidate(const padder *self, uint32_t variable)
{
    return self->of[variable] && self->of[variable]->pitch ? self->of[variable] : NULL;
}

/* ---- What vertices write ---- */

/* A field of several rows knows better than the variable's shape. */
static int64_t pitch_of(const ab_variable *variable, const ab_field *field, const ab_block *block)
{
    const int64_t row_size = (int64_t)ab_row_size(field);
    if (!field->row_ends && row_size < block->axes[block->rank - 1].extent)
        return row_size;
    if (block->rank > 1)
        return labs(block->axes[block->rank - 2].stride);
    return variable->rank ? (int64_t)variable->shape[variable->rank - 1] : 0;
}

static void note_written(padder *self, const ab_field *field, const ab_block *block, double runs)
{
    const ab_variable *variable = &self->program->executable.variables.items[block->variable];
    const int64_t size = (int64_t)abele_type_size(variable->type), count = (int64_t)variable->count,
                  shrink = self->program->aim.is_eager ? LEAST_ROW : 1;
    if (!block->rank || block->axes[block->rank - 1].stride != 1 ||
        block->axes[block->rank - 1].extent * size < LEAST_WRITTEN_RUN / shrink)
        return;
    if (!self->of[block->variable]) {
        const int64_t pitch = pitch_of(variable, field, block);
        if (pitch * size < LEAST_ROW / shrink || pitch >= count || count % pitch ||
            variable->kind != AB_VARIABLE_PLAIN || variable->residence != AB_RESIDENT)
            return;
        self->of[block->variable] = AB_ARENA_NEW(&self->arena, candidate, 1);
        *self->of[block->variable] = (candidate){pitch, (size_t)size, .alignment = 1};
    }
    candidate *own = self->of[block->variable];
    own->written[block->offset % own->pitch * size % AB_CACHE_LINE] +=
        runs * (double)(ab_block_count(block) * size);
}

static bool find_candidates(padder *self)
{
    const ab_family_plans *plans = self->program->plans;
    bool has_any = false;
    for (const ab_family_plan *plan = plans->list.items; plan < plans->list.items + plans->list.count; plan++)
        for (size_t f = 0; f < plan->type->field_count && !plan->family->is_interleaved; f++)
            for (size_t m = 0; m < plan->family->member_count && ab_plan_writes(plan, f); m++) {
                const ab_field *field = ab_member_field(self->program, plan, m, f);
                const ab_block *block = ab_main_block(&field->view);
                if (block)
                    note_written(self, field, block, plan->runs);
                has_any |= block && self->of[block->variable];
            }
    return has_any;
}

/* ---- What all else does with them ---- */

/* Whether a block of a field has only whole rows of the variable, which are the field's own. */
static bool has_whole_rows(const ab_field *field, const ab_block *block, int64_t pitch)
{
    bool has = block->offset % pitch == 0 && block->place % pitch == 0;
    for (uint32_t d = 0; has && d < block->rank; d++) {
        const ab_axis *axis = &block->axes[d];
        has =
            d + 1 < block->rank ? axis->stride % pitch == 0 : axis->stride == 1 && axis->extent % pitch == 0;
    }
    return has && !field->row_ends && (int64_t)ab_row_size(field) == pitch;
}

/* A vertex may walk with one pointer from a row of its field into the next, if they lie end to end. So they
 * must stay so, and only the start of a variable with such rows can be moved. */
static bool survives_padding(const candidate *own, const ab_field *field, const ab_block *block)
{
    const ab_columns columns = ab_columns_of(block, own->pitch);
    if ((size_t)own->pitch * own->size % AB_CACHE_LINE == 0)
        return columns.first >= 0 || has_whole_rows(field, block, own->pitch);
    return columns.first >= 0 &&
           (columns.end - columns.first < own->pitch || (int64_t)field->view.count == own->pitch);
}

static void note_vertex(const padder *self, const ab_vertex *vertex)
{
    const ab_vertex_type *type = &self->program->executable.vertex_types.items[vertex->type];
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &vertex->fields[f];
        for (size_t b = 0; b < field->view.block_count; b++) {
            const ab_block *block = &field->view.blocks[b];
            candidate *own = open_candidate(self, block->variable);
            if (!own)
                continue;
            own->alignment = AB_MAX(own->alignment, type->fields[f].alignment);
            if (field->binding == AB_BIND_SHARED || type->keeps_pointers || type->traits & AB_TRAIT_GLOBALS ||
                !survives_padding(own, field, block))
                own->pitch = 0;
        }
    }
}

/* A variable that is made undefined may share its memory, which a panel cannot. */
static bool note_block(void *context, const ab_block *block, ab_use use)
{
    const padder *self = context;
    candidate *own = open_candidate(self, block->variable);
    if (own && (self->byte_ns < 0 || use == AB_USE_DISCARD))
        own->pitch = 0;
    else if (own)
        own->cost_ns += self->byte_ns * (double)ab_block_count(block) * (double)own->size;
    return true;
}

/* Kernels that are not pointwise might need a copy of it all. */
static void note_step(padder *self, size_t number, double runs, bool *is_set_noted)
{
    const abele_executable *executable = &self->program->executable;
    const ab_step *step = ab_step_at(self->program, number);
    if (step->kind == AB_STEP_EXECUTE) {
        const ab_compute_set *set = &executable->sets.items[step->index];
        for (size_t v = 0; v < set->vertex_count && !is_set_noted[step->index]; v++)
            note_vertex(self, &set->vertices[v]);
        is_set_noted[step->index] = true;
        return;
    }
    self->byte_ns = step->kind != AB_STEP_KERNEL                      ? runs * copy_ns
                    : self->program->notes.items[number].is_pointwise ? runs * kernel_ns
                                                                      : -1;
    ab_step_footprint(executable, step, note_block, self);
}

static void survey(padder *self)
{
    const ab_flow_plan *outline = &self->program->outline;
    bool *is_set_noted = AB_NEW(bool, self->program->executable.sets.count);
    for (size_t n = 0; n < outline->nodes.count; n++) {
        const ab_flow_node *node = outline->nodes.items[n];
        const ab_stretch *stretch = &node->stretch;
        for (size_t s = 0; s < stretch->step_count; s++)
            note_step(self, stretch->steps[s], stretch->frequency * (double)stretch->repeats, is_set_noted);
        self->byte_ns = stretch->frequency * copy_ns;
        for (size_t v = 0; node->step && v < node->step->view_count; v++)
            ab_view_footprint(&node->step->views[v], AB_USE_READ, note_block, self);
    }
    free(is_set_noted);
}

/* ---- Choosing ---- */

static void pad(const padder *self, uint32_t number, ab_layout *layout)
{
    const candidate *own = self->of[number];
    const ab_variable *variable = &self->program->executable.variables.items[number];
    const size_t row = (size_t)own->pitch * own->size, padded_row = ab_round_up(row, AB_CACHE_LINE);
    size_t best = 0;
    for (size_t place = 0; place < AB_CACHE_LINE; place += own->alignment)
        best = own->written[place] > own->written[best] ? place : best;
    double total = 0;
    for (size_t place = 0; place < AB_CACHE_LINE; place++)
        total += own->written[place];
    const double moved = own->written[best] - (row == padded_row ? own->written[0] : 0);
    if (row % own->alignment || own->written[best] <= total / 2 ||
        moved * saved_ns <= (self->program->aim.is_eager ? 0 : own->cost_ns))
        return;

    const int64_t rows = (int64_t)variable->count / own->pitch, pitch = (int64_t)(padded_row / own->size),
                  lead = (int64_t)((AB_CACHE_LINE - best) % AB_CACHE_LINE / own->size);
    ab_nest nest = ab_nest_of_elements(
        &(ab_block){number, 2, 0, lead, (ab_axis[]){{rows, own->pitch, pitch}, {own->pitch, 1, 1}}});
    const ab_move home = {*ab_layout_keep_block(layout, nest, number), (uint32_t)layout->panels.count};
    AB_PUSH(&layout->variables, number);
    AB_PUSH(&layout->panels, (ab_panel){(size_t)(lead + rows * pitch), number, 0});
    AB_PUSH(&layout->holdings, home);
    AB_PUSH(&layout->homes, home);
    ab_log(AB_LOG_INFO, "'%s' has its rows of %zu bytes padded to cache lines", variable->name, row);
}

void ab_layout_padded(ab_optimised *program, const ab_layout_list *others, ab_layout *layout)
{
    const size_t count = program->executable.variables.count;
    padder self = {program, .of = AB_NEW(candidate *, count)};
    if (find_candidates(&self))
        survey(&self);
    for (size_t o = 0; o < others->count; o++) {
        const ab_layout *other = others->items[o];
        for (size_t v = 0; v < other->variables.count; v++)
            self.of[other->variables.items[v]] = NULL;
        for (size_t h = 0; h < other->holdings.count; h++)
            self.of[other->holdings.items[h].source.variable] = NULL;
    }
    for (uint32_t v = 0; v < count; v++)
        if (open_candidate(&self, v))
            pad(&self, v, layout);
    free(self.of);
    ab_arena_free(&self.arena);
}
