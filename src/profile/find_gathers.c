/* Fields that vertices get through a copy, step after step. Reading another tile's data is what a graph is
 * for, so a field is reported only if most of what is copied was on its tile already, or if bringing it takes
 * longer than computing with it. */
#include "profile/findings.h"
#include "profile/words.h"

/* One field of one vertex type, over all the sets that have it. */
typedef struct field_tally {
    double stake, compute_cycles, bytes, local_bytes; /* over all runs */
    double vertices, runs;                            /* in the stage with the most at stake */
    double largest_stake;
    size_t stage, variable;

    /* In the stage in hand. */
    double stage_bytes, stage_local_bytes, stage_vertices;
    size_t stage_variable;
} field_tally;

typedef struct survey {
    const ab_analysis *analysis;
    size_t *first_fields; /* for each vertex type, and one more */
    field_tally *tallies;
    AB_ARRAY(field_tally *) touched; /* in the stage in hand */
} survey;

static double bytes_in_temporaries(const ab_ipu_plan *plan, size_t stage, const ab_view *view)
{
    double elements = 0;
    for (size_t b = 0; b < view->block_count; b++)
        if (plan->allocations.items[view->blocks[b].variable].stage == stage)
            elements += (double)ab_block_count(&view->blocks[b]);
    return elements * (double)abele_type_size(view->type);
}

static double bytes_elsewhere(const ab_ipu_plan *plan, const ab_view *view, uint32_t tile)
{
    ab_arena arena = {0};
    const ab_view located = ab_ipu_plan_locate(plan, view, &arena);
    double elements = 0;
    for (size_t b = 0; b < located.block_count; b++)
        if (plan->allocations.items[located.blocks[b].variable].tile != tile)
            elements += (double)ab_block_count(&located.blocks[b]);
    ab_arena_free(&arena);
    return elements * (double)abele_type_size(view->type);
}

/* Returns the bytes that the stage gathers. */
static double survey_vertices(survey *self, size_t index, const ab_compute_set *set)
{
    const ab_ipu_plan *plan = self->analysis->plan;
    const ab_view *view = plan->stages.items[index].views;
    double total = 0;
    for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++)
        for (size_t f = 0; f < plan->executable->vertex_types.items[vertex->type].field_count; f++) {
            const double bytes = bytes_in_temporaries(plan, index, view++);
            if (bytes == 0)
                continue;
            field_tally *tally = &self->tallies[self->first_fields[vertex->type] + f];
            if (tally->stage_vertices++ == 0) {
                tally->stage_variable = vertex->fields[f].view.blocks->variable;
                AB_PUSH(&self->touched, tally);
            }
            tally->stage_bytes += bytes;
            tally->stage_local_bytes += bytes - bytes_elsewhere(plan, &vertex->fields[f].view, vertex->tile);
            total += bytes;
        }
    return total;
}

/* The cycles around the compute are put down to the fields by their bytes. */
static void survey_stage(survey *self, size_t index)
{
    const ab_ipu_stage *stage = &self->analysis->plan->stages.items[index];
    const ab_compute_set *set = ab_stage_set(self->analysis->plan, stage);
    const double runs = self->analysis->stage_runs[index];
    double compute = 0;
    for (size_t p = 0; p < stage->phase_count; p++)
        compute += stage->phases[p].kind == AB_PHASE_COMPUTE ? (double)stage->phases[p].cycles : 0;
    if (!set || runs < 2 || compute == (double)stage->cycles)
        return;

    const double total = survey_vertices(self, index, set);
    for (; self->touched.count > 0; self->touched.count--) {
        field_tally *tally = self->touched.items[self->touched.count - 1];
        const double stake = runs * ((double)stage->cycles - compute) * tally->stage_bytes / total;
        tally->stake += stake;
        tally->compute_cycles += runs * compute;
        tally->bytes += runs * tally->stage_bytes;
        tally->local_bytes += runs * tally->stage_local_bytes;
        if (stake > tally->largest_stake) {
            tally->largest_stake = stake;
            tally->stage = index;
            tally->variable = tally->stage_variable;
            tally->vertices = tally->stage_vertices;
            tally->runs = runs;
        }
        tally->stage_bytes = tally->stage_local_bytes = tally->stage_vertices = 0;
    }
}

static void judge_field(ab_findings *findings, const ab_analysis *analysis, const ab_vertex_type *type,
                        const abele_field *field, const field_tally *tally)
{
    const bool is_local = tally->local_bytes > tally->bytes / 2;
    const double share = ab_share_at_stake(analysis, tally->stake, 0.05);
    if (share == 0 || (!is_local && tally->stake < tally->compute_cycles))
        return;
    const ab_ipu_plan *plan = analysis->plan;
    AB_PUSH(
        findings,
        (ab_finding){
            .kind = "gathered-field",
            .severity = is_local ? AB_SEVERITY_WARNING : AB_SEVERITY_NOTE,
            .title = ab_format("Field '%s' of %s is %s on every step", ab_short_name(field->name).text,
                               ab_short_name(type->name).text,
                               field->role == ABELE_OUTPUT ? "scattered" : "gathered"),
            .detail = ab_format("In %s it goes through a copy for %s, %s. In all, %s are copied, of "
                                "which %.0f%% are on the vertex's own tile. That takes %s cycles, against %s "
                                "of compute.",
                                ab_stage_phrase(plan, &plan->stages.items[tally->stage]).text,
                                ab_counted(tally->vertices, "vertex", "vertices").text,
                                ab_each_run_phrase(tally->runs).text, ab_bytes_phrase(tally->bytes).text,
                                100 * tally->local_bytes / tally->bytes, ab_rounded(tally->stake).text,
                                ab_rounded(tally->compute_cycles).text),
            .advice = is_local
                          ? "A row is used where it lies only if it is contiguous, aligned and all on its "
                            "vertex's tile. Store the data in the shape that the vertex sees, or connect "
                            "the remote parts to fields of their own."
                          : "Map the vertices to the tiles that hold their data, or copy data that does "
                            "not change once, outside the loop.",
            .share = share,
            .about = {tally->stage, AB_ABSENT, tally->variable},
            .figures = {{"bytes", tally->bytes},
                        {"localBytes", tally->local_bytes},
                        {"cycles", tally->stake},
                        {"computeCycles", tally->compute_cycles}}});
}

void ab_find_gathered_fields(ab_findings *findings, const ab_analysis *analysis)
{
    const abele_executable *executable = analysis->plan->executable;
    const size_t types = executable->vertex_types.count;
    survey self = {.analysis = analysis, .first_fields = AB_NEW(size_t, types + 1)};
    for (size_t t = 0; t < types; t++)
        self.first_fields[t + 1] = self.first_fields[t] + executable->vertex_types.items[t].field_count;
    self.tallies = AB_NEW(field_tally, self.first_fields[types]);
    for (size_t s = 0; s < analysis->plan->stages.count; s++)
        survey_stage(&self, s);
    for (size_t t = 0; t < types; t++) {
        const ab_vertex_type *type = &executable->vertex_types.items[t];
        for (size_t f = 0; f < type->field_count; f++)
            judge_field(findings, analysis, type, &type->fields[f], &self.tallies[self.first_fields[t] + f]);
    }
    free(self.touched.items);
    free(self.tallies);
    free(self.first_fields);
}
