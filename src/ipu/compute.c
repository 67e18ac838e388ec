/* A compute set as phases: bring in the rows that are not in place, compute, and send back those that were
 * written. A row is in place if it is contiguous, aligned and on its vertex's tile. */
#include "base/text.h"
#include "executable/field_layout.h"
#include "ipu/traffic.h"
#include "ipu/workers.h"
#include "runtime/copy.h"
#include "tensor/pieces.h"
#include "tensor/tensor.h"

typedef struct lowering {
    ab_planner *planner;
    ab_traffic incoming;
    ab_ipu_copies preloads, outgoing;
    ab_table inputs; /* from a staged Input to its index in `views`, for its tile's other vertices */
    AB_ARRAY(const char *) names; /* of temporaries: for each field of the type in hand */
    size_t named_type;
    ab_view *views;
} lowering;

/* ---- Rows ---- */

typedef struct row {
    ab_element start; /* located */
    enum { UNSEEN, IN_PLACE, STAGED } state;
} row;

typedef struct row_survey {
    const ab_ipu_plan *plan;
    ab_field field; /* with its view located */
    uint32_t tile;
    int64_t grain; /* the alignment, in elements */
    row *rows;
    ab_block_sink sources; /* of staged rows; their places count in the temporary */
    void (*visit)(struct row_survey *self, row *at, const ab_block *part); /* its places count in the row */
} row_survey;

static bool cut_at_rows(void *context, const ab_block *run)
{
    row_survey *self = context;
    const size_t end = (size_t)(run->place + ab_block_count(run));
    for (size_t place = (size_t)run->place, count; place < end; place += count) {
        const size_t number = ab_field_row_at(&self->field, place);
        count = AB_MIN(end, ab_field_row_begin(&self->field, number + 1)) - place;
        self->visit(self, &self->rows[number],
                    &(ab_block){run->variable, count > 1, run->offset + (int64_t)place - run->place,
                                (int64_t)(place - ab_field_row_begin(&self->field, number)),
                                &(ab_axis){(int64_t)count, 1, 1}});
    }
    return !self->sources.is_full;
}

static void visit_parts(row_survey *self, void (*visit)(row_survey *, row *, const ab_block *))
{
    self->visit = visit;
    for (size_t b = 0; b < self->field.view.block_count; b++)
        ab_block_each_run(&self->field.view.blocks[b], cut_at_rows, self);
}

static void judge_part(row_survey *self, row *at, const ab_block *part)
{
    const ab_element start = {part->variable, part->offset - part->place};
    const bool agrees =
        at->state == UNSEEN ||
        (at->state == IN_PLACE && at->start.variable == start.variable && at->start.offset == start.offset);
    const bool fits = ab_tile_of(self->plan, part->variable) == self->tile && start.offset % self->grain == 0;
    *at = (row){start, agrees && fits ? IN_PLACE : STAGED};
}

static void collect_staged_part(row_survey *self, row *at, const ab_block *part)
{
    ab_block source = *part;
    source.place += at->start.offset;
    if (at->state != IN_PLACE)
        ab_block_collect(&self->sources, &source);
}

/* Whether some local block has a run as long as a row of the field might be. */
static bool may_have_rows_in_place(const row_survey *self)
{
    const ab_field *field = &self->field;
    const int64_t length = field->row_ends ? 1 : (int64_t)(field->view.count / field->row_count);
    for (size_t b = 0; field->row_count > 1 && b < field->view.block_count; b++) {
        const ab_block *block = &field->view.blocks[b];
        const ab_axis *inner = block->rank ? &block->axes[block->rank - 1] : NULL;
        if (ab_tile_of(self->plan, block->variable) == self->tile &&
            (inner && inner->stride == 1 && inner->place_stride == 1 ? inner->extent : 1) >= length)
            return true;
    }
    return false;
}

/* Whether the field can be taken a run at a time. */
static bool rows_fit(const ab_field *field)
{
    size_t runs = 0;
    for (size_t b = 0; b < field->view.block_count; b++)
        runs += (size_t)ab_block_run_count(&field->view.blocks[b]);
    return ab_blocks_fit("a field, as the IPU model cuts it into rows,", runs);
}

/* Lays the rows that are not in place out in `temporary`, notes their sources, and returns the new view. */
static ab_view stage_rows(row_survey *self, uint32_t temporary, bool stages_all, size_t *length)
{
    const ab_field *field = &self->field;
    ab_arena *arena = self->sources.arena;
    stages_all = stages_all || !may_have_rows_in_place(self);
    const bool is_padded = field->row_count > 1 && self->grain > 1 &&
                           (field->row_ends || field->view.count / field->row_count % (size_t)self->grain);
    if ((stages_all && !is_padded) || !rows_fit(field)) {
        for (size_t b = 0; b < field->view.block_count; b++)
            AB_PUSH(&self->sources.blocks, field->view.blocks[b]);
        *length = field->view.count;
        return ab_view_of_range(arena, field->view.type, temporary, 0, *length);
    }

    self->rows = AB_NEW(row, field->row_count);
    if (!stages_all)
        visit_parts(self, judge_part);
    ab_block_sink rows = {.arena = arena};
    for (size_t r = 0; r < field->row_count; r++) {
        const size_t begin = ab_field_row_begin(field, r), count = ab_field_row_begin(field, r + 1) - begin;
        row *at = &self->rows[r];
        if (count == 0)
            continue;
        if (at->state != IN_PLACE) {
            at->start = (ab_element){temporary, (int64_t)ab_round_up(*length, (size_t)self->grain)};
            *length = (size_t)at->start.offset + count;
        }
        ab_block_collect(&rows, &(ab_block){at->start.variable, count > 1, at->start.offset, (int64_t)begin,
                                            &(ab_axis){(int64_t)count, 1, 1}});
    }
    visit_parts(self, collect_staged_part);
    ab_blocks *sources = &self->sources.blocks;
    sources->count = ab_blocks_coalesce(sources->items, sources->count, arena);

    const size_t count = ab_blocks_coalesce(rows.blocks.items, rows.blocks.count, arena);
    const ab_view view = {field->view.type, field->view.count, count,
                          AB_ARENA_COPY(arena, rows.blocks.items, count)};
    free(rows.blocks.items);
    free(self->rows);
    return view;
}

/* ---- Fields ---- */

static bool is_in_place(const ab_ipu_plan *plan, const ab_field *located, size_t alignment, uint32_t tile)
{
    for (size_t b = 0; b < located->view.block_count; b++)
        if (ab_tile_of(plan, located->view.blocks[b].variable) != tile)
            return false;
    const ab_field_layout layout = ab_field_layout_of(located, alignment);
    free(layout.starts);
    return layout.spacing != AB_ROWS_SCATTERED;
}

/* Where the table keeps an Input that is staged on this tile in this shape. */
static size_t *known_input(lowering *self, const ab_field *field, size_t alignment, uint32_t tile)
{
    ab_text key;
    FILE *out = ab_text_open(&key);
    const size_t head[] = {tile, alignment, field->view.type, field->row_count, field->row_ends != NULL};
    fwrite(head, sizeof head, 1, out);
    if (field->row_ends)
        fwrite(field->row_ends, sizeof *field->row_ends, field->row_count, out);
    for (size_t b = 0; b < field->view.block_count; b++) {
        const ab_block *block = &field->view.blocks[b];
        fwrite(block, offsetof(ab_block, axes), 1, out);
        if (block->rank)
            fwrite(block->axes, sizeof *block->axes, block->rank, out);
    }
    char *bytes = ab_text_close(&key);
    size_t *known = ab_table_slot(&self->inputs, bytes, key.size);
    free(bytes);
    return known;
}

static const char *temporary_name(lowering *self, const ab_vertex *vertex, size_t field)
{
    ab_ipu_plan *plan = self->planner->plan;
    const ab_vertex_type *type = &plan->executable->vertex_types.items[vertex->type];
    if (self->named_type != vertex->type)
        self->names.count = 0;
    self->named_type = vertex->type;
    for (size_t f = self->names.count; f <= field; f++)
        AB_PUSH(&self->names,
                ab_arena_strdup(&plan->arena,
                                ab_phrase_of("field '%s' of %s", type->fields[f].name, type->name).text));
    return self->names.items[field];
}

static void add_transfers(lowering *self, const abele_field *described, const ab_blocks *sources,
                          uint32_t temporary)
{
    const size_t size = abele_type_size(described->type);
    for (size_t b = 0; b < sources->count; b++) {
        const ab_move in = {sources->items[b], temporary};
        if (described->role == ABELE_OUTPUT)
            AB_PUSH(&self->preloads, (ab_ipu_copy){in, size});
        else
            ab_traffic_move(&self->incoming, &in, size);
        if (described->role != ABELE_INPUT) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block back = ab_block_turn_round(&in.source, temporary, axes);
            const ab_move out = {ab_block_keep(&back, &self->planner->plan->arena), in.source.variable};
            AB_PUSH(&self->outgoing, (ab_ipu_copy){out, size});
        }
    }
}

/* `*view` is the field located, and becomes what the vertex sees. */
static void bind_field(lowering *self, const ab_vertex *vertex, size_t index, ab_view *view, bool needs_copy)
{
    ab_ipu_plan *plan = self->planner->plan;
    const abele_field *described = &plan->executable->vertex_types.items[vertex->type].fields[index];
    const size_t size = abele_type_size(described->type);
    row_survey survey = {.plan = plan,
                         .field = vertex->fields[index],
                         .tile = vertex->tile,
                         .grain = (int64_t)ab_divide_up(described->alignment, size),
                         .sources.arena = &plan->arena};
    survey.field.view = *view;
    if (survey.field.row_count > AB_UNCOUNTED_PIECES &&
        !ab_plan_claim(self->planner, survey.field.row_count * AB_BYTES_PER_PIECE))
        return;
    needs_copy = needs_copy || survey.field.binding == AB_BIND_PRIVATE;
    if (!needs_copy && is_in_place(plan, &survey.field, described->alignment, vertex->tile))
        return;
    if (!needs_copy && described->role == ABELE_INPUT) {
        size_t *known = known_input(self, &survey.field, described->alignment, vertex->tile);
        if (*known != AB_ABSENT) {
            *view = self->views[*known];
            return;
        }
        *known = (size_t)(view - self->views);
    }

    const uint32_t temporary = ab_plan_temporary(plan, temporary_name(self, vertex, index), vertex->tile, 0);
    size_t length = 0;
    *view = stage_rows(&survey, temporary, needs_copy, &length);
    plan->allocations.items[temporary].bytes = ab_round_up(length * size, AB_WORD_BYTES);
    add_transfers(self, described, &survey.sources.blocks, temporary);
    free(survey.sources.blocks.items);
}

/* ---- Constraints ---- */

/* Visits each pair of an allocation of one view and one of another, skipping most repeats. */
static bool each_pair(lowering *self, const ab_view *a, const ab_view *b, const ab_constraint *constraint,
                      bool (*visit)(lowering *, ab_separation))
{
    for (size_t i = 0; i < a->block_count; i++)
        for (size_t j = 0; j < b->block_count && (!i || a->blocks[i].variable != a->blocks[i - 1].variable);
             j++)
            if ((!j || b->blocks[j].variable != b->blocks[j - 1].variable) &&
                !visit(self, (ab_separation){a->blocks[i].variable, b->blocks[j].variable,
                                             constraint->is_region ? AB_APART_REGIONS : AB_APART_ELEMENTS}))
                return false;
    return true;
}

static bool is_separable(lowering *self, ab_separation pair)
{
    return pair.first != pair.second ||
           self->planner->plan->allocations.items[pair.first].variable == AB_ABSENT;
}

static bool separate(lowering *self, ab_separation pair)
{
    if (pair.first != pair.second)
        AB_PUSH(&self->planner->separations, pair);
    else
        self->planner->plan->broken_constraints++;
    return true;
}

/* Of two constrained fields with data in one allocation, one is copied. */
static bool is_copied_for_constraint(lowering *self, const ab_vertex *vertex, const ab_view *views,
                                     size_t field)
{
    const ab_vertex_type *type = &self->planner->plan->executable->vertex_types.items[vertex->type];
    for (size_t c = 0; c < type->constraint_count && vertex->fields[field].binding != AB_BIND_SHARED; c++) {
        const ab_constraint *constraint = &type->constraints[c];
        if ((constraint->first == field || constraint->second == field) &&
            constraint->first != constraint->second &&
            !each_pair(self, &views[constraint->first], &views[constraint->second], constraint, is_separable))
            return true;
    }
    return false;
}

static void bind_vertex(lowering *self, const ab_vertex *vertex, ab_view *views)
{
    ab_ipu_plan *plan = self->planner->plan;
    const ab_vertex_type *type = &plan->executable->vertex_types.items[vertex->type];
    for (size_t f = 0; f < type->field_count; f++) {
        if (self->planner->is_too_large)
            return;
        views[f] = ab_ipu_plan_locate(plan, &vertex->fields[f].view, &plan->arena);
        ab_plan_claim(self->planner, views[f].block_count * AB_BYTES_PER_PIECE);
    }
    for (size_t f = 0; f < type->field_count; f++) {
        if (views[f].block_count)
            bind_field(self, vertex, f, &views[f], is_copied_for_constraint(self, vertex, views, f));
        for (size_t b = 0; b < views[f].block_count; b++) {
            ab_ipu_allocation *allocation = &plan->allocations.items[views[f].blocks[b].variable];
            allocation->alignment = AB_MAX(allocation->alignment, (uint32_t)type->fields[f].alignment);
        }
    }
    for (const ab_constraint *at = type->constraints; at != type->constraints + type->constraint_count; at++)
        if (at->first != at->second)
            each_pair(self, &views[at->first], &views[at->second], at, separate);
}

/* ---- State, and the whole ---- */

void ab_plan_compute_set(ab_planner *planner, const ab_compute_set *set, ab_ipu_stage *stage)
{
    ab_ipu_plan *plan = planner->plan;
    const ab_vertex_type *types = plan->executable->vertex_types.items;
    for (size_t v = 0; v < set->vertex_count; v++)
        stage->view_count += types[set->vertices[v].type].field_count;
    lowering self = {.planner = planner,
                     .incoming.planner = planner,
                     .views = AB_ARENA_NEW(&plan->arena, ab_view, stage->view_count)};
    stage->views = self.views;
    for (size_t v = 0, first = 0; v < set->vertex_count; first += types[set->vertices[v++].type].field_count)
        bind_vertex(&self, &set->vertices[v], self.views + first);
    ab_traffic_finish(&self.incoming);

    if (self.preloads.count)
        ab_plan_phase(planner, (ab_ipu_phase){.kind = AB_PHASE_PRELOAD,
                                              .copy_count = self.preloads.count,
                                              .copies = AB_ARENA_COPY(&plan->arena, self.preloads.items,
                                                                      self.preloads.count)});
    ab_plan_workers(planner, set);

    ab_traffic outgoing = {.planner = planner};
    for (size_t c = 0; c < self.outgoing.count; c++)
        ab_traffic_move(&outgoing, &self.outgoing.items[c].move, self.outgoing.items[c].element_bytes);
    ab_traffic_finish(&outgoing);

    free(self.preloads.items);
    free(self.outgoing.items);
    free(self.names.items);
    ab_table_free(&self.inputs);
}
