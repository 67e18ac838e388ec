/* What the vertices' code shows: estimates that are far from its count, and things that an IPU does not have.
 */
#include "profile/findings.h"
#include "profile/words.h"

#include <math.h>
#include <string.h>

static const double far_off = 2;

static void find_wrong_estimate(ab_findings *findings, const ab_analysis *analysis, size_t index)
{
    const ab_type_census *type = &analysis->census.types[index];
    const double given = type->estimated_cycles, counted = type->counted_cycles;
    /* With every worker of every tile busy, this is what the difference would add to the time. */
    const double stake = fabs(given - counted) / (double)AB_MIN(analysis->plan->tile_count, type->vertices);
    const double share = ab_share_at_stake(analysis, stake, 0.05),
                 ratio = fmax(given, counted) / fmax(fmin(given, counted), 1);
    if (share == 0 || ratio < far_off)
        return;
    const char *name = analysis->plan->executable->vertex_types.items[index].name;
    AB_PUSH(findings,
            (ab_finding){
                .kind = "estimate",
                .severity = type->uses_estimates ? AB_SEVERITY_WARNING : AB_SEVERITY_NOTE,
                .title = ab_format("The estimates for %s are %.*f times too %s", ab_short_name(name).text,
                                   ratio < 10, ratio, given < counted ? "low" : "high"),
                .detail = ab_format("They come to %s worker cycles over all runs, and its code to %s. The "
                                    "model uses the %s.",
                                    ab_rounded(given).text, ab_rounded(counted).text,
                                    type->uses_estimates ? "estimates" : "code's, as the target is hardware"),
                .advice = "Remove the estimates, and the model will count the cycles from the code.",
                .share = share,
                .about = {AB_ABSENT, AB_ABSENT, AB_ABSENT},
                .figures = {{"estimatedCycles", given}, {"countedCycles", counted}}});
}

static const struct {
    const char *thing, *consequence, *advice;
} lacks[AB_LACK_KINDS] = {
    [AB_LACKS_DOUBLES] = {"doubles",
                          "An IPU has no hardware for them, and emulates each operation in tens of cycles.",
                          "Use floats: write 0.5f for 0.5, and expf for exp."},
    [AB_LACKS_C_LIBRARY] = {"a part of the C library",
                            "An IPU has no files, clock, threads or rand(), so this "
                            "codelet would not link there.",
                            "Pass the data through a stream, and draw random numbers with the builtins."}};

static void add_lack(ab_findings *findings, ab_lack lack, char *title, char *detail, size_t variable)
{
    AB_PUSH(findings, (ab_finding){.kind = "not-on-ipu",
                                   .severity = AB_SEVERITY_WARNING,
                                   .title = title,
                                   .detail = detail,
                                   .advice = lacks[lack].advice,
                                   .about = {AB_ABSENT, AB_ABSENT, variable}});
}

static void find_lacks_of_type(ab_findings *findings, const ab_ipu_plan *plan, size_t index)
{
    const ab_vertex_type *type = &plan->executable->vertex_types.items[index];
    const ab_worker_code *code = ab_code_of_type(plan->vertex_counts, index);
    for (ab_lack lack = 0; code && lack < AB_LACK_KINDS; lack++) {
        const size_t line = code->types.items[type->index].lacks[lack];
        if (line != AB_ABSENT)
            add_lack(findings, lack,
                     ab_format("%s uses %s", ab_short_name(type->name).text, lacks[lack].thing),
                     ab_format("It does so at %s. %s", ab_line_phrase(code->lines.items[line]).text,
                               lacks[lack].consequence),
                     AB_ABSENT);
    }
}

static void find_double_variables(ab_findings *findings, const abele_executable *executable)
{
    size_t count = 0, first = AB_ABSENT;
    for (size_t v = 0; v < executable->variables.count; v++)
        if (executable->variables.items[v].type == ABELE_DOUBLE && count++ == 0)
            first = v;
    if (count)
        add_lack(
            findings, AB_LACKS_DOUBLES,
            ab_format("%s doubles", ab_counted((double)count, "variable holds", "variables hold").text),
            ab_format("The first is '%s'. An IPU's tensors cannot, so the cycles of the operators on them "
                      "are not an IPU's.",
                      ab_variable_name(executable, first).text),
            first);
}

void ab_find_code_faults(ab_findings *findings, const ab_analysis *analysis)
{
    const abele_executable *executable = analysis->plan->executable;
    const bool is_ipu = strcmp(abele_target_architecture(&executable->target), "cpu") != 0;
    for (size_t t = 0; is_ipu && t < executable->vertex_types.count; t++)
        if (analysis->census.types[t].vertices) {
            find_wrong_estimate(findings, analysis, t);
            find_lacks_of_type(findings, analysis->plan, t);
        }
    if (is_ipu)
        find_double_variables(findings, executable);
}
