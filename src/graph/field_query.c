/* Asking about a field of a vertex type, with no vertex at hand. */
#include "base/error.h"
#include "graph/graph.h"

#include <string.h>

const abele_field *abele_graph_field(const abele_graph *graph, const char *type_name, const char *field)
{
    if (!ab_given(graph) || !ab_given(type_name) || !ab_given(field))
        return NULL;
    const ab_vertex_type *type = ab_catalog_find(graph->contents->catalog, type_name);
    if (!type)
        return NULL;

    ab_suggestion suggestion = {.wanted = field};
    for (size_t f = 0; f < type->field_count; f++) {
        if (strcmp(type->fields[f].name, field) == 0)
            return &type->fields[f];
        ab_suggestion_offer(&suggestion, type->fields[f].name);
    }
    return ab_fail(ABELE_ERROR_UNKNOWN_FIELD, "vertex type %s has no field '%s'%s", type->name, field,
                   ab_suggestion_phrase(&suggestion).text);
}
