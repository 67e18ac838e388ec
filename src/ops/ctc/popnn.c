/* The requests that PopLibs' planner of a CTC loss refuses. */
#include "ops/common.h"
#include "ops/json.h"

#include <abele/popnn_recurrent.h>
#include <math.h>

static const ab_constraint serial[] = {{"@(batch|time|label)", .kind = AB_JSON_COUNT}, {0}};
static const ab_constraint parallel[] = {
    {"@(batch|time|label|alphabet)", .kind = AB_JSON_COUNT},
    {"@(sliceIntoOutput|sliceFromInput|lastBlankOnSeparateTile)", .kind = AB_JSON_FLAG},
    {0}};
static const ab_constraint plan[] = {
    {"parallel", AB_JSON_OBJECT, .members = parallel}, {"serial", AB_JSON_OBJECT, .members = serial}, {0}};

bool abele_popnn_ctc_check_plan(const abele_graph *graph, abele_type partial_type, size_t steps, size_t batch,
                                size_t labels, double proportion, const char *constraints)
{
    if (!ab_given(graph) || !ab_check_constraints("CTC plan", plan, constraints))
        return false;
    const abele_target *target = abele_graph_target(graph);
    const double bytes =
        (double)steps * (double)batch * (double)(2 * labels + 1) * (double)abele_type_size(partial_type);
    const double needed = ceil(bytes / (double)abele_target_get(target, ABELE_TARGET_TILES));
    const double allowed = proportion * (double)abele_target_get(target, ABELE_TARGET_BYTES_PER_TILE);
    return needed <= allowed || ab_fail(ABELE_ERROR_MEMORY,
                                        "CTC plan: the loss needs at least %.0f bytes on a tile, but "
                                        "availableMemoryProportion allows %.0f",
                                        needed, floor(allowed));
}
