/* The top of a profile, and the order in which its parts are written. */
#include "profile/write.h"

#include "ipu/inspect.h"
#include "profile/findings.h"
#include "profile/writer.h"

#include <math.h>

/* By then every limit is 1. */
enum { MOST_HALVINGS = 20 };

static json_t *target_json(const ab_ipu_plan *plan)
{
    const ab_ipu_parameters *chip = &plan->parameters;
    json_t *target = ab_ipu_target_json(plan), *element_bytes = json_array();
    for (size_t region = 0; region < AB_COUNT_OF(chip->element_bytes); region++)
        ab_append_count(element_bytes, (double)chip->element_bytes[region]);
    json_object_update_new(
        target, AB_OBJECT({"ipus", ab_count((double)plan->executable->target.values[ABELE_TARGET_IPUS])},
                          {"workers", ab_count(chip->workers)},
                          {"interleavedBase", ab_count((double)chip->interleaved_base)},
                          {"elementBytes", element_bytes}));
    return target;
}

static json_t *graph_json(const ab_analysis *analysis)
{
    const abele_executable *executable = analysis->plan->executable;
    return AB_OBJECT(
        {"variables", ab_index(executable->variables.count)},
        {"computeSets", ab_index(executable->sets.count)}, {"vertices", ab_index(analysis->census.vertices)},
        {"edges", ab_index(analysis->census.edges)}, {"steps", ab_index(analysis->plan->stages.count)},
        {"exchanges", ab_index(analysis->census.exchanges)});
}

static json_t *text_or_null(const char *text)
{
    return text ? ab_json_text(text) : json_null();
}

static json_t *head_json(const ab_analysis *analysis)
{
    const ab_records *records = analysis->records;
    return AB_OBJECT(
        {"format", json_string(AB_PROFILE_FORMAT)}, {"version", json_integer(AB_PROFILE_VERSION)},
        {"producer", json_string(ABELE_VERSION)}, {"title", ab_name(records->title ? records->title : "")},
        {"mode", text_or_null(records->mode)}, {"failure", text_or_null(records->failure)},
        {"coarsened", json_array()}, {"target", target_json(analysis->plan)}, {"graph", graph_json(analysis)},
        {"counted", json_boolean(analysis->is_counted)}, {"time", ab_time_json(&analysis->time)});
}

static json_t *finding_json(const ab_writer *self, const ab_finding *finding)
{
    static const char *const severities[] = {
        [AB_SEVERITY_NOTE] = "note", [AB_SEVERITY_WARNING] = "warning", [AB_SEVERITY_ERROR] = "error"};
    json_t *figures = json_object();
    for (size_t f = 0; f < AB_MOST_FIGURES && finding->figures[f].name; f++)
        json_object_set_new(figures, finding->figures[f].name, json_real(finding->figures[f].value));
    const ab_subject about = finding->about;
    return AB_OBJECT(
        {"kind", json_string(finding->kind)}, {"severity", json_string(severities[finding->severity])},
        {"title", ab_json_text(finding->title)}, {"detail", ab_json_text(finding->detail)},
        {"advice", ab_json_text(finding->advice)}, {"share", json_real(finding->share)},
        {"step", ab_index(about.stage == AB_ABSENT ? AB_ABSENT : self->step_numbers[about.stage])},
        {"tile", ab_index(about.tile)},
        {"variable",
         ab_index(about.variable == AB_ABSENT ? AB_ABSENT : self->variable_numbers[about.variable])},
        {"figures", figures});
}

/* The costliest steps and the largest variables stay, and before them those that a finding is about. */
static void choose_what_stays(ab_writer *self, const ab_findings *findings)
{
    const size_t stages = self->plan->stages.count, variables = self->plan->executable->variables.count;
    double *cycles = AB_NEW(double, stages), *bytes = AB_NEW(double, variables);
    for (size_t s = 0; s < stages; s++)
        cycles[s] = ab_stage_total(self->analysis, s);
    for (size_t v = 0; v < variables; v++) {
        const ab_variable *variable = &self->plan->executable->variables.items[v];
        bytes[v] = (double)(variable->count * abele_type_size(variable->type));
    }
    for (size_t f = 0; f < findings->count; f++) {
        const ab_subject about = findings->items[f].about;
        if (about.stage != AB_ABSENT)
            cycles[about.stage] = INFINITY;
        if (about.variable != AB_ABSENT)
            bytes[about.variable] = INFINITY;
    }
    self->step_numbers = ab_keep_largest(stages, cycles, self->budget.steps);
    self->variable_numbers = ab_keep_largest(variables, bytes, self->budget.variables);
    if (stages > self->budget.steps)
        ab_writer_note_cut(self, "Only the costliest %s of %s steps are listed.",
                           ab_grouped(self->budget.steps).text, ab_grouped(stages).text);
    if (variables > self->budget.variables)
        ab_writer_note_cut(self, "Only the largest %s of %s variables are listed.",
                           ab_grouped(self->budget.variables).text, ab_grouped(variables).text);
    free(cycles);
    free(bytes);
}

static json_t *write_all(const ab_analysis *analysis, const ab_findings *findings, ab_budget budget)
{
    ab_writer self = {.analysis = analysis,
                      .plan = analysis->plan,
                      .budget = budget,
                      .root = head_json(analysis),
                      .series = {.tiles = analysis->plan->tile_count, .budget = budget.series_runs}};
    choose_what_stays(&self, findings);
    json_t *found = json_array();
    for (size_t f = 0; f < findings->count; f++)
        json_array_append_new(found, finding_json(&self, &findings->items[f]));
    ab_writer_set(&self, "findings", found);

    ab_write_program(&self);
    ab_write_timelines(&self);
    ab_write_traffic(&self);
    ab_write_exchanges(&self);
    ab_write_memory(&self);
    ab_write_variables(&self);
    ab_write_host(&self);

    size_t grain;
    ab_writer_set(&self, "series", ab_series_finish(&self.series, &grain));
    if (grain > 1)
        ab_writer_note_cut(
            &self,
            "Some steps give their tiles' cycles and bytes as the largest in groups of up to %s tiles.",
            ab_grouped(AB_MIN(grain, self.plan->tile_count)).text);
    free(self.step_numbers);
    free(self.variable_numbers);
    return self.root;
}

abele_profile *ab_profile_create_smaller(const ab_ipu_plan *plan, const ab_records *records,
                                         unsigned halvings)
{
    ab_analysis analysis = ab_analyse(plan, records);
    ab_findings findings = ab_findings_of(&analysis);
    json_t *root = NULL;
    do {
        json_decref(root);
        root = write_all(&analysis, &findings, ab_budget_halved(halvings));
    } while (json_dumpb(root, NULL, 0, JSON_COMPACT) >= AB_PROFILE_BYTES && ++halvings <= MOST_HALVINGS);
    ab_findings_free(&findings);
    ab_analysis_free(&analysis);
    return ab_profile_of(root);
}

abele_profile *ab_profile_create(const ab_ipu_plan *plan, const ab_records *records)
{
    return ab_profile_create_smaller(plan, records, 0);
}
