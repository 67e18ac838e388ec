/* See mode_zones.h. */
#include "compile/mode_zones.h"

#include "base/error.h"

#include <abele/ops.h>
#include <string.h>

/* ---- The steps ---- */

bool ab_is_mode_step(const abele_program *program)
{
    return program->kind == AB_STEP_KERNEL &&
           strcmp(((const ab_kernel_details *)program->details)->kernel->name, AB_MODE_KERNEL) == 0;
}

ab_mode_change ab_mode_change_of(const abele_program *step)
{
    ab_mode_change change;
    memcpy(&change, ((const ab_kernel_details *)step->details)->bytes, sizeof change);
    return change;
}

/* None stands for all. */
typedef struct tile_list {
    size_t count;
    const uint32_t *tiles;
} tile_list;

static tile_list tiles_of(const abele_program *step)
{
    const ab_kernel_details *details = step->details;
    return (tile_list){(details->parameter_bytes - sizeof(ab_mode_change)) / sizeof(uint32_t),
                       (const void *)(details->bytes + sizeof(ab_mode_change))};
}

static bool saves(const abele_program *step)
{
    return step->tensor_count && ab_program_writes(step, 0);
}

abele_program *abele_program_confine_float_mode(abele_program *step, abele_graph *graph)
{
    if (!ab_given(step) || !ab_given(graph) ||
        !ab_graph_owns_programs("confine the floating-point mode", graph, 1, &step))
        return ab_program_discard(step);
    if (!ab_is_mode_step(step)) {
        ab_program_discard(step);
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "only a step that changes, saves or restores the floating-point mode can be confined");
    }
    const size_t count = graph->root_tiles ? graph->target.values[ABELE_TARGET_TILES] : 0,
                 bytes = sizeof(ab_mode_change) + count * sizeof(uint32_t);
    ab_mode_change *change = ab_alloc(1, bytes);
    *change = ab_mode_change_of(step);
    for (size_t t = 0; t < count; t++)
        ((uint32_t *)(change + 1))[t] = graph->root_tiles[t];
    const abele_operand operand = {step->tensor_count ? step->tensors[0] : NULL,
                                   saves(step) ? ABELE_OPERAND_WRITE : ABELE_OPERAND_READ};
    abele_program *confined =
        abele_program_kernel(AB_MODE_KERNEL, step->tensor_count, &operand, change, bytes);
    free(change);
    ab_program_discard(step);
    return confined ? ab_program_join_graph(confined, graph->root) : NULL;
}

/* ---- The zones ---- */

static size_t tile_count(const ab_mode_zones *self)
{
    return self->graph->target.values[ABELE_TARGET_TILES];
}

/* Cuts each zone into the tiles that are listed and the rest. */
static void split(ab_mode_zones *self, tile_list listed)
{
    bool *is_listed = AB_NEW(bool, tile_count(self));
    uint32_t *numbers = AB_NEW(uint32_t, 2 * self->count); /* of the parts, plus 1 */
    for (size_t t = 0; t < listed.count; t++)
        if (listed.tiles[t] < tile_count(self))
            is_listed[listed.tiles[t]] = true;
    self->count = 0;
    for (size_t tile = 0; tile < tile_count(self); tile++) {
        uint32_t *number = &numbers[2 * (size_t)self->of_tile[tile] + is_listed[tile]];
        *number = *number ? *number : (uint32_t)++self->count;
        self->of_tile[tile] = *number - 1;
    }
    free(is_listed);
    free(numbers);
}

static bool note_step(void *context, const abele_program *program, bool is_first_visit)
{
    ab_mode_zones *self = context;
    if (!is_first_visit || !ab_is_mode_step(program))
        return true;
    if (tiles_of(program).count)
        split(self, tiles_of(program));
    if (saves(program)) {
        *ab_table_slot(&self->saved, program->tensors, sizeof *program->tensors) = self->records.count;
        AB_PUSH(&self->records, NULL);
    }
    return true;
}

static bool mark_block(void *is_altered, const ab_block *block)
{
    ((bool *)is_altered)[block->variable] = true;
    return true;
}

static void mark_altered(const ab_mode_zones *self, const abele_tensor *tensor)
{
    if (tensor && tensor->join)
        ab_tensor_each_block(tensor, mark_block, self->is_altered);
    else if (tensor)
        self->is_altered[tensor->variable] = true;
}

static bool note_writes(void *context, const abele_program *program, bool is_first_visit)
{
    for (size_t t = 0; is_first_visit && !ab_is_mode_step(program) && t < program->tensor_count; t++)
        if (program->kind == AB_STEP_COPY ? t == 1 : ab_program_writes(program, t))
            mark_altered(context, program->tensors[t]);
    return true;
}

static void note_vertex(const ab_mode_zones *self, const abele_vertex *vertex)
{
    for (size_t f = 0; f < vertex->type->field_count; f++) {
        const ab_connection *connection = &vertex->connections[f];
        if (vertex->type->fields[f].role == ABELE_STATE || !ab_type_may_write(vertex->type, f))
            continue;
        mark_altered(self, connection->tensor);
        for (size_t row = 0; connection->items && row < connection->size; row++)
            mark_altered(self, ((const abele_tensor *const *)connection->items)[row]);
    }
}

static void find_altered(ab_mode_zones *self, size_t count, abele_program *const *programs)
{
    const ab_contents *contents = self->graph->contents;
    self->is_altered = AB_NEW(bool, contents->variables.count);
    ab_programs_walk(count, programs, note_writes, self);
    for (size_t h = 0; h < contents->host_writes.count; h++)
        mark_altered(self, contents->host_writes.items[h].tensor);
    for (size_t s = 0; s < contents->sets.count; s++) {
        const abele_compute_set *set = contents->sets.items[s];
        ab_programs_walk(set->steps.count, set->steps.items, note_writes, self);
        for (size_t v = 0; v < set->vertices.count; v++)
            note_vertex(self, set->vertices.items[v]);
    }
}

/* One number for each zone, on its first tile. */
static const abele_tensor *add_modes(const ab_mode_zones *self, const char *name, unsigned initial)
{
    const abele_tensor *modes = abele_graph_add_variable(self->graph, name, ABELE_UINT32, 1, &self->count);
    bool ok = abele_graph_set_initial(self->graph, modes, ABELE_SCALAR(initial));
    for (size_t tile = 0, zone = 0; ok && zone < self->count; tile++)
        if (self->of_tile[tile] == zone)
            ok = abele_graph_map(self->graph, abele_tensor_index(modes, zone++), tile);
    return ok ? modes : NULL;
}

bool ab_mode_zones_find(ab_mode_zones *zones, abele_graph *graph, unsigned initial, size_t count,
                        abele_program *const *programs)
{
    *zones = (ab_mode_zones){graph, .count = 1};
    zones->of_tile = AB_NEW(uint32_t, tile_count(zones));
    ab_programs_walk(count, programs, note_step, zones);
    if (zones->records.count)
        find_altered(zones, count, programs);
    zones->modes = add_modes(zones, "floating-point mode", initial);
    return zones->modes != NULL;
}

void ab_mode_zones_free(ab_mode_zones *zones)
{
    free(zones->of_tile);
    free(zones->records.items);
    free(zones->is_altered);
    ab_table_free(&zones->saved);
}

bool ab_mode_step_reaches(const ab_mode_zones *zones, const abele_program *step, size_t zone)
{
    const tile_list listed = tiles_of(step);
    for (size_t t = 0; t < listed.count; t++)
        if (listed.tiles[t] < tile_count(zones) && zones->of_tile[listed.tiles[t]] == zone)
            return true;
    return listed.count == 0;
}

size_t ab_mode_zone_of_step(const ab_mode_zones *zones, const abele_program *step)
{
    for (size_t o = 0; zones->count > 1 && o < step->tensor_count; o++) {
        if (!ab_program_writes(step, o) || abele_tensor_count(step->tensors[o]) == 0)
            continue;
        abele_span *spans = NULL;
        const abele_tensor *first = abele_tensor_index(abele_tensor_flatten(step->tensors[o]), 0);
        const size_t tile =
            abele_graph_mapping(zones->graph, first, &spans, &(bool){0}) > 0 ? spans->group : 0;
        abele_free(spans);
        return zones->of_tile[tile];
    }
    return 0;
}

/* ---- Lowering ---- */

static size_t record_number(const ab_mode_zones *self, const abele_program *step)
{
    return step->tensor_count ? ab_table_get(&self->saved, step->tensors, sizeof *step->tensors) : AB_ABSENT;
}

bool ab_mode_step_restores_saved(const ab_mode_zones *zones, const abele_program *step)
{
    return record_number(zones, step) != AB_ABSENT && !step->tensors[0]->join &&
           !zones->is_altered[step->tensors[0]->variable];
}

/* The step's tensor holds the mode of one zone, so those of the others are kept beside it. */
static const abele_tensor *record_for(ab_mode_zones *self, const abele_program *step)
{
    const size_t number = record_number(self, step);
    if (self->count == 1 || number == AB_ABSENT)
        return NULL;
    if (!self->records.items[number])
        self->records.items[number] = add_modes(self, "saved floating-point mode", 0);
    return self->records.items[number];
}

abele_program *ab_mode_step_lower(ab_mode_zones *zones, const abele_program *step, unsigned asked)
{
    const tile_list listed = tiles_of(step);
    const size_t first =
        listed.count && *listed.tiles < tile_count(zones) ? zones->of_tile[*listed.tiles] : 0;
    const abele_tensor *record = record_for(zones, step),
                       *held = step->tensor_count ? abele_tensor_reshape(step->tensors[0], 0, NULL) : NULL;
    if (saves(step)) {
        abele_program *copy = abele_program_copy(abele_tensor_index(zones->modes, first), held);
        return record ? abele_program_sequence(ABELE_PROGRAMS(copy, abele_program_copy(zones->modes, record)))
                      : copy;
    }
    const ab_mode_change change = ab_mode_change_of(step);
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t zone = 0; asked && zone < zones->count; zone++) {
        if (!ab_mode_step_reaches(zones, step, zone))
            continue;
        const abele_tensor *mode = abele_tensor_index(zones->modes, zone);
        const abele_expr *from =
            record ? ABELE_APPLY(SELECT, ABELE_TENSOR(abele_tensor_index(record, zone)), ABELE_TENSOR(held),
                                 ABELE_APPLY(EQUAL, ABELE_TENSOR(held),
                                             ABELE_TENSOR(abele_tensor_index(record, first))))
                   : ABELE_TENSOR(held ? held : mode);
        const abele_expr *kept = ABELE_APPLY(BIT_AND, from, ABELE_NUMBER(asked & ~change.to_clear));
        steps = abele_program_append(
            steps, abele_op_assign(mode, ABELE_APPLY(BIT_OR, kept, ABELE_NUMBER(change.to_set))));
    }
    return steps;
}
