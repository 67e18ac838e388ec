#include "host/patterns.h"

#include "executable/field_layout.h"
#include "tensor/nest.h"

#include <assert.h>

typedef AB_ARRAY(ab_copy) copy_list;

typedef struct maker {
    ab_host *host;
    const ab_field *field;
    ab_field_needs needs;
    size_t size;      /* of an element */
    ptrdiff_t origin; /* in the storage */

    /* In the elements of all lanes. */
    ptrdiff_t stride;
    abele_row_entry *table;

    copy_list gathers, scatters;
    uint32_t variable; /* of the block that is being padded */
    int64_t padding;   /* elements, before the ragged row in hand */
} maker;

static size_t row_size(const ab_field *field, size_t row)
{
    return ab_field_row_begin(field, row + 1) - ab_field_row_begin(field, row);
}

/* ---- Fields that are staged ---- */

/* The block's places are elements of the staged field. */
static void stage_block(maker *self, const ab_block *block)
{
    ab_host *host = self->host;
    ab_copy gather = ab_storage_plan_gather(&host->storage, &host->shapes, block, 0);
    gather.pair.from -= self->origin;
    AB_PUSH(&self->gathers, gather);
    if (self->needs.is_written) {
        ab_copy scatter = ab_storage_plan_scatter(&host->storage, &host->shapes, block, 0);
        scatter.pair.to -= self->origin;
        AB_PUSH(&self->scatters, scatter);
    }
}

static bool stage_piece(void *context, ab_nest *piece)
{
    maker *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block places = ab_nest_to_block(piece, AB_POSITION, 0, axes);
    const ab_block block = ab_block_turn_round(&places, self->variable, axes);
    stage_block(self, &block);
    return true;
}

static bool stage_piece_of_row(void *context, ab_nest *piece)
{
    maker *self = context;
    piece->base[AB_POSITION] += self->padding;
    return stage_piece(self, piece);
}

/* Where rows are padded to their alignment, the block's places move up by the padding before them. */
static void stage_padded_block(maker *self, const ab_block *block)
{
    const ab_field *field = self->field;
    const ab_nest places = ab_nest_of_places(block);
    self->variable = block->variable;
    if (!self->table) {
        ab_nest_translate(&places, 2, (size_t[]){field->row_count, row_size(field, 0)},
                          (int64_t[]){self->stride, 1}, 0, stage_piece, self);
        return;
    }
    int64_t first, last;
    ab_nest_range(&places, AB_POSITION, &first, &last);
    for (size_t row = ab_field_row_at(field, (size_t)first); first <= last; row++) {
        const int64_t begin = (int64_t)ab_field_row_begin(field, row);
        first = (int64_t)ab_field_row_begin(field, row + 1);
        self->padding = self->table[row].offset - begin;
        if (begin < first)
            ab_nest_clip(&places, AB_POSITION, begin, first, stage_piece_of_row, NULL, self);
    }
}

static int compare_copies(const void *a, const void *b)
{
    const ab_copy *x = a, *y = b;
    /* Large pieces go first, since they bring in the lines for small ones. */
    if (x->shape->piece != y->shape->piece)
        return AB_COMPARE(y->shape->piece, x->shape->piece);
    return x->shape != y->shape ? AB_COMPARE((uintptr_t)x->shape, (uintptr_t)y->shape)
                                : AB_COMPARE(x->pair.to, y->pair.to);
}

/* Frees the list. */
static const ab_copy_group *group_copies(ab_arena *arena, copy_list *copies, size_t *count, double *cost_ns)
{
    AB_SORT(copies->items, copies->count, compare_copies);
    for (size_t c = 0; c < copies->count; c++)
        *count += c == 0 || copies->items[c].shape != copies->items[c - 1].shape;
    ab_copy_group *groups = AB_ARENA_NEW(arena, ab_copy_group, *count);
    ab_copy_pair *pairs = AB_ARENA_NEW(arena, ab_copy_pair, copies->count);
    for (size_t c = 0, g = 0; c < copies->count; c++) {
        g += c && copies->items[c].shape != copies->items[c - 1].shape;
        if (groups[g].count++ == 0) {
            groups[g].shape = copies->items[c].shape;
            groups[g].pairs = pairs + c;
        }
        pairs[c] = copies->items[c].pair;
        *cost_ns += ab_copy_cost(copies->items[c].shape);
    }
    free(copies->items);
    return groups;
}

/* An Output is gathered too, since what its vertex leaves unwritten must be kept. */
static void stage(maker *self, ab_pattern *pattern)
{
    const ab_field *field = self->field;
    ab_arena *arena = &self->host->arena;
    const size_t grain = ab_divide_up(self->needs.alignment, self->size);
    size_t length = 0;
    assert(field->row_count > 0);
    if (field->row_ends || self->needs.must_list) {
        self->table = AB_ARENA_NEW(arena, abele_row_entry, field->row_count);
        for (size_t row = 0; row < field->row_count; row++) {
            self->table[row] =
                (abele_row_entry){(ptrdiff_t)ab_round_up(length, grain), (uint32_t)row_size(field, row)};
            length = (size_t)self->table[row].offset + self->table[row].size;
        }
    } else {
        self->stride = (ptrdiff_t)ab_round_up(row_size(field, 0), grain);
        length = (field->row_count - 1) * (size_t)self->stride + row_size(field, 0);
    }

    for (size_t b = 0; b < field->view.block_count; b++)
        (length == field->view.count ? stage_block : stage_padded_block)(self, &field->view.blocks[b]);
    pattern->is_staged = true;
    pattern->scratch_bytes = ab_round_up(length * self->size, AB_CACHE_LINE);
    pattern->gathers = group_copies(arena, &self->gathers, &pattern->gather_count, &pattern->cost_ns);
    pattern->scatters = group_copies(arena, &self->scatters, &pattern->scatter_count, &pattern->cost_ns);
}

/* ---- Fields that are used where they lie ---- */

static void list_rows(maker *self, const ab_field_layout *layout)
{
    const ab_field *field = self->field;
    self->table = AB_ARENA_NEW(&self->host->arena, abele_row_entry, field->row_count);
    for (size_t row = 0; row < field->row_count; row++) {
        abele_row_entry *entry = &self->table[row];
        entry->size = (uint32_t)row_size(field, row);
        if (!layout->starts)
            entry->offset = (ptrdiff_t)row * layout->stride;
        else if (entry->size)
            entry->offset =
                ((ptrdiff_t)ab_storage_offset(&self->host->storage, layout->starts[row]) - self->origin) /
                (ptrdiff_t)self->size;
    }
}

static const ab_pattern *make_pattern(ab_host *host, const ab_field *field, ab_field_needs needs)
{
    maker self = {.host = host,
                  .field = field,
                  .needs = needs,
                  .size = abele_type_size(field->view.type),
                  .origin = (ptrdiff_t)ab_field_origin(host, field)};
    ab_pattern *pattern = AB_ARENA_NEW(&host->arena, ab_pattern, 1);
    const ab_field_layout layout = needs.must_stage ? (ab_field_layout){.spacing = AB_ROWS_SCATTERED}
                                                    : ab_field_layout_of(field, needs.alignment);
    if (layout.spacing == AB_ROWS_SCATTERED)
        stage(&self, pattern);
    else if (layout.spacing == AB_ROWS_LISTED || needs.must_list)
        list_rows(&self, &layout);
    else
        self.stride = layout.stride;
    free(layout.starts);

    for (size_t row = 0; self.table && row < field->row_count; row++) {
        self.table[row].offset /= (ptrdiff_t)needs.lanes;
        self.table[row].size /= needs.lanes;
    }
    pattern->stride = self.stride / (ptrdiff_t)needs.lanes;
    pattern->table = self.table;
    host->choices->patterns++;
    return pattern;
}

/* ---- Finding a pattern again ---- */

/* All that a pattern depends on. */
static void write_key(ab_binding_tables *known, const ab_host *host, const ab_field *field,
                      ab_field_needs needs)
{
    const ab_view *view = &field->view;
    const size_t origin = ab_field_origin(host, field);
    const size_t header[] = {abele_type_size(view->type),
                             view->count,
                             view->block_count,
                             field->row_count,
                             needs.alignment,
                             origin % needs.alignment,
                             (size_t)needs.lanes << 3 | (size_t)needs.must_stage << 2 |
                                 (size_t)needs.must_list << 1 | needs.is_written};
    known->key.count = 0;
    for (size_t h = 0; h < AB_COUNT_OF(header); h++)
        AB_PUSH(&known->key, (int64_t)header[h]);
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++) {
        const size_t first = ab_storage_offset(&host->storage, (ab_element){block->variable, block->offset});
        AB_PUSH(&known->key, (int64_t)block->variable - view->blocks->variable);
        AB_PUSH(&known->key, (int64_t)first - (int64_t)origin);
        AB_PUSH(&known->key, block->place);
        AB_PUSH(&known->key, block->rank);
        for (const ab_axis *axis = block->axes; block->rank && axis < block->axes + block->rank; axis++) {
            AB_PUSH(&known->key, axis->extent);
            AB_PUSH(&known->key, axis->stride);
            AB_PUSH(&known->key, axis->place_stride);
        }
    }
    for (size_t row = 0; field->row_ends && row < field->row_count; row++)
        AB_PUSH(&known->key, (int64_t)field->row_ends[row]);
}

static bool is_one_run(const ab_host *host, const ab_field *field, ab_field_needs needs)
{
    return field->row_count == 1 && !field->row_ends && field->view.block_count == 1 &&
           ab_block_is_contiguous(field->view.blocks) && !needs.must_stage && !needs.must_list &&
           ab_field_origin(host, field) % needs.alignment == 0;
}

const ab_pattern *ab_pattern_of(ab_host *host, const ab_field *field, ab_field_needs needs)
{
    enum { MOST_REGULAR_BLOCKS = 256 }; /* a field with more is unlike any other, and its key is large */
    static const ab_pattern one_run = {0};
    if (is_one_run(host, field, needs))
        return &one_run;
    if (field->view.block_count > MOST_REGULAR_BLOCKS)
        return make_pattern(host, field, needs);

    ab_binding_tables *known = &host->binding;
    write_key(known, host, field, needs);
    size_t *number =
        ab_table_slot(&known->pattern_numbers, known->key.items, known->key.count * sizeof *known->key.items);
    if (*number == AB_ABSENT) {
        *number = known->patterns.count;
        AB_PUSH(&known->patterns, make_pattern(host, field, needs));
    }
    return known->patterns.items[*number];
}
