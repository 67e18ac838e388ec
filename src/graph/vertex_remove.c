/* Taking a vertex back out of its compute set. */
#include "base/error.h"
#include "graph/graph.h"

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
