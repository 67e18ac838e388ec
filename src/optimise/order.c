/* Stores variables in the order in which layers see them, which for images is with the channels last.
 *
 * A layer that sees all of a variable decides its order, if none has. Maps and copies hand an order on to the
 * other variables that they see whole, so that they do not transpose. Every view is then taken to the
 * elements' new places, those of streams and the host included, so the program is the same. */
#include "executable/footprint.h"
#include "ops/layer/kernels.h"
#include "optimise/relocate_host.h"
#include "optimise/relocate_kernel.h"

#include <string.h>

enum {
    MOST_SWEEPS = 4,
    MOST_PIECES = 32 /* that the new order may make of one block */
};

typedef struct choice {
    bool is_barred, is_decided;
    ab_view order; /* the new elements at the places of the old; no blocks if they are the same */
} choice;

typedef struct orderer {
    ab_optimised *program;
    ab_arena arena;
    choice *choices;    /* by variable */
    ab_step_list steps; /* each once */
    bool has_changed;
    ab_relocation *relocation;
    size_t *rewritten; /* by step, plus 1 */
} orderer;

/* ---- Choosing ---- */

/* Makes the variable's elements lie as the block's places do, if it has each element once. */
static void follow(orderer *self, const ab_block *block)
{
    choice *chosen = &self->choices[block->variable];
    const ab_variable *variable = &self->program->executable.variables.items[block->variable];
    if (chosen->is_barred || chosen->is_decided || block->offset != 0 ||
        (size_t)ab_block_count(block) != variable->count)
        return;
    ab_nest nest = {block->rank, {0}, {{0}}};
    int64_t size = 1;
    for (uint32_t d = block->rank; d-- > 0; size *= block->axes[d].extent)
        nest.loops[d] =
            (ab_loop){block->axes[d].extent, {[AB_TAG] = block->axes[d].stride, [AB_POSITION] = size}};
    ab_axis axes[AB_MAX_AXES];
    const ab_block order = ab_nest_to_block(&nest, AB_TAG, block->variable, axes);
    size = 1;
    for (uint32_t d = order.rank; d-- > 0; size *= axes[d].extent)
        if (axes[d].place_stride != size || order.place != 0)
            return;
    chosen->is_decided = true;
    if (ab_block_is_contiguous(&order))
        return;
    const ab_block kept = ab_block_keep(&order, &self->arena);
    chosen->order = (ab_view){variable->type, variable->count, 1, AB_ARENA_COPY(&self->arena, &kept, 1)};
    self->has_changed = true;
}

static bool is_whole(const orderer *self, const ab_view *view)
{
    return view->block_count == 1 &&
           view->count == self->program->executable.variables.items[view->blocks->variable].count;
}

/* Two views that a step goes through together. */
static void hand_on(orderer *self, const ab_view *from, const ab_view *to)
{
    if (!is_whole(self, from) || !is_whole(self, to))
        return;
    const choice *given = &self->choices[from->blocks->variable],
                 *taken = &self->choices[to->blocks->variable];
    const ab_nest elements = ab_nest_of_elements(from->blocks);
    ab_view moved, wanted;
    if (!given->order.block_count || taken->is_decided || taken->is_barred ||
        !ab_view_select(&given->order, &elements, 1, &self->arena, &moved))
        return;
    const ab_nest places = ab_nest_of_places(moved.blocks);
    if (!ab_view_has_aliases(&moved, NULL) && ab_view_select(to, &places, 1, &self->arena, &wanted))
        follow(self, wanted.blocks);
}

static void hand_on_through(orderer *self, size_t number)
{
    enum { MOST_OPERANDS = 32 };
    const ab_step *step = ab_step_at(self->program, number);
    if (step->kind == AB_STEP_COPY && step->move_count == 1) {
        const size_t count = (size_t)ab_block_count(&step->moves->source);
        const ab_view source = {step->views->type, count, 1, &step->moves->source},
                      destination =
                          ab_view_of_range(&self->arena, source.type, step->moves->destination, 0, count);
        if (is_whole(self, &destination)) {
            hand_on(self, &source, &destination);
            hand_on(self, &destination, &source);
        }
    }
    const size_t count = self->program->notes.items[number].is_pointwise
                             ? AB_MIN(step->kernel->operand_count, MOST_OPERANDS)
                             : 0;
    for (size_t from = 0; from < count; from++)
        for (size_t to = 0; to < count; to++)
            hand_on(self, &step->kernel->operands[from].view, &step->kernel->operands[to].view);
}

static void follow_layer(orderer *self, const ab_step *step)
{
    if (step->kind != AB_STEP_KERNEL || strcmp(step->kernel->name, AB_LAYER_KERNEL) != 0)
        return;
    /* The operand that is left out is weights, or their gradient. */
    const size_t first = ((const ab_layer *)step->kernel->parameters)->packed_floats ? AB_OUTPUT : AB_INPUT;
    for (size_t o = first; o <= first + 1; o++)
        for (size_t b = 0; b < step->kernel->operands[o].view.block_count; b++)
            follow(self, &step->kernel->operands[o].view.blocks[b]);
}

/* Vertices have layouts of their own. */
static void list_steps(orderer *self)
{
    ab_optimised *program = self->program;
    for (size_t v = 0; v < program->executable.variables.count; v++)
        self->choices[v].is_barred = program->executable.variables.items[v].kind == AB_VARIABLE_RANDOM_STATE;
    bool *is_listed = AB_NEW(bool, program->executable.steps.count);
    for (size_t n = 0; n < program->outline.nodes.count; n++) {
        const ab_stretch *stretch = &program->outline.nodes.items[n]->stretch;
        for (const size_t *step = stretch->steps; step < stretch->steps + stretch->step_count; step++) {
            if (is_listed[*step])
                continue;
            is_listed[*step] = true;
            AB_PUSH(&self->steps, *step);
            const ab_variable_uses uses = ab_uses_of(program, *step);
            for (size_t u = 0; u < uses.count && ab_step_at(program, *step)->kind == AB_STEP_EXECUTE; u++)
                self->choices[uses.items[u].variable].is_barred = true;
        }
    }
    free(is_listed);
}

static bool forget_if_shattered(void *context, const ab_block *block, ab_use use)
{
    (void)use;
    orderer *self = context;
    ab_view *order = &self->choices[block->variable].order, moved;
    const ab_nest elements = ab_nest_of_elements(block);
    if (order->block_count && !ab_view_select(order, &elements, MOST_PIECES, &self->arena, &moved))
        order->block_count = 0;
    return true;
}

static void forget_shattering_orders(orderer *self)
{
    const abele_executable *executable = &self->program->executable;
    for (size_t s = 0; s < self->steps.count; s++)
        ab_step_footprint(executable, ab_step_at(self->program, self->steps.items[s]), forget_if_shattered,
                          self);
    for (size_t n = 0; n < self->program->outline.nodes.count; n++)
        if (self->program->outline.nodes.items[n]->step)
            ab_step_footprint(executable, self->program->outline.nodes.items[n]->step, forget_if_shattered,
                              self);
    for (size_t i = 0; i < executable->initialisers.count; i++)
        ab_view_footprint(&executable->initialisers.items[i].view, AB_USE_READ, forget_if_shattered, self);
    for (size_t h = 0; h < executable->host_reads.count; h++)
        ab_view_footprint(&executable->host_reads.items[h].view, AB_USE_READ, forget_if_shattered, self);
    for (size_t h = 0; h < executable->host_writes.count; h++)
        ab_view_footprint(&executable->host_writes.items[h].view, AB_USE_READ, forget_if_shattered, self);
}

/* From the old elements to the new, or none. */
static ab_move_list choose_orders(orderer *self)
{
    ab_move_list homes = {0};
    const size_t count = self->steps.count;
    for (size_t s = 0; s < count; s++)
        follow_layer(self, ab_step_at(self->program, self->steps.items[s]));
    if (!self->has_changed)
        return homes;
    for (int sweep = 0; sweep < MOST_SWEEPS && self->has_changed; sweep++) {
        self->has_changed = false;
        for (size_t s = 0; s < 2 * count; s++)
            hand_on_through(self, self->steps.items[s < count ? s : 2 * count - 1 - s]);
    }
    forget_shattering_orders(self);
    for (uint32_t v = 0; v < self->program->executable.variables.count; v++)
        if (self->choices[v].order.block_count) {
            ab_axis *axes = AB_ARENA_NEW(&self->arena, ab_axis, AB_MAX_AXES);
            AB_PUSH(&homes, (ab_move){ab_block_turn_round(self->choices[v].order.blocks, v, axes), v});
        }
    return homes;
}

/* ---- Rewriting ---- */

static size_t rewrite_step(orderer *self, size_t number)
{
    ab_optimised *program = self->program;
    const ab_variable_uses uses = ab_uses_of(program, number);
    bool is_touched = false;
    for (size_t u = 0; u < uses.count; u++)
        is_touched |= ab_is_relocated(self->relocation, uses.items[u].variable);
    ab_step step = *ab_step_at(program, number);
    if (!is_touched || step.kind == AB_STEP_KERNEL)
        return is_touched ? ab_relocate_kernel(program, self->relocation, number) : number;
    ab_arena *arena = &program->executable.arena;
    if (step.kind == AB_STEP_WRITE_UNDEF) {
        const ab_view undefined = ab_relocate_view(self->relocation, step.views, false, arena);
        step.views = AB_ARENA_COPY(arena, &undefined, 1);
        number = ab_step_add(&program->executable, step);
        ab_uses_of(program, number); /* which gives it notes */
        return number;
    }
    ab_move_sink sink = {.arena = arena};
    for (size_t m = 0; m < step.move_count; m++)
        ab_relocate_move(self->relocation, &step.moves[m], &sink);
    number = ab_replace_by_copy(program, number, sink.moves.count, sink.moves.items);
    free(sink.moves.items);
    return number;
}

static void rewrite_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    orderer *self = context;
    for (const size_t *step = stretch->steps; step < stretch->steps + stretch->step_count; step++) {
        if (!self->rewritten[*step])
            self->rewritten[*step] = rewrite_step(self, *step) + 1;
        AB_PUSH(result, self->rewritten[*step] - 1);
    }
}

void ab_choose_orders(ab_optimised *program)
{
    if (!program->has_layers)
        return;
    const size_t variables = program->executable.variables.count;
    orderer self = {program, .choices = AB_NEW(choice, variables),
                    .rewritten = AB_NEW(size_t, program->executable.steps.count)};
    list_steps(&self);
    const ab_move_list homes = choose_orders(&self);
    if (homes.count) {
        self.relocation = program->reordering = ab_relocation_create(variables, &homes, &(ab_move_list){0});
        ab_relocate_host_views(program, self.relocation);
        ab_rewrite_every_stretch(program, rewrite_stretch, &self);
    }
    free(homes.items);
    free(self.choices);
    free(self.rewritten);
    free(self.steps.items);
    ab_arena_free(&self.arena);
}
