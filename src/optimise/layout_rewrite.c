/* Every view in the program is taken to the homes of its elements, except that Inputs for which panels were
 * made read their ghosts. Work that writes a home is followed by a copy to its ghosts, and the host writes
 * both at once. So ghosts equal their homes between any two steps, and no step reads an element that it
 * writes. */
#include "optimise/layout_rewrite.h"

#include "executable/footprint.h"
#include "executable/tree.h"
#include "optimise/relocation.h"
#include "tensor/tensor.h"
#include "tensor/view_index.h"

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

typedef struct waves {
    size_t *of_step; /* the first wave in which each may run */
    size_t current, budget;
} waves;

static bool put_off(void *context, const ab_region *region)
{
    waves *self = context;
    self->of_step[region->owner] = AB_MAX(self->of_step[region->owner], self->of_step[self->current] + 1);
    self->budget -= self->budget > 0;
    return self->budget > 0;
}

/* Sorts copy steps into waves, each of which depends only on earlier ones. The caller frees the result. */
static size_t *find_waves(rewriter *self, const size_t *steps, size_t count)
{
    enum { CONFLICTS_PER_REGION = 32 };
    ab_regions reads = {0}, writes = {0};
    for (size_t s = 0; s < count && count > 1; s++) {
        const ab_step *step = ab_step_at(self->program, steps[s]);
        for (const ab_move *move = step->moves; move < step->moves + step->move_count; move++) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block destination = ab_move_destination(move, axes);
            ab_regions_add(&reads, &self->scratch, &move->source, s);
            ab_regions_add(&writes, &self->scratch, &destination, s);
        }
    }
    ab_region_index *read = ab_region_index_create(reads.items, reads.count),
                    *written = ab_region_index_create(writes.items, writes.count);
    waves found = {AB_NEW(size_t, count), 0, 1 + CONFLICTS_PER_REGION * (reads.count + writes.count)};
    for (size_t r = 0, w = 0; found.current < count && found.budget; found.current++) {
        for (; r < reads.count && reads.items[r].owner == found.current; r++)
            ab_region_index_search(written, &reads.items[r].block, found.current + 1, put_off, &found);
        for (; w < writes.count && writes.items[w].owner == found.current; w++) {
            ab_region_index_search(read, &writes.items[w].block, found.current + 1, put_off, &found);
            ab_region_index_search(written, &writes.items[w].block, found.current + 1, put_off, &found);
        }
    }
    for (size_t s = 0; s < count && found.budget == 0; s++)
        found.of_step[s] = s;
    ab_region_index_destroy(read);
    ab_region_index_destroy(written);
    free(reads.items);
    free(writes.items);
    return found.of_step;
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
    size_t *wave_of = find_waves(self, steps, count);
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

/* The block's elements in the order of memory, at consecutive places from `first` on. `old` receives a nest
 * with those places as tags and the former ones as positions. */
static ab_block in_stored_order(const ab_block *block, int64_t first, ab_axis axes[AB_MAX_AXES], ab_nest *old)
{
    ab_block stored = ab_block_turn_round(block, 0, axes);
    const int64_t offset = stored.place;
    *old = ab_nest_of_elements(&stored);
    old->base[AB_TAG] = first;
    int64_t size = 1;
    for (uint32_t d = stored.rank; d-- > 0; size *= axes[d].extent) {
        old->loops[d].step[AB_TAG] = size;
        axes[d] = (ab_axis){axes[d].extent, axes[d].place_stride, size};
    }
    ab_nest elements = ab_nest_of_elements(&(ab_block){0, stored.rank, offset, first, axes});
    return ab_nest_to_block(&elements, AB_TAG, block->variable, axes);
}

/* A pointwise kernel may take its elements in any order, and the best is that in which `leader` is stored. */
static void reorder_operands(rewriter *self, ab_kernel_operand *operands, size_t count, ab_view leader)
{
    ab_block *blocks = AB_ARENA_COPY(&self->scratch, leader.blocks, leader.block_count);
    AB_SORT(blocks, leader.block_count, ab_block_compare_elements);
    for (ab_kernel_operand *operand = operands; operand < operands + count; operand++) {
        const bool leads = ab_views_equal(&operand->view, &leader);
        ab_view_index index =
            ab_view_index_create(operand->view.blocks, leads ? 0 : operand->view.block_count, &self->scratch);
        self->sink.moves.count = 0;
        int64_t first = 0;
        for (size_t b = 0; b < leader.block_count; first += ab_block_count(&blocks[b++])) {
            ab_axis axes[AB_MAX_AXES];
            ab_nest places;
            const ab_block stored = in_stored_order(&blocks[b], first, axes, &places);
            if (leads)
                ab_move_collect(&self->sink, &stored);
            else
                ab_view_index_select(&index, &places, ab_move_collect, &self->sink);
        }
        ab_view_index_destroy(&index);
        operand->view = ab_moves_view(&self->sink.moves, &operand->view, self->arena);
        operand->view.block_count =
            ab_blocks_coalesce((ab_block *)operand->view.blocks, operand->view.block_count, self->arena);
        operand->rank = 1;
        operand->shape = AB_ARENA_COPY(self->arena, &operand->view.count, 1);
    }
}

static size_t rewrite_kernel(rewriter *self, size_t step)
{
    ab_kernel_step kernel = *ab_step_at(self->program, step)->kernel;
    ab_kernel_operand *operands = AB_ARENA_COPY(self->arena, kernel.operands, kernel.operand_count);
    const ab_view *leader = NULL;
    bool may_reorder = self->program->notes.items[step].is_pointwise;
    for (size_t o = 0; o < kernel.operand_count; o++) {
        if (!leader && ab_is_view_relocated(self->relocation, &operands[o].view))
            leader = &operands[o].view;
        may_reorder &= operands[o].view.count == operands->view.count;
        operands[o].view = ab_relocate_view(self->relocation, &operands[o].view, false, self->arena);
    }
    if (leader && may_reorder)
        reorder_operands(self, operands, kernel.operand_count, *leader);
    kernel.operands = operands;
    return ab_replace_by_kernel(self->program, 1, &step, kernel);
}

size_t ab_relocate_kernel(ab_optimised *program, ab_relocation *relocation, size_t step)
{
    rewriter self = {program, relocation, .arena = &program->executable.arena};
    self.sink.arena = &self.scratch;
    step = rewrite_kernel(&self, step);
    free(self.sink.moves.items);
    ab_arena_free(&self.scratch);
    return step;
}

/* A write-undef of what has moved is dropped: its ghosts would have to be undefined alike. */
static void rewrite_steps(rewriter *self, const size_t *steps, size_t count)
{
    const ab_step_kind kind = ab_step_at(self->program, *steps)->kind;
    const bool is_touched = kind != AB_STEP_EXECUTE && touches_relocated(self, *steps);
    if (is_touched && kind == AB_STEP_COPY) {
        rewrite_copies(self, steps, count);
    } else if (!is_touched || kind == AB_STEP_KERNEL) {
        const size_t step = is_touched ? rewrite_kernel(self, *steps) : *steps;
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

/* ---- The host's part ---- */

#define OWN_ITEMS(self, array) ((array)->items = AB_ARENA_COPY((self)->arena, (array)->items, (array)->count))

void ab_relocate_host_views(ab_optimised *program, ab_relocation *relocation)
{
    const rewriter *self = &(rewriter){program, relocation, .arena = &program->executable.arena};
    abele_executable *executable = &self->program->executable;
    OWN_ITEMS(self, &executable->initialisers);
    OWN_ITEMS(self, &executable->host_reads);
    OWN_ITEMS(self, &executable->host_writes);
    for (ab_initialiser *at = executable->initialisers.items;
         at < executable->initialisers.items + executable->initialisers.count; at++)
        at->view = ab_relocate_view(self->relocation, &at->view, true, self->arena);
    for (ab_host_handle *at = executable->host_reads.items;
         at < executable->host_reads.items + executable->host_reads.count; at++)
        at->view = ab_relocate_view(self->relocation, &at->view, false, self->arena);
    for (ab_host_handle *at = executable->host_writes.items;
         at < executable->host_writes.items + executable->host_writes.count; at++)
        at->view = ab_relocate_view(self->relocation, &at->view, true, self->arena);

    for (size_t n = 0; n < self->program->outline.nodes.count; n++) {
        ab_flow_node *node = self->program->outline.nodes.items[n];
        if (!node->step || node->step->view_count == 0)
            continue;
        ab_step *step = AB_ARENA_COPY(self->arena, node->step, 1);
        ab_view *views = AB_ARENA_COPY(self->arena, step->views, step->view_count);
        for (size_t v = 0; v < step->view_count; v++)
            views[v] = ab_relocate_view(self->relocation, &views[v],
                                        ab_use_may_write(ab_step_view_use(executable, step, v)), self->arena);
        step->views = views;
        node->step = step;
    }
}

typedef struct slicer {
    ab_move_sink sink;
    int64_t span; /* elements of a panel that stay in cache together */
} slicer;

/* Cuts a block along its longest strides into slices that lie within the span. */
static void add_slices(slicer *self, ab_nest nest, uint32_t variable)
{
    uint32_t outer = 0;
    for (uint32_t d = 1; d < nest.rank; d++)
        outer = labs(nest.loops[d].step[AB_POSITION]) > labs(nest.loops[outer].step[AB_POSITION]) ? d : outer;
    const int64_t stride = nest.rank ? labs(nest.loops[outer].step[AB_POSITION]) : 0,
                  extent = nest.loops[outer].extent,
                  thickness = stride ? AB_MAX(self->span / stride, 1) : extent;
    if (stride == 0 || thickness >= extent) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block block = ab_nest_to_block(&nest, AB_TAG, variable, axes);
        ab_move_collect(&self->sink, &block);
        return;
    }
    for (int64_t begin = 0; begin < extent; begin += thickness) {
        ab_nest slice = nest;
        ab_nest_narrow(&slice, outer, begin, AB_MIN(thickness, extent - begin));
        add_slices(self, slice, variable);
    }
}

/* A column, whose elements are few for its span, would fall into very many slices. */
static bool is_worth_slicing(const ab_block *block, int64_t span)
{
    enum { FEWEST_IN_SLICE = 1024 };
    int64_t lowest, highest;
    ab_block_bounds(block, &lowest, &highest);
    return highest - lowest > span &&
           ab_block_count(block) / ((highest - lowest) / AB_MAX(span, 1)) >= FEWEST_IN_SLICE;
}

/* Lanes that could not be joined would each go through all of a panel's cache lines, so they take turns. */
static ab_view in_turns(ab_optimised *program, ab_view view)
{
    ab_arena *arena = &program->executable.arena;
    slicer self = {{.arena = arena}, (int64_t)(2 * program->aim.cache_bytes / abele_type_size(view.type))};
    for (const ab_block *block = view.blocks; block < view.blocks + view.block_count; block++)
        if (!is_worth_slicing(block, self.span))
            AB_PUSH(&self.sink.moves, (ab_move){*block, 0});
        else
            add_slices(&self, ab_nest_of_elements(block), block->variable);
    ab_block *blocks = AB_ARENA_NEW(arena, ab_block, self.sink.moves.count);
    for (size_t m = 0; m < self.sink.moves.count; m++)
        blocks[m] = self.sink.moves.items[m].source;
    AB_SORT(blocks, self.sink.moves.count, ab_block_compare_elements);
    view.block_count = self.sink.moves.count;
    view.blocks = blocks;
    free(self.sink.moves.items);
    return view;
}

ab_view ab_optimised_view(ab_optimised *optimised, const ab_view *view, bool is_written)
{
    const ab_view ordered = optimised->reordering ? ab_relocate_view(optimised->reordering, view, false,
                                                                     &optimised->executable.arena)
                                                  : *view;
    if (!optimised->relocation)
        return ordered;
    view = &ordered;
    const ab_view moved =
        ab_relocate_view(optimised->relocation, view, is_written, &optimised->executable.arena);
    return ab_is_view_relocated(optimised->relocation, view) ? in_turns(optimised, moved) : moved;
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
