/* Lets steps bypass copies, so that the copies become dead.
 *
 * - A step that reads a copy reads the original instead, if neither has been written since.
 * - A kernel whose result is only copied somewhere writes it there, if nothing touches that place in between.
 *
 * Either way every step computes with the same values as before. Writes are followed by whole variables, and
 * within one stretch. A view is replaced only by one that is no harder to use, or where the step would then
 * merely do the copy's work itself. */
#include "executable/field_layout.h"
#include "executable/footprint.h"
#include "executable/kernel_call.h"
#include "optimise/failures.h"
#include "tensor/tensor.h"
#include "tensor/view_index.h"

/* One copy of many blocks may have many readers, or run from many places. So that the work stays linear, the
 * blocks of a copy or a composition beyond the first few come out of a budget, to which each move adds once.
 */
enum { FREE_BLOCKS = 16, FIRST_BUDGET = 1 << 16, BUDGET_PER_MOVE = 8 };

/* Times count the steps that have been met, in all stretches. */
typedef struct variable_state {
    size_t written_at, read_at;
    size_t writer; /* the place among the results of the step that wrote it last */

    /* What copies have put in it: blocks of their sources, whose places are this variable's elements. */
    ab_blocks copied;
    size_t copied_from; /* the time of the first of those */
    bool is_indexed;
    ab_view_index index;
} variable_state;

typedef struct forwarder {
    ab_optimised *program;
    ab_arena *arena;
    variable_state *variables;
    size_t *set_places; /* how often each compute set stands in the stretches */
    bool *is_counted;   /* by step: it has added to the budget */
    size_t budget;
    size_t now, stretch_start;
    size_t may_fail_at;   /* the time of the latest step that may */
    size_t step;          /* in hand, as liveness knows it */
    bool is_after_fusing; /* only stretches that have new maps are looked at */
} forwarder;

static void spend(forwarder *self, size_t blocks)
{
    self->budget -= AB_MIN(self->budget, blocks - AB_MIN(blocks, FREE_BLOCKS));
}

static void forget_copies(variable_state *variable)
{
    if (variable->is_indexed)
        ab_view_index_destroy(&variable->index);
    variable->is_indexed = false;
    variable->copied.count = 0;
}

static bool share_places(const ab_blocks *blocks)
{
    if (blocks->count < 2)
        return false;
    ab_arena arena = {0};
    ab_block *places = AB_ARENA_NEW(&arena, ab_block, blocks->count);
    for (size_t b = 0; b < blocks->count; b++)
        places[b] = ab_block_turn_round(&blocks->items[b], 0, AB_ARENA_NEW(&arena, ab_axis, AB_MAX_AXES));
    const bool is_shared =
        ab_view_has_aliases(&(ab_view){.block_count = blocks->count, .blocks = places}, NULL);
    ab_arena_free(&arena);
    return is_shared;
}

/* Where the variable's elements were copied from in this stretch, or NULL. */
static const ab_view_index *originals_of(forwarder *self, uint32_t number)
{
    variable_state *variable = &self->variables[number];
    if (variable->copied_from <= self->stretch_start ||
        (!variable->is_indexed && share_places(&variable->copied)))
        forget_copies(variable);
    if (variable->copied.count && !variable->is_indexed) {
        variable->index = ab_view_index_create(variable->copied.items, variable->copied.count, self->arena);
        variable->is_indexed = true;
    }
    return variable->is_indexed ? &variable->index : NULL;
}

/* ---- Composing ---- */

typedef struct composition {
    ab_block_sink sink;
    size_t most;
    int64_t count;
} composition;

static bool add_piece(void *context, const ab_block *piece)
{
    composition *self = context;
    self->count += ab_block_count(piece);
    return ab_block_collect(&self->sink, piece) && self->sink.blocks.count <= self->most;
}

/* Appends the blocks that `index` has at the elements of `block`, if it has all of them in few enough. */
static bool compose(forwarder *self, ab_block_sink *sink, const ab_block *block, const ab_view_index *index)
{
    const size_t before = sink->blocks.count;
    const ab_nest elements = ab_nest_of_elements(block);
    composition made = {*sink, before + AB_MIN(4 * index->count, FREE_BLOCKS + self->budget), 0};
    const bool is_whole =
        ab_view_index_select(index, &elements, add_piece, &made) && made.count == ab_block_count(block);
    *sink = made.sink;
    spend(self, sink->blocks.count - before);
    sink->blocks.count = is_whole ? sink->blocks.count : before;
    return is_whole;
}

static ab_view finish_view(const ab_view *old, ab_block_sink *sink)
{
    ab_view view = *old;
    view.block_count = ab_blocks_coalesce(sink->blocks.items, sink->blocks.count, sink->arena);
    view.blocks = AB_ARENA_COPY(sink->arena, sink->blocks.items, view.block_count);
    return view;
}

/* Appends the originals of a block that the step in hand reads, if they still hold the same values. */
static bool add_originals(forwarder *self, ab_block_sink *sink, const ab_block *block)
{
    const ab_view_index *originals = originals_of(self, block->variable);
    const size_t before = sink->blocks.count;
    if (!originals || !compose(self, sink, block, originals))
        return false;
    for (size_t b = before; b < sink->blocks.count; b++)
        if (self->variables[sink->blocks.items[b].variable].written_at >=
            self->variables[block->variable].copied_from)
            sink->blocks.count = before;
    return sink->blocks.count > before;
}

/* Returns whether any of the view could be traced. */
static bool trace_view(forwarder *self, const ab_view *view, ab_view *traced)
{
    bool is_traced = false;
    for (size_t b = 0; b < view->block_count && !is_traced; b++)
        is_traced = originals_of(self, view->blocks[b].variable);
    if (!is_traced)
        return false;

    ab_block_sink sink = {.arena = self->arena};
    is_traced = false;
    for (size_t b = 0; b < view->block_count; b++) {
        if (add_originals(self, &sink, &view->blocks[b]))
            is_traced = true;
        else
            AB_PUSH(&sink.blocks, view->blocks[b]);
    }
    *traced = finish_view(view, &sink);
    free(sink.blocks.items);
    return is_traced;
}

/* ---- Readers ---- */

static bool has_plain_rows(const ab_block *block)
{
    return block->rank == 0 || (uint64_t)block->axes[block->rank - 1].stride <= 1;
}

static bool is_no_harder(const ab_view *traced, const ab_view *old, bool is_pointwise)
{
    if (ab_view_is_contiguous(traced))
        return true;
    bool is_plain = is_pointwise && traced->block_count <= old->block_count;
    for (size_t b = 0; b < traced->block_count && is_plain; b++)
        is_plain = has_plain_rows(&traced->blocks[b]);
    return is_plain;
}

static bool is_overwritten(const ab_step *step, const ab_view *view)
{
    for (size_t o = 0; step->kind == AB_STEP_KERNEL && o < step->kernel->operand_count; o++)
        if (step->kernel->operands[o].use == ABELE_OPERAND_WRITE &&
            ab_views_equal(&step->kernel->operands[o].view, view))
            return true;
    return false;
}

/* Whether the step in hand is the first and the last to read the copies in a view, and reads each once. */
static bool is_sole_reader(forwarder *self, const ab_view *view)
{
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++)
        if (self->variables[block->variable].read_at >= self->variables[block->variable].copied_from)
            return false;
    return !ab_view_has_aliases(view, NULL) &&
           (is_overwritten(ab_step_at(self->program, self->step), view) ||
            !ab_is_view_live_after(ab_liveness_of(self->program), self->step, view));
}

static size_t forward_into_kernel(forwarder *self)
{
    ab_kernel_step kernel = *ab_step_at(self->program, self->step)->kernel;
    const bool is_pointwise = self->program->notes.items[self->step].is_pointwise;
    ab_kernel_operand *operands = NULL;
    for (size_t o = 0; o < kernel.operand_count; o++) {
        const ab_view *view = &kernel.operands[o].view;
        ab_view traced;
        if (kernel.operands[o].use & ABELE_OPERAND_WRITE || !trace_view(self, view, &traced) ||
            !(is_no_harder(&traced, view, is_pointwise) || is_sole_reader(self, view)))
            continue;
        operands = operands ? operands : AB_ARENA_COPY(self->arena, kernel.operands, kernel.operand_count);
        operands[o].view = traced;
    }
    kernel.operands = operands;
    return operands ? ab_replace_by_kernel(self->program, 1, &self->step, kernel) : self->step;
}

static size_t forward_into_copy(forwarder *self)
{
    const ab_step *step = ab_step_at(self->program, self->step);
    AB_ARRAY(ab_move) moves = {0};
    ab_block_sink sink = {.arena = self->arena};
    bool has_changed = false;
    for (const ab_move *move = step->moves; move < step->moves + step->move_count; move++) {
        sink.blocks.count = 0;
        const bool is_better = add_originals(self, &sink, &move->source) &&
                               ((sink.blocks.count == 1 && sink.blocks.items->rank <= move->source.rank &&
                                 has_plain_rows(sink.blocks.items)) ||
                                is_sole_reader(self, &(ab_view){.block_count = 1, .blocks = &move->source}));
        for (size_t b = 0; b < (is_better ? sink.blocks.count : 1); b++)
            AB_PUSH(&moves, (ab_move){is_better ? sink.blocks.items[b] : move->source, move->destination});
        has_changed |= is_better;
    }
    const size_t result =
        has_changed ? ab_replace_by_copy(self->program, self->step, moves.count, moves.items) : self->step;
    free(sink.blocks.items);
    free(moves.items);
    return result;
}

/* Returns NULL if no field changes. */
static const ab_field *forward_into_fields(forwarder *self, const ab_vertex *vertex)
{
    const ab_vertex_type *type = &self->program->executable.vertex_types.items[vertex->type];
    ab_field *fields = NULL;
    for (size_t f = 0; f < type->field_count; f++) {
        ab_field field = vertex->fields[f];
        if (type->fields[f].role != ABELE_INPUT || field.binding != AB_BIND_ANY ||
            !trace_view(self, &vertex->fields[f].view, &field.view))
            continue;
        const ab_field_layout layout = ab_field_layout_of(&field, ab_type_alignment_needed(type, f));
        free(layout.starts);
        if (layout.spacing != AB_ROWS_EVEN)
            continue;
        fields = fields ? fields : AB_ARENA_COPY(self->arena, vertex->fields, type->field_count);
        fields[f] = field;
    }
    return fields;
}

/* Vertices have state, so a set that runs from several places cannot be changed for one. */
static size_t forward_into_set(forwarder *self)
{
    const uint32_t index = ab_step_at(self->program, self->step)->index;
    const ab_compute_set set = self->program->executable.sets.items[index];
    ab_vertex *vertices = NULL;
    for (size_t v = 0; v < set.vertex_count && self->set_places[index] == 1; v++) {
        const ab_field *fields = forward_into_fields(self, &set.vertices[v]);
        if (!fields)
            continue;
        vertices = vertices ? vertices : AB_ARENA_COPY(self->arena, set.vertices, set.vertex_count);
        vertices[v].fields = fields;
    }
    return vertices ? ab_replace_by_set(self->program, self->step, set.vertex_count, vertices) : self->step;
}

/* ---- Writers ---- */

/* The copy's destinations as a view in the order of `result`, if that is just what it copies. */
static bool find_destination(forwarder *self, const ab_step *copy, const ab_view *result,
                             ab_view *destination)
{
    if (result->count != copy->views->count || result->type != copy->views->type)
        return false;
    ab_blocks targets = {0};
    for (const ab_move *move = copy->moves; move < copy->moves + copy->move_count; move++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block target = ab_move_destination(move, axes);
        AB_PUSH(&targets, ab_block_keep(&target, self->arena));
    }
    bool is_found =
        !ab_view_has_aliases(&(ab_view){.block_count = 1, .blocks = &copy->moves->source}, NULL) &&
        !share_places(&targets);
    if (is_found) {
        ab_view_index index = ab_view_index_create(targets.items, targets.count, self->arena);
        ab_block_sink sink = {.arena = self->arena};
        for (size_t b = 0; b < result->block_count && is_found; b++)
            is_found = result->blocks[b].variable == copy->moves->source.variable &&
                       compose(self, &sink, &result->blocks[b], &index);
        *destination = finish_view(result, &sink);
        free(sink.blocks.items);
        ab_view_index_destroy(&index);
    }
    free(targets.items);
    return is_found;
}

static bool can_write_to(const ab_kernel_step *kernel, bool is_pointwise, const ab_view *destination)
{
    for (const ab_kernel_operand *other = kernel->operands; other < kernel->operands + kernel->operand_count;
         other++) {
        const bool is_in_step = is_pointwise &&
                                other->use == (ABELE_OPERAND_READ | ABELE_OPERAND_ELEMENTWISE) &&
                                ab_views_equal(&other->view, destination);
        if (!is_in_step && ab_views_overlap(&other->view, destination, NULL))
            return false;
    }
    return true;
}

/* The variable that is all that the copy in hand reads, if its last writer could have written the
 * destinations. */
static variable_state *sole_source(forwarder *self)
{
    const ab_variable_uses uses = ab_uses_of(self->program, self->step);
    const ab_step *copy = ab_step_at(self->program, self->step);
    variable_state *source = copy->move_count ? &self->variables[copy->moves->source.variable] : NULL;
    if (!source || source->written_at <= self->stretch_start || source->read_at > source->written_at)
        return NULL;
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++) {
        const variable_state *other = &self->variables[use->variable];
        if (other == source ? use->is_written
                            : use->is_read || AB_MAX(other->read_at, other->written_at) > source->written_at)
            return NULL;
        if (self->may_fail_at >= source->written_at && ab_variable_lasts(self->program, use->variable))
            return NULL;
    }
    return source;
}

/* Returns whether a kernel among the results now does what the copy in hand would. */
static bool redirect_result(forwarder *self, ab_step_list *result)
{
    const variable_state *source = sole_source(self);
    size_t *writer = source ? &result->items[source->writer] : NULL;
    if (!writer || ab_step_at(self->program, *writer)->kind != AB_STEP_KERNEL)
        return false;
    ab_kernel_step kernel = *ab_step_at(self->program, *writer)->kernel;
    for (size_t o = 0; o < kernel.operand_count; o++) {
        ab_view destination;
        if (kernel.operands[o].use != ABELE_OPERAND_WRITE ||
            !find_destination(self, ab_step_at(self->program, self->step), &kernel.operands[o].view,
                              &destination) ||
            !can_write_to(&kernel, self->program->notes.items[*writer].is_pointwise, &destination) ||
            ab_is_view_live_after(ab_liveness_of(self->program), self->step, &kernel.operands[o].view))
            continue;
        ab_kernel_operand *operands = AB_ARENA_COPY(self->arena, kernel.operands, kernel.operand_count);
        operands[o].view = destination;
        kernel.operands = operands;
        *writer = ab_replace_by_kernel(self->program, 1, writer, kernel);
        for (size_t b = 0; b < destination.block_count; b++) {
            variable_state *written = &self->variables[destination.blocks[b].variable];
            forget_copies(written);
            written->written_at = self->now;
            written->writer = source->writer;
            written->read_at = self->now + 1; /* so that it is not redirected again, past what lies between */
        }
        return true;
    }
    return false;
}

/* ---- The stretch ---- */

static void note_copies(forwarder *self, const ab_step *step)
{
    for (const ab_move *move = step->moves; move < step->moves + step->move_count; move++) {
        variable_state *variable = &self->variables[move->destination];
        if (variable->is_indexed || variable->copied_from <= self->stretch_start)
            forget_copies(variable);
        if (variable->copied.count == 0)
            variable->copied_from = self->now;
        AB_PUSH(&variable->copied, move->source);
    }
}

/* Whether the step in hand is a copy that the budget allows a look into. */
static bool follows_copy(forwarder *self)
{
    const ab_step *step = ab_step_at(self->program, self->step);
    if (step->kind != AB_STEP_COPY)
        return false;
    self->budget += self->is_counted[self->step] ? 0 : BUDGET_PER_MOVE * step->move_count;
    self->is_counted[self->step] = true;
    if (step->move_count > FREE_BLOCKS + self->budget)
        return false;
    spend(self, step->move_count);
    return true;
}

static void forward_step(forwarder *self, ab_step_list *result)
{
    ab_optimised *program = self->program;
    const ab_step_kind kind = ab_step_at(program, self->step)->kind;
    const bool is_followed = follows_copy(self);
    if (is_followed && redirect_result(self, result))
        return;

    /* What the step writes is no original for it, though it may still read a copy that it overwrites. */
    ab_variable_uses uses = ab_uses_of(program, self->step);
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        if (use->is_written) {
            self->variables[use->variable].written_at = self->now;
            self->variables[use->variable].writer = result->count;
        }
    const size_t step = self->is_after_fusing && !program->notes.items[self->step].is_map ? self->step
                        : kind == AB_STEP_KERNEL  ? forward_into_kernel(self)
                        : is_followed             ? forward_into_copy(self)
                        : kind == AB_STEP_EXECUTE ? forward_into_set(self)
                                                  : self->step;
    AB_PUSH(result, step);
    if (ab_step_may_fail(program, step))
        self->may_fail_at = self->now;

    uses = ab_uses_of(program, step);
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++) {
        if (use->is_read)
            self->variables[use->variable].read_at = self->now;
        if (use->is_written && !is_followed)
            forget_copies(&self->variables[use->variable]);
    }
    if (is_followed)
        note_copies(self, ab_step_at(program, step));
}

static bool has_new_map(const ab_optimised *program, const ab_stretch *stretch)
{
    for (const size_t *step = stretch->steps; step < stretch->steps + stretch->step_count; step++)
        if (program->notes.items[*step].is_map && program->notes.items[*step].part_count > 1)
            return true;
    return false;
}

static void forward_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    forwarder *self = context;
    self->stretch_start = self->now;
    const bool is_left = self->is_after_fusing && !has_new_map(self->program, stretch);
    for (size_t s = 0; s < stretch->step_count; s++) {
        self->now++;
        self->step = stretch->steps[s];
        if (is_left)
            AB_PUSH(result, self->step);
        else
            forward_step(self, result);
    }
}

static void forward(ab_optimised *program, bool is_after_fusing)
{
    const abele_executable *executable = &program->executable;
    forwarder self = {program,
                      &program->executable.arena,
                      AB_NEW(variable_state, executable->variables.count),
                      .set_places = AB_NEW(size_t, executable->sets.count),
                      .is_counted = AB_NEW(bool, executable->steps.count),
                      .budget = FIRST_BUDGET,
                      .is_after_fusing = is_after_fusing};
    for (size_t n = 0; n < program->outline.nodes.count; n++) {
        const ab_stretch *stretch = &program->outline.nodes.items[n]->stretch;
        for (size_t s = 0; s < stretch->step_count; s++)
            if (ab_step_at(program, stretch->steps[s])->kind == AB_STEP_EXECUTE)
                self.set_places[ab_step_at(program, stretch->steps[s])->index]++;
    }
    ab_rewrite_stretches(program, forward_stretch, &self);
    for (size_t v = 0; v < executable->variables.count; v++) {
        forget_copies(&self.variables[v]);
        free(self.variables[v].copied.items);
    }
    free(self.variables);
    free(self.set_places);
    free(self.is_counted);
}

void ab_forward_copies(ab_optimised *program)
{
    forward(program, false);
}

void ab_forward_around_maps(ab_optimised *program)
{
    forward(program, true);
}
