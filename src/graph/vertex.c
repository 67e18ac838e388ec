/* Vertex types, compute sets and vertices. */
#include "base/error.h"
#include "graph/graph.h"

#include <abele/binding.h>

bool abele_graph_add_codelets(abele_graph *graph, const char *flags, size_t count, const char *const *paths)
{
    if (!ab_given(graph) || (count && !ab_given(paths)))
        return false;
    for (size_t p = 0; p < count; p++)
        if (!ab_given(paths[p]))
            return false;
    return ab_catalog_add_files(graph->contents->catalog, flags, count, paths);
}

bool abele_graph_add_codelet_text(abele_graph *graph, const char *flags, const char *file_name,
                                  const char *text)
{
    return ab_given(graph) && ab_given(file_name) && ab_given(text) &&
           ab_catalog_add_text(graph->contents->catalog, flags, file_name, text);
}

bool abele_graph_has_vertex_type(const abele_graph *graph, const char *type_name)
{
    return graph && type_name && ab_catalog_lookup(graph->contents->catalog, type_name);
}

abele_compute_set *abele_graph_add_compute_set(abele_graph *graph, const char *name)
{
    if (!ab_given(graph))
        return NULL;
    ab_contents *contents = graph->contents;
    abele_compute_set *set = AB_ARENA_NEW(&contents->space.arena, abele_compute_set, 1);
    set->graph = graph->root;
    set->number = contents->sets.count;
    set->name = ab_arena_strdup(&contents->space.arena,
                                name && *name ? name : ab_phrase_of("#%zu", set->number).text);
    AB_PUSH(&contents->sets, set);
    return set;
}

abele_vertex *abele_graph_add_vertex(abele_graph *graph, abele_compute_set *set, const char *type_name)
{
    if (!ab_given(graph) || !ab_given(set) || !ab_given(type_name))
        return NULL;
    if (set->graph != graph->root)
        return ab_fail(ABELE_ERROR_ARGUMENT, "add vertex: compute set '%s' belongs to another graph",
                       set->name);
    const ab_vertex_type *type = ab_catalog_find(graph->contents->catalog, type_name);
    if (!type)
        return NULL;
    if (type->traits & AB_TRAIT_RANDOM && !abele_graph_random_state(graph))
        return NULL;

    abele_vertex *vertex = ab_arena_alloc(&graph->contents->space.arena, 1,
                                          sizeof *vertex + type->field_count * sizeof(ab_connection));
    *vertex = (abele_vertex){.set = set, .type = type, .number = set->vertices.count, .tile = AB_NO_TILE};
    AB_PUSH(&set->vertices, vertex);
    return vertex;
}

ab_phrase ab_vertex_phrase(const abele_vertex *vertex)
{
    return ab_phrase_of("vertex %zu (%s) of compute set '%s'", vertex->number, vertex->type->name,
                        vertex->set->name);
}

bool abele_graph_map_vertex(abele_graph *graph, abele_vertex *vertex, size_t tile)
{
    if (!ab_given(graph) || !ab_given(vertex))
        return false;
    if (vertex->set->graph != graph->root)
        return ab_fail(ABELE_ERROR_ARGUMENT, "set tile mapping: %s belongs to another graph",
                       ab_vertex_phrase(vertex).text);
    const uint32_t root_tile = ab_graph_tile_for(graph, tile, ab_vertex_phrase(vertex).text);
    if (root_tile == AB_NO_TILE)
        return false;
    vertex->tile = root_tile;
    for (size_t f = 0; f < vertex->type->field_count; f++)
        if (vertex->connections[f].follows_vertex)
            abele_graph_map(graph->root, vertex->connections[f].tensor, root_tile);
    return true;
}

bool abele_vertex_set_estimate(abele_vertex *vertex, abele_estimate estimate)
{
    if (!ab_given(vertex))
        return false;
    vertex->has_estimate = true;
    vertex->estimate = estimate;
    return true;
}

bool abele_graph_set_estimator(abele_graph *graph, const char *type_name, abele_estimator estimator)
{
    const ab_vertex_type *type = ab_given(graph) && ab_given(type_name) && ab_given(estimator.estimate)
                                     ? ab_catalog_find(graph->contents->catalog, type_name)
                                     : NULL;
    if (type)
        AB_PUSH(&graph->contents->estimators, (ab_type_estimator){type, estimator});
    else if (estimator.destroy)
        estimator.destroy(estimator.context);
    return type != NULL;
}

bool abele_graph_make_estimates_advisory(abele_graph *graph)
{
    if (!ab_given(graph))
        return false;
    graph->contents->estimates_are_advisory = true;
    return true;
}

ptrdiff_t abele_compute_set_number(const abele_compute_set *set)
{
    return ab_given(set) ? (ptrdiff_t)set->number : -1;
}

bool abele_vertex_remove(abele_vertex *vertex)
{
    if (!ab_given(vertex))
        return false;
    abele_compute_set *set = vertex->set->graph->contents->sets.items[vertex->set->number];
    if (vertex->number >= set->vertices.count || set->vertices.items[vertex->number] != vertex)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s has already been removed", ab_vertex_phrase(vertex).text);

    set->vertices.count--;
    for (size_t v = vertex->number; v < set->vertices.count; v++) {
        set->vertices.items[v] = set->vertices.items[v + 1];
        set->vertices.items[v]->number = v;
    }
    return true;
}
