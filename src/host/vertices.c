#include "host/vertices.h"

#include "executable/field_layout.h"
#include "executable/footprint.h"
#include "runtime/vertex_object.h"
#include "tensor/nest.h"
#include "tensor/region.h"

#include <string.h>

typedef AB_ARRAY(ab_copy) copy_list;

/* The staging of the vertex in hand. */
typedef struct stager {
    ab_host *host;
    size_t scratch_bytes;
    copy_list gathers, scatters;
    AB_ARRAY(ab_copy_pair) pointers;

    const ab_field *field;
    const ab_bound_field *bound;
    bool is_written;
    uint32_t variable; /* of the block that is being padded */
    int64_t padding;   /* elements, before the ragged row in hand */
} stager;

static size_t row_size(const ab_field *field, size_t row)
{
    return ab_field_row_begin(field, row + 1) - ab_field_row_begin(field, row);
}

/* The block's places are elements of the staged field. */
static void stage_block(stager *self, const ab_block *block)
{
    ab_host *host = self->host;
    const size_t size = abele_type_size(self->field->view.type),
                 variable = host->storage.offsets[block->variable];
    AB_PUSH(&self->gathers, ab_copy_plan(&host->shapes, block, size, self->bound->offset, variable));
    if (self->is_written) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block back = ab_block_turn_round(block, 0, axes);
        AB_PUSH(&self->scatters, ab_copy_plan(&host->shapes, &back, size, variable, self->bound->offset));
    }
}

static bool stage_piece(void *context, ab_nest *piece)
{
    stager *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block places = ab_nest_to_block(piece, AB_POSITION, 0, axes);
    const ab_block block = ab_block_turn_round(&places, self->variable, axes);
    stage_block(self, &block);
    return true;
}

static bool stage_piece_of_row(void *context, ab_nest *piece)
{
    stager *self = context;
    piece->base[AB_POSITION] += self->padding;
    return stage_piece(self, piece);
}

/* Where rows are padded to their alignment, the block's places move up by the padding before them. */
static void stage_padded_block(stager *self, const ab_block *block)
{
    const ab_field *field = self->field;
    const abele_rows_layout *layout = &self->bound->layout;
    const ab_nest places = ab_nest_of_places(block);
    self->variable = block->variable;
    if (!layout->table) {
        ab_nest_translate(&places, 2, (size_t[]){field->row_count, row_size(field, 0)},
                          (int64_t[]){layout->stride, 1}, 0, stage_piece, self);
        return;
    }
    int64_t first, last;
    ab_nest_range(&places, AB_POSITION, &first, &last);
    for (size_t row = ab_field_row_at(field, (size_t)first); first <= last; row++) {
        const int64_t begin = (int64_t)ab_field_row_begin(field, row);
        first = (int64_t)ab_field_row_begin(field, row + 1);
        self->padding = layout->table[row].offset - begin;
        if (begin < first)
            ab_nest_clip(&places, AB_POSITION, begin, first, stage_piece_of_row, NULL, self);
    }
}

static void stage_field(stager *self, const abele_field *described, const ab_field *field,
                        ab_bound_field *bound)
{
    const size_t size = abele_type_size(described->type), grain = ab_divide_up(described->alignment, size);
    size_t length = 0;
    if (field->row_ends) {
        abele_row_entry *table = AB_ARENA_NEW(&self->host->arena, abele_row_entry, field->row_count);
        for (size_t row = 0; row < field->row_count; row++) {
            table[row] =
                (abele_row_entry){(ptrdiff_t)ab_round_up(length, grain), (uint32_t)row_size(field, row)};
            length = (size_t)table[row].offset + table[row].size;
        }
        bound->layout.table = table;
    } else {
        bound->layout.stride = (ptrdiff_t)ab_round_up(row_size(field, 0), grain);
        length = (field->row_count - 1) * (size_t)bound->layout.stride + row_size(field, 0);
    }
    bound->area = AB_IN_SCRATCH;
    bound->offset = self->scratch_bytes;
    self->scratch_bytes += ab_round_up(length * size, AB_CACHE_LINE);
    AB_PUSH(&self->pointers, (ab_copy_pair){(ptrdiff_t)described->offset, (ptrdiff_t)bound->offset});

    /* An Output is gathered too, since what its vertex leaves unwritten must be kept. */
    self->field = field;
    self->bound = bound;
    self->is_written = described->role != ABELE_INPUT;
    for (size_t b = 0; b < field->view.block_count; b++) {
        if (length == field->view.count)
            stage_block(self, &field->view.blocks[b]);
        else
            stage_padded_block(self, &field->view.blocks[b]);
    }
}

static void list_rows(ab_host *host, const ab_field *field, const ab_element *starts, ab_bound_field *bound)
{
    const size_t size = abele_type_size(field->view.type);
    abele_row_entry *table = AB_ARENA_NEW(&host->arena, abele_row_entry, field->row_count);
    for (size_t row = 0; row < field->row_count; row++)
        table[row] = (abele_row_entry){(ptrdiff_t)(host->storage.offsets[starts[row].variable] / size) +
                                           starts[row].offset,
                                       (uint32_t)row_size(field, row)};
    bound->layout.table = table;
    host->choices->listed_fields++;
}

static size_t reserve_object_bytes(ab_host *host, size_t before, size_t bytes, size_t alignment)
{
    const size_t offset = ab_round_up(host->objects.part_bytes + before, alignment);
    host->objects.part_bytes = offset + bytes;
    return offset;
}

static void bind_field(stager *self, const abele_field *described, const ab_field *field,
                       ab_bound_field *bound)
{
    ab_host *host = self->host;
    const size_t size = abele_type_size(described->type);
    bound->layout = ab_vertex_object_sizes(described, field);
    if (described->role == ABELE_STATE) {
        bound->area = AB_IN_OBJECTS;
        if (described->form != ABELE_FORM_SCALAR)
            bound->offset = reserve_object_bytes(host, 0, field->view.count * size, described->alignment);
        return;
    }
    if (field->view.count == 0)
        return;

    const ab_field_layout layout = ab_field_layout_of(field, described->alignment);
    if (layout.spacing == AB_ROWS_SCATTERED || field->binding == AB_BIND_PRIVATE) {
        stage_field(self, described, field, bound);
    } else if (layout.spacing == AB_ROWS_LISTED) {
        list_rows(host, field, layout.starts, bound);
    } else {
        bound->offset = host->storage.offsets[layout.first.variable] + (size_t)layout.first.offset * size;
        bound->layout.stride = layout.stride;
    }
    free(layout.starts);
}

static int compare_copies(const void *a, const void *b)
{
    const ab_copy *x = a, *y = b;
    if (x->shape->piece !=
        y->shape->piece) /* large pieces first, since they bring in the lines for small ones */
        return AB_COMPARE(y->shape->piece, x->shape->piece);
    return x->shape != y->shape ? AB_COMPARE((uintptr_t)x->shape, (uintptr_t)y->shape)
                                : AB_COMPARE(x->pair.to, y->pair.to);
}

static const ab_copy_group *group_copies(ab_arena *arena, copy_list *copies, size_t *count, double *cost_ns)
{
    AB_SORT(copies->items, copies->count, compare_copies);
    *count = 0;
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
    return groups;
}

static const ab_staging *finish_staging(stager *self, double *cost_ns)
{
    ab_host *host = self->host;
    ab_staging *staging = AB_ARENA_NEW(&host->arena, ab_staging, 1);
    staging->gathers = group_copies(&host->arena, &self->gathers, &staging->gather_count, cost_ns);
    staging->scatters = group_copies(&host->arena, &self->scatters, &staging->scatter_count, cost_ns);
    staging->pointer_count = self->pointers.count;
    staging->pointers = AB_ARENA_COPY(&host->arena, self->pointers.items, self->pointers.count);
    host->scratch.part_bytes = AB_MAX(host->scratch.part_bytes, self->scratch_bytes);
    host->choices->staged_vertices++;
    self->scratch_bytes = self->gathers.count = self->scatters.count = self->pointers.count = 0;
    return staging;
}

static bool fields_are_disjoint(const ab_vertex_type *type, const ab_vertex *vertex)
{
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &vertex->fields[f];
        for (size_t other = 0; field->binding == AB_BIND_SHARED && other < f; other++)
            if (vertex->fields[other].binding == AB_BIND_SHARED &&
                ab_views_overlap(&field->view, &vertex->fields[other].view, NULL))
                return false;
    }
    return true;
}

static ab_callee *callee_for(ab_host *host, const ab_vertex_type *type, const ab_bound_vertex *bound)
{
    /* The key is the shapes, and one more in which the type and the disjointness are put. */
    ab_field_shape *key = AB_NEW(ab_field_shape, type->field_count + 1);
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_rows_layout *layout = &bound->fields[f].layout;
        const bool has_stride = type->fields[f].form == ABELE_FORM_ROWS && !layout->table;
        key[f] = (ab_field_shape){layout->size, layout->row_size, has_stride ? layout->stride : 0,
                                  layout->table != NULL, false};
    }
    const bool is_disjoint = fields_are_disjoint(type, bound->vertex);
    key[type->field_count] = (ab_field_shape){.size = bound->vertex->type, .row_size = is_disjoint};

    size_t *number = ab_table_slot(&host->callee_numbers, key, (type->field_count + 1) * sizeof *key);
    if (*number == AB_ABSENT) {
        *number = host->callees.count;
        const ab_callee callee = {
            .type = bound->vertex->type,
            .shapes = {type->index, AB_ARENA_COPY(&host->arena, key, type->field_count), is_disjoint}};
        AB_PUSH(&host->callees, AB_ARENA_COPY(&host->arena, &callee, 1));
    }
    free(key);
    return host->callees.items[*number];
}

static void bind_vertex(stager *self, ab_bound_vertex *bound, double runs)
{
    ab_host *host = self->host;
    const ab_vertex_type *type = &host->executable->vertex_types.items[bound->vertex->type];
    bound->object = reserve_object_bytes(host, sizeof(ab_vertex_header), type->size,
                                         AB_MAX(type->alignment, _Alignof(ab_vertex_header)));
    ab_bound_field *fields = AB_ARENA_NEW(&host->arena, ab_bound_field, type->field_count);
    for (size_t f = 0; f < type->field_count; f++) {
        bind_field(self, &type->fields[f], &bound->vertex->fields[f], &fields[f]);
        bound->bytes += bound->vertex->fields[f].view.count * abele_type_size(type->fields[f].type);
    }
    bound->fields = fields;

    /* Nothing says what a vertex costs on a CPU. A light one gets through some 16 bytes per nanosecond. */
    bound->cost_ns = 3 + (double)bound->bytes / 16;
    bound->callee = callee_for(host, type, bound);
    bound->callee->work_ns += runs * bound->cost_ns;
    if (self->pointers.count)
        bound->staging = finish_staging(self, &bound->cost_ns);
}

static int compare_tiles(const void *a, const void *b)
{
    const ab_vertex *x = ((const ab_bound_vertex *)a)->vertex, *y = ((const ab_bound_vertex *)b)->vertex;
    return x->tile != y->tile ? AB_COMPARE(x->tile, y->tile) : AB_COMPARE(x, y);
}

static bool may_meet_itself(const ab_host *host, const ab_bound_vertex *bound)
{
    const ab_vertex_type *type = &host->executable->vertex_types.items[bound->vertex->type];
    bool changes_object = bound->staging != NULL;
    for (size_t f = 0; f < type->field_count; f++) {
        if (bound->vertex->fields[f].view.block_count &&
            ab_use_may_write(ab_field_use(type, bound->vertex, f)))
            return false;
        changes_object |= type->fields[f].role == ABELE_STATE;
    }
    return changes_object;
}

static void bind_set(stager *self, const ab_compute_set *set, ab_bound_set *bound)
{
    ab_host *host = self->host;
    bound->vertices = AB_ARENA_NEW(&host->arena, ab_bound_vertex, set->vertex_count);
    for (size_t v = 0; v < set->vertex_count; v++) {
        const unsigned traits = host->executable->vertex_types.items[set->vertices[v].type].traits;
        bound->vertices[v].vertex = &set->vertices[v];
        bound->is_serial |= ab_vertex_code_is_serial(host->code, set->vertices[v].type);
        bound->has_globals |= (traits & AB_TRAIT_GLOBALS) != 0;
        bound->has_hidden_state |= bound->is_serial || traits & (AB_TRAIT_GLOBALS | AB_TRAIT_RANDOM);
    }
    if (!bound->is_serial)
        AB_SORT(bound->vertices, set->vertex_count, compare_tiles);
    for (size_t v = 0; v < set->vertex_count; v++) {
        bind_vertex(self, &bound->vertices[v], bound->runs);
        bound->cost_ns += bound->vertices[v].cost_ns;
        bound->may_meet_itself |= may_meet_itself(host, &bound->vertices[v]);
    }
}

void ab_bind_vertices(ab_host *host)
{
    stager self = {.host = host};
    for (size_t s = 0; s < host->executable->sets.count; s++)
        if (host->sets[s].runs > 0)
            bind_set(&self, &host->executable->sets.items[s], &host->sets[s]);
    free(self.gathers.items);
    free(self.scatters.items);
    free(self.pointers.items);
}

/* ---- Objects ---- */

static void write_object(const ab_host *host, const ab_bound_vertex *bound, size_t replica,
                         uint32_t *random_state)
{
    const ab_vertex_type *type = &host->executable->vertex_types.items[bound->vertex->type];
    char *const areas[] = {[AB_IN_STORAGE] = ab_storage_replica(&host->storage, replica),
                           [AB_IN_SCRATCH] = host->scratch.pages,
                           [AB_IN_OBJECTS] = ab_area_part(&host->objects, replica)};
    char *object = areas[AB_IN_OBJECTS] + bound->object;
    if (random_state)
        random_state += bound->vertex->tile * ab_random_state_per_tile(host->executable);
    ab_vertex_object_write_header(object, host->executable, bound->vertex, random_state, &host->backend);
    for (size_t f = 0; f < type->field_count; f++) {
        abele_rows_layout layout = bound->fields[f].layout;
        layout.data = areas[bound->fields[f].area] + bound->fields[f].offset;
        ab_vertex_object_write_field(object, &type->fields[f], &bound->vertex->fields[f], layout);
    }
}

void ab_reset_vertices(const ab_host *host)
{
    const abele_executable *executable = host->executable;
    const size_t random_variable = executable->random_state;
    memset(host->objects.pages, 0, host->objects.part_bytes * host->objects.parts);
    for (size_t replica = 0; replica < executable->replica_count; replica++) {
        void *random_state = random_variable != AB_ABSENT ? ab_storage_replica(&host->storage, replica) +
                                                                host->storage.offsets[random_variable]
                                                          : NULL;
        for (size_t s = 0; s < executable->sets.count; s++)
            for (size_t v = 0; host->sets[s].vertices && v < executable->sets.items[s].vertex_count; v++)
                write_object(host, &host->sets[s].vertices[v], replica, random_state);
    }
}
