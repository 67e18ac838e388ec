/* Compute sets: checking that each vertex is complete, and lowering its fields. */
#include "compile/sets.h"

#include "base/error.h"
#include "codelet/module.h"
#include "codelet/types/layout.h"
#include "compile/aliasing.h"
#include "tensor/type.h"

/* Of a number in the state that the graph does not set. */
static bool lower_default(ab_compiler *compiler, const abele_vertex *vertex, const ab_vertex_type *linked,
                          size_t index, ab_field *field)
{
    const abele_field *described = &linked->fields[index];
    const bool *needs_value = linked->module ? ((const ab_codelet_type *)linked)->needs_value : NULL;
    if (needs_value && needs_value[index])
        return ab_fail(ABELE_ERROR_CONNECTION,
                       "field '%s' of %s has no known value: constructors are not run, and its initialiser "
                       "is not constant, "
                       "or the default constructor is not defined or does not compile; set it in the graph",
                       described->name, ab_vertex_phrase(vertex).text);
    if (linked->initial)
        field->state = ab_arena_copy(compiler->arena, linked->initial + described->offset, 1,
                                     abele_type_size(described->type));
    return true;
}

static bool lower_field(ab_compiler *compiler, const abele_vertex *vertex, const ab_vertex_type *linked,
                        size_t index, ab_field *field)
{
    const abele_field *described = &vertex->type->fields[index];
    const ab_connection *connection = &vertex->connections[index];
    field->row_count = 1;
    if (described->role == ABELE_STATE) {
        field->view = (ab_view){.type = described->type,
                                .count = described->form == ABELE_FORM_SCALAR ? 1 : connection->size};
        if (connection->size)
            field->state = ab_arena_copy(compiler->arena, connection->items, connection->size,
                                         abele_type_size(described->type));
        else if (described->form == ABELE_FORM_SCALAR)
            return lower_default(compiler, vertex, linked, index, field);
        return true;
    }

    size_t count;
    const abele_tensor *const *tensors = ab_vertex_tensors(vertex, index, &count);
    if (count == 0 && !connection->is_sized)
        return ab_fail(ABELE_ERROR_CONNECTION, "field '%s' of %s is not connected; connect a tensor to it",
                       described->name, ab_vertex_phrase(vertex).text);
    bool is_ragged = false;
    for (size_t t = 0; t < count; t++) {
        if (!tensors[t])
            return ab_fail(ABELE_ERROR_CONNECTION,
                           "entry %zu of the %zu of field '%s' of %s is not connected", t, count,
                           described->name, ab_vertex_phrase(vertex).text);
        is_ragged |= tensors[t]->count != tensors[0]->count;
    }

    field->view = ab_tensors_lower(described->type, count, tensors, compiler->arena);
    if (described->form == ABELE_FORM_ROWS)
        field->row_count = connection->tensor ? connection->tensor->shape[0] : count;
    if (is_ragged) {
        size_t *ends = AB_ARENA_NEW(compiler->arena, size_t, count);
        for (size_t t = 0; t < count; t++)
            ends[t] = (t ? ends[t - 1] : 0) + tensors[t]->count;
        field->row_ends = ends;
    }
    return true;
}

static bool estimate(const ab_contents *graph, const abele_vertex *source, ab_vertex *vertex)
{
    vertex->has_estimate = source->has_estimate;
    vertex->estimate = source->estimate;
    for (size_t e = graph->estimators.count; e-- > 0 && !vertex->has_estimate;) {
        const abele_estimator *estimator = &graph->estimators.items[e].estimator;
        vertex->has_estimate = graph->estimators.items[e].type == source->type;
        if (vertex->has_estimate && !estimator->estimate(estimator->context, source, &vertex->estimate))
            return ab_fail(ABELE_ERROR_CALLBACK, "the estimator failed for %s",
                           ab_vertex_phrase(source).text);
    }
    vertex->is_estimate_advisory = vertex->has_estimate && graph->estimates_are_advisory;
    return true;
}

static bool lower_vertex(ab_compiler *compiler, const abele_vertex *source, ab_vertex *vertex)
{
    if (source->tile == AB_NO_TILE && ab_executable_tiles(compiler->executable) > 1)
        return ab_fail(
            ABELE_ERROR_MAPPING,
            "%s is not mapped to a tile; set its tile mapping (abele_graph_map_vertex, or setTileMapping)",
            ab_vertex_phrase(source).text);

    size_t *type = ab_table_slot(&compiler->types, &source->type, sizeof source->type);
    if (*type == AB_ABSENT) {
        *type = compiler->used_types.count;
        AB_PUSH(&compiler->used_types, source->type);
        if (!ab_catalog_link(compiler->graph->catalog, 1, &compiler->used_types.items[*type]))
            return false;
    }
    ab_field *fields = AB_ARENA_NEW(compiler->arena, ab_field, source->type->field_count);
    *vertex = (ab_vertex){
        .type = (uint32_t)*type, .tile = source->tile == AB_NO_TILE ? 0 : source->tile, .fields = fields};
    for (size_t f = 0; f < source->type->field_count; f++)
        if (!lower_field(compiler, source, compiler->used_types.items[*type], f, &fields[f]))
            return false;
    return estimate(compiler->graph, source, vertex);
}

static size_t compile_set(ab_compiler *compiler, const char *name, const abele_compute_set *set)
{
    ab_vertex *vertices = AB_ARENA_NEW(compiler->arena, ab_vertex, set->vertices.count);
    for (size_t v = 0; v < set->vertices.count; v++)
        if (!lower_vertex(compiler, set->vertices.items[v], &vertices[v]))
            return AB_ABSENT;

    ab_moves snapshots[AB_LAST_TYPE + 1] = {0};
    const bool is_settled = ab_settle_aliasing(compiler, set, vertices, snapshots);
    const char *set_name = ab_arena_strdup(compiler->arena, set->name);
    size_t steps[AB_LAST_TYPE + 2], count = 0;
    for (abele_type type = ABELE_BOOL; type <= AB_LAST_TYPE; type++) {
        if (snapshots[type].count)
            steps[count++] = ab_step_add_copy(compiler->executable, set_name, type, snapshots[type].count,
                                              snapshots[type].items);
        free(snapshots[type].items);
    }
    if (!is_settled)
        return AB_ABSENT;

    abele_executable *executable = compiler->executable;
    steps[count++] = ab_step_add(
        compiler->executable,
        (ab_step){.kind = AB_STEP_EXECUTE, .name = name, .index = (uint32_t)executable->sets.count});
    AB_PUSH(&executable->sets, (ab_compute_set){set_name, set->vertices.count, vertices});
    return count == 1 ? steps[0] : ab_step_add_sequence(compiler->executable, name, count, steps);
}

size_t ab_compile_execute(ab_compiler *compiler, const char *name, size_t set)
{
    if (compiler->set_steps[set] == AB_ABSENT)
        compiler->set_steps[set] = compile_set(compiler, name, compiler->graph->sets.items[set]);
    return compiler->set_steps[set];
}

void ab_compile_vertex_types(ab_compiler *compiler)
{
    for (size_t t = 0; t < compiler->used_types.count; t++) {
        ab_vertex_type type = *compiler->used_types.items[t];
        type.compute = NULL;
        ab_module_retain(type.module);
        AB_PUSH(&compiler->executable->vertex_types, type);
    }
}
