#include "cluster/holdings.h"

#include "executable/footprint.h"
#include "tensor/columns.h"
#include "tensor/nest.h"

enum {
    LEAST_GAP = 4096, /* bytes; smaller holes are held too */
    FEW_ROWS = 4
};

/* Elements [first, end), once the columns have been narrowed, and the variable of the part that has them. */
typedef struct run {
    int64_t first, end;
    uint32_t variable;
} run;

typedef struct holding {
    bool is_touched;
    size_t cut_count;
    ab_columns *cuts; /* one for each dimension but the last, until one is chosen; then that alone, or none */
    int64_t narrow_pitch;
    size_t alignment; /* the most that any field asks of it, in bytes */
    int64_t slice;    /* the greatest stride of any field, once the columns have been narrowed */
    AB_ARRAY(run) runs;
} holding;

struct ab_holdings {
    const ab_owners *owners;
    holding *of;       /* by variable */
    ab_step_kind kind; /* of the step in hand */
};

static int64_t elements_in(size_t bytes, const ab_variable *variable)
{
    return (int64_t)(bytes / abele_type_size(variable->type));
}

/* The random state is found by tile. */
static bool is_indivisible(const ab_holdings *self, const ab_variable *variable)
{
    return self->owners->members == 1 || variable->kind == AB_VARIABLE_RANDOM_STATE;
}

/* ---- Columns ---- */

static void open_holding(const ab_holdings *self, holding *held, const ab_variable *variable)
{
    held->is_touched = true;
    held->cut_count = variable->rank > 1 && !is_indivisible(self, variable) ? variable->rank - 1 : 0;
    held->cuts = held->cut_count ? AB_NEW(ab_columns, held->cut_count) : NULL;
    int64_t pitch = 1;
    for (size_t c = 0; c < held->cut_count; c++) {
        pitch *= (int64_t)variable->shape[variable->rank - 1 - c];
        held->cuts[c] = (ab_columns){pitch, pitch, 0};
    }
}

static bool note_columns(void *context, const ab_block *block, ab_use use)
{
    (void)use;
    const ab_holdings *self = context;
    holding *held = &self->of[block->variable];
    if (!held->is_touched)
        open_holding(self, held, &self->owners->variables.items[block->variable]);
    for (ab_columns *cut = held->cuts; cut < held->cuts + held->cut_count; cut++) {
        const ab_columns own = ab_columns_of(block, cut->pitch);
        cut->first = AB_MIN(cut->first, AB_MAX(own.first, 0));
        cut->end = AB_MAX(cut->end, AB_MIN(own.end, cut->pitch));
    }
    return true;
}

/* The least multiple of `elements` by which the variable may be shifted. A cache line, if any will do. */
static int64_t shift_of(const holding *held, const ab_variable *variable, int64_t elements)
{
    const int64_t alignment =
        AB_MAX(elements_in(elements == 1 ? AB_CACHE_LINE : held->alignment, variable), 1);
    while (elements % alignment)
        elements *= 2;
    return elements;
}

/* Takes the cut that saves most, if that is a quarter or more. The dimensions within it stay whole. */
static void choose_columns(holding *held, const ab_variable *variable)
{
    double least = 0.75;
    int64_t inner = 1;
    for (size_t c = 0; c < held->cut_count; c++) {
        ab_columns cut = held->cuts[c];
        const int64_t shift = shift_of(held, variable, inner);
        cut.first -= cut.first % shift;
        const int64_t width = cut.end - cut.first, narrow = width + (cut.pitch - width) % shift;
        if ((double)narrow <= least * (double)cut.pitch) {
            least = (double)narrow / (double)cut.pitch;
            held->narrow_pitch = narrow;
            *held->cuts = cut;
        }
        inner = cut.pitch;
    }
}

typedef struct locator {
    const holding *held;
    int64_t rows;
    ab_nest_visitor *visit_narrowed;
    ab_block_visitor *visit;
    void *context;
    const run *in;
} locator;

static bool narrow_inside(void *context, const ab_block *block)
{
    locator *self = context;
    const ab_columns *cut = self->held->cuts;
    const ab_nest nest = ab_nest_of_elements(block);
    return ab_nest_translate(&nest, 2, (size_t[]){(size_t)self->rows, (size_t)cut->pitch},
                             (int64_t[]){self->held->narrow_pitch, 1}, -cut->first, self->visit_narrowed,
                             self);
}

/* Of an offset or a stride that does not cross the end of a row. */
static int64_t narrowed(const holding *held, int64_t elements)
{
    return elements / held->cuts->pitch * held->narrow_pitch + elements % held->cuts->pitch;
}

/* Hands what the block has in the columns to `visit_narrowed`. */
static void narrow(const ab_holdings *all, locator *self, const ab_block *block)
{
    const holding *held = self->held = &all->of[block->variable];
    const ab_columns *cut = held->cuts,
                     own = held->narrow_pitch ? ab_columns_of(block, cut->pitch) : (ab_columns){0};
    if (!held->narrow_pitch || (own.first >= cut->first && own.end <= cut->end)) {
        ab_nest nest = ab_nest_of_elements(block);
        if (held->narrow_pitch)
            nest.base[AB_POSITION] = narrowed(held, nest.base[AB_POSITION]) - cut->first;
        for (uint32_t d = 0; d < nest.rank && held->narrow_pitch; d++)
            nest.loops[d].step[AB_POSITION] = narrowed(held, nest.loops[d].step[AB_POSITION]);
        self->visit_narrowed(self, &nest);
        return;
    }
    self->rows = (int64_t)all->owners->variables.items[block->variable].count / cut->pitch;
    const ab_axis axes[] = {{self->rows, cut->pitch, cut->pitch}, {cut->end - cut->first, 1, 1}};
    const ab_block region = {block->variable, (uint32_t)(self->rows > 1) + (axes[1].extent > 1), cut->first,
                             cut->first, axes + (self->rows == 1)};
    ab_block_divide(block, &region, narrow_inside, NULL, self);
}

/* ---- Runs ---- */

static bool note_narrowed(void *context, ab_nest *piece)
{
    holding *held = (holding *)((locator *)context)->held;
    run next = {0};
    ab_nest_range(piece, AB_POSITION, &next.first, &next.end);
    next.end++;
    if (held->runs.count) {
        const run last = held->runs.items[held->runs.count - 1];
        if (next.first <= last.end && last.first <= next.end) {
            next = (run){AB_MIN(last.first, next.first), AB_MAX(last.end, next.end), 0};
            held->runs.count--;
        }
    }
    AB_PUSH(&held->runs, next);
    return true;
}

static bool note_field(void *context, ab_nest *piece)
{
    holding *held = (holding *)((locator *)context)->held;
    for (uint32_t d = 0; d < piece->rank; d++)
        held->slice = AB_MAX(held->slice, llabs(piece->loops[d].step[AB_POSITION]));
    return note_narrowed(context, piece);
}

static bool note_run(void *context, const ab_block *block)
{
    const ab_holdings *self = context;
    narrow(self, &(locator){.visit_narrowed = self->kind == AB_STEP_EXECUTE ? note_field : note_narrowed},
           block);
    return true;
}

/* A message may have joined rows that are far apart, such as the two halos of a ring. */
static bool note_runs(void *context, const ab_block *block, ab_use use)
{
    (void)use;
    const ab_holdings *self = context;
    const bool is_message = self->kind == AB_STEP_SEND || self->kind == AB_STEP_RECEIVE;
    return ab_block_each_inner(block, is_message && block->rank && block->axes->extent <= FEW_ROWS, note_run,
                               context);
}

static int compare_runs(const void *a, const void *b)
{
    return AB_COMPARE(((const run *)a)->first, ((const run *)b)->first);
}

static void join_runs(holding *held, int64_t gap)
{
    run *runs = held->runs.items;
    AB_SORT(runs, held->runs.count, compare_runs);
    size_t kept = 0;
    for (size_t r = 0; r < held->runs.count; r++)
        if (kept && runs[r].first <= runs[kept - 1].end + gap)
            runs[kept - 1].end = AB_MAX(runs[kept - 1].end, runs[r].end);
        else
            runs[kept++] = runs[r];
    held->runs.count = kept;
}

/* The length of a row once the columns have been narrowed, or 1 if vertices use no rows of the variable. */
static int64_t row_of(const holding *held, const ab_variable *variable)
{
    if (!held->cut_count || !held->alignment)
        return 1;
    const int64_t row = (int64_t)variable->shape[variable->rank - 1];
    return held->narrow_pitch && held->cuts->pitch == row ? held->narrow_pitch : row;
}

/* A run is made of whole slices if that adds little, so that the optimiser sees the fields as boxes in it. */
static void settle_runs(const ab_holdings *self, holding *held, const ab_variable *variable)
{
    const int64_t whole = (int64_t)variable->count,
                  slice = held->slice > 1 ? held->slice : row_of(held, variable),
                  count = held->narrow_pitch ? whole / held->cuts->pitch * held->narrow_pitch : whole;
    join_runs(held, elements_in(LEAST_GAP, variable));
    for (run *at = held->runs.items; at < held->runs.items + held->runs.count; at++) {
        const int64_t shift = shift_of(held, variable, slice);
        const bool has_slices = 2 * shift <= at->end - at->first;
        at->first -= at->first % (has_slices ? shift : shift_of(held, variable, 1));
        at->end = has_slices ? AB_MIN((at->end + slice - 1) / slice * slice, count) : at->end;
        if (is_indivisible(self, variable))
            *at = (run){0, count, 0};
    }
    join_runs(held, 0);
}

static void add_variables(holding *held, const ab_variable *whole, abele_executable *part)
{
    ab_arena *arena = &part->arena;
    for (run *at = held->runs.items; at < held->runs.items + held->runs.count; at++) {
        const size_t count = (size_t)(at->end - at->first);
        const ab_view all = ab_view_of_range(arena, whole->type, (uint32_t)part->variables.count, 0, count);
        const ab_placement placement = {*all.blocks, whole->placement_count ? whole->placements->tile : 0};
        const size_t row = (size_t)row_of(held, whole), rows[] = {count / row, row};
        const bool keeps_shape = count == whole->count && whole->placement_count,
                   keeps_rows = row > 1 && (size_t)at->first % row == 0 && count % row == 0;
        at->variable =
            ab_variable_add(part, (ab_variable){whole->name, whole->kind, whole->type, count,
                                                keeps_shape  ? whole->rank
                                                : keeps_rows ? 2
                                                             : 1,
                                                keeps_shape  ? whole->shape
                                                : keeps_rows ? AB_ARENA_COPY(arena, rows, 2)
                                                             : AB_ARENA_COPY(arena, &count, 1),
                                                1, .placements = AB_ARENA_COPY(arena, &placement, 1)});
    }
}

static void visit_footprints(ab_holdings *self, const ab_draft *draft, const bool *is_used,
                             ab_use_visitor *visit)
{
    const abele_executable *own = draft->executable;
    for (size_t s = 0; s < own->steps.count; s++) {
        const ab_step *step = &own->steps.items[s];
        self->kind = step->kind;
        if (is_used[s])
            ab_step_footprint(own, step, visit, self);
    }
}

static void note_alignments(const ab_holdings *self, const abele_executable *own)
{
    for (const ab_compute_set *set = own->sets.items; set < own->sets.items + own->sets.count; set++)
        for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++) {
            const ab_vertex_type *type = &own->vertex_types.items[vertex->type];
            for (size_t f = 0; f < type->field_count; f++)
                for (size_t b = 0; b < vertex->fields[f].view.block_count; b++) {
                    size_t *most = &self->of[vertex->fields[f].view.blocks[b].variable].alignment;
                    *most = AB_MAX(*most, type->fields[f].alignment);
                }
        }
}

ab_holdings *ab_holdings_find(const ab_owners *owners, const ab_draft *draft, const bool *is_used,
                              abele_executable *part)
{
    ab_holdings *self = AB_NEW(ab_holdings, 1);
    *self = (ab_holdings){owners, .of = AB_NEW(holding, owners->variables.count)};
    note_alignments(self, draft->executable);
    visit_footprints(self, draft, is_used, note_columns);
    for (size_t v = 0; v < owners->variables.count; v++)
        choose_columns(&self->of[v], &owners->variables.items[v]);
    visit_footprints(self, draft, is_used, note_runs);
    for (size_t v = 0; v < owners->variables.count; v++)
        if (self->of[v].is_touched) {
            settle_runs(self, &self->of[v], &owners->variables.items[v]);
            add_variables(&self->of[v], &owners->variables.items[v], part);
        }
    return self;
}

void ab_holdings_destroy(ab_holdings *self)
{
    for (size_t v = 0; v < self->owners->variables.count; v++) {
        free(self->of[v].cuts);
        free(self->of[v].runs.items);
    }
    free(self->of);
    free(self);
}

/* ---- Finding elements ---- */

static bool hand_over(void *context, ab_nest *piece)
{
    const locator *self = context;
    ab_axis axes[AB_MAX_AXES];
    piece->base[AB_POSITION] -= self->in->first;
    const ab_block block = ab_nest_to_block(piece, AB_TAG, self->in->variable, axes);
    return self->visit(self->context, &block);
}

static bool locate_narrowed(void *context, ab_nest *piece)
{
    locator *self = context;
    int64_t lowest, highest;
    ab_nest_range(piece, AB_POSITION, &lowest, &highest);
    const run *runs = self->held->runs.items, *end = runs + self->held->runs.count;
    for (size_t left = self->held->runs.count; left > 0;) /* to the first that ends after `lowest` */
        if (runs[left / 2].end <= lowest) {
            runs += left / 2 + 1;
            left -= left / 2 + 1;
        } else {
            left /= 2;
        }
    for (self->in = runs; self->in < end && self->in->first <= highest; self->in++)
        ab_nest_clip(piece, AB_POSITION, self->in->first, self->in->end, hand_over, NULL, self);
    return true;
}

void ab_holdings_locate(const ab_holdings *self, const ab_block *block, ab_block_visitor *visit,
                        void *context)
{
    if (self->of[block->variable].is_touched)
        narrow(self, &(locator){.visit_narrowed = locate_narrowed, .visit = visit, .context = context},
               block);
}
