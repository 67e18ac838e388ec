/* A gang's field is in place if its largest member's block, widened to all lanes, also holds the other
 * members' elements where they belong. Nothing here knows how the variables came to be laid out. */
#include "optimise/family_plan.h"

#include "executable/field_layout.h"
#include "executable/footprint.h"
#include "optimise/moves.h"
#include "tensor/nest.h"

typedef struct widener {
    ab_optimised *program;
    ab_family_plan *plan;
    ab_arena *arena, scratch;
    ab_move_sink sink;

    ab_lanes lanes;            /* of the field in hand */
    size_t shape[AB_MAX_AXES]; /* the places of the block that is being tried */
    int64_t strides[AB_MAX_AXES];
    ab_block tried;
} widener;

static size_t rows_of(const ab_field *field)
{
    return field->row_ends ? 1 : field->row_count;
}

ab_lanes ab_lanes_of(const ab_optimised *program, const ab_family_plan *plan, const ab_gang *gang,
                     size_t field)
{
    ab_lanes lanes = {.width = plan->width};
    for (unsigned l = 0; l < plan->width; l++) {
        const ab_field *own =
            gang->members[l] == AB_NO_VERTEX ? NULL : ab_vertex_field(program, plan, gang->members[l], field);
        if (!own || own->view.block_count == 0)
            continue;
        lanes.fields[l] = lanes.any = own;
        lanes.row_count = AB_MAX(lanes.row_count, rows_of(own));
        lanes.row_size = AB_MAX(lanes.row_size, own->view.count / rows_of(own));
    }
    return lanes;
}

ab_nest ab_lane_places(const ab_lanes *lanes, unsigned lane)
{
    const ab_field *field = lanes->fields[lane];
    const int64_t rows = (int64_t)rows_of(field), size = (int64_t)field->view.count / rows,
                  width = lanes->width;
    ab_nest nest = {.base = {[AB_POSITION] = lane}};
    if (rows > 1)
        nest.loops[nest.rank++] = (ab_loop){rows, {size, (int64_t)lanes->row_size * width}};
    if (size > 1)
        nest.loops[nest.rank++] = (ab_loop){size, {1, width}};
    return nest;
}

typedef struct lane_visit {
    uint32_t variable;
    ab_block_visitor *visit;
    void *context;
} lane_visit;

static bool visit_piece(void *context, ab_nest *piece)
{
    const lane_visit *self = context;
    ab_axis axes[AB_MAX_AXES], turned[AB_MAX_AXES];
    const ab_block places = ab_nest_to_block(piece, AB_POSITION, 0, axes),
                   block = ab_block_turn_round(&places, self->variable, turned);
    return self->visit(self->context, &block);
}

bool ab_lane_each_block(const ab_lanes *lanes, unsigned lane, ab_block_visitor *visit, void *context)
{
    const ab_field *field = lanes->fields[lane];
    if (!field)
        return true;
    const size_t shape[] = {rows_of(field), field->view.count / rows_of(field)};
    const int64_t strides[] = {(int64_t)(lanes->row_size * lanes->width), lanes->width};
    const bool is_full = shape[1] == lanes->row_size;
    bool goes_on = true;
    for (const ab_block *block = field->view.blocks;
         goes_on && block < field->view.blocks + field->view.block_count; block++) {
        const ab_nest places = ab_nest_of_places(block);
        goes_on =
            ab_nest_translate(&places, 2 - is_full, is_full ? &field->view.count : shape, strides + is_full,
                              lane, visit_piece, &(lane_visit){block->variable, visit, context});
    }
    return goes_on;
}

/* ---- In place ---- */

static bool lies_in_tried(void *context, const ab_block *block)
{
    const widener *self = context;
    return block->variable == self->tried.variable &&
           ab_block_has_strides(block, self->tried.rank, self->shape, self->strides, self->tried.offset);
}

/* Sets `tried` to the block that has this lane's in its lane, if that begins a vector and stays in bounds. */
static bool widen_block(widener *self, unsigned lane, ab_axis axes[AB_MAX_AXES])
{
    const int64_t width = self->plan->width;
    const ab_block *block = self->lanes.fields[lane]->view.blocks;
    if (self->lanes.fields[lane]->view.block_count != 1 || block->rank == AB_MAX_AXES ||
        block->offset % width != lane)
        return false;
    ab_nest nest = ab_nest_of_elements(block);
    for (ab_loop *loop = nest.loops; loop < nest.loops + nest.rank; loop++) {
        if (loop->step[AB_POSITION] <= 0 || loop->step[AB_POSITION] % width != 0)
            return false;
        loop->step[AB_TAG] *= width;
    }
    nest.base[AB_POSITION] -= lane;
    nest.loops[nest.rank++] = (ab_loop){width, {1, 1}};
    self->tried = ab_nest_to_block(&nest, AB_TAG, block->variable, axes);
    for (uint32_t d = 0; d < self->tried.rank; d++) {
        self->shape[d] = (size_t)axes[d].extent;
        self->strides[d] = axes[d].stride;
    }
    int64_t lowest, highest;
    ab_block_bounds(&self->tried, &lowest, &highest);
    return (size_t)highest < self->program->executable.variables.items[block->variable].count;
}

static bool find_in_place(widener *self, ab_field *wide)
{
    unsigned largest = 0;
    while (largest < self->plan->width &&
           !(self->lanes.fields[largest] &&
             self->lanes.fields[largest]->view.count == self->lanes.row_count * self->lanes.row_size))
        largest++;
    ab_axis axes[AB_MAX_AXES];
    if (largest == self->plan->width || !widen_block(self, largest, axes))
        return false;
    wide->view.block_count = 1;
    wide->view.blocks = &self->tried;
    if (!ab_field_has_plain_rows(wide))
        return false;
    for (unsigned l = 0; l < self->plan->width; l++)
        if (self->lanes.fields[l] && (self->lanes.fields[l]->binding != AB_BIND_ANY ||
                                      !ab_lane_each_block(&self->lanes, l, lies_in_tried, self)))
            return false;
    const ab_block kept = ab_block_keep(&self->tried, self->arena);
    wide->view.blocks = AB_ARENA_COPY(self->arena, &kept, 1);
    return true;
}

/* ---- Gathered ---- */

static void gather(widener *self, ab_field *wide)
{
    self->sink.moves.count = 0;
    for (unsigned l = 0; l < self->plan->width; l++)
        ab_lane_each_block(&self->lanes, l, ab_move_collect, &self->sink);
    ab_moves_join(&self->sink, 0, AB_DESTINATION_SIDE);
    wide->view = ab_moves_view(&self->sink.moves, &wide->view, self->arena);
}

static ab_wide_field widen_field(widener *self, const ab_gang *gang, size_t f, bool may_stay)
{
    const unsigned width = self->plan->width;
    self->lanes = ab_lanes_of(self->program, self->plan, gang, f);
    const ab_field *any = self->lanes.any;
    if (!any)
        return (ab_wide_field){AB_WIDE_NONE, {.view.type = self->plan->type->fields[f].type}};
    if (self->plan->is_shared[f])
        return (ab_wide_field){AB_WIDE_SHARED, *any};

    ab_field wide = {
        .view = {.type = any->view.type, .count = self->lanes.row_count * self->lanes.row_size * width},
        .row_count = any->row_ends ? any->row_count : self->lanes.row_count,
        .binding = any->binding};
    if (any->row_ends) {
        size_t *ends = AB_ARENA_NEW(self->arena, size_t, any->row_count);
        for (size_t r = 0; r < any->row_count; r++)
            ends[r] = any->row_ends[r] * width;
        wide.row_ends = ends;
    }
    if (may_stay && find_in_place(self, &wide))
        return (ab_wide_field){AB_WIDE_IN_PLACE, wide};
    gather(self, &wide);
    return (ab_wide_field){AB_WIDE_GATHERED, wide};
}

/* ---- The family ---- */

static bool has_idle_places(const widener *self, const ab_gang *gang, size_t f)
{
    size_t count = 0;
    for (unsigned l = 0; l < self->plan->width; l++)
        if (gang->members[l] != AB_NO_VERTEX)
            count += ab_vertex_field(self->program, self->plan, gang->members[l], f)->view.count;
    return count < gang->fields[f].field.view.count;
}

static void add_blocks(ab_blocks *blocks, const ab_view *view)
{
    for (size_t b = 0; b < view->block_count; b++)
        AB_PUSH(blocks, view->blocks[b]);
}

/* Whether the places of short and absent lanes are elements that nothing else in the set writes. */
static bool owns_idle_places(const widener *self)
{
    const ab_family_plan *plan = self->plan;
    ab_blocks written = {0};
    bool has_idle = false;
    for (const ab_gang *gang = plan->gangs; gang < plan->gangs + plan->gang_count; gang++)
        for (size_t f = 0; f < plan->type->field_count; f++)
            if (ab_plan_writes(plan, f)) {
                has_idle |= gang->fields[f].kind == AB_WIDE_IN_PLACE && has_idle_places(self, gang, f);
                add_blocks(&written, &gang->fields[f].field.view);
            }
    const abele_executable *executable = &self->program->executable;
    const ab_compute_set *set = &executable->sets.items[plan->set];
    for (const ab_vertex *vertex = set->vertices; has_idle && vertex < set->vertices + set->vertex_count;
         vertex++) {
        const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
        for (size_t f = 0; type != plan->type && f < type->field_count; f++)
            if (ab_use_may_write(ab_field_use(type, vertex, f)))
                add_blocks(&written, &vertex->fields[f].view);
    }
    const bool owns =
        !has_idle ||
        !ab_view_has_aliases(&(ab_view){.block_count = written.count, .blocks = written.items}, NULL);
    free(written.items);
    return owns;
}

/* Returns false if the rows need a table. */
static bool find_stride(const ab_wide_field *wide, unsigned width, uint64_t *stride)
{
    const int64_t row_size = (int64_t)ab_row_size(&wide->field);
    int64_t strides[2] = {row_size};
    ab_element first;
    if ((wide->kind == AB_WIDE_IN_PLACE || wide->kind == AB_WIDE_SHARED) && wide->field.row_count > 1 &&
        !ab_view_is_strided(&wide->field.view, 2, (size_t[]){wide->field.row_count, (size_t)row_size}, &first,
                            strides))
        return false;
    *stride = (uint64_t)(wide->kind == AB_WIDE_SHARED ? strides[0] : strides[0] / width);
    return true;
}

static void describe_rows(const ab_family_plan *plan, uint32_t shape, size_t f)
{
    ab_gang_field *described = (ab_gang_field *)&plan->shapes[shape].fields[f];
    bool is_first = true;
    for (const ab_gang *gang = plan->gangs; gang < plan->gangs + plan->gang_count && !described->has_table;
         gang++) {
        uint64_t stride = 0;
        if (gang->shape != shape)
            continue;
        described->has_table = !find_stride(&gang->fields[f], plan->width, &stride);
        ab_gang_number_note(&described->stride, stride, is_first);
        is_first = false;
    }
}

void ab_finish_gangs(ab_optimised *program, ab_family_plan *plan)
{
    if (plan->width == 1 || plan->family->gangs)
        return;
    widener self = {program, plan, .arena = &program->executable.arena};
    self.sink.arena = &self.scratch;
    const size_t field_count = plan->type->field_count;
    for (ab_gang *gang = plan->gangs; gang < plan->gangs + plan->gang_count; gang++) {
        ab_wide_field *fields = AB_ARENA_NEW(self.arena, ab_wide_field, field_count);
        for (size_t f = 0; f < field_count; f++)
            fields[f] = widen_field(&self, gang, f, true);
        gang->fields = fields;
    }
    if (!owns_idle_places(&self))
        for (ab_gang *gang = plan->gangs; gang < plan->gangs + plan->gang_count; gang++)
            for (size_t f = 0; f < field_count; f++)
                if (ab_plan_writes(plan, f) && has_idle_places(&self, gang, f))
                    ((ab_wide_field *)gang->fields)[f] = widen_field(&self, gang, f, false);
    for (uint32_t s = 0; s < plan->shape_count; s++)
        for (size_t f = 0; f < field_count; f++)
            if (plan->type->fields[f].form == ABELE_FORM_ROWS)
                describe_rows(plan, s, f);
    free(self.sink.moves.items);
    ab_arena_free(&self.scratch);

    ab_family *family = plan->family;
    family->gang_count = plan->gang_count;
    family->gangs = plan->gangs;
    family->shape_count = plan->shape_count;
    family->shapes = plan->shapes;
    family->verdicts = plan->verdicts;
}
