/* Graphs that saturate halves. The catalog keeps the choice, since it compiles codelets for it. */
#include "base/error.h"
#include "graph/graph.h"

#include <abele/float_mode.h>

bool abele_graph_saturate_halves(abele_graph *graph)
{
    if (!ab_given(graph))
        return false;
    return abele_graph_saturates_halves(graph) ||
           (graph->contents->variables.count == 0 && graph->contents->sets.count == 0 &&
            ab_catalog_saturate(graph->contents->catalog)) ||
           ab_fail(ABELE_ERROR_ARGUMENT,
                   "the graph already has variables, compute sets or codelets, whose halves overflow to "
                   "infinity; ask for saturation as soon as it is created");
}

bool abele_graph_saturates_halves(const abele_graph *graph)
{
    return graph && ab_catalog_saturates(graph->contents->catalog);
}
