/* The requests that PopLibs' planner of a CTC loss refuses. */
#include "ops/common.h"

#include <abele/popnn_recurrent.h>
#include <jansson.h>
#include <math.h>

#define SPLIT(key)                                                                                           \
    {                                                                                                        \
        key, ABELE_OPTION_INTEGER, NULL, 1, UINT32_MAX                                                       \
    }
#define FLAG(key)                                                                                            \
    {                                                                                                        \
        key, ABELE_OPTION_BOOLEAN, NULL, 0, 0                                                                \
    }

/* The first three are also those of a serial split. */
static const abele_option_rule rules[] = {SPLIT("batch"),
                                          SPLIT("time"),
                                          SPLIT("label"),
                                          SPLIT("alphabet"),
                                          FLAG("sliceIntoOutput"),
                                          FLAG("sliceFromInput"),
                                          FLAG("lastBlankOnSeparateTile")};

static bool check_group(const char *owner, size_t rule_count, const json_t *group)
{
    if (!group)
        return true;
    char *text = json_dumps(group, JSON_ENCODE_ANY);
    abele_option *options = NULL;
    abele_option_value values[AB_COUNT_OF(rules)];
    const ptrdiff_t count = abele_json_read_options(text, &options);
    const bool ok =
        count >= 0 && abele_options_read(owner, rule_count, rules, (size_t)count, options, values);
    abele_free(options);
    free(text);
    return ok;
}

static bool check_constraints(const char *text)
{
    json_error_t error;
    json_t *all = json_loads(text, 0, &error), *parallel = NULL, *serial = NULL;
    bool ok = (all && json_unpack_ex(all, &error, JSON_STRICT, "{s?o s?o}", "parallel", &parallel, "serial",
                                     &serial) == 0) ||
              ab_fail(ABELE_ERROR_OPTION,
                      "CTC plan: planConstraints must be an object with 'parallel' or 'serial': %s",
                      ab_plain_phrase(error.text).text);
    ok = ok && check_group("CTC plan's parallel constraints", AB_COUNT_OF(rules), parallel) &&
         check_group("CTC plan's serial constraints", 3, serial);
    json_decref(all);
    return ok;
}

bool abele_popnn_ctc_check_plan(const abele_graph *graph, abele_type partial_type, size_t steps, size_t batch,
                                size_t labels, double proportion, const char *constraints)
{
    if (!ab_given(graph) || (constraints && *constraints && !check_constraints(constraints)))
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
