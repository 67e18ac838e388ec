/* Every view in the program is taken to the homes of its elements, except that Inputs for which panels were
 * made read their ghosts. Work that writes a home is followed by a copy to its ghosts, and the host writes
 * both at once. So ghosts equal their homes between any two steps, and no step reads an element that it
 * writes. */
#include "optimise/layout_rewrite.h"

#include "executable/footprint.h"
#include "optimise/copy_waves.h"
#include "optimise/relocate_host.h"
#include "optimise/relocate_kernel.h"
#include "tensor/tensor.h"

typedef struct rewriter {
    ab_optimised *program;
    ab_relocation *relocation;
    ab_arena *arena, scratch;
    ab_move_sink sink;

    ab_table known;       /* from steps that were rewritten together to the start of their `results` */
    ab_step_list results; /* each is a count, and so many steps */
} rewriter;

/* ---- Variables ---- */

static void add_panels(ab_optimised *program, const ab_layout *layout)
{
    abele_executable *executable = &program->executable;
    for (const ab_panel *panel = layout->panels.items; panel < layout->panels.items + layout->panels.count;
         panel++) {
        const ab_variable namesake = executable->variables.items[panel->namesake];
        ab_add_private_variable(program, namesake.name, namesake.type, panel->count, panel->tile);
    }
    for (size_t v = 0; v < layout->variables.count; v++)
        executable->variables.items[layout->variables.items[v]].residence = AB_UNSTORED;
}

static void append_moves(ab_move_list *all, const ab_move_list *moves, uint32_t first_panel)
{
    for (size_t m = 0; m < moves->count; m++)
        AB_PUSH(all, (ab_move){moves->items[m].source, moves->items[m].destination + first_panel});
}

/* ---- Compute sets ---- */

/* The set's vertices, which are from now on the rewriter's own copies, with copies of their fields. */
static ab_vertex *own_vertices(rewriter *self, uint32_t number, ab_vertex **owned)
{
    const abele_executable *executable = &self->program->executable;
    ab_compute_set *set = &executable->sets.items[number];
    if (!owned[number]) {
        set->vertices = owned[number] = AB_ARENA_COPY(self->arena, set->vertices, set->vertex_count);
        for (ab_vertex *vertex = owned[number]; vertex < owned[number] + set->vertex_count; vertex++)
            vertex->fields = AB_ARENA_COPY(self->arena, vertex->fields,
                                           executable->vertex_types.items[vertex->type].field_count);
    }
    return owned[number];
}

static void bind_to_panels(rewriter *self, const ab_layout_use *use, uint32_t first_panel, ab_vertex **owned)
{
    const ab_family *family = use->plan->family;
    for (size_t m = 0; use->views && m < family->member_count; m++) {
        if (!use->views[m])
            continue;
        ab_block block = ab_block_keep(use->views[m], self->arena);
        block.variable += first_panel;
        ab_view *view =
            (ab_view *)&own_vertices(self, use->plan->set, owned)[family->members[m]].fields[use->field].view;
        view->block_count = 1;
        view->blocks = AB_ARENA_COPY(self->arena, &block, 1);
    }
}

static void relocate_field(rewriter *self, ab_view *view)
{
    self->sink.moves.count = 0;
    for (size_t b = 0; b < view->block_count; b++)
        ab_relocate_block(self->relocation, &view->blocks[b], &self->sink);
    *view = ab_moves_view(&self->sink.moves, view, self->arena);
    view->block_count = ab_blocks_coalesce((ab_block *)view->blocks, view->block_count, self->arena);
}

static void relocate_set(rewriter *self, uint32_t number, ab_vertex **owned)
{
    const abele_executable *executable = &self->program->executable;
    const ab_compute_set *set = &executable->sets.items[number];
    for (size_t v = 0; v < set->vertex_count; v++)
        for (size_t f = 0; f < executable->vertex_types.items[set->vertices[v].type].field_count; f++)
            if (ab_is_view_relocated(self->relocation, &set->vertices[v].fields[f].view))
                relocate_field(self, (ab_view *)&own_vertices(self, number, owned)[v].fields[f].view);
    ab_arena_free(&self->scratch);
}

/* ---- Ghosts ---- */

static bool refresh_if_written(void *context, const ab_block *block, ab_use use)
{
    rewriter *self = context;
    if (ab_use_may_write(use))
        ab_add_refreshes(self->relocation, block, &self->sink);
    return true;
}

/* Each move comes from one gang or vertex, so that it can follow that while the data is in cache. */
static void refresh_after_family(rewriter *self, const ab_compute_set *set, const ab_family *family)
{
    const abele_executable *executable = &self->program->executable;
    const ab_vertex_type *type = &executable->vertex_types.items[family->type];
    for (size_t g = 0; g < family->gang_count; g++) {
        const size_t first = self->sink.moves.count;
        for (size_t f = 0; f < type->field_count; f++)
            if (type->fields[f].role == ABELE_OUTPUT || type->fields[f].role == ABELE_INOUT)
                ab_view_footprint(&family->gangs[g].fields[f].field.view, AB_USE_OUTPUT, refresh_if_written,
                                  self);
        ab_moves_join(&self->sink, first, AB_DESTINATION_SIDE);
    }
    for (size_t m = 0; family->gang_count == 0 && m < family->member_count; m++)
        ab_vertex_footprint(executable, &set->vertices[family->members[m]], refresh_if_written, self);
}

static abele_type type_of(const rewriter *self, const ab_move *move)
{
    return self->program->executable.variables.items[move->destination].type;
}

/* Appends to the results the copies, one for each type, that bring a step's ghosts up to date. */
static void add_refreshes(rewriter *self, size_t number)
{
    ab_optimised *program = self->program;
    const ab_step *step = ab_step_at(program, number);
    ab_move_list *moves = &self->sink.moves, alike = {0};
    moves->count = 0;
    if (step->kind == AB_STEP_EXECUTE) {
        for (size_t f = 0; f < program->families[step->index].count; f++)
            refresh_after_family(self, &program->executable.sets.items[step->index],
                                 &program->families[step->index].items[f]);
    } else {
        ab_step_footprint(&program->executable, step, refresh_if_written, self);
        ab_moves_join(&self->sink, 0, AB_DESTINATION_SIDE);
    }
    while (moves->count) {
        const abele_type type = type_of(self, moves->items);
        const size_t count = moves->count;
        moves->count = alike.count = 0;
        for (size_t m = 0; m < count; m++) {
            const ab_move move = moves->items[m];
            if (type_of(self, &move) == type)
                AB_PUSH(&alike, (ab_move){ab_block_keep(&move.source, self->arena), move.destination});
            else
                moves->items[moves->count++] = move;
        }
        AB_PUSH(&self->results,
                ab_add_copy_for(program, 1, &number, "ghosts", type, alike.count, alike.items));
    }
    free(alike.items);
}

/* ---- Copies ---- */

static bool touches_relocated(rewriter *self, size_t step)
{
    const ab_variable_uses uses = ab_uses_of(self->program, step);
    for (size_t u = 0; u < uses.count; u++)
        if (ab_is_relocated(self->relocation, uses.items[u].variable))
            return true;
    return false;
}

static void rewrite_wave(rewriter *self, const ab_step_list *steps)
{
    ab_move_list *moves = &self->sink.moves;
    moves->count = 0;
    for (size_t s = 0; s < steps->count; s++) {
        const ab_step *step = ab_step_at(self->program, steps->items[s]);
        for (size_t m = 0; m < step->move_count; m++)
            ab_relocate_move(self->relocation, &step->moves[m], &self->sink);
    }
    ab_moves_even_out(&self->sink);
    ab_moves_join(&self->sink, 0, AB_DESTINATION_SIDE);
    ab_moves_join(&self->sink, 0, AB_SOURCE_SIDE);
    for (size_t m = 0; m < moves->count; m++)
        moves->items[m].source = ab_block_keep(&moves->items[m].source, self->arena);
    const ab_step *first = ab_step_at(self->program, *steps->items);
    const size_t step = ab_add_copy_for(self->program, steps->count, steps->items, first->name,
                                        first->views->type, moves->count, moves->items);
    AB_PUSH(&self->results, step);
    add_refreshes(self, step);
}

/* A halo exchange is often a copy for each edge of each tile. Only together can they move whole vectors. */
static void rewrite_copies(rewriter *self, const size_t *steps, size_t count)
{
    size_t *wave_of = ab_find_copy_waves(self->program, steps, count);
    ab_step_list *lists = AB_NEW(ab_step_list, count);
    for (size_t s = 0; s < count; s++)
        AB_PUSH(&lists[wave_of[s]], steps[s]);
    for (size_t w = 0; w < count && lists[w].count; w++) {
        rewrite_wave(self, &lists[w]);
        free(lists[w].items);
    }
    free(lists);
    free(wave_of);
}

/* ---- Stretches ---- */

/* A write-undef of what has moved is dropped: its ghosts would have to be undefined alike. */
static void rewrite_steps(rewriter *self, const size_t *steps, size_t count)
{
    const ab_step_kind kind = ab_step_at(self->program, *steps)->kind;
    const bool is_touched = kind != AB_STEP_EXECUTE && touches_relocated(self, *steps);
    if (is_touched && kind == AB_STEP_COPY) {
        rewrite_copies(self, steps, count);
    } else if (!is_touched || kind == AB_STEP_KERNEL) {
        const size_t step = is_touched ? ab_relocate_kernel(self->program, self->relocation, *steps) : *steps;
        AB_PUSH(&self->results, step);
        add_refreshes(self, step);
    }
    ab_arena_free(&self->scratch);
}

static bool is_relocated_copy(rewriter *self, size_t step, size_t like)
{
    const ab_step *copy = ab_step_at(self->program, step);
    return copy->kind == AB_STEP_COPY && copy->views->type == ab_step_at(self->program, like)->views->type &&
           touches_relocated(self, step);
}

static void rewrite_stretch(void *context, const ab_stretch *stretch, ab_step_list *result)
{
    rewriter *self = context;
    const size_t *end = stretch->steps + stretch->step_count;
    for (const size_t *steps = stretch->steps, *next; steps < end; steps = next) {
        next = steps;
        while (next < end && is_relocated_copy(self, *next, *steps))
            next++;
        next += next == steps;
        size_t *known = ab_table_slot(&self->known, steps, (size_t)(next - steps) * sizeof *steps);
        if (*known == AB_ABSENT) {
            *known = self->results.count;
            AB_PUSH(&self->results, 0);
            rewrite_steps(self, steps, (size_t)(next - steps));
            self->results.items[*known] = self->results.count - *known - 1;
        }
        for (size_t r = 1; r <= self->results.items[*known]; r++)
            AB_PUSH(result, self->results.items[*known + r]);
    }
}

void ab_apply_layouts(ab_optimised *program, size_t count, ab_layout *const *layouts)
{
    abele_executable *executable = &program->executable;
    rewriter self = {program, .arena = &executable->arena};
    self.sink.arena = &self.scratch;
    ab_vertex **owned = AB_NEW(ab_vertex *, executable->sets.count);
    ab_move_list homes = {0}, holdings = {0};
    for (size_t l = 0; l < count; l++) {
        const uint32_t first_panel = (uint32_t)executable->variables.count;
        add_panels(program, layouts[l]);
        append_moves(&homes, &layouts[l]->homes, first_panel);
        append_moves(&holdings, &layouts[l]->holdings, first_panel);
        for (size_t u = 0; u < layouts[l]->uses.count; u++)
            bind_to_panels(&self, &layouts[l]->uses.items[u], first_panel, owned);
    }
    self.relocation = program->relocation =
        ab_relocation_create(executable->variables.count, &homes, &holdings);
    free(homes.items);
    free(holdings.items);

    for (uint32_t s = 0; s < executable->sets.count; s++)
        if (program->families[s].count)
            relocate_set(&self, s, owned);
    free(owned);
    for (size_t p = 0; p < program->plans->list.count; p++)
        if (program->plans->list.items[p].family->is_interleaved)
            ab_finish_gangs(program, &program->plans->list.items[p]);
    ab_relocate_host_views(program, self.relocation);
    ab_rewrite_every_stretch(program, rewrite_stretch, &self);

    free(self.sink.moves.items);
    free(self.results.items);
    ab_table_free(&self.known);
    ab_arena_free(&self.scratch);
}
