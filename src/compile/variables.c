/* Variables: where their elements are and what they hold at load. */
#include "compile/variables.h"

#include "base/error.h"

#include <string.h>

static bool needs_no_mapping(const ab_compiler *compiler)
{
    return strcmp(compiler->graph->target.architecture, "cpu") == 0 &&
           ab_executable_tiles(compiler->executable) == 1;
}

bool ab_compile_find_tiles(ab_compiler *compiler, const ab_view *view, ab_placement_visitor *visit,
                           void *context)
{
    if (!needs_no_mapping(compiler))
        return ab_graph_find_tiles(compiler->graph, view, visit, context);
    for (size_t b = 0; b < view->block_count; b++)
        if (!visit(context, &view->blocks[b], 0))
            return false;
    return true;
}

static bool compile_variable(ab_compiler *compiler, uint32_t number, ab_placement_sink *list)
{
    ab_graph_variable *source = &compiler->graph->variables.items[number];
    const abele_tensor *whole = source->whole;
    const ab_block block = {number, whole->count > 1, 0, 0, &(ab_axis){(int64_t)whole->count, 1, 1}};
    list->placements.count = list->covered = 0;
    if (!ab_compile_find_tiles(compiler, &(ab_view){whole->type, whole->count, whole->count > 0, &block},
                               ab_placement_collect, list)) {
        ab_error_prefix("variable %s", ab_tensor_phrase(whole).text);
        return false;
    }

    ab_element gap;
    if (list->covered != whole->count && ab_mapping_find_gap(&source->mapping, &block, &gap))
        return ab_fail(ABELE_ERROR_MAPPING,
                       "%s %s is not wholly mapped: %zu of its %zu elements have no tile, such as element "
                       "%ld; set its tile mapping (abele_graph_map, or setTileMapping)",
                       source->kind == AB_VARIABLE_PLAIN ? "variable" : "constant",
                       ab_tensor_phrase(whole).text, whole->count - list->covered, whole->count,
                       (long)gap.offset);

    ab_arena *arena = compiler->arena;
    ab_variable_add(compiler->executable,
                    (ab_variable){ab_arena_strdup(arena, abele_tensor_name(whole)), source->kind, whole->type,
                                  whole->count, whole->rank, AB_ARENA_COPY(arena, whole->shape, whole->rank),
                                  list->placements.count,
                                  AB_ARENA_COPY(arena, list->placements.items, list->placements.count),
                                  AB_RESIDENT, 0});
    return true;
}

bool ab_compile_variables(ab_compiler *compiler)
{
    const ab_contents *graph = compiler->graph;
    ab_placement_sink list = {.arena = compiler->arena};
    bool is_mapped = true;
    for (uint32_t v = 0; v < graph->variables.count && is_mapped; v++)
        is_mapped = compile_variable(compiler, v, &list);
    free(list.placements.items);

    for (size_t i = 0; i < graph->initial_values.count && is_mapped; i++) {
        const ab_initial_values *initial = &graph->initial_values.items[i];
        if (initial->tensor->count)
            AB_PUSH(&compiler->executable->initialisers,
                    (ab_initialiser){
                        ab_tensor_lower(initial->tensor, compiler->arena), initial->value_count,
                        ab_arena_share(compiler->arena, initial->values,
                                       initial->value_count * abele_type_size(initial->tensor->type))});
    }
    return is_mapped;
}

uint32_t ab_add_temporary(ab_compiler *compiler, const char *purpose, abele_type type, size_t count,
                          size_t placement_count, const ab_placement *placements, uint32_t tile)
{
    ab_arena *arena = compiler->arena;
    const uint32_t number = (uint32_t)compiler->executable->variables.count;
    ab_placement *kept =
        placements ? AB_ARENA_COPY(arena, placements, placement_count) : AB_ARENA_NEW(arena, ab_placement, 1);
    if (!placements) {
        *kept = (ab_placement){*ab_view_of_range(arena, type, number, 0, count).blocks, tile};
        placement_count = 1;
    }
    for (size_t p = 0; p < placement_count; p++)
        kept[p].block.variable = number;
    return ab_variable_add(compiler->executable,
                           (ab_variable){ab_arena_strdup(arena, purpose), AB_VARIABLE_TEMPORARY, type, count,
                                         1, AB_ARENA_COPY(arena, &count, 1), placement_count, kept,
                                         AB_RESIDENT, 0});
}
