/* See abele/inspect.h. */
#include "ipu/inspect.h"

#include "base/error.h"
#include "base/text.h"

char *abele_executable_inspect(const abele_executable *executable, abele_inspect_format format, size_t tile,
                               bool *fits)
{
    if (!ab_given(executable) || !ab_ipu_can_plan(executable))
        return NULL;
    if (format != ABELE_INSPECT_TEXT && format != ABELE_INSPECT_JSON)
        return ab_fail(ABELE_ERROR_ARGUMENT, "inspect: %d is not a format", (int)format);
    if (tile != ABELE_ALL_TILES && tile >= ab_executable_tiles(executable))
        return ab_fail(ABELE_ERROR_MAPPING, "there is no tile %zu: the executable has tiles 0 to %zu", tile,
                       ab_executable_tiles(executable) - 1);

    ab_ipu_plan *plan = ab_ipu_plan_create(executable);
    if (!plan)
        return NULL;
    ab_text text;
    ab_inspection inspection = {.plan = plan, .tile = tile, .file = ab_text_open(&text)};
    inspection.endpoint_count = (size_t)abele_executable_endpoints(executable, &inspection.endpoints);
    (format == ABELE_INSPECT_JSON ? ab_inspection_write_json : ab_inspection_write_text)(&inspection);
    if (fits)
        *fits = plan->overfull_tiles == 0;
    free(inspection.endpoints);
    ab_ipu_plan_destroy(plan);
    return ab_text_close(&text);
}
